"""The paper preset's losses. Each draws, cuts and augments its own batch on the device."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from snapjax.geometry.augment import Augmentation, augment
from snapjax.geometry.cuts import random_part, thin
from snapjax.training.contrast import part_pairs, smoothed_cross_entropy
from snapjax.training.sharding import shard_batch


class Pool(NamedTuple):
    """The clouds that batches are drawn from."""

    clouds: Float[Array, "clouds points 3"]
    labels: Int[Array, " clouds"]
    filled: Int[Array, ""]
    """Rows past this are padding, so that pools of different sizes share one compiled step."""


@dataclass(frozen=True)
class ViewLoss:
    network: nn.Module
    batch: int
    points: int
    """In each view of a cloud."""
    augmentation: Augmentation
    stretch: float = 1.0
    """Each axis of a view grows or shrinks by up to this factor."""

    def _views(
        self, key: PRNGKeyArray, clouds: Float[Array, "views all 3"], draw: Callable
    ) -> Float[Array, "views points 3"]:
        draw_keys, augment_keys = jax.random.split(key, (2, len(clouds)))
        drawn = jax.vmap(partial(draw, size=self.points))(draw_keys, shard_batch(clouds))
        powers = jax.random.uniform(jax.random.fold_in(key, 2 * len(clouds)), (len(clouds), 1, 3), minval=-1, maxval=1)
        return jax.vmap(partial(augment, limits=self.augmentation))(augment_keys, drawn * self.stretch**powers)

    def _rows(self, key: PRNGKeyArray, pool: Pool) -> Int[Array, " batch"]:
        return jax.random.randint(key, (self.batch,), 0, pool.filled)

    def _parts(self, key: PRNGKeyArray, pool: Pool) -> Float[Array, "parts points 3"]:
        """Two parts of each snapshot, side by side."""
        rows_key, views_key = jax.random.split(key)
        return self._views(views_key, pool.clouds[jnp.repeat(self._rows(rows_key, pool), 2)], random_part)

    def _apply(self, variables: dict[str, Any], key: PRNGKeyArray, *inputs: Any) -> Any:
        return self.network.apply(variables, *inputs, train=True, rngs={"dropout": key}, mutable=["batch_stats"])


class PairLoss(ViewLoss):
    """ContrastNet's: are these two parts from one snapshot?"""

    def __call__(self, variables: dict[str, Any], pool: Pool, key: PRNGKeyArray) -> tuple[Float[Array, ""], Any]:
        parts_key, dropout_key = jax.random.split(key)
        pairs, same = part_pairs(self.batch)
        logits, updated = self._apply(variables, dropout_key, self._parts(parts_key, pool), pairs)
        return smoothed_cross_entropy(logits, same), updated


class LabelLoss(ViewLoss):
    """ClusterNet's, on pseudo-labels, and the supervised baseline's, on true ones."""

    def __call__(self, variables: dict[str, Any], pool: Pool, key: PRNGKeyArray) -> tuple[Float[Array, ""], Any]:
        rows_key, views_key, dropout_key = jax.random.split(key, 3)
        rows = self._rows(rows_key, pool)
        logits, updated = self._apply(variables, dropout_key, self._views(views_key, pool.clouds[rows], thin))
        return smoothed_cross_entropy(logits, pool.labels[rows]), updated
