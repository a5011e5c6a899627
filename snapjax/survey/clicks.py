"""Labels in any form, placed on the points of a survey."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Float64, Int32

from snapjax.errors import SnapjaxError
from snapjax.io import UNKNOWN, ClassTable, Labels, LabelSet, table_path
from snapjax.io.classes import ASPRS
from snapjax.io.labels import split_spec
from snapjax.survey.boxes import EVERYWHERE, Box
from snapjax.survey.edits import TEACHING_POINTS, EditedLabels, Painted, read_edited
from snapjax.survey.label_arrays import LabelArrays, labels_from_arrays
from snapjax.survey.matching import SAME_PLACE, nearest_point
from snapjax.survey.scans import Paths, Survey
from snapjax.survey.tiles import Tile, array_digest

log = logging.getLogger(__name__)

FOLDER_TABLE = "tiles.classes.csv"

NEAR_METRES, NEAR_SPACINGS = 0.5, 3
"""A click belongs to the nearest point within the larger of these."""

DISPUTED_SHARE = 0.01
"""Classified clouds hold a few coincident points of different classes. More than this share is a mistake."""


@dataclass(frozen=True)
class Clicks:
    """Labelled points of a scan, each once, in the scan's own coordinates."""

    xyz: Float64[np.ndarray, "clicks 3"]
    codes: Int32[np.ndarray, " clicks"]
    blank: Float64[np.ndarray, "blank 3"]
    """Places that were asked about, and that the user could not tell."""
    table: ClassTable
    listed: tuple[int, ...] = ()
    """The classes that the labelling page lists. One with no label is to keep what the pretrained network gives it."""
    teaches: Bool[np.ndarray, " clicks"] | None = None
    """Which labels the head learns from, if not all. The others only fix their own points. It is not stored."""

    @property
    def digest(self) -> str:
        return array_digest(self.xyz, self.codes, np.array(self.listed, np.int32))

    @property
    def classes(self) -> list[int]:
        return np.flatnonzero(np.bincount(self.codes)).tolist()

    @property
    def names(self) -> dict[int, str]:
        """Of the classes that have a label or are listed."""
        return {code: self.table.name(code) for code in sorted({*self.classes, *self.listed})}

    @property
    def can_fit(self) -> bool:
        return len({*self.classes, *(code for code in self.listed if code in ASPRS)}) >= 2


AnyLabels = Clicks | Labels | Paths | LabelArrays
"""Files as `--labels` takes them, `(xyz, classes)`, or a class for each point with 0 for none."""


def place_labels(
    survey: Survey, labels: AnyLabels, classes: ClassTable | str | Path | None = None, *, to_fit: bool = True
) -> Clicks:
    """Read the labels and move each to its nearest point. Labels `to_fit` must show two classes."""
    if isinstance(labels, Clicks):
        return labels
    labels = labels if isinstance(labels, Labels) else _read(survey.read(), labels, classes)
    if to_fit and not isinstance(labels, EditedLabels):
        labels.require_two_classes()
    sets = [_with_positions(survey.read(), each) for each in labels.sets]
    xyz = np.concatenate([np.zeros((0, 3)), *(each.xyz for each in sets if each.xyz is not None)])
    codes = np.concatenate([np.zeros(0, np.int32), *(each.codes for each in sets)])
    origins = _Origins(sets)

    known = np.flatnonzero(codes != UNKNOWN)
    match = _match(survey, survey.frame.to_metres(xyz[known]))
    _check_distances(survey, match, known, origins, xyz)
    chosen = _one_for_each_point(match, known, codes, origins, labels.table)
    clicks = Clicks(survey.frame.to_file(match.xyz[chosen]), codes[known[chosen]], xyz[codes == UNKNOWN], labels.table)
    if isinstance(labels, EditedLabels):
        teaches = np.concatenate([(each.rows < TEACHING_POINTS) | (not isinstance(each, Painted)) for each in sets])
        clicks = replace(clicks, listed=tuple(labels.listed), teaches=teaches[known[chosen]])
    if to_fit and not clicks.can_fit:
        raise SnapjaxError(f"{sets[0].path}: fewer than two classes have a label on a point of {survey.name}")
    return clicks


def _read(survey: Survey, labels: Paths | LabelArrays, classes: ClassTable | str | Path | None) -> Labels:
    # A new name takes no code that the scan already uses, unless a table beside the scan says that it is the same.
    table = naming_table(survey, classes)
    taken = {code for tile in survey.tiles for code in tile.outline.classes}
    specs = label_specs(labels)
    found = read_edited(specs, table, survey.options, taken) if specs else labels_from_arrays(labels, table, taken)
    for note in found.notes:
        log.info(note)
    return found


