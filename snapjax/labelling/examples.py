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
SCENE_SAMPLE = 10_000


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
    chances: Float32[np.ndarray, "rows kinds"]
    heights: Float32[np.ndarray, " rows"]
    weights: Float[np.ndarray, " rows"]
    priority: Float64[np.ndarray, " rows"]
    """Rising: the lowest is drawn first (Efraimidis and Spirakis 2006)."""

    @staticmethod
    def draw(
        embedding: Embedding,
        anchors: Int[np.ndarray, " rows"],
        weights: np.ndarray,
        count: int,
        heights: Float32[np.ndarray, " anchors"] | None = None,
    ) -> "Sample":
        priority = -np.log(chance(embedding.anchors[anchors])) / weights
        first = np.argpartition(priority, count)[:count] if count < len(priority) else np.arange(len(priority))
        first = first[np.argsort(priority[first])]
        rows = anchors[first]
        read = (
            embedding.features[rows],
            embedding.chances_at(rows),
            np.zeros(len(rows), np.float32) if heights is None else heights[rows],
        )
        return Sample(embedding.anchors[rows], *read, weights[first], priority[first])

    def seen(self, code: int) -> "Seen":
        return Seen(self.xyz, self.features, self.chances, self.heights, np.full(len(self.xyz), code))

    def merge(self, other: "Sample | None", count: int) -> "Sample":
        if other is None:
            return self
        first = np.argsort(np.concatenate([self.priority, other.priority]))[:count]
        return Sample(*(np.concatenate(both)[first] for both in zip(self, other, strict=True)))

    def shares(self) -> Float64[np.ndarray, " rows"]:
        """How much of the whole weight each row stands for. No row is drawn twice, so a heavy one counts for more."""
        stood_for = self.weights / -np.expm1(-self.weights * self.priority[-1])
        return stood_for / stood_for.sum()


class Seen(NamedTuple):
    """All that the head reads of some anchors. A head keeps its labels in this form, so it needs no old scan."""

    xyz: Float64[np.ndarray, "rows 3"]
    """NaN for the labels of a format-1 head."""
    features: Float32[np.ndarray, "rows width"]
    chances: Float32[np.ndarray, "rows kinds"]
    heights: Float32[np.ndarray, " rows"]
    codes: Int[np.ndarray, " rows"]

    def take(self, rows: np.ndarray) -> "Seen":
        return Seen(*(values[rows] for values in self))

    @staticmethod
    def join(parts: Iterable["Seen"]) -> "Seen":
        return Seen(*map(np.concatenate, zip(*parts, strict=True)))


class TrainingSet(NamedTuple):
    labels: Seen
    scene: Seen
    """Points from all over the survey, labelled or not. Their codes mean nothing."""
    voxel: float


def gather(chunks: Iterable[Examples], earlier: Seen | None = None) -> TrainingSet:
    """Read the chunks one at a time, and keep a sample of each class and of the scene."""
    labelled: dict[int, Sample] = {}
    scene, voxel = None, 1.0
    for chunk in chunks:
        embedding = chunk.embedding
        own, voxel = np.flatnonzero(points := embedding.counts), embedding.voxel
        heights = _mean_heights(embedding, slice(None))
        scene = Sample.draw(embedding, own, points[own], SCENE_SAMPLE, heights).merge(scene, SCENE_SAMPLE)
        clicked = embedding.anchor_index[chunk.rows]
        for code in np.unique(chunk.codes[clicked >= 0]).tolist():
            ours = (chunk.codes == code) & (clicked >= 0)
            anchors, counts = np.unique(clicked[ours], return_counts=True)
            drawn = Sample.draw(embedding, anchors, counts, MOST_PER_CLASS, _mean_heights(embedding, chunk.rows[ours]))
            labelled[code] = drawn.merge(labelled.get(code), MOST_PER_CLASS)
        del chunk, embedding  # or they would still be in memory while the next chunk is embedded
    if scene is None or not len(scene.xyz):
        raise SnapjaxError("There are no points to fit on.")

    by_points = np.searchsorted(scene.shares().cumsum(), (np.arange(len(scene.xyz)) + 0.5) / len(scene.xyz))
    sample = scene.seen(0).take(by_points)
    labels = Seen.join([sample.take(by_points[:0]), *(labelled[code].seen(code) for code in sorted(labelled))])
    return TrainingSet(_bounded(labels, earlier), sample, voxel)


def _bounded(new: Seen, earlier: Seen | None) -> Seen:
    """A new label replaces an earlier one at its anchor. In a class that has too many, old and new get equal room."""
    parts = [new]
    if earlier is not None:
        spots = {(*xyz,) for xyz in new.xyz.round(4).tolist()}
        parts.append(earlier.take(np.array([(*xyz,) not in spots for xyz in earlier.xyz.round(4).tolist()], bool)))
    labels = Seen.join(parts)
    turn = np.concatenate([np.arange(len(part.codes)) - np.searchsorted(part.codes, part.codes) for part in parts])
    labels = labels.take(np.lexsort((turn, labels.codes)))
    room = min(MOST_PER_CLASS, MOST_EXAMPLES // max(len(np.unique(labels.codes)), 1))
    return labels.take(np.arange(len(turn)) - np.searchsorted(labels.codes, labels.codes) < room)


def _mean_heights(embedding: Embedding, rows: np.ndarray | slice) -> Float32[np.ndarray, " anchors"]:
    """Of these own points, at each anchor."""
    if embedding.heights is None:
        return np.zeros(len(embedding.anchors), np.float32)
    index, size = embedding.anchor_index[rows] + 1, len(embedding.anchors) + 1
    sums, counts = (np.bincount(index, weights, size)[1:] for weights in (embedding.heights[rows], None))
    return (sums / counts.clip(1)).astype(np.float32)


def chance(xyz: Float64[np.ndarray, "points 3"]) -> Float64[np.ndarray, " points"]:
    """A number in (0, 1) that looks random, and is always the same for one position."""
    bits = np.zeros(len(xyz), np.uint64)
    for axis in np.floor(xyz.T * 1000 + 0.37).astype(np.int64).view(np.uint64):
        bits = (bits ^ axis) * np.uint64(0x9E3779B97F4A7C15)
        bits ^= bits >> np.uint64(32)
    return ((bits * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(12)) + 0.5) / 2**52
