"""From labelled chunks of a survey to a bounded sample for the SVM.

Which rows are kept depends on their positions alone, so tiling and row order do not change it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Float32, Float64, Int

from snapjax.errors import SnapjaxError
from snapjax.points import Embedding

MOST_PER_CLASS = 1000
MOST_EXAMPLES = 5000
"""A kernel SVM's cost grows as the square of its examples, and its accuracy hardly at all past this."""
SCENE_SAMPLE = 20_000


@dataclass(frozen=True)
class Examples:
    """The labelled points of one chunk of a survey: maybe none, maybe millions."""

    embedding: Embedding
    rows: Int[np.ndarray, " labelled"]
    codes: Int[np.ndarray, " labelled"]


class Sample(NamedTuple):
    """Anchors drawn in proportion to a weight. Samples of different chunks merge into a sample of the whole."""

    xyz: Float64[np.ndarray, "rows 3"]
    features: Float32[np.ndarray, "rows width"]
    weights: Float[np.ndarray, " rows"]
    priority: Float64[np.ndarray, " rows"]
    """Rising: the lowest is drawn first (Efraimidis and Spirakis 2006)."""

    @staticmethod
    def draw(embedding: Embedding, anchors: Int[np.ndarray, " rows"], weights: np.ndarray, count: int) -> "Sample":
        priority = -np.log(chance(embedding.anchors[anchors])) / weights
        first = np.argpartition(priority, count)[:count] if count < len(priority) else np.arange(len(priority))
        first = first[np.argsort(priority[first])]
        return Sample(
            embedding.anchors[anchors[first]], embedding.features[anchors[first]], weights[first], priority[first]
        )

    def merge(self, other: "Sample | None", count: int) -> "Sample":
        if other is None:
            return self
        first = np.argsort(np.concatenate([self.priority, other.priority]))[:count]
        return Sample(*(np.concatenate(both)[first] for both in zip(self, other, strict=True)))

    def shares(self) -> Float64[np.ndarray, " rows"]:
        """How much of the whole weight each row stands for. No row is drawn twice, so a heavy one counts for more."""
        stood_for = self.weights / -np.expm1(-self.weights * self.priority[-1])
        return stood_for / stood_for.sum()


@dataclass(frozen=True)
class TrainingSet:
    """All that the head learns from."""

    codes: Int[np.ndarray, " classes"]
    xyz: Float64[np.ndarray, "examples 3"]
    features: Float32[np.ndarray, "examples width"]
    classes: Int[np.ndarray, " examples"]
    """Indices into `codes`."""
    scene: Float32[np.ndarray, "sample width"]
    """The features of points from all over the survey, labelled or not."""


def gather(chunks: Iterable[Examples]) -> TrainingSet:
    """Read the chunks one at a time, and keep a sample of each class and of the scene."""
    labelled: dict[int, Sample] = {}
    scene = None
    for chunk in chunks:
        embedding = chunk.embedding
        own = np.flatnonzero(points := embedding.counts)
        scene = Sample.draw(embedding, own, points[own], SCENE_SAMPLE).merge(scene, SCENE_SAMPLE)
        clicked = embedding.anchor_index[chunk.rows]
        for code in np.unique(chunk.codes[clicked >= 0]).tolist():
            anchors, counts = np.unique(clicked[(chunk.codes == code) & (clicked >= 0)], return_counts=True)
            drawn = Sample.draw(embedding, anchors, counts, MOST_PER_CLASS)
            labelled[code] = drawn.merge(labelled.get(code), MOST_PER_CLASS)
        del chunk, embedding  # or they would still be in memory while the next chunk is embedded
    if scene is None or len(labelled) < 2:
        raise SnapjaxError(f"Labels of at least two classes are needed, and these have {len(labelled)}.")

    codes = sorted(labelled)
    share = MOST_EXAMPLES // len(codes)
    xyz = [labelled[code].xyz[:share] for code in codes]
    features = np.concatenate([labelled[code].features[:share] for code in codes])
    classes = np.repeat(np.arange(len(codes)), [len(part) for part in xyz])
    by_points = np.searchsorted(scene.shares().cumsum(), (np.arange(len(scene.xyz)) + 0.5) / len(scene.xyz))
    return TrainingSet(np.array(codes), np.concatenate(xyz), features, classes, scene.features[by_points])


def chance(xyz: Float64[np.ndarray, "points 3"]) -> Float64[np.ndarray, " points"]:
    """A number in (0, 1) that looks random, and is always the same for one position."""
    bits = np.zeros(len(xyz), np.uint64)
    for axis in np.floor(xyz.T * 1000 + 0.37).astype(np.int64).view(np.uint64):
        bits = (bits ^ axis) * np.uint64(0x9E3779B97F4A7C15)
        bits ^= bits >> np.uint64(32)
    return ((bits * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(12)) + 0.5) / 2**52
