"""The `snapjax` command. Results go to stdout; progress, notes and the one message of a failure go to stderr."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from snapjax import heap
from snapjax.app.cli.arguments import parse
from snapjax.errors import SnapjaxError

INTERRUPTED = 130


def main(words: Sequence[str] | None = None) -> int:
    arguments = parse(words)
    if words is None:
        _prepare_process()
    from snapjax.app.cli import commands, device, terminal

    try:
        with terminal.reporting() as shown, device.on_device(arguments, shown) as progress:
            getattr(commands, arguments.command)(arguments, progress)
    except KeyboardInterrupt:
        print("snapjax: interrupted. The same command carries on from here.", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        return 1
    except (SnapjaxError, OSError) as error:
        print(f"snapjax: {error}", file=sys.stderr)
        return 1
    except MemoryError:
        print("snapjax: out of memory. A lower --piece-points needs less.", file=sys.stderr)
        return 1
    return 0


def _prepare_process() -> None:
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
        caches = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or Path.home() / ".cache"
        (compiled := Path(caches, "snapjax", "compiled")).mkdir(parents=True, exist_ok=True)
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(compiled))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
