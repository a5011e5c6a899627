import numpy as np
import pytest
from sklearn.svm import LinearSVC

import snapjax
from snapjax import Points, SnapjaxError
from snapjax.datasets.street import simulated_street


@pytest.fixture
def model(street_files):
    return snapjax.load(street_files / "model")


@pytest.fixture(scope="module")
def predicted(street_files):
    return snapjax.load(street_files / "model").predict(street_files / "scan.laz")


def from_nothing(points, street, rows):
    model = snapjax.learn(points, steps=0).fit(points, (points.xyz[rows], street.classes[rows]))
    return model.predict(points).classes


def test_it_classifies_and_clicked_points_get_their_class(predicted, small_street):
    assert (predicted.classes == small_street.classes).mean() > 0.8
    assert ((predicted.confidence >= 0) & (predicted.confidence <= 1)).all()
    clicked = small_street.clicks(10)
    np.testing.assert_array_equal(predicted.classes[clicked], small_street.classes[clicked])
    assert (predicted.confidence[clicked] == 1).all()


def test_the_order_of_the_rows_and_the_place_on_the_map_do_not_matter(small_street):
    points, rows = small_street.points, small_street.clicks(10)
    expected = from_nothing(points, small_street, rows)
    np.testing.assert_array_equal(from_nothing(points, small_street, rows), expected)

    order = np.random.default_rng(0).permutation(len(points))
    shuffled = from_nothing(points[order], small_street[order], np.argsort(order)[rows])
    assert (shuffled != expected[order]).mean() < 0.005

    moved = Points(points.xyz + np.array([712_345.678, 5_123_456.789, 321.5]), points.channels)
    assert (from_nothing(moved, small_street, rows) != expected).mean() < 0.03


def test_rows_with_no_position_stay_and_equal_points_get_equal_classes(model, small_street):
    clicked = small_street.clicks(10)
    points = small_street.points[np.r_[:6000, clicked, :100, 0, 0]]
    points.xyz[-2:] = [[np.nan, 0, 0], [1e6, 1e6, 0]]
    classes, confidence = model.predict(points)
    np.testing.assert_array_equal(classes[6000:-2], classes[np.r_[clicked, :100]])
    assert (classes[-2], confidence[-2]) == (1, 0)


@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_cloud_of_next_to_no_points_is_classified(model, small_street, count):
    classes, _ = model.predict(small_street.points[:count])
    assert len(classes) == count
    assert set(classes) <= set(small_street.names)


@pytest.mark.parametrize("piece_points", [2000, 10_000])
def test_exported_features_suit_plain_scikit_learn(model, small_street, piece_points):
    xyz = small_street.points.xyz
    anchors, features, anchor_index = model.embed(snapjax.Survey(small_street.points, piece_points=piece_points))
    assert anchors.dtype == np.float64
    assert np.linalg.norm(anchors[anchor_index] - xyz, axis=1).max() < 2
    rows = small_street.clicks(10)
    svm = LinearSVC().fit(features[anchor_index[rows]], small_street.classes[rows])
    assert svm.score(features[anchor_index], small_street.classes) > 0.7


def test_a_survey_is_embedded_once_for_all_verbs(model, street_files):
    stages, scan = [], street_files / "scan.laz"
    model.fit(scan, street_files / "clicks.csv")
    model.predict(scan, progress=lambda *report: stages.append(report))
    assert all(done == total for stage, done, total in stages if stage != "reading")


def test_a_scan_that_does_not_suit_the_model_is_refused(model, small_street, street_files):
    with pytest.raises(SnapjaxError, match=r"in feet, but the model learned from it in metres"):
        model.predict(snapjax.Survey(street_files / "scan.laz", snapjax.ReadOptions("ft")))
    points = small_street.points
    with pytest.raises(SnapjaxError, match=r"has no intensity"):
        snapjax.learn(points.xyz, start=model)
    with pytest.raises(SnapjaxError, match=r"too sparse.* [\d.]+ m apart.* [\d.]+ m apart"):
        model.predict(Points(20 * points.xyz, points.channels))


@pytest.mark.parametrize(
    ("scan", "settings", "cause"),
    [
        (np.zeros((5, 2)), {}, r"\(points, 3\)"),
        (np.zeros((0, 3)), {}, "nothing to learn"),
        (np.ones((50, 3)), {}, "nothing to learn"),
        (Points(np.eye(3), {"heat": np.array(["a"] * 3)}), {}, "numbers for its values"),
        (np.eye(3), {"stepz": 1}, "no setting stepz"),
        (np.eye(3), {"steps": 1.5}, "whole number"),
        (np.eye(3), {"steps": -1}, "at least 0"),
        (np.eye(3), {"seed": 2**32, "preset": "paper"}, "at most"),
        (np.eye(3), {"preset": "best"}, "not a preset"),
    ],
)
def test_what_cannot_be_learned_is_refused_and_leaves_no_folder(tmp_path, scan, settings, cause):
    with pytest.raises(SnapjaxError, match=cause):
        snapjax.learn(scan, tmp_path / "model", **settings)
    assert not list(tmp_path.iterdir())


def test_a_model_without_a_head_says_so(model, small_street):
    with pytest.raises(SnapjaxError, match="no classes yet"):
        model.unfitted().predict(small_street.points)


def test_fine_tuning_for_no_steps_keeps_the_models_features(small_street):
    trained = snapjax.learn(small_street.points, steps=1, cluster_share=0.0)
    tuned = snapjax.learn(small_street.points[::2], start=trained, seed=5, steps=0)
    assert tuned.grid == trained.grid
    np.testing.assert_equal(tuned.embed(small_street.points), trained.embed(small_street.points))


def test_votes_taken_as_features_are_made_match_votes_on_kept_features(small_street, street_files):
    streamed, kept = snapjax.load(street_files / "model"), snapjax.load(street_files / "model")
    kept.embed(small_street.points)
    for one, other in zip(streamed.predict(small_street.points), kept.predict(small_street.points), strict=True):
        np.testing.assert_array_equal(one, other)


def test_learning_fitting_and_classifying_one_scan_build_its_pyramid_once(street_files, tmp_path, monkeypatch):
    built, build = [], snapjax.model.build_pyramid
    monkeypatch.setattr("snapjax.model.build_pyramid", lambda *given: built.append(1) or build(*given))
    snapjax.classify(street_files / "scan.laz", tmp_path / "out.laz", labels=street_files / "clicks.csv", steps=0)
    assert len(built) == 1


def test_fitting_round_the_labels_is_as_good_as_on_the_whole_scan(monkeypatch):
    street = simulated_street(20_000)
    xyz, rows = street.points.xyz, street.clicks(10)
    model, labels = snapjax.learn(xyz, steps=0), (xyz[rows], street.classes[rows])
    whole = model.fit(xyz, labels).predict(xyz).classes
    monkeypatch.setattr("snapjax.survey.chunks.SAMPLE_POINTS", 100)
    model.fit(snapjax.Survey(xyz, piece_points=15_000), labels, afresh=True)
    assert len(model.head.labels.codes) > 0.9 * len(rows)
    assert (model.predict(xyz).classes == whole).mean() > 0.98
