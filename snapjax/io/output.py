"""Writing a classified scan, in the format that the output's extension names."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int

from snapjax.errors import SnapjaxError
from snapjax.io.convert import convert
from snapjax.io.disk import atomic_write, check_writable
from snapjax.io.las import LasSource
from snapjax.io.las_write import copy_las
from snapjax.io.limits import MAX_CODE, MAX_LAS_CODE
from snapjax.io.scan import Scan
from snapjax.progress import Progress, silent

_LAS = (".las", ".laz")
_TEXT = (".txt", ".csv", ".tsv", ".xyz", ".asc")
WRITABLE = (*_LAS, ".ply", *_TEXT, ".labels")

# The least that a point can take, in bytes, so that only a write that cannot succeed is refused.
_SMALLEST_POINT = {".laz": 1, ".las": 24, ".ply": 17, ".labels": 2}


def output_name(scan: Path) -> str:
    """The name of a tile's output: its own, or with .laz where snapjax does not write its format."""
    return scan.name if scan.suffix.lower() in WRITABLE else f"{scan.stem}.laz"


def check_output(
    out: Path | str, scan: Scan, codes: Iterable[int] = (), inputs: Iterable[Path] = (), overwrite: bool = False
) -> None:
    """Raise now for whatever would stop `write_classified` after the long work. Creates nothing."""
    out, codes = Path(out), list(codes)
    suffix = out.suffix.lower()
    if suffix not in WRITABLE and not out.is_dir():
        raise SnapjaxError(f"{out}: snapjax does not write this kind of file. It writes {', '.join(WRITABLE)}")
    check_writable(out, [scan.path, *inputs], overwrite, scan.source.claimed * _SMALLEST_POINT.get(suffix, 10))
    highest = MAX_LAS_CODE if suffix in _LAS else MAX_CODE
    if wrong := [code for code in codes if not 0 <= code <= highest]:
        raise SnapjaxError(
            f"{out}: cannot hold class {wrong[0]}: its classes run from 0 to {highest}. "
            "Write .ply, .csv or .labels, or use smaller codes (--reclassify-all replaces the scan's own)"
        )
    if suffix == ".laz" and isinstance(scan.source, LasSource):
        scan.source.check_compressible(out)
    worded = [name for name, dtype in scan.source.fields.items() if dtype.kind == "O"]
    if worded and suffix in (*_LAS, ".ply") and (lost := _filled(scan, worded)):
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
) -> None:
    """Write every row of `scan`, in order and with its attributes, with these classes and confidences.

    `heights` above the ground, in metres and NaN where unknown, become `HeightAboveGround` in the scan's own unit.
    The scan is streamed, and the arrays may be memory-mapped. `out` appears only once it is complete.
    """
    out, total, done = Path(out), len(classes), 0
    codes = [int(classes.min()), int(classes.max())] if total else [0]
    check_output(out, scan, codes, overwrite=True)
    changed = SnapjaxError(f"{scan.path}: no longer has the {total:,} points that were classified")
    if not scan.count == total == len(confidence) == (total if heights is None else len(heights)):
        raise changed

    def results(rows: int) -> tuple[np.ndarray, ...]:
        nonlocal done
        progress("writing", done, total)
        done += rows
        if done > total:
            raise changed
        part = slice(done - rows, done)
        floats = [confidence[part], *([] if heights is None else [heights[part] / scan.frame.up])]
        return np.asarray(classes[part]), *(np.asarray(values, np.float32) for values in floats)

    suffix = out.suffix.lower()
    with atomic_write(out, before_rename) as file:
        if suffix in _LAS and isinstance(scan.source, LasSource):
            copy_las(scan.source, file, results, codes[-1], compress=suffix == ".laz")
        else:
            convert(scan, suffix, file, results, codes[-1])
        if done != total:
            raise changed
    progress("writing", total, total)


def _filled(scan: Scan, names: list[str]) -> str | None:
    """The first of these text columns that holds anything."""
    return next((name for table in scan.tables() for name in names if table[name].astype(bool).any()), None)
