"""A model on scans whose intensity, echoes or colour differ from those that it learned from."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import snapjax
from snapjax import Points
from snapjax.geometry.channels import COLOUR, ECHOES, INTENSITY, conform


@pytest.fixture(scope="module")
def model(street_files):
    return snapjax.load(street_files / "model")


def mean_recall(classes, street):
    return np.mean([np.mean(classes[street.classes == code] == code) for code in street.names])


@pytest.mark.parametrize("group", [INTENSITY, ECHOES, COLOUR, INTENSITY + ECHOES + COLOUR])
def test_a_dead_channel_is_as_a_missing_one_and_costs_little(model, small_street, group, caplog):
    xyz, channels = small_street.points.xyz, small_street.points.channels
    dead = model.predict(Points(xyz, channels | dict.fromkeys(group, np.zeros(len(xyz), np.uint8)))).classes
    missing = model.predict(Points(xyz, {name: channels[name] for name in channels if name not in group})).classes
    np.testing.assert_array_equal(dead, missing)
    assert (
        mean_recall(dead, small_street) > mean_recall(model.predict(small_street.points).classes, small_street) - 0.05
    )
    assert f"has no {', '.join(group)}" in caplog.text


@pytest.mark.parametrize("factor", [1 / 65535, 1 / 256, 1 / 16, 256])
def test_intensity_and_colour_on_another_scale_give_the_same_labels(model, small_street, factor):
    points = small_street.points
    scaled = {name: points.channels[name] * float(factor) for name in INTENSITY + COLOUR}
    same = model.predict(Points(points.xyz, points.channels | scaled)).classes == model.predict(points).classes
    assert same.mean() > 0.999


@pytest.mark.parametrize("factor", [0.2, 3])
def test_a_tile_that_is_only_darker_or_brighter_is_left_alone(factor):
    points, learned = Points(np.zeros((1, 3)), {"intensity": np.ones(1)}), {"intensity": np.linspace(0, 1000, 17) ** 2}
    assert conform(points, {"intensity": (0, factor * 750**2, factor * 1e6)}, INTENSITY, learned) is points


def test_one_tile_with_a_dead_or_rescaled_channel_leaves_the_others_their_own(model, small_street, tmp_path):
    west = small_street.points.xyz[:, 0] < np.median(small_street.points.xyz[:, 0])
    odd = small_street[~west]
    changed = dict.fromkeys(ECHOES, np.zeros(len(odd), np.uint8)) | {
        name: odd.points.channels[name] >> 8 for name in COLOUR
    }
    small_street[west].write_las(tmp_path / "a.laz", truth=False)
    replace(odd, points=Points(odd.points.xyz, odd.points.channels | changed)).write_las(
        tmp_path / "b.laz", truth=False
    )
    found, expected = model.predict(tmp_path).classes, model.predict(small_street.points).classes
    assert np.mean(found[: west.sum()] == expected[west]) > 0.99
    assert np.mean(found[west.sum() :] == expected[~west]) > 0.95


def test_a_further_channel_tells_apart_what_nothing_else_can(small_street, command, caplog):
    xyz, is_ground = small_street.points.xyz, small_street.classes == 2
    is_marked = is_ground & (np.sin(xyz[:, 0] / 1.5) > 0.3)
    marked = replace(
        small_street, classes=np.where(is_marked, 70, small_street.classes), names=small_street.names | {70: "moss"}
    )
    marked.write_clicks(Path("clicks.csv"), marked.clicks(15))
    np.savetxt("bare.csv", xyz, "%.3f", ",", header="x,y,z", comments="")
    np.savetxt("scan.csv", np.c_[xyz, 1e9 + is_marked], "%.3f", ",", header="x,y,z,row", comments="")

    def accuracy(model):
        classes = snapjax.load(model).predict(snapjax.Survey("scan.csv", piece_points=5000)).classes
        return np.mean((classes == 70)[is_ground] == is_marked[is_ground])

    words = "classify", "scan.csv", "--labels", "clicks.csv", "--out", "out.laz", "--steps", 0
    command(*words)
    command(*words, "--channels", "row")
    assert snapjax.load("out.model-2").grid.channels == ("row",)
    assert accuracy("out.model-2") > 0.95 > accuracy("out.model") + 0.1
    snapjax.load("out.model-2").predict("bare.csv")
    assert "has no row that varies" in caplog.text
    assert "no numeric attribute 'nir'" in command("learn", "scan.csv", "--model", "m", "--channels", "nir", fails=True)


def test_a_channel_that_cannot_be_read_is_named(small_street, street_files):
    xyz = small_street.points.xyz
    with pytest.raises(snapjax.SnapjaxError, match=r"nir cannot be read: .*scan\.laz has no such"):
        snapjax.learn(street_files / "scan.laz", channels="nir")
    with pytest.raises(snapjax.SnapjaxError, match="does not vary"):
        snapjax.learn(Points(xyz, {"nir": np.ones(len(xyz), bool)}), channels="nir")
    with pytest.raises(snapjax.SnapjaxError, match="numbers for its values"):
        snapjax.learn(Points(xyz, {"nir": xyz[:, 0].astype(str)}))
