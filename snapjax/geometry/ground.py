"""Height above the ground, with no labels.

The lowest points are opened with ever wider windows. A cell that drops suddenly from one window to the next is
an object (Pingel, Clarke and McBride 2013); planes through the other cells are the ground.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float32, Float64, Int

from snapjax.geometry.neighbours import nearest, nearest_by_kd_tree
from snapjax.geometry.steps import find_steps
from snapjax.geometry.voxels import grid_cells

WIDEST_OBJECT = 130.0
"""Metres, for the windows. A wider roof is known by the steps all round it."""
RELIEF_RADII = (2.0, 5.0, 12.0, 28.0, 60.0)
"""Metres. The openings that are kept as evidence for the pretrained network."""
SLOPE, LEAST_STEP, MOST_STEP = 0.15, 0.15, 2.5
"""An object stands `LEAST_STEP + SLOPE * half its width` above its surroundings, or `MOST_STEP` metres."""
STEEPEST, SMALL_OBJECT = 1.5, 4.0
"""Terrain may fall this steeply, but only in windows that reach further than a bush, in metres."""
BLOCK = 1024
"""Cells along the side of one raster, so that memory does not follow the bounding box."""
LEAST_RASTER_CELL = 1.0
PLANE_POINTS = 6
IN_CACHE = 2**14


class Ground(NamedTuple):
    """A first estimate of the ground, and the evidence from which a better one can be made."""

    heights: Float32[np.ndarray, " points"]
    cell: Int[np.ndarray, " points"]
    """The raster cell over which each point lies."""
    floor: Float64[np.ndarray, "cells 3"]
    """The lowest point of each cell."""
    relief: Float32[np.ndarray, "cells relief"]
    """How far that point stands above each opening and above its neighbours, in metres, then `Steps.evidence`."""
    far: Float64[np.ndarray, "far 3"] = np.zeros((0, 3))
    """The ground beyond a chunk's points, as far as its margin shows it."""


def find_ground(xyz: Float64[np.ndarray, "points 3"], cell: float) -> Ground:
    """Heights in metres, from the lowest point in each square of side `cell`. The grid has a corner at (0, 0)."""
    columns = grid_cells(xyz[:, :2], cell)
    lowest = xyz[columns.least(xyz[:, 2], xyz)]
    side = max(cell, LEAST_RASTER_CELL)
    raster = grid_cells(lowest[:, :2], side)
    floor = raster.least(lowest[:, 2], lowest)
    sound = np.flatnonzero(~_strays(lowest[floor], side))
    raised, openings = np.ones(len(floor), bool), np.zeros((len(floor), len(RELIEF_RADII)), np.float32)
    raised[sound], openings[sound] = _objects(lowest[floor[sound]], side)
    # Trees and cars would hide the steps that lie behind them.
    steps = find_steps(lowest[floor], sound[openings[sound, 1] < 1 + SLOPE * side], max(2.0, side))
    if not (raised | steps.is_wide_roof).all():
        raised |= steps.is_wide_roof
    ground = np.zeros(len(lowest), bool)
    ground[floor[~raised]] = True
    # That ground is safe, but misses kerbs and the tops of banks: grow it over the cells that lie on its planes.
    for _ in range(2):
        above, slope = planes(lowest[ground], lowest[~ground])
        ground[~ground] = (above > -side) & (above < 0.05 + 0.5 * cell * np.hypot(*slope.T).clip(0, 1))
    heights = heights_above(lowest[ground], xyz, lowest, columns.owner)
    bumps = planes(lowest[floor], lowest[floor], skip=1)[0]
    return Ground(
        heights, raster.owner[columns.owner], lowest[floor], np.column_stack([openings, bumps, steps.evidence])
    )


def heights_above(
    ground: Float64[np.ndarray, "ground 3"],
    xyz: Float64[np.ndarray, "points 3"],
    stations: Float64[np.ndarray, "stations 3"],
    station: Int[np.ndarray, " points"],
    count: int = PLANE_POINTS,
) -> Float32[np.ndarray, " points"]:
    """Each point's height above the plane that fits `count` points of the `ground` round its `station`."""
    above, slope = planes(ground, stations, count)
    heights = np.empty(len(xyz), np.float32)
    for start in range(0, len(xyz), IN_CACHE):
        rows = slice(start, start + IN_CACHE)
        own = station[rows].astype(np.intp)
        x, y, z = (xyz[rows] - stations.take(own, axis=0)).clip(-1e9, 1e9).astype(np.float32).T
        east, north = slope.take(own, axis=0).T
        heights[rows] = above.take(own) + z - (x * east + y * north)
    return heights


def _strays(floor: Float64[np.ndarray, "cells 3"], cell: float) -> Bool[np.ndarray, " cells"]:
    """Cells with hardly any other at their height nearby. One echo from below the ground would sink it all."""
    stretched = floor * [1, 1, 4]
    strays = nearest(stretched, stretched, 4, nearest_by_kd_tree)[1][:, -1] > 8 * cell
    return strays & ~strays.all()


