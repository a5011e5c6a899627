"""Reading labels in every form: clicks, one file for each class, a classified cloud, a row-aligned .labels file."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from jaxtyping import Float64, Int, Int32, UInt32

from snapjax.errors import SnapjaxError
from snapjax.io.classes import ClassTable, name_key, parse_code
from snapjax.io.cloud import NOISE, Source
from snapjax.io.disk import reading, require_content
from snapjax.io.fields import AXES, has_las_meaning, plain
from snapjax.io.limits import MAX_CLASSES, MAX_LABELLED_POINTS
from snapjax.io.scan import ReadOptions, open_source
from snapjax.io.text.dialect import NO_VALUE, Dialect

if TYPE_CHECKING:
    from snapjax.io.text.reader import TextSource

_LARGEST_CLICK_FILE = 5_000_000  # bytes: over 100,000 clicks

_Part = tuple[Float64[np.ndarray, "rows axes"], Int[np.ndarray, " rows"], Int[np.ndarray, " rows"] | None]
"""Positions, codes and, for clicks, lines."""

Kind = Literal["clicks", "cloud", "rows"]

UNKNOWN = -1
"""The code of a place that was asked about and left blank."""


@dataclass(frozen=True)
class LabelSet:
    """The labels of one file. The unlabelled points of a cloud are not among them."""

    path: Path
    kind: Kind
    xyz: Float64[np.ndarray, "labels 3"] | None
    """In the file's coordinates. None for the kind "rows", which goes by the scan's rows."""
    codes: Int32[np.ndarray, " labels"]
    rows: UInt32[np.ndarray, " labels"]
    """Each label's line in a file of clicks; otherwise its row, from 0."""
    total: int
    """Rows in the file, labelled or not."""

    def where(self, index: int) -> str:
        row = int(self.rows[index])
        return f"{self.path} line {row}" if self.kind == "clicks" else f"{self.path} point {row + 1}"

    def check_length(self, scan: Path | str, count: int) -> None:
        if self.total != count:
            raise SnapjaxError(
                f"{self.path}: has {self.total:,} labels, but {scan} has {count:,} points. It needs one for each"
            )


@dataclass(frozen=True)
class Labels:
    sets: list[LabelSet]
    table: ClassTable
    notes: list[str] = field(default_factory=list)

    @property
    def codes(self) -> list[int]:
        """The classes that have a label."""
        return labelled_codes(self.sets)

    def require_two_classes(self) -> None:
        codes, files = self.codes, ", ".join(str(labels.path) for labels in self.sets)
        if len(codes) < 2:
            found = f"only one class, {self.table.name(codes[0])}" if codes else "no labelled point"
            raise SnapjaxError(f"{files}: has {found}. Label points of at least two classes")


def labelled_codes(sets: Sequence[LabelSet]) -> list[int]:
    present = (np.flatnonzero(np.bincount(labels.codes[labels.codes >= 0])) for labels in sets)
    return sorted({int(code) for codes in present for code in codes})


def read_labels(
    specs: Sequence[str | Path],
    table: ClassTable | None = None,
    options: ReadOptions | None = None,
    taken: Iterable[int] = (),
    with_noise: bool = False,
) -> Labels:
    """Read each `FILE` or `CLASS=FILE`. A new name gets a code that is not in the labels, `table` or `taken`.

    The noise of a classified cloud cannot teach, and is left out. A truth is read `with_noise`.
    """
    reader = _Reader(options.columns if options else None, NOISE if with_noise else ())
    sets = [reader.read(*split_spec(spec)) for spec in specs]
    table = (table or ClassTable()).naming(reader.names, taken, labelled_codes(sets))
    named = np.array([table.code(name) for name in reader.names], np.int32)
    for labels in sets:
        is_named = labels.codes < UNKNOWN
        labels.codes[is_named] = named[-2 - labels.codes[is_named]]
    codes = labelled_codes(sets)
    if len(codes) > MAX_CLASSES:
        raise SnapjaxError(f"{', '.join(map(str, specs))}: has {len(codes)} classes, and the limit is {MAX_CLASSES}")
    return Labels(sets, table.including(codes), reader.notes)


def split_spec(spec: str | Path) -> tuple[Path, str | None]:
    """The file and the class of `CLASS=FILE`."""
    if isinstance(spec, Path) or "=" not in spec[1:] or Path(spec).exists():
        return Path(spec), None
    cut = spec.index("=", 1)
    return Path(spec[cut + 1 :]).expanduser(), spec[:cut].strip()


