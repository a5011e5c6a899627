"""The head's votes at the anchors, smoothed over their neighbours."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from jaxtyping import Int
from threadpoolctl import threadpool_limits

from snapjax.geometry.pyramid import Pyramid
from snapjax.geometry.threads import THREADS, in_threads, stream_in_threads
from snapjax.geometry.voxels import averaging
from snapjax.labelling.head import Head
from snapjax.labelling.layers import Votes
from snapjax.points import Embedding, batches_of, join_rows

BATCH = 2048
NEIGHBOURS = 10


def vote(head: Head, embedding: Embedding) -> Any:
    """Each anchor's own vote. Features are taken as they are made, and only where the vote can reach an own point.

    Returns:
        `Votes` or, where an accelerator makes the features, `PaddedVotes` that stay on it until `smooth` is done.
    """
    rows = _voters(embedding, head.blend.rounds)
    if embedding.device_features:
        from snapjax.labelling import device_votes

        return device_votes.vote(head, embedding, rows)
    votes = np.full((len(embedding.anchors), len(head.column_codes)), 1 / len(head.column_codes), np.float32)

    def batches() -> Iterator[tuple[np.ndarray, ...]]:
        done = 0
        for features in batches_of(embedding.features, rows, BATCH):
            some, done = rows[done : done + len(features)], done + len(features)
            yield embedding.anchors[some], features, embedding.chances_at(some)

    # The products are small, so BLAS's own threads would mostly spin.
    with threadpool_limits(1, "blas"):
        votes[rows] = join_rows(stream_in_threads(lambda batch: head.votes(*batch), batches()), len(rows))
    return votes


def smooth(own: Any, embedding: Embedding, rounds: int) -> Votes:
    """Each anchor's own vote times its surroundings', so that a sure vote survives in a thin layer."""
    if isinstance(own, np.ndarray):
        return spread(own, _ThreadedAveraging(embedding), rounds)
    from snapjax.labelling import device_votes

    return device_votes.smooth(spread, own, embedding, rounds)


def spread(own: Any, graph: Any, rounds: int) -> Any:
    """The arithmetic of `smooth`, for NumPy's arrays and JAX's."""
    around = own
    for _ in range(rounds):
        around = graph @ around
    chances = around * own + np.float32(1e-30)
    return chances / chances.__array_namespace__().einsum("ij->i", chances)[:, None]


class _ThreadedAveraging:
    """The matrix of `averaging`, with a run of its rows for each thread."""

    def __init__(self, embedding: Embedding) -> None:
        neighbours, weights = embedding.neighbours, embedding.affinity
        runs = map(slice, edges := np.linspace(0, len(neighbours), THREADS + 1, dtype=int), edges[1:])
        self._parts = [averaging(neighbours[run], None if weights is None else weights[run], edges[-1]) for run in runs]

    def __matmul__(self, votes: Votes) -> Votes:
        return np.concatenate(in_threads(lambda part: part @ votes, self._parts))


def featureless(pyramid: Pyramid) -> Embedding:
    """For a model that has learned nothing from the scan. Its neighbours are alike if they stand equally high."""
    neighbours = np.ascontiguousarray(pyramid.levels[0].neighbours[:, :NEIGHBOURS])
    level = np.arcsinh(pyramid.heights[pyramid.anchor_rows] / np.float32(0.1)) / np.float32(0.4)
    affinity = np.exp(-np.square(level.take(neighbours) - level[:, None]))
    affinity /= np.einsum("ij->i", affinity)[:, None]
    return Embedding(pyramid.anchors, np.zeros((len(level), 0), np.float32), pyramid.anchor_index, neighbours, affinity)


def _voters(embedding: Embedding, rounds: int) -> Int[np.ndarray, " voters"]:
    newest = heard = embedding.counts > 0
    for _ in range(0 if heard.all() else rounds):
        before, heard = heard, heard.copy()
        heard[embedding.neighbours[newest]] = True
        newest = heard & ~before
    return np.flatnonzero(heard)
