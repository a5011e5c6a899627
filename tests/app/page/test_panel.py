"""The lists, the keys and saving, in real browsers against the real command."""

import laspy
import numpy as np
from playwright.sync_api import expect
from scipy.spatial import KDTree

from snapjax.app.cli import main
from tests.app.page.driving import CORNER, GROUND, ROOF, TREE

SCRIPT, FORMULA = "<script>alert(1)</script>", "=1+1"


def add_class(tab, name):
    tab.press("a")
    tab.page.keyboard.type(name)
    tab.press("Enter")


def test_own_classes_are_clicked_seen_and_saved_as_classify_would(open_tab, server, yard, yard_model, tmp_path):
    server.start_afresh([])
    tab, addresses = open_tab(server.address), []
    tab.page.on("request", lambda request: addresses.append(request.url))
    places = {"ground": GROUND, FORMULA: ROOF, SCRIPT: TREE}
    for name in places:
        add_class(tab, name)
    assert tab.texts("#classes .name") == list(places)
    assert tab.texts("#title") == [yard.name]
    tab.from_above()
    for key, place in enumerate(places.values(), 1):
        tab.press(str(key))
        tab.click(place)
    assert [name for name, _ in server.rows()] == ["ground", f"'{FORMULA}", SCRIPT]
    for each, (x, y) in zip(server.state()["classes"], places.values(), strict=True):
        assert np.linalg.norm(tab.pixels_of(each["colour"]) - tab.pixel((x, y + 2.5)), axis=1).min() < 4
    tab.press("2", "l")
    tab.lasso(2, 2, 8, 8)

    tab.press("s")
    expect(tab.page.locator("#message")).to_contain_text("Wrote 12,800 points")
    again = tmp_path / "again.laz"
    assert main([*map(str, ["classify", yard, "--model", yard_model, "--labels", server.clicks, "--out", again])]) == 0
    assert (server.folder / "out.laz").read_bytes() == again.read_bytes()
    out = laspy.read(again)
    painted = ((out.xyz - CORNER)[:, :2] > 2.6).all(axis=1) & ((out.xyz - CORNER)[:, :2] < 7.4).all(axis=1)
    assert set(out.classification[painted]) == {server.state()["classes"][1]["code"]}
    assert all(address.startswith(server.address) for address in addresses)


def test_undo_and_redo_cover_the_class_list(open_tab, server):
    server.teach()
    tab, before = open_tab(server.address), server.clicks.read_bytes()

    def listed():
        return list(zip(tab.texts("#classes kbd")[:3], tab.texts("#classes .name"), strict=False))

    first = listed()
    add_class(tab, "car")
    tab.press("z")
    assert "car" not in tab.texts("#classes .name")
    assert server.clicks.read_bytes() == before

    tab.change_class(2, title="oak", colour="#ff00ff", key="1")
    assert listed() == [("1", "oak"), ("2", "building"), ("3", "ground")]
    assert len(tab.pixels_of("#ff00ff")) > 500
    tab.change_class(1, "delete")
    assert listed()[:2] == [("1", "oak"), ("3", "ground")]
    assert [name for name, _ in server.rows()] == ["ground", "oak"]
    tab.press("z", "z")
    assert (listed(), server.clicks.read_bytes()) == (first, before)
    tab.press("y", "y")
    assert [name for name, _ in server.rows()] == ["ground", "oak"]


def test_a_double_click_deletes_one_label(open_tab, server):
    server.teach()
    tab = open_tab(server.address)
    tab.page.locator("#labels .delete").first.click()
    expect(tab.page.locator("#labels li")).to_have_count(2)
    # The second press, which meets the row that has moved up, however long that took.
    tab.page.locator("#labels .delete").first.dispatch_event("click", {"detail": 2})
    tab.settle()
    assert len(server.rows()) == 2


def test_a_code_that_the_output_cannot_hold_is_refused(open_tab, server):
    tab = open_tab(server.address)
    add_class(tab, "300")
    expect(tab.page.locator("#message")).to_contain_text("'300' cannot be a class")
    tab.change_class(0, title="300")
    expect(tab.page.locator("#message")).to_contain_text("'300' cannot be a class")
    assert [each["name"] for each in server.state()["classes"]] == ["ground", "building", "tree"]


