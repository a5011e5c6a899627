"""Reading and writing the vertices of a PLY file."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from snapjax.errors import SnapjaxError
from snapjax.io.cloud import Results, Source
from snapjax.io.column_range import full_colour, measure_columns
from snapjax.io.fields import AXES, COLOURS, Table, flatten, unique_names
from snapjax.io.records import ascii_tables, binary_records, declared_fields, header_lines
from snapjax.io.scan import Scan

_NAMES = dict(i1="char", u1="uchar", i2="short", u2="ushort", i4="int", u4="uint", f4="float", f8="double")
_TYPES = {name: code for code, name in _NAMES.items()} | {np.dtype(code).name: code for code in [*_NAMES, "i8", "u8"]}
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_Properties = list[tuple[str, str]]


class PlySource(Source):
    def open(self) -> None:
        with self.path.open("rb") as file:
            lines = header_lines(self, file, "end_header")
            self._encoding, elements = self._parse(lines)
            is_ascii, self._line = self._encoding == "ascii", len(lines) + 1
            if "vertex" not in elements:
                raise SnapjaxError(f"{self.path}: has no vertex element")
            for name, (self.claimed, properties) in elements.items():
                kinds = [kind for _, kind in properties]
                if "list" in kinds and (name == "vertex" or (self.claimed and not is_ascii)):
                    raise SnapjaxError(f"{self.path}: has a list in or before its vertices. Save it as a plain cloud")
                types = [np.dtype(_BYTE_ORDERS[self._encoding] + _TYPES[kind]) for kind in kinds if kind != "list"]
                size = len(kinds) if is_ascii else sum(dtype.itemsize for dtype in types)
                self.require_room(file.tell(), size)
                if name == "vertex":
                    break
                for _ in range(self.claimed if is_ascii else 1):
                    file.readline() if is_ascii else file.seek(self.claimed * size, 1)
                self._line += self.claimed
            self._start = file.tell()
        self._dtype = np.dtype(list(zip(unique_names(name for name, _ in properties), types, strict=True)))
        self.fields = declared_fields(self._dtype, is_ascii)
        self.notes.append(f"PLY, {self._encoding.replace('_', ' ')}; properties: {', '.join(self.fields)}")
        if any(count for name, (count, _) in elements.items() if name != "vertex"):
            self.notes.append("only the vertices are read and written, not the faces")

    def tables(self) -> Iterator[Table]:
        if self._encoding == "ascii":
            return ascii_tables(self, self._start, self._line, self.fields)
        return map(flatten, binary_records(self, self._start, self._dtype))

    def _parse(self, lines: list[str]) -> tuple[str, dict[str, tuple[int, _Properties]]]:
        """The encoding, and each element's count and the names and types of its properties."""
        encoding, elements, properties = "ascii", dict[str, tuple[int, _Properties]](), _Properties()
        for number, line in enumerate(lines, 1):
            match line.split():
                case ["format", name, _] if name in _BYTE_ORDERS:
                    encoding = name
                case ["element", name, count] if count.isdecimal() and name not in elements:
                    elements[name] = int(count), (properties := [])
                case ["property", kind, *words] if elements and kind in [*_TYPES, "list"]:
                    properties.append((" ".join(words), kind))
                case ["comment", "crs", *words]:
                    from snapjax.io.crs import crs_from_wkt

                    self.crs = crs_from_wkt(" ".join(words))
                case ["format" | "element" | "property", *_]:
                    raise SnapjaxError(f"{self.path} line {number}: '{line[:60]}' is not valid in a PLY header")
        return encoding, elements


def write_ply(scan: Scan, file: BinaryIO, results: Results) -> None:
    """CloudCompare takes colour as one byte, and loads other fields only if they are named `scalar_...`."""
    roles, ours = scan.source.roles, {name: values.dtype for name, values in results(0).items()}
    types = {name: dtype for name, dtype in scan.source.fields.items() if dtype.kind != "O"} | ours
    usual = {roles[role]: role for role in (*AXES, *COLOURS) if role in roles}
    wide = [name for name, dtype in types.items() if dtype.itemsize == 8 and name not in usual]
    ranges = measure_columns(scan.tables(), [*wide, *(roles[name] for name in COLOURS if name in roles)])
    full, properties = full_colour(ranges, roles), []
    for name, dtype in types.items():
        if name in ranges and dtype.kind != "f" and not ranges[name].fits_float64:
            raise SnapjaxError(f"{scan.path}: PLY cannot hold the 64-bit integers of '{name}'. Write .laz or .csv")
        dtype, word = ranges[name].narrowest(dtype) if name in ranges else dtype, usual.get(name, name)
        if word in COLOURS and full:
            properties.append((word, "u1", name, 255 / full))
            if ranges[name].whole_within(0, 255) and full == 255:
                continue
            word = f"scalar_original_{word}"
        elif word not in (*AXES, "nx", "ny", "nz") and (name in ours or not isinstance(scan.source, PlySource)):
            word = f"scalar_{word.removeprefix('scalar_')}"
        properties.append((word, "f8" if dtype.itemsize == 8 else dtype.str[1:], name, 0))  # its only 64-bit type
    words = unique_names("_".join(word.encode("ascii", "replace").decode().split()) for word, *_ in properties)
    lines = ["ply", "format binary_little_endian 1.0"]
    lines += [f"comment crs {' '.join(scan.crs.wkt.split())}"] if scan.crs.wkt else []
    lines += [f"element vertex {scan.count}"]
    lines += [f"property {_NAMES[code]} {word}" for word, (_, code, *_) in zip(words, properties, strict=True)]
    file.write("\n".join([*lines, "end_header\n"]).encode("ascii", "replace"))
    for table in scan.tables(results):
        columns = [np.nan_to_num(table[n] * factor).round() if factor else table[n] for *_, n, factor in properties]
        file.write(np.rec.fromarrays(columns, formats=[f"<{code}" for _, code, *_ in properties]).tobytes())
