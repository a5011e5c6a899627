"""Making a LAS 1.4 file from a scan of another format."""

from collections.abc import Iterator
from typing import BinaryIO

import laspy
import numpy as np

from snapjax.io.cloud import Results
from snapjax.io.column_range import ColumnRange, full_colour, measure_columns
from snapjax.io.fields import AXES, COLOURS, Table, plain, unique_names
from snapjax.io.las.header import describe_extra, set_format
from snapjax.io.las.reader import SCAN_ANGLE_STEP
from snapjax.io.las.writer import describe_results, write_header, write_points
from snapjax.io.limits import NO_DATA
from snapjax.io.scan import Scan

_INT32_ROOM = 2.1e9
_HIGHEST = 1e7  # metres: a height past this is a no-data value, and would leave the others no decimals
_WIDEST = laspy.PointFormat(8)


def build_las(scan: Scan, file: BinaryIO, results: Results, compress: bool) -> None:
    """A field goes into the LAS field of its meaning, and into extra bytes unless that one holds it exactly."""
    roles, ours = scan.source.roles, {name.removeprefix("scalar_"): values for name, values in results(0).items()}
    replaced = [*results(0), *map(roles.get, AXES)]
    types = {name: dtype for name, dtype in scan.source.fields.items() if dtype.kind != "O" and name not in replaced}

    def tables() -> Iterator[Table]:
        for table in scan.tables():
            xyz = scan.source.cloud_from(table).xyz
            xyz[np.abs(xyz) > [NO_DATA, NO_DATA, _HIGHEST / scan.frame.up]] = np.nan
            yield table | {f"*{axis}": values for axis, values in zip(AXES, xyz.T, strict=True)}

    ranges = measure_columns(tables(), ["*x", "*y", "*z", *types])
    axes = [ranges.pop(f"*{axis}") for axis in AXES]
    standard, exact = _standard_fields(ranges, roles, signed=scan.path.suffix.lower() == ".pts")
    kept, reserved = [name for name in types if name not in exact], [*map(plain, _WIDEST.dimension_names)]
    wished = (f"original_{name}" if plain(name) in reserved else name[:28] for name in kept)
    stored = zip(unique_names([*ours, *wished])[len(ours) :], kept, strict=True)
    extras = {new: describe_extra(new, ranges[name].narrowest(types[name])) for new, name in stored}
    extras |= describe_results(ours)
    header, lowest = _header(axes), [axis.low if axis.low <= axis.high else 0 for axis in axes]
    set_format(header, 8 if "nir" in standard else 7 if "red" in standard else 6, extras)

    def pack(table: Table) -> laspy.PackedPointRecord:
        xyz = np.column_stack([table[f"*{axis}"] for axis in AXES])
        points, known = laspy.PackedPointRecord.zeros(len(xyz), header.point_format), np.isfinite(xyz)
        points["X", "Y", "Z"] = np.round((np.where(known, xyz, lowest) - header.offsets) / header.scales)
        points["return_number"] = points["number_of_returns"] = np.ones(len(xyz), np.uint8)
        for name, (field, zero, factor) in standard.items():
            scaled = np.nan_to_num((table[field].astype(float) - zero) * factor, posinf=0, neginf=0)
            points[name] = table[field] if name == "gps_time" else scaled.round().astype(int)
        points["withheld"] = np.asarray(points["withheld"]) | ~known.all(axis=1)  # LAS has no NaN
        points["classification"], *floats = results(len(xyz)).values()
        for name, values in zip(extras, [*map(table.get, kept), *floats], strict=True):
            points.array[name] = values
        header.grow(points)
        return points

    write_header(file, header, write_points(file, header, [], scan.crs.wkt, extras, map(pack, tables()), compress))


def _standard_fields(
    ranges: dict[str, ColumnRange], roles: dict[str, str], signed: bool
) -> tuple[dict[str, tuple[str, float, float]], list[str]]:
    """For each LAS field the scan's, with the zero and the factor that make it fit; and those that lose nothing."""
    by_plain_name, full, found, exact = {plain(name): name for name in ranges}, full_colour(ranges, roles), {}, []
    for dimension in _WIDEST.dimensions[3:]:
        name, zero, factor = dimension.name, 0.0, 1.0
        field = roles.get(name) or by_plain_name.get(plain(name))
        if field not in ranges or name == "classification" or (name in COLOURS and not full):
            continue
        column = ranges[field]
        fits = column.fits_float64 if name == "gps_time" else column.whole_within(dimension.min, dimension.max)
        if name == "scan_angle":
            fits, factor = column.complete and column.within(-180, 180), 1 / SCAN_ANGLE_STEP
        elif name in COLOURS:
            factor = 65535 / full
        elif name == "intensity" and (signed or not fits) and column.whole_within(-2048, 2047):  # as Leica's are
            zero = -2048
        elif name == "intensity" and not fits and not (column.high > 255 and column.within(0, 65535)):
            zero = min(column.low, 0)
            factor = 65535 / (max(column.high, 1 if column.high <= 1 else 255) - zero)
        if fits or name in ("intensity", *COLOURS):
            found[name] = field, zero, factor
            exact += [field] if fits and not zero else []
    return found, exact


def _header(axes: list[ColumnRange]) -> laspy.LasHeader:
    header = laspy.LasHeader(point_format=6)
    header.system_identifier, header.generating_software, header.global_encoding.wkt = "MODIFICATION", "snapjax", True
    for index, axis in enumerate(axes):
        low, high = (axis.low, axis.high) if axis.low <= axis.high else (0.0, 0.0)
        header.offsets[index] = offset = round((low + high) / 2)
        # As many decimals as the coordinates have, or as 32 bits can take over this extent.
        room = int(np.floor(np.log10(_INT32_ROOM / max(high - offset, offset - low, 1e-3))))
        header.scales[index] = 10.0 ** -min(max(axis.decimals, 2), room)
        header.mins[index], header.maxs[index] = high, low  # `grow` widens them from here
    return header
