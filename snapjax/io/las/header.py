"""All of a LAS file but its points.

laspy parses the header. The VLRs are only located, because it refuses some and rewrites others that we must copy.
"""

import io
import struct
from pathlib import Path
from typing import BinaryIO, NamedTuple

import laspy
import numpy as np
from laspy.extradims import get_id_for_extra_dim_type
from laspy.vlrs.known import ExtraBytesStruct

from snapjax.io.fields import AXES, unique_names

LASZIP, EXTRA_BYTES = (b"laszip encoded", 22204), (b"LASF_Spec", 4)
WKT, LIBLAS_WKT = (b"LASF_Projection", 2112), (b"liblas", 2112)
GEO_KEYS = [(b"LASF_Projection", record) for record in (34735, 34736, 34737)]
CONFIDENCE = b"Confidence in the class, 0 to 1"  # the description by which we know our own field
WIDER = {0: 6, 1: 6, 2: 7, 3: 7, 4: 9, 5: 10}  # the format of LAS 1.4 that holds all that an old one does

VLR, _EVLR = struct.Struct("<2x16sHH32s"), struct.Struct("<2x16sHQ32s")


class Vlr(NamedTuple):
    """Where a record lies in the file. Waveforms make some too large to hold."""

    key: tuple[bytes, int]
    start: int
    body: int
    end: int


class Header:
    def __init__(self, path: Path) -> None:
        self.path, size = path, path.stat().st_size
        with path.open("rb") as file:
            self.raw = file.read(227)
            length, start, vlr_count, _, record_size, legacy_count = struct.unpack_from("<HIIBHI", self.raw, 94)
            if not (self.raw.startswith(b"LASF") and len(self.raw) <= length <= start <= size):
                raise laspy.LaspyException("it has no whole header")
            # laspy gets the header alone, at the full length of a version that it can write, with no text or date.
            minor = min(max(self.raw[25], 1), 4)
            bare = bytearray(self.raw + file.read(length - len(self.raw))).ljust({3: 235, 4: 375}.get(minor, 0), b"\0")
            struct.pack_into("<BB68xHII", bare, 24, 1, minor, len(bare), len(bare), 0)
            self.fixed = fixed = laspy.LasHeader.read_from(io.BytesIO(bare))
            fixed.offset_to_point_data, fixed.point_count = start, fixed.point_count or legacy_count
            self.vlrs = _find_vlrs(file, length, start, vlr_count, VLR)
            self.padding = self.read(self.vlrs[-1].end if self.vlrs else length, start)
            first, waves = fixed.start_of_first_evlr, fixed.start_of_waveform_data_packet_record
            self.evlrs = _find_vlrs(file, first, size, fixed.number_of_evlrs, _EVLR) if first >= start else []
        if not self.evlrs and start <= waves < size:  # LAS 1.3 has at most one, which runs to the end
            self.evlrs = [Vlr((b"LASF_Spec", 65535), waves, waves, size)]
        if not (np.isfinite([fixed.scales, fixed.offsets]).all() and fixed.scales.all()):
            raise laspy.LaspyException(f"its header has scales {fixed.scales} and offsets {fixed.offsets}")
        self.extras = _extras(b"".join(self.bodies(EXTRA_BYTES)), fixed.point_format.id, record_size)
        set_format(fixed, fixed.point_format.id, self.extras)

    def read(self, start: int, end: int) -> bytes:
        return np.fromfile(self.path, np.uint8, end - start, offset=start).tobytes()

    def bodies(self, key: tuple[bytes, int]) -> list[bytes]:
        return [self.read(vlr.body, vlr.end) for vlr in [*self.vlrs, *self.evlrs] if vlr.key == key]

    def body(self, key: tuple[bytes, int]) -> bytes:
        return next(iter(self.bodies(key)), b"")


def set_format(header: laspy.LasHeader, number: int, extras: dict[str, ExtraBytesStruct]) -> None:
    """Not through laspy's setter, which would describe the extra bytes anew and lose their limits and no-data."""
    header.point_format.id, header.point_format.dimensions = number, laspy.PointFormat(number).dimensions
    for name, extra in extras.items():
        header.point_format.add_extra_dimension(laspy.ExtraBytesParams(name, extra.dtype()))


def describe_extra(name: str, dtype: np.dtype, description: bytes = b"") -> ExtraBytesStruct:
    """The descriptor of a scalar dimension, or of raw bytes if `dtype` is void."""
    extra = ExtraBytesStruct(name.encode()[:31].decode(errors="ignore").encode(), (0, 0), description)
    extra.data_type, extra.options = (0, dtype.itemsize) if dtype.kind == "V" else (get_id_for_extra_dim_type(dtype), 0)
    return extra


def _find_vlrs(file: BinaryIO, start: int, end: int, count: int, layout: struct.Struct) -> list[Vlr]:
    """Some programs count more records than they write."""
    found: list[Vlr] = []
    while len(found) < count and start + layout.size <= end:
        file.seek(start)
        user, record, length, _ = layout.unpack(file.read(layout.size))
        found.append(Vlr((user.partition(b"\0")[0], record), start, file.tell(), file.tell() + length))
        start = found[-1].end
    if count and (start > end or (layout is _EVLR and len(found) < count and start < end)):
        raise laspy.LaspyException("its VLRs or EVLRs cannot be read whole")
    return found


def _extras(descriptors: bytes, number: int, record_size: int) -> dict[str, ExtraBytesStruct]:
    """A descriptor for every byte past the standard fields, each under a name of its own."""
    standard, extras, step = laspy.PointFormat(number), [], ExtraBytesStruct.size()
    if (left := record_size - standard.size) < 0:
        raise laspy.LaspyException(f"point format {number} does not fit into records of {record_size} bytes")
    for start in range(0, len(descriptors) - step + 1, step):
        extra = ExtraBytesStruct.from_buffer_copy(descriptors, start)
        if extra.data_type > 30 or not 0 < extra.dtype().itemsize <= left:
            break
        extras.append(extra)
        left -= extra.dtype().itemsize
    # Raw bytes go in sevens because laspy takes a larger length, which shares a field with flags, for a scale.
    extras += [describe_extra(f"ExtraBytes{at or ''}", np.dtype(f"V{min(7, left - at)}")) for at in range(0, left, 7)]
    formats = (standard, laspy.PointFormat(WIDER.get(number, number)))
    taken = [*AXES, *{name for each in formats for name in (*each.dimension_names, *each.dtype().names)}]
    names = unique_names([*taken, *(extra.name.decode(errors="replace") for extra in extras)])
    return dict(zip(names[len(taken) :], extras, strict=True))
