"""The paper preset's optimiser."""

from functools import cache
from typing import Any

import jax
import optax
from jaxtyping import Array


@cache  # One object for equal settings, so that the training step is compiled once.
def adam(learning_rate: float, anneal: bool, period: int, offset_rate: float) -> optax.GradientTransformation:
    """In each `period` of steps the rate falls to 0.7 times itself or, with `anneal`, to 0."""
    if anneal:
        schedule = optax.cosine_decay_schedule(learning_rate, period)
    else:
        schedule = optax.exponential_decay(learning_rate, period, 0.7, staircase=True, end_value=learning_rate / 100)
    return optax.chain(optax.adam(schedule), optax.stateless(lambda updates, _: _hasten_offsets(updates, offset_rate)))


def _hasten_offsets(updates: Any, rate: float) -> Any:
    """Scale the steps of the weights that read `neighbour - centre` in DGCNN's first layer.

    In the unit sphere those offsets are about a tenth of the positions, and they alone show a surface's texture.
    At the common rate, a short schedule ends before their weights have grown enough to matter.
    """

    def scaled(path: tuple, update: Array) -> Array:
        is_first_layer = jax.tree_util.keystr(path, simple=True, separator="/") == "encoder/edge_0/linear/kernel"
        return update.at[len(update) // 2 :].multiply(rate) if is_first_layer else update

    return jax.tree.map_with_path(scaled, updates)
