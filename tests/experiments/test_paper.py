import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from experiments.cross_scene import cross_scene
from experiments.embedding import agreement, embedding
from experiments.entry import Run, main
from experiments.fewer_labels import fewer_labels
from experiments.paper.budgets import BUDGETS, SHARES
from experiments.paper.dense_facades import VOXEL, dense_facades, thinned_snapshots
from experiments.paper.samples import Case, Clouds, areas
from experiments.paper.scoring import (
    METHODS,
    OURS,
    PENALTY,
    WHITENING_FLOOR,
    label_draws,
    score,
    svm_predictions,
    whitened,
)
from experiments.paper.store import remember
from experiments.paper.study import scene_study
from experiments.purity import purity
from experiments.same_scene import same_scene
from snapjax.datasets.semantic3d import STATIONS
from snapjax.datasets.street import simulated_street
from snapjax.errors import SnapjaxError


@pytest.fixture
def run(experiment_cache, tmp_path, monkeypatch):
    monkeypatch.delenv("SNAPJAX_DATA", raising=False)
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "tfds"))

    def run(experiment, *options):
        main(
            experiment,
            ["--budget", "smoke", "--out", str(tmp_path), "--cache", str(experiment_cache), *map(str, options)],
        )
        return json.loads((tmp_path / "results.json").read_text()), (tmp_path / "table.md").read_text("utf-8")

    return run


def test_experiments_share_their_encoders_and_agree(run, experiment_cache, tmp_path):
    table_3, text = run(same_scene)
    assert "simulated street" in text and "| Semantic3D OD snapshots | 100% | not run |" in text
    assert set(table_3["spatial split"]["Oakland OD snapshots"]) == set(METHODS)

    stages = set(experiment_cache.glob("stages/*/*"))
    assert len(run(embedding)[0]["agreement"]["Oakland OD snapshots"]) == 3
    assert set(experiment_cache.glob("stages/*/*")) == stages

    curves = run(fewer_labels)[0]["cases"]
    assert curves["Oakland OD snapshots"][OURS]["10"] == table_3["same scene"]["Oakland OD snapshots"][OURS]["10"]
    assert list(curves["ModelNet40"]["whole-batch contrast"]) == [str(share) for share in SHARES]

    table_4 = run(cross_scene)[0]["cases"]["Oakland OD snapshots"]
    assert table_4["0%"] == table_3["spatial split"]["Oakland OD snapshots"][OURS]["100"]
    assert {path.name for path in tmp_path.glob("*.png")} == {f"figure{number}.png" for number in (1, 3, 4, 5)}


def test_semantic3d_runs_from_files_in_its_layout(run, tmp_path):
    for seed, station in enumerate(STATIONS):
        street, stem = simulated_street(12_000, seed), tmp_path / f"{station}_xyz_intensity_rgb"
        np.savetxt(stem.with_suffix(".txt"), np.pad(street.points.xyz, ((0, 0), (0, 4))), fmt="%g")
        np.savetxt(stem.with_suffix(".labels"), np.unique(street.classes, return_inverse=True)[1] + 1, fmt="%d")
    results, text = run(purity, "--data", tmp_path)
    assert results["overall_purity"] is None and "| OD | not run |" in text
    assert len(results["purity"]) == 6 and "| 98.39 |" in text
    results, text = run(cross_scene, "--data", tmp_path)
    assert results["cases"]["Semantic3D BD objects"]["20%"]["accuracy"] > 100 / 6


def test_oaklands_purity_is_the_papers(run, data):
    assert run(purity, "--data", data)[0]["overall_purity"] == pytest.approx(96.08, abs=0.6)


def test_a_folder_without_data_is_one_message(run, tmp_path):
    with pytest.raises(SystemExit, match="neither Oakland nor Semantic3D"):
        run(same_scene, "--data", tmp_path)


