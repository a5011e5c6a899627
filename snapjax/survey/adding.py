"""New labels beside those that a model has already."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Float64

from snapjax.errors import SnapjaxError
from snapjax.io import ClassTable
from snapjax.io.classes import name_key
from snapjax.labelling.examples import Seen
from snapjax.survey.clicks import AnyLabels, Clicks, naming_table, on_points, place_labels
from snapjax.survey.matching import copies_of
from snapjax.survey.scans import Survey


def place_beside(
    survey: Survey,
    labels: AnyLabels,
    classes: ClassTable | str | Path | None,
    earlier: Clicks | None,
    *,
    to_fit: bool = True,
) -> Clicks:
    """As `place_labels`, but a class of the `earlier` labels keeps its code, and one new label is enough."""
    if earlier is None:
        return place_labels(survey, labels, classes, to_fit=to_fit)
    ours, given = earlier.table, naming_table(survey, classes)
    clicks = place_labels(survey, labels, table_beside(given, ours, is_named=classes is not None), to_fit=False)
    _check_agreement(clicks.table, ours)
    if to_fit and not len(clicks.codes):
        raise SnapjaxError(f"No label lies on a point of {survey.name}")
    return clicks


def table_beside(given: ClassTable, ours: ClassTable, *, is_named: bool) -> ClassTable:
    """A model's table, with what a `given` one adds. One that the user has named must agree with it."""
    if is_named:
        _check_agreement(given, ours)
    free = {code: name for code, name in given.names.items() if code not in ours.names and ours.code(name) is None}
    return ClassTable(dict(sorted((ours.names | free).items())), given.colours | ours.colours)


def add_labels(survey: Survey, new: Clicks, old: Clicks, seen: Seen, voxel: float) -> tuple[Clicks, Seen | None]:
    """All the labels, and what a head saw of those old ones that still count.

    New labels that repeat half of the old ones on these scans are a revision of them: what they leave out is dropped.
    `voxel` is the size of the model's anchors, in metres.
    """
    places, is_repeated = survey.frame.to_metres(old.xyz), np.zeros(len(old.codes), bool)
    if len(old.codes) and len(new.codes):
        is_repeated[copies_of(places, survey.frame.to_metres(new.xyz))[0]] = True
    is_here = on_points(survey, places) if is_repeated.any() else is_repeated
    is_revision = is_repeated.any() and 2 * is_repeated.sum() >= is_here.sum()
    if is_revision and is_here.all():
        return new, None
    kept = ~(is_here if is_revision else is_repeated)
    joined = replace(
        new,
        xyz=np.concatenate([old.xyz[kept], new.xyz]),
        codes=np.concatenate([old.codes[kept], new.codes]),
        blank=np.unique(np.concatenate([old.blank, new.blank]), axis=0),
        table=ClassTable(dict(sorted((old.table.names | new.table.names).items())), new.table.colours),
        teaches=None,
        listed=new.listed or old.listed,
    )
    return joined, _without(seen, places, is_here, voxel) if is_revision else seen


def elsewhere(survey: Survey, old: Clicks, seen: Seen, voxel: float) -> tuple[Clicks, Seen]:
    """Of a model's labels, and of what its head saw of them, those that are not on these scans."""
    is_here = on_points(survey, places := survey.frame.to_metres(old.xyz))
    clicks = replace(old, xyz=old.xyz[~is_here], codes=old.codes[~is_here], teaches=None)
    return clicks, _without(seen, places, is_here, voxel)


def _without(
    seen: Seen, places: Float64[np.ndarray, "labels 3"], is_dropped: Bool[np.ndarray, " labels"], voxel: float
) -> Seen:
    """A head sees a label at its anchor, which is at most a voxel's diagonal away."""
    is_kept, placed = np.ones(len(seen.codes), bool), np.flatnonzero(np.isfinite(seen.xyz[:, 0]))
    rows, labels = copies_of(seen.xyz[placed], places, 2 * voxel)
    is_kept[placed[rows]] = ~is_dropped[labels]
    return seen.take(is_kept)


def _check_agreement(given: ClassTable, ours: ClassTable) -> None:
    for code, name in given.names.items():
        if ours.code(name) not in (None, code) or name_key(ours.names.get(code, name)) != name_key(name):
            raise SnapjaxError(
                f"The labels' class {code} {name} does not agree with the model's classes ({ours.describe()}). "
                "Use the model's names and codes, or drop its earlier labels with --afresh"
            )
