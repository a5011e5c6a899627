"""Pointing, drawing and moving in the page, in real browsers against the real command."""

import laspy
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.app.page.driving import CORNER, GROUND, ROOF, TREE

MAGENTA = "#ff00ff"


def in_box(xyz, west, south, east, north):
    return ((xyz[:, :2] > (west, south)) & (xyz[:, :2] < (east, north))).all(axis=1)


def add_magenta(server, name):
    server.act("add-class", name=name)
    server.act("change-class", name=name, to={"name": name, "colour": MAGENTA, "key": "9"})


@pytest.mark.parametrize("density", [1, 1.25, 2])
def test_the_point_under_the_pointer_is_saved_at_any_size_and_density(open_tab, server, yard, density):
    tab, points = open_tab(server.address, density=density).from_above(), laspy.read(yard).xyz - CORNER
    tab.press("1")
    heights = {(3, 3): (-0.2, 0.2), (53, 28): (5.8, 6.2), TREE: (2, 7.2)}
    for size, (place, (low, high)) in zip([(1000, 600), (941, 700), (1203, 555)], heights.items(), strict=True):
        tab.page.set_viewport_size({"width": size[0], "height": size[1]})
        tab.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        assert tab.find_yard().shape == pytest.approx(1.5, abs=0.03)
        tab.click(place)
        _, saved = server.rows()[-1]
        assert np.abs(points - saved).max(axis=1).min() < 1e-6
        assert saved[:2] == pytest.approx(place, abs=0.8)
        assert low < saved[2] < high


def test_a_lasso_takes_what_it_encloses_by_sight_and_by_class(open_tab, server):
    server.teach()
    add_magenta(server, "shed")
    tab, (_, xyz) = open_tab(server.address).from_above(), server.shown()
    tab.press("9", "l")
    tab.lasso(43, 12, 52, 18)
    (roof,) = server.strokes()
    assert in_box(roof, 42.5, 11.5, 52.5, 18.5).all()
    assert (roof[:, 2] > 5).all()
    assert len(roof) >= np.count_nonzero(in_box(xyz, 43.5, 12.5, 51.5, 17.5) & (xyz[:, 2] > 5))
    assert np.linalg.norm(tab.pixels_of(MAGENTA) - tab.pixel((47, 15)), axis=1).min() < 2
    assert tab.texts("#labels .place")[0] == f"{len(roof)} points"

    tab.press("z")
    tab.page.uncheck("#only-visible")
    tab.lasso(43, 12, 52, 18)
    assert (server.strokes()[0][:, 2] < 1).mean() == pytest.approx(0.5, abs=0.05)

    tab.press("z")
    server.stroke(lambda xyz: in_box(xyz, 42, 11, 53, 19) & (xyz[:, 2] < 1), "tree")
    server.stroke(lambda xyz: in_box(xyz, 42, 11, 53, 19) & (xyz[:, 2] > 1), "building")
    server.settled()
    expect(tab.page.locator("#labels li")).to_have_count(5)
    tab.page.select_option("#only-class", label="tree")
    tab.lasso(43, 12, 52, 18)
    assert len(server.strokes()) == 3
    assert (server.strokes()[2][:, 2] < 1).all()
    tab.press("z", "z", "y", "Control+Shift+Z")
    assert len(server.strokes()) == 3


def test_a_brush_takes_what_it_passes_over(open_tab, server):
    tab = open_tab(server.address).from_above()
    tab.press("1", "b")
    tab.draw((20, 5), (30, 5), (40, 5))
    (stroke,), radius = server.strokes(), 16 / tab.scale
    assert np.abs(stroke[:, 1] - 5).max() == pytest.approx(radius, abs=0.6)
    assert [stroke[:, 0].min(), stroke[:, 0].max()] == pytest.approx([20 - radius, 40 + radius], abs=0.8)


def test_the_ground_under_a_roof_is_clicked_and_lassoed_in_a_cross_section(open_tab, server):
    server.teach()
    add_magenta(server, "shed")
    server.stroke(lambda xyz: (xyz[:, 0] > 38) & (xyz[:, 2] > 5), "shed")
    server.stroke(lambda xyz: (xyz[:, 0] > 30) & (xyz[:, 2] < 5), "ground")
    tab = open_tab(server.address, size=(1000, 700)).from_above()
    tab.press("k")
    tab.draw((35, 15), (45, 15), (58, 15))
    tab.page.click("#thickness")
    tab.press("Control+a", "2")
    tab.press("Enter")
    roof = tab.pixels_of(MAGENTA, "#side")
    (west, top), east = roof.min(axis=0).tolist(), int(roof[:, 0].max())
    metre = (east - west) / 14.3
    floor = float(np.median(tab.pixels_of(server.state()["classes"][0]["colour"], "#side")[:, 1]))
    assert (floor - np.median(roof[:, 1])) / metre == pytest.approx(6, abs=0.4)
    tab.press("3")
    tab.page.mouse.click(west + 2.1 * metre, floor)
    tab.settle()
    assert server.rows()[-1][1] == pytest.approx([42.5, 15, 0], abs=1.4)

    tab.press("ArrowUp", "l")
    tab.drag([(west, top + 20), (east, top + 20), (east, floor + 8), (west, floor + 8)])
    stroke = server.strokes()[-1]
    assert len(stroke) > 80
    assert in_box(stroke, 39.5, 15.6, 55.5, 18.4).all()
    assert (stroke[:, 2] < 1).all()


