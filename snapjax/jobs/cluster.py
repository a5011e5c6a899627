"""Running one function on many items on a dask.distributed cluster."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from snapjax.errors import SnapjaxError

if TYPE_CHECKING:
    from distributed import Client

SECONDS_TO_CONNECT = 10
SECONDS_FOR_A_WORKER = 60

Spread = Callable[[Callable[[int], Any], Sequence[int]], Iterator[tuple[int, Any]]]
"""Yields each item with the function's result, or with the SnapjaxError that stopped it, as they finish."""


@contextmanager
def connect(address: str) -> Iterator[Spread]:
    try:
        import distributed
    except ImportError:
        raise SnapjaxError('--scheduler needs the dask extra: pip install "dask[distributed]"') from None
    try:
        client = distributed.Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SnapjaxError(f"{address}: no dask scheduler answers there ({error})") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=SECONDS_FOR_A_WORKER)
        except TimeoutError:
            raise SnapjaxError(f"{address}: no worker joined this scheduler in {SECONDS_FOR_A_WORKER} s") from None
        yield partial(_spread, client)


def _spread(client: "Client", function: Callable[[int], Any], items: Sequence[int]) -> Iterator[tuple[int, Any]]:
    import cloudpickle
    import distributed

    # As a task's result, the function is sent once, and the scheduler can make it again if its worker dies.
    shared = client.submit(bytes, cloudpickle.dumps(function), pure=False)
    futures = {client.submit(_call, shared, item, key=f"snapjax-{item}-{shared.key}"): item for item in items}
    for future in distributed.as_completed(futures, loop=client.loop):
        try:
            yield futures[future], future.result()
        except SnapjaxError as error:
            yield futures[future], error
        except distributed.KilledWorker:
            yield futures[future], SnapjaxError("every worker that tried it died, perhaps for lack of memory")
        except distributed.client.CancelledError:
            yield futures[future], SnapjaxError("the connection to the scheduler was lost")


def _call(pickled: bytes, item: int) -> Any:
    # Each task gets its own copy, since a worker's threads would otherwise share open files and caches.
    return pickle.loads(pickled)(item)
