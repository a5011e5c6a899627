"""Splitting a text file's rows into columns, a block at a time, with the line number of every row."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Bool, Int, Real

from snapjax.errors import SnapjaxError
from snapjax.io.limits import MAX_LINE
from snapjax.io.text.dialect import BLANK, COMMENT_MARKS, NO_VALUE, SPREADSHEET_ERROR, Dialect, from_text, is_number

BLOCK = 1 << 23  # characters read at a time
_PADDING = " \t\u00a0"


@dataclass(frozen=True)
class Rows:
    path: Path
    dialect: Dialect
    cells: pa.ListArray
    lines: Int[np.ndarray, " rows"]

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: Bool[np.ndarray, " rows"]) -> "Rows":
        return Rows(self.path, self.dialect, self.cells.filter(pa.array(rows)), self.lines[rows])

    @property
    def widths(self) -> Int[np.ndarray, " rows"]:
        return np.diff(self.cells.offsets.to_numpy())

    def text(self, index: int) -> pa.StringArray:
        """A column's cells, blank where a row ends early."""
        missing = self.widths <= index
        cells = self.cells.values.take(pa.array(self.cells.offsets.to_numpy()[:-1] + index, mask=missing))
        cells = cells.fill_null("")
        return cells if self.dialect.delimiter == " " else pc.utf8_trim(cells, _PADDING)

    def numbers(self, index: int, name: str, dtype: np.dtype | None = None) -> Real[np.ndarray, " rows"]:
        """A column as float64 or `dtype`. A blank cell is NaN."""
        cells, target = self.text(index), pa.from_numpy_dtype(dtype or np.dtype(float))
        if self.dialect.decimal == "." and not self.dialect.group:
            with suppress(pa.ArrowInvalid):
                return cells.cast(target).to_numpy()
        tidy = self._tidy(cells)
        pattern = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf)$" if target == pa.float64() else r"^-?\d{1,19}$"
        bad = ~pc.match_substring_regex(tidy, pattern).to_numpy(zero_copy_only=False)
        for cell in cells.filter(bad)[:1].to_pylist():
            mark = "comma" if self.dialect.decimal == "," else "point"
            hint = f" in a file whose decimal mark is a {mark}" if is_number(cell) else ""
            self.refuse(bad, f"{name} is '{cell[:40]}', which is not a number{hint}")
        try:
            return tidy.cast(target).to_numpy()
        except pa.ArrowInvalid as error:
            raise SnapjaxError(f"{self.path}: {name} has a number that is too large ({error})") from None

    def codes(self, index: int, code_of: Callable[[str, str], int]) -> Int[np.ndarray, " rows"]:
        """A column of classes. `code_of` is given each distinct cell, and the place where it first stands."""
        cells = self.text(index).dictionary_encode()
        indices = cells.indices.to_numpy()
        firsts = zip(cells.dictionary.to_pylist(), self.lines[np.unique(indices, return_index=True)[1]], strict=True)
        return np.array([code_of(from_text(cell), f"{self.path} line {line}") for cell, line in firsts], int)[indices]

    def refuse(self, wrong: Bool[np.ndarray, " rows"], cause: str) -> None:
        if wrong.any():
            raise SnapjaxError(f"{self.path} line {self.lines[wrong.argmax()]}: {cause}")

    def _tidy(self, cells: pa.StringArray) -> pa.StringArray:
        """The cells with a decimal point and no thousands marks. One that breaks the file's style stays unreadable."""
        decimal, group = self.dialect.decimal, self.dialect.group
        blank = pc.is_in(pc.utf8_lower(cells), pa.array(NO_VALUE))
        cells = pc.replace_substring(cells, "\u2212", "-")
        if group:
            mark = f"\\x{{{ord(group):x}}}"
            grouped = pc.match_substring_regex(cells, rf"^[-+]?\d{{1,3}}({mark}\d{{3}})+({re.escape(decimal)}\d*)?$")
            cells = pc.if_else(grouped, pc.replace_substring(cells, group, ""), cells)
        if decimal == ",":
            cells = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
        return pc.if_else(blank, "nan", cells)


def read_rows(
    path: Path, dialect: Dialect, first_line: int = 1, header: str | None = None, most_cells: int | None = None,
    start: int = 0,
) -> Iterator[Rows]:  # fmt: skip
    """The rows from `first_line` on, which may be known to lie at byte `start`, less blank lines, comments and headers.

    Between spaces, cell number `most_cells` takes the rest of the line, so that a class can have a name of two words.
    """
    with path.open(encoding="utf-8-sig") as file:
        file.seek(start)
        for _ in range(0 if start else first_line - 1):
            file.readline()
        while block := file.read(BLOCK):
            block += file.readline(MAX_LINE)
            if not block.endswith("\n") and file.read(1):
                line = first_line + block.count("\n")
                raise SnapjaxError(f"{path} line {line}: is longer than {MAX_LINE:,} characters")
            lines = pc.split_pattern(pa.array([block]), "\n").values
            lines = pc.utf8_trim(lines, (_PADDING if dialect.delimiter == " " else " ") + "\ufeff")
            kept = pc.not_equal(pc.utf8_ltrim(lines, BLANK), "")
            for mark in filter(block.__contains__, COMMENT_MARKS):
                comment = pc.and_not(pc.starts_with(lines, mark), pc.match_substring_regex(lines, SPREADSHEET_ERROR))
                kept = pc.and_not(kept, comment)
            if header is not None:
                kept = pc.and_(kept, pc.not_equal(lines, header))
            numbers = first_line + np.flatnonzero(kept.to_numpy(zero_copy_only=False))
            first_line += len(lines) - 1
            lines = lines.filter(kept)
            if '"' in block:
                yield _split_quoted(path, dialect, lines.to_pylist(), numbers, most_cells)
            elif dialect.delimiter == " ":
                cells = pc.ascii_split_whitespace(lines, max_splits=most_cells and most_cells - 1)
                yield Rows(path, dialect, cells, numbers)
            else:
                yield Rows(path, dialect, pc.split_pattern(lines, dialect.delimiter), numbers)


def _split_quoted(
    path: Path, dialect: Dialect, lines: list[str], numbers: Int[np.ndarray, " lines"], most_cells: int | None
) -> Rows:
    texts = (f"{' '.join(line.split()) if dialect.delimiter == ' ' else line}\n" for line in lines)
    reader = csv.reader(texts, delimiter=dialect.delimiter, skipinitialspace=True, strict=True)
    cells, starts = [], [0]
    try:
        for row in reader:
            if dialect.delimiter == " " and most_cells and len(row) > most_cells:
                row[most_cells - 1 :] = [" ".join(row[most_cells - 1 :])]
            cells.append(row)
            starts.append(reader.line_num)
    except csv.Error:
        raise SnapjaxError(f"{path} line {numbers[starts[-1]]}: has a quotation mark without its partner") from None
    return Rows(path, dialect, pa.array(cells, pa.list_(pa.string())), numbers[starts[:-1]])
