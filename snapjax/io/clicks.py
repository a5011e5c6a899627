"""Writing click files: the places to label next, and the labelling page's changes to a user's own file."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np
from jaxtyping import Float64

from snapjax.errors import SnapjaxError
from snapjax.io.classes import parse_code
from snapjax.io.disk import reading, writing
from snapjax.io.fields import AXES
from snapjax.io.text.dialect import Dialect, as_text, write_csv
from snapjax.io.text.layout import Layout, sniff


def write_places(path: Path | str, xyz: Float64[np.ndarray, "places 3"], classes: Sequence[str] | None = None) -> None:
    """A CSV of x, y, z and class, in the scan's own coordinates. Without `classes`, that column is left to fill in."""
    rows = zip(xyz, [""] * len(xyz) if classes is None else classes, strict=True)
    write_csv(path, [[*AXES, "class"], *([*map(Dialect().number, place), name] for place, name in rows)])


def append_click(path: Path | str, xyz: Sequence[float] | Float64[np.ndarray, " 3"], name: str | int) -> None:
    """Add a row in the file's own columns and dialect, and return once it is on disk. A blank name is "cannot tell"."""
    path, name = Path(path), " ".join(str(name).split())
    parse_code(name, str(path))  # or the file could not be read again
    with reading(path):
        if not path.exists() or not path.read_text(encoding="utf-8-sig").strip():
            return write_places(path, np.array([xyz], float), [name])
    layout, old = _open_clicks(path)
    if layout.claimed is not None:
        raise SnapjaxError(f"{path}: is not a click file: it has a count line, which a new row would make wrong")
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


def with_class(path: Path, lines: Iterable[int], text: str) -> bytes:
    """The file's content, with `text` as the class of the rows that start on these lines, and no other byte changed."""
    layout, content = _open_clicks(path)
    row = _up_to_cell(layout.dialect.delimiter, layout.index_of("class"), len(layout.names))
    starts = [0, *accumulate(map(len, content.splitlines(keepends=True)))]
    kept, end = [], 0
    for line in sorted(lines):
        if found := row.match(content, starts[line - 1]):
            kept.append(content[end : found.start(1)])
            end = found.end(1)
    return layout.dialect.join([as_text(text)]).encode().join([*kept, content[end:]])


def _open_clicks(path: Path) -> tuple[Layout, bytes]:
    with reading(path):
        if "class" not in (layout := sniff(path)).roles:
            raise SnapjaxError(f"{path}: is not a click file, whose header names x, y, z and class")
        return layout, path.read_bytes()


def _up_to_cell(delimiter: str, column: int, columns: int) -> re.Pattern[bytes]:
    """Matches a row from its start, with this column's cell as the group. A quoted cell may run over several lines."""
    spaced = delimiter == " "
    padding, marks = ("[ \t]*+", " \t") if spaced else (" *+", re.escape(delimiter))
    quoted = '(?:"(?:[^"]|"")*+")?+'
    # Between spaces, a class in the last column takes the rest of the line.
    ends = "" if spaced and column == columns - 1 else marks
    before = f"(?:{padding}{quoted}[^{marks}\r\n]*+[{marks}]){{{column}}}"
    return re.compile(f"{before}{padding}({quoted}[^{ends}\r\n]*)".encode())
