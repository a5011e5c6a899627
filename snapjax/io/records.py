"""Points whose number and types a header gives, as in PLY and PCD."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from snapjax.errors import SnapjaxError
from snapjax.io.cloud import Source
from snapjax.io.fields import Table, flatten
from snapjax.io.limits import MAX_LINE

if TYPE_CHECKING:
    from snapjax.io.text.rows import Rows


def header_lines(source: Source, file: BinaryIO, last_word: str) -> list[str]:
    """The lines up to the one that starts with `last_word`."""
    lines: list[str] = []
    while len(lines) < 10_000 and (line := file.readline(MAX_LINE)):
        lines.append(line.decode("utf-8-sig", errors="replace").strip())
        if lines[-1].split()[:1] == [last_word]:
            return lines
    raise SnapjaxError(f"{source.path}: is truncated, or is of another format: it has no '{last_word}' line")


def declared_fields(dtype: np.dtype, is_ascii: bool) -> dict[str, np.dtype]:
    """Floats in ASCII are widened: they often have more digits than their type, and map coordinates need them."""
    table = flatten(np.empty(0, dtype))
    return {name: np.dtype(float) if is_ascii and v.dtype.kind == "f" else v.dtype for name, v in table.items()}


def binary_records(source: Source, start: int, dtype: np.dtype) -> Iterator[np.ndarray]:
    source.require_room(start, dtype.itemsize)
    for size in source.chunk_sizes(dtype):
        yield np.fromfile(source.path, dtype, size, offset=start)
        start += size * dtype.itemsize


def counted_rows(source: Source, start: int, line: int, count: int) -> Iterator["Rows"]:
    """`count` rows from byte `start` on, which is the start of this line."""
    from snapjax.io.text.rows import Dialect, read_rows

    blocks = read_rows(source.path, Dialect(" "), line, start=start)
    while count:
        if (rows := next(blocks, None)) is None:
            raise source.miscounted("fewer")
        if len(rows := rows[np.arange(len(rows)) < count]):
            yield rows
        count -= len(rows)


def ascii_tables(source: Source, start: int, line: int, fields: dict[str, np.dtype]) -> Iterator[Table]:
    for rows in counted_rows(source, start, line, source.count):
        rows.refuse(rows.widths != len(fields), f"does not have the {len(fields)} values that the header declares")
        table = {}
        for index, (name, dtype) in enumerate(fields.items()):
            values = rows.numbers(index, name, dtype if dtype.itemsize == 8 else None)
            with np.errstate(invalid="ignore"):
                table[name] = values.astype(dtype, copy=False)
            rows.refuse((table[name] != values) & (dtype.kind != "f"), f"{name} does not fit its type, {dtype}")
        yield table
