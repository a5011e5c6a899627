"""Reading LAS, LAZ and COPC."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import lazrs
import numpy as np

from snapjax.errors import SnapjaxError
from snapjax.io.cloud import CHUNK, Cloud, Source, cut_short, fixed_records
from snapjax.io.crs import Crs, crs_from_geo_keys, crs_from_wkt
from snapjax.io.fields import AXES, Table, find_roles
from snapjax.io.las_header import COMPRESSED, EXTRA_BYTES, GEO_KEYS, LASZIP, LIBLAS_WKT, WKT, read_header
from snapjax.io.las_records import FORMATS, SCAN_ANGLE_STEP, RecordLayout

_LAYERS_TO_CLASSIFY = (
    lazrs.SELECTIVE_DECOMPRESS_XY_RETURNS_CHANNEL
    | lazrs.SELECTIVE_DECOMPRESS_Z
    | lazrs.SELECTIVE_DECOMPRESS_CLASSIFICATION
    | lazrs.SELECTIVE_DECOMPRESS_FLAGS
    | lazrs.SELECTIVE_DECOMPRESS_INTENSITY
    | lazrs.SELECTIVE_DECOMPRESS_RGB
)


class LasSource(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.header = header = read_header(path)
        self.claimed = header.count
        if header.format >= len(FORMATS) or header["record_size"] < FORMATS[header.format].itemsize:
            raise SnapjaxError(
                f"{path}: is damaged: no LAS point format {header.format} has records of {header['record_size']} bytes"
            )
        scale, offset = header.values["scale"], header.values["offset"]
        if not (np.isfinite(scale).all() and np.isfinite(offset).all() and scale.all()):
            raise SnapjaxError(f"{path}: is damaged: its header has scales {scale} and offsets {offset}")
        self.layout = RecordLayout(header.format, header["record_size"], header.body(EXTRA_BYTES, path) or b"")
        self._laszip = header.body(LASZIP, path) if header["format"] & COMPRESSED else None
        self._largest_chunk = 0
        if header["format"] & COMPRESSED:
            self._check_chunk_table()
        else:
            self._check_length()
        self.crs = self._read_crs()
        self.decimals = [
            next((digits for digits in range(13) if (step.round(digits), start.round(digits)) == (step, start)), None)
            for step, start in zip(scale, offset, strict=True)
        ]
        self.notes.append(f"LAS {header['major']}.{header['minor']}, point format {header.format}")

    @cached_property
    def fields(self) -> dict[str, np.dtype]:
        return {name: values.dtype for name, values in self._table(np.empty((0, self.layout.size), np.uint8)).items()}

    @cached_property
    def roles(self) -> dict[str, str]:
        extras = find_roles(extra.name for extra in self.layout.extras if extra.dtype == np.float32)
        confidence = {"confidence": extras["confidence"]} if "confidence" in extras else {}
        return find_roles([*AXES, *self.layout.names]) | confidence

    def tables(self) -> Iterator[Table]:
        return map(self._table, self.records())

    def clouds(self) -> Iterator[Cloud]:
        wanted = set(self.roles.values())
        layers = lazrs.SELECTIVE_DECOMPRESS_ALL if "confidence" in self.roles else _LAYERS_TO_CLASSIFY
        return (self.cloud_from(self._table(records, wanted)) for records in self.records(layers))

    def records(self, layers: int = lazrs.SELECTIVE_DECOMPRESS_ALL) -> Iterator[np.ndarray]:
        """The point records as rows of bytes, a chunk at a time."""
        start, size = self.header["points_start"], self.layout.size
        if self._laszip is None:
            yield from fixed_records(self.path, start, self.count, np.dtype((np.uint8, size)))
        elif self.count:
            with self.path.open("rb") as file, self._decompressing():
                file.seek(start)
                # The parallel one holds whole chunks, and a file may be a single chunk of any declared size.
                kind = lazrs.ParLasZipDecompressor if self._largest_chunk <= CHUNK else lazrs.LasZipDecompressor
                decompressor = kind(file, self._laszip, lazrs.DecompressionSelection(layers))
                step = min(CHUNK, 128 * CHUNK // size)
                for first in range(0, self.count, step):
                    records = np.zeros((min(step, self.count - first), size), np.uint8)
                    decompressor.decompress_many(records.reshape(-1))
                    yield records

    def check_compressible(self, out: Path) -> None:
        """lazrs 0.8 garbles the wave packets of formats 9 and 10 wherever the scanner channel changes."""
        if self.layout.format in (9, 10) and self._has_several_channels:
            raise SnapjaxError(
                f"{out}: the LAZ compressor would damage the waveforms of {self.path}, "
                "which come from several scanner channels. Write .las instead"
            )

    @cached_property
    def _has_several_channels(self) -> bool:
        chunks = self.records(lazrs.SELECTIVE_DECOMPRESS_XY_RETURNS_CHANNEL)
        return len({int(c) for records in chunks for c in np.unique(self.layout.get(records, "scanner_channel"))}) > 1

    def _table(self, records: np.ndarray, wanted: set[str] | None = None) -> Table:
        scale, offset = self.header.values["scale"], self.header.values["offset"]
        table = {axis: self.layout.get(records, axis.upper()) * scale[i] + offset[i] for i, axis in enumerate(AXES)}
        table |= {
            name: self.layout.get(records, name) for name in self.layout.names[3:] if not wanted or name in wanted
        }
        if "scan_angle" in table:
            table["scan_angle"] = (table["scan_angle"] * SCAN_ANGLE_STEP).round(3)
        for extra in self.layout.extras:
            if not wanted or extra.name in wanted:
                table |= self.layout.extra_columns(records, extra)
        if not wanted:
            first = self.layout.size - self.layout.undescribed
            table |= {f"extra_byte_{index}": records[:, first + index] for index in range(self.layout.undescribed)}
        return table

    def _check_length(self) -> None:
        end = self.header.evlrs[0].start if self.header.evlrs else self.path.stat().st_size
        held, rest = divmod(end - self.header["points_start"], self.layout.size)
        if held < self.count:
            raise cut_short(self.path, self.count, f"{held:,}")
        if held > self.count and not rest and not self.header.evlrs:
            raise self._uncounted(f"{held:,}")

    def _check_chunk_table(self) -> None:
        """The table at the end of a LAZ shows, without decompressing anything, whether the points are all there."""
        size, start = self.path.stat().st_size, self.header["points_start"]
        with self.path.open("rb") as file, self._decompressing():
            vlr = lazrs.LazVlr(self._laszip or b"")
            if vlr.item_size() != self.layout.size:
                raise lazrs.LazrsError("the record sizes disagree")
            if not self.count and size <= start + 8:
                return
            file.seek(start)
            position = int.from_bytes(file.read(8), "little", signed=True)
            if position == -1:  # written to a pipe, so the position comes last
                file.seek(size - 8)
                position = int.from_bytes(file.read(8), "little", signed=True)
            if not start < position <= size - 8:
                raise cut_short(self.path, self.count, "only part of them")
            file.seek(position)
            if struct.unpack("<II", file.read(8))[1] > size // 16:  # lazrs would allocate whatever it is told
                raise lazrs.LazrsError("the chunk table is damaged")
            file.seek(start)
            chunks = lazrs.read_chunk_table(file, vlr)
        self._largest_chunk = max((points for points, _ in chunks), default=0)
        room = sum(points for points, _ in chunks)
        if self.count > room or sum(length for _, length in chunks) > size:
            raise cut_short(self.path, self.count, f"at most {room:,}")
        filled = [points for points, length in chunks if length > self.layout.size]
        if filled and self.count <= sum(filled[:-1]):
            raise self._uncounted("more")

    def _uncounted(self, held: str) -> SnapjaxError:
        return SnapjaxError(
            f"{self.path}: the header counts {self.count:,} points, but the file holds {held}. "
            "Repair the header first, for example with lasinfo -repair"
        )

    @contextmanager
    def _decompressing(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            # A Rust panic on damaged data arrives as a BaseException whose class cannot be imported.
            if isinstance(error, lazrs.LazrsError) or type(error).__name__ == "PanicException":
                raise SnapjaxError(f"{self.path}: is truncated or damaged: cannot decompress it ({error})") from None
            raise

    def _read_crs(self) -> Crs:
        found = []
        for key in (WKT, GEO_KEYS, LIBLAS_WKT):
            body = self.header.body(key, self.path)
            if body and key == GEO_KEYS:
                entries = np.frombuffer(body, "<u2", len(body) // 8 * 4).reshape(-1, 4)[1:].tolist()
                found.append(crs_from_geo_keys({name: value for name, place, _, value in entries if place == 0}))
            elif body and (text := body.partition(b"\0")[0].decode(errors="replace").strip()):
                found.append(crs_from_wkt(text))
        if not found:
            return Crs()
        best = max(found, key=lambda crs: (crs.across is not None, crs.wkt is not None))
        return replace(best, up=next((crs.up for crs in (best, *found) if crs.up is not None), None))
