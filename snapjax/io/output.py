"""Writing a classified scan, in the format that the output's extension names."""

import logging
from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
from jaxtyping import Float, Int

from snapjax.errors import SnapjaxError
from snapjax.io.cloud import Results, Source
from snapjax.io.disk import atomic_write, check_writable, writing
from snapjax.io.fields import AXES, HEIGHT, plain
from snapjax.io.folders import LAS, index_of
from snapjax.io.limits import MAX_CODE, MAX_LAS_CODE
from snapjax.io.ply import write_ply
from snapjax.io.scan import Scan
from snapjax.io.text.dialect import Dialect, as_text
from snapjax.progress import Progress, silent

log = logging.getLogger(__name__)

WRITABLE = {".las": 24, ".laz": 1, ".ply": 17, ".txt": 10, ".csv": 10, ".tsv": 10, ".xyz": 10, ".asc": 10, ".labels": 2}
"""With the least that a point can take, in bytes, so that only a write that cannot succeed is refused."""


def output_name(scan: Path) -> str:
    """The name of a tile's output: its own, or with .laz where snapjax does not write its format."""
    stem = scan.stem[:-5] if scan.stem.lower().endswith(".copc") else scan.stem
    return stem + (scan.suffix if scan.suffix.lower() in WRITABLE else ".laz")


def check_output(
    out: Path | str, scan: Scan, codes: Iterable[int] = (), inputs: Iterable[Path] = (), overwrite: bool = False
) -> None:
    """Raise now for whatever would stop `write_classified` after the long work. Creates nothing."""
    out, codes = Path(out), list(codes)
    suffix = out.suffix.lower()
    if (suffix not in WRITABLE or out.name.lower().endswith(".copc.laz")) and not out.is_dir():
        raise SnapjaxError(f"{out}: snapjax does not write this kind of file. It writes plain {', '.join(WRITABLE)}")
    check_writable(out, [scan.path, *inputs], overwrite, scan.source.claimed * WRITABLE.get(suffix, 0))
    if suffix in LAS and index_of(out).exists() and index_of(out).samefile(scan.path):
        raise SnapjaxError(f"{out}: QGIS would take {scan.path} for its index, and show the old classes. Rename it")
    highest = MAX_LAS_CODE if suffix in LAS else MAX_CODE
    if wrong := [code for code in codes if not 0 <= code <= highest]:
        raise SnapjaxError(
            f"{out}: cannot hold class {wrong[0]}: its classes run from 0 to {highest}. "
            "Write .ply, .csv or .labels, or use smaller codes (--reclassify-all replaces the scan's own)"
        )
    if suffix in LAS and scan.path.suffix.lower() in LAS:
        from snapjax.io.las.writer import check_copy

        check_copy(cast(Any, scan.source), out, max(codes, default=0))
    worded = [name for name, dtype in scan.source.fields.items() if dtype.kind == "O" and suffix in (*LAS, ".ply")]
    for lost in (name for name in worded for table in scan.tables() if table[name].astype(bool).any()):
        raise SnapjaxError(
            f"{out}: cannot hold the text in column '{lost}' of {scan.path}. "
            "Write .csv, or leave the column out with a '-' in --columns"
        )


def write_classified(
    scan: Scan,
    out: Path | str,
    classes: Int[np.ndarray, " rows"],
    confidence: Float[np.ndarray, " rows"],
    progress: Progress = silent,
    before_rename: Callable[[Path], None] | None = None,
    heights: Float[np.ndarray, " rows"] | None = None,
    codes: Iterable[int] = (),
) -> None:
    """Write every row of `scan`, in order and with its attributes, with these classes and confidences.

    `heights` above the ground, in metres and NaN where unknown, become `HeightAboveGround` in the scan's own unit.
    The point format will hold `codes` too, so that it does not depend on which classes a tile happens to have.
    The scan is streamed, and the arrays may be memory-mapped. `out` appears only once it is complete.
    """
    out, total, done = Path(out), len(classes), 0
    codes = [*codes, *([int(classes.min()), int(classes.max())] if total else [0])]
    check_output(out, scan, codes, overwrite=True)
    changed = SnapjaxError(f"{scan.path}: no longer has the {total:,} points that were classified")
    if not scan.count == total == len(confidence) == (total if heights is None else len(heights)):
        raise changed
    names, suffix = _result_names(scan.source), out.suffix.lower()

    def results(rows: int) -> dict[str, np.ndarray]:
        nonlocal done
        progress("writing", done, total)
        part, done = slice(done, done + rows), done + rows
        if done > total:
            raise changed
        floats = [confidence[part], *([] if heights is None else [heights[part] / scan.frame.up])]
        columns = [np.asarray(classes[part], np.min_scalar_type(max(codes))), *(np.asarray(v, "f4") for v in floats)]
        return dict(zip(names, columns, strict=False))

    with atomic_write(out, before_rename) as file:
        if suffix not in LAS:
            write_ply(scan, file, results) if suffix == ".ply" else _write_text(scan, file, results, suffix)
        else:
            from snapjax.io.las import builder, writer

            if scan.path.suffix.lower() in LAS:
                writer.copy_las(cast(Any, scan.source), file, results, max(codes), compress=suffix == ".laz")
            else:
                builder.build_las(scan, file, results, compress=suffix == ".laz")
        if done != total:
            raise changed
    if suffix in LAS and (index := index_of(out)).is_file():  # it may hold edits, so it is not deleted
        aside = next(path for n in count(1) if not (path := Path(f"{index}.old{n}")).exists())
        with writing(index):
            log.info("QGIS would show the old classes in %s, so that is now %s.", index, index.rename(aside).name)
    progress("writing", total, total)


def _result_names(source: Source) -> list[str]:
    """The fields for the class, the confidence and the height: those that they replace, or new ones."""

    def new(name: str, prefix: str) -> str:
        return new(prefix + name, prefix) if plain(name) in map(plain, source.fields) else name

    fresh = {"class": "classification", "confidence": new("confidence", "class_"), "height": new(HEIGHT, "New")}
    return [source.roles.get(role, name) for role, name in fresh.items()]


def _write_text(scan: Scan, file: BinaryIO, results: Results, suffix: str) -> None:
    import pyarrow as pa
    from pyarrow import csv

    dialect, source, ours = Dialect({".csv": ",", ".tsv": "\t"}.get(suffix, " ")), scan.source, list(results(0))
    if suffix == ".labels":
        tables: Iterable[dict] = ({"class": results(size)[ours[0]]} for size in source.chunk_sizes(np.dtype(int)))
    else:
        tables, names = scan.tables(results), dict.fromkeys([*source.fields, *ours])
        words = ("_".join(name.split()) if dialect.delimiter == " " else name for name in names)
        file.write(f"{dialect.join(map(as_text, words))}\n".encode())
    decimals: dict = dict(zip(map(source.roles.get, AXES), source.decimals, strict=True))
    for table in tables:
        for name, values in table.items():
            if name in decimals:
                table[name] = values.astype(float) if decimals[name] is None else values.round(decimals[name])
            elif values.dtype.kind == "O":
                table[name] = pa.array(map(as_text, values), pa.string())
        text = pa.BufferOutputStream()
        csv.write_csv(pa.table(table), text, csv.WriteOptions(include_header=False, delimiter=dialect.delimiter))
        file.write(text.getvalue())
