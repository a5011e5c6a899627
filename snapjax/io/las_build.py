"""Making a LAS 1.4 file from a scan of another format."""

from typing import BinaryIO

import numpy as np

from snapjax.io.column_range import ColumnRange, measure_columns
from snapjax.io.fields import AXES, HEIGHT, Table, confidence_name, plain, unique_names
from snapjax.io.las_header import HEADER, WKT_FLAG, LasHeader
from snapjax.io.las_records import FORMATS, SCAN_ANGLE_STEP, RecordLayout, Records, describe_extra
from snapjax.io.las_write import Results, describe_confidence, wkt_vlr, write_las
from snapjax.io.scan import Scan

_INT32_ROOM = 2.1e9


def build_las(scan: Scan, file: BinaryIO, results: Results, compress: bool) -> None:
    """A field goes into the LAS field of its meaning if its values fit there, and otherwise into extra bytes."""
    roles = scan.source.roles
    fields = {name: dtype for name, dtype in scan.source.fields.items() if dtype.kind != "O"}
    ranges = measure_columns(scan.tables(), fields)
    replaced = [roles[role] for role in (*AXES, "class", "confidence") if role in roles]
    heights = {HEIGHT: np.dtype("<f4")} if len(results(0)) > 2 else {}
    attributes = {name: ranges[name] for name in fields if name not in [*replaced, *heights]}
    standard = _standard_fields(attributes, roles)
    point_format = 8 if "nir" in standard else 7 if "red" in standard else 6
    extras = {
        name: column.narrowest(fields[name]) for name, column in attributes.items() if name not in standard.values()
    }
    layout = _layout(point_format, extras | heights)
    header = _header([ranges.get(roles.get(axis, ""), ColumnRange()) for axis in AXES], scan.count, scan.crs.wkt)
    scale, offset, lowest = header.values["scale"], header.values["offset"], header.values["max_min"][:, 1]

    def pack(table: Table) -> Records:
        xyz = scan.source.cloud_from(table).xyz
        records = np.zeros((len(xyz), layout.size), np.uint8)
        # LAS has no NaN, so a row with no position is put at the corner and withheld.
        placed = np.isfinite(xyz).all(axis=1)
        for axis, values in zip(
            "XYZ", np.round((np.where(placed[:, None], xyz, lowest) - offset) / scale).T, strict=True
        ):
            layout.set(records, axis, values)
        for name in ("return_number", "number_of_returns"):
            layout.set(records, name, np.ones(len(xyz)))
        for name, source in standard.items():
            layout.set(
                records, name, np.round(table[source] / SCAN_ANGLE_STEP) if name == "scan_angle" else table[source]
            )
        layout.set(records, "withheld", layout.get(records, "withheld") | ~placed)
        classes, confidence, *height = results(len(xyz))
        layout.set(records, "classification", classes)
        for extra, values in zip(layout.extras, [*(table[name] for name in extras), *height, confidence], strict=True):
            layout.extra(records, extra)[:] = values
        header.values["by_return"] += np.bincount(layout.get(records, "return_number"), minlength=16)[1:].astype("u8")
        return records

    write_las(file, header, layout, map(pack, scan.tables()), compress, scan.path)


def _standard_fields(attributes: dict[str, ColumnRange], roles: dict[str, str]) -> dict[str, str]:
    """The scan's field for each LAS field that can take one without loss."""
    widest = RecordLayout(8, FORMATS[8].itemsize)
    by_plain_name = {plain(name): name for name in attributes}
    found = {}
    for name in widest.names[3:]:
        source = roles.get(name) or by_plain_name.get(plain(name))
        if source is None or name == "classification":
            continue
        column, room = attributes[source], widest.holds(name)
        if name == "scan_angle":
            fits = column.complete and column.low >= -180 and column.high <= 180
        else:
            fits = column.fits_float64 if room is None else column.whole_within(*room)
        if fits:
            found[name] = source
    colours = {"red", "green", "blue"}
    return found if colours <= found.keys() else {name: source for name, source in found.items() if name not in colours}


def _layout(point_format: int, extras: dict[str, np.dtype]) -> RecordLayout:
    confidence = confidence_name(extras)
    reserved = [*AXES, *RecordLayout(8, FORMATS[8].itemsize).names, confidence]
    names = unique_names([*reserved, *(f"original_{name}" if name in reserved else name[:28] for name in extras)])
    described = zip(names[len(reserved) :], extras.values(), strict=True)
    descriptors = b"".join(describe_extra(*extra) for extra in described) + describe_confidence(confidence)
    size = FORMATS[point_format].itemsize + sum(dtype.itemsize for dtype in extras.values()) + 4
    return RecordLayout(point_format, size, descriptors)


def _header(axes: list[ColumnRange], count: int, wkt: str | None) -> LasHeader:
    values = np.zeros((), HEADER)
    values["signature"], values["major"], values["minor"], values["software"] = b"LASF", 1, 4, b"snapjax"
    values["system"], values["encoding"], values["count"] = b"MODIFICATION", WKT_FLAG, count
    for index, axis in enumerate(axes):
        low, high = (axis.low, axis.high) if axis.low <= axis.high else (0.0, 0.0)
        offset = round((low + high) / 2)
        # As many decimals as the coordinates have, or as 32 bits can take over this extent.
        room = int(np.floor(np.log10(_INT32_ROOM / max(high - offset, offset - low, 1e-3))))
        scale = 10.0 ** -min(max(axis.decimals, 2), room)
        values["offset"][index], values["scale"][index] = offset, scale
        values["max_min"][index] = np.round((np.array([high, low]) - offset) / scale) * scale + offset
    return LasHeader(values, [wkt_vlr(wkt)] if wkt else [])
