"""The page in real Chromium, against the real command."""

import csv
import io
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import laspy
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import snapjax
from snapjax.app.cli import main
from snapjax.app.colours import to_rgb

CORNER = np.array([770_000.0, 6_277_000.0, 40.0])
SCRIPT, FORMULA = "<script>alert(1)</script>", "=1+1"
# Where to click in plan, and the heights between which the point that is seen there lies.
PLACES = {"ground": ((28, 20), (-0.2, 0.2)), FORMULA: ((47, 20), (5.8, 6.2)), SCRIPT: ((12, 20), (2, 7.2))}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 1000, "height": 640}, reduced_motion="reduce")
    page.set_default_timeout(180_000)
    expect.set_options(timeout=180_000)
    yield page
    page.close()


class TopView:
    """Finds the yard's ground in a screenshot, so that the test knows nothing of the page's camera."""

    def __init__(self, page):
        self.page = page
        page.click("#top")
        page.wait_for_timeout(500)
        lit = self.picture().max(axis=2) > 90
        lit[:70] = lit[-60:] = lit[:, :322] = False
        rows, columns = np.flatnonzero(lit.sum(axis=1) > 100), np.flatnonzero(lit.sum(axis=0) > 100)
        self.corner, self.scale = np.array([columns[0], rows[-1]]), np.ptp(columns) / 59.5

    def picture(self):
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        return np.asarray(Image.open(io.BytesIO(self.page.screenshot())).convert("RGB")).astype(float)

    def pixel(self, x, y):
        return np.round(self.corner + self.scale * np.array([x, -y])).astype(int).tolist()

    def classes_seen(self, classes):
        """The class whose colour is seen a little north of each place. Shading changes lightness only."""
        picture, palette = self.picture(), to_rgb(each["colour"] for each in classes).astype(float)
        pixels = [self.pixel(x, y + 2.5) for (x, y), _ in PLACES.values()]
        seen = np.array([picture[row - 4 : row + 5, column - 4 : column + 5].sum((0, 1)) for column, row in pixels])
        likeness = seen @ palette.T / np.outer(np.linalg.norm(seen, axis=1), np.linalg.norm(palette, axis=1))
        return [classes[row.argmax()]["name"] if row.max() > 0.995 else None for row in likeness]


