"""What a scan holds and what may be wrong with it: the `info` command."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from snapjax.geometry.noise import HIGH_NOISE
from snapjax.io import ClassTable, ReadOptions
from snapjax.progress import Progress, silent
from snapjax.survey import Survey
from snapjax.survey.boxes import EVERYWHERE
from snapjax.survey.clicks import find_table
from snapjax.survey.scans import Paths
from snapjax.survey.strays import with_noise
from snapjax.survey.tiles import Tile, tally

STRAY = 50
"""A scan this many times wider than nearly all of its points has strays."""


@dataclass(frozen=True)
class Info:
    name: str
    points: int
    crs: str | None
    notes: list[str]
    """How it was read: the format, the columns and the units."""
    extent: list[list[float]] | None
    """The least and the greatest x, y and z, in the scan's own coordinates."""
    spacing: float
    """In metres."""
    channels: tuple[str, ...]
    classes: dict[int, int]
    """The points of each class."""
    table: ClassTable
    problems: list[str]

    def describe(self) -> str:
        axes = zip("xyz", *self.extent, strict=True) if self.extent else ()
        rows = {
            "points": [f"{self.points:,}"],
            "CRS": [self.crs or "none"],
            "read as": self.notes,
            "extent": [f"{axis} {low:.11g} to {high:.11g}" for axis, low, high in axes],
            "spacing": [f"{self.spacing:.3g} m"] if self.spacing else [],
            "channels": [", ".join(self.channels) or "none"],
            "classes": [f"{code} {self.table.name(code)}: {count:,}" for code, count in self.classes.items()]
            or ["none"],
            "problems": self.problems or ["none"],
        }
        lines = (f"  {'' if n else title:<9} {text}" for title, texts in rows.items() for n, text in enumerate(texts))
        return "\n".join([self.name, *lines])


def info(scans: Paths, options: ReadOptions | None = None, *, progress: Progress = silent) -> Info:
    """Read `scans` through with `options`, and return a description of the one survey that they make."""
    survey = Survey(scans, options).read(progress)
    outlines, scan = [tile.outline for tile in survey.tiles], survey.tiles[0].scan
    codes = sorted({code for outline in outlines for code in outline.classes})
    return Info(
        name=survey.name,
        points=survey.count,
        crs=scan.crs.name,
        notes=survey.notes,
        extent=_extent(survey),
        spacing=survey.spacing,
        channels=survey.channels,
        classes={code: sum(outline.classes[code] for outline in outlines) for code in codes},
        table=find_table(survey) or ClassTable(),
        problems=[problem for tile in survey.tiles for problem in _problems(tile)] + _strays(survey, progress),
    )


def _extent(survey: Survey) -> list[list[float]] | None:
    if survey.frame.centre is None:
        parts = (tile.outline.extent for tile in survey.tiles if tile.outline.usable)
    else:  # a local frame is turned against the file's axes, so the corners of a box in it will not do
        parts = (batch.points.xyz for _, batch in survey.within(survey.tiles, EVERYWHERE))
    corners = [end(xyz, axis=0) for xyz in map(survey.frame.to_file, parts) for end in (np.min, np.max)]
    return [np.min(corners, axis=0).tolist(), np.max(corners, axis=0).tolist()] if corners else None


def _strays(survey: Survey, progress: Progress) -> list[str]:
    chunks = with_noise(survey, max(survey.spacing, 0.1), progress) if survey.spacing else ()
    counts = sum((tally(noise[noise > 0]) for _, noise in chunks), Counter[int]())
    high, low = counts[HIGH_NOISE], counts.total() - counts[HIGH_NOISE]
    return [f"stray points: {low:,} low or far off and {high:,} high; classify marks them as noise"] if counts else []


def _problems(tile: Tile) -> Iterator[str]:
    yield from tile.scan.problems
    if tile.scan.crs.unreadable:
        yield "the CRS will not parse; it is copied to the output as it is"
    if not tile.outline.usable:
        yield "there is no point to classify"
    placed = np.concatenate([np.zeros(0, bool), *(part.placed for part in tile.left_out)])
    if not placed.all():
        yield f"{(~placed).sum():,} rows have no position; they stay unclassified"
    if placed.any():
        yield f"{placed.sum():,} points are withheld or noise; they keep their class"
    if len(tile.outline.sample) >= 10:
        width = np.ptp(tile.outline.extent, axis=0).max()
        if width > STRAY * np.ptp(np.quantile(tile.outline.sample, [0.05, 0.95], axis=0), axis=0).max() > 0:
            yield f"a few stray points stretch it to {width:,.0f} m"
