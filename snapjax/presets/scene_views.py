"""What the scene encoder sees of each anchor: its own readings, and a description of its snapshot at each scale."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Float32, Int

from snapjax.geometry.neighbours import quickest_search
from snapjax.geometry.pyramid import MEMBERS, Snapshots
from snapjax.geometry.shape import SHAPE_WIDTH, describe_shape
from snapjax.geometry.voxels import averaging
from snapjax.nn.scene import View
from snapjax.points import join_rows
from snapjax.presets.scene_layout import Layout
from snapjax.training.sharding import map_batches

BATCH = 8192
IN_CACHE = 1024
"""Anchors whose neighbours' descriptions fit in a core's cache."""
HEIGHT_STEPS = np.arange(0.5, 6.1, 0.5, dtype=np.float32)
"""Soft thresholds on asinh(height / 0.1 m): from 5 cm to 20 m, each about 1.6 times the last."""
GRAPH = 10
"""Neighbours of an anchor in the graph along which views are paired and votes are smoothed."""


@dataclass(frozen=True)
class SceneViews:
    snapshots: list[Snapshots]
    """The detail around each anchor, then each level's."""
    table: Float32[np.ndarray, "snapshots width"]
    """Their descriptions, end to end."""
    rows: Int[np.ndarray, "anchors scales"]
    """Where each anchor's stand in the table."""
    own: Float32[np.ndarray, "anchors own"]
    affinity: Float32[np.ndarray, "anchors graph"]

    def __len__(self) -> int:
        return len(self.own)

    def __getitem__(self, anchors: Int[np.ndarray, " rows"]) -> View:
        return View(self.table.take(self.rows.take(anchors, axis=0), axis=0), self.own.take(anchors, axis=0))

    def members(
        self, anchors: Int[np.ndarray, " rows"]
    ) -> tuple[Float32[np.ndarray, "rows scales members 3"], Int[np.ndarray, "rows scales"]]:
        """The snapshots themselves, for cutting into parts, and how many members each has."""
        firsts = np.cumsum([0, *(len(scale.centres) for scale in self.snapshots[:-1])])
        chosen = list(zip(self.snapshots, (self.rows[anchors] - firsts).T, strict=True))
        offsets = np.stack([scale.offsets(rows) for scale, rows in chosen], axis=1)
        return offsets, np.stack([scale.counts[rows] for scale, rows in chosen], axis=1)

    @property
    def neighbours(self) -> Int[np.ndarray, "anchors graph"]:
        return self.snapshots[1].members[:, :GRAPH]


def view_scene(layout: Layout) -> SceneViews:
    anchors, search = layout.levels[0], quickest_search()
    levels = [anchors, *layout.levels]
    firsts = np.cumsum([0, *(len(level.voxels) for level in levels)], dtype=np.int32)
    table = np.empty((firsts[-1], 2 * SHAPE_WIDTH + 1 + layout.readings.shape[1]), np.float32)
    tables = np.split(table, firsts[1:-1])
    # Shapes are computed from this thread alone: it holds the choice of device, and hosts must keep in step.
    with ThreadPoolExecutor(2) as aside:
        searched = [
            aside.submit(Snapshots.around, anchors.voxels, layout.thinned, 1.5 * layout.spacing, search),
            *(aside.submit(Snapshots.around, each.voxels, each.voxels, each.size, search) for each in layout.levels),
        ]
        rows = np.stack([level.of_anchor for level in levels], axis=1) + firsts[:-1]
        steps = np.tanh((np.arcsinh(layout.readings[:, :1] / 0.1) - HEIGHT_STEPS) / 0.4)
        own = np.hstack([steps, 2 * layout.readings[:, 1:] - 1])
        steps = own[:, : len(HEIGHT_STEPS)]  # a view, like `detail` below, so that no second copy is held

        # The finest shapes climb the pyramid as one more reading: their mean over a wide snapshot is its texture.
        detail = _shapes(searched[0].result())
        readings = np.hstack([layout.readings, detail])
        detail = readings[:, -SHAPE_WIDTH:]
        closest = searched[1].result().members[:, : MEMBERS // 4]
        described = [aside.submit(_describe, tables[0], detail, readings, closest)]
        for level, found, out in zip(layout.levels, searched[1:], tables[1:], strict=True):
            members = found.result().members
            shapes = averaging(members) @ _shapes(found.result())
            if level is anchors:
                affinity = aside.submit(_affinity, steps, detail, shapes, members[:, :GRAPH])
            else:
                readings = level.cells.mean(readings)
            described.append(aside.submit(_describe, out, shapes, readings, members))
        for future in described:
            future.result()
        return SceneViews([found.result() for found in searched], table, rows, own, affinity.result())


def _shapes(snapshots: Snapshots) -> Float32[np.ndarray, "centres shape"]:
    return join_rows(map_batches(_shape_batch, None, _Members(snapshots), BATCH), len(snapshots.centres))


@dataclass(frozen=True)
class _Members:
    """Rows for `map_batches`, gathered a batch at a time."""

    snapshots: Snapshots

    def __len__(self) -> int:
        return len(self.snapshots.centres)

    def __getitem__(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.snapshots.offsets(rows), self.snapshots.counts[rows]


def _shape_batch(
    _: None, batch: tuple[Float[Array, "rows members 3"], Int[Array, " rows"]]
) -> Float[Array, "rows shape"]:
    offsets, counts = batch
    weights = (jnp.arange(MEMBERS)[:, None] < counts).astype(jnp.float32)
    return describe_shape(jax.lax.optimization_barrier(offsets.T), weights).T


def _describe(
    out: Float32[np.ndarray, "voxels width"],
    shapes: Float32[np.ndarray, "voxels shape"],
    readings: Float32[np.ndarray, "voxels readings"],
    members: Int[np.ndarray, "voxels members"],
) -> None:
    """The shapes, then the members' least and greatest height, and the mean of their other readings."""
    logs = np.log(readings[:, 0].clip(0) + 0.2)
    for start in range(0, len(out), BATCH):
        rows = slice(start, start + BATCH)
        heights, means = logs.take(members[rows].T), averaging(members[rows], among=len(readings)) @ readings
        out[rows] = np.column_stack([shapes[rows], heights.min(axis=0), heights.max(axis=0), means[:, 1:]])


def _affinity(
    steps: np.ndarray, detail: np.ndarray, shapes: np.ndarray, neighbours: np.ndarray
) -> Float32[np.ndarray, "anchors graph"]:
    """Neighbours are alike if they stand equally high, in like surroundings."""
    guide = np.hstack([steps, detail, shapes])
    guide *= np.repeat(np.array([0.7, 0.6], np.float32), [steps.shape[1], 2 * SHAPE_WIDTH])
    weights = np.empty(neighbours.shape, np.float32)
    for start in range(0, len(guide), IN_CACHE):
        rows = slice(start, start + IN_CACHE)
        gaps = guide.take(neighbours[rows], axis=0)
        gaps -= guide[rows, None]
        weights[rows] = np.exp(-np.einsum("nkc,nkc->nk", gaps, gaps) / 2)
    return weights / weights.sum(axis=1, keepdims=True)
