"""Changing the class of some rows of a click file, and no other byte of it."""

import re
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path

from snapjax.errors import SnapjaxError
from snapjax.io.disk import reading
from snapjax.io.text.dialect import as_text
from snapjax.io.text.layout import sniff


def with_class(path: Path, lines: Iterable[int], text: str) -> bytes:
    """The file's content, with `text` as the class of the rows that start on these lines, counted from 1."""
    with reading(path):
        layout, content = sniff(path), path.read_bytes()
    if "class" not in layout.roles:
        raise SnapjaxError(f"{path}: has no column named class")
    row = _up_to_cell(layout.dialect.delimiter, layout.names.index(layout.roles["class"]), len(layout.names))
    starts = [0, *accumulate(map(len, content.splitlines(keepends=True)))]
    kept, end = [], 0
    for line in sorted(lines):
        if found := row.match(content, starts[line - 1]):
            kept.append(content[end : found.start(1)])
            end = found.end(1)
    return layout.dialect.join([as_text(text)]).encode().join([*kept, content[end:]])


def _up_to_cell(delimiter: str, column: int, columns: int) -> re.Pattern[bytes]:
    """Matches a row from its start, with this column's cell as the group. A quoted cell may run over several lines."""
    spaced = delimiter == " "
    padding, marks = ("[ \t]*+", " \t") if spaced else (" *+", re.escape(delimiter))
    quoted = '(?:"(?:[^"]|"")*+")?+'
    # Between spaces, a class in the last column takes the rest of the line.
    ends = "" if spaced and column == columns - 1 else marks
    before = f"(?:{padding}{quoted}[^{marks}\r\n]*+[{marks}]){{{column}}}"
    return re.compile(f"{before}{padding}({quoted}[^{ends}\r\n]*)".encode())
