"""Voting on an accelerator: the head's and the smoothing's own code, compiled, on tables that stay on the device.

Batches are whole and tables are padded to a power of 2, so that chunks of all sizes share a few programs.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float32, Int

from snapjax.geometry.batches import padded_size
from snapjax.labelling.head import Head
from snapjax.labelling.layers import Votes
from snapjax.points import DEVICE_BATCH, Embedding

PaddedVotes = Float32[Array, "padded columns"]


def vote(head: Head, embedding: Embedding, rows: Int[np.ndarray, " voters"]) -> PaddedVotes:
    """The votes of `rows`. Every other row is undecided."""
    assert embedding.device_features
    rows = np.pad(rows, (0, -len(rows) % DEVICE_BATCH), "edge")
    origin, columns = np.median(embedding.anchors[::64], axis=0), len(head.column_codes)  # float32 must not see the map
    parts = jax.device_put(vars(head) | {"corrections": head.corrections._replace(xyz=head.corrections.xyz - origin)})
    votes, done = jnp.full((padded_size(len(embedding.anchors)), columns), 1 / columns, jnp.float32), 0
    for features in embedding.device_features(rows):
        some, done = rows[done : done + len(features)], done + len(features)
        votes = add_votes(votes, parts, some, embedding.anchors[some] - origin, features, embedding.chances_at(some))
    return votes


@jax.jit(donate_argnums=0)
def add_votes(votes: PaddedVotes, parts: dict[str, Any], rows: Array, *of_rows: Any) -> PaddedVotes:
    with jax.default_matmul_precision("highest"):  # the kernels' squared distances are differences of products
        return votes.at[rows].set(Head(**parts).votes(*of_rows))


class Averaging(NamedTuple):
    """The sparse matrix of `geometry.voxels.averaging`."""

    neighbours: Int[Array | np.ndarray, "padded k"]
    weights: Float32[Array | np.ndarray, "padded k"]

    def __matmul__(self, values: PaddedVotes) -> PaddedVotes:
        return (values[self.neighbours] * self.weights[..., None]).sum(axis=1)


def smooth(spread: Callable[..., Any], own: PaddedVotes, embedding: Embedding, rounds: int) -> Votes:
    """`spread(own, graph, rounds)` on the device. Its result is all that returns to the host."""
    (count, k), weights = embedding.neighbours.shape, embedding.affinity
    weights = np.full((count, k), 1 / k, np.float32) if weights is None else weights
    graph = Averaging(*(np.pad(table, ((0, len(own) - count), (0, 0))) for table in (embedding.neighbours, weights)))
    return np.array(jax.jit(spread, static_argnums=2)(own, graph, rounds))[:count]
