"""Writing LAS and LAZ. A LAS input is copied as bytes, so that only our results can change."""

import copy
import io
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import laspy
import lazrs
import numpy as np
from laspy.vlrs.known import ExtraBytesStruct

from snapjax.errors import SnapjaxError
from snapjax.io.cloud import OVERLAP, Results
from snapjax.io.disk import reading
from snapjax.io.fields import Table, plain
from snapjax.io.las.header import CONFIDENCE, EXTRA_BYTES, LASZIP, VLR, WIDER, WKT, describe_extra, set_format
from snapjax.io.las.reader import SCAN_ANGLE_STEP, LasSource
from snapjax.io.limits import MAX_LEGACY_CODE


def check_copy(source: LasSource, out: Path, highest_code: int) -> None:
    if out.suffix.lower() == ".laz" and source.format.id in (9, 10) and source.has_several_channels:
        raise SnapjaxError(  # lazrs 0.8 garbles the wave packets wherever the channel changes
            f"{out}: the LAZ compressor would damage the waveforms of {source.path}, "
            "which come from several scanner channels. Write .las instead"
        )
    if highest_code > MAX_LEGACY_CODE and source.format.id < 6 and source.crs.unreadable and not source.crs.wkt:
        raise SnapjaxError(
            f"{out}: class {highest_code} needs LAS 1.4, and the user-defined CRS of {source.path} cannot be put into "
            f"its WKT. Use codes up to {MAX_LEGACY_CODE} with --classes, or give the file an EPSG code"
        )


def copy_las(source: LasSource, file: BinaryIO, results: Results, highest_code: int, compress: bool) -> None:
    old, header = source.header, copy.deepcopy(source.header.fixed)
    widen = highest_code > MAX_LEGACY_CODE and source.format.id in WIDER
    extras = old.extras | describe_results(results(0)) | old.extras  # ours come last, and replace no descriptor
    set_format(header, WIDER[source.format.id] if widen else source.format.id, extras)
    wkt = source.crs.wkt if widen else None
    if widen:
        header.version, header.global_encoding.wkt = laspy.header.Version(1, 4), True
    # COPC's records index the compressed chunks, which are not kept.
    dropped = (LASZIP, EXTRA_BYTES, wkt and WKT)
    vlrs, evlrs = ([v for v in both if v.key not in dropped and v.key[0] != b"copc"] for both in (old.vlrs, old.evlrs))

    def classified() -> Iterator[laspy.PackedPointRecord]:
        with reading(source.path):  # or a failure would be laid at the output's door
            for records in source.records():
                points = laspy.PackedPointRecord.zeros(len(records), header.point_format)
                if widen:
                    points.copy_fields_from(laspy.PackedPointRecord(records, laspy.PointFormat(source.format.id)))
                    for name in old.extras:
                        points.array[name] = records[name]
                    points["scan_angle"] = np.round(records["scan_angle_rank"] / SCAN_ANGLE_STEP)
                    points["overlap"] = points["classification"] == OVERLAP
                else:
                    _bytes_of(points.array)[:, : records.itemsize] = _bytes_of(records)
                for name, values in results(len(records)).items():
                    points[name] = values
                yield points

    copied = [old.read(vlr.start, vlr.end) for vlr in vlrs]
    count = write_points(file, header, copied, wkt, extras, classified(), compress, old.padding)
    header.start_of_first_evlr, header.number_of_evlrs = file.seek(0, 2) if evlrs else 0, len(evlrs)
    for evlr in evlrs:
        if evlr.start == old.fixed.start_of_waveform_data_packet_record:
            header.start_of_waveform_data_packet_record = file.tell()
        file.writelines(old.read(at, min(at + 2**24, evlr.end)) for at in range(evlr.start, evlr.end, 2**24))
    write_header(file, header, count)
    # What laspy cannot write as it was: the text and the date, version 1.0, and the legacy counts of 1.4.
    for start, end in [(26, 94)] if widen else [(24, 94), (107, 131)]:
        file.seek(start)
        file.write(old.raw[start:end])


def describe_results(results: Table) -> dict[str, ExtraBytesStruct]:
    """The extra bytes for each result but the class."""
    return {
        name: describe_extra(name, values.dtype, CONFIDENCE if plain(name).endswith("confidence") else b"")
        for name, values in list(results.items())[1:]
    }


def write_points(
    file: BinaryIO, header: laspy.LasHeader, vlrs: list[bytes], wkt: str | None, extras: dict[str, ExtraBytesStruct],
    chunks: Iterable[laspy.PackedPointRecord], compress: bool, padding: bytes = b"",
) -> int:  # fmt: skip
    """Write all that comes before the EVLRs, and return the number of VLRs."""
    descriptors, point_format = b"".join(map(bytes, extras.values())), header.point_format
    if len(descriptors) > 0xFFFF or point_format.size > 0xFFFF:
        raise OSError("LAS cannot hold so many attributes. Write PLY or text instead")
    laszip = lazrs.LazVlr.new_for_compression(point_format.id, point_format.num_extra_bytes).record_data()
    # lazrs gives the wave packets of formats 4 and 5 a version 2, which LASzip does not know. The coding is the same.
    laszip = laszip.replace(struct.pack("<3H", 9, 29, 2), struct.pack("<3H", 9, 29, 1))
    added = {WKT: wkt.encode() + b"\0" if wkt else None, EXTRA_BYTES: descriptors, LASZIP: laszip if compress else None}
    vlrs = vlrs + [VLR.pack(*key, len(body), b"snapjax") + body for key, body in added.items() if body]
    header.extra_vlr_bytes, header.are_points_compressed = b"".join(vlrs) + padding, compress
    write_header(file, header, len(vlrs))
    if not compress:
        file.writelines(points.array.view(np.uint8).data for points in chunks)
        return len(vlrs)
    try:
        compressor = lazrs.ParLasZipCompressor(file, lazrs.LazVlr(laszip))
        for points in chunks:
            compressor.compress_many(points.array.view(np.uint8))
        compressor.done()
    except lazrs.LazrsError as error:
        file.write(bytes(1 << 20))  # lazrs hides why a write failed, and one of our own brings the cause back out
        file.flush()
        raise OSError(str(error)) from error
    return len(vlrs)


def write_header(file: BinaryIO, header: laspy.LasHeader, vlr_count: int) -> None:
    """laspy takes our packed VLRs for padding, and so does not count them."""
    header.write_to(packed := io.BytesIO())
    struct.pack_into("<I", packed.getbuffer(), 100, vlr_count)
    file.seek(0)
    file.write(packed.getvalue())


def _bytes_of(records: np.ndarray) -> np.ndarray:
    return records.view(np.uint8).reshape(len(records), -1)