def find_table(survey: Survey, classes: ClassTable | str | Path | None = None) -> ClassTable | None:
    """The class table that is given, or else the one that an earlier run wrote beside these scans."""
    beside = (table for path in survey.paths for table in (table_path(path), path.with_name(FOLDER_TABLE)))
    classes = classes or next((table for table in beside if table.is_file()), None)
    return classes if classes is None or isinstance(classes, ClassTable) else ClassTable.read(classes)


def naming_table(survey: Survey, classes: ClassTable | str | Path | None) -> ClassTable:
    """What gives new labels their codes. An earlier run's "high vegetation" does not keep class 5 from "tree"."""
    table = find_table(survey, classes) or ClassTable()
    own = {code: name for code, name in table.names.items() if classes or name != ASPRS.get(code)}
    return replace(table, names=own)


def label_files(labels: object, classes: object = None) -> list[Path]:
    """The files that these labels and this class table would be read from."""
    return [split_spec(spec)[0] for spec in label_specs(labels) + label_specs(classes)]


def label_specs(labels: object) -> list[str | Path]:
    given = labels if isinstance(labels, list | tuple) else [labels]
    return [each if isinstance(each, str) else Path(each) for each in given if isinstance(each, str | os.PathLike)]


def first_rows(survey: Survey, labels: LabelSet, namesakes: list[Tile] | None = None) -> dict[Tile, int]:
    """Where each tile starts in a row-aligned file, which covers the tile of its name, or else all end to end."""
    tiles = namesakes or [tile for tile in survey.tiles if Path(tile.name).stem == labels.path.stem] or survey.tiles
    labels.check_length(tiles[0].name if len(tiles) == 1 else survey.name, sum(tile.count for tile in tiles))
    return dict(zip(tiles, accumulate((tile.count for tile in tiles), initial=0), strict=False))


def _with_positions(survey: Survey, labels: LabelSet) -> LabelSet:
    if labels.xyz is not None:
        return labels
    first = first_rows(survey, labels)
    xyz, labelled = np.full((len(labels.rows), 3), np.nan), np.append(labels.rows.astype(np.int64), -1)
    for tile, batch in survey.within(list(first), EVERYWHERE):
        rows = first[tile] + batch.rows
        places = np.searchsorted(labelled[:-1], rows)
        found = labelled[places] == rows
        xyz[places[found]] = batch.points.xyz[found]
    usable = np.isfinite(xyz[:, 0])
    return replace(labels, xyz=survey.frame.to_file(xyz[usable]), codes=labels.codes[usable], rows=labels.rows[usable])


class _Origins:
    """Which file each label came from."""

    def __init__(self, sets: Sequence[LabelSet]) -> None:
        self.sets, self._ends = sets, np.cumsum([len(each.codes) for each in sets], dtype=np.int64)

    def set_of(self, labels: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._ends, labels, side="right")

    def is_click(self, labels: np.ndarray) -> np.ndarray:
        return np.array([each.kind == "clicks" for each in self.sets], bool)[self.set_of(labels)]

    def is_painted(self, labels: np.ndarray) -> np.ndarray:
        return np.array([isinstance(each, Painted) for each in self.sets], bool)[self.set_of(labels)]

    def where(self, label: np.ndarray) -> str:
        index = int(self.set_of(label))
        return self.sets[index].where(int(label - self._ends[index]))


@dataclass(frozen=True)
class _Match:
    """The nearest point to each place: its position, its number in the survey, and how far off it is, or infinity."""

    xyz: np.ndarray
    point: np.ndarray
    distance: np.ndarray


def snap(survey: Survey, places: Float64[np.ndarray, "places 3"]) -> Float64[np.ndarray, "places 3"]:
    """The point that a click at each place belongs to, in metres. NaN for a place that is too far from any."""
    match = _match(survey, places)
    return np.where(np.isfinite(match.distance)[:, None], match.xyz, np.nan)


def on_points(survey: Survey, places: Float64[np.ndarray, "places 3"]) -> Bool[np.ndarray, " places"]:
    """Which places, in metres, are points of the survey. Scans with no CRS may share an extent and nothing else."""
    return np.isfinite(_match(survey, places, SAME_PLACE).distance)


