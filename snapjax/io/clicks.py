"""Writing click files: the places to label next, and one click at a time from the labelling page."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from jaxtyping import Float64

from snapjax.errors import SnapjaxError
from snapjax.io.classes import parse_code
from snapjax.io.disk import atomic_write, reading, writing
from snapjax.io.fields import AXES
from snapjax.io.text.dialect import Dialect, as_text

if TYPE_CHECKING:
    from snapjax.io.text.reader import TextSource

Position = Sequence[float] | Float64[np.ndarray, " 3"]


def write_places(path: Path | str, xyz: Float64[np.ndarray, "places 3"], classes: Sequence[str] | None = None) -> None:
    """A CSV of x, y, z and class, in the scan's own coordinates. Without `classes`, that column is left to fill in."""
    dialect = Dialect()
    rows = zip(xyz, [""] * len(xyz) if classes is None else classes, strict=True)
    lines = (dialect.join([*map(dialect.number, place), as_text(name)]) for place, name in rows)
    with atomic_write(path) as file:
        file.write("\n".join(["x,y,z,class", *lines, ""]).encode())


def append_click(path: Path | str, xyz: Position, name: str | int) -> None:
    """Add a row in the file's own columns and dialect, and return once it is on disk. A blank name is "cannot tell"."""
    path, name = Path(path), " ".join(str(name).split())
    try:
        parse_code(name)
    except ValueError as error:  # or the file could not be read again
        raise SnapjaxError(f"{path}: {error}") from None
    with reading(path):
        if not path.exists() or not path.read_text(encoding="utf-8-sig").strip():
            return write_places(path, np.array([xyz], float), [name])
        layout, old = _open_clicks(path).layout, path.read_bytes()
    cells = {layout.roles[axis]: layout.dialect.number(value) for axis, value in zip(AXES, xyz, strict=True)}
    cells[layout.roles["class"]] = as_text(name)
    blank = "NA" if layout.dialect.delimiter == " " else ""
    row = layout.dialect.join(cells.get(column) or blank for column in layout.names).encode()
    newline = b"\r\n" if b"\r\n" in old else b"\r" if b"\r" in old else b"\n"
    with writing(path), path.open("ab", buffering=0) as file:
        try:
            added = (b"" if old.endswith((b"\n", b"\r")) else newline) + row + newline
            while added:
                added = added[file.write(added) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(len(old))  # half a row would read as a click somewhere else
            raise


def _open_clicks(path: Path) -> "TextSource":
    from snapjax.io.text.reader import TextSource

    source = TextSource(path)
    if "class" not in source.layout.roles or source.layout.claimed is not None:
        raise SnapjaxError(f"{path}: is not a click file, whose header names x, y, z and class")
    return source
