"""What a `GraphEncoder` sees: a chunk's whole pyramid, or in training, patches of one that all have one shape."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from jaxtyping import Float32, Float64, Int

from snapjax.errors import SnapjaxError
from snapjax.geometry.batches import padded_size
from snapjax.geometry.grid import Grid
from snapjax.geometry.neighbours import nearest_by_kd_tree
from snapjax.methods.scene.inputs import SceneViews
from snapjax.nn.scene import Graph, GraphEncoder, View, Voxels

SEEDS = 16
"""A patch is the surroundings of this many places, so that a batch contrasts unlike things."""
PATCH_VOXELS = (4096, 2048, 1024, 512, 512)
"""At each level."""
PATCH_PAIRS = 1024
MOST_ANCHORS = 2**17
"""In one call of the encoder on a whole pyramid."""


@dataclass(frozen=True)
class OnGraph:
    """A function of variables, a view and a graph, as `map_batches` calls it. Equal ones share one compilation."""

    function: Callable[..., Any]

    def __call__(self, shared: tuple[Any, tuple[Voxels, ...]], batch: tuple[View, Any]) -> Any:
        (variables, levels), (view, anchors) = shared, batch
        return self.function(variables, view, Graph(levels, anchors))


def stated_reach(encoder: Any, grid: Grid) -> float:
    """How much further than its views the encoder sees, in metres."""
    reach = encoder.reach(grid) if isinstance(encoder, GraphEncoder) else 0
    if not (isinstance(reach, Real) and 0 <= float(reach) < math.inf):
        raise SnapjaxError(f"The reach of {type(encoder).__name__} must be a length in metres, not {reach!r}")
    return float(reach)


def whole_graph(scene: SceneViews, mean: np.ndarray, scale: np.ndarray) -> tuple[Voxels, ...]:
    """Every level. The first has the anchors in their own order."""
    kept = [np.arange(len(level.voxels)) for level in scene.levels]
    return standardised(_graph(scene, kept, [padded_size(len(rows)) for rows in kept], kept[0]), mean, scale).levels


def near_seeds(
    scene: SceneViews, rng: np.random.Generator
) -> tuple[Float64[np.ndarray, "seeds 3"], Int[np.ndarray, " inner"]]:
    """Random places, and the anchors that will lie well inside the patch around them."""
    voxels = scene.levels[0].voxels
    seeds = voxels[rng.integers(len(voxels), size=SEEDS)]
    return seeds, _nearest_first(voxels, seeds, np.zeros(0, int))[: PATCH_VOXELS[0] // 4]


def cut_patch(scene: SceneViews, seeds: Float64[np.ndarray, "seeds 3"], ends: Int[np.ndarray, "2 pairs"]) -> Graph:
    """The voxels nearest to the seeds. Its `anchors` are (2, pairs): the pairs' `ends`, which it always holds."""
    kept: list[np.ndarray] = []
    for level, size in zip(scene.levels, PATCH_VOXELS, strict=True):
        needed = level.cells.owner[kept[-1]] if kept else ends.ravel()
        kept.append(_nearest_first(level.voxels, seeds, needed)[: size - 1])
    return _graph(scene, kept, PATCH_VOXELS, ends)


def standardised(
    graph: Graph, mean: Float32[np.ndarray, "scales width"], scale: Float32[np.ndarray, "scales width"]
) -> Graph:
    """With features on the scale of the views. What depends on a channel that the scan lacks gets its mean."""

    def of_level(level: Voxels, index: int) -> Voxels:
        features = View(level.features, level.features).standardised(mean[1 + index], scale[1 + index]).snapshots
        return level._replace(features=np.nan_to_num(features))

    return graph._replace(levels=tuple(of_level(level, index) for index, level in enumerate(graph.levels)))


def _nearest_first(voxels: np.ndarray, seeds: np.ndarray, needed: np.ndarray) -> Int[np.ndarray, " voxels"]:
    """The `needed` rows, then the others, each by their distance from the seeds."""
    distances, is_spare = nearest_by_kd_tree(seeds, voxels, 1)[1][:, 0], np.ones(len(voxels), bool)
    is_spare[needed] = False
    return np.lexsort((distances, is_spare))


def _graph(scene: SceneViews, kept: Sequence[np.ndarray], sizes: Sequence[int], anchors: np.ndarray) -> Graph:
    """The `kept` voxels of each level, numbered anew and padded to `sizes`. A lost parent is a row of padding."""
    numbers = [np.full(len(level.voxels), size - 1, np.int32) for level, size in zip(scene.levels, sizes, strict=True)]
    for number, rows in zip(numbers, kept, strict=True):
        number[rows] = np.arange(len(rows))
    origin, levels = np.median(scene.levels[-1].voxels, axis=0), []
    for index, (level, rows, size) in enumerate(zip(scene.levels, kept, sizes, strict=True)):
        padding, own = ((0, size - len(rows)), (0, 0)), np.arange(size, dtype=np.int32)
        edges = np.pad(numbers[index][level.neighbours[rows]], padding, constant_values=size - 1)
        parents = own
        if index + 1 < len(sizes):
            parents = numbers[index + 1][scene.levels[index + 1].cells.owner[rows]]
            parents = np.pad(parents, padding[0], constant_values=sizes[index + 1] - 1)
        positions = np.pad((level.voxels[rows] - origin).astype(np.float32), padding)
        features = np.pad(scene.tables[1 + index][rows], padding, constant_values=np.nan)  # zero, once standardised
        levels.append(Voxels(positions, features, np.where(edges == size - 1, own[:, None], edges), parents))
    return Graph(tuple(levels), numbers[0][anchors])
