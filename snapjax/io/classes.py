"""Class codes and their names."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from unicodedata import normalize

from snapjax.errors import SnapjaxError
from snapjax.io.disk import reading
from snapjax.io.fields import plain
from snapjax.io.limits import MAX_CODE
from snapjax.io.text.dialect import BLANK, DELIMITERS, SPREADSHEET_ERROR, Dialect, from_text, write_csv

ASPRS = {
    0: "never classified", 1: "unclassified", 2: "ground", 3: "low vegetation", 4: "medium vegetation",
    5: "high vegetation", 6: "building", 7: "low noise", 8: "model key point", 9: "water", 10: "rail",
    11: "road surface", 12: "overlap", 13: "wire guard", 14: "wire conductor", 15: "transmission tower",
    16: "wire connector", 17: "bridge deck", 18: "high noise", 19: "overhead structure", 20: "ignored ground",
    21: "snow", 22: "temporal exclusion",
}  # fmt: skip

_ALSO_IN_THE_STANDARD = {
    "unassigned": 1, "low point": 7, "low point (noise)": 7, "wire guard (shield)": 13, "wire conductor (phase)": 14,
    "wire structure connector": 16,
}  # fmt: skip
_STANDARD = {name: code for code, name in ASPRS.items()} | _ALSO_IN_THE_STANDARD

# Where a user has several words for one code, the first here gets it.
_EVERYDAY = {
    2: "terrain bareearth bareground earth soil", 3: "grass lawn lowveg", 4: "bush shrub hedge scrub mediumveg",
    5: "tree highveg forest canopy vegetation", 6: "house roof rooftop facade", 7: "noise outlier",
    9: "river lake pond sea", 10: "railway railroad", 11: "road roadway street asphalt",
    13: "guardwire shieldwire earthwire groundwire", 14: "wire powerline conductor cable", 15: "pylon tower",
    16: "insulator", 17: "bridge", 18: "noise outlier",
}  # fmt: skip
_WORDS = [(name.replace(" ", ""), code) for name, code in _STANDARD.items()]
_WORDS += [(word, code) for code, words in _EVERYDAY.items() for word in words.split()]

FIRST_FREE_CODE = 64


def name_key(name: str) -> str:
    """What two spellings of one name share: case, spacing, a full stop and how accents are stored do not count."""
    return re.sub(r"[\s_-]+", " ", normalize("NFKC", name).casefold()).strip(" .")


def _meanings(key: str) -> list[tuple[int, int]]:
    """The ASPRS codes that a name may have, each after its rank among all claims."""
    key = key.replace(" ", "")
    return [(rank, code) for rank, (word, code) in enumerate(_WORDS) if key in (word, f"{word}s", f"{word}es")]


def parse_code(text: str, where: str) -> int | None:
    """The code that `text` spells, as `2` and `2.000000` do; None if it is a name. If neither, the fault is `where`."""
    if re.match(SPREADSHEET_ERROR, text):
        raise SnapjaxError(f"{where}: the class is {text}, a spreadsheet's error")
    if not re.fullmatch(r"[-+]?[0-9]+([.,][0-9]*)?([eE][-+]?[0-9]+)?", text):
        return None
    value = float(text.replace(",", "."))
    if not (value.is_integer() and 0 <= value <= MAX_CODE):
        raise SnapjaxError(f"{where}: class {text} is not a whole number from 0 to {MAX_CODE}")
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

    def naming(self, names: Iterable[str], taken: Iterable[int] = (), labelled: Collection[int] = ()) -> "ClassTable":
        """This table, with a code for each new name: an ASPRS code, or the next free one in alphabetical order.

        No free code is among `taken`. Only the standard's own name stands for a code that is `labelled` by number.
        """
        table, used = dict(self.names), {*self.names, *taken, *labelled}
        spellings = [" ".join(normalize("NFC", name).split()) for name in sorted(names) if self.code(name) is None]
        new = {name_key(name): name for name in spellings}  # prefers lower case
        for _, key, code in sorted((rank, name, code) for name in new for rank, code in _meanings(name)):
            if key in new and code not in table and (code not in labelled or _STANDARD.get(key) == code):
                table[code] = new.pop(key)
        free = (code for code in count(FIRST_FREE_CODE) if code not in used)
        table |= {next(free): new[key] for key in sorted(new, key=lambda key: normalize("NFD", key))}
        return ClassTable(dict(sorted(table.items())), self.colours)

    def describe(self) -> str:
        return ", ".join(f"{code} {name}" for code, name in sorted(self.names.items()))

    def write(self, path: Path | str) -> None:
        rows = [[str(code), name, self.colours.get(code, "")] for code, name in sorted(self.names.items())]
        write_csv(path, (row[: 3 if self.colours else 2] for row in [["code", "name", "colour"], *rows]))

    @staticmethod
    def read(path: Path | str) -> "ClassTable":
        """From rows of a code and a name, in either order, under any header or none."""
        with reading(path := Path(path)):
            lines = enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1)
            rows = {number: _cells(line) for number, line in lines if line.strip(BLANK) and not line.startswith("#")}
        table, header = ClassTable(), list[str]()
        for number, cells in rows.items():
            if (entry := _entry(cells, header, where := f"{path} line {number}")) is None and table.names:
                raise SnapjaxError(f"{where}: is not a code and a name")
            if entry is None:
                header = [plain(cell) for cell in cells]
                continue
            code, name = entry
            if {table.code(name), code} == {7, 18}:
                name = ASPRS[code]  # surveys call both of them noise
            if table.code(name) not in (None, code) or table.names.setdefault(code, name) != name:
                raise SnapjaxError(f"{where}: gives {code} or '{name}' a second meaning")
            if len(cells) > 2 and re.fullmatch("#[0-9a-fA-F]{6}", cells[2]):
                table.colours[code] = cells[2].lower()
        if not table.names:
            raise SnapjaxError(f"{path}: holds no class. A class table has rows such as 2,ground")
        return table


def table_path(out: Path) -> Path:
    """Where the class table of an output file goes."""
    return out.with_suffix(".classes.csv")


def _cells(line: str) -> list[str]:
    bare = re.sub(r'"[^"]*"', "", line)
    if delimiter := next((mark for mark in DELIMITERS if mark in bare and mark != " "), None):
        return Dialect(delimiter).split(line)
    words = line.split()
    return [words[0], " ".join(words[1:])] if words[0].isdecimal() else [" ".join(words[:-1]), words[-1]]


def _entry(cells: list[str], header: list[str], where: str) -> tuple[int, str] | None:
    if {"code", "name"} <= set(header) and len(cells) >= len(header):
        cells = [cells[header.index("code")], cells[header.index("name")]]
    filled = [cell for cell in cells if cell][:2]
    for code_cell, name in (filled, filled[::-1]) if len(filled) == 2 else ():
        if (code := parse_code(code_cell, where)) is not None:
            return code, from_text(name)
    return None
