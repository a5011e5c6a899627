"""The scans of one job, opened once and asked for by place."""

import logging
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from snapjax.errors import SnapjaxError
from snapjax.geometry.noise import find_noise
from snapjax.geometry.voxels import grid_cells, point_spacing
from snapjax.io import Frame, ReadOptions, Scan, find_scans, open_scan, shared_frame
from snapjax.points import CHANNELS, Margin, Points, further_channels
from snapjax.progress import Progress, silent
from snapjax.survey.boxes import EVERYWHERE, Box
from snapjax.survey.layout import separate_scenes, spread, windows
from snapjax.survey.stores import Batch, DiskStore, MemoryStore, ScratchError, Store
from snapjax.survey.tiles import Tile, checked_points

log = logging.getLogger(__name__)

PIECE_POINTS = 1_700_000
"""A survey up to this size is held in memory and handled whole."""

SAMPLES, SAMPLE_POINTS = 8, 250_000
"""How much of a large survey is learned from."""

SAMPLE_PER_CHUNK = 4000
SPILLED_POINTS = 250_000_000
"""Tiles stay on the scratch disk, for their neighbours' margins, until together they pass this size."""

_STORING = threading.RLock()
"""The labelling page reads a survey on several threads."""

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
Arrays = Points | np.ndarray | Sequence[Points | np.ndarray]


