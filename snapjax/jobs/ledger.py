"""A record of each file that snapjax wrote, so that it can tell its own work from the user's, and done from stale.

The record of `out/a.laz` is `out/.snapjax/a.laz.json`. With one for each file, workers never write to the same one.
"""

import json
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from snapjax.errors import SnapjaxError
from snapjax.io import atomic_write, check_writable
from snapjax.survey.tiles import file_digest


def check_replaceable(path: Path, inputs: Iterable[Path] = (), overwrite: bool = False) -> None:
    """Raise unless `path` can be written without the loss of anything but our own unedited work."""
    check_writable(path, inputs, overwrite=True)
    if not overwrite and path.exists() and _recipe_of(path) is None:
        why = "was changed since snapjax wrote it" if _read(path) else "already exists, and snapjax did not write it"
        raise SnapjaxError(f"{path}: {why}. Choose another name, or pass --overwrite")


def is_current(path: Path, recipe: str) -> bool:
    """Whether `path` is as we wrote it, from the inputs that `recipe` stands for."""
    return recipe in _read(path).values() and path.is_file() and _recipe_of(path) == recipe


def recorder(path: Path, overwrite: bool = False, recipe: str = "") -> Callable[[Path], None]:
    """What `atomic_write` should call before it renames a finished file to `path`."""

    def record(finished: Path) -> None:
        check_replaceable(path, overwrite=overwrite)  # the user may have saved over it while we worked
        recorded = _read(path)
        # Until the rename the old file is still in place, and a kill must not make it look like the user's.
        old = file_digest(path) if recorded and path.exists() else None
        entries = {old: recorded[old]} if old in recorded else {}
        with atomic_write(_record_path(path)) as file:
            file.write(json.dumps(entries | {file_digest(finished): recipe}, indent=1).encode())

    return record


def write_recorded(path: Path, write: Callable[[Path], object], overwrite: bool = False) -> None:
    """Put at `path`, and on record, the small file that `write` makes."""
    content = _draft(path, write)
    if not (path.is_file() and path.read_bytes() == content):
        with atomic_write(path, recorder(path, overwrite)) as file:
            file.write(content)


def holds(path: Path, write: Callable[[Path], object]) -> bool:
    """Whether `path` already is what `write` would make."""
    return path.is_file() and path.read_bytes() == _draft(path, write)


def _draft(path: Path, write: Callable[[Path], object]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        write(draft := Path(folder, path.name))
        return draft.read_bytes()


def _record_path(path: Path) -> Path:
    return path.parent / ".snapjax" / f"{path.name}.json"


def _read(path: Path) -> dict[str, str]:
    """The recipe for each digest that the file may have. A record that is missing or damaged vouches for nothing."""
    try:
        return dict(json.loads(_record_path(path).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _recipe_of(path: Path) -> str | None:
    recorded = _read(path)
    return recorded.get(file_digest(path)) if recorded else None
