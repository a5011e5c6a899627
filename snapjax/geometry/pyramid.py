"""The one geometric stage: a chunk's ground, its voxels at several sizes, and their neighbours and shapes.

Coarse views change slowly, so each is taken once per coarse voxel and shared by the anchors inside it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from jaxtyping import Float32, Float64, Int

from snapjax.geometry.grid import Grid
from snapjax.geometry.ground import Ground, find_ground
from snapjax.geometry.neighbours import Search, nearest, quickest_search
from snapjax.geometry.noise import find_noise
from snapjax.geometry.threads import stream_in_threads, while_jax_loads
from snapjax.geometry.voxels import Cells, grid_cells
from snapjax.points import Chunk, join_rows


@dataclass(frozen=True)
class Snapshots:
    """The nearest voxels around some centres."""

    centres: Float64[np.ndarray, "centres 3"]
    voxels: Float64[np.ndarray, "voxels 3"]
    size: float
    """The unit of their offsets, in metres."""
    neighbours: Int[np.ndarray, "centres neighbours"]
    """Rows of `voxels`, nearest first. A neighbour out of range repeats the first."""
    counts: Int[np.ndarray, " centres"]
    """How many neighbours are in range."""

    @staticmethod
    def around(centres: np.ndarray, voxels: np.ndarray, size: float, grid: Grid, search: Search) -> "Snapshots":
        k = grid.neighbours
        found, distances = nearest(voxels, centres, min(k, len(voxels)), search)
        counts = np.maximum((distances < grid.radius * size).sum(axis=1, dtype=np.int32), 1)
        if len(voxels) < k:
            found = np.pad(found, ((0, 0), (0, k - len(voxels))))
        short = np.flatnonzero(counts < k)
        found[short] = np.where(np.arange(k) < counts[short, None], found[short], found[short, :1])
        return Snapshots(centres, voxels, size, found, counts)

    def offsets(self, rows: Int[np.ndarray, " rows"] | slice) -> Float32[np.ndarray, "rows neighbours 3"]:
        """From centres to their neighbours, in voxel sizes. The cast comes last, so map coordinates lose nothing."""
        count, k = (found := self.neighbours[rows]).shape
        offsets = self.voxels.take(found, axis=0).reshape(count, -1) - np.tile(self.centres[rows], k)
        return (offsets.astype(np.float32) / np.float32(self.size)).reshape(-1, k, 3)

    def describe(self) -> Float32[np.ndarray, "centres shape"]:
        """`describe_shape` of each. Call it from the thread that chose the device."""
        from snapjax.geometry.shape import describe_in_batches

        count = len(self.centres)
        return join_rows(describe_in_batches(lambda rows: (self.offsets(rows), self.counts[rows]), count), count)


@dataclass(frozen=True)
class Level(Snapshots):
    """The voxels of one size, each with the snapshot around it. Their `neighbours` are the level's edges."""

    cells: Cells
    """Groups the voxels of the level below, or for the first level the points: `cells.owner` is each one's parent."""
    shapes: Float32[np.ndarray, "voxels shape"]


@dataclass(frozen=True)
class Pyramid:
    grid: Grid
    chunk: Chunk
    xyz: Float64[np.ndarray, "points 3"]
    """The chunk's points relative to the grid's origin, as all voxels are. It may be far off: subtract, then cast."""
    heights: Float32[np.ndarray, " points"]
    """Above the ground."""
    levels: list[Level]
    """Finest first. The first level's voxels are the anchors."""
    anchor_rows: Int[np.ndarray, " anchors"]
    """The point that stands for each anchor."""
    anchor_index: Int[np.ndarray, " own"]
    """The anchor of each of the chunk's own points, or -1 for noise."""
    noise: Int[np.ndarray, " points"]
    """The ASPRS code of each stray point, and 0 for the others. No voxel holds a stray."""
    ground: Ground | None = None
    """The ground filter's first estimate, and its evidence."""

    @property
    def anchors(self) -> Float64[np.ndarray, "anchors 3"]:
        return self.chunk.points.xyz[self.anchor_rows]

    @cached_property
    def below_anchor(self) -> Float32[np.ndarray, " own"]:
        """How far each own point lies below the mean height of its anchor's. Only heights up to 10 m are told apart."""
        heights, bins = self.heights[self.chunk.own].clip(0, 10), self.anchor_index + 1
        sums, counts = (np.bincount(bins, weights, len(self.anchor_rows) + 1)[1:] for weights in (heights, None))
        return (sums / counts.clip(1)).astype(np.float32)[self.anchor_index] - heights

    def ancestors(self) -> list[Int[np.ndarray, " anchors"]]:
        """Each anchor's voxel at each level."""
        found = [np.arange(len(self.anchor_rows), dtype=np.int32)]
        for level in self.levels[1:]:
            found.append(level.cells.owner[found[-1]])
        return found