class _Reader:
    """Names get their codes once every file is read. Until then the nth name, from 0, has the code -2 - n."""

    def __init__(self, columns: str | None, noise: Sequence[int]) -> None:
        self.columns, self.noise = columns, noise
        self.names: dict[str, int] = {}
        self.notes: list[str] = []

    def read(self, path: Path, name: str | None) -> LabelSet:
        given = None if name is None else self._code(name, f"{name}={path}")
        with reading(path):
            require_content(path)
            if path.suffix.lower() == ".labels":
                return replace(self._collect(path, "rows", self._row_labels(path), first_class=1), xyz=None)
            source = self._open(path)
            field = (source.layout or source).roles.get("class", "")
            if given is None and not field:
                raise SnapjaxError(
                    f"{path}: has no column named class. Give it the header x,y,z,class or, "
                    f"if all its points are of one class, say which: --labels ground={path.name}"
                )
            first_class = 0 if given is not None else 2 if has_las_meaning(field) else 1
            if source.layout is None:
                return self._collect(path, "cloud", _cloud_labels(source, given, self.noise), first_class)
            self.notes.append(f"{path}: {source.layout.describe()}")
            if source.layout.short if given is not None else self._is_click_list(source, field, first_class):
                return self._collect(path, "clicks", self._text_labels(source, given, "clicks"), first_class=0)
            return self._collect(path, "cloud", self._text_labels(source, given, "cloud"), first_class)

    def _open(self, path: Path) -> Any:
        """--columns describes the scan, so it only holds here if this file is as wide and has no header."""
        with suppress(SnapjaxError):
            if self.columns and not ((source := open_source(path, self.columns)).layout and source.layout.header):
                return source
        return open_source(path)

    def _is_click_list(self, source: "TextSource", field: str, first_class: int) -> bool:
        """Whether someone chose each row. In a cloud, a 0 is the usual "no label"; for a click, it is a class."""
        short = source.layout.short
        if not (short or plain(field) == "class") or source.path.stat().st_size > _LARGEST_CLICK_FILE:
            return short
        codes = np.concatenate([[], *(codes for _, codes, _ in self._text_labels(source, None, "cloud"))])
        unlabelled = int(np.count_nonzero((codes >= 0) & (codes < first_class)))
        return not unlabelled or (short and not has_las_meaning(field) and unlabelled <= max(100, len(codes) // 2))

    def _text_labels(self, source: "TextSource", given: int | None, kind: Kind) -> Iterator[_Part]:
        layout = source.layout
        for rows in source.rows(may_end_early=True):
            xyz = np.column_stack([rows.numbers(layout.index_of(axis), axis) for axis in AXES])
            codes = rows.codes(layout.index_of("class"), self._code) if given is None else np.full(len(rows), given)
            spared = np.isin(codes, self.noise)
            # As in a cloud of any other format, noise and withheld points cannot teach.
            if kind == "cloud" and given is None and has_las_meaning(layout.roles["class"]):
                codes[np.isin(codes, NOISE) & ~spared] = UNKNOWN
            if kind == "cloud" and "withheld" in source.roles:
                codes[(rows.numbers(layout.index_of("withheld"), "withheld") != 0) & ~spared] = UNKNOWN
            for axis, values in zip(AXES, xyz.T, strict=True) if kind == "clicks" else ():
                rows.refuse(~np.isfinite(values), f"has no {axis}")
            if kind == "clicks" and given is None:
                # A row may stop before a blank class, but one that ends in a class's code has lost a coordinate.
                lost = (rows.widths <= layout.index_of("class")) & np.isin(xyz[:, 2], codes[codes >= 0])
                rows.refuse(lost, "lacks a coordinate or its class")
            yield xyz, codes, rows.lines if kind == "clicks" else None

    def _row_labels(self, path: Path) -> Iterator[_Part]:
        from snapjax.io.text.rows import read_rows

        for rows in read_rows(path, Dialect("\t")):
            rows.refuse(rows.widths > 1, "has more than one value")
            yield np.empty((len(rows), 0)), rows.codes(0, self._code), None

    def _code(self, text: str, where: str) -> int:
        if text.casefold() in (*NO_VALUE, "?", "-1") or not name_key(text):
            return UNKNOWN
        code = parse_code(text, where)
        if code is None and text not in self.names and len({*map(name_key, [*self.names, text])}) > MAX_CLASSES:
            raise SnapjaxError(f"{where}: '{text}' is one class more than the limit of {MAX_CLASSES}")
        return self.names.setdefault(text, -2 - len(self.names)) if code is None else code

    def _collect(self, path: Path, kind: Kind, parts: Iterable[_Part], first_class: int) -> LabelSet:
        """Codes below `first_class` are no labels."""
        kept = [(np.empty((0, 0 if kind == "rows" else 3)), np.empty(0, np.int32), np.empty(0, np.uint32))]
        total = labelled = passed_over = 0
        for xyz, codes, lines in parts:
            rows = total + np.arange(len(codes)) if lines is None else lines
            no_label = (codes >= 0) & (codes < first_class)
            keep = slice(None) if kind == "clicks" else ~no_label & (codes != UNKNOWN) & np.isfinite(xyz).all(axis=1)
            kept.append((xyz[keep], codes[keep].astype(np.int32), rows[keep].astype(np.uint32)))
            total, labelled = total + len(rows), labelled + len(kept[-1][1])
            passed_over += int(no_label.sum())
            if labelled > MAX_LABELLED_POINTS:
                raise SnapjaxError(f"{path}: has more labelled points than the limit of {MAX_LABELLED_POINTS:,}")
        if passed_over:
            lowest = " or ".join(map(str, range(first_class)))
            self.notes.append(f"{path}: {passed_over:,} points of class {lowest} are unlabelled")
        xyz, codes, rows = (np.concatenate(column) for column in zip(*kept, strict=True))
        return LabelSet(path, kind, xyz, codes, rows, total)


def _cloud_labels(source: Source, given: int | None, noise: Sequence[int]) -> Iterator[_Part]:
    """Noise and withheld points are never classified, so they cannot teach."""
    for cloud in source.clouds():
        codes: Any = cloud.classes if given is None else given
        yield cloud.xyz, np.where(cloud.usable | np.isin(codes, noise), codes, UNKNOWN), None
