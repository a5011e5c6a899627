"""Where to click next.

Each place is the one whose answer speaks for the most doubt that no earlier place speaks for: a greedy cover
of the doubtful anchors, in feature space.
"""

from collections.abc import Iterable

import numpy as np
from jaxtyping import Float, Float32, Float64, Int

from snapjax.errors import SnapjaxError
from snapjax.geometry.neighbours import nearest
from snapjax.labelling.examples import Sample
from snapjax.labelling.head import Head
from snapjax.labelling.svm import gaussian
from snapjax.labelling.voting import smooth, vote
from snapjax.points import Embedding, batches_of

CANDIDATES = 2000
MOST_PLACES = 2000
MOST_REMEMBERED = 2000
"""Asked places whose likeness counts against a candidate. No asked place is ever repeated, however many."""
SAME_SPOT = 1.0
"""Metres. An asked place further than this from every anchor lies in another chunk."""
RARITY = 0.5


def check_count(count: int) -> None:
    if not 1 <= count <= MOST_PLACES:
        raise SnapjaxError(f"Ask for between 1 and {MOST_PLACES:,} places at a time, not {count:,}.")


def suggest(
    chunks: Iterable[Embedding],
    head: Head | None,
    asked: Float64[np.ndarray, "asked 3"],
    count: int,
) -> Float64[np.ndarray, "count 3"]:
    """Up to `count` points of the survey, the most useful first, and none at a place that was `asked` before."""
    check_count(count)
    candidates, known = None, []
    for embedding in chunks:
        spent = _anchors_at(embedding, asked)
        known.append(embedding.features[spent[:: len(spent) // MOST_REMEMBERED + 1]])
        weights = _novelty(embedding) if head is None else _doubt(head, embedding)
        fresh = embedding.counts > 0
        fresh[spent] = False
        size = max(CANDIDATES, 2 * count)
        candidates = Sample.draw(embedding, np.flatnonzero(fresh), weights[fresh], size).merge(candidates, size)
        del embedding  # or it would still be in memory while the next chunk is embedded
    if candidates is None or not len(candidates.xyz):
        return np.zeros((0, 3))
    return candidates.xyz[_cover(candidates, np.concatenate(known), count)]


def _anchors_at(embedding: Embedding, places: Float64[np.ndarray, "places 3"]) -> Int[np.ndarray, " anchors"]:
    if not len(places):
        return np.zeros(0, np.int64)
    rows, distances = nearest(embedding.anchors, places, 1)
    return np.unique(rows[distances < SAME_SPOT])


def _doubt(head: Head, embedding: Embedding) -> Float[np.ndarray, " anchors"]:
    """High near the head's boundaries, and where an error costs the mean IoU most: many points, a rare class."""
    chances = smooth(vote(head, embedding), embedding, head.blend.rounds)
    chances = chances[:, :-1]  # a thing of no class is no doubt between classes
    points, best = embedding.counts, chances.argmax(axis=1)
    cost = ((np.bincount(best, points, chances.shape[1]) / points.sum() + 1e-3) ** -RARITY).astype(np.float32)
    sure = chances[np.arange(len(best)), best]
    expected_cost = chances @ cost + (chances.sum(axis=1) - 2 * sure) * cost[best]
    return (points * expected_cost).clip(1e-12)


def _novelty(embedding: Embedding) -> Float[np.ndarray, " anchors"]:
    """High where few anchors look alike, so that wires and poles come up as well as ground."""
    own, novelty = np.flatnonzero(embedding.counts), np.zeros(len(embedding.anchors), np.float32)
    crowd = Sample.draw(embedding, own, np.ones(len(own)), 256).features
    gamma = _gamma(crowd, 2.0)
    batches = batches_of(embedding.features, own, 4096)
    likeness = np.concatenate([gaussian(batch, crowd, gamma).mean(axis=1) for batch in batches])
    novelty[own] = 1 / (likeness + 0.1 * likeness.mean())
    return novelty


def _cover(candidates: Sample, known: Float32[np.ndarray, "known width"], count: int) -> list[int]:
    features, shares, gamma = candidates.features, candidates.shares(), _gamma(candidates.features, 0.9)
    likeness = gaussian(features, features, gamma)
    covered = gaussian(features, known, gamma).max(axis=1, initial=0)
    gains = shares @ (likeness - covered[:, None]).clip(0)
    chosen: list[int] = []
    for _ in range(min(count, len(features))):
        chosen.append(int(gains.argmax()))
        closer = np.flatnonzero(likeness[chosen[-1]] > covered)
        before, covered[closer] = covered[closer, None], likeness[chosen[-1], closer]
        gains -= shares[closer] @ (likeness[closer].clip(before, covered[closer, None]) - before)
        gains[chosen[-1]] = -np.inf
    return chosen


def _gamma(features: Float32[np.ndarray, "rows width"], narrowness: float) -> np.ndarray:
    """For a Gaussian whose width follows the spread of these rows."""
    return np.asarray(narrowness / (features.var(axis=0).sum() + 1e-3), np.float32)
