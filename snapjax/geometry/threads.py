"""Host work on every core. NumPy releases the interpreter's lock, so threads are enough."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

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