def test_the_name_field_gives_the_keys_back_and_needs_no_enter(open_tab, server):
    tab = open_tab(server.address).from_above()
    add_class(tab, "car")
    tab.press("1")
    tab.click(GROUND)
    tab.press("a")
    tab.page.keyboard.type("solar panel")
    tab.click(ROOF)
    assert [name for name, _ in server.rows()] == ["ground", "solar panel"]


def test_every_label_and_control_is_in_reach_on_a_small_laptop(open_tab, server, yard):
    for name in ["water", "rail", "car", "pole", "fence", "sign", "wire", "bench", "bin"]:
        server.act("add-class", name=name)
    rows = (f"{x},{y},{z},{'building' if z > 45 else 'ground'}\n" for x, y, z in laspy.read(yard).xyz[:10_000:40])
    server.clicks.write_text("x,y,z,class\n" + "".join(rows))
    server.until(lambda state: state["undo"] is None)
    tab = open_tab(server.address, size=(1366, 650))
    for control in ("#undo", "#labels li", "#save", "#name", "#keep", "#saved"):
        expect(tab.page.locator(control).first).to_be_in_viewport(ratio=0.9)
    tab.page.wait_for_function("() => (labels.scrollTop = 1e6) && labels.children.length === 250")
    tab.page.locator("#labels .delete").last.click()
    tab.settle()
    assert len(server.rows()) == 249


def test_keep_is_stored_and_the_page_tells_whether_the_file_is_current(open_tab, server, yard):
    server.teach()
    tab, out = open_tab(server.address), server.folder / "out.laz"
    expect(tab.page.locator("#saved")).to_have_text("out.laz is not saved yet.")
    assert "snow" in tab.texts("#classes .name")
    tab.page.click("#keep")
    tab.press("s")
    expect(tab.page.locator("#saved")).to_have_text("out.laz is up to date.")
    first = out.read_bytes()
    assert 21 not in laspy.read(out).classification
    tab.page.reload()
    tab.settle()
    expect(tab.page.locator("#keep")).not_to_be_checked()
    assert "snow" not in tab.texts("#classes .name")
    tab.press("s")
    server.settled()
    assert out.read_bytes() == first

    with server.clicks.open("a") as file:
        file.write("{},{},{},rail\n".format(*laspy.read(yard).xyz[0]))
    expect(tab.page.locator("#saved")).to_have_text("There are changes newer than out.laz.")
    tab.press("s")
    expect(tab.page.locator("#saved")).to_have_text("out.laz is up to date.")
    assert laspy.read(out).classification[0] == 10


def test_with_no_option_it_opens_on_the_standard_classes_and_a_correction_keeps_the_rest(
    open_tab, label, street_files, tmp_path
):
    server = label(street_files / "scan.laz", "--steps", 0)
    tab, before = open_tab(server.address), server.shown_classes()
    assert tab.texts("#classes .name")[1:6:2] == ["ground", "medium vegetation", "building"]
    assert len(tab.pixels_of(server.state()["classes"][1]["colour"])) > 1000
    tab.press("s")
    expect(tab.page.locator("#saved")).to_have_text("scan-classified.laz is up to date.")
    assert main([*map(str, ["classify", street_files / "scan.laz", "--out", tmp_path / "plain.laz"])]) == 0
    assert (tmp_path / "scan-classified.laz").read_bytes() == (tmp_path / "plain.laz").read_bytes()

    (layer, xyz), truth = server.shown(), laspy.read(street_files / "truth.laz")
    is_building = truth.classification[KDTree(truth.xyz).query(xyz + CORNER)[1]] == 6
    point = int(np.flatnonzero(is_building & (before != "building"))[0])
    server.act("click", layer=layer, point=point, name="building")
    after = server.shown_classes()
    assert after[point] == "building"
    for name in ("ground", "high vegetation", "building"):
        assert (after[before == name] == name).mean() > 0.8
    words = [
        street_files / "scan.laz",
        "--labels",
        server.clicks,
        "--steps",
        0,
        "--out",
        tmp_path / "scan-classified.laz",
    ]
    assert main(["classify", *map(str, words)]) == 0
    counts = np.bincount(laspy.read(tmp_path / "scan-classified.laz").classification)
    assert counts[[2, 5, 6]].tolist() == [(after == name).sum() for name in ("ground", "high vegetation", "building")]
