"""From labelled pieces of a survey to a bounded sample for the SVM.

Which rows are kept depends on their positions alone, so tiling and row order do not change it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Float32, Float64, Int

from snapjax.errors import SnapjaxError
from snapjax.points import Embedding

MOST_PER_CLASS = 1000
MOST_EXAMPLES = 5000
"""A kernel SVM's cost grows as the square of its examples, and its accuracy hardly at all past this."""
SCENE_SAMPLE = 20_000


@dataclass(frozen=True)
class Examples:
    """The labelled points of one piece of a survey: maybe none, maybe millions."""

    embedding: Embedding
    rows: Int[np.ndarray, " labelled"]
    codes: Int[np.ndarray, " labelled"]
    core: Bool[np.ndarray, " anchors"] | None = None
    """The anchors that belong to this piece, and not to its margin. None means all."""


class Sample(NamedTuple):
    """Anchors drawn in proportion to a weight. Samples of different pieces merge into a sample of the whole."""

    xyz: Float64[np.ndarray, "rows 3"]
    features: Float32[np.ndarray, "rows width"]
    weights: Float[np.ndarray, " rows"]
    turn: Float64[np.ndarray, " rows"]
    """When each was drawn, in rising order."""

    @staticmethod
    def draw(embedding: Embedding, anchors: Int[np.ndarray, " rows"], weights: np.ndarray, count: int) -> "Sample":
        turn = -np.log(chance(embedding.anchors[anchors])) / weights
        first = np.argpartition(turn, count)[:count] if count < len(turn) else np.arange(len(turn))
        first = first[np.argsort(turn[first])]
        return Sample(
            embedding.anchors[anchors[first]], embedding.features[anchors[first]], weights[first], turn[first]
        )

    def merge(self, other: "Sample | None", count: int) -> "Sample":
        if other is None:
            return self
        first = np.argsort(np.concatenate([self.turn, other.turn]))[:count]
        return Sample(*(np.concatenate(both)[first] for both in zip(self, other, strict=True)))

    def shares(self) -> Float64[np.ndarray, " rows"]:
        """How much of the whole weight each row stands for. No row is drawn twice, so a heavy one counts for more."""
        stood_for = self.weights / -np.expm1(-self.weights * self.turn[-1])
        return stood_for / stood_for.sum()


@dataclass(frozen=True)
class Lesson:
    """All that the head learns from."""

    codes: Int[np.ndarray, " classes"]
    xyz: Float64[np.ndarray, "examples 3"]
    features: Float32[np.ndarray, "examples width"]
    classes: Int[np.ndarray, " examples"]
    """Indices into `codes`."""
    scene: Float32[np.ndarray, "sample width"]
    """The features of points from all over the survey, labelled or not."""


def gather(pieces: Iterable[Examples]) -> Lesson:
    """Read the pieces one at a time, and keep a sample of each class and of the scene."""
    labelled: dict[int, Sample] = {}
    scene = None
    for piece in pieces:
        embedding = piece.embedding
        points = np.bincount(embedding.anchor_index, minlength=len(embedding.anchors))
        own = np.flatnonzero(points if piece.core is None else points * piece.core)
        scene = Sample.draw(embedding, own, points[own], SCENE_SAMPLE).merge(scene, SCENE_SAMPLE)
        for code in np.unique(piece.codes).tolist():
            anchors, counts = np.unique(embedding.anchor_index[piece.rows[piece.codes == code]], return_counts=True)
            drawn = Sample.draw(embedding, anchors, counts, MOST_PER_CLASS)
            labelled[code] = drawn.merge(labelled.get(code), MOST_PER_CLASS)
        del piece, embedding  # or they would still be in memory while the next piece is embedded
    if scene is None or len(labelled) < 2:
        raise SnapjaxError(f"Labels of at least two classes are needed, and these have {len(labelled)}.")

    codes = sorted(labelled)
    share = MOST_EXAMPLES // len(codes)
    xyz = [labelled[code].xyz[:share] for code in codes]
    features = np.concatenate([labelled[code].features[:share] for code in codes])
    classes = np.repeat(np.arange(len(codes)), [len(part) for part in xyz])
    by_points = np.searchsorted(scene.shares().cumsum(), (np.arange(len(scene.xyz)) + 0.5) / len(scene.xyz))
    return Lesson(np.array(codes), np.concatenate(xyz), features, classes, scene.features[by_points])


def chance(xyz: Float64[np.ndarray, "points 3"]) -> Float64[np.ndarray, " points"]:
    """A number in (0, 1) that looks random, and is always the same for one position."""
    bits = np.zeros(len(xyz), np.uint64)
    for axis in np.floor(xyz.T * 1000 + 0.37).astype(np.int64).view(np.uint64):
        bits = (bits ^ axis) * np.uint64(0x9E3779B97F4A7C15)
        bits ^= bits >> np.uint64(32)
    return ((bits * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(12)) + 0.5) / 2**52
