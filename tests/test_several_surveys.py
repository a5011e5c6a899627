"""Learning from arrays and files that share no place, CRS or units."""

from dataclasses import replace

import laspy
import numpy as np
import pyproj
import pytest

import snapjax
from snapjax import Points, SnapjaxError
from snapjax.survey.several import samples_of, surveys_of


def write(path, street, epsg, metres):
    replace(street, points=Points(street.points.xyz / metres, street.points.channels)).write_las(path, truth=False)
    cloud = laspy.read(path)
    cloud.header.add_crs(pyproj.CRS(epsg))
    cloud.write(path)
    return path


def test_files_of_other_crss_and_units_are_each_read_in_their_own(small_street, tmp_path, command):
    places = {"a.laz": (2154, 1), "b.laz": (2263, 1200 / 3937), "c.laz": (28992, 1), "d.laz": (2154, 1)}
    paths = [write(tmp_path / name, small_street, *place) for name, place in places.items()]
    surveys = surveys_of([tmp_path])
    assert [[path.name for path in survey.paths] for survey in surveys] == [["a.laz", "d.laz"], ["b.laz"], ["c.laz"]]
    np.testing.assert_allclose(samples_of(surveys)[1][0].xyz, small_street.points.xyz, atol=1e-3)

    command("learn", *paths[:3], "--model", "model", "--steps", 0)
    model = snapjax.load("model")
    assert (len(model.learned_from), model.units) == (3, "metres; US survey feet")
    clicked = small_street.clicks(10)
    model.fit(paths[0], (small_street.points.xyz[clicked], small_street.classes[clicked]))
    assert np.mean(model.predict(paths[1]).classes == model.predict(paths[0]).classes) > 0.98
    with pytest.raises(SnapjaxError, match="Give the same --units"):
        model.predict(snapjax.Survey(paths[0], snapjax.ReadOptions(units="cm")))


def test_arrays_that_lie_on_each_other_stay_apart_and_share_a_scale(small_street):
    points = small_street.points
    dim = Points(points.xyz + 0.05, points.channels | {"intensity": points.channels["intensity"] / 256})
    alone, both = snapjax.learn(points, steps=0), snapjax.learn([points, dim], steps=0)
    assert (both.grid.spacing, len(both.learned_from)) == (alone.grid.spacing, 2)
    np.testing.assert_allclose(both.grid.quantiles["intensity"], alone.grid.quantiles["intensity"], rtol=0.02)
    model = snapjax.pretrained_model(points)
    np.testing.assert_array_equal(model.predict([dim, points]).classes[len(dim) :], model.predict(points).classes)


def test_rows_are_one_scan_and_only_learning_mixes_kinds(street_files):
    assert [survey.count for survey in surveys_of([[0, 0, 0], [1, 2, 3]])] == [2]
    with pytest.raises(SnapjaxError, match="Only `learn`"):
        snapjax.Survey([np.eye(3), street_files / "scan.laz"])
