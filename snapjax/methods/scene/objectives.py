"""The `scene` preset's two objectives.

Contrast matches parts of an anchor's snapshots with the snapshots of a partner nearby on the same surface.
Cluster training then visits every KMeans++ cluster equally often, so that rare things get room in the features.
Throughout, the network also restores what was cut and hidden: without that, it forgets details that classes need.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Float16, Float32, Int, PRNGKeyArray

from snapjax.geometry.shape import SHAPE_WIDTH, describe_shape
from snapjax.nn.scene import PretextOutputs, SceneNet, View
from snapjax.training.contrast import batch_contrast, smoothed_cross_entropy
from snapjax.training.sharding import shard_batch

BATCH = 192
TEMPERATURE = 0.07
WHOLE_WEIGHT = 60.0
HIDDEN_SCALES, CUT_SCALES = 0.1, 0.15
"""The chances that a scale of a view is blanked, and that it is cut to a part."""


class Pairs(NamedTuple):
    """Anchors with their partners, as standardised views."""

    anchors: View
    partners: View
    offsets: Float16[np.ndarray, "pairs scales members 3"]
    counts: Int[np.ndarray, "pairs scales"]
    """The anchors' snapshots themselves, to cut into parts."""
    mean: Float32[np.ndarray, "scales width"]
    scale: Float32[np.ndarray, "scales width"]
    clusters: Int[np.ndarray, " pairs"]
    schedule: Int[np.ndarray, " pairs"]
    """Batches are drawn evenly from these rows."""


@dataclass(frozen=True)
class SceneLoss:
    """A `training.loop.Loss`. It is a value, so that equal losses share one compilation."""

    network: SceneNet
    with_clusters: bool

    def __call__(self, variables: dict[str, Any], pairs: Pairs, key: PRNGKeyArray) -> tuple[Float[Array, ""], Any]:
        rows_key, cut_key, hide_key, dropout_key = jax.random.split(key, 4)
        rows = shard_batch(jnp.asarray(pairs.schedule)[jax.random.randint(rows_key, (BATCH,), 0, len(pairs.schedule))])
        anchors, partners = jax.tree.map(lambda x: x[rows].astype(jnp.float32), (pairs.anchors, pairs.partners))
        views = _join(cut_parts(cut_key, anchors, pairs, rows), partners)
        outputs: PretextOutputs
        outputs, state = self.network.apply(  # type: ignore[assignment]
            variables,
            shard_batch(hide_scales(hide_key, views)),
            train=True,
            rngs={"dropout": dropout_key},
            mutable=["batch_stats"],
        )
        loss = batch_contrast(outputs.projection[:BATCH], outputs.projection[BATCH:], TEMPERATURE)
        loss += WHOLE_WEIGHT * jnp.mean((outputs.whole - _join(anchors, partners).flat()) ** 2)
        if self.with_clusters:
            loss += smoothed_cross_entropy(outputs.clusters, jnp.tile(pairs.clusters[rows], 2))
        return loss, state


def _join(first: View, second: View) -> View:
    return jax.tree.map(lambda *halves: jnp.concatenate(halves), first, second)


def cut_parts(key: PRNGKeyArray, view: View, pairs: Pairs, rows: Int[Array, " batch"]) -> View:
    """At some scales, describe only what lies on one side of a random plane through the anchor."""
    plane_key, scales_key = jax.random.split(key)
    offsets = jnp.asarray(pairs.offsets)[rows].astype(jnp.float32).transpose(3, 2, 0, 1)
    member = jnp.arange(offsets.shape[1])[:, None, None]
    side = (offsets * jax.random.normal(plane_key, (3, 1, len(rows), 1))).sum(axis=0) >= 0
    inside = (side & (member < pairs.counts[rows])) | (member == 0)
    shapes = jnp.moveaxis(describe_shape(offsets, inside.astype(jnp.float32)), 0, -1)
    parts = View(shapes, view.own).standardised(pairs.mean[:, :SHAPE_WIDTH], pairs.scale[:, :SHAPE_WIDTH]).snapshots
    cut = jax.random.bernoulli(scales_key, CUT_SCALES, (*parts.shape[:2], 1))
    snapshots = jnp.asarray(view.snapshots)
    return View(snapshots.at[..., :SHAPE_WIDTH].set(jnp.where(cut, parts, snapshots[..., :SHAPE_WIDTH])), view.own)


def hide_scales(key: PRNGKeyArray, view: View) -> View:
    """Blank whole scales, or the coarse ones, which neighbours share, would give every pair away."""
    batch, scales, _ = jnp.shape(view.snapshots)
    shown = jax.random.bernoulli(key, 1 - HIDDEN_SCALES, (batch, scales + 1)) / (1 - HIDDEN_SCALES)
    return View(view.snapshots * shown[:, 1:, None], view.own * shown[:, :1])
