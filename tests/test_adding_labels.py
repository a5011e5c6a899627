"""A model keeps what it was taught."""

from pathlib import Path

import numpy as np
import pytest

import snapjax
from snapjax import Points, SnapjaxError
from snapjax.datasets.street import simulated_street
from snapjax.io import ClassTable
from snapjax.survey.adding import elsewhere

RELEASED = Path(__file__).parent / "released" / "format-1"


@pytest.fixture
def model(street_files):
    return snapjax.load(street_files / "model")


def test_a_correction_on_another_survey_loses_no_class_and_keeps_its_code(model, small_street, tmp_path):
    moved = Points(small_street.points.xyz + np.array([5e5, 4e6, 0]), small_street.points.channels)
    row, count = np.flatnonzero(small_street.classes == 64)[:1], len(model.clicks.codes)
    model.fit(moved, (moved.xyz[row], [model.clicks.table.name(64).upper()])).save(tmp_path / "model")
    model = snapjax.load(tmp_path / "model")
    classes = model.predict(moved).classes
    assert (len(model.clicks.codes), model.head.codes.tolist()) == (count + 1, list(small_street.names))
    assert all(np.mean(classes[small_street.classes == code] == code) > 0.5 for code in small_street.names)


def test_a_revised_file_drops_its_deleted_clicks_and_a_new_label_replaces_an_old_one(model, street_files):
    scan, xyz, codes = street_files / "scan.laz", model.clicks.xyz, model.clicks.codes
    model.fit(scan, (xyz[codes != 64], codes[codes != 64]))
    assert 64 not in model.head.codes
    count = len(model.head.labels.codes)
    model.fit(scan, (xyz[codes == 6][:1], [70]))
    assert (len(model.head.labels.codes), len(model.clicks.codes)) == (count, (codes != 64).sum())
    assert 70 in model.head.codes


def test_afresh_forgets_and_a_table_that_disagrees_is_refused(model, street_files):
    scan, codes = street_files / "scan.laz", model.clicks.codes
    labels = model.clicks.xyz[codes < 6], codes[codes < 6]
    with pytest.raises(SnapjaxError, match=r"64 boat does not agree.*--afresh"):
        model.fit(scan, labels, classes=ClassTable({64: "boat"}))
    assert model.fit(scan, labels, afresh=True).head.codes.tolist() == [2, 5]


def test_the_labels_of_a_format_1_model_count():
    model, scan = snapjax.load(RELEASED / "scene.model"), RELEASED / "scan.laz"
    model.fit(scan, (model.clicks.xyz[:1], model.clicks.codes[:1]))
    assert np.mean(model.predict(scan).classes == np.loadtxt(RELEASED / "scene.labels")) > 0.9


def test_a_revision_keeps_the_labels_of_another_scan_in_the_same_local_coordinates(model):
    other, first, seen = simulated_street(6000, seed=1), model.clicks, len(model.head.labels.codes)
    rows = np.flatnonzero(other.classes == 2)[::40]
    for clicked in (rows, rows[1:]):
        model.fit(other.points, (other.points.xyz[clicked], other.classes[clicked]))
    assert (len(model.clicks.codes), model.head.codes.tolist()) == (len(first.codes) + len(rows) - 1, first.classes)
    survey = snapjax.Survey(other.points).read()
    clicks, labels = elsewhere(survey, model.clicks, model.head.labels, model.grid.sizes[0])
    assert (clicks.digest, len(labels.codes)) == (first.digest, pytest.approx(seen, abs=2))


def test_vegetation_heights_with_nothing_to_split_are_refused(model, street_files):
    with pytest.raises(SnapjaxError, match="needs two of the classes 3, 4 and 5"):
        model.fit(street_files / "scan.laz", street_files / "clicks.csv", vegetation_heights=(1, 2))


@pytest.mark.parametrize("codes", [[70, 1, 72, 73, 74, 75], [70, 71, 72, 73, 74, 1]])
def test_a_class_for_the_rest_leaves_classes_with_no_names_their_own(model, small_street, codes):
    truth, rows = np.take(codes, np.unique(small_street.classes, return_inverse=True)[1]), small_street.clicks(5)
    model.fit(small_street.points, (small_street.points.xyz[rows], truth[rows]), afresh=True)
    assert np.mean(model.predict(small_street.points).classes == truth) > 0.95


def test_everyday_names_get_their_codes_on_a_scan_that_has_the_standard_table(command, small_street, street_files):
    command("classify", street_files / "scan.laz", "--out", "standard.laz")
    xyz = (small_street.points.xyz[small_street.classes == code][0] for code in (5, 6))
    Path("clicks.csv").write_text("x,y,z,class\n{},{},{},tree\n{},{},{},roof\n".format(*np.concatenate([*xyz])))
    out = command("classify", "standard.laz", "--labels", "clicks.csv", "--steps", 0, "--out", "out.laz")
    assert "Classes: 5 tree, 6 roof." in out
