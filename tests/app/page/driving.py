"""The real command and its page, used as a person would. Every wait is for a condition."""

import base64
import csv
import io
import json
import re
import shutil
import subprocess
import sys
import urllib.request

import numpy as np
from PIL import Image

from snapjax.app.colours import to_rgb

CORNER = np.array([770_000.0, 6_277_000.0, 40.0])
GROUND, ROOF, TREE = (28, 20), (47, 20), (12, 20)


class Label:
    """A running `snapjax label`, and its page's requests. Places are in metres from the yard's corner."""

    def __init__(self, words, folder, env):
        command = [sys.executable, "-m", "snapjax", "label", *map(str, words), "--no-browser"]
        self.folder, self.process = (
            folder,
            subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder, env=env),
        )
        self.address = re.search(r"http\S+", self.process.stdout.readline())[0]
        self.clicks = folder / self.state()["labels"]

    def request(self, name, details=None, **headers):
        body = None if details is None else json.dumps(details).encode()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(urllib.request.Request(self.address + name, body, headers), timeout=120) as response:
            return response.read()

    def act(self, action, **details):
        return json.loads(self.request(action, details))

    def state(self):
        return json.loads(self.request("state"))

    def labels(self):
        return json.loads(self.request("labels"))

    def until(self, condition):
        state = self.state()
        while not condition(state):
            state = json.loads(self.request(f"state?after={state['version']}"))
        return state

    def settled(self):
        return self.until(lambda state: not state["busy"] and not state["work"] and state["saved"] != "saving")

    def start_afresh(self, classes):
        self.settled()
        shutil.rmtree(f"{self.clicks}.edits", ignore_errors=True)
        self.clicks.unlink(missing_ok=True)
        for out in self.folder.glob("out.*"):
            out.unlink()
        self.act("keep", keep=True)
        for each in self.state()["classes"]:
            self.act("delete-class", name=each["name"])
        for name in classes:
            self.act("add-class", name=name)

    def take_files_of(self, other):
        """That ends undo, as a restart does."""
        self.start_afresh(["cleared"])
        shutil.copytree(f"{other.clicks}.edits", f"{self.clicks}.edits", dirs_exist_ok=True)
        shutil.copy(other.clicks, self.clicks)
        self.act("keep", keep=other.state()["keep"])

    def shown(self, layer=0):
        """A layer's id, and its points."""
        state = self.state()
        id = state["layers"][layer]["id"]
        positions = np.frombuffer(self.request(f"bytes/{id}/positions"), "<f4").reshape(-1, 3)
        return id, positions + (state["scene"]["centre"] - CORNER)

    def shown_classes(self, layer=0):
        state = self.settled()
        names = {each["id"]: each["name"] for each in state["classes"] + state["others"]}
        ids = np.frombuffer(self.request(f"bytes/{state['layers'][layer]['id']}/prediction"), np.uint8)
        return np.array([names.get(id, "") for id in ids[: len(ids) // 2].tolist()])

    def click(self, place, name):
        id, xyz = self.shown()
        self.act("click", layer=id, point=int(np.linalg.norm(xyz - place, axis=1).argmin()), name=name)

    def teach(self):
        for name, place in {"ground": (*GROUND, 0), "building": (*ROOF, 6), "tree": (*TREE, 7)}.items():
            self.click(place, name)

    def stroke(self, choose, name):
        id, xyz = self.shown()
        self.act("stroke", layers=[{"id": id, "bits": base64.b64encode(np.packbits(choose(xyz))).decode()}], name=name)

    def save(self):
        self.act("save")
        return self.settled()

    def rows(self):
        """The click file, as each row's class and place."""
        rows = csv.DictReader(self.clicks.read_text().splitlines())
        return [(row["class"], np.array([float(row[axis]) for axis in "xyz"]) - CORNER) for row in rows]

    def strokes(self):
        index = json.loads((self.folder / f"{self.clicks.name}.edits/edits.json").read_text())
        return [np.load(f"{self.clicks}.edits/{each['file']}") - CORNER for each in index["strokes"]]

    def kill(self):
        if self.process.returncode is None:
            self.process.kill()
            self.process.communicate()


class Tab:
    """It finds the yard in screenshots, and knows nothing of the page's camera."""

    def __init__(self, page, address, is_patient):
        """One that `is_patient` waits for learning and saving too."""
        self.page, self._busy = page, "[aria-busy=true]" + ", #work:not([hidden])" * is_patient
        page.goto(address)
        self.settle()

    def settle(self):
        self.page.wait_for_selector(f"body[aria-busy=false]:not(:has({self._busy}))")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.settle()

    def picture(self, view="#view"):
        """The colours of a view, by CSS pixel of the window."""
        self.settle()
        size, box = self.page.viewport_size, self.page.locator(view).bounding_box()
        image = (
            Image.open(io.BytesIO(self.page.screenshot(caret="initial")))
            .convert("RGB")
            .resize((size["width"], size["height"]))
        )
        picture, (left, top) = np.zeros((size["height"], size["width"], 3)), (int(box["x"]) + 1, int(box["y"]) + 1)
        inside = np.s_[top : top + int(box["height"]) - 2, left : left + int(box["width"]) - 2]
        picture[inside] = np.asarray(image)[inside]
        return picture

    def from_above(self):
        self.press("r", "t")
        return self.find_yard()

    def find_yard(self):
        lit = self.picture().max(axis=2) > 70
        rows, columns = (np.flatnonzero(lit.sum(axis) > 0.6 * lit.sum(axis).max()) for axis in (1, 0))
        self.middle = np.array([columns[0] + columns[-1] + 1, rows[0] + rows[-1] + 1]) / 2
        # The dots at the edges add as much to one side as to the other.
        self.scale, self.shape = (np.ptp(columns) - np.ptp(rows)) / 20, np.ptp(columns) / np.ptp(rows)
        return self

    def pixel(self, place):
        return (self.middle + self.scale * (np.array(place) - [29.75, 19.75]) * [1, -1]).tolist()

    def click(self, place, **options):
        self.page.mouse.click(*self.pixel(place), **options)
        self.settle()

    def drag(self, pixels, button="left", release=True):
        self.page.mouse.move(*pixels[0])
        self.page.mouse.down(button=button)
        for pixel in pixels[1:]:
            self.page.mouse.move(*pixel)
        if release:
            self.page.mouse.up(button=button)
            self.settle()

    def draw(self, *places):
        self.drag([self.pixel(place) for place in places])

    def lasso(self, west, south, east, north):
        self.draw((west, south), (east, south), (east, north), (west, north))

    def zoom(self, pixel, amount):
        self.page.mouse.move(*pixel)
        self.page.mouse.wheel(0, -amount)
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        self.settle()

    def pixels_of(self, colour, view="#view"):
        """The columns and rows at which this colour is seen. Shading changes lightness only."""
        picture, rgb = self.picture(view), to_rgb([colour])[0].astype(float)
        lengths = np.linalg.norm(picture, axis=2)
        return np.argwhere((picture @ rgb > 0.998 * lengths * np.linalg.norm(rgb)) & (lengths > 100))[:, ::-1]

    def texts(self, selector):
        self.settle()
        return self.page.locator(selector).all_text_contents()

    def change_class(self, row, button="apply", **fields):
        self.page.locator("#classes .edit").nth(row).click()
        for field, value in fields.items():
            self.page.locator(f"#edit-class [name={field}]").evaluate("(field, value) => (field.value = value)", value)
        self.page.click(f"#edit-class [value={button}]")
        self.settle()
