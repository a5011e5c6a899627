import numpy as np
from scipy.spatial import KDTree

from experiments.paper.samples import sample_objects
from snapjax.geometry import snapshots
from snapjax.geometry.snapshots import DRAWS, sample_snapshots, snapshots_at, unit_sphere, vote

XYZ = np.random.default_rng(0).random((1500, 3)) * [20, 20, 2] + [6.5e5, 6.8e6, 100]
LABELS = np.random.default_rng(1).choice(3, len(XYZ), p=[0.7, 0.29, 0.01])


def rng():
    return np.random.default_rng(2)


def neighbourhoods(size):
    return [set(rows) for rows in KDTree(XYZ).query(XYZ, size)[1]]


def test_a_snapshot_is_some_points_nearest_points(monkeypatch):
    monkeypatch.setattr(snapshots, "ROWS_PER_SEARCH", 500)
    rows, expected = sample_snapshots(XYZ, 40, 32, rng()), neighbourhoods(32)
    assert rows.shape == (40, 32)
    assert all(set(snapshot) in expected for snapshot in rows)
    assert len({frozenset(snapshot) for snapshot in rows}) > 35


def test_five_different_snapshots_are_drawn_from_each_mega_snapshot():
    rows, megas = sample_snapshots(XYZ, 12, 16, rng(), spread=10), neighbourhoods(160)
    assert rows.shape == (12, 16)
    assert all(len(set(snapshot)) == 16 for snapshot in rows)
    for first in (0, DRAWS):
        drawn = set(rows[first : first + DRAWS].ravel())
        assert len(drawn) > 48 and any(drawn <= mega for mega in megas)


def test_objects_are_pure_even_where_a_class_is_smaller_than_one():
    voted, purity = vote(LABELS[sample_objects(XYZ, LABELS, 600, 32, rng())], 3)
    assert (purity == 1).all()
    assert np.sum(LABELS == 2) < 32 and 2 in voted
    np.testing.assert_allclose(np.bincount(voted) / 600, [0.7, 0.29, 0.01], atol=0.06)


def test_vote_and_purity_follow_equations_1_and_2():
    voted, purity = vote(np.array([[0, 2, 2, 2], [1, 1, 1, 1], [3, 0, 3, 1]]), 4)
    assert voted.tolist() == [2, 1, 3]
    assert purity.tolist() == [0.75, 1, 0.5]


def test_snapshots_at_anchors_keep_within_reach_and_ignore_row_order():
    shuffled = rng().permutation(XYZ)
    clouds = XYZ[snapshots_at(XYZ, XYZ[:20], 16, 4, 1.5)]
    np.testing.assert_array_equal(shuffled[snapshots_at(shuffled, XYZ[:20], 16, 4, 1.5)], clouds)
    assert 1.3 < np.linalg.norm(clouds - XYZ[:20, None], axis=-1).max() <= 1.5


def test_the_unit_sphere_loses_nothing_to_map_coordinates():
    local = rng().normal(0, 0.01, (4, 32, 3))
    centred = local - local.mean(axis=1, keepdims=True)
    expected = centred / np.linalg.norm(centred, axis=2).max(axis=1)[:, None, None]
    np.testing.assert_allclose(unit_sphere(local + XYZ[0]), expected, atol=1e-6)
    assert not unit_sphere(np.ones((1, 8, 3))).any()