def settle(page, clicks):
    expect(page.locator("#clicks li")).to_have_count(clicks)
    page.wait_for_selector("body[aria-busy=false]")


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_label_a_scan_from_nothing(page, label, yard, tmp_path):
    clicks, model, out = tmp_path / "clicks.csv", tmp_path / "model", tmp_path / "out.laz"
    server = label(yard, "--model", model, "--labels", clicks, "--out", out, "--steps", 0)
    faults, addresses = [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("request", lambda request: addresses.append(request.url))
    page.goto(server.address)
    settle(page, 0)
    expect(page.locator("[data-mode=features]")).to_have_attribute("aria-pressed", "true")
    for name in PLACES:
        page.fill("#name", name)
        page.press("#name", "Enter")
    expect(page.locator("#classes .name")).to_have_text(list(PLACES))
    expect(page.locator("#title")).to_have_text(yard.name)

    # Each click lands on the point that is seen, at its coordinates in the file, and is on disk when it is listed.
    view, points = TopView(page), laspy.read(yard).xyz
    for number, (name, (place, (low, high))) in enumerate(PLACES.items(), 1):
        page.keyboard.press(str(number))
        page.mouse.click(*view.pixel(*place))
        expect(page.locator("#clicks li")).to_have_count(number)
        row = rows_of(clicks)[number - 1]
        xyz = np.array([float(row[axis]) for axis in "xyz"])
        assert row["class"] == (f"'{name}" if name == FORMULA else name)
        assert np.abs(points - xyz).max(axis=1).min() < 1e-6
        assert xyz[:2] - CORNER[:2] == pytest.approx(place, abs=1.5)
        assert low < xyz[2] - CORNER[2] < high
    settle(page, 3)
    classes = server.state()["classes"]
    assert view.classes_seen(classes) == list(PLACES)

    page.keyboard.press("z")
    page.keyboard.press("Control+Shift+Z")
    settle(page, 2)
    assert len(rows_of(clicks)) == 2
    assert SCRIPT not in view.classes_seen(classes)

    page.mouse.click(*view.pixel(*PLACES[SCRIPT][0]))
    page.keyboard.press("1")
    page.mouse.click(*view.pixel(28, 5))
    settle(page, 4)
    page.mouse.click(*view.pixel(28, 5), button="right")
    settle(page, 3)

    page.reload()
    settle(page, 3)
    expect(page.locator("#classes .clicks")).to_have_text(["1", "1", "1"])
    assert TopView(page).classes_seen(classes) == list(PLACES)

    # The suggestion is the one that the command would make, and "cannot tell" is saved as a blank class.
    page.keyboard.press("n")
    expect(page.locator("#unknown")).to_be_enabled()
    expected = snapjax.load(model).suggest(yard, 1, clicks)[0]
    page.keyboard.press("x")
    settle(page, 4)
    assert [float(rows_of(clicks)[3][axis]) for axis in "xyz"] == pytest.approx(expected, abs=1e-6, rel=0)
    assert rows_of(clicks)[3]["class"] == ""

    page.click("#save")
    expect(page.locator("#message")).to_contain_text("Saved the head")
    again = tmp_path / "again.laz"
    assert main([*map(str, ["classify", yard, "--model", model, "--labels", clicks, "--out", again])]) == 0
    assert out.read_bytes() == again.read_bytes()
    assert len(set(laspy.read(out).classification)) == 3
    assert set(snapjax.load(model).clicks.table.names.values()) == set(PLACES)

    server.kill()
    expect(page.locator("#message")).to_contain_text("snapjax has stopped")
    page.mouse.click(*view.pixel(30, 35))
    expect(page.locator("#clicks li")).to_have_count(len(rows_of(clicks)))
    assert not faults
    assert all(address.startswith(server.address) for address in addresses)


def test_a_shortcut_that_lands_in_the_name_field_still_chooses_its_class(page, label, yard, tmp_path):
    clicks = tmp_path / "clicks.csv"
    page.goto(label(yard, "--model", tmp_path / "model", "--labels", clicks, "--steps", 0).address)
    settle(page, 0)
    view = TopView(page)
    for name in ("ground", "car"):
        page.fill("#name", name)
        page.press("#name", "Enter")
    expect(page.locator("#brush")).to_have_text("car")
    page.keyboard.press("1")
    page.mouse.click(*view.pixel(*PLACES["ground"][0]))
    settle(page, 1)
    assert rows_of(clicks)[0]["class"] == "ground"
    expect(page.locator("#name")).to_have_value("")


def test_a_class_is_renamed_with_its_clicks(page, label, yard, tmp_path):
    clicks = tmp_path / "clicks.csv"
    server = label(yard, "--model", tmp_path / "model", "--labels", clicks, "--steps", 0)
    for point, name in enumerate(["grund", "tree", "tre"]):
        server.act("class", name=name)
        server.act("click", point=point, name=name)
    server.act("class", name="unclicked")
    page.goto(server.address)
    settle(page, 3)
    before, colour = clicks.read_text(), server.state()["classes"][0]["colour"]

    def rename(row, name):
        page.once("dialog", lambda dialog: dialog.accept(name))
        page.locator("#classes .rename").nth(row).click()
        expect(page.locator("#brush")).to_have_text(name)
        settle(page, 3)

    rename(3, SCRIPT)
    rename(2, "tree")
    rename(0, "ground")
    expect(page.locator("#classes .name")).to_have_text(["ground", "tree", "tre", SCRIPT])
    expect(page.locator("#classes .clicks")).to_have_text(["1", "2", "0", "0"])
    assert clicks.read_text() == before.replace("grund", "ground").replace("tre\n", "tree\n")
    assert server.state()["classes"][0]["colour"] == colour

    for _ in range(3):
        page.keyboard.press("z")
    expect(page.locator("#classes .name")).to_have_text(["grund", "tree", "tre", "unclicked"])
    expect(page.locator("#brush")).to_have_text("grund")
    assert clicks.read_text() == before


def test_the_page_carries_on_after_the_line_was_cut(page, label, yard, tmp_path):
    server = label(yard, "--model", tmp_path / "model", "--labels", tmp_path / "clicks.csv", "--steps", 0)
    page.goto(server.address)
    settle(page, 0)
    page.route("**/state?*", lambda route: route.abort())
    server.act("class", name="ground")
    expect(page.locator("#message")).to_contain_text("snapjax has stopped")
    server.act("click", point=0, name="ground")
    page.unroute_all()
    settle(page, 1)
    expect(page.locator("#message")).to_be_hidden()


def test_a_page_from_another_origin_can_neither_read_nor_click(page, label, yard, tmp_path):
    """Even one that has somehow learned the secret address."""
    server = label(yard, "--model", tmp_path / "model", "--labels", tmp_path / "clicks.csv", "--steps", 0)
    server.act("class", name="ground")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        other.shutdown()
    outcomes = page.evaluate(
        """(address) => {
          const click = { method: "POST", body: JSON.stringify({ point: 0, name: "ground" }) };
          return Promise.allSettled([
            fetch(address + "bytes/positions"),
            fetch(address + "state", { mode: "no-cors" }),
            fetch(address + "click", click),
            fetch(address + "click", { ...click, mode: "no-cors" }),
          ]).then((all) => all.map(({ status }) => status));
        }""",
        server.address,
    )
    assert outcomes == ["rejected"] * 4
    assert not (tmp_path / "clicks.csv").exists()
    server.act("click", point=0, name="ground")
    assert len(rows_of(tmp_path / "clicks.csv")) == 1
