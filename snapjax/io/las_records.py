"""The layout of a LAS point record: the eleven formats, their bit fields, and extra bytes."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Real, UInt8

from snapjax.io.fields import Table, flatten, unique_names

_START = [("X", "<i4"), ("Y", "<i4"), ("Z", "<i4"), ("intensity", "<u2"), ("returns", "u1")]
_TIME = [("gps_time", "<f8")]
_OLD = [*_START, ("flags", "u1"), ("scan_angle_rank", "i1"), ("user_data", "u1"), ("point_source_id", "<u2")]
_NEW = [*_START, ("flags", "u1"), ("classification", "u1"), ("user_data", "u1"), ("scan_angle", "<i2")]
_NEW += [("point_source_id", "<u2"), *_TIME]
_COLOUR = [("red", "<u2"), ("green", "<u2"), ("blue", "<u2")]
_NIR = [("nir", "<u2")]
_WAVE = [("wavepacket_index", "u1"), ("wavepacket_offset", "<u8"), ("wavepacket_size", "<u4")]
_WAVE += [(name, "<f4") for name in ("return_point_wave_location", "x_t", "y_t", "z_t")]

FORMATS = [
    np.dtype(fields)
    for fields in (
        _OLD, _OLD + _TIME, _OLD + _COLOUR, _OLD + _TIME + _COLOUR, _OLD + _TIME + _WAVE,
        _OLD + _TIME + _COLOUR + _WAVE,
        _NEW, _NEW + _COLOUR, _NEW + _COLOUR + _NIR, _NEW + _WAVE, _NEW + _COLOUR + _NIR + _WAVE,
    )
]  # fmt: skip

FIRST_WIDE_FORMAT = 6
"""From here on, a class has eight bits and not five."""

SCAN_ANGLE_STEP = 0.006

Records = UInt8[np.ndarray, "rows bytes"]

# Each bit field's byte, lowest bit and width.
_OLD_BITS = {
    "return_number": ("returns", 0, 3), "number_of_returns": ("returns", 3, 3),
    "scan_direction_flag": ("returns", 6, 1), "edge_of_flight_line": ("returns", 7, 1),
    "classification": ("flags", 0, 5), "synthetic": ("flags", 5, 1), "key_point": ("flags", 6, 1),
    "withheld": ("flags", 7, 1),
}  # fmt: skip
_NEW_BITS = {
    "return_number": ("returns", 0, 4), "number_of_returns": ("returns", 4, 4),
    "synthetic": ("flags", 0, 1), "key_point": ("flags", 1, 1), "withheld": ("flags", 2, 1), "overlap": ("flags", 3, 1),
    "scanner_channel": ("flags", 4, 2), "scan_direction_flag": ("flags", 6, 1), "edge_of_flight_line": ("flags", 7, 1),
}  # fmt: skip

DESCRIPTOR = np.dtype([
    ("reserved", "V2"), ("type", "u1"), ("options", "u1"), ("name", "S32"), ("unused", "V76"),
    ("scale", "<f8", 3), ("offset", "<f8", 3), ("description", "S32"),
])  # fmt: skip
"""One entry of the extra bytes VLR."""

_EXTRA_TYPES = [np.dtype(f"<{code}") for code in ("u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8")]
_HAS_SCALE, _HAS_OFFSET = 8, 16


@dataclass(frozen=True)
class Extra:
    """A dimension in the extra bytes."""

    name: str
    dtype: np.dtype
    start: int
    scale: np.ndarray | None
    offset: np.ndarray


class RecordLayout:
    """Reads and sets fields of point records, which are held as rows of bytes."""

    def __init__(self, point_format: int, size: int, descriptors: bytes = b"") -> None:
        self.format, self.size, self.standard = point_format, size, FORMATS[point_format]
        self.bits = _NEW_BITS if point_format >= FIRST_WIDE_FORMAT else _OLD_BITS
        self.names = [name for name in self.standard.names or () if name not in ("returns", "flags")] + list(self.bits)
        self.extras: list[Extra] = []
        entries = np.frombuffer(descriptors, DESCRIPTOR, len(descriptors) // DESCRIPTOR.itemsize)
        labels = [entry["name"].partition(b"\0")[0].decode(errors="replace") for entry in entries]
        taken = ["x", "y", "z", *self.names]
        start = self.standard.itemsize
        for entry, name in zip(entries, unique_names(taken + labels)[len(taken) :], strict=True):
            extra = _extra(entry, name, start)
            if extra is None or start + extra.dtype.itemsize > size:
                break
            self.extras.append(extra)
            start += extra.dtype.itemsize
        self.descriptors = descriptors[: len(self.extras) * DESCRIPTOR.itemsize]
        self.undescribed = size - start

    def get(self, records: Records, name: str) -> Real[np.ndarray, " rows"]:
        if name in self.bits:
            byte, shift, width = self.bits[name]
            return (self.get(records, byte) >> shift) & (2**width - 1)
        return _view(records, self.standard.fields[name][1], self.standard[name])  # type: ignore[index]

    def set(self, records: Records, name: str, values: Real[np.ndarray, " rows"]) -> None:
        if name in self.bits:
            byte, shift, width = self.bits[name]
            packed = self.get(records, byte)
            packed[:] = (packed & (0xFF ^ ((2**width - 1) << shift))) | (values.astype(np.uint8) << shift)
        else:
            self.get(records, name)[:] = values

    def holds(self, name: str) -> tuple[float, float] | None:
        """The range of a standard field of whole numbers; None for one of floats."""
        if name in self.bits:
            return 0, 2 ** self.bits[name][2] - 1
        dtype = self.standard[name]
        return None if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)

    def extra(self, records: Records, extra: Extra) -> np.ndarray:
        """A view of the stored values."""
        return _view(records, extra.start, extra.dtype)

    def extra_columns(self, records: Records, extra: Extra) -> Table:
        values = self.extra(records, extra)
        if extra.scale is not None:
            values = values * extra.scale + extra.offset
        column = np.empty(len(values), [(extra.name, values.dtype, values.shape[1:])])
        column[extra.name] = values
        return flatten(column)


def describe_extra(name: str, dtype: np.dtype, description: bytes = b"") -> bytes:
    """The entry for a scalar dimension, or for raw bytes if `dtype` is void."""
    entry = np.zeros((), DESCRIPTOR)
    entry["name"], entry["description"] = name.encode()[:31].decode(errors="ignore").encode(), description
    if dtype.kind == "V":
        entry["options"] = dtype.itemsize
    else:
        entry["type"] = _EXTRA_TYPES.index(dtype) + 1
    return entry.tobytes()


def _extra(entry: np.void, name: str, start: int) -> Extra | None:
    kind, options = int(entry["type"]), int(entry["options"])
    if kind > 30 or kind == options == 0:
        return None
    if kind == 0:
        return Extra(name, np.dtype(("u1", options)), start, None, np.zeros(1))
    elements, base = (kind - 1) // 10 + 1, _EXTRA_TYPES[(kind - 1) % 10]
    scale = entry["scale"][:elements] if options & _HAS_SCALE else np.ones(1) if options & _HAS_OFFSET else None
    offset = entry["offset"][:elements] if options & _HAS_OFFSET else np.zeros(1)
    return Extra(name, base if elements == 1 else np.dtype((base, elements)), start, scale, offset)


def _view(records: Records, start: int, dtype: np.dtype) -> np.ndarray:
    one_field = np.dtype({"names": ["value"], "formats": [dtype], "offsets": [start], "itemsize": records.shape[1]})
    return records.reshape(-1).view(one_field)["value"]
