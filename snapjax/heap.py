"""Keeping glibc's heap small. Other C libraries are left as they are."""

import ctypes
import sys

M_ARENA_MAX = -8


def return_freed_memory() -> None:
    """glibc keeps the gaps that earlier work left in its heap, and over dozens of chunks they add up."""
    _call("malloc_trim", 0)


def share_among_threads() -> None:
    """By default each thread has a heap of its own, and cannot reuse what another has freed."""
    _call("mallopt", M_ARENA_MAX, 1)


def _call(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), name):
        getattr(libc, name)(*arguments)
