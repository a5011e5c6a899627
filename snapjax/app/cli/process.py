"""Tuning the command's own process."""

import atexit
import gc
import os
import re
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from snapjax import heap
from snapjax.app.cache import cache_folder

UNREADABLE_ENTRY = r"Error reading persistent compilation cache entry for '(.*?)'"


def prepare_process() -> None:
    """Settings that are for a program of our own to make, and not for a library inside someone else's."""
    atexit.register(gc.freeze)  # a last collection of all that JAX imported would take 0.3 s
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    sys.setswitchinterval(1e-4)  # or NumPy's threads would wait 5 ms after each call while JAX is imported
    heap.share_among_threads()
    # A thread that spins while it waits takes a core from one that works.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    for stream in (sys.stdout, sys.stderr):
        # A class or file name may not fit the console's encoding.
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    with suppress(OSError, RuntimeError):  # with no home to write in, each run compiles for itself
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache_folder("compiled")))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    _heal_compilation_cache()


def _heal_compilation_cache() -> None:
    """A kill or a full disk can cut an entry short. JAX then warns and compiles, but never writes over an entry."""
    show = warnings.showwarning

    def remove_or_show(message: Warning | str, *where: Any, **more: Any) -> None:
        if not (found := re.match(UNREADABLE_ENTRY, str(message))):
            return show(message, *where, **more)
        with suppress(OSError, KeyError):
            for entry in Path(os.environ["JAX_COMPILATION_CACHE_DIR"]).glob(f"{found[1]}-*-cache"):
                entry.unlink(missing_ok=True)

    warnings.filterwarnings("always", UNREADABLE_ENTRY)
    warnings.showwarning = remove_or_show
