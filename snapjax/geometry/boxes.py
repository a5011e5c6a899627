"""A tree of bounding boxes over a scene, and an exact search of it in which every array is rectangular.

Points are sorted along a Z-order curve and cut into leaves of one size. A search keeps a fixed number of the
nearest boxes at each level, and remembers the nearest box that it dropped. If the k-th point that it finds is no
farther than that box, the answer is proven. The same code runs in NumPy and, jitted, in JAX.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from snapjax.geometry.threads import in_threads

if TYPE_CHECKING:  # naming Array imports JAX
    from jaxtyping import Array

    Either = np.ndarray | Array

LEAF = 32
FAN = 8
CHUNK = 2**16
"""Points handled at a time while building, so that NumPy's temporaries stay in cache."""

Smallest = Callable[[Any, int], tuple[Any, Any]]
"""From (queries, candidates) values and a count to the columns and values of the smallest, the largest of them last."""


class BoxTree(NamedTuple):
    """Unused places hold infinity, and unused boxes are empty."""

    leaves: Float[Either, "dims leaves LEAF"]
    levels: Sequence[Float[Either, "2 dims parents FAN"]]
    """The low and high corners of each box's children, from the root down."""


def z_order(points: Float[np.ndarray, "points dims"]) -> Int[np.ndarray, " points"]:
    """The rows in an order that keeps near points together."""
    count, dims = points.shape
    row_bits = count.bit_length()
    bits = min((63 - row_bits) // dims, 15)
    # A few stray points must not make the cells coarse, so they are clipped to the box of the rest.
    low, high = np.quantile(points[:: count // 4096 + 1], [0.001, 0.999], axis=0)
    scale = 2**bits / max((high - low).max(), 1e-30)
    cells = np.arange(2**bits)
    spread = sum(((cells >> bit) & 1) << (bit * dims + row_bits) for bit in range(bits))
    tables = [np.left_shift(spread, axis) for axis in range(dims)]
    keys = np.arange(count)

    def encode(start: int) -> None:
        for axis, table in enumerate(tables):
            cell = ((points[start : start + CHUNK, axis] - low[axis]) * scale).clip(0, 2**bits - 1)
            keys[start : start + CHUNK] |= table.take(cell.astype(np.intp))

    in_threads(encode, range(0, count, CHUNK))
    keys.partition(count // 2)
    in_threads(np.ndarray.sort, np.split(keys, [count // 2]))
    keys &= 2**row_bits - 1
    return keys


def build(points: Float[np.ndarray, "points dims"], order: Int[np.ndarray, " points"], capacity: int) -> BoxTree:
    """The tree of `points[order]`, with room for `capacity` points, which alone decides its shapes."""
    count, dims = points.shape
    leaves = np.empty((dims, -(-capacity // LEAF) + 1, LEAF), points.dtype)
    places = leaves.reshape(dims, -1)
    places[:, count:] = np.inf
    boxes = _empty_boxes(dims, leaves.shape[1] - 1, points.dtype)

    def fill(start: int) -> None:
        stop = min(start + CHUNK, count)
        places[:, start:stop] = points.take(order[start:stop], axis=0).T
        firsts = np.arange(0, stop - start, LEAF)
        for corner, extreme in enumerate((np.minimum, np.maximum)):
            corners = extreme.reduceat(places[:, start:stop], firsts, axis=1)
            boxes[corner, :, start // LEAF : start // LEAF + len(firsts)] = corners

    in_threads(fill, range(0, count, CHUNK))
    levels = [boxes.reshape(2, dims, -1, FAN)]
    while (parents := levels[0].shape[2] - 1) > 1:
        boxes = _empty_boxes(dims, parents, points.dtype)
        boxes[:, :, :parents] = levels[0][0, :, :-1].min(axis=-1), levels[0][1, :, :-1].max(axis=-1)
        levels.insert(0, boxes.reshape(2, dims, -1, FAN))
    return BoxTree(leaves, levels)


def _empty_boxes(dims: int, count: int, dtype: np.dtype) -> np.ndarray:
    """Whole families of boxes, and one more that stays empty: the children of every unused box."""
    boxes = np.full((2, dims, (-(-count // FAN) + 1) * FAN), np.inf, dtype)
    boxes[1] = -np.inf
    return boxes


def search(
    xp: ModuleType, smallest: Smallest, tree: BoxTree, queries: Float[Either, "queries dims"], k: int, beam: int
) -> tuple[Int[Either, "queries k"], Float[Either, "queries k"], Bool[Either, " queries"]]:
    """The places and squared distances of the `k` nearest points in `beam` leaves, and whether that is proven."""
    count = len(queries)
    at = queries.T[:, :, None, None]

    def child(parents: Any, columns: Any, size: int) -> Any:
        """The place in the next level of what stands in `columns`, where `size` columns came from each parent."""
        shift = (parents - xp.arange(parents.shape[1])) * size
        return columns + shift.ravel().take(columns // size + parents.shape[1] * xp.arange(count)[:, None])

    kept, dropped = xp.zeros((count, 1), int), xp.full(count, xp.inf)
    for height, boxes in zip(range(len(tree.levels) - 1, -1, -1), tree.levels, strict=True):
        low, high = xp.take(boxes, kept, axis=2, mode="clip")
        gaps = xp.maximum(xp.minimum(at, high), low) - at
        squared = (gaps * gaps).sum(axis=0).reshape(count, -1)
        # Boxes grow with height, so fewer of them reach a query.
        width = min(max(beam >> height, beam // 8 + 8), beam)
        columns, values = smallest(squared, min(width + 1, squared.shape[1]))
        if width < squared.shape[1]:
            dropped = xp.minimum(dropped, values[:, width])
        kept = child(kept, columns[:, :width], FAN)

    offsets = xp.take(tree.leaves, kept, axis=1, mode="clip")
    offsets -= at
    offsets *= offsets
    columns, squared = smallest(offsets.sum(axis=0).reshape(count, -1), k)
    return child(kept, columns, LEAF), squared, squared[:, -1] <= dropped


def until_proven(answer: Callable[..., np.ndarray], queries: np.ndarray, k: int, points: int, candidates: int) -> None:
    """Answer the queries in batches, then again with a wider beam for the few whose answer is not proven."""
    if not len(queries):
        return
    # Queries that lie together read the same leaves, so in this order the leaves are in cache.
    waiting, beam = z_order(queries), 2 * k // LEAF + 12
    while len(waiting):
        size = batch_size(candidates, beam)
        proven = in_threads(partial(answer, beam=beam), np.split(waiting, range(size, len(waiting), size)))
        if beam > points:
            break  # Every box was opened. Only a query that is not finite can be left.
        waiting, beam = waiting[~np.concatenate(proven)], 2 * beam


def batch_size(candidates: int, beam: int) -> int:
    return max(candidates // (beam * LEAF), 1)
