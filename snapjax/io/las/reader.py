"""Reading LAS, LAZ and COPC."""

import struct
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

import laspy
import lazrs
import numpy as np
from laspy import DecompressionSelection as Layers

from snapjax.errors import SnapjaxError
from snapjax.io.cloud import CHUNK, OVERLAP, Cloud, Source
from snapjax.io.crs import crs_from_wkt
from snapjax.io.fields import AXES, HEIGHT, Table, columns_of, find_roles
from snapjax.io.frame import Crs
from snapjax.io.las.geo_keys import crs_from_geo_keys
from snapjax.io.las.header import CONFIDENCE, GEO_KEYS, LASZIP, LIBLAS_WKT, WKT, Header
from snapjax.io.records import binary_records
from snapjax.points import CHANNELS

SCAN_ANGLE_STEP = 0.006

_USUAL_LAYERS = Layers.base() | Layers.Z | Layers.CLASSIFICATION | Layers.FLAGS | Layers.INTENSITY | Layers.RGB
_ALL_LAYERS = Layers.all()


class LasSource(Source):
    def open(self) -> None:
        with self._decoding():
            self.header = Header(self.path)
            fixed = self.header.fixed
            self.format, self.claimed, self._largest_chunk = fixed.point_format, fixed.point_count, 0
            self._check_chunks() if fixed.are_points_compressed else self._check_length()
        self.crs, self.overlap_is_class = self._read_crs(), self.format.id < 6
        self.fields = {name: values.dtype for name, values in self._table(np.empty(0, self.format.dtype())).items()}
        self.decimals = [
            next((digits for digits in range(13) if (step.round(digits), start.round(digits)) == (step, start)), None)
            for step, start in zip(fixed.scales, fixed.offsets, strict=True)
        ]
        self.notes.append(f"LAS {self.header.raw[24]}.{self.header.raw[25]}, point format {self.format.id}")

    @cached_property
    def roles(self) -> dict[str, str]:
        floats = [(name, extra) for name, extra in self.header.extras.items() if extra.data_type in (9, 10)]
        ours = [("confidence", name) for name, extra in floats if extra.description == CONFIDENCE]
        ours += [("height", name) for name, extra in floats if name.endswith(HEIGHT) and not extra.scale]
        return find_roles([*AXES, *self.format.standard_dimension_names]) | dict(ours)

    def tables(self) -> Iterator[Table]:
        return map(self._table, self.records())

    def clouds(self) -> Iterator[Cloud]:
        usual = "confidence" not in self.roles and self.channels.keys() <= set(CHANNELS)
        wanted = {*self.roles.values(), *self.channels.values()}
        for records in self.records(_USUAL_LAYERS if usual else _ALL_LAYERS):
            yield self.cloud_from(self._table(records, wanted))

    def records(self, layers: Layers = _ALL_LAYERS) -> Iterator[np.ndarray]:
        start, dtype = self.header.fixed.offset_to_point_data, self.format.dtype()
        if not (self.header.fixed.are_points_compressed and self.count):
            yield from binary_records(self, start, dtype)
            return
        with self.path.open("rb") as file, self._decoding():
            file.seek(start)
            # The parallel one holds whole chunks, and a file may be a single chunk of any declared size.
            kind = lazrs.ParLasZipDecompressor if self._largest_chunk <= CHUNK else lazrs.LasZipDecompressor
            decompressor = kind(file, self.header.body(LASZIP), layers.to_lazrs())
            for size in self.chunk_sizes(dtype):
                records = np.zeros(size, dtype)
                decompressor.decompress_many(records.view(np.uint8))
                yield records

    @cached_property
    def has_several_channels(self) -> bool:
        chunks = (laspy.PackedPointRecord(records, self.format) for records in self.records(Layers.base()))
        return len({int(channel) for points in chunks for channel in np.unique(points.scanner_channel)}) > 1

    def _table(self, records: np.ndarray, wanted: Collection[str] = ()) -> Table:
        points, fixed = laspy.PackedPointRecord(records, self.format), self.header.fixed
        table = {axis: records[axis.upper()] * fixed.scales[i] + fixed.offsets[i] for i, axis in enumerate(AXES)}
        names = list(self.format.standard_dimension_names)[3:]
        table |= {name: np.asarray(points[name]) for name in names if not wanted or name in wanted}
        if "scan_angle" in table:
            table["scan_angle"] = (table["scan_angle"] * SCAN_ANGLE_STEP).round(3)
        if self.overlap_is_class:
            table["overlap"] = (table["classification"] == OVERLAP).view(np.uint8)
        for name, extra in self.header.extras.items():
            scaled = extra.data_type and (extra.scale or extra.offset)
            values = records[name] * np.array(extra.scale or 1.0) + (extra.offset or 0) if scaled else records[name]
            table |= columns_of(name, values)
        return table

    def _check_length(self) -> None:
        end = self.header.evlrs[0].start if self.header.evlrs else self.path.stat().st_size
        held, rest = divmod(end - self.header.fixed.offset_to_point_data, self.format.size)
        is_padding = rest and 0 < held - self.count < min(100, self.count)
        if held != self.count and not is_padding:
            raise self.miscounted(f"{held:,}", more=held > self.count)

    def _check_chunks(self) -> None:
        """The table at the end of a LAZ, and its last chunk, show whether it holds what the header counts."""
        size, start, read = self.path.stat().st_size, self.header.fixed.offset_to_point_data, self.header.read
        laszip, width = lazrs.LazVlr(self.header.body(LASZIP)), self.format.size
        if laszip.item_size() != width:
            raise lazrs.LazrsError("the record sizes disagree")
        if not self.count and size <= start + 8:
            return
        (position,) = struct.unpack("<q", read(start, start + 8))
        if position == -1:  # written to a pipe, so the position comes last
            (position,) = struct.unpack("<q", read(size - 8, size))
        # lazrs would allocate for as many chunks as it is told.
        if not start < position <= size - 8 or struct.unpack("<4xI", read(position, position + 8))[0] > size // 16:
            raise self.miscounted("only part of them")
        with self.path.open("rb") as file:
            file.seek(start)
            chunks = [(points, length) for points, length in lazrs.read_chunk_table(file, laszip) if length > width]
        counts, lengths = zip(*chunks or [(0, 0)], strict=True)
        self._largest_chunk, left, end = max(counts), self.count - sum(counts[:-1]), start + 8 + sum(lengths)
        if left > counts[-1] or end > size:
            raise self.miscounted(f"at most {sum(counts):,}")
        if chunks and (left <= 0 or self._holds_more(end - lengths[-1], end, left)):
            raise self.miscounted("more", more=True)

    def _holds_more(self, start: int, end: int, count: int) -> bool:
        """A new chunk states its count after its first point. An old one needs its last byte for its last point."""
        width, read = self.format.size, self.header.read
        if self.format.id >= 6:
            return struct.unpack("<I", read(start + width, start + width + 4))[0] > count
        if count <= 10 * CHUNK:
            with suppress(lazrs.LazrsError):
                data, points = read(start, end - 1), bytearray(count * width)
                lazrs.decompress_points_with_chunk_table(data, self.header.body(LASZIP), points, [(count, len(data))])
                return True
        return False

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            # A Rust panic on damaged data arrives as a BaseException whose class cannot be imported.
            is_panic = type(error).__name__ == "PanicException"
            if is_panic or isinstance(error, lazrs.LazrsError | laspy.LaspyException | struct.error):
                raise SnapjaxError(f"{self.path}: is truncated or damaged, or is not LAS or LAZ ({error})") from None
            raise

    def _read_crs(self) -> Crs:
        """The WKT bit says which record holds. Another fills its gaps, if it has the same unit."""
        texts = (self.header.body(key).partition(b"\0")[0].decode(errors="replace") for key in (WKT, LIBLAS_WKT))
        found = [crs_from_wkt(text.strip()) for text in texts if text.strip()]
        if self.header.body(GEO_KEYS[0]):
            found.insert(self.header.fixed.global_encoding.wkt, crs_from_geo_keys(*map(self.header.body, GEO_KEYS)))
        best = max(found, key=lambda crs: crs.across is not None, default=Crs())
        alike = [crs for crs in found if crs.across is None or np.isclose(crs.across, best.across or 0, rtol=1e-7)]
        up = next((crs.up for crs in (best, *alike) if crs.up), None)
        return next((crs for crs in alike if crs.wkt and crs.across == best.across), best)._replace(up=up)
