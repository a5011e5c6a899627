"""From any number of points to seamless rasters of height, in bounded memory. All lengths are in metres.

Cells and windows are counted from (0, 0), and each cell takes its height from the triangle that one TIN of all the
points would put over its centre. So the result owes nothing to how the points were cut into tiles or chunks.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, product

import numpy as np
from jaxtyping import Float32, Float64, Int

from snapjax.geometry.coverage import find_patches, is_covered, without_strays
from snapjax.geometry.neighbours import nearest, nearest_by_kd_tree
from snapjax.geometry.threads import stream_in_threads
from snapjax.geometry.tin import WIDEST_BRIDGE, Tin
from snapjax.geometry.voxels import grid_cells
from snapjax.points import Points
from snapjax.progress import Progress, silent
from snapjax.survey.boxes import Box
from snapjax.survey.stores import Batch, DiskStore, scratch_array

WINDOW = 256
"""Cells along the side of the squares that are triangulated at once."""
WIDEST_GAP = 20.0
"""Metres. A wider circle with no point of any class has no data."""
TOP = 0
"""The layer of the highest points. It also says where the scan is."""

Positions = Float64[np.ndarray, "points 3"]
Window = tuple[int, int]


@dataclass(frozen=True)
class Raster:
    """Heights on disk, with NaN for no data. Arrays are indexed by x and then y."""

    cell: float
    low: Int[np.ndarray, "2"]
    high: Int[np.ndarray, "2"]
    """The first cell, and the one past the last."""
    windows: dict[Window, Float32[np.ndarray, "window window"]]

    @property
    def is_empty(self) -> bool:
        return all(np.isnan(heights).all() for heights in self.windows.values())

    def read(self, low: Int[np.ndarray, "2"], high: Int[np.ndarray, "2"], step: int = 1) -> Float32[np.ndarray, "x y"]:
        xs, ys = (np.arange(start, end, step) for start, end in zip(low, high, strict=True))
        heights = np.full((len(xs), len(ys)), np.nan, np.float32)
        for i, j in product(np.unique(xs // WINDOW).tolist(), np.unique(ys // WINDOW).tolist()):
            if (i, j) in self.windows:
                x, y = xs // WINDOW == i, ys // WINDOW == j
                heights[np.ix_(x, y)] = self.windows[i, j][np.ix_(xs[x] % WINDOW, ys[y] % WINDOW)]
        return heights

    def overview(self, longest: int) -> tuple[Float32[np.ndarray, "x y"], float]:
        """Every few cells, so that no side has more than `longest`, and how far apart they are."""
        step = math.ceil((self.high - self.low).max() / longest)
        return self.read(self.low, self.high, step), step * self.cell


class Layers:
    """The few points that decide each cell, on disk.

    Each of `parts` is some points of the scan, and then those of each further layer, such as the ground.
    """

    def __init__(self, parts: Iterable[Sequence[Positions]], cell: float, spacing: float) -> None:
        self.cell, self._gap = cell, max(WIDEST_GAP, 8 * spacing, 4 * cell)
        self._hole = max(8 * cell, 8 * spacing)
        """Triangles up to this width are settled within a window and its margin."""
        patches = [np.zeros((0, 5))]

        def thinned() -> Iterator[Batch]:
            for layer, xyz in (each for part in parts for each in enumerate(part) if len(each[1])):
                xyz = self._thinned(xyz, layer)
                if layer == TOP:
                    patches.append(find_patches(xyz, self._gap))
                yield _batch(xyz, layer)

        self._store = DiskStore(thinned())
        self._patches = every = np.concatenate(patches)
        self.low = self.high = np.zeros(2, np.int64)
        if len(self._patches):
            self._patches = without_strays(self._patches, self._gap)
            # Points on a tile's very edge begin no further row of cells.
            self.low = np.floor(self._patches[:, :2].min(axis=0) / cell + 1e-6).astype(np.int64)
            self.high = np.ceil(self._patches[:, 2:4].max(axis=0) / cell - 1e-6).astype(np.int64).clip(self.low + 1)
        self.stray_cells = int(every[:, 4].sum() - self._patches[:, 4].sum())

    def raster(self, layer: int, progress: Progress = silent) -> Raster:
        """Small triangles window by window, then the gaps from the points on their rims, which are few."""
        windows = self._windows()
        heights = scratch_array(max(len(windows), 1) * WINDOW**2, np.float32).reshape(-1, WINDOW, WINDOW)
        raster = Raster(self.cell, self.low, self.high, dict(zip(windows, heights, strict=False)))

        def triangulate(window: Window) -> Batch:
            tin, box = Tin(self._within(self._box(window).grown(self._hole), layer)), self._box(window)
            raster.windows[window][:] = tin.heights(self._centres(window), self._hole).reshape(WINDOW, WINDOW)
            rims = tin.rims(self._hole)
            return _batch(rims[box.holds(rims)], layer)

        def triangulated() -> Iterator[Batch]:
            for done, rims in enumerate(stream_in_threads(triangulate, windows)):
                progress("triangulating", done, len(windows))
                yield rims
            progress("triangulating", 1, 1)

        rims, reach = DiskStore(triangulated()), self._gap if layer == TOP else WIDEST_BRIDGE
        together = math.ceil(WIDEST_BRIDGE / WINDOW / self.cell)

        def district(window: Window) -> Window:
            return window[0] // together, window[1] // together

        for corner, members in groupby(sorted(windows, key=district), district):
            around = self._box(corner, together).grown(reach)
            bridges = Tin(Batch.join(list(rims.within(around))).points.xyz)
            for window in members:
                self._fill(raster.windows[window].reshape(-1), window, layer, bridges, reach)
        return raster

    def _fill(self, heights: Float32[np.ndarray, " cells"], window: Window, layer: int, tin: Tin, reach: float) -> None:
        centres, box = self._centres(window), self._box(window)
        inside = Box(self.low * self.cell, self.high * self.cell).holds(centres)
        heights[~inside] = np.nan
        blank = np.flatnonzero(np.isnan(heights) & inside)
        if not len(blank):
            return
        scan = self._within(box.grown(self._gap + 2 * self.cell), TOP)
        blank = blank[is_covered(scan[:, :2], centres[blank], self.cell, self._gap)]
        heights[blank] = tin.heights(centres[blank], reach)
        if len(blank := blank[np.isnan(heights[blank])]):
            heights[blank] = _at_the_edge(self._within(box.grown(self._hole), layer), centres[blank], self.cell)

    def _thinned(self, xyz: Positions, layer: int) -> Positions:
        """A cell's highest point; or in each of its quarters the one nearest to its centre, as its triangle's are."""
        if not len(xyz):
            return xyz
        if layer == TOP:
            return xyz[grid_cells(xyz[:, :2], self.cell).least(-xyz[:, 2], xyz)]
        offsets = xyz[:, :2] % self.cell - self.cell / 2
        return xyz[grid_cells(xyz[:, :2], self.cell / 2).least(np.hypot(*offsets.T), xyz)]

    def _within(self, box: Box, layer: int) -> Positions:
        """Thinned again, since two parts may share a cell. That also puts the points in an order of their own."""
        box = Box(np.floor(box.low / self.cell) * self.cell, np.ceil(box.high / self.cell) * self.cell)
        found = Batch.join(list(self._store.within(box & Box(self.low * self.cell, self.high * self.cell).grown(1e-3))))
        return self._thinned(found.points.xyz[found.classes == layer], layer)

    def _windows(self) -> list[Window]:
        spans = np.column_stack([self._patches[:, :2] - self._gap / 2, self._patches[:, 2:4] + self._gap / 2])
        spans = np.floor(spans / self.cell).astype(np.int64).clip(np.tile(self.low, 2), np.tile(self.high - 1, 2))
        corners: list = np.unique(spans // WINDOW, axis=0).tolist()
        return sorted(
            {each for x, y, east, north in corners for each in product(range(x, east + 1), range(y, north + 1))}
        )

    def _box(self, window: Window, windows: int = 1) -> Box:
        return Box(*((np.array(window) + end) * windows * WINDOW * self.cell for end in (0, 1)))

    def _centres(self, window: Window) -> Float64[np.ndarray, "cells 2"]:
        return (np.indices((WINDOW, WINDOW)).reshape(2, -1).T + np.multiply(window, WINDOW) + 0.5) * self.cell


def round_cell(least: float, unit: float = 1.0) -> float:
    """The shortest of 1, 2 and 5 units, times a power of ten, that is at least `least` metres. In metres."""
    power = 10.0 ** math.floor(math.log10(least / unit))
    return next(step * power * unit for step in (1, 2, 5, 10) if step * power * unit >= least * 0.999)


def _batch(xyz: Positions, layer: int) -> Batch:
    return Batch(Points(xyz), np.zeros(len(xyz), np.uint8), np.full(len(xyz), layer, np.uint8))


def _at_the_edge(xyz: Positions, centres: Float64[np.ndarray, "cells 2"], cell: float) -> Float64[np.ndarray, " cells"]:
    """A cell whose centre is outside the TIN, but that holds a point, gets its height along the slope there."""
    if not len(xyz):
        return np.full(len(centres), np.nan)
    near = xyz[nearest(xyz[:, :2], centres, 8, nearest_by_kd_tree)[0]]
    own, offsets = near[:, 0], near - near[:, :1]
    slope = np.linalg.pinv(offsets[..., :2], 0.01) @ offsets[..., 2:]
    rise = ((centres - own[:, :2]) * slope[..., 0]).sum(axis=1)
    heights = own[:, 2] + np.where(abs(rise) < cell, rise, 0)  # a steeper one is a wall or a tree
    return np.where(abs(own[:, :2] - centres).max(axis=1) <= cell / 2 + 1e-6, heights, np.nan)
