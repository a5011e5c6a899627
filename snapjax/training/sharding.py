"""Data parallelism: every device holds the weights and the data, and works on its share of each batch.

After `jax.distributed.initialize`, the devices are those of all hosts, and every host must make the same calls.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from snapjax.devices import platform


@contextmanager
def all_devices() -> Iterator[NamedSharding]:
    """Spread the enclosed jitted calls over all devices. Yields the sharding that copies an array to each."""
    mesh = Mesh(np.array(jax.devices(platform())), ("batch",))
    with jax.set_mesh(mesh):
        yield NamedSharding(mesh, PartitionSpec())


def on_first_host(action: Callable[[], object]) -> None:
    """Let one host change a folder that all of them share, while the others wait."""
    _wait_for_all_hosts()
    if jax.process_index() == 0:
        action()
    _wait_for_all_hosts()


def _wait_for_all_hosts() -> None:
    if jax.process_count() > 1:
        multihost_utils.sync_global_devices("snapjax")


def replicate[Tree](tree: Tree, everywhere: NamedSharding) -> Tree:
    """Copy arrays that every host holds to every device."""
    return jax.tree.map(lambda leaf: jax.make_array_from_process_local_data(everywhere, np.asarray(leaf)), tree)


def shard_batch[Tree](batch: Tree) -> Tree:
    """Inside a jitted function, split the leading axis of every array over the devices."""
    mesh = jax.sharding.get_abstract_mesh()
    if mesh.size <= 1:
        return batch
    return jax.lax.with_sharding_constraint(batch, PartitionSpec(mesh.axis_names))


@cache  # One function for equal Flax modules, so that they share one compilation.
def inference(network: Any) -> Callable[[Any, Any], Any]:
    return partial(network.apply, train=False)


def map_batches(
    function: Callable[[Any, Any], jax.Array],
    shared: Any,
    rows: Any,
    batch_size: int,
    fetch: Callable[[Any], Any] = lambda rows: rows,
    to_host: bool = True,
) -> Iterator[Any]:
    """Yield `function(shared, batch)` for successive batches of `rows`, computed over all devices.

    `rows` is an array, or a tree of arrays of one length. The last batch is padded and its result trimmed, so a
    function that is the same object from call to call compiles once, however many rows there are.
    `fetch` makes the batch from its rows, on the host. Unless `to_host`, results stay on this host's first device.
    """
    count = len(jax.tree.leaves(rows)[0])
    with all_devices() as everywhere:
        shared = replicate(shared, everywhere)
    apply = jax.jit(_apply_to_batch, static_argnums=0, out_shardings=everywhere)

    def launch(start: int) -> jax.Array:
        chosen = np.minimum(np.arange(start, start + batch_size), count - 1)
        with all_devices():
            return apply(function, shared, replicate(fetch(jax.tree.map(lambda leaf: leaf[chosen], rows)), everywhere))

    # One batch is always in flight while the caller handles the one before.
    running = launch(0) if count else None
    for start in range(0, count, batch_size):
        result, running = running, launch(start + batch_size) if start + batch_size < count else None
        yield (np.asarray(result) if to_host else result.addressable_data(0))[: count - start]  # type: ignore[union-attr]


def _apply_to_batch(function: Callable[[Any, Any], jax.Array], shared: Any, batch: Any) -> jax.Array:
    return function(shared, shard_batch(batch))
