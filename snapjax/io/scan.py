"""Opening a scan of any format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

from snapjax.errors import SnapjaxError
from snapjax.io.cloud import Cloud, Results, Source
from snapjax.io.disk import reading, require_content
from snapjax.io.fields import Table
from snapjax.io.frame import DEGREES, TURNS, Frame, local_frame, parse_unit
from snapjax.io.limits import MAX_POINTS
from snapjax.io.position_checks import check_limits, refuse_implausible, rounding_problems

TEXT = (".txt", ".csv", ".tsv", ".xyz", ".asc", ".pts", ".xyz_label_conf")
READERS = {
    ".las": "las.reader:LasSource", ".laz": "las.reader:LasSource", ".ply": "ply:PlySource", ".pcd": "pcd:PcdSource",
    ".e57": "e57:E57Source", ".ptx": "ptx:PtxSource", ".npy": "npy:NpySource",
} | dict.fromkeys(TEXT, "text.reader:TextSource")  # fmt: skip
"""Each is imported when it is needed."""


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about a file. Each outranks what the file says."""

    units: str | None = None
    z_units: str | None = None
    columns: str | None = None
    """A text file's columns in order, such as `x,y,z,-,class`; `-` leaves one out."""
    up: str | None = None
    """The axis that points up: `z`, `y`, `x`, `-z`, `-y` or `-x`."""
    channels: tuple[str, ...] = ()
    """Further numeric attributes to read, such as `nir`. Each becomes a channel under the name given here."""


class Scan:
    """A point cloud on disk. Opening it reads the header; the points come a chunk at a time."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.source, self.path, self.crs, self.channels = source, source.path, source.crs, tuple(source.channels)
        self.frame, self._basis = _choose_frame(source, options)
        self._up_is_assumed = options.up is None and not self.crs.name and self.frame.centre is None
        self.problems: list[str] = []  # what will harm the result, as found while reading the points

    @property
    def count(self) -> int:
        """Rows in the file. For text, the first call reads it through."""
        with reading(self.path):
            return self.source.count

    @property
    def notes(self) -> list[str]:
        """How the file was read, units included."""
        return [*self.source.notes, f"units: {self.frame.describe()} ({self._basis})"]

    def chunks(self) -> Iterator[Cloud]:
        with reading(self.path):
            first = 0
            for cloud in self.source.clouds():
                check_limits(self.path, cloud, first, self.frame)
                if first == 0:
                    rows = np.flatnonzero(cloud.usable)
                    sample = cloud.xyz[np.random.default_rng(0).choice(rows, min(len(rows), 10_000), replace=False)]
                    self.problems = rounding_problems(sample, self.frame)
                    refuse_implausible(self.path, sample, self.frame, "assumed" in self._basis, self._up_is_assumed)
                first += len(cloud)
                yield cloud

    def tables(self, results: Results = lambda rows: {}) -> Iterator[Table]:
        with reading(self.path):
            yield from (table | results(len(table[self.source.roles["x"]])) for table in self.source.tables())

    def read(self) -> Cloud:
        nothing = {name: np.empty(0, dtype) for name, dtype in self.source.fields.items()}
        return Cloud.join(list(self.chunks()) or [self.source.cloud_from(nothing)])


def open_source(path: Path, columns: str | None = None, channels: Sequence[str] = ()) -> Source:
    require_content(path)
    if path.suffix.lower() not in READERS:
        raise SnapjaxError(f"{path}: snapjax does not read this kind of file. It reads {', '.join(READERS)}")
    if path.suffix.lower() == ".e57" and not find_spec("pye57"):
        raise SnapjaxError(f"{path}: reading E57 needs an extra: pip install 'snapjax[e57]'")
    return resolve_name(f"snapjax.io.{READERS[path.suffix.lower()]}")(path, columns, channels)


def open_scan(path: Path | str, options: ReadOptions | None = None) -> Scan:
    path, options = Path(path), options or ReadOptions()
    with reading(path):
        source = open_source(path, options.columns, options.channels)
        if source.claimed > MAX_POINTS:
            raise SnapjaxError(f"{path}: has {source.claimed:,} points, and the limit for one file is {MAX_POINTS:,}")
        return Scan(source, options)


def _choose_frame(source: Source, options: ReadOptions) -> tuple[Frame, str]:
    crs, axis = source.crs, (options.up or "z").strip().lower().removeprefix("+")
    if options.units is not None:
        across, basis = parse_unit(options.units, "--units"), "as given"
    elif crs.across is not None:
        across, basis = crs.across, "from the CRS" if crs.name else "from the header"
    else:
        lack = "its CRS will not parse" if crs.unreadable else "its CRS has none" if crs.name else "it has no CRS"
        across, basis = 1.0, f"assumed, since {lack}"
    up = crs.up or across or 1.0 if options.z_units is None else parse_unit(options.z_units, "--z-units")
    if up == DEGREES:
        raise SnapjaxError("--z-units: heights cannot be in degrees")
    is_flat = across != DEGREES and not (crs.geocentric and options.units is None)
    if axis not in (choices := list(TURNS) if is_flat else ["z"]):
        raise SnapjaxError(f"--up: '{options.up}' cannot be up in {source.path}. Choose from {', '.join(choices)}")
    if is_flat:
        return Frame(across, up, up_axis=axis), basis
    first = next(source.clouds(), None)
    return local_frame(across, up, np.empty((0, 3)) if first is None else first.xyz[first.usable]), basis


def shared_frame(scans: Sequence[Scan]) -> Frame:
    """One frame for all the tiles of a survey, which must agree on their CRS and units."""
    first = scans[0]
    known = next((scan for scan in scans if scan.crs.name), first)
    for scan in scans:
        if not np.allclose([scan.frame.across, scan.frame.up], [first.frame.across, first.frame.up], rtol=1e-7):
            raise SnapjaxError(
                f"{scan.path}: is in {scan.frame.describe()}, but {first.path} is in {first.frame.describe()}. "
                "If they are really the same, pass --units and --z-units"
            )
        if scan.crs.wkt and known.crs.wkt and scan.crs.wkt != known.crs.wkt:
            from snapjax.io.crs import conflict

            if conflict(scan.crs.wkt, known.crs.wkt):
                both = f"is in {scan.crs.name}, but {known.path} is in {known.crs.name}"
                raise SnapjaxError(f"{scan.path}: {both}. Reproject one, or classify them apart")
    # A local frame is centred on a tile's points, so an empty tile's is anywhere.
    return next((scan for scan in scans if scan.count), first).frame
