"""How a text file separates its cells and writes its numbers."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from snapjax.io.disk import atomic_write

DELIMITERS = {";": "semicolons", "\t": "tabs", ",": "commas", "|": "bars", " ": "spaces"}
"""In order of preference where several would do. A space stands for any run of white space."""

NO_VALUE = ("", "nan", "-nan", "na", "n/a", "null")

BLANK = ' \t,;|"\u00a0\x1a'
"""A row of only these is empty: spreadsheets save such rows."""

COMMENT_MARKS = ("#", "//")
SPREADSHEET_ERROR = r"^#(N/A|[A-Z/0]+[!?])"
"""As in `#VALUE!`. A row that starts with one is a damaged row, not a comment."""

_GROUP_MARKS = ".,'\u2019 \u00a0\u202f"
_NUMBER = re.compile(
    rf"[-+\u2212]?((\d{{1,3}}([{_GROUP_MARKS}]\d{{3}})+|\d+)([.,]\d+|\.)?|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf)",
    re.I | re.A,
)
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    decimal: str = "."
    group: str = ""
    """What stands between thousands, if anything does."""

    def split(self, line: str) -> list[str]:
        if self.delimiter == " ":
            line = " ".join(line.split())
        return [cell.strip() for cell in next(csv.reader([line], delimiter=self.delimiter, skipinitialspace=True), [])]

    def join(self, cells: Iterable[str]) -> str:
        return self.delimiter.join(map(self._quoted, cells))

    def _quoted(self, cell: str) -> str:
        # Any delimiter needs quotes, not only this one: a spreadsheet may split the row at another.
        bare = cell.replace(",", "") if self.delimiter != "," and is_number(cell) else cell
        needed = is_comment(cell) or any(mark in bare for mark in ('"', "\r", "\n", ",", ";", "\t", self.delimiter))
        return '"' + cell.replace('"', '""') + '"' if needed else cell

    def number(self, value: float) -> str:
        # Thirteen digits keep a micrometre on any map grid, and drop the noise of a unit conversion.
        return repr(float(f"{value:.13g}") if abs(value) > 1 else round(float(value), 12)).replace(".", self.decimal)

    def describe(self) -> str:
        return DELIMITERS[self.delimiter] + (", decimal commas" if self.decimal == "," else "")


def write_csv(path: Path | str, rows: Iterable[Iterable[str]]) -> None:
    with atomic_write(path) as file:
        file.writelines(f"{Dialect().join(map(as_text, row))}\n".encode() for row in rows)


def is_comment(line: str) -> bool:
    return line.startswith(COMMENT_MARKS) and not re.match(SPREADSHEET_ERROR, line)


def is_number(cell: str) -> bool:
    """Whether some dialect reads this as a number."""
    return _NUMBER.fullmatch(cell) is not None


def number_style(cells: Iterable[str]) -> tuple[str, str]:
    """The decimal mark and the thousands mark of a file's numbers.

    A lone mark counts as decimal unless some number shows otherwise, as `1,234.5` and `1,234,567` do.
    """
    marks = [re.findall(f"[{_GROUP_MARKS}]", cell) for cell in cells if is_number(cell)]
    for found in marks:
        if len(found) > 1 or (found and found[0] not in ".,"):
            group = found[0]
            comma = group == "." or (group != "," and any(other[-1:] == [","] for other in marks))
            return "," if comma else ".", group
    return "," if marks.count([","]) > marks.count(["."]) else ".", ""


def as_text(cell: str) -> str:
    """The cell, with a leading apostrophe if a spreadsheet would run it as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not is_number(cell) else cell


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if cell.startswith("'") and (_FORMULA.match(cell) or is_number(cell[1:])) else cell
