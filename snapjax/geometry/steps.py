"""How a surface ends: walking over the lowest points in eight directions, whether the first step leads up or down.

A roof ends in a drop on every side, however wide it is. A terrace ends in a drop on one side and a rise on the other.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float32, Float64, Int

from snapjax.geometry.neighbours import nearest, nearest_by_kd_tree
from snapjax.geometry.voxels import grid_cells

LONGEST_WALK = 400.0
"""Metres. A roof that is wider than this both ways is known only near its corners."""
LEAST_STEP, LEAST_WALL = 1.5, 3.0
WIDE = 90.0
"""Metres. The ground filter's windows find roofs that are narrower."""
WIDEST_GAP = 30.0
"""Metres. A walk ends, with no step, at a wider gap."""


class Steps(NamedTuple):
    evidence: Float32[np.ndarray, "cells 4"]
    """The shares of directions that end in a drop, and in a rise, of axes that drop at both ends, and nearness."""
    is_wide_roof: Bool[np.ndarray, " cells"]


def find_steps(floor: Float64[np.ndarray, "cells 3"], walked: Int[np.ndarray, " walked"], cell: float) -> Steps:
    """Walk over the `walked` rows of `floor`, on a grid of side `cell`. Each row gets the result of the nearest."""
    path = floor[walked]
    path = path[grid_cells(path[:, :2], cell).least(path[:, 2], path)]
    x, y = np.floor(path[:, :2] / cell).astype(np.int64).T
    walks = [_walk(path, line, place) for line, place in ((x, y), (y, x), (x - y, x), (x + y, x))]
    steps, distances = (np.stack(each) for each in zip(*walks, strict=True))  # axes, ends, cells
    drops, rises = steps < 0, steps > 0
    nearness = (drops / (1 + distances / 15)).mean(axis=(0, 1))
    evidence = np.stack([drops.mean(axis=(0, 1)), rises.mean(axis=(0, 1)), drops.all(axis=1).mean(axis=0), nearness])
    walled = (steps < -LEAST_WALL).all(axis=1)
    is_wide_roof = (walled.sum(axis=0) >= 3) & (distances.sum(axis=1).max(axis=0) > WIDE)
    own = nearest(path[:, :2], floor[:, :2], 1, nearest_by_kd_tree)[0][:, 0]
    # Beside a wall, the nearest in plan may be on its other side.
    is_level = abs(floor[:, 2] - path[own, 2]) < LEAST_WALL
    return Steps(evidence.T.astype(np.float32)[own], is_wide_roof[own] & is_level)


def _walk(
    path: Float64[np.ndarray, "cells 3"], line: Int[np.ndarray, " cells"], place: Int[np.ndarray, " cells"]
) -> tuple[Float32[np.ndarray, "2 cells"], Float32[np.ndarray, "2 cells"]]:
    """The height of the first step forwards and backwards along each cell's line, or 0, and how far off it is."""
    order = grid_cells(np.column_stack([line, place]), 1).order
    moves = np.diff(path[order], axis=0, prepend=path[order[:1]], append=path[order[-1:]]).astype(np.float32)
    run, rise = np.hypot(moves[:, 0], moves[:, 1]), moves[:, 2]
    ends = (np.diff(line[order], prepend=np.nan, append=np.nan) != 0) | (run > WIDEST_GAP)
    slope = np.where(ends, 0, rise / np.maximum(run, 0.5))
    # A steep hillside is no step: the slope on either side accounts for it.
    beside = np.maximum(np.roll(slope, 1) * np.sign(rise), np.roll(slope, -1) * np.sign(rise)).clip(0.1, 2)
    height = np.where(~ends & (abs(rise) - beside * run > LEAST_STEP), rise, 0)
    stops, along = np.flatnonzero(ends | (height != 0)), np.cumsum(np.where(ends, 0, run), dtype=np.float64)[:-1]
    stretch = np.cumsum(ends | (height != 0))[:-1] - 1
    behind, ahead = stops[stretch], stops[stretch + 1]
    distances = np.stack([along[ahead - 1] - along, along - along[behind]])
    found = np.empty((2, 2, len(order)), np.float32)
    found[:, :, order] = np.stack([height[ahead], -height[behind]]) * (distances < LONGEST_WALK), distances
    return found[0], found[1]
