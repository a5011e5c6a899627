"""A pyramid as the network reads it. Stored weights depend on every number here, so a change is a new `VERSION`."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Float32, Int

from snapjax.geometry.grid import Grid
from snapjax.geometry.pyramid import Pyramid

VERSION = 1

FINEST_SPACING = 0.07
"""Metres. On a finer grid, the widest voxels would not hold a house."""
NEIGHBOURS = 10

_SHAPE_MEAN = np.array([0.8, 0.45, 0.15, -4, 0.7, 0.5, 0.2, -3, 0.1, 0.2, 0, 0.7, 0.7, 1], np.float32)
_SHAPE_SCALE = np.array([0.6, 0.12, 0.18, 2.3, 0.35, 0.35, 0.3, 2.5, 0.15, 0.2, 0.25, 0.6, 0.6, 0.25], np.float32)


class Graph(NamedTuple):
    """One level of a pyramid, or of a batch of them. Rows that pad it have the last row above as their parent."""

    inputs: Float[np.ndarray, "*batch voxels inputs"]
    positions: Float32[np.ndarray, "*batch voxels 3"]
    """In voxel sizes."""
    neighbours: Int[np.ndarray, "*batch voxels k"]
    parents: Int[np.ndarray, "*batch voxels"]
    """Rows of the level above."""

    def padded(self, rows: int, rows_above: int) -> "Graph":
        """Of one pyramid, as a batch of one. No real row has an edge or a child among the new ones."""
        extra = rows - len(self.parents)
        inputs, positions, neighbours = (np.pad(array, ((0, extra), (0, 0)))[None] for array in self[:3])
        parents = np.pad(self.parents, (0, extra), constant_values=rows_above - 1)[None]
        return Graph(inputs, positions, neighbours, parents)


def network_grid(grid: Grid) -> Grid:
    """The grid on which the network sees a scan: the same one, unless that is too fine."""
    return grid if grid.spacing >= FINEST_SPACING else replace(Grid.at(0.1, grid.origin), echoes=grid.echoes)


def read_pyramid(pyramid: Pyramid) -> list[Graph]:
    """Each level's shapes, with the mean of its anchors' readings, finest level first."""
    readings, graphs = _readings(pyramid), list[Graph]()
    middle = np.median(pyramid.levels[-1].voxels, axis=0)
    for level, above in zip(pyramid.levels, [*pyramid.levels[1:], None], strict=True):
        readings = level.cells.mean(readings) if graphs else readings
        inputs = np.empty((len(readings), len(_SHAPE_MEAN) + readings.shape[1] + 2), np.float32)
        inputs[:, : len(_SHAPE_MEAN)] = (level.shapes - _SHAPE_MEAN) / _SHAPE_SCALE
        inputs[:, len(_SHAPE_MEAN) : -2] = readings
        inputs[:, -2:] = np.log(pyramid.grid.spacing / 0.4), np.log(level.size / 0.5) - 0.7 * len(graphs)
        positions = ((level.voxels - middle) / level.size).astype(np.float32)
        parents = above.cells.owner if above else np.zeros(len(inputs), np.int32)
        graphs.append(Graph(inputs, positions, level.neighbours[:, :NEIGHBOURS], parents))
    return graphs


def _readings(pyramid: Pyramid) -> Float32[np.ndarray, "anchors readings"]:
    """Heights above the first ground and above the lowest point nearby, echoes, and the relief."""
    ground, anchors, channels = pyramid.ground, pyramid.levels[0], pyramid.chunk.points.channels
    assert ground is not None
    per_point = np.zeros((len(pyramid.heights), 4))
    per_point[:, 0] = ground.heights
    per_point[:, 1] = per_point[:, 0] ** 2
    if pyramid.grid.echoes and "return_number" in channels and "number_of_returns" in channels:
        # A scan with no echoes reads as one whose pulses never split.
        number, count = channels["return_number"], channels["number_of_returns"]
        per_point[:, 2], per_point[:, 3] = count > 1, (number < count) & (number > 0)
    means = anchors.cells.mean(per_point)
    thickness = np.sqrt((means[:, 1] - means[:, 0] ** 2).clip(0)).astype(np.float32)
    height, _, split, passed = means.T.astype(np.float32)
    cell = ground.cell[pyramid.anchor_rows]
    above_floor = (anchors.voxels[:, 2] - ground.floor[cell, 2]).astype(np.float32)
    relief = np.column_stack([np.arcsinh(ground.relief[:, :-4] / 0.3) / 2, 3 * ground.relief[:, -4:] - 1])
    own = [
        np.arcsinh(height / 0.3) / 2 - 0.7,
        np.tanh(height / 0.2) * 2 - 1,
        np.tanh((height - 2) / 1.5),
        np.arcsinh(above_floor / 0.2) / 2 - 0.7,
        20 * thickness,
        2 * split,
        2 * passed,
    ]
    return np.column_stack([*own, relief.take(cell, axis=0)])
