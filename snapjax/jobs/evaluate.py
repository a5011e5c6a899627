"""Classified files beside the truth: the `evaluate` command."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float32, Float64, Int, Int32

from snapjax.errors import SnapjaxError
from snapjax.io import NOISE, UNKNOWN, ClassTable, LabelSet, find_scans, read_labels
from snapjax.jobs.terrain_error import TerrainError, terrain_error
from snapjax.labelling.metrics import Calibration, Confusion
from snapjax.progress import Progress, silent
from snapjax.survey import Scans, Survey
from snapjax.survey.boxes import Box
from snapjax.survey.clicks import find_table, first_rows, label_files, label_specs
from snapjax.survey.matching import copies_of
from snapjax.survey.scans import Paths
from snapjax.survey.tiles import Tile

log = logging.getLogger(__name__)

ROUNDING = 0.01
"""How far apart, in metres, two files may put one point."""


class Rows(NamedTuple):
    """Some rows of a classified file, in metres."""

    xyz: Float64[np.ndarray, "rows 3"]
    classes: Int32[np.ndarray, " rows"]
    confidence: Float32[np.ndarray, " rows"] | None
    truth: Int32[np.ndarray, " rows"] | None
    """`UNKNOWN` where the truth does not say."""


@dataclass(frozen=True)
class Scores:
    confusion: Confusion
    calibration: Calibration
    table: ClassTable
    terrain: TerrainError | None = None

    @property
    def noise(self) -> dict[str, float] | None:
        """Low and high noise as one class, in percent, if the truth has any."""
        matrix, is_noise = self.confusion.matrix, np.isin(self.confusion.codes, NOISE)
        if not (points := int(matrix[is_noise].sum())):
            return None
        called = matrix[:, is_noise].sum(axis=1)
        found, real = int(called[is_noise].sum()), int(called[~is_noise].sum())
        others = max(self.confusion.total - points, 1)
        return {"points": points, "found": 100 * found / points, "real_called_noise": 100 * real / others}

    def summary(self) -> dict[str, Any]:
        """For JSON. Scores are in percent, and the calibration error is a fraction."""
        error = self.calibration.error if self.calibration.counts.any() else None
        more = {"calibration_error": error, "noise": self.noise, "terrain": self.terrain and self.terrain._asdict()}
        return self.confusion.summary(self.table.names) | more

    def describe(self) -> str:
        error = f", calibration error {self.calibration.error:.3f}" if self.calibration.counts.any() else ""
        lines = [self.confusion.describe(self.table.names) + error]
        if self.noise:
            text = "noise: {found:.1f}% of {points:,} points found; {real_called_noise:.2f}% of the rest called noise"
            lines.append(text.format(**self.noise))
        return "\n".join(lines + ([self.terrain.describe()] if self.terrain else []))


def evaluate(
    classified: Scans,
    truth: Paths,
    *,
    classes: ClassTable | str | Path | None = None,
    predicted_only: bool = False,
    progress: Progress = silent,
) -> Scores:
    """Score classified files on every point that the truth labels.

    Args:
        truth: Label files of any form, or a folder whose files are paired with the tiles by name.
        classes: The names of the codes, as a table or its CSV file.
        predicted_only: Leave out the points that were labelled or kept their class, which a confidence of 1 marks.

    Returns:
        The confusion matrix, the calibration of the files' confidence, and the scores of the noise and the terrain.
    """
    comparison, confusion, calibration = (
        Comparison(classified, truth, classes, predicted_only),
        Confusion(),
        Calibration(),
    )
    if not comparison.truth:
        raise SnapjaxError("The truth must be one or more label files, or a folder of them")

    def tallied() -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        nonlocal confusion, calibration
        for rows in comparison.rows(progress):
            assert rows.truth is not None
            scored = rows.truth != UNKNOWN
            confusion += Confusion.of(rows.truth[scored], rows.classes[scored])
            if rows.confidence is not None:
                calibration += Calibration.of(rows.confidence[scored], (rows.truth == rows.classes)[scored])
            yield rows.xyz, rows.classes, rows.truth

    terrain = terrain_error(tallied(), progress)
    if comparison.left_out:
        log.info("Not scored: %s points that were labelled or kept their class.", f"{comparison.left_out:,}")
    if not confusion.total:
        raise SnapjaxError(
            f"{', '.join(map(str, comparison.truth))}: labels no point of {comparison.survey.name}. "
            "They must be in the same coordinates, and LAS classes 0 and 1 are not scored"
        )
    if not confusion.predicted_counts[confusion.codes > 1].any() and not confusion.accuracy:
        raise SnapjaxError(f"{comparison.survey.name}: is not classified. The classified file goes first, then --truth")
    return Scores(confusion, calibration, comparison.table.including(confusion.codes), terrain)


class Comparison:
    """A tile is set beside the truth file of the same name or, if there is none, beside them all."""

    def __init__(
        self,
        classified: Scans,
        truth: Paths | None = None,
        classes: ClassTable | str | Path | None = None,
        predicted_only: bool = False,
    ) -> None:
        self.survey, self._predicted_only = Survey.of(classified), predicted_only
        self.left_out = 0
        """Points with a true class that were not predicted."""
        self.table = find_table(self.survey, classes) or ClassTable()
        self.truth = [each for spec in label_specs(truth) for each in self._expanded(spec)]
        self._named: dict[str, list[str | Path]] = {}
        for spec in self.truth:
            self._named.setdefault(label_files(spec)[0].stem, []).append(spec)
        self._tiles: dict[str, list[Tile]] = {}
        for tile in self.survey.tiles:
            self._tiles.setdefault(tile.scan.path.stem, []).append(tile)
        self._specs: list[str | Path] = []
        self._loaded: list[tuple[LabelSet, dict[Tile, int]]] = []
        """The labels of `_specs`, each with where the tiles start in it, if it is row-aligned."""
        self._by_x: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        """For each of those that has had to be searched, by its `id`: its order along x, and its x in that order."""

    def rows(self, progress: Progress = silent) -> Iterator[Rows]:
        done, total, frame = 0, self.survey.count, self.survey.frame
        for tile in self.survey.tiles:
            sets, first = self._truth_for(tile), 0
            for cloud in tile.scan.chunks():
                progress("scoring", done + first, total)
                if cloud.classes is None:
                    raise SnapjaxError(f"{tile.name}: has no classes. If a column holds them, name it with --columns")
                xyz = frame.to_metres(cloud.xyz)
                truth = np.full(len(xyz), UNKNOWN, np.int32)
                for labels in sets:
                    rows, codes = self._matched(labels, tile, first, xyz)
                    truth[rows] = codes
                if self._predicted_only and cloud.confidence is not None:
                    is_given = (cloud.confidence == 1) & (truth != UNKNOWN) & ~np.isin(cloud.classes, NOISE)
                    truth[is_given], self.left_out = UNKNOWN, self.left_out + int(is_given.sum())
                yield Rows(xyz, cloud.classes, cloud.confidence, truth if self.truth else None)
                first += len(xyz)
            done += first
        progress("scoring", done, done)

    def _expanded(self, spec: str | Path) -> list[str | Path]:
        """A folder stands for its .labels files, or else its scans: those named as the tiles are, if each has one."""
        if not Path(spec).is_dir():
            return [spec]
        visible = sorted(Path(spec).glob("[!.]*"))
        files = [path for path in visible if path.suffix.lower() == ".labels"] or find_scans([spec])
        stems = {tile.scan.path.stem for tile in self.survey.tiles}
        paired = stems <= {path.stem for path in files}
        return [path for path in files if path.stem in stems or not paired]

    def _truth_for(self, tile: Tile) -> list[LabelSet]:
        namesakes = self._named.get(tile.scan.path.stem)
        specs = namesakes if namesakes and len(self.survey.tiles) > 1 else self.truth
        if specs and specs is not self._specs:
            labels = read_labels(specs, self.table, self.survey.options, with_noise=True)
            self.table, self._specs, self._by_x = labels.table, specs, {}
            self._loaded = [(each, self._starts(each)) for each in labels.sets]
        return [
            self._own_rows(labels, tile, starts[tile]) if starts else labels
            for labels, starts in self._loaded
            if tile in starts or not starts
        ]

    def _starts(self, labels: LabelSet) -> dict[Tile, int]:
        return first_rows(self.survey, labels, self._tiles.get(labels.path.stem)) if labels.xyz is None else {}

    def _own_rows(self, labels: LabelSet, tile: Tile, first: int) -> LabelSet:
        """A tile's part of a row-aligned file."""
        own = _between(labels, first, first + tile.count)
        return replace(labels, codes=labels.codes[own], rows=labels.rows[own] - first, total=tile.count)

    def _matched(
        self, labels: LabelSet, tile: Tile, first: int, xyz: Float64[np.ndarray, "rows 3"]
    ) -> tuple[Int[np.ndarray, " labelled"], Int32[np.ndarray, " labelled"]]:
        """The rows of this chunk that have a label, and the labels."""
        same_rows = _between(labels, first, first + len(xyz))
        rows, to_metres = labels.rows[same_rows] - first, self.survey.frame.to_metres
        if labels.xyz is None:
            return rows, labels.codes[same_rows]
        # Where the two files agree row by row, that is faster than a search, and it tells coincident points apart.
        aligned = labels.kind == "cloud" and labels.total == tile.count and len(rows)
        if aligned and np.abs(to_metres(labels.xyz[same_rows]) - xyz[rows]).max() <= ROUNDING:
            return rows, labels.codes[same_rows]
        placed = np.flatnonzero(np.isfinite(xyz).all(axis=1))
        if id(labels) not in self._by_x:  # one truth for many tiles would otherwise be gone through for each
            x = to_metres(labels.xyz)[:, 0]
            self._by_x[id(labels)] = (order := np.argsort(x, kind="stable")), x[order]
        order, x = self._by_x[id(labels)]
        strip = Box.around(xyz[placed]).grown(2 * ROUNDING)
        near = np.sort(order[slice(*np.searchsorted(x, [strip.low[0], strip.high[0]]))])
        rows, found = copies_of(xyz[placed], to_metres(labels.xyz[near]), ROUNDING)
        return placed[rows], labels.codes[near[found]]


def _between(labels: LabelSet, first: int, end: int) -> slice:
    """The bounds take the rows' type, or NumPy would copy all the rows into theirs for each search."""
    return slice(*np.searchsorted(labels.rows, np.minimum([first, end], 2**32 - 1).astype(labels.rows.dtype)))
