"""Opening a scan of any format, and finding the scans in a folder."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from snapjax.errors import SnapjaxError
from snapjax.io.cloud import Cloud, Source
from snapjax.io.crs import Crs
from snapjax.io.disk import reading
from snapjax.io.fields import Table
from snapjax.io.frame import DEGREES, Frame, local_frame, parse_unit
from snapjax.io.limits import MAX_POINTS
from snapjax.io.position_checks import check_limits, refuse_unstated_degrees, rounding_problems
from snapjax.io.sources import READABLE, is_tile, open_source


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about a file. Each outranks what the file says."""

    units: str | None = None
    z_units: str | None = None
    columns: str | None = None
    """A text file's columns in order, such as `x,y,z,-,class`; `-` leaves one out."""


class Scan:
    """A point cloud on disk. Opening it reads the header; the points come a chunk at a time."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.source, self.path = source, source.path
        self.frame, self._basis = self._choose_frame(options)
        self.problems: list[str] = []
        """What will harm the result, as found while reading the points."""

    @property
    def count(self) -> int:
        """Rows in the file. For text, the first call reads it through."""
        with reading(self.path):
            return self.source.count

    @property
    def crs(self) -> Crs:
        return self.source.crs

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
                    start = cloud.xyz[cloud.usable] if not cloud.usable.all() else cloud.xyz
                    self.problems = rounding_problems(start, self.frame)
                    if self._basis.startswith("assumed"):
                        refuse_unstated_degrees(self.path, start)
                first += len(cloud)
                yield cloud

    def tables(self) -> Iterator[Table]:
        with reading(self.path):
            yield from self.source.tables()

    def read(self) -> Cloud:
        nothing = {name: np.empty(0, dtype) for name, dtype in self.source.fields.items()}
        return Cloud.join(list(self.chunks()) or [self.source.cloud_from(nothing)])

    def _choose_frame(self, options: ReadOptions) -> tuple[Frame, str]:
        crs = self.crs
        if options.units is not None:
            across, basis = parse_unit(options.units, "--units"), "as given"
        elif crs.across is not None:
            across, basis = crs.across, "from the CRS" if crs.name else "from the header"
        else:
            lack = "its CRS will not parse" if crs.unreadable else "its CRS has none" if crs.name else "it has no CRS"
            across, basis = 1.0, f"assumed, since {lack}"
        if options.z_units is not None:
            up = parse_unit(options.z_units, "--z-units")
            if up == DEGREES:
                raise SnapjaxError("--z-units: heights cannot be in degrees")
        else:
            up = crs.up or (1.0 if across == DEGREES else across)
        if across != DEGREES and not (crs.geocentric and options.units is None):
            return Frame(across, up), basis
        first = next(self.source.clouds(), None)
        return local_frame(across, up, np.empty((0, 3)) if first is None else first.xyz[first.usable]), basis


def open_scan(path: Path | str, options: ReadOptions | None = None) -> Scan:
    path, options = Path(path), options or ReadOptions()
    with reading(path):
        source = open_source(path, options.columns)
        if source.claimed > MAX_POINTS:
            raise SnapjaxError(f"{path}: has {source.claimed:,} points, and the limit for one file is {MAX_POINTS:,}")
        return Scan(source, options)


def find_scans(paths: Iterable[Path | str]) -> list[Path]:
    """The named files, and the scans directly inside the named folders, each once."""
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        with reading(path):
            if not path.exists():
                raise SnapjaxError(f"{path}: no such file or folder")
            inside = _tiles(path) if path.is_dir() else [path]
        for scan in inside:
            found.setdefault(scan.resolve(), scan)
    return list(found.values())


def _tiles(folder: Path) -> list[Path]:
    files = sorted(path for path in folder.iterdir() if path.suffix.lower() in READABLE and not path.is_dir())
    files = [path for path in files if not path.name.startswith(".")]
    only_text = all(path.suffix.lower() in (".txt", ".csv") for path in files)
    tiles = [path for path in files if is_tile(path, only_text)]
    if not tiles:
        raise SnapjaxError(f"{folder}: holds no scan. snapjax reads {', '.join(READABLE)}")
    return tiles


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
        if scan.crs.conflicts_with(known.crs):
            raise SnapjaxError(
                f"{scan.path}: is in {scan.crs.name}, but {known.path} is in {known.crs.name}. "
                "Reproject one, or classify them apart"
            )
    # A local frame is centred on a tile's points, so an empty tile's is anywhere.
    return next((scan for scan in scans if scan.count), first).frame
