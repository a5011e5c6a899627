"""Scans that need not share a place, a CRS or units, as the surveys that they make. Only learning can mix those."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from snapjax.errors import SnapjaxError
from snapjax.io import ReadOptions, Scan, find_scans, open_scan, shared_frame
from snapjax.points import Points
from snapjax.survey.scans import SAMPLE_POINTS, SAMPLES, Scans, Survey, listed

SMALLEST_SAMPLE = 20_000
NEAR_DEGREES = 2
"""Scans in degrees share one local projection, which would distort any that lie further apart."""


def surveys_of(scans: Scans | Sequence[Scans], options: ReadOptions | None = None, **how: Any) -> list[Survey]:
    """A survey for each set of files that agree on their CRS and units, and then one for each other scan.

    `options` and `how` are as for `Survey`.
    """
    given = listed(scans)
    paths = [Path(each) for each in given if isinstance(each, str | os.PathLike)]
    others = [each for each in given if not isinstance(each, str | os.PathLike)]
    groups = _agreeing(find_scans(paths), options)
    of_files = [] if others and not paths else groups if len(groups) > 1 else [paths]
    return [each if isinstance(each, Survey) else Survey(each, options, **how) for each in [*of_files, *others]]


def samples_of(surveys: Sequence[Survey]) -> list[list[Points]]:
    """Each survey's samples. They have equal shares of the points that one survey would give."""
    count = math.ceil(SAMPLES / len(surveys))
    points = max(SAMPLES * SAMPLE_POINTS // (count * len(surveys)), SMALLEST_SAMPLE)
    return [survey.samples(count, points) for survey in surveys]


def _agreeing(paths: Sequence[Path], options: ReadOptions | None) -> list[list[Path]]:
    groups: list[tuple[list[Path], dict[str | None, Scan]]] = []  # with one scan for each spelling of its CRS
    unreadable = []
    for path in paths:
        try:
            scan = open_scan(path, options)
        except SnapjaxError:
            unreadable.append(path)  # for the first survey to name
            continue
        group = next((group for group in groups if _agrees(scan, [*group[1].values()])), None)
        if group is None:
            groups.append(group := ([], {}))
        group[0].append(path)
        group[1].setdefault(scan.crs.wkt, scan)
    return [files + (unreadable if index == 0 else []) for index, (files, _) in enumerate(groups)]


def _agrees(scan: Scan, others: list[Scan]) -> bool:
    try:
        theirs, ours = shared_frame([*others, scan]).centre, scan.frame.centre
    except SnapjaxError:
        return False
    return theirs is None or ours is None or math.dist(theirs, ours) <= NEAR_DEGREES
