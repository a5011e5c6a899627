"""Sums and maxima over each point's neighbours, without storing a value per edge.

Rows are gathered one neighbour at a time, so that XLA fuses the gathers into whatever folds them.
"""

from collections.abc import Callable
from functools import wraps

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from snapjax.geometry.batches import add_to_rows, on_each_device, rows_of

Values = Float[Array, "points width"]
Graph = Int[Array, "k points"]


def over_batch(function: Callable[[Values, Graph], Array]) -> Callable[[Array, Array], Array]:
    """Apply a function of one graph to (batch, points, width) values and (batch, points, k) neighbours.

    The clouds are joined into one graph. Under `vmap`, the gathers would not fuse.
    """

    def joined(values: Array, neighbours: Array) -> Array:
        batch, points, k = neighbours.shape
        graph = (neighbours.astype(jnp.int32) + points * jnp.arange(batch)[:, None, None]).reshape(-1, k).T
        return function(values.reshape(batch * points, -1), graph).reshape(batch, points, -1)

    return jax.jit(wraps(function)(lambda values, neighbours: on_each_device(joined, values, neighbours)))


def _fold(step: Callable[[Array, Array], Array], start: Array, graph: Graph) -> Array:
    # Unrolled in full, the fold would be copied into each of its consumers, and the gathers stored to feed them.
    unroll = next(size for size in (5, 4, 3, 2, 1) if len(graph) % size == 0)
    return jax.lax.scan(lambda total, rows: (step(total, rows), None), start, graph, unroll=unroll)[0]


def _late_zeros(like: Array) -> Array:
    """Zeros that wait for `like`. XLA would fill every layer's plain zeros at the start, and hold them all."""
    return 0 * like


@jax.custom_vjp
def _sum(values: Values, graph: Graph) -> Values:
    return _fold(lambda total, rows: total + rows_of(values, rows), _late_zeros(values), graph)


def _sum_backward(graph: Graph, gradient: Values) -> tuple[Values, None]:
    return _fold(lambda total, rows: add_to_rows(total, rows, gradient), _late_zeros(gradient), graph), None


@jax.custom_vjp
def _max(values: Values, graph: Graph) -> Values:
    """The gradient goes to the winning neighbour alone."""
    return _fold(lambda best, rows: jnp.maximum(best, rows_of(values, rows)), rows_of(values, graph[0]), graph)


def _max_forward(values: Values, graph: Graph) -> tuple[Values, Int[Array, "points width"]]:
    best = _max(values, graph)

    def claim(winners: Array, rows: Array) -> Array:
        return jnp.where(rows_of(values, rows) == best, rows[:, None], winners)

    return best, _fold(claim, jnp.broadcast_to(graph[0][:, None], best.shape), graph)


def _max_backward(winners: Int[Array, "points width"], gradient: Values) -> tuple[Values, None]:
    cells = winners * gradient.shape[1] + jnp.arange(gradient.shape[1])
    return add_to_rows(_late_zeros(gradient).ravel(), cells.ravel(), gradient.ravel()).reshape(gradient.shape), None


_sum.defvjp(lambda values, graph: (_sum(values, graph), graph), _sum_backward)
_max.defvjp(_max_forward, _max_backward)

neighbour_sum = over_batch(_sum)
neighbour_max = over_batch(_max)