def build_pyramid(chunk: Chunk, grid: Grid, meanwhile: Callable[[], object] | None = None) -> Pyramid:
    """Noise, then the ground, then the voxels of the other points, and their neighbours and shapes.

    The first steps keep only one core busy, so `meanwhile` runs beside them.
    """

    def on_host() -> tuple[Pyramid, list[Cells], list[np.ndarray]]:
        xyz, far = _relative(chunk.points.xyz, grid), _relative(chunk.far, grid)
        noise = find_noise(xyz, grid.spacing, _relative(np.zeros((1, 3)), grid)[0])
        ground = None if grid.ground_cell is None else _ground(xyz, noise, far, grid.ground_cell)
        heights = xyz[:, 2].clip(-1e9, 1e9).astype(np.float32) if ground is None else ground.heights
        return _with_anchors(Pyramid(grid, chunk, xyz, heights, [], np.zeros(0, int), np.zeros(0, int), noise, ground))

    return _with_levels(*while_jax_loads(on_host, meanwhile))


def revoxelised(pyramid: Pyramid, grid: Grid) -> Pyramid:
    """The same points, noise and ground on another grid with the same origin."""
    return _with_levels(*_with_anchors(replace(pyramid, grid=grid)))


def real_rows(noise: Int[np.ndarray, " points"]) -> Int[np.ndarray, " real"] | slice:
    return np.flatnonzero(noise == 0) if noise.any() else slice(None)


def _relative(xyz: Float64[np.ndarray, "points 3"], grid: Grid) -> Float64[np.ndarray, "points 3"]:
    """In whole steps of 4 micrometres, whose sums are exact, so that a voxel's mean owes nothing to the rows' order."""
    steps = xyz - grid.origin
    steps *= 2**18
    return np.divide(np.rint(steps, out=steps), 2**18, out=steps)


def _ground(xyz: np.ndarray, noise: np.ndarray, far: np.ndarray, cell: float) -> Ground:
    clean = xyz[real := real_rows(noise)]
    found = find_ground(np.concatenate([clean, far]) if len(far) else clean, cell)
    heights, cells = np.zeros(len(xyz), np.float32), np.zeros(len(xyz), np.int32)
    heights[real], cells[real] = found.heights[: len(clean)], found.cell[: len(clean)]
    return found._replace(heights=heights, cell=cells, far=far[found.heights[len(clean) :] < 0.1])


def _with_anchors(pyramid: Pyramid) -> tuple[Pyramid, list[Cells], list[np.ndarray]]:
    real = real_rows(pyramid.noise)
    cells, voxels, central = _voxelise(pyramid.xyz[real], pyramid.heights[real], pyramid.grid)
    if isinstance(real, np.ndarray):
        cells[0], central = cells[0].among(real, len(pyramid.xyz)), real[central]
    return replace(pyramid, anchor_rows=central, anchor_index=cells[0].owner[pyramid.chunk.own]), cells, voxels


def _with_levels(pyramid: Pyramid, cells: list[Cells], voxels: list[np.ndarray]) -> Pyramid:
    grid, search = pyramid.grid, quickest_search()

    def connect(level: int) -> Snapshots:
        return Snapshots.around(voxels[level], voxels[level], max(grid.sizes[level], grid.spacing / 1.5), grid, search)

    levels = [
        Level(**vars(snapshots), cells=cells[level], shapes=snapshots.describe())
        for level, snapshots in enumerate(stream_in_threads(connect, range(len(cells))))
    ]
    return replace(pyramid, levels=levels)


def _voxelise(xyz: np.ndarray, heights: np.ndarray, grid: Grid) -> tuple[list[Cells], list[np.ndarray], np.ndarray]:
    """Each level's cells and voxels, and each anchor's most central point. Anchors lie in layers over the ground."""
    layered = xyz if grid.ground_cell is None else np.column_stack([xyz[:, :2], heights - grid.ground_layer])
    cells = [grid_cells(layered, grid.sizes[0])]
    voxels = [cells[0].mean(xyz)]
    for size in grid.sizes[1:]:
        cells.append(grid_cells(voxels[-1], size))
        voxels.append(cells[-1].mean(voxels[-1]))
    gaps = voxels[0].take(cells[0].owner, axis=0)
    gaps -= xyz
    return cells, voxels, cells[0].least(np.einsum("ij,ij->i", gaps, gaps).round(9), xyz)
