"""Reading the Point Cloud Library's PCD files: ASCII, binary and compressed."""

import math
import struct
from collections.abc import Iterator

import lzf
import numpy as np

from snapjax.errors import SnapjaxError
from snapjax.io.cloud import CHUNK, Source
from snapjax.io.fields import Table, flatten, unique_names
from snapjax.io.records import ascii_tables, binary_records, declared_fields, header_lines

_BEST_LZF_RATIO = 100
_KINDS = {"I": "<i", "U": "<u", "F": "<f"}


class PcdSource(Source):
    def open(self) -> None:
        with self.path.open("rb") as file:
            lines = header_lines(self, file, "DATA")
            self._start, self._line = file.tell(), len(lines) + 1
            self._packed, whole = struct.unpack("<II", file.read(8).ljust(8, b"\0"))
        header = {words[0].upper(): words[1:] for words in map(str.split, lines) if words}
        try:
            names, self._encoding = unique_names(header["FIELDS"]), header["DATA"][0].lower()
            counts = header.get("COUNT", "1" * len(names))
            declared = zip(names, map(str.upper, header["TYPE"]), header["SIZE"], counts, strict=True)
            types = [(name, _KINDS[kind] + size, () if n == "1" else int(n)) for name, kind, size, n in declared]
            self._dtype, sides = np.dtype(types), header.get("POINTS") or header["WIDTH"] + header.get("HEIGHT", [])
            self.claimed = abs(math.prod(map(int, sides)))
            size = {"ascii": len(names), "binary": self._dtype.itemsize, "binary_compressed": 0}[self._encoding]
        except (KeyError, IndexError, TypeError, ValueError):
            raise SnapjaxError(f"{self.path}: is damaged: its header's lines are missing or disagree") from None
        if size:
            self.require_room(self._start, size)
        elif whole != self.claimed * self._dtype.itemsize or whole > _BEST_LZF_RATIO * self._packed:
            raise self.miscounted("another number")
        self._stored = declared_fields(self._dtype, self._encoding == "ascii")
        empty = _unpack({name: np.empty(0, dtype) for name, dtype in self._stored.items()})
        self.fields = {name: values.dtype for name, values in empty.items()}
        self.notes.append(f"PCD, {self._encoding.replace('_', ' ')}; fields: {', '.join(self.fields)}")

    def tables(self) -> Iterator[Table]:
        if self._encoding == "ascii":
            return map(_unpack, ascii_tables(self, self._start, self._line, self._stored))
        chunks = binary_records(self, self._start, self._dtype) if self._encoding == "binary" else self._decompressed()
        return map(_unpack, map(flatten, chunks))

    def _decompressed(self) -> Iterator[np.ndarray]:
        """The format is one block that holds a field after a field, so it cannot be streamed."""
        size, fields = self.count * self._dtype.itemsize, (self._dtype.fields or {}).values()
        try:
            packed = self.path.read_bytes()[self._start + 8 :][: self._packed]
            data = (lzf.decompress(packed, size) if size else b"") or b""
            columns = [np.frombuffer(data, kind, self.count, offset * self.count) for kind, offset, *_ in fields]
        except ValueError:
            raise SnapjaxError(f"{self.path}: is truncated or damaged: cannot decompress it") from None
        for first in range(0, self.count, CHUNK):
            yield np.asarray(np.rec.fromarrays([values[first : first + CHUNK] for values in columns], self._dtype))


def _unpack(table: Table) -> Table:
    """The table less its padding, with a packed colour as three or four fields."""
    unpacked: Table = {}
    for name, values in table.items():
        if name in ("rgb", "rgba"):
            bits = values.astype(np.float32).view(np.uint32) if values.dtype.kind == "f" else values.astype(np.uint32)
            shifts = {"red": 16, "green": 8, "blue": 0} | ({"alpha": 24} if name == "rgba" else {})
            unpacked |= {colour: (bits >> shift).astype(np.uint8) for colour, shift in shifts.items()}
        elif name.strip("_0123456789"):
            unpacked[name] = values
    return unpacked
