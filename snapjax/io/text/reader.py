"""Reading XYZ, TXT, CSV and PTS clouds, CloudCompare's exports, and the Oakland and Semantic3D layouts."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import zip_longest

import numpy as np
import pyarrow.compute as pc

from snapjax.errors import SnapjaxError
from snapjax.io.cloud import Source, whole_codes
from snapjax.io.fields import AXES, BRACKETS, Table, plain
from snapjax.io.frame import DEGREES, Crs, find_unit
from snapjax.io.text.dialect import NO_VALUE, is_number
from snapjax.io.text.layout import sniff
from snapjax.io.text.rows import Rows, read_rows


class TextSource(Source):
    def open(self) -> None:
        self.layout = layout = sniff(self.path, self.columns)
        self.claimed, axes = layout.claimed or 0, [layout.roles[axis] for axis in AXES]
        self.require_room(0, len("0 0 0"))
        self.notes.append(layout.describe(self.asked))
        self.crs = Crs(across=_unit_in_name(axes[0]), up=_unit_in_name(axes[2]) or None)
        columns = zip_longest(layout.names, *layout.sample)
        self.fields = {name: _column_type(cells) for name, *cells in columns if name and name not in layout.ignored}
        self.fields |= dict.fromkeys(axes, np.dtype(float))

    @cached_property
    def count(self) -> int:  # type: ignore[override]
        return sum(map(len, self.rows()))

    def tables(self) -> Iterator[Table]:
        for rows in self.rows():
            table = {}
            for name, dtype in self.fields.items():
                index = self.layout.names.index(name)
                table[name] = np.asarray(rows.text(index)) if dtype.kind == "O" else rows.numbers(index, name, dtype)
                if name == self.layout.roles.get("class") and dtype.kind != "O":
                    whole_codes(table[name], lambda row: f"{self.path} line {rows.lines[row]}")  # noqa: B023
            yield table

    def rows(self, may_end_early: bool = False) -> Iterator[Rows]:
        """The rows of points, each checked for its number of cells, and at the end against the count lines."""
        layout, claimed, total = self.layout, self.claimed, 0
        most_cells = len(layout.names) if layout.roles.get("class") == layout.names[-1] else None
        for rows in read_rows(self.path, layout.dialect, layout.first_line, layout.header, most_cells):
            if layout.claimed is not None and (counts := rows.widths == 1).any():  # PTS has one for each station
                claimed += int(np.nansum(rows[counts].numbers(0, "the count")))
                rows = rows[~counts]
            self._check_widths(rows, may_end_early)
            total += len(rows)
            if len(rows):
                yield rows
        if layout.claimed is not None and total < claimed:
            raise SnapjaxError(
                f"{self.path}: is truncated: it promises {claimed:,} points, but the file holds {total:,}"
            )
        if layout.claimed is not None and total > claimed:
            raise SnapjaxError(f"{self.path}: its count line says {claimed:,} points, but it holds {total:,}")
        vars(self)["count"] = total

    def _check_widths(self, rows: Rows, may_end_early: bool) -> None:
        names, widths = self.layout.names, rows.widths
        needed = 1 + max(map(self.layout.index_of, AXES)) if may_end_early else len(names)
        wrong = widths < needed
        for index in range(len(names), widths.max(initial=0)):
            surplus = pc.not_equal(rows.text(index), "").to_numpy(zero_copy_only=False)
            if surplus.any() and self._is_stray_value(rows[surplus]):
                note = f"line {rows.lines[surplus][0]} has a value after x, y and z, which is left out"
                self.notes += [note] if len(self.notes) == 1 else []
            else:
                wrong |= surplus
        for found in widths[wrong][:1].tolist():
            columns = f"{len(names)} columns ({', '.join(names)})"
            rows.refuse(wrong, f"has {found} value{'s' * (found != 1)} where the file has {columns}")

    def _is_stray_value(self, rows: Rows) -> bool:
        """Whether these long rows plainly start with the x, y and z that the header names, and lose no column."""
        if self.layout.header is None or len(self.layout.names) != 3:
            return False
        return all(pc.all(pc.match_substring(rows.text(index), ".")).as_py() for index in range(3))


def _column_type(cells: list[str]) -> np.dtype:
    """Float64, but text for names and int64 for time stamps and identifiers that a float would round."""
    cells = [cell for cell in cells if cell]
    if 2 * sum(is_number(cell) or cell.casefold() in NO_VALUE for cell in cells) <= len(cells):
        return np.dtype(object)
    is_long = any(len(cell) > 15 for cell in cells) and all(re.fullmatch(r"-?[0-9]{1,19}", cell) for cell in cells)
    return np.dtype(np.int64 if is_long else float)


def _unit_in_name(name: str) -> float | None:
    if plain(name) in ("longitude", "lon", "long", "lng"):
        return DEGREES
    remark = BRACKETS.search(name)
    return find_unit(remark[1]) if remark else None
