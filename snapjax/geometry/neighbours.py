"""Exact nearest neighbours in a whole scene, by the quickest route for the device."""

from collections.abc import Callable
from functools import partial
from threading import Lock

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int
from pykdtree.kdtree import KDTree

from snapjax.devices import platform
from snapjax.geometry import boxes

Found = tuple[Int[np.ndarray, "queries k"], Float[np.ndarray, "queries k"]]

PYKDTREE_LIMIT = 256
"""pykdtree is the quicker kd-tree, but its time grows with the square of k."""
HOST_CANDIDATES = 2**18
DEVICE_CANDIDATES = 2**23
"""Distances held at a time."""
DEVICE_CAPACITY = 2**22
"""Scenes are padded to this many points, or a power of two above, so that they share compiled programs."""


def nearest(points: Float[np.ndarray, "points dims"], queries: Float[np.ndarray, "queries dims"], k: int) -> Found:
    """The rows of each query's `k` nearest points and their distances, nearest first.

    With fewer than `k` points, each is repeated about equally often.
    """
    found = min(k, len(points))
    on_device = platform() != "cpu" and points.shape[1] <= 3
    rows, distances = (nearest_on_device if on_device else _nearest_by_kd_tree)(points, queries, found)
    return _repeat_to(k, rows), _repeat_to(k, distances)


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

    _until_proven(answer, queries, rows.shape[1], len(points), HOST_CANDIDATES)
    return _repeat_to(k, rows)


def _nearest_by_kd_tree(points: np.ndarray, queries: np.ndarray, k: int) -> Found:
    dtype = np.result_type(points, queries, np.float32)
    points, queries = np.ascontiguousarray(points, dtype), np.ascontiguousarray(queries, dtype)
    if k <= PYKDTREE_LIMIT:
        distances, rows = KDTree(points).query(queries, k=k)
        return rows.view(np.int32).reshape(-1, k), distances.reshape(-1, k)
    from scipy import spatial

    distances, rows = spatial.KDTree(points, balanced_tree=False).query(queries, k, workers=-1)
    return rows.astype(np.int32), distances


def nearest_on_device(points: np.ndarray, queries: np.ndarray, k: int) -> Found:
    """The box search, jitted. It measures in float32 from the scene's middle: to 0.1 mm across a kilometre."""
    middle = np.median(points[:: len(points) // 4096 + 1], axis=0)
    points, queries = (points - middle).astype(np.float32), (queries - middle).astype(np.float32)
    order = boxes.z_order(points)
    tree = jax.device_put(boxes.build(points, order, max(DEVICE_CAPACITY, 2 ** (len(points) - 1).bit_length())))
    rows, distances = np.empty((len(queries), k), np.int32), np.empty((len(queries), k), np.float32)
    one_at_a_time = Lock()  # Threads unpack answers side by side, but the device has memory for one batch.

    def answer(asked: np.ndarray, beam: int) -> np.ndarray:
        padded = queries[np.resize(asked, _batch_size(DEVICE_CANDIDATES, beam))]
        with one_at_a_time:
            found = jax.device_get(device_search(tree, padded, k, beam))
        places, squared, proven = (array[: len(asked)] for array in found)
        rows[asked], distances[asked] = order.take(places, mode="clip"), np.sqrt(squared)
        return proven

    _until_proven(answer, queries, rows.shape[1], len(points), DEVICE_CANDIDATES)
    return rows, distances


@partial(jax.jit, static_argnames=("k", "beam"))
def device_search(tree: boxes.BoxTree, queries: jax.Array, k: int, beam: int) -> tuple:
    def smallest(values: jax.Array, count: int) -> tuple[jax.Array, jax.Array]:
        negated, columns = jax.lax.top_k(-values, count)
        return columns, -negated

    return boxes.search(jnp, smallest, tree, queries, k, beam)


def _until_proven(answer: Callable[..., np.ndarray], queries: np.ndarray, k: int, points: int, candidates: int) -> None:
    """Answer the queries in batches, then again with a wider beam for the few whose answer is not proven."""
    if not len(queries):
        return
    # Queries that lie together read the same leaves, so in this order the leaves are in cache.
    waiting, beam = boxes.z_order(queries), 2 * k // boxes.LEAF + 12
    while len(waiting):
        size = _batch_size(candidates, beam)
        proven = boxes.in_threads(partial(answer, beam=beam), np.split(waiting, range(size, len(waiting), size)))
        if beam > points:
            break  # Every box was opened. Only a query that is not finite can be left.
        waiting, beam = waiting[~np.concatenate(proven)], 2 * beam


def _repeat_to(k: int, found: np.ndarray) -> np.ndarray:
    return found if found.shape[1] == k else found[:, np.arange(k) * found.shape[1] // k]


def _batch_size(candidates: int, beam: int) -> int:
    return max(candidates // (beam * boxes.LEAF), 1)


def _smallest_by_partition(values: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Columns ride in the values' lowest bits, because NumPy moves plain integers faster than it ranks them."""
    mask = 2 ** values.shape[1].bit_length() - 1
    keys = values.view(np.int64)
    keys &= ~mask
    keys |= np.arange(values.shape[1])
    keys.partition(count - 1, axis=1)
    return keys[:, :count] & mask, (keys[:, :count] & ~mask).view(np.float64)
