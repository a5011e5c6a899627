"""Batches from many processes. An accelerator takes them far faster than one core can simulate and pack them."""

import math
import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import jax
import numpy as np
from threadpoolctl import threadpool_limits

from snapjax.devices import use_cpu_alone
from snapjax.pretrained.batches import Batches
from snapjax.pretrained.examples import Example

AHEAD = 6
"""Batches that each worker keeps ready, because a world may take seconds to simulate."""

_worker: dict[str, Any] = {}


@contextmanager
def parallel_feed(batches: Batches, workers: int) -> Iterator[Callable[[int], Example]]:
    """A function from a step's number to its batch, which is quick when the steps come in order.

    The workers take turns, each with its own examples. So the batches depend on their number, and on no timing.
    """
    if workers == 1:
        yield batches
        return
    context, slots = multiprocessing.get_context("spawn"), workers * AHEAD
    shapes = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype), replace(batches, first=1)(0))
    # Through a pipe, a batch would take longer than its step.
    memory = jax.tree.map(lambda leaf: context.RawArray("b", slots * leaf.size * leaf.dtype.itemsize), shapes)
    shelf, ordered = _shelf(memory, shapes), dict[int, Future[None]]()

    def feed(step: int) -> Example:
        for later in range(step, step + slots):
            if later not in ordered:
                ordered[later] = pools[later % workers].submit(_make, later // workers, later % slots)
        ordered.pop(step).result()
        return jax.tree.map(lambda leaf: leaf[step % slots].copy(), shelf)

    with ExitStack() as stack:
        pools = [ProcessPoolExecutor(1, context, _start, (memory, shapes)) for _ in range(workers)]
        for number, pool in enumerate(pools):
            stack.callback(pool.shutdown, cancel_futures=True)
            first, most = (math.ceil(count / workers) for count in (batches.first, batches.most))
            pool.submit(_take, replace(batches, seed=batches.seed * workers + number, first=first, most=most))
        yield feed


def _shelf(memory: Example, shapes: Example) -> Example:
    return jax.tree.map(lambda raw, leaf: np.frombuffer(raw, leaf.dtype).reshape(-1, *leaf.shape), memory, shapes)


def _start(memory: Example, shapes: Example) -> None:
    use_cpu_alone()
    threadpool_limits(1)
    _worker["shelf"] = _shelf(memory, shapes)


def _take(batches: Batches) -> None:
    _worker["batches"] = batches


def _make(step: int, slot: int) -> None:
    jax.tree.map(lambda leaf, made: np.copyto(leaf[slot], made), _worker["shelf"], _worker["batches"](step))
