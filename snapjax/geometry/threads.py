"""Host work on every core: the core's only threads. NumPy releases the interpreter's lock, so they are enough."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from importlib import import_module
from typing import Any, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

THREADS = min(os.cpu_count() or 1, 16)


def stream_in_threads(work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """The results in order. Jobs are drawn only a few ahead, so they need never all be in memory."""
    running: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(THREADS) as pool:
        for job in jobs:
            running.append(pool.submit(work, job))
            if len(running) > 4 * THREADS:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def in_threads(work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    return list(stream_in_threads(work, jobs))


def together(*works: Callable[[], Any]) -> list[Any]:
    """The results of unlike works that run side by side. None may use the device, which is chosen by thread."""
    return in_threads(lambda work: work(), works)


def while_jax_loads(work: Callable[[], Result], then: Callable[[], object] | None = None) -> Result:
    """JAX and Flax take a second to import, in which `work` can run if it imports nothing.

    So that this gains anything, modules that load a model or read a scan import JAX only inside functions.
    `then` runs beside it too, on this thread, once they are loaded.
    """
    with ThreadPoolExecutor(1) as aside:
        result = aside.submit(work)
        import_module("flax.linen")
        if then:
            then()
        return result.result()
