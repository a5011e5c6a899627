"""Host work on every core: the core's only threads. NumPy releases the interpreter's lock, so they are enough."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from importlib import import_module
from typing import Any

THREADS = min(os.process_cpu_count() or 1, 16)


def stream_in_threads[Job, Result](
    work: Callable[[Job], Result], jobs: Iterable[Job], threads: int = THREADS, ahead: int = 4 * THREADS
) -> Iterator[Result]:
    """The results in order. Jobs are drawn only a few ahead, so they need never all be in memory."""
    running: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for job in jobs:
            running.append(pool.submit(work, job))
            if len(running) > ahead:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def in_threads[Job, Result](work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    return list(stream_in_threads(work, jobs))


def together(*works: Callable[[], Any]) -> list[Any]:
    """The results of unlike works that run side by side. None may use the device, which is chosen by thread."""
    return in_threads(lambda work: work(), works)


def while_jax_loads[Result](work: Callable[[], Result], then: Callable[[], object] | None = None) -> Result:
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
