"""Sparse grids on the host. Their cost follows the number of points, never the bounding box."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Float64, Int
from numpy.typing import ArrayLike
from pykdtree.kdtree import KDTree
from scipy import sparse

SPACING_SAMPLE = 20_000


@dataclass(frozen=True)
class Cells:
    """Points grouped by grid cell. Cells stand in the order of their coordinates, whatever the points' order."""

    owner: Int[np.ndarray, " points"]
    order: Int[np.ndarray, " points"]
    """The rows, cell by cell."""
    starts: Int[np.ndarray, " cells"]
    """Where each cell begins in `order`."""

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def counts(self) -> Int[np.ndarray, " cells"]:
        return np.diff(self.starts, append=len(self.order))

    def among(self, rows: Int[np.ndarray, " points"], count: int) -> "Cells":
        """The same cells, when their points are these `rows` of `count`. The other rows have the owner -1."""
        owner = np.full(count, -1, np.int32)
        owner[rows] = self.owner
        return Cells(owner, rows[self.order], self.starts)

    def mean(self, values: Float[np.ndarray, "points columns"]) -> Float[np.ndarray, "cells columns"]:
        starts = np.append(self.starts, len(self.order))
        members = sparse.csr_array((np.ones(starts[-1], values.dtype), self.order, starts), (len(self), len(values)))
        return members @ values / self.counts[:, None].astype(values.dtype)

    def least(
        self, score: Float[np.ndarray, " points"], xyz: Float[np.ndarray, "points 3"]
    ) -> Int[np.ndarray, " cells"]:
        """The row with the lowest score in each cell. Position breaks ties, so that row order does not."""
        rows, owner = self.order, np.repeat(np.arange(len(self)), self.counts)
        starts = self.starts
        for key in (score, xyz[:, 2], xyz[:, 1], xyz[:, 0]):
            values = key[rows]
            best = values == np.minimum.reduceat(values, starts)[owner]
            rows, owner = rows[best], owner[best]
            starts = np.flatnonzero(np.diff(owner, prepend=-1))
        return rows[starts]


def grid_cells(positions: Float[np.ndarray, "points axes"], size: ArrayLike, origin: ArrayLike = 0.0) -> Cells:
    """Group positions by the cells of a grid with a corner at `origin`. `size` may differ by axis."""
    count, axes = positions.shape
    key, span, scaled = np.zeros(count, np.int64), 1, np.empty(count)
    for column, side, corner in zip(
        positions.T, np.broadcast_to(size, axes), np.broadcast_to(origin, axes), strict=True
    ):
        np.subtract(column, corner, out=scaled)
        scaled /= side
        index = np.floor(scaled, out=scaled).astype(np.int64)
        index -= index.min()
        width = int(index.max()) + 1
        if span * width >= 2**62:  # strays far away: ranks keep the order and always fit
            key, index = np.unique(key, return_inverse=True)[1], np.unique(index, return_inverse=True)[1]
            span, width = int(key.max()) + 1, int(index.max()) + 1
        key *= width
        key += index
        span *= width
    row_bits = count.bit_length()
    if span << row_bits < 2**63:  # sorting values is several times faster than sorting indices
        key <<= row_bits
        key |= np.arange(count)
        key.sort()
        order = key & ((1 << row_bits) - 1)
        key >>= row_bits
    else:
        order = np.argsort(key)
        key = key[order]
    first = np.append(True, key[1:] != key[:-1])
    owner = np.empty(count, np.int32)
    owner[order] = np.cumsum(first, dtype=np.int32) - 1
    return Cells(owner, order, np.flatnonzero(first))


def averaging(
    neighbours: Int[np.ndarray, "voxels k"], weights: Float[np.ndarray, "voxels k"] | None = None, among: int = 0
) -> sparse.csr_array:
    """The matrix that takes each voxel's mean over its neighbours, equally unless `weights` are given.

    The neighbours are these same voxels, unless they are `among` some other number.
    """
    count, k = neighbours.shape
    shares = np.full(count * k, 1 / k, np.float32) if weights is None else weights.ravel()
    starts = np.arange(0, count * k + 1, k, dtype=np.int32)
    return sparse.csr_array((shares, neighbours.ravel(), starts), shape=(count, among or count))


def point_spacing(xyz: Float64[np.ndarray, "points 3"]) -> float:
    """The typical distance between neighbours on a surface, or 0 if there are no two distinct points.

    On a surface sampled at random every `s` metres, the fourth neighbour lies about `s / 0.9` away.
    """
    if len(xyz) < 2:
        return 0.0
    # Duplicates would pull the distance to zero, and a sample by row would depend on the rows' order.
    cells = grid_cells(xyz, 1e-4, xyz.min(axis=0) - 5e-5)
    distinct = xyz[cells.order[cells.starts]]
    if len(distinct) < 2:
        return 0.0
    sample = np.ascontiguousarray(distinct[:: max(1, len(distinct) // SPACING_SAMPLE)])
    distances, _ = KDTree(distinct).query(sample, k=min(5, len(distinct)))
    return 0.9 * float(np.median(distances[:, -1]))
