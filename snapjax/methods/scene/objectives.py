"""The `scene` preset's two objectives.

Contrast matches parts of an anchor's snapshots with the snapshots of a partner nearby on the same surface.
Cluster training then visits every KMeans++ cluster equally often, so that rare things get room in the features.
Throughout, the network also restores what was cut and hidden: without that, it forgets details that classes need.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Float16, Float32, Int, PRNGKeyArray

from snapjax.errors import SnapjaxError
from snapjax.geometry.shape import SHAPE_WIDTH, describe_shape
from snapjax.nn.scene import Graph, PretextOutputs, SceneNet, View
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
    patches: Graph | None = None
    """For a `GraphEncoder`: a stack of graphs, which hold equal runs of the pairs. See `graphs.cut_patch`."""


class Step(NamedTuple):
    """What an objective sees of one training step. Axis 0 parts the anchors from their partners."""

    features: Float[Array, "2 pairs width"]
    """The encoder's result, from views with parts cut off and scales hidden."""
    projection: Float[Array, "2 pairs 64"]
    cluster_scores: Float[Array, "2 pairs clusters"]
    restored: Float[Array, "2 pairs numbers"]
    """These three come from linear layers on the features, which are dropped after training."""
    whole: Float[Array, "2 pairs numbers"]
    """`View.flat` of the views before anything was cut or hidden."""
    clusters: Int[Array, " pairs"]
    """Each pair's cluster, or -1 before KMeans++: both stages run one compiled program."""
    key: PRNGKeyArray


Objective = Callable[[Step], Float[Array, ""]]


def default_objective(step: Step) -> Float[Array, ""]:
    loss = batch_contrast(step.projection[0], step.projection[1], TEMPERATURE)
    loss += WHOLE_WEIGHT * jnp.mean((jax.lax.collapse(step.restored - step.whole, 0, 2)) ** 2)
    cluster_loss = smoothed_cross_entropy(jax.lax.collapse(step.cluster_scores, 0, 2), jnp.tile(step.clusters, 2))
    return loss + (step.clusters[0] >= 0) * cluster_loss


@dataclass(frozen=True)
class SceneLoss:
    """A `training.loop.Loss`. It is a value, so that equal losses share one compilation."""

    network: SceneNet
    objective: Objective = default_objective

    def __call__(self, variables: dict[str, Any], pairs: Pairs, key: PRNGKeyArray) -> tuple[Float[Array, ""], Any]:
        rows_key, cut_key, hide_key, dropout_key = jax.random.split(key, 4)
        rows, graph = _draw_batch(rows_key, pairs)
        anchors, partners = jax.tree.map(lambda x: x[rows].astype(jnp.float32), (pairs.anchors, pairs.partners))
        views = _join(cut_parts(cut_key, anchors, pairs, rows), partners)
        outputs: PretextOutputs
        outputs, state = self.network.apply(  # type: ignore[assignment]
            variables,
            shard_batch(hide_scales(hide_key, views)),
            *graph,
            train=True,
            rngs={"dropout": dropout_key},
            mutable=["batch_stats"],
        )
        features, projection, scores, restored, whole = (
            each.reshape(2, BATCH, -1) for each in (*outputs, _join(anchors, partners).flat())
        )
        clusters = jnp.asarray(pairs.clusters)[rows]
        loss = self.objective(Step(features, projection, scores, restored, whole, clusters, jax.random.fold_in(key, 4)))
        if getattr(loss, "shape", None) != ():
            raise SnapjaxError(f"An objective must give one number, computed with JAX, not {loss!r}")
        return loss, state


def _draw_batch(key: PRNGKeyArray, pairs: Pairs) -> tuple[Int[Array, " batch"], tuple[Graph, ...]]:
    """Rows of the pairs and, if there are patches, the one that holds them all."""
    schedule = jnp.asarray(pairs.schedule)
    if pairs.patches is None:
        return shard_batch(schedule[jax.random.randint(key, (BATCH,), 0, len(schedule))]), ()
    (count, _, run), (patch_key, rows_key) = pairs.patches.anchors.shape, jax.random.split(key)
    patch = jax.random.randint(patch_key, (), 0, count)
    rows = shard_batch(schedule[patch * run + jax.random.randint(rows_key, (BATCH,), 0, run)])
    levels, ends = jax.tree.map(lambda stack: jnp.asarray(stack)[patch], pairs.patches)
    return rows, (Graph(levels, ends[:, rows % run].ravel()),)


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
