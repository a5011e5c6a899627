import numpy as np
import pytest

import snapjax
from snapjax.errors import SnapjaxError
from snapjax.methods.paper.settings import PaperSettings
from tests.training.tiny import PointNet

SMALL = {"steps": 300, "snapshots": 90, "points": 32, "clusters": 3, "batch": 8, "learning_rate": 3e-3}


@pytest.fixture(scope="module")
def learned(small_street):
    return snapjax.learn(small_street.points, preset="paper", encoder=PointNet(), **SMALL)


def point_features(model, points):
    _, features, anchor_index = model.embed(points)
    return features[anchor_index]


def test_row_order_changes_neither_the_weights_nor_the_features(learned, small_street):
    order = np.random.default_rng(0).permutation(len(small_street))
    again = snapjax.learn(small_street.points[order], preset="paper", encoder=PointNet(), **SMALL)
    expected = point_features(learned, small_street.points)[order]
    np.testing.assert_allclose(point_features(again, small_street.points[order]), expected, atol=1e-4)


def test_a_chunk_with_its_margin_gets_the_whole_scans_features(learned, small_street):
    y = small_street.points.xyz[:, 1]
    edge = np.quantile(y, 0.1)
    chunk = y < edge + learned.margin.near
    assert not chunk.all()
    found = point_features(learned, small_street.points[chunk])[y[chunk] < edge]
    np.testing.assert_allclose(found, point_features(learned, small_street.points)[y < edge], atol=1e-4)


def test_your_own_encoder_is_saved_loaded_and_fine_tuned(street_files, small_street, tmp_path):
    scan = street_files / "scan.laz"
    snapjax.learn(scan, preset="paper", encoder=PointNet(), **SMALL).save(tmp_path / "first")
    tuned = snapjax.learn(scan, start=tmp_path / "first", encoder=PointNet())
    assert list(tuned.extractor.learned.curves) == ["cluster"]
    classes = tuned.fit(scan, street_files / "truth.laz").predict(scan).classes
    assert np.mean(classes == small_street.classes) > np.mean(small_street.classes == 2) + 0.03


def test_dgcnn_with_its_spatial_transform_from_the_command_line(command, street_files, small_street):
    scan = street_files / "scan.laz"
    command("learn", scan, "--model", "m", "--preset", "paper", "--steps", 0, "--points", 32, "--neighbours", 2)
    command("embed", scan, "--model", "m", "--out", "features.npz")
    with np.load("features.npz") as saved:
        assert saved["features"].shape == (len(saved["anchors"]), 1024)
        assert np.linalg.norm(saved["features"], axis=1).mean() == pytest.approx(1, abs=0.5)
        assert len(saved["anchor_index"]) == len(small_street)


@pytest.mark.parametrize(
    "change",
    [{"steps": -1}, {"batch": 2}, {"stride": 0.0}, {"learning_rate": float("nan")}, {"stretch": 0}, {"dropout": 1}],
)
def test_impossible_settings_are_named(change):
    with pytest.raises(SnapjaxError, match=next(iter(change))):
        PaperSettings(**change)
