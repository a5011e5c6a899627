"""Class codes and their names."""

import csv
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from snapjax.errors import SnapjaxError
from snapjax.io.dialect import BLANK, DELIMITERS, SPREADSHEET_ERROR, Dialect, as_text, from_text
from snapjax.io.disk import atomic_write, reading
from snapjax.io.fields import plain
from snapjax.io.limits import MAX_CODE

ASPRS = {
    0: "never classified", 1: "unclassified", 2: "ground", 3: "low vegetation", 4: "medium vegetation",
    5: "high vegetation", 6: "building", 7: "low noise", 8: "model key point", 9: "water", 10: "rail",
    11: "road surface", 12: "overlap", 13: "wire guard", 14: "wire conductor", 15: "transmission tower",
    16: "wire connector", 17: "bridge deck", 18: "high noise", 19: "overhead structure", 20: "ignored ground",
    21: "snow", 22: "temporal exclusion",
}  # fmt: skip

_ALSO_IN_THE_STANDARD = {
    "unassigned": 1, "noise": 7, "low point": 7, "low point (noise)": 7, "wire guard (shield)": 13,
    "wire conductor (phase)": 14, "wire structure connector": 16,
}  # fmt: skip

FIRST_FREE_CODE = 64


def name_key(name: str) -> str:
    """What two spellings of one name share: case, spacing, a full stop and how accents are stored do not count."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip(" .")


def parse_code(text: str) -> int | None:
    """The code that `text` spells, as `2` and `2.000000` do; None if it is a name. Raises ValueError if neither."""
    if re.match(SPREADSHEET_ERROR, text):
        raise ValueError(f"the class is {text}, a spreadsheet's error")
    if not re.fullmatch(r"[-+]?[0-9]+([.,][0-9]*)?([eE][-+]?[0-9]+)?", text):
        return None
    value = float(text.replace(",", "."))
    if not (value.is_integer() and 0 <= value <= MAX_CODE):
        raise ValueError(f"class {text} is not a whole number from 0 to {MAX_CODE}")
    return int(value)


@dataclass(frozen=True)
class ClassTable:
    names: dict[int, str] = field(default_factory=dict)
    colours: dict[int, str] = field(default_factory=dict, compare=False)
    """As `#rrggbb`, for the classes whose colour was chosen."""

    def name(self, code: int) -> str:
        return self.names.get(code) or ASPRS.get(code, f"class {code}")

    def code(self, name: str) -> int | None:
        key = name_key(name)
        return next((code for code, known in self.names.items() if name_key(known) == key), None)

    def including(self, codes: Iterable[int]) -> "ClassTable":
        """This table, with a row for each of `codes`."""
        return ClassTable({code: self.name(code) for code in sorted({*self.names, *map(int, codes)})}, self.colours)

    def naming(self, names: Iterable[str], taken: Iterable[int] = ()) -> "ClassTable":
        """This table, with a code for each new name: its ASPRS code, or the next free one in alphabetical order."""
        standard = {name: code for code, name in ASPRS.items()} | _ALSO_IN_THE_STANDARD
        table, used = dict(self.names), {*self.names, *taken}
        free = (code for code in count(FIRST_FREE_CODE) if code not in used)
        spelled = {name_key(name): name for name in sorted(names) if self.code(name) is None}  # prefers lower case
        for key in sorted(spelled, key=lambda key: unicodedata.normalize("NFD", key)):
            code = standard.get(key)
            if code is None or code in table:
                code = next(free)
            table[code] = " ".join(unicodedata.normalize("NFC", spelled[key]).split())
        return ClassTable(dict(sorted(table.items())), self.colours)

    def describe(self) -> str:
        return ", ".join(f"{code} {name}" for code, name in sorted(self.names.items()))

    def write(self, path: Path | str) -> None:
        rows = [[str(code), as_text(name), self.colours.get(code, "")] for code, name in sorted(self.names.items())]
        lines = (Dialect().join(row[: 3 if self.colours else 2]) for row in [["code", "name", "colour"], *rows])
        with atomic_write(path) as file:
            file.write("\n".join([*lines, ""]).encode())

    @staticmethod
    def read(path: Path | str) -> "ClassTable":
        """From rows of a code and a name, in either order, under any header or none."""
        path = Path(path)
        with reading(path):
            lines = dict(enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1))
        lines = {number: line for number, line in lines.items() if line.strip(BLANK) and not line.startswith("#")}
        names: dict[int, str] = {}
        colours: dict[int, str] = {}
        header: list[str] = []
        for number, line in lines.items():
            try:
                cells = _cells(line)
                entry = _entry(cells, header)
                if entry is None and names:
                    raise ValueError("is not a code and a name")
                if entry is None:
                    header = [plain(cell) for cell in cells]
                elif ClassTable(names).code(entry[1]) not in (None, entry[0]) or names.setdefault(*entry) != entry[1]:
                    raise ValueError(f"gives {entry[0]} or '{entry[1]}' a second meaning")
                elif len(cells) > 2 and re.fullmatch("#[0-9a-fA-F]{6}", cells[2]):
                    colours[entry[0]] = cells[2].lower()
            except (ValueError, csv.Error) as error:
                raise SnapjaxError(f"{path} line {number}: {error}") from None
        if not names:
            raise SnapjaxError(f"{path}: holds no class. A class table has rows such as 2,ground")
        return ClassTable(names, colours)


def table_path(out: Path) -> Path:
    """Where the class table of an output file goes."""
    return out.with_suffix(".classes.csv")


def _cells(line: str) -> list[str]:
    for delimiter in DELIMITERS[:-1]:
        cells = Dialect(delimiter).split(line)
        if len(cells) > 1 and delimiter in re.sub(r'"[^"]*"', "", line):
            return cells
    words = line.split()
    return [words[0], " ".join(words[1:])] if words[0].isdecimal() else [" ".join(words[:-1]), words[-1]]


def _entry(cells: list[str], header: list[str]) -> tuple[int, str] | None:
    if {"code", "name"} <= set(header) and len(cells) >= len(header):
        cells = [cells[header.index("code")], cells[header.index("name")]]
    filled = [cell for cell in cells if cell][:2]
    for code_cell, name in (filled, filled[::-1]) if len(filled) == 2 else ():
        if (code := parse_code(code_cell)) is not None:
            return code, from_text(name)
    return None
