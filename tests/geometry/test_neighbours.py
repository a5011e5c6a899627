import jax
import numpy as np
import pytest
from scipy.spatial import KDTree

from snapjax.geometry import boxes, device_search
from snapjax.geometry.device_search import nearest_by_boxes, search_batch
from snapjax.geometry.neighbours import nearest, neighbourhoods

MAP_OFFSET = np.array([650_000.0, 6_860_000.0, 100.0])
rng = np.random.default_rng(0)
BLOB = rng.normal(size=(6000, 3))
SCENES = {
    "blob": BLOB,
    "map coordinates": 20 * BLOB * [1, 1, 0.01] + MAP_OFFSET,
    "density falls with range": BLOB * rng.lognormal(0, 1.5, (6000, 1)),
    "grid": np.indices((20, 30, 10)).reshape(3, -1).T.astype(float),
    "duplicates": BLOB[np.arange(6000) % 7],
    "stray point": np.vstack([BLOB, [1e7, 0, 0]]),
    "hollow sphere": BLOB / np.linalg.norm(BLOB, axis=1, keepdims=True),
}


def queries_for(points):
    return np.vstack([points[:300:3], np.median(points, axis=0), points[:5] + 50])


def assert_nearest(points, queries, rows, tolerance):
    """The rows are distinct, and as near as SciPy's. Returns SciPy's distances."""
    expected = KDTree(points, balanced_tree=False).query(queries, np.arange(1, rows.shape[1] + 1))[0]
    found = np.sort(np.linalg.norm(points[rows] - queries[:, None], axis=-1))
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)
    assert np.diff(np.sort(rows)).all()
    return expected


@pytest.fixture
def small_device(monkeypatch):
    monkeypatch.setattr(device_search, "DEVICE_CAPACITY", 2**13)
    monkeypatch.setattr(device_search, "DEVICE_CANDIDATES", 2**16)


@pytest.mark.parametrize("scene", SCENES)
def test_every_route_agrees_with_scipy(scene, small_device):
    points = SCENES[scene]
    queries = queries_for(points)
    for search, tolerance in ((nearest, 1e-9), (nearest_by_boxes, 1e-5)):
        rows, distances = search(points, queries, 16)
        expected = assert_nearest(points, queries, rows, tolerance)
        np.testing.assert_allclose(distances, expected, rtol=tolerance, atol=tolerance)
    for k in (1, 700):
        expected = assert_nearest(points, queries, neighbourhoods(points, queries, k), 1e-9)
        np.testing.assert_allclose(nearest(points, queries, k)[1], expected, atol=1e-9)


@pytest.mark.parametrize("count", [1, 2, 31, 32, 33, 256, 257, 2049])
def test_sizes_at_the_edges_of_leaves_and_levels(count):
    points = BLOB[:count]
    assert_nearest(points, BLOB[-9:], neighbourhoods(points, BLOB[-9:], min(count, 40)), 1e-9)


def test_too_few_points_are_repeated_evenly():
    for rows in (nearest(BLOB[:3], BLOB[:2], 12)[0], neighbourhoods(BLOB[:3], BLOB[:2], 12)):
        np.testing.assert_array_equal(np.sort(rows), [np.repeat([0, 1, 2], 4)] * 2)


def test_no_queries_give_no_rows(small_device):
    none = BLOB[:0]
    assert nearest(BLOB, none, 4)[0].shape == nearest_by_boxes(BLOB, none, 4)[0].shape == (0, 4)
    assert neighbourhoods(BLOB, none, 4).shape == (0, 4)


def test_scenes_of_different_sizes_share_compiled_programs(small_device, caplog):
    nearest_by_boxes(BLOB[:500], BLOB[:10], 8)
    with jax.log_compiles():
        nearest_by_boxes(BLOB[:200], BLOB[:150], 8)
    assert "Compiling" not in caplog.text


def test_the_jitted_search_of_a_million_points_is_exact_in_bounded_memory(monkeypatch):
    rng = np.random.default_rng(1)
    points = rng.random((1_000_000, 3)) * [200, 200, 5] + MAP_OFFSET
    queries = points[:2000]
    with monkeypatch.context() as patch:
        patch.setattr(device_search, "DEVICE_CANDIDATES", 2**19)  # A CPU is slow to search a full batch's padding.
        assert_nearest(points, queries, nearest_by_boxes(points, queries, 16)[0], 1e-4)

    tree = boxes.build(BLOB.astype(np.float32), np.arange(len(BLOB)), device_search.DEVICE_CAPACITY)
    for beam in (13, 1664):
        batch = np.zeros((device_search.DEVICE_CANDIDATES // (beam * boxes.LEAF), 3), np.float32)
        assert search_batch.lower(tree, batch, 16, beam).compile().memory_analysis().temp_size_in_bytes < 2**29
