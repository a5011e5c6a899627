"""Exact nearest neighbours in a whole scene, by the quickest route for the device. The host's route needs no JAX."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float, Int
from pykdtree.kdtree import KDTree

from snapjax.devices import platform
from snapjax.geometry import boxes

Found = tuple[Int[np.ndarray, "queries k"], Float[np.ndarray, "queries k"]]
Search = Callable[[np.ndarray, np.ndarray, int], Found]

HOST_CANDIDATES = 2**18
"""Distances held at a time."""


def nearest(
    points: Float[np.ndarray, "points dims"],
    queries: Float[np.ndarray, "queries dims"],
    k: int,
    search: Search | None = None,
) -> Found:
    """The rows of each query's `k` nearest points and their distances, nearest first.

    With fewer than `k` points, each is repeated about equally often.
    """
    rows, distances = (search or quickest_search())(points, queries, min(k, len(points)))
    return _repeat_to(k, rows), _repeat_to(k, distances)


def quickest_search() -> Search:
    """For the device that this thread uses."""
    if platform() == "cpu":
        return nearest_by_kd_tree
    from snapjax.geometry.device_search import nearest_by_boxes

    return nearest_by_boxes


def neighbourhoods(
    points: Float[np.ndarray, "points 3"], queries: Float[np.ndarray, "queries 3"], k: int
) -> Int[np.ndarray, "queries k"]:
    """The rows that `nearest` finds, in no order. For hundreds of neighbours and more, this is much quicker."""
    if platform() != "cpu":
        return nearest(points, queries, k)[0]
    order = boxes.z_order(points)
    tree = boxes.build(points.astype(np.float64, copy=False), order, len(points))
    rows = np.empty((len(queries), min(k, len(points))), np.int32)

    def answer(asked: np.ndarray, beam: int) -> np.ndarray:
        places, _, proven = boxes.search(np, _smallest_by_partition, tree, queries[asked], rows.shape[1], beam)
        rows[asked] = order.take(places, mode="clip")
        return np.asarray(proven)

    boxes.until_proven(answer, queries, rows.shape[1], len(points), HOST_CANDIDATES)
    return _repeat_to(k, rows)


def nearest_by_kd_tree(points: np.ndarray, queries: np.ndarray, k: int) -> Found:
    dtype = np.result_type(points, queries, np.float32)
    points, queries = np.ascontiguousarray(points, dtype), np.ascontiguousarray(queries, dtype)
    distances, rows = KDTree(points).query(queries, k=k)
    return rows.view(np.int32).reshape(-1, k), distances.reshape(-1, k)


def _repeat_to(k: int, found: np.ndarray) -> np.ndarray:
    return found if found.shape[1] == k else found[:, np.arange(k) * found.shape[1] // k]


def _smallest_by_partition(values: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Columns ride in the values' lowest bits, because NumPy moves plain integers faster than it ranks them."""
    mask = 2 ** values.shape[1].bit_length() - 1
    keys = values.view(np.int64)
    keys &= ~mask
    keys |= np.arange(values.shape[1])
    keys.partition(count - 1, axis=1)
    return keys[:, :count] & mask, (keys[:, :count] & ~mask).view(np.float64)
