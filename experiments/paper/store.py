"""Finished stages on disk, so that experiments share them and a stopped run goes on from the last one."""

import hashlib
import shutil
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from flax.serialization import msgpack_restore, msgpack_serialize

import snapjax
from snapjax.errors import SnapjaxError
from snapjax.io.disk import atomic_write


def digest(*parts: object) -> str:
    """A name for whatever follows from these arrays and settings."""
    total = hashlib.sha256()
    for part in parts:
        total.update(np.ascontiguousarray(part).data if isinstance(part, np.ndarray) else repr(part).encode())
    return total.hexdigest()[:20]


@cache
def _code() -> str:
    """Editing the networks, their training or their scoring must not bring back results of the old code."""
    package = Path(snapjax.__file__).parent
    folders = Path(__file__).parent, package / "geometry", package / "nn", package / "training"
    files = [path for folder in folders for path in sorted(folder.glob("*.py"))]
    return digest(*(path.read_bytes() for path in files))


def remember(folder: Path, name: str, compute: Callable[[Path], Any]) -> Any:
    """The tree of arrays that `compute` gives, computed once. It is passed a folder for its checkpoints."""
    path = folder / "stages" / _code() / f"{name}.msgpack"
    if not path.exists():
        checkpoints = path.with_suffix(".checkpoints")
        stored = msgpack_serialize({"value": compute(checkpoints)})
        with atomic_write(path) as file:
            file.write(stored)
        shutil.rmtree(checkpoints, ignore_errors=True)
    try:
        return msgpack_restore(path.read_bytes())["value"]
    except ValueError as error:
        raise SnapjaxError(f"{path}: damaged. Remove it to compute that stage again") from error
