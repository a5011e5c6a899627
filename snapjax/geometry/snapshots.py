"""Snapshots: the points nearest to an anchor. They are given as rows of the scene, so labels can follow them."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Float32, Int

from snapjax.geometry.neighbours import neighbourhoods

DRAWS = 5
"""Snapshots drawn from one mega snapshot."""

ROWS_PER_SEARCH = 2**23
"""Bounds the memory of a search."""


def sample_snapshots(
    xyz: Float[np.ndarray, "points 3"], count: int, size: int, rng: np.random.Generator, spread: int = 1
) -> Int[np.ndarray, "count size"]:
    """The `size` nearest points to each of `count` uniformly random anchors.

    With a `spread` above 1, each anchor's `spread * size` nearest points form a mega snapshot, from which
    `DRAWS` snapshots in a row are drawn at random.
    """
    draws = 1 if spread == 1 else DRAWS
    anchors = xyz[rng.integers(len(xyz), size=-(-count // draws))]
    snapshots = []
    for some in in_turns(anchors, spread * size):
        rows = neighbourhoods(xyz, some, spread * size)
        if spread > 1:
            rows = np.stack([rng.permuted(rows, axis=1)[:, :size].copy() for _ in range(draws)], axis=1)
        snapshots.append(rows.reshape(-1, size))
    return np.concatenate(snapshots)[:count]


def snapshots_at(
    xyz: Float[np.ndarray, "points 3"], anchors: Float[np.ndarray, "anchors 3"], size: int, spread: int, reach: float
) -> Int[np.ndarray, "anchors size"]:
    """One snapshot at each of the `anchors`, which are points of the scene, with nothing left to chance.

    It takes `size` points, at even steps of rank, from the `spread * size` nearest that lie within `reach`.
    """
    rows = neighbourhoods(xyz, anchors, spread * size)
    distances = np.linalg.norm(xyz[rows] - anchors[:, None], axis=-1)
    ranks = np.arange(size) * np.sum(distances <= reach, axis=1, keepdims=True) // size
    return np.take_along_axis(rows, np.take_along_axis(distances.argsort(axis=1), ranks, axis=1), axis=1)


def in_turns(anchors: Float[np.ndarray, "anchors 3"], neighbours: int) -> list[Float[np.ndarray, "some 3"]]:
    """The anchors in groups that one search can hold."""
    return np.array_split(anchors, 1 + len(anchors) * neighbours // ROWS_PER_SEARCH)


@jax.jit(static_argnames="classes")
def vote(
    labels: Int[Array, "*snapshots size"], classes: int
) -> tuple[Int[Array, "*snapshots"], Float[Array, "*snapshots"]]:
    """Each snapshot's commonest label and its purity, the share of points that have it (equations 1 and 2)."""
    votes = jnp.stack([jnp.sum(labels == label, axis=-1) for label in range(classes)], axis=-1)
    return votes.argmax(axis=-1), votes.max(axis=-1) / labels.shape[-1]


def unit_sphere(clouds: Float[np.ndarray, "*clouds size 3"]) -> Float32[np.ndarray, "*clouds size 3"]:
    """Centre each cloud and scale it to radius 1. Only then is it rounded, so map coordinates lose nothing."""
    centred = clouds - clouds.mean(axis=-2, keepdims=True, dtype=np.float64)
    radius = np.sqrt(np.einsum("...ij,...ij->...i", centred, centred).max(axis=-1))
    return (centred / np.maximum(radius, 1e-6)[..., None, None]).astype(np.float32)