def _objects(
    floor: Float64[np.ndarray, "cells 3"], cell: float
) -> tuple[Bool[np.ndarray, " cells"], Float32[np.ndarray, "cells radii"]]:
    """Which cells are objects, and how far each stands above the openings of `RELIEF_RADII`."""
    at = np.floor(floor[:, :2] / cell).astype(np.int64)
    radii = [1]
    while 2 * radii[-1] * cell < WIDEST_OBJECT:
        radii.append(radii[-1] + min(1 + radii[-1] // 3, max(1, round(3 / cell), radii[-1] // 8)))
    raised, openings = np.zeros(len(floor), bool), np.zeros((len(floor), len(RELIEF_RADII)), np.float32)
    kept = np.array([min(radii, key=lambda radius: abs(radius * cell - metres)) for metres in RELIEF_RADII])
    for rows, inside in _blocks(at, 2 * radii[-1]):
        where = tuple((at[rows] - at[rows].min(axis=0)).T)
        last = first = (floor[rows, 2] - floor[rows, 2].min()).astype(np.float32)
        eroded = np.full([axis.max() + 1 for axis in where], np.inf, np.float32)
        eroded[where] = last
        empty = np.isinf(eroded)
        for before, radius in zip([0, *radii], radii, strict=False):
            eroded = _spread(eroded, radius - before, np.minimum)
            # A window may not stand in a gap, or everything beside a shadow would be ground.
            opened = _spread(np.where(empty, -np.inf, eroded), radius, np.maximum)[where]
            step = min(LEAST_STEP + SLOPE * radius * cell, MOST_STEP)
            dropped = np.flatnonzero(inside & ~raised[rows] & (last - opened > step))
            # A ridge, or the uphill edge of the scan, sinks with every wider window, as fast as the terrain falls.
            sinking = (radius - before) * _fall(eroded, where[0][dropped], where[1][dropped]).clip(0, STEEPEST * cell)
            sinking *= before * cell >= SMALL_OBJECT
            raised[rows[dropped]] = (last - opened)[dropped] > np.maximum(step, LEAST_STEP + 1.2 * sinking)
            last = opened
            for column in np.flatnonzero(kept == radius):
                openings[rows[inside], column] = (first - opened)[inside]
    return raised, openings


def _fall(raster: Float32[np.ndarray, "x y"], x: np.ndarray, y: np.ndarray) -> Float32[np.ndarray, " cells"]:
    """How far the lowest of each cell's eight neighbours lies below it."""
    xs, ys = (
        [(at + shift).clip(0, side - 1) for shift in (-1, 0, 1)] for at, side in zip((x, y), raster.shape, strict=True)
    )
    return raster[x, y] - np.min([raster[i, j] for i in xs for j in ys], axis=0)


def _blocks(at: Int[np.ndarray, "cells 2"], margin: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The rows of each block and its margin, and which of them are the block's own."""
    least = at.min(axis=0)
    blocks = grid_cells(at, BLOCK, least)
    by_x = np.argsort(at[:, 0], kind="stable")
    xs = at[by_x, 0]
    for corner in at[blocks.order[blocks.starts]]:
        corner = corner - (corner - least) % BLOCK
        rows = by_x[slice(*np.searchsorted(xs, [corner[0] - margin, corner[0] + BLOCK + margin]))]
        rows = rows[(at[rows, 1] >= corner[1] - margin) & (at[rows, 1] < corner[1] + BLOCK + margin)]
        yield rows, ((at[rows] >= corner) & (at[rows] < corner + BLOCK)).all(axis=1)


def _spread(raster: Float32[np.ndarray, "x y"], radius: int, pick: Callable) -> Float32[np.ndarray, "x y"]:
    """The least or greatest value within a square window, in a number of passes that grows as log(radius)."""
    reached = 0
    while reached < radius:
        step = min(reached + 1, radius - reached)
        for _ in range(2):
            wider = raster.copy(order="K")
            pick(wider[step:], raster[:-step], out=wider[step:])
            pick(wider[:-step], raster[step:], out=wider[:-step])
            raster = wider.T
        reached += step
    return raster


def planes(
    ground: Float64[np.ndarray, "ground 3"],
    at: Float64[np.ndarray, "cells 3"],
    count: int = PLANE_POINTS,
    skip: int = 0,
) -> tuple[Float32[np.ndarray, " cells"], Float32[np.ndarray, "cells 2"]]:
    """Each point's height above a plane through the `count` nearest ground points but `skip`, and its slope."""
    near = nearest(ground[:, :2], at[:, :2], count + skip, nearest_by_kd_tree)[0].T[skip:]
    x, y, z = ((ground[:, axis][near] - at[:, axis]).astype(np.float32) for axis in range(3))
    gap = x * x + y * y
    weight = 1 / (gap + 0.2 * gap[-1] + 1e-6)
    weight = weight / weight.sum(axis=0)
    mean_x, mean_y, mean_z = (np.einsum("kn,kn->n", weight, axis) for axis in (x, y, z))
    x, y = x - mean_x, y - mean_y
    xx, xy, yy, xz, yz = (np.einsum("kn,kn,kn->n", weight, a, b) for a, b in ((x, x), (x, y), (y, y), (x, z), (y, z)))
    # The ridge keeps a plane level where its points lie on a line, or far off to one side.
    ridge = 0.01 * (xx + yy + mean_x**2 + mean_y**2) + 1e-6
    xx, yy = xx + ridge, yy + ridge
    determinant = xx * yy - xy * xy
    east, north = (xz * yy - yz * xy) / determinant, (yz * xx - xz * xy) / determinant
    return east * mean_x + north * mean_y - mean_z, np.stack([east, north], axis=1)
