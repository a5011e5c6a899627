"""Running a command on the chosen device, and saying which that is."""

import logging
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache

from snapjax.devices import describe_devices, use_cpu_alone, use_device
from snapjax.progress import Progress

log = logging.getLogger(__name__)


@contextmanager
def on_device(given: Namespace, progress: Progress) -> Iterator[Progress]:
    """The device is named when computing starts. Asking sooner would keep the host waiting for JAX's import."""
    if "device" not in given:
        yield progress
        return

    @cache
    def announce() -> None:
        log.info("Device: %s", describe_devices())

    def report(stage: str, done: int, total: int) -> None:
        if stage not in ("reading", "noise", "triangulating", "writing"):
            announce()
        progress(stage, done, total)

    if given.device == "cpu":
        use_cpu_alone()
    with use_device(given.device) if given.device else nullcontext():
        yield report
