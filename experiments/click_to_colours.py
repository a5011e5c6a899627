"""How long the labelling page takes to show the classes, and to recolour them after a click and after a lasso.

    python -m experiments.click_to_colours --data DATA --out runs/click-to-colours

It runs `snapjax label` on street.laz with no other option, in headless Chromium, which must be installed. It clicks
where the page suggests: while the scan is still being learned from, and after. Then it lassoes
at least 100,000 points. Headless Chromium draws in software, on the cores that snapjax works on, so the time up to the
drawing is given too. `smoke` uses the simulated street, and learns nothing.
"""

import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import Page, sync_playwright

from experiments import entry
from experiments.process import SNAPJAX
from experiments.scenes import labelled_scene
from snapjax.errors import SnapjaxError

CLICKS, LASSOES, LASSOED = 7, 3, 100_000
COLUMNS = ("stored and listed", "classes in the browser", "colours drawn", "snapjax's CPU time")

# Reading a pixel waits until the frame is finished.
DRAWN = """() => new Promise(requestAnimationFrame).then(() => {
  const gl = document.querySelector("#view canvas").getContext("webgl2");
  gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4));
  return performance.now();
})"""

# Milliseconds from the release of the button to each stage.
TIMER = """() => {
  const changed = (element, done) => new Promise((resolve) => {
    const observer = new MutationObserver(() => done() && (observer.disconnect(), resolve(performance.now())));
    observer.observe(element, { childList: true, attributeFilter: ["aria-busy"] });
  });
  const released = new Promise((resolve) => addEventListener("pointerup", (event) => resolve(event.timeStamp), true));
  const listed = changed(document.getElementById("labels"), () => true);
  const isDone = () => document.body.ariaBusy === "false";
  const painted = listed.then(() => (isDone() ? performance.now() : changed(document.body, isDone)));
  const times = Promise.all([released, listed, painted, painted.then(DRAWN)]);
  window.timing = times.then(([start, ...ends]) => ends.map((end) => end - start));
}""".replace("DRAWN", DRAWN)


def click_to_colours(run: entry.Run) -> entry.Results:
    if not (chromium := shutil.which("chromium")):
        raise SnapjaxError("This needs chromium on the PATH")
    smoke, scene = run.budget == "smoke", labelled_scene(run, "street.laz")
    with tempfile.TemporaryDirectory(dir=run.out) as scratch, sync_playwright() as playwright:
        scene.write_las(Path(scratch, "scan.laz"), truth=False)
        browser = playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])
        page = browser.new_page(viewport={"width": 1280, "height": 720}, reduced_motion="reduce")
        page.set_default_timeout(900_000)
        command = [*SNAPJAX, "label", "scan.laz", "--no-browser", *(["--steps", "0"] if smoke else [])]
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=scratch) as server:
            try:
                if not (address := re.search(r"http\S+", server.stdout.readline() if server.stdout else "")):
                    raise SnapjaxError("snapjax label did not start")
                user = _User(page, psutil.Process(server.pid))
                seconds = {"from the command": [user.open(address[0], start)]}
                seconds["a click while learning"] = [user.click(number) for number in range(1 if smoke else 3)]
                page.wait_for_selector("#work", state="hidden")
                seconds["a click"] = [user.click(number) for number in range(3, 4 if smoke else 3 + CLICKS)]
                width, lassoed = user.find_lasso(len(scene) // 10 if smoke else LASSOED)
                seconds["a lasso"] = [user.lasso(width)[0] for _ in range(1 if smoke else LASSOES)]
            finally:
                server.kill()

    median = {name: np.median(each, axis=0).round(2).tolist() for name, each in seconds.items()}
    worst = {name: np.max(each, axis=0).round(2).tolist() for name, each in seconds.items()}
    rows = [[name, *map("{} ({})".format, median[name], worst[name])] for name in median]
    entry.publish(run, entry.markdown_table(["seconds: median (worst)", *COLUMNS], rows))
    return {"points": len(scene), "lassoed": lassoed, "columns": COLUMNS, "median": median, "worst": worst}


class _User:
    """Each action gives its seconds for the `COLUMNS`."""

    def __init__(self, page: Page, server: psutil.Process) -> None:
        self._page, self._server = page, server

    def open(self, address: str, start: float) -> list[float]:
        """Its first figure is for the points, before they have classes."""
        self._page.goto(address)
        seconds = []
        for selector in ("body:not([inert])", "[data-mode=class][aria-pressed=true]"):
            self._page.wait_for_selector(selector)
            seconds.append(time.perf_counter() - start)
        self._page.evaluate(DRAWN)
        return [*seconds, time.perf_counter() - start, self._cpu()]

    def click(self, number: int) -> list[float]:
        """Ground, trees and buildings in turn, each at a new place. The time does not depend on its being right."""
        self._page.keyboard.press("256"[number % 3])
        self._press("n")
        self._press("Escape")
        self._page.hover("#view")
        self._page.mouse.down()
        return self._timed(self._page.mouse.up)

    def find_lasso(self, points: int) -> tuple[float, int]:
        """The least share of the view's width, from above, that holds so many points, and how many it holds."""
        for key in "rtl2":
            self._press(key)
        self._page.uncheck("#only-visible")
        for width in np.arange(0.3, 1, 0.02).tolist():
            if (lassoed := self.lasso(width)[1]) >= points:
                return width, lassoed
        raise SnapjaxError("The scan has too few points to lasso")

    def lasso(self, width: float) -> tuple[list[float], int]:
        """Also how many points it took. It is then undone."""
        box = self._page.locator("#view").bounding_box()
        assert box
        left, right = box["x"] + 2, box["x"] + width * box["width"]
        top, bottom = box["y"] + 50, box["y"] + box["height"] - 2
        self._page.mouse.move(left, bottom)
        self._page.mouse.down()
        for corner in ((right, bottom), (right, top), (left, top)):
            self._page.mouse.move(*corner)
        seconds = self._timed(self._page.mouse.up)
        lassoed = int(re.sub(r"\D", "", self._page.inner_text("#labels .place")))
        self._press("z")
        return seconds, lassoed

    def _timed(self, release: Callable[[], None]) -> list[float]:
        self._settle()
        self._page.evaluate(TIMER)
        before = self._cpu()
        release()
        return [*(each / 1000 for each in self._page.evaluate("timing")), self._cpu() - before]

    def _press(self, key: str) -> None:
        self._page.keyboard.press(key)
        self._settle()

    def _settle(self) -> None:
        self._page.wait_for_selector("body[aria-busy=false]:not(:has([aria-busy=true]))")
        self._page.evaluate(DRAWN)

    def _cpu(self) -> float:
        return float(sum(self._server.cpu_times()[:2]))


if __name__ == "__main__":
    entry.main(click_to_colours)
