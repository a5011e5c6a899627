"""Writing LAS and LAZ. A LAS input is copied as bytes, so that only the class and the confidence can change."""

import copy
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import lazrs
import numpy as np

from snapjax.errors import SnapjaxError
from snapjax.io.disk import reading
from snapjax.io.fields import HEIGHT, confidence_name
from snapjax.io.las import LasSource
from snapjax.io.las_header import COMPRESSED, EXTRA_BYTES, GEO_KEYS, LASZIP, WKT, WKT_FLAG, LasHeader, Vlr
from snapjax.io.las_records import FIRST_WIDE_FORMAT, FORMATS, SCAN_ANGLE_STEP, RecordLayout, describe_extra

Results = Callable[[int], tuple[np.ndarray, ...]]
"""Gives the class, the confidence and perhaps the height of the next so many rows."""

_WIDER_FORMAT = {0: 6, 1: 6, 2: 7, 3: 7, 4: 9, 5: 10}
_CONFIDENCE = np.dtype("<f4")


def copy_las(source: LasSource, file: BinaryIO, results: Results, highest_code: int, compress: bool) -> None:
    header, old = copy.deepcopy(source.header), source.layout
    point_format = old.format
    if highest_code > 31 and point_format < FIRST_WIDE_FORMAT:
        point_format = _WIDER_FORMAT[point_format]
        _move_to_version_1_4(header, source)
    size = FORMATS[point_format].itemsize + old.size - old.standard.itemsize
    descriptors = old.descriptors
    names = [source.roles.get("confidence"), *([HEIGHT] if len(results(0)) > 2 else [])]
    missing = [name for name in names if name not in [extra.name for extra in old.extras]]
    if missing:
        # Raw bytes go in sevens because laspy takes a larger length, which shares a field with flags, for a scale.
        for first in range(0, old.undescribed, 7):
            descriptors += describe_extra(f"ExtraBytes{first or ''}", np.dtype(f"V{min(7, old.undescribed - first)}"))
        size += _CONFIDENCE.itemsize * len(missing)
    if None in missing:
        names[0] = confidence_name(extra.name for extra in old.extras)
        descriptors += describe_confidence(names[0])
    if HEIGHT in missing:
        descriptors += describe_extra(HEIGHT, _CONFIDENCE)
    new = RecordLayout(point_format, size, descriptors)
    targets = [next(extra for extra in new.extras if extra.name == name) for name in names]

    def classified() -> Iterator[np.ndarray]:
        with reading(source.path):  # or a failure would be laid at the output's door
            for records in source.records():
                records = _convert(records, old, new)
                classes, *floats = results(len(records))
                for target, values in zip(targets, floats, strict=True):
                    new.extra(records, target)[:] = values
                new.set(records, "classification", classes)
                yield records

    write_las(file, header, new, classified(), compress, source.path)


def describe_confidence(name: str) -> bytes:
    return describe_extra(name, _CONFIDENCE, b"Confidence in the class, 0 to 1")


def wkt_vlr(wkt: str) -> Vlr:
    return Vlr(*WKT, wkt.encode() + b"\0", b"OGC coordinate system WKT")


def write_las(
    file: BinaryIO, header: LasHeader, layout: RecordLayout, chunks: Iterable[np.ndarray], compress: bool, source: Path
) -> None:
    """Write the header, the records, and the EVLRs that `header` locates in `source`."""
    if len(layout.descriptors) > 0xFFFF or layout.size > 0xFFFF:
        raise SnapjaxError(f"{source}: has more attributes than LAS can hold. Write PLY or text instead")
    header.values["format"] = layout.format | (COMPRESSED if compress else 0)
    header.values["record_size"] = layout.size
    # COPC's records index the compressed chunks, which are not kept.
    vlrs = [vlr for vlr in header.vlrs if vlr.key != LASZIP and vlr.key[0] != b"copc"]
    described = next((index for index, vlr in enumerate(vlrs) if vlr.key == EXTRA_BYTES), len(vlrs))
    if described == len(vlrs):
        vlrs.append(Vlr(*EXTRA_BYTES, b"", b"Extra Bytes Record"))
    vlrs[described] = replace(vlrs[described], body=layout.descriptors)
    laszip = lazrs.LazVlr.new_for_compression(layout.format, layout.size - layout.standard.itemsize)
    header.vlrs = [*vlrs, Vlr(*LASZIP, laszip.record_data(), b"http://laszip.org")] if compress else vlrs
    file.write(header.pack())
    if compress:
        _compress(file, laszip, chunks)
    else:
        for records in chunks:
            file.write(records.data)
    _copy_evlrs(file, header, source)
    file.seek(0)
    file.write(header.pack())


def _move_to_version_1_4(header: LasHeader, source: LasSource) -> None:
    values = header.values
    if header["minor"] < 4:
        values["minor"], values["count"] = 4, header.count
        values["by_return"][:5] = values["legacy_by_return"]
    values["legacy_count"], values["legacy_by_return"] = 0, 0
    # The new formats want WKT. GeoTIFF keys that we cannot put into WKT stay in force.
    has_wkt = header.body(WKT, source.path) is not None
    if not has_wkt and source.crs.wkt:
        header.vlrs.append(wkt_vlr(source.crs.wkt))
    if has_wkt or source.crs.wkt or header.body(GEO_KEYS, source.path) is None:
        values["encoding"] |= WKT_FLAG


def _convert(records: np.ndarray, old: RecordLayout, new: RecordLayout) -> np.ndarray:
    converted = np.zeros((len(records), new.size), np.uint8)
    if old.format == new.format:
        converted[:, : old.size] = records
        return converted
    for name in old.names:
        if name == "scan_angle_rank":
            new.set(converted, "scan_angle", np.round(old.get(records, name) / SCAN_ANGLE_STEP))
        else:
            new.set(converted, name, old.get(records, name))
    extra_bytes = records[:, old.standard.itemsize :]
    converted[:, new.standard.itemsize : new.standard.itemsize + extra_bytes.shape[1]] = extra_bytes
    return converted


def _compress(file: BinaryIO, laszip: lazrs.LazVlr, chunks: Iterable[np.ndarray]) -> None:
    try:
        compressor = lazrs.ParLasZipCompressor(file, laszip)
        for records in chunks:
            compressor.compress_many(records.reshape(-1))
        compressor.done()
    except lazrs.LazrsError as error:
        # lazrs hides why a write failed. One of our own brings the cause, such as a full disk, back out.
        file.write(bytes(1 << 20))
        file.flush()
        raise OSError(str(error)) from error


def _copy_evlrs(file: BinaryIO, header: LasHeader, source: Path) -> None:
    kept = [evlr for evlr in header.evlrs if evlr.key[0] != b"copc" and evlr.key != EXTRA_BYTES]
    waveform_start = header["waveform_start"]
    end = file.seek(0, 2)
    header.values["evlr_start"], header.values["evlr_count"] = end if kept else 0, len(kept)
    with source.open("rb") as original:
        for evlr in kept:
            if evlr.start == waveform_start:
                header.values["waveform_start"] = file.tell()
            original.seek(evlr.start)
            for position in range(evlr.start, evlr.end, 1 << 24):
                file.write(original.read(min(1 << 24, evlr.end - position)))
