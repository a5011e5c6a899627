"""Stray points: echoes from under the ground and from the air, no-data heights, and missed returns.

Only small groups of voxels that touch nothing else are suspects. Each is judged against the surfaces around it.
"""

import numpy as np
from jaxtyping import Bool, Float64, Int
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from snapjax.geometry.neighbours import nearest, nearest_by_kd_tree
from snapjax.geometry.voxels import grid_cells

LOW_NOISE, HIGH_NOISE = 7, 18
"""ASPRS codes."""

MOST_VOXELS = 20
"""A larger group is a surface."""
LEAST_DEPTH, DEEP, LEAST_CLEARANCE, FAR_OFF = 0.6, 4.0, 15.0, 150.0
"""Metres below the ground, below it where nothing lies overhead, above all surfaces, and away from them."""
PATCH = 4.0
"""Metres. Strays come in patches this wide, so nearer points are no support for one."""
HIGHEST = 20_000.0
"""Metres from the median height. No land lies so far off."""

Positions = Float64[np.ndarray, "points 3"]


def find_noise(xyz: Positions, spacing: float, zero: Float64[np.ndarray, " 3"]) -> Int[np.ndarray, " points"]:
    """`LOW_NOISE`, `HIGH_NOISE` or 0 for each point. `zero` is where the file's own coordinates are (0, 0, 0)."""
    middle = np.median(xyz[:: len(xyz) // 10_000 + 1, 2])
    void = _without_data(xyz, middle, zero)
    codes = np.zeros(len(xyz), np.uint8)
    if void.any() and not void.all():
        codes[void] = np.where(xyz[void, 2] > middle + LEAST_CLEARANCE, HIGH_NOISE, LOW_NOISE)
        codes[~void] = _strays(xyz[~void], spacing)
        return codes
    return _strays(xyz, spacing)


def _without_data(xyz: Positions, middle: float, zero: Float64[np.ndarray, " 3"]) -> Bool[np.ndarray, " points"]:
    """Rows that hold a placeholder for a position or a height."""
    z = np.ascontiguousarray(xyz[:, 2])
    void = abs(z - middle) > HIGHEST
    at_zero = np.flatnonzero(z == zero[2])
    at_zero = at_zero[(xyz[at_zero] == zero).all(axis=1)]
    void[at_zero] |= len(at_zero) > 2
    for sign in (1, 1, -1):  # -9999 and 0 may both occur
        heights = np.where(void, np.inf, sign * z)
        sheet = heights == heights.min()
        gap = heights.min(where=~sheet, initial=np.inf) - heights.min(initial=HIGHEST**2)
        if np.isfinite(gap) and (gap > FAR_OFF or (gap > 2 * DEEP and _is_interleaved(xyz, sheet, ~sheet & ~void))):
            void |= sheet
    return void


def _is_interleaved(xyz: Positions, sheet: Bool[np.ndarray, " points"], others: Bool[np.ndarray, " points"]) -> bool:
    """Whether the sheet's points lie scattered among the others in plan, as those of a lake or a roof do not."""
    rows = np.flatnonzero(sheet | others)
    near = nearest(xyz[rows, :2], xyz[sheet, :2][:: sheet.sum() // 1000 + 1], 9, nearest_by_kd_tree)[0]
    return bool(sheet.sum() > MOST_VOXELS and sheet[rows[near[:, 1:]]].mean() < 0.3)


def _strays(xyz: Positions, spacing: float) -> Int[np.ndarray, " points"]:
    side = max(1.0, 2 * spacing)
    size = np.array([side, side, 0.3 * side])
    cells = grid_cells(xyz, size)
    voxels = cells.mean(xyz)
    at = np.floor(xyz[cells.order[cells.starts]] / size).astype(np.int64)
    group = _groups(at)
    is_surface = np.bincount(group)[group] > MOST_VOXELS
    codes, suspects, surface = np.zeros(len(voxels), np.uint8), np.flatnonzero(~is_surface), np.flatnonzero(is_surface)
    if not len(suspects) or not len(surface):
        return codes[cells.owner]
    firsts = np.flatnonzero(np.diff(at[surface, :2], axis=0, prepend=at[:1, :2] - 1).any(axis=1))
    floor, top = voxels[surface[firsts]], voxels[surface[np.append(firsts[1:], len(surface)) - 1]]
    near, gaps = nearest(floor[:, :2], voxels[suspects, :2], 4, nearest_by_kd_tree)
    z = voxels[suspects, 2]

    high = suspects[z > top[near, 2].max(axis=1) + max(LEAST_CLEARANCE, 4 * side)]
    codes[high[_is_in_the_air(voxels[high], top, voxels, side)]] = HIGH_NOISE
    low = suspects[z < np.median(floor[near, 2], axis=1) - LEAST_DEPTH / 2]
    next_up = voxels[surface[(firsts + 3).clip(max=len(surface) - 1)], 2] - floor[:, 2]
    is_bare = (np.diff(firsts, append=len(surface)) <= 3) | (next_up > 2 * side)
    depth = _depth(voxels[low], floor, is_bare, side)
    low, depth = low[depth > LEAST_DEPTH], depth[depth > LEAST_DEPTH]
    if len(low):
        column = np.cumsum(np.diff(at[:, :2], axis=0, prepend=at[:1, :2]).any(axis=1))
        around = np.isin(column, column[surface[firsts]][near[np.searchsorted(suspects, low)]]) & is_surface
        overhead = nearest(xyz[around[cells.owner], :2], voxels[low, :2], 1, nearest_by_kd_tree)[1][:, 0]
        # The bottom of a pit lies open to the sky, and is scanned as densely as its rim.
        is_open = overhead > 1.5 * spacing
        is_pit = np.isin(group[low], group[low][is_open & (cells.counts[low] > 0.3 * (side / spacing) ** 2)])
        is_level = _has_company(voxels[low], voxels[suspects])
        # With nothing overhead, only a point far below the steepest hillside is a stray.
        is_deep = depth > DEEP + gaps[np.searchsorted(suspects, low), 0]
        codes[low[~is_pit & ~is_level & (~is_open | is_deep)]] = LOW_NOISE

    codes[suspects[(gaps[:, 0] > FAR_OFF) & (codes[suspects] == 0)]] = LOW_NOISE
    for voxel in suspects[cells.counts[suspects] > MOST_VOXELS]:  # missed returns, all at the scanner's own place
        if not np.ptp(xyz[cells.order[cells.starts[voxel] :][: cells.counts[voxel]]], axis=0).any():
            codes[voxel] = LOW_NOISE
    return codes[cells.owner]


def _groups(at: Int[np.ndarray, "voxels 3"]) -> Int[np.ndarray, " voxels"]:
    """Number the groups of voxels that touch. The voxels stand in the order of their coordinates."""
    # Closing the wide gaps on each axis keeps the keys small, however far off a stray lies.
    steps = (np.unique(axis, return_inverse=True) for axis in at.T)
    x, y, z = (np.diff(values, prepend=values[0] - 1).clip(0, 2).cumsum()[index] for values, index in steps)
    tall = z.max() + 2
    wide = (y.max() + 2) * tall
    keys, links = x * wide + y * tall + z, []
    for shift in (2, tall, wide - tall, wide, wide + tall):
        first = np.searchsorted(keys, keys + shift - 1)
        for other in (first, first + 1)[: 1 + (shift > 2)]:
            other = other.clip(max=len(keys) - 1)
            touching = np.flatnonzero(abs(keys[other] - keys - shift) <= 1 if shift > 2 else keys[other] == keys + 1)
            links.append(np.stack([touching, other[touching]]))
    ends = np.concatenate(links, axis=1)
    graph = sparse.coo_array((np.ones(ends.shape[1], bool), tuple(ends)), (len(keys), len(keys)))
    return connected_components(graph, directed=False)[1]


def _depth(
    suspects: Positions, floor: Positions, is_bare: Bool[np.ndarray, " points"], side: float
) -> Float64[np.ndarray, " points"]:
    """How far each lies below all of the floor nearby, or 0 where that floor is not smooth: it may be a canopy."""
    near = nearest(floor[:, :2], suspects[:, :2], 48, nearest_by_kd_tree)[0]
    offsets = floor[near] - suspects[:, None]
    design, z = np.concatenate([offsets[..., :2], np.ones_like(offsets[..., :1])], axis=2), offsets[..., 2]
    weights = (z <= np.median(z, axis=1, keepdims=True)).astype(float)
    for scale in (0.5, 0.25, 0.12, 0.12):
        weighted = (design * weights[..., None]).transpose(0, 2, 1)
        plane = np.linalg.solve(weighted @ design + 1e-6 * np.eye(3), weighted @ z[..., None])
        residuals = z - (design @ plane)[..., 0]
        weights = 1 / (1 + (residuals / (scale * side)) ** 2) ** 2
    # The underside of a canopy can be as smooth as the ground, but nowhere is it bare.
    is_on_plane = abs(residuals) < 0.12 * side
    is_smooth = (is_on_plane.mean(axis=1) > 0.4) & ((is_on_plane & is_bare[near]).sum(axis=1) >= 3)
    return is_smooth * np.maximum(residuals.min(axis=1) + plane[:, 2, 0], z.min(axis=1))


def _has_company(suspects: Positions, others: Positions) -> Bool[np.ndarray, " points"]:
    """Whether many more lie at the same level in several places, as the sparse echoes from water do."""
    flattened = [1, 1, 40]
    rows, gaps = nearest(others * flattened, suspects * flattened, 16, nearest_by_kd_tree)
    offsets = (others[rows] - suspects[:, None])[..., :2] * ((gaps > PATCH) & (gaps < 4 * PATCH))[..., None]
    return np.ptp(offsets, axis=1).min(axis=1) > 3 * PATCH


def _is_in_the_air(suspects: Positions, top: Positions, voxels: Positions, side: float) -> Bool[np.ndarray, " points"]:
    """Clear of every surface, and neither part of a mast nor in line with other echoes from a wire."""
    around = nearest(top[:, :2], suspects[:, :2], 64, nearest_by_kd_tree)[0]
    is_clear = suspects[:, 2] > top[around, 2].max(axis=1) + LEAST_CLEARANCE
    rows, gaps = nearest(voxels, suspects, 32, nearest_by_kd_tree)
    ways = (voxels[rows] - suspects[:, None]) / (gaps[..., None] + 1e-9)
    usable = (gaps > PATCH) & (gaps < 30) & (abs(ways[..., 2]) < 0.5)
    cosines = ways @ ways.transpose(0, 2, 1)
    apart = (cosines < 0) | (abs(gaps[:, :, None] - gaps[:, None]) > PATCH)
    in_line = (abs(cosines) > 0.999) & apart & usable[:, :, None] & usable[:, None]
    return is_clear & (gaps[:, -1] > 6 * side) & ~in_line.any(axis=(1, 2))
