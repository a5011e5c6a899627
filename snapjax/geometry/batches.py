"""Work on a batch of clouds, laid out to suit the device."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.sharding import PartitionSpec

CPU_BYTES = 2**18
"""A CPU takes clouds one at a time, so that they stay in cache, unless several fit in this much."""
ACCELERATOR_BYTES = 2**30


def on_each_device(function: Callable[..., Any], *batched: jax.Array, shared: tuple = ()) -> Any:
    """`function(*batched, *shared)`, for a function that treats the clouds of a batch separately.

    Each device works on its own share of the batch. Left to itself, XLA would gather all of it on every device.
    """
    mesh = jax.sharding.get_abstract_mesh()
    if mesh.size <= 1 or mesh.manual_axes:
        return function(*batched, *shared)
    split = PartitionSpec(mesh.axis_names)
    specs = (split,) * len(batched) + (PartitionSpec(),) * len(shared)
    spread = jax.shard_map(function, in_specs=specs, out_specs=split, check_vma=False)
    result = spread(*(pad_rows(array, mesh.size) for array in batched), *shared)
    return jax.tree.map(lambda leaf: leaf[: len(batched[0])], result)


def map_clouds(function: Callable[..., Any], *batched: jax.Array, shared: tuple = (), cloud_bytes: int) -> Any:
    """`function(*one_row_of_each, *shared)` for every row, where one call needs `cloud_bytes` of temporaries."""

    def local(*arguments: Any) -> Any:
        rows, constants = arguments[: len(batched)], arguments[len(batched) :]

        def within(budget: int) -> Callable[[], Any]:
            return lambda: map_in_chunks(lambda *row: function(*row, *constants), rows, budget // cloud_bytes)

        return jax.lax.platform_dependent(cpu=within(CPU_BYTES), default=within(ACCELERATOR_BYTES))

    return on_each_device(local, *batched, shared=shared)


def map_in_chunks(function: Callable[..., Any], batched: tuple[jax.Array, ...], most: int) -> Any:
    """Map `function` over the rows, at `most` of them at a time."""
    count = len(batched[0])
    if count == 1:
        return jax.tree.map(lambda leaf: leaf[None], function(*(array[0] for array in batched)))
    if most <= 1:
        return jax.lax.map(lambda row: function(*row), batched)
    # Padding to equal chunks compiles the function once, where a remainder would compile it twice.
    chunks = -(-count // most)
    size = -(-count // chunks)
    result = jax.lax.map(lambda row: function(*row), [pad_rows(array, size) for array in batched], batch_size=size)
    return jax.tree.map(lambda leaf: leaf[:count], result)


def padded_size(count: int) -> int:
    """The next power of 2, so that tables of all sizes share a few compilations."""
    return 2 ** count.bit_length()


def pad_rows(array: jax.Array, multiple: int) -> jax.Array:
    """The array with rows of zeros added, up to a multiple."""
    extra = -len(array) % multiple
    return jnp.pad(array, [(0, extra)] + [(0, 0)] * (array.ndim - 1)) if extra else array


def rows_of(array: jax.Array, rows: jax.Array) -> jax.Array:
    """`array[rows]` for rows known to be in range. Without the checks, a CPU vectorises the gather."""
    return array.at[rows].get(mode="promise_in_bounds", wrap_negative_indices=False)


def add_to_rows(array: jax.Array, rows: jax.Array, values: jax.Array) -> jax.Array:
    """The transpose of `rows_of`, added to `array`."""
    return array.at[rows].add(values, mode="promise_in_bounds", wrap_negative_indices=False)
