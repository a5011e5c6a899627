"""Supervised training of the U-Net. A real scan's class stands for a set of kinds, and any of them is right."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax.traverse_util import flatten_dict
from jaxtyping import Array, Float, Int, PRNGKeyArray

from snapjax.geometry.batches import rows_of
from snapjax.nn.unet import UNet
from snapjax.pretrained.batches import Batches
from snapjax.pretrained.classes import STANDARD, mask
from snapjax.pretrained.examples import Example
from snapjax.pretrained.feed import parallel_feed
from snapjax.pretrained.inputs import VERSION
from snapjax.pretrained.network import Network
from snapjax.progress import Progress, silent
from snapjax.simulation.kinds import Kind
from snapjax.training.loop import train
from snapjax.training.sharding import shard_batch

RATE, FINE_TUNING_RATE = 4e-3, 1.5e-3
KIND_SHARE = 0.3
"""Of the loss. The rest asks only for the right standard class, which matters more."""
TWIN_WEIGHT = 10.0
"""Of the loss that asks for the same answer at any heading. It joins in fine-tuning, once there are answers."""
_RARE = {
    Kind.WIRE: 4, Kind.TOWER: 3, Kind.POLE: 3, Kind.SIGN: 3, Kind.PERSON: 3, Kind.NOISE: 3, Kind.RAIL: 2,
    Kind.BRIDGE: 1.5, Kind.CLUTTER: 1.5, Kind.VEHICLE: 1.5, Kind.FACADE: 1.5, Kind.TRUNK: 1.5,
}  # fmt: skip
WEIGHTS = np.array([_RARE.get(kind, 1) for kind in Kind], np.float32)
_SAME_CLASS = np.eye(len(Kind), dtype=np.float32) + sum(np.outer(mask(t.kinds), mask(t.kinds)) for t in STANDARD)


@dataclass(frozen=True)
class SetLoss:
    network: UNet
    twin_weight: float = TWIN_WEIGHT

    def __call__(self, variables: dict[str, Any], batch: Example, key: PRNGKeyArray) -> tuple[Float[Array, ""], dict]:
        levels, labels, twins = shard_batch(batch)
        scores: Any = self.network.apply(variables, levels)[1]
        wrong = set_loss(scores.reshape(-1, len(Kind)), labels.ravel())
        return wrong + self.twin_weight * jax.vmap(twin_loss)(scores, labels, twins).mean(), {}


def twin_loss(
    scores: Float[Array, "anchors kinds"], labels: Int[Any, " anchors"], twins: Int[Any, " anchors"]
) -> Float[Array, ""]:
    """The mean symmetric divergence between twins. Twins of unlike labels straddle a border, and may differ."""
    logs = jax.nn.log_softmax(scores)
    others = rows_of(logs, twins)
    divergence = ((jnp.exp(logs) - jnp.exp(others)) * (logs - others)).sum(axis=1) / 2
    return jnp.where(labels == rows_of(labels, twins), divergence, 0).mean()


def set_loss(scores: Float[Array, "anchors kinds"], labels: Int[Array | np.ndarray, " anchors"]) -> Float[Array, ""]:
    """The weighted mean of minus the log probability of each label's set of kinds."""
    allowed = (labels[:, None] >> jnp.arange(len(Kind)) & 1).astype(jnp.float32)
    chances, counts = jax.nn.softmax(scores), allowed.sum(axis=1)
    weights = allowed @ WEIGHTS / jnp.maximum(counts, 1) * jnp.where(counts > 5, 0.6, 1)
    sets = allowed, jnp.minimum(allowed @ _SAME_CLASS, 1)
    # The floor bounds what one wrong label can cost.
    of_kind, of_class = (jnp.log((chances * each).sum(axis=1) + 1e-4) for each in sets)
    return -(weights * (KIND_SHARE * of_kind + (1 - KIND_SHARE) * of_class)).sum() / len(labels)


def optimiser(steps: int, top_rate: float) -> optax.GradientTransformation:
    """Muon, at a steady rate that falls to nothing over the last 60% of the steps."""

    def rate(step: Any) -> Any:
        return top_rate * jnp.minimum(jnp.minimum((step + 1) / min(200, steps / 5), 1), (1 - step / steps) / 0.6)

    return optax.chain(optax.clip_by_global_norm(1), optax.contrib.muon(rate, weight_decay=0.05, consistent_rms=0.2))


def export(unet: UNet, variables: dict[str, Any], batches: Batches) -> Network:
    """The weights in half precision, with the centre and scale of their features on a few batches."""
    apply: Any = jax.jit(unet.apply)
    seen = (batches(step) for step in range(10))
    features = np.concatenate([np.asarray(apply(variables, levels)[0])[labels > 0] for levels, labels, _ in seen])
    arrays = {name: np.asarray(values, np.float16) for name, values in flatten_dict(variables, sep="/").items()}
    arrays |= {"centre": features.mean(axis=0), "scale": np.array(np.sqrt(features.var(axis=0).sum() + 1e-6))}
    fields = {"classes": unet.classes, "widths": [*unet.widths], "depths": [*unet.depths], "features": unet.features}
    return Network({"inputs": VERSION, "unet": fields}, arrays)


def pretrain(
    network: UNet,
    batches: Batches,
    steps: int,
    start: dict[str, Any] | None = None,
    checkpoints: Path | None = None,
    progress: Progress = silent,
    workers: int = 1,
) -> tuple[dict[str, Any], list[float]]:
    """The trained variables and the loss curve. It resumes from `checkpoints`, and fine-tunes `start`."""
    key = jax.random.key(batches.seed)
    options: dict[str, Any] = {"stage": "pretraining", "checkpoints": checkpoints, "progress": progress}
    with parallel_feed(batches, workers) as feed:
        variables = start or jax.jit(network.init)(key, replace(batches, first=1, rows=1)(0).levels)
        loss, rate = (SetLoss(network), FINE_TUNING_RATE) if start else (SetLoss(network, twin_weight=0), RATE)
        return train(loss, variables, feed, optimiser(steps, rate), steps=steps, key=key, **options)
