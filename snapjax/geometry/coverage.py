"""Where a scan is, in plan: its body without the strays, and its cells without the wide gaps."""

import numpy as np
from jaxtyping import Bool, Float64, Int
from scipy import ndimage, sparse, spatial
from scipy.sparse.csgraph import connected_components

from snapjax.geometry.voxels import grid_cells

STRAY_CELLS, STRAY_SHARE = 100, 0.1
"""An island with fewer cells than both of these is no part of the scan."""
REMOTE_SHARE, REMOTE_METRES, REMOTE_WIDTHS = 0.01, 1000.0, 10
"""Nor is one under this share of the largest, if it lies further than both of these from the larger ones."""

Patches = Float64[np.ndarray, "patches 5"]
"""The least x and y, the greatest x and y, and the number of the points in each square of a coarse grid."""


def find_patches(xyz: Float64[np.ndarray, "points 3"], side: float) -> Patches:
    squares = grid_cells(xyz[:, :2], side)
    plan = xyz[squares.order, :2]
    low, high = (pick.reduceat(plan, squares.starts) for pick in (np.minimum, np.maximum))
    return np.column_stack([low, high, squares.counts])


def without_strays(patches: Patches, side: float) -> Patches:
    squares = grid_cells(patches[:, :2], side)
    at = np.floor(patches[squares.order[squares.starts], :2] / side)
    pairs = spatial.KDTree(at).query_pairs(1.5, output_type="ndarray")
    touching = sparse.coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), (len(at), len(at)))
    island = connected_components(touching, directed=False)[1][squares.owner]
    sizes = np.bincount(island, patches[:, 4])
    body = patches[sizes[island] >= REMOTE_SHARE * sizes.max()]
    low, high = body[:, :2].min(axis=0), body[:, 2:4].max(axis=0)
    reach = max(REMOTE_METRES, REMOTE_WIDTHS * (high - low).max())
    is_near = ((patches[:, :2] > low - reach) & (patches[:, :2] < high + reach)).all(axis=1)
    return patches[is_near & (sizes[island] >= min(STRAY_CELLS, STRAY_SHARE * sizes.max()))]


def is_covered(
    points: Float64[np.ndarray, "points 2"], places: Float64[np.ndarray, "places 2"], cell: float, gap: float
) -> Bool[np.ndarray, " places"]:
    """Whether each place lies among the points, and in no empty circle that is `gap` wide: a morphological closing."""
    if not len(points) or not len(places):
        return np.zeros(len(places), bool)
    side = cell * max(1, round(gap / 40 / cell))
    radius = gap / 2 / side
    filled, asked = (np.floor(plan / side).astype(np.int64) for plan in (points, places))
    both: Int[np.ndarray, "all 2"] = np.concatenate([filled, asked])
    least = both.min(axis=0) - int(radius) - 2
    empty = np.ones(both.max(axis=0) - least + int(radius) + 3, bool)
    empty[*(filled - least).T] = False
    is_near = ndimage.distance_transform_edt(empty) <= radius
    return ndimage.distance_transform_edt(is_near)[*(asked - least).T] > radius
