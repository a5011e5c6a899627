import base64
import io
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from snapjax.app import colours
from snapjax.app.framing import long_axis
from snapjax.app.report import Classified, save_picture, write_report
from snapjax.app.report.maps import WRONG, draw_maps
from snapjax.app.report.render import look
from snapjax.app.report.sample import take_sample
from snapjax.io import UNKNOWN

HOSTILE = "<script>alert(1)</script> $^$ {{ 7*7 }}"


@pytest.fixture
def yard():
    """Ground of 40 m by 30 m in map coordinates, with a roof over its east half."""
    x, y = np.mgrid[0:40:0.5, 0:30:0.5].reshape(2, -1)
    ground, east = np.column_stack([x, y, 0 * x]), x >= 20
    xyz = np.concatenate([ground, ground[east] + [0, 0, 8]]) + np.array([700_000, 6_600_000, 50])
    return xyz, np.repeat([2, 6], [len(ground), east.sum()])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))
        self.text = re.sub(r"\s+", " ", self.text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data + " "


def test_the_plan_shows_the_highest_point_with_east_on_the_right(yard):
    xyz, classes = yard
    view = look(xyz, heading=0, tilt=90, size=(200, 200))
    middle = view.rows[len(view.rows) // 2]
    assert set(classes[middle[10:90]]) == {2}
    assert set(classes[middle[110:190]]) == {6}
    assert xyz[view.rows[8, 50], 1] > xyz[view.rows[-8, 50], 1]
    assert view.metres_per_pixel == pytest.approx(40 / 200, rel=0.06)


def test_a_stray_point_changes_neither_the_scale_nor_the_heading(yard):
    xyz, _ = yard
    strayed = np.vstack([xyz, xyz[0] + [1e6, 1e6, 0]])
    scales = [look(cloud, heading=0, tilt=90, size=(200, 200)).metres_per_pixel for cloud in (xyz, strayed)]
    assert scales[1] == pytest.approx(scales[0])
    assert long_axis(strayed) == 0


def test_the_error_map_marks_the_wrong_points_only(yard):
    xyz, truth = yard
    image = draw_maps(Classified(xyz, np.full(len(xyz), 2), truth=truth), {2: "#000000"})["errors"].image
    red = np.abs(image[..., :3] - colours.to_rgb([WRONG]).astype(int)).max(axis=2) < 50
    west, east = np.array_split(red, 2, axis=1)
    assert west[:, :-20].sum() == 0
    assert east.mean() > 0.1


def test_a_large_scan_is_counted_in_full_and_drawn_evenly():
    chunks = (
        Classified(np.full((1000, 3), float(part)), np.full(1000, part), np.full(1000, 0.5)) for part in range(10)
    )
    sample = take_sample(chunks, limit=2000)
    assert sample.counts == sample.doubtful == dict.fromkeys(range(10), 1000)
    assert len(sample.points.xyz) == 2000
    assert np.bincount(sample.points.classes) == pytest.approx(200, abs=50)
    assert (sample.points.xyz[:, 0] == sample.points.classes).all()


def test_the_report_scores_stands_alone_and_keeps_names_as_text(yard, tmp_path):
    xyz, truth = yard
    classes = truth.copy()
    classes[-600:] = 2
    truth[:800] = UNKNOWN
    write_report(
        tmp_path / "report.html",
        [Classified(xyz, classes, np.where(classes == truth, 0.9, 0.5), truth)],
        title=HOSTILE,
        names={6: HOSTILE},
        facts={HOSTILE: HOSTILE},
        curves={HOSTILE: [3, 2, 1]},
        seconds={"contrast": 12.34},
    )
    page = Page(tmp_path / "report.html")
    assert "ground 4,000 4,600 87.0 100.0 87.0" in page.text
    assert f"{HOSTILE} 2,400 1,800 100.0 75.0 75.0" in page.text
    assert "mean IoU 81.0%" in page.text
    assert f"{HOSTILE} 25 600 75 1,800" in page.text
    assert "contrast 12.3" in page.text
    assert "script" not in page.tags
    pictures = [re.fullmatch(r"data:image/\w+;base64,(.*)", address)[1] for address in page.addresses]
    assert [Image.open(io.BytesIO(base64.b64decode(picture))).width > 500 for picture in pictures] == [True] * 7


@pytest.mark.parametrize(
    "xyz",
    [np.empty((0, 3)), np.ones((1, 3)), np.full((2, 3), np.nan), np.outer(np.arange(9.0), [0, 0, 1])],
    ids=["empty", "one point", "no positions", "a vertical line"],
)
def test_any_cloud_gets_a_report_with_no_truth_or_confidence(xyz, tmp_path):
    write_report(tmp_path / "report.html", [Classified(xyz, np.full(len(xyz), 2))], title="odd", names={})
    text = Page(tmp_path / "report.html").text
    assert f"points {len(xyz)} " in text
    assert "IoU" not in text
    assert "onfidence" not in text


def test_the_picture_holds_each_class_colour(yard, tmp_path):
    save_picture(tmp_path / "yard.png", Classified(*yard), title=HOSTILE, names={6: HOSTILE})
    pixels = np.asarray(Image.open(tmp_path / "yard.png").convert("RGB")).astype(int)
    for colour in colours.to_rgb(colours.class_colours({2: "", 6: ""}).values()):
        assert (np.abs(pixels - colour).max(axis=2) < 40).mean() > 0.02


def test_every_class_has_its_own_colour():
    assert len(set(colours.class_colours(dict.fromkeys(range(128), "tree")).values())) == 128


@pytest.mark.parametrize("strays", [3, 100])
def test_stray_heights_do_not_empty_the_side_view_of_a_street(strays):
    random = np.random.default_rng(0)
    street = random.uniform(0, [600, 20, 12], (20_000, 3))
    strayed = np.vstack([street, random.uniform([0, 0, -140], [600, 20, 140], (strays, 3))])
    side = draw_maps(Classified(strayed, np.full(len(strayed), 2)), {2: "#ffffff"})["side"].image
    assert (side[..., 3] > 0).mean() > 0.25


def test_the_maps_of_errors_and_confidence_stand_out_from_their_background(yard, tmp_path):
    xyz, truth = yard
    points = Classified(xyz, truth, np.ones(len(xyz)), truth)
    write_report(tmp_path / "report.html", [points], title="", names={})
    page = (tmp_path / "report.html").read_text()
    assert page.count("<figure>") == page.count('<div class="dark">') == 6
    assert "0.6 %" not in page
    for name in ("errors", "confidence"):
        image = draw_maps(points, {2: "#000000", 6: "#000000"})[name].image
        assert np.median(image[image[..., 3] > 0, :3]) > 150