def rows_at(survey: Survey, xyz: Float64[np.ndarray, "places 3"]) -> np.ndarray:
    """The row that a click at each place belongs to, counted file after file. Places are in the scans' coordinates."""
    match = _match(survey.read(), survey.frame.to_metres(xyz))
    if len(far := np.flatnonzero(np.isinf(match.distance))):
        raise SnapjaxError(_far_message(survey, f"row {far[0]}", xyz[far[:1]], len(far) - 1))
    return match.point


def _match(survey: Survey, places: np.ndarray, radius: float | None = None) -> _Match:
    match = _Match(np.zeros_like(places), np.zeros(len(places), np.int64), np.full(len(places), np.inf))
    within, first = radius or NEAR_METRES, 0
    for tile in survey.tiles:
        near = np.flatnonzero(tile.outline.box.grown(within).holds(places))
        sought = places[near]
        for _, batch in survey.within(
            [tile], EVERYWHERE if survey.fits_in_memory else Box.around(sought).grown(within)
        ):
            found, rows, distance = nearest_point(batch.points.xyz, sought, within)
            closer = distance < match.distance[near[found]]
            labels, rows = near[found[closer]], rows[closer]
            match.xyz[labels], match.point[labels] = batch.points.xyz[rows], first + batch.rows[rows]
            match.distance[labels] = distance[closer]
        first += tile.count
    if radius is None and np.isinf(match.distance).any() and NEAR_SPACINGS * survey.spacing > NEAR_METRES:
        return _match(survey, places, NEAR_SPACINGS * survey.spacing)
    return match


def _check_distances(survey: Survey, match: _Match, known: np.ndarray, origins: _Origins, xyz: np.ndarray) -> None:
    """A far click is an error. A classified cloud may reach past the scan, and a skipped tile may have had clicks."""
    far, sets = np.isinf(match.distance), origins.set_of(known)
    for index in np.unique(sets[far]):
        ours, labels = sets == index, origins.sets[index]
        astray = known[far & ours]
        if (labels.kind == "clicks" and not survey.failures) or not (ours & ~far).any():
            raise SnapjaxError(_far_message(survey, origins.where(astray[0]), xyz[astray[:1]], len(astray) - 1))
        log.warning("%s: %s labels lie on no point that was read, and are not used.", labels.path, f"{len(astray):,}")


def _far_message(survey: Survey, where: str, xyz: np.ndarray, others: int) -> str:
    place, sample = survey.frame.to_metres(xyz), np.concatenate([tile.outline.sample for tile in survey.tiles])
    if not len(sample):
        return f"{survey.name}: has no points to label"
    at_most = float(np.linalg.norm(sample - place, axis=1).min())
    distance = _match(survey, place, 1.01 * at_most).distance[0] if np.isfinite(at_most) else np.inf
    return (
        f"{where}: is {distance:,.1f} m from the nearest point of {survey.name}"
        f"{f', and {others:,} more are far off' if others else ''}. Labels must be in the scan's own coordinates: "
        "if they come from CloudCompare, check that its global shift was taken off"
    )


def _one_for_each_point(
    match: _Match, known: np.ndarray, codes: np.ndarray, origins: _Origins, table: ClassTable
) -> np.ndarray:
    """Which of the matched labels to keep, in an order that depends on neither the labels' nor the scan's rows."""
    found = np.flatnonzero(np.isfinite(match.distance))
    # A stroke overrules a classified cloud, and a click overrules a stroke.
    rank = 2 - origins.is_painted(known[found]) - 2 * origins.is_click(known[found])
    found = found[np.lexsort((match.distance[found], rank, match.point[found]))]
    is_first = np.diff(match.point[found], prepend=-1) != 0
    labels, rivals = known[found], known[found[is_first]][np.cumsum(is_first) - 1]
    differs = (codes[labels] != codes[rivals]) & ~origins.is_painted(labels) & ~origins.is_painted(rivals)
    disputed = differs & (origins.is_click(labels) | origins.is_click(rivals))
    if not disputed.any() and (differs & (origins.set_of(labels) != origins.set_of(rivals))).sum() > (
        DISPUTED_SHARE * len(labels)
    ):
        disputed = differs
    if disputed.any():
        one, other = sorted([rivals[disputed][0], labels[disputed][0]])
        raise SnapjaxError(
            f"{origins.where(other)}: gives the class {table.name(int(codes[other]))} to the spot that "
            f"{origins.where(one)} calls {table.name(int(codes[one]))}. One spot cannot have two classes"
        )
    kept = found[is_first]
    return kept[np.lexsort(match.xyz[kept].round(6).T)]
