"""What the scene encoder sees of each anchor: its own readings, and a description of its snapshot at each scale."""

from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import numpy as np
from jaxtyping import Float32, Int

from snapjax.geometry.channels import sensed
from snapjax.geometry.neighbours import Search, quickest_search
from snapjax.geometry.pyramid import Level, Pyramid, Snapshots, real_rows
from snapjax.geometry.shape import SHAPE_WIDTH
from snapjax.geometry.threads import together
from snapjax.geometry.voxels import averaging, grid_cells
from snapjax.methods.scene.settings import SceneConstants
from snapjax.nn.scene import View
from snapjax.points import DEVICE_BATCH

BATCH = DEVICE_BATCH
IN_CACHE = 1024
"""Anchors whose neighbours' descriptions fit in a core's cache."""


@dataclass(frozen=True)
class SceneViews:
    """Each list has an item for each scale: the detail around the anchors, then the pyramid's levels."""

    snapshots: list[Snapshots]
    tables: list[Float32[np.ndarray, "snapshots width"]]
    """The snapshots' descriptions."""
    rows: list[Int[np.ndarray, " anchors"]]
    """Which snapshot is each anchor's."""
    own: Float32[np.ndarray, "anchors own"]
    neighbours: Int[np.ndarray, "anchors graph"]
    affinity: Float32[np.ndarray, "anchors graph"]
    levels: list[Level]

    def __len__(self) -> int:
        return len(self.own)

    def __getitem__(self, anchors: Int[np.ndarray, " rows"]) -> View:
        scales = [table.take(rows.take(anchors), axis=0) for table, rows in zip(self.tables, self.rows, strict=True)]
        return View(np.stack(scales, axis=1), self.own.take(anchors, axis=0))

    def members(
        self, anchors: Int[np.ndarray, " rows"]
    ) -> tuple[Float32[np.ndarray, "rows scales members 3"], Int[np.ndarray, "rows scales"]]:
        """The snapshots themselves, for cutting into parts, and how many members each has."""
        chosen = [(scale, rows[anchors]) for scale, rows in zip(self.snapshots, self.rows, strict=True)]
        offsets = np.stack([scale.offsets(rows) for scale, rows in chosen], axis=1)
        return offsets, np.stack([scale.counts[rows] for scale, rows in chosen], axis=1)


def view_scene(pyramid: Pyramid, constants: SceneConstants) -> SceneViews:
    anchors, *coarser = levels = pyramid.levels
    detail, (readings, own), pooled = together(
        partial(_detail, pyramid, constants, quickest_search()),
        partial(_readings, pyramid, constants),
        lambda: [averaging(level.neighbours) @ level.shapes for level in levels],
    )
    # The finest shapes climb the pyramid as one more reading: their mean over a wide snapshot is its texture.
    readings = np.hstack([readings, detail.describe()])
    fine, steps = readings[:, -SHAPE_WIDTH:], own[:, : len(constants.height_steps)]
    by_level = accumulate(coarser, lambda below, level: level.cells.mean(below), initial=readings)
    graph = anchors.neighbours[:, : constants.graph]
    affinity, *tables = together(
        partial(_affinity, [steps, fine, pooled[0]], graph, constants),
        partial(_describe, fine, readings, anchors.neighbours[:, : pyramid.grid.neighbours // 4]),
        *(partial(_describe, *each) for each in zip(pooled, by_level, (one.neighbours for one in levels), strict=True)),
    )
    rows = pyramid.ancestors()
    return SceneViews([detail, *levels], tables, [rows[0], *rows], own, graph, affinity, levels)


def _detail(pyramid: Pyramid, constants: SceneConstants, search: Search) -> Snapshots:
    """Snapshots of the scan thinned to the grid's spacing, however dense it is."""
    grid, xyz = pyramid.grid, pyramid.xyz[real_rows(pyramid.noise)]
    thinned = grid_cells(xyz, grid.spacing).mean(xyz)
    return Snapshots.around(pyramid.levels[0].voxels, thinned, constants.detail_size * grid.spacing, grid, search)


def _readings(pyramid: Pyramid, constants: SceneConstants) -> tuple[np.ndarray, np.ndarray]:
    """Each anchor's height and what the sensor read there; and the same as a `View.own`."""
    columns = [pyramid.heights, *sensed(pyramid.chunk.points, pyramid.grid.channels, pyramid.grid.quantiles)]
    # Sums in float64 round to the same float32 in any order of the rows.
    readings = pyramid.levels[0].cells.mean(np.stack(columns, axis=1, dtype=np.float64)).astype(np.float32)
    steps = np.tanh((np.arcsinh(readings[:, :1] / 0.1) - np.array(constants.height_steps, np.float32)) / 0.4)
    return readings, np.hstack([steps, 2 * readings[:, 1:] - 1])


def _describe(
    shapes: Float32[np.ndarray, "voxels shape"],
    readings: Float32[np.ndarray, "voxels readings"],
    members: Int[np.ndarray, "voxels members"],
) -> Float32[np.ndarray, "voxels width"]:
    """The shapes, then the members' least and greatest height, and the mean of their other readings."""
    logs = np.log(readings[:, 0].clip(0) + 0.2)
    table = np.empty((len(shapes), shapes.shape[1] + 1 + readings.shape[1]), np.float32)
    for start in range(0, len(table), BATCH):
        rows = slice(start, start + BATCH)
        heights, means = logs.take(members[rows].T), averaging(members[rows], among=len(readings)) @ readings
        table[rows] = np.column_stack([shapes[rows], heights.min(axis=0), heights.max(axis=0), means[:, 1:]])
    return table


def _affinity(
    steps_and_shapes: list[np.ndarray], neighbours: np.ndarray, constants: SceneConstants
) -> Float32[np.ndarray, "anchors graph"]:
    """Neighbours are alike if they stand equally high, in like surroundings."""
    guide = np.hstack(steps_and_shapes)
    guide *= np.repeat(np.array(constants.likeness, np.float32), [len(constants.height_steps), 2 * SHAPE_WIDTH])
    weights = np.empty(neighbours.shape, np.float32)
    for start in range(0, len(guide), IN_CACHE):
        rows = slice(start, start + IN_CACHE)
        gaps = guide.take(neighbours[rows], axis=0)
        gaps -= guide[rows, None]
        weights[rows] = np.exp(-np.einsum("nkc,nkc->nk", gaps, gaps) / 2)
    return weights / weights.sum(axis=1, keepdims=True)
