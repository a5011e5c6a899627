"""Writing a classified scan as PLY, text or a .labels file, or as LAS from another format."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np

from snapjax.errors import SnapjaxError
from snapjax.io.cloud import CHUNK
from snapjax.io.column_range import measure_columns
from snapjax.io.dialect import Dialect, as_text
from snapjax.io.fields import AXES, HEIGHT, Table, confidence_name
from snapjax.io.las_build import build_las
from snapjax.io.las_write import Results
from snapjax.io.ply import write_ply
from snapjax.io.scan import Scan


def convert(scan: Scan, suffix: str, file: BinaryIO, results: Results, highest_code: int) -> None:
    if suffix in (".las", ".laz"):
        build_las(scan, file, results, compress=suffix == ".laz")
    elif suffix == ".labels":
        sizes = (min(CHUNK, scan.count - first) for first in range(0, scan.count, CHUNK))
        _write_rows(file, ({"class": results(size)[0]} for size in sizes), " ")
    elif suffix == ".ply":
        types = _ply_types(scan, results, highest_code)
        write_ply(file, _classified(scan, results), scan.count, types, scan.crs.wkt)
    else:
        _write_text(scan, file, results, Dialect({".csv": ",", ".tsv": "\t"}.get(suffix, " ")))


def _result_names(scan: Scan, results: Results) -> list[str]:
    """The fields for the class, the confidence and the height: the scan's own, or new ones."""
    roles = scan.source.roles
    names = [roles.get("class", "classification"), roles.get("confidence", confidence_name(scan.source.fields))]
    return [*names, roles.get("height_above_ground", HEIGHT)][: len(results(0))]


def _classified(scan: Scan, results: Results) -> Iterator[Table]:
    names, x = _result_names(scan, results), scan.source.roles["x"]
    for table in scan.tables():
        yield table | dict(zip(names, results(len(table[x])), strict=True))


def _ply_types(scan: Scan, results: Results, highest_code: int) -> dict[str, np.dtype]:
    from_scan = {name: dtype for name, dtype in scan.source.fields.items() if dtype.kind != "O"}
    axes = [scan.source.roles.get(axis) for axis in AXES]
    wide = [name for name, dtype in from_scan.items() if dtype.itemsize == 8 and name not in axes]
    for name, column in measure_columns(scan.tables() if wide else [], wide).items():
        if from_scan[name].kind != "f" and not column.fits_float64:
            raise SnapjaxError(f"{scan.path}: PLY cannot hold the 64-bit integers of '{name}'. Write .laz or .csv")
        from_scan[name] = column.narrowest(from_scan[name])
    class_field, *floats = _result_names(scan, results)
    class_type = np.promote_types(from_scan.get(class_field, np.uint8), np.min_scalar_type(highest_code))
    types = from_scan | {class_field: class_type} | dict.fromkeys(floats, np.dtype(np.float32))
    # PLY has no other 64-bit type.
    return {name: np.dtype(np.float64) if dtype.itemsize == 8 else dtype for name, dtype in types.items()}


def _write_text(scan: Scan, file: BinaryIO, results: Results, dialect: Dialect) -> None:
    axes = [scan.source.roles[axis] for axis in AXES if axis in scan.source.roles]
    names = list(dict.fromkeys([*scan.source.fields, *_result_names(scan, results)]))
    words = ("_".join(name.split()) if dialect.delimiter == " " else name for name in names)
    file.write(f"{dialect.join(map(as_text, words))}\n".encode())

    def printable(table: Table) -> Table:
        for axis, decimals in zip(axes, scan.source.decimals, strict=False):
            exact = table[axis].astype(float)
            table[axis] = exact if decimals is None else exact.round(decimals)
        for name, values in table.items():
            if values.dtype.kind == "O":
                table[name] = np.array(list(map(as_text, values)), object)
        return table

    _write_rows(file, map(printable, _classified(scan, results)), dialect.delimiter)


def _write_rows(file: BinaryIO, tables: Iterable[Table], delimiter: str) -> None:
    import pyarrow as pa
    from pyarrow import csv

    for table in tables:
        text = pa.BufferOutputStream()
        csv.write_csv(pa.table(table), text, csv.WriteOptions(include_header=False, delimiter=delimiter))
        file.write(text.getvalue())