def test_the_view_turns_round_what_is_looked_at_and_shows_the_pivot(open_tab, server):
    server.teach()
    add_magenta(server, "mast")
    server.stroke(lambda xyz: in_box(xyz, 27, 31, 29, 33) & (xyz[:, 2] > 8), "mast")
    server.stroke(lambda xyz: xyz[:, 2] <= 8, "ground")
    tab = open_tab(server.address)
    box = tab.page.locator("#view").bounding_box()
    middle = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])

    def mast():
        return np.median(tab.pixels_of(MAGENTA), axis=0)

    tab.zoom(mast().tolist(), 500)
    tab.drag([mast().tolist(), np.add(middle, [12, 0]).tolist()], button="right")
    tab.drag([np.add(middle, [across, 90]).tolist() for across in (-250, -100, 100)], release=False)
    assert np.abs(tab.pixels_of("#4c9aff") - middle).sum(axis=1).min() < 15
    tab.page.mouse.up()
    assert np.linalg.norm(mast() - middle) < 50


def test_a_marker_behind_a_roof_is_neither_drawn_nor_hit(open_tab, server):
    add_magenta(server, "drain")
    server.click((47, 15, 0), "drain")
    server.click((28, 15, 0), "drain")
    tab = open_tab(server.address)
    tab.press("h")
    markers = tab.from_above().pixels_of(MAGENTA)
    assert np.linalg.norm(markers - tab.pixel((28, 15)), axis=1).max() < 10
    tab.click((47, 15), button="right")
    tab.click((28, 15), button="right")
    assert [place[0].round() for _, place in server.rows()] == [47]


def test_a_miss_is_shown_and_the_readout_follows_a_hit(open_tab, server):
    server.teach()
    tab = open_tab(server.address).from_above()
    tab.press("2")
    tab.page.mouse.click(*tab.pixel((-3, 20)))
    expect(tab.page.locator(".miss")).to_have_text("No point here")
    tab.click((20, 5))
    assert len(server.rows()) == 4
    expect(tab.page.locator("#under")).to_contain_text("Clicked: building")


def test_a_wrong_marker_takes_the_right_class_in_its_own_row(open_tab, server):
    server.click((*GROUND, 0), "tree")
    tab, [(_, place)] = open_tab(server.address).from_above(), server.rows()
    tab.press("1")
    tab.page.mouse.click(*np.add(tab.pixel(GROUND), 3).tolist())
    tab.settle()
    assert [(name, at.tolist()) for name, at in server.rows()] == [("ground", place.tolist())]


def test_suggestions_keep_to_shown_classes_and_undo_asks_again(open_tab, server):
    server.teach()
    server.stroke(lambda xyz: in_box(xyz, 42, 12, 45, 15) & (xyz[:, 2] > 5), "building")
    tab, (_, xyz), classes = open_tab(server.address), server.shown(), server.shown_classes()
    tab.page.locator("#classes .shown").nth(1).click(modifiers=["Shift"])
    tab.press("n", "Shift")
    tab.press("1")
    _, asked = server.rows()[-1]
    assert classes[np.linalg.norm(xyz - asked, axis=1).argmin()] == "building"
    tab.press("z")
    assert len(server.rows()) == 3
    tab.press("x")
    assert [(name, place.tolist()) for name, place in server.rows()[3:]] == [("", asked.tolist())]


def test_zooming_in_on_a_large_survey_shows_every_point(open_tab, label, yard, yard_model):
    server, points = label(yard, "--model", yard_model, "--piece-points", 3000), laspy.read(yard).xyz - CORNER
    server.start_afresh(["ground", "building", "tree"])
    tab = open_tab(server.address)
    expect(tab.page.locator("#size")).to_contain_text("thinned")
    assert len(server.shown()[1]) == pytest.approx(3000, rel=0.1)
    tab.press("t")
    box = tab.page.locator("#view").bounding_box()
    left, top = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    tab.zoom((left, top), 700)
    expect(tab.page.locator("#size")).to_contain_text("all shown")
    _, detail = server.shown(1)
    square = (*(detail.min(axis=0)[:2] - 1e-3), *(detail.max(axis=0)[:2] + 1e-3))
    assert len(detail) == pytest.approx(np.count_nonzero(in_box(points, *square)), abs=5)
    assert len(detail) > 1000

    tab.press("1", "l")
    tab.drag([(left - 99, top - 99), (left + 99, top - 99), (left + 99, top + 99), (left - 99, top + 99)])
    (stroke,) = server.strokes()
    inner = (*(stroke.min(axis=0)[:2] + 0.2), *(stroke.max(axis=0)[:2] - 0.2))
    assert np.count_nonzero(in_box(stroke, *inner)) == np.count_nonzero(in_box(points, *inner)) > 20
    server.click((*ROOF, 6), "building")
    assert (server.shown_classes(1)[detail[:, 2] < 0.2] == "ground").mean() > 0.8