class Survey:
    """Files, folders of tiles, or arrays. Points are read when they are first needed.

    With `skip_bad`, a tile that cannot be used goes to `failures` and the others carry on.
    """

    def __init__(
        self,
        scans: Paths | Arrays,
        options: ReadOptions | None = None,
        *,
        piece_points: int = PIECE_POINTS,
        skip_bad: bool = False,
    ) -> None:
        if piece_points < 1000:
            raise SnapjaxError(f"A chunk must have at least 1,000 points, not {piece_points}")
        self.options, self.piece_points, self.skip_bad = options or ReadOptions(), piece_points, skip_bad
        self.failures: dict[str, str] = {}
        self.tiles: list[Tile] = []
        self._stores: dict[Tile, Store] = {}
        self._lowest: dict[Tile, tuple[Margin, np.ndarray]] = {}
        given = listed(scans)
        if all(isinstance(each, str | os.PathLike) for each in given):
            self.paths, self.is_folder = find_scans(given), len(given) != 1 or Path(given[0]).is_dir()
            self._open_files()
        else:
            self.paths, self.is_folder, self.frame = [], False, Frame()
            if any(isinstance(each, str | os.PathLike | Survey) for each in given):
                raise SnapjaxError("Only `learn` takes a list that mixes files, arrays or surveys. Pass each by itself")
            self.tiles += [Tile(checked_points(each)) for each in given]
            for number, tile in enumerate(self.tiles if len(given) > 1 else (), 1):
                tile.name = f"array {number}"
        self.fits_in_memory = self.count <= piece_points

    @staticmethod
    def of(scans: "Scans", options: ReadOptions | None = None) -> "Survey":
        return scans if isinstance(scans, Survey) else Survey(scans, options)

    @property
    def count(self) -> int:
        return sum(tile.count for tile in self.tiles)

    @property
    def name(self) -> str:
        return self.tiles[0].name + (f" and {len(self.tiles) - 1} more" if len(self.tiles) > 1 else "")

    @property
    def names(self) -> dict[str, str]:
        """Each tile's name, without its folder, by the digest of its contents."""
        return {tile.digest: Path(tile.name).name for tile in self.tiles}

    @property
    def first_rows(self) -> dict[Tile, int]:
        """Where each tile starts, when their rows are counted file after file."""
        return dict(zip(self.tiles, accumulate((tile.count for tile in self.tiles), initial=0), strict=False))

    @property
    def notes(self) -> list[str]:
        """How the files are read."""
        return list(dict.fromkeys(note for tile in self.tiles for note in tile.scan.notes))

    @property
    def channels(self) -> tuple[str, ...]:
        """Those that every tile has."""
        names = *CHANNELS, *further_channels(self.tiles[0].channels)
        return tuple(name for name in names if all(name in tile.channels for tile in self.tiles))

    def including(self, channels: Iterable[str]) -> "Survey":
        """This survey, which from now on also reads these attributes of the files that have them."""
        with _STORING:
            for name in further_channels(channels):
                for tile in self.tiles:
                    if isinstance(tile.source, Scan) and name not in tile.channels:
                        with suppress(SnapjaxError):  # it is for the caller to say what a missing channel means
                            self._reopen(tile, tile.source.path, name)
                            self._stores.pop(tile, None)
                            vars(tile).pop("outline", None)
        return self

    def read(self, progress: Progress = silent) -> "Survey":
        """Read each tile through, if that is not yet done, so that faults show before the long work."""
        unread = [tile for tile in self.tiles if not hasattr(tile, "outline")]
        total, done = sum(tile.count for tile in unread), 0

        def overall(stage: str, rows: int, _: int) -> None:
            progress(stage, done + rows, total)

        for tile in unread:
            self.require(lambda tile: self._store(tile, overall), [tile])
            for problem in tile.source.problems if isinstance(tile.source, Scan) else ():
                log.info("%s: %s", tile.name, problem)
            done += tile.count
            overall("reading", 0, 0)
        return self

    def require(self, check: Callable[[Tile], object], tiles: Sequence[Tile] | None = None) -> None:
        """Leave out the tiles for which `check` raises, or with no `skip_bad` or no other tile, pass its error on."""
        for tile in list(self.tiles if tiles is None else tiles):
            try:
                check(tile)
            except ScratchError:
                raise
            except SnapjaxError as error:
                self._fail(tile.name, error, is_last=len(self.tiles) == 1)
                self.tiles.remove(tile)
                vars(self).pop("scenes", None)

    @cached_property
    def scenes(self) -> list[list[Tile]]:
        """The sets of tiles that lend each other their margins. Nearly always there is one."""
        scenes = separate_scenes(self.read().tiles)
        if len(scenes) > 1:
            log.info("Some scans have no CRS and lie on top of each other, so they count as %d scenes.", len(scenes))
        return scenes

    def within(self, tiles: Sequence[Tile], box: Box) -> Iterator[tuple[Tile, Batch]]:
        for tile in tiles:
            if tile.outline.box.meets(box):
                yield from ((tile, batch) for batch in self._store(tile).within(box))

    def lowest(self, tile: Tile, margin: Margin) -> np.ndarray:
        """The tile thinned to what a chunk needs of it from afar."""

        def thinned(xyz: np.ndarray) -> np.ndarray:
            return xyz[grid_cells(xyz[:, :2], margin.cell, margin.origin[:2]).least(xyz[:, 2], xyz)]

        if tile not in self._lowest or self._lowest[tile][0] != margin:
            batches = (batch.points.xyz for batch in self._store(tile).within(EVERYWHERE))
            parts = [thinned(xyz[find_noise(xyz, margin.cell / 2, np.zeros(3)) == 0]) for xyz in batches]
            self._lowest[tile] = margin, thinned(np.concatenate(parts))
        return self._lowest[tile][1]

    def samples(self, count: int = SAMPLES, points: int = SAMPLE_POINTS) -> list[Points]:
        """About `count` separate areas, spread over the survey, of about `points` each. A small survey comes whole."""
        whole = self.read().count <= count * points
        areas = [
            (scene, box)
            for scene in self.scenes
            for box in ([EVERYWHERE] if whole else windows(scene, -(-count // len(self.scenes)), points))
        ]
        found = (
            Batch.join([batch for _, batch in self.within(*area)]).points
            for area in (areas if whole else spread(areas, count))
        )
        return [Points(area.xyz, {name: area.channels[name] for name in self.channels}) for area in found if len(area)]

    @cached_property
    def spacing(self) -> float:
        """The typical distance between neighbouring points, in metres, judged from a few small areas."""
        return float(np.median([point_spacing(sample.xyz) for sample in self.samples(7, 6000)] or [0]))

    def use_absolute_paths(self) -> None:
        """For workers, which do not share our working folder. Messages keep the names that were given."""
        for tile in self.tiles:
            if not tile.scan.path.is_absolute():
                self._reopen(tile, tile.scan.path.absolute())

    def _reopen(self, tile: Tile, path: Path, *more: str) -> None:
        tile.source = open_scan(path, replace(self.options, channels=further_channels([*tile.channels, *more])))

    def _open_files(self) -> None:
        if not self.paths:
            raise SnapjaxError("No scan was given")
        for path in self.paths:
            try:
                self.tiles.append(Tile(open_scan(path, self.options)))
            except SnapjaxError as error:
                self._fail(str(path), error, is_last=not self.tiles and path == self.paths[-1])
        self.frame = shared_frame([tile.scan for tile in self.tiles])
        log.info("%s: %s points; %s", self.name, f"{self.count:,}", "; ".join(self.notes))

    def _fail(self, name: str, error: SnapjaxError, is_last: bool) -> None:
        if is_last or not self.skip_bad:
            raise error
        log.warning("Skipping %s", error)
        self.failures[name] = str(error)

    def _store(self, tile: Tile, progress: Progress = silent) -> Store:
        with _STORING:
            store = self._stores.pop(tile, None)
            if store is None:
                while self._stores and sum(held.count for held in [tile, *self._stores]) > SPILLED_POINTS:
                    longest_unused = next(iter(self._stores))
                    del self._stores[longest_unused]
                    self._lowest.pop(longest_unused, None)
                batches = tile.batches(self.frame, max(1, self.piece_points // SAMPLE_PER_CHUNK), progress)
                store = MemoryStore(batches) if self.fits_in_memory else DiskStore(batches)
            self._stores[tile] = store
            return store

    def __getstate__(self) -> dict[str, Any]:
        """A worker is sent the outlines, and reads the points for itself."""
        return vars(self) | {"_stores": {}, "_lowest": {}}


Scans = Survey | Paths | Arrays
"""What every verb takes: a file, a folder of tiles, positions in metres, several of them, or an open survey."""


def listed(scans: object) -> list[Any]:
    """The scans one by one. A list of rows of numbers is one scan."""
    if not isinstance(scans, list | tuple):
        return [scans]
    first = scans[0] if scans else None
    is_row = isinstance(first, list | tuple | np.ndarray) and len(first) > 0 and isinstance(first[0], Real)
    return [scans] if is_row else [*scans]