def test_a_spatial_split_shares_no_ground_and_test_samples_are_new(tmp_path):
    run = Run(None, "smoke", tmp_path, tmp_path)
    found = areas(run, "Oakland")
    assert found["near"].points.xyz[:, 0].max() < found["far"].points.xyz[:, 0].min()
    study, test, _ = scene_study(run, Case("Oakland"))
    assert not {cloud.tobytes() for cloud in test.points} & {cloud.tobytes() for cloud in study.train.points}


def test_the_cpu_budget_keeps_oaklands_snapshots_at_full_size(tmp_path):
    run = Run(None, "cpu", tmp_path, tmp_path)
    settings = Case("Oakland").size(run).settings
    assert (settings.snapshots, settings.points, BUDGETS["cpu"].purity_runs) == (5000, 1024, 100)
    assert Case("Oakland").size(replace(run, budget="paper")).settings.spatial_transform


def test_the_svm_is_scikit_learns_linear_one():
    rng = np.random.default_rng(0)
    train, test = rng.normal(size=(2, 100, 200)) * rng.uniform(0.1, 9, 200)
    labels, draws = train[:, :3].argmax(axis=1), label_draws(100, 50, 2)
    scaled = StandardScaler().fit(train).transform
    expected = [SVC(C=PENALTY, kernel="linear").fit(scaled(train[r]), labels[r]).predict(scaled(test)) for r in draws]
    np.testing.assert_array_equal(svm_predictions(train, labels, test, draws), expected)


def test_whitening_divides_by_the_root_of_the_training_covariance_plus_its_floor():
    rng = np.random.default_rng(0)
    train, test = rng.normal(size=(2, 100, 20)) @ rng.normal(scale=3, size=(20, 20))
    root = np.linalg.cholesky(np.linalg.inv(train.T @ train / 100 + WHITENING_FLOOR * np.eye(20)))
    found_train, found_test = whitened(train, test)
    np.testing.assert_allclose(found_test @ found_train.T / 20, cosine_similarity(test @ root, train @ root), atol=1e-9)


def test_a_thinned_snapshot_sees_past_a_pile_of_points():
    wall = 2 * VOXEL * np.mgrid[-30:31, 0:1, -30:31].reshape(3, -1).T + VOXEL / 2
    pile = np.random.default_rng(0).uniform(0, VOXEL, (5000, 3))
    (snapshot,) = thinned_snapshots(np.concatenate([wall, pile]), pile[:1], 1024)
    assert np.ptp(snapshot, axis=0) == pytest.approx([2, 0, 2], abs=0.1)


def test_dense_facades_are_counted_apart_from_the_other_snapshots(run, data, monkeypatch):
    smoke = BUDGETS["smoke"]
    monkeypatch.setitem(BUDGETS, "smoke", replace(smoke, oakland=replace(smoke.oakland, tests=300)))
    counts = run(dense_facades, "--data", data)[0]["snapshots"]
    assert 0 < counts.pop("dense facades, thinned") == counts["dense facades"] < counts["other facades"]
    assert sum(counts.values()) == 300


def test_scores_are_the_mean_and_spread_over_draws():
    test = Clouds(np.zeros((4, 1, 3)), np.array([0, 0, 0, 2]), ("a", "b", "c"))
    found = score(test, np.array([[0, 0, 0, 2], [0, 0, 1, 0]]))
    assert found == {"accuracy": 75, "spread": 35.36, "recall": {"a": 83.3, "c": 50}}


def test_clusters_that_are_the_classes_agree_in_full():
    labels = np.arange(30) % 3
    assert set(agreement(np.eye(3)[labels], labels, 6).values()) == {100}


def test_a_stopped_stage_keeps_its_checkpoints_and_a_finished_one_is_not_repeated(tmp_path):
    def stopped(checkpoints):
        checkpoints.mkdir(parents=True)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        remember(tmp_path, "stage", stopped)
    assert remember(tmp_path, "stage", lambda checkpoints: checkpoints.exists()) is True
    assert remember(tmp_path, "stage", stopped) is True
    (path,) = tmp_path.glob("stages/*/*")
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(SnapjaxError, match="damaged"):
        remember(tmp_path, "stage", stopped)
