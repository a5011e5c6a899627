"""From the head's margins to a class and a confidence for every anchor."""

import numpy as np
from jaxtyping import Float32, Int
from threadpoolctl import threadpool_limits

from snapjax.geometry.threads import stream_in_threads
from snapjax.geometry.voxels import averaging
from snapjax.labelling.head import Head
from snapjax.points import Batches, Embedding, Margin, join_rows

ROUNDS = 4
BATCH = 2048


def classify(head: Head, embedding: Embedding) -> tuple[Int[np.ndarray, " anchors"], Float32[np.ndarray, " anchors"]]:
    """Each anchor's class code, and the probability that it is right."""
    return winners(head, probabilities(head, embedding))


def probabilities(head: Head, embedding: Embedding) -> Float32[np.ndarray, "anchors classes"]:
    return smooth(votes(head, [embedding.features], len(embedding.features)), embedding)


def votes(head: Head, batches: Batches, count: int) -> Float32[np.ndarray, "count classes"]:
    """Each row's own vote. As a `Gather`, it takes features as they are made, and keeps none."""
    in_cache = (batch[start : start + BATCH] for batch in batches for start in range(0, len(batch), BATCH))
    # The products are small, so BLAS's own threads would mostly spin.
    with threadpool_limits(1, "blas"):
        return join_rows(stream_in_threads(head.votes, in_cache), count)


def winners(
    head: Head, chances: Float32[np.ndarray, "anchors classes"]
) -> tuple[Int[np.ndarray, " anchors"], Float32[np.ndarray, " anchors"]]:
    best = chances.argmax(axis=1)
    return head.codes[best], np.take_along_axis(chances, best[:, None], axis=1)[:, 0]


def smooth(own: Float32[np.ndarray, "anchors classes"], embedding: Embedding) -> Float32[np.ndarray, "anchors classes"]:
    """Each anchor's own vote times its surroundings', so that a sure vote survives in a thin layer."""
    around, graph = own, averaging(embedding.neighbours, embedding.affinity)
    for _ in range(ROUNDS):
        around = graph @ around
    chances = around * own
    return chances / chances.sum(axis=1, keepdims=True)


def voters(
    anchor_index: Int[np.ndarray, " points"], neighbours: Int[np.ndarray, "anchors k"], margin: Margin | None
) -> tuple[Int[np.ndarray, " kept"], Int[np.ndarray, " own"], Int[np.ndarray, "kept k"]]:
    """The anchors whose votes reach a piece's own points, with those points' anchors and the graph renumbered."""
    if margin is None:
        return np.arange(len(neighbours)), anchor_index, neighbours
    heard = np.zeros(len(neighbours), bool)
    newest = anchor_index[: margin.start]
    for _ in range(ROUNDS + 1):
        before = heard.copy()
        heard[newest] = True
        newest = neighbours[heard & ~before]
    # The outermost voters' own neighbours are too far off to matter, so any number serves for them.
    kept, number = np.flatnonzero(heard), (np.cumsum(heard, dtype=np.int32) - 1).clip(0)
    return kept, number[anchor_index[: margin.start]], number[neighbours[kept]]
