"""The box search of a whole scene, jitted for accelerators."""

from functools import partial
from threading import Lock

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from snapjax.geometry import boxes

DEVICE_CANDIDATES = 2**23
"""Distances held at a time."""
DEVICE_CAPACITY = 2**22
"""Scenes are padded to this many points, or a power of two above, so that they share compiled programs."""

_ONE_AT_A_TIME = Lock()
"""Searches run side by side and unpack their answers so, but the device has memory for one batch."""


def nearest_by_boxes(
    points: Float[np.ndarray, "points dims"], queries: Float[np.ndarray, "queries dims"], k: int
) -> tuple[Int[np.ndarray, "queries k"], Float[np.ndarray, "queries k"]]:
    """It measures in float32 from the scene's middle: to 0.1 mm across a kilometre."""
    middle = np.median(points[:: len(points) // 4096 + 1], axis=0)
    points, queries = (points - middle).astype(np.float32), (queries - middle).astype(np.float32)
    order = boxes.z_order(points)
    tree = jax.device_put(boxes.build(points, order, max(DEVICE_CAPACITY, 2 ** (len(points) - 1).bit_length())))
    rows, distances = np.empty((len(queries), k), np.int32), np.empty((len(queries), k), np.float32)

    def answer(asked: np.ndarray, beam: int) -> np.ndarray:
        padded = queries[np.resize(asked, boxes.batch_size(DEVICE_CANDIDATES, beam))]
        with _ONE_AT_A_TIME:
            found = jax.device_get(search_batch(tree, padded, k, beam))
        places, squared, proven = (array[: len(asked)] for array in found)
        rows[asked], distances[asked] = order.take(places, mode="clip"), np.sqrt(squared)
        return proven

    boxes.until_proven(answer, queries, rows.shape[1], len(points), DEVICE_CANDIDATES)
    return rows, distances


@partial(jax.jit, static_argnames=("k", "beam"))
def search_batch(
    tree: boxes.BoxTree, queries: Float[Array, "queries dims"], k: int, beam: int
) -> tuple[Int[Array, "queries k"], Float[Array, "queries k"], Bool[Array, " queries"]]:
    def smallest(values: jax.Array, count: int) -> tuple[jax.Array, jax.Array]:
        negated, columns = jax.lax.top_k(-values, count)
        return columns, -negated

    return boxes.search(jnp, smallest, tree, queries, k, beam)  # type: ignore[return-value]
