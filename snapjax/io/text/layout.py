"""Working out a text file's dialect, header and columns from its first lines."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from snapjax.errors import SnapjaxError
from snapjax.io.fields import AXES, BRACKETS, find_roles, parse_columns, plain, unique_names
from snapjax.io.limits import MAX_LINE
from snapjax.io.text.dialect import BLANK, DELIMITERS, Dialect, is_comment, is_number, number_style

SAMPLE = 1000
"""Rows looked at. A file with no more than these is short enough to be a list of clicks."""

_LONGEST_PREAMBLE = 10_000


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    names: list[str]
    """One for each column, all different."""
    first_line: int
    """The number of the first line that can hold a point."""
    header: str | None = None
    claimed: int | None = None
    """The number on a count line."""
    sample: list[list[str]] = field(default_factory=list)
    short: bool = False
    ignored: frozenset[str] = frozenset()

    @property
    def roles(self) -> dict[str, str]:
        return find_roles(self.names)

    def index_of(self, role: str) -> int:
        return self.names.index(self.roles[role])

    def describe(self, channels: Sequence[str] = ()) -> str:
        roles = {name: name for name in self.names if plain(name) in map(plain, channels)}
        roles |= {name: role for role, name in self.roles.items()}
        columns = (
            "(left out)" if name in self.ignored
            else f"{name} (not used)" if name not in roles
            else name if plain(name) == plain(roles[name])
            else f"{name} as {roles[name]}"
            for name in self.names
        )  # fmt: skip
        return f"columns: {', '.join(columns)}; separated by {self.dialect.describe()}"


def sniff(path: Path, columns: str | None = None) -> Layout:
    lines, short = _first_lines(path)
    dialect = max(map(Dialect, DELIMITERS), key=lambda dialect: _fit(dialect, lines))
    cells = {number: dialect.split(line) for number, line in lines.items()}
    rows = [number for number, line in lines.items() if not is_comment(line) and _is_row(cells[number])]
    # A title can hold three numbers too, so the header may follow a few lines that look like rows.
    before = rows[2] if len(rows) > 2 else max(lines, default=0) + 1
    headers = [number for number in lines if number < before and _names_axes(dialect, lines[number])]
    titles = [
        number for number in rows if headers and number < headers[0] and not all(map(is_number, cells[number][:2]))
    ]
    rows = [number for number in rows if number not in titles]
    named = [number for number in headers if not rows or number < rows[0]]
    if not rows and not named:
        raise SnapjaxError(f"{path}: has no row of x, y and z{_missing_axis(lines)}")
    start = _first_row_line(lines, cells, rows, named)
    sample = [cells[number] for number in rows]
    dialect = Dialect(dialect.delimiter, *number_style(cell for row in sample for cell in row))
    above = [number for number in lines if number < start and not is_comment(lines[number])]
    count = lines[above[-1]].strip(BLANK) if above else ""
    claimed = int(count) if re.fullmatch(r"[0-9]{1,20}", count) else None
    width = Counter(map(_width, sample)).most_common(1)[0][0] if sample else 0
    header = lines[named[-1]] if named else None
    if columns is not None:
        names = parse_columns(path, columns, width or None)
    elif header is not None:
        names = _header_names(dialect, header)
        _check_header(path, named[-1], names, width, dialect)
    else:
        _refuse_unknown_header(path, {number: cells[number] for number in lines if number < start}, width, dialect)
        names = _usual_columns(path, sample, width, dialect)
    unique = unique_names("" if name == "-" else name for name in names)
    ignored = frozenset(new for old, new in zip(names, unique, strict=True) if old == "-")
    return Layout(dialect, unique, start, header, claimed, sample, short, ignored)


def _first_lines(path: Path) -> tuple[dict[int, str], bool]:
    """The first lines that hold anything, by number, and whether they are all."""
    lines: dict[int, str] = {}
    filled = 0
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), ""), 1):
            if len(line) > MAX_LINE:
                raise SnapjaxError(f"{path} line {number}: is longer than {MAX_LINE:,} characters")
            if "\0" in line:
                raise UnicodeError  # UTF-16 without a mark decodes, to text with gaps
            if line.strip(BLANK + "\n"):
                lines[number] = line.strip(" \n")
                filled += not is_comment(lines[number])
            if filled > SAMPLE + 1 or len(lines) > _LONGEST_PREAMBLE:
                return lines, False
    return lines, True


def _fit(dialect: Dialect, lines: dict[int, str]) -> tuple[int, int]:
    """How well a delimiter splits the file: into a header, and into rows of numbers."""
    texts = list(lines.values())
    rows = [line for line in texts if not is_comment(line)][:50]
    headed = any(_names_axes(dialect, line) for line in texts[:50])
    return sum(_is_row(dialect.split(line)) for line in rows) + headed, headed


def _is_row(cells: list[str]) -> bool:
    return sum(map(is_number, cells)) >= 3


def _width(cells: list[str]) -> int:
    return max((place for place, cell in enumerate(cells, 1) if cell), default=0)


def _header_names(dialect: Dialect, line: str) -> list[str]:
    line = line.lstrip("#/ ")
    if dialect.delimiter == " ":
        line = BRACKETS.sub(lambda remark: f"({remark[1].replace(' ', '')})", line)
    names = [name.lstrip("#/ ") for name in dialect.split(line)]
    return names[: _width(names)]


def _names_axes(dialect: Dialect, line: str) -> bool:
    names = _header_names(dialect, line)
    is_prose = is_comment(line) and any(":" in name for name in names)
    return set(AXES) <= find_roles(names).keys() and not is_prose


def _first_row_line(lines: dict[int, str], cells: dict[int, list[str]], rows: list[int], named: list[int]) -> int:
    """Where the points start. A first row that is damaged must be reported, not passed over as a title."""
    start = rows[0] if rows else max(lines) + 1
    for number in range(max(named, default=0) + 1, start):
        row = [] if number not in lines or is_comment(lines[number]) else cells[number]
        numbers = sum(map(is_number, row))
        if (numbers and _width(row) > 1) if named else (numbers >= 2 and _width(row) <= _width(cells[start])):
            return number
    return start


def _missing_axis(lines: dict[int, str]) -> str:
    names = find_roles(re.split(r"[\s,;|]+", next(iter(lines.values()), "")))
    missing = [axis for axis in AXES if axis not in names]
    return f": its header has no {missing[0]} column" if len(missing) == 1 else ""


def _check_header(path: Path, line: int, names: list[str], width: int, dialect: Dialect) -> None:
    for role, name in find_roles(names).items():
        if role in (*AXES, "class") and sum(plain(other) == plain(name) for other in names) > 1:
            raise SnapjaxError(f"{path} line {line}: two columns are named '{name}'. Rename one")
    if width > len(names) and not (dialect.delimiter == " " and find_roles(names).get("class") == names[-1]):
        hint = ". If its numbers have decimal commas, save it with semicolons" if dialect.delimiter == "," else ""
        raise SnapjaxError(
            f"{path} line {line}: the header names {len(names)} columns, but the rows have {width}{hint}"
        )


def _refuse_unknown_header(path: Path, above: dict[int, list[str]], width: int, dialect: Dialect) -> None:
    """A header that does not say where x, y and z are may have them in any order."""
    for number, cells in above.items():
        names = cells[: _width(cells)]
        found = [axis for axis in AXES if axis in find_roles(names)]
        is_title = dialect.delimiter == " " and (width == 3 or names[0].startswith("#"))
        if len(names) == width and (len(found) == 2 or not is_title):
            missing = " or ".join(axis for axis in AXES if axis not in found)
            raise SnapjaxError(
                f"{path} line {number}: the header ({', '.join(names)}) has no column named {missing}. "
                "Rename the columns or, for a scan, pass --columns"
            )


def _usual_columns(path: Path, sample: list[list[str]], width: int, dialect: Dialect) -> list[str]:
    """A name for each column, blank where it is unknown. Only a format that defines a class column has one."""
    suffix = path.suffix.lower()
    if suffix == ".xyz_label_conf" and width == 5:
        return [*AXES, "label", "confidence"]
    columns = [[row[index] for row in sample if index < len(row)] for index in range(width)]
    whole = [all(re.fullmatch(r"[-+]?[0-9]+", cell) for cell in column) for column in columns]
    split_decimals = (
        width >= 6 and all(whole) and any(re.fullmatch(r"0\d+", cell) for row in sample for cell in row[1:])
    )
    if dialect.delimiter == "," and split_decimals:
        raise SnapjaxError(f"{path}: seems to use commas both as decimal marks and between columns. Use semicolons")
    worded = not any(map(is_number, columns[0]))
    numbered = whole[0] and not whole[1] and len(set(columns[0])) == len(sample) and (len(sample) > 2 or not whole[-1])
    if width > 3 and (worded or numbered):  # a picking list, or a total station's point numbers
        lead = 2 if worded and width > 4 and all(cell.startswith("#") for cell in columns[1]) else 1
        return ["point"] * lead + [*AXES] + [""] * (width - 3 - lead)
    rest = [""] * (width - 3)
    if width in (6, 7) and all(whole[-3:]) and all(0 <= int(cell) <= 255 for column in columns[-3:] for cell in column):
        # With seven columns this is Semantic3D's and PTS's layout, unless the fourth could be the red of "r g b label".
        if width == 6:
            rest = ["red", "green", "blue"]
        elif suffix == ".pts" or not all(cell.isdecimal() and int(cell) <= 255 for cell in columns[3]):
            rest = ["intensity", "red", "green", "blue"]
    elif suffix == ".pts" and width == 4:
        rest = ["intensity"]
    return [*AXES, *rest]
