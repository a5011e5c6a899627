"""Score the pretrained network with no clicks: classes and calibration on DIR/scenes, and the ground on DIR/terrain.

    python -m experiments.no_clicks --data DIR --out runs/no-clicks

Ground, vegetation, building and wire are scored. A scene's other classes count where they are taken for one of those.
"""

from pathlib import Path

import numpy as np

import snapjax
from experiments import entry
from experiments.scenes import read_labelled
from snapjax.datasets.labelled import LabelledScan
from snapjax.datasets.street import simulated_street
from snapjax.errors import SnapjaxError
from snapjax.points import Points, Prediction

GROUPS = {"ground": (2, 11), "vegetation": (3, 4, 5), "building": (6,), "wire": (13, 14)}
ALSO = {"sidewalk": "ground", "trunk": "vegetation"}
ANGLE = 0.65
"""Radians by which a scene is turned."""


def no_clicks(run: entry.Run) -> entry.Results:
    if run.budget == "smoke":
        scenes = {"simulated": score_scene(simulated_street(5000))}
        grounds = {"simulated": score_ground(simulated_street(5000))}
    elif run.data is None:
        raise SnapjaxError("This budget needs --data, a folder that holds scenes and terrain")
    else:
        read = ((path.stem, read_labelled(path)) for path in _scans(run.data / "scenes"))
        scenes = {name: score_scene(scan) for name, scan in read if 2 in scan.names}
        grounds = {path.stem: score_ground(read_labelled(path)) for path in _scans(run.data / "terrain")}
    entry.publish(run, _table(scenes), _table(grounds))
    return {"scenes": scenes, "terrain": grounds}


def group_ious(scan: LabelledScan, classes: np.ndarray) -> dict[str, float]:
    """In percent, of the groups that the scan has."""
    found, truth, scored = _groups({})[classes], _groups(scan.names)[scan.classes], scan.classes > 0
    return {
        name: 100 * ((found == group) & (truth == group)).sum() / ((found == group) & scored | (truth == group)).sum()
        for group, name in enumerate(GROUPS, 1)
        if (truth == group).any()
    }


def score_scene(scan: LabelledScan) -> dict[str, float | None]:
    classes, confidence = predict(scan.points)
    found, truth, scored = _groups({})[classes], _groups(scan.names)[scan.classes], scan.classes > 0
    ious = group_ious(scan, classes)
    # Where a scene has no class for vegetation, its "other" holds the trees.
    is_right = np.where(np.isin(found, truth), found, 0) == truth
    is_noise = np.isin(classes, (7, 18))
    bins = (10 * confidence[scored]).astype(int).clip(max=9)
    cos, sin, xyz = np.cos(ANGLE), np.sin(ANGLE), scan.points.xyz
    turned = predict(Points(xyz @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]], scan.points.channels)).classes
    order = np.random.default_rng(0).permutation(len(xyz))
    return {
        "mIoU": float(np.mean(list(ious.values()))),
        **{name: ious.get(name) for name in GROUPS},
        "calibration error, %": 100 * abs(np.bincount(bins, (confidence - is_right)[scored])).sum() / scored.sum(),
        "called noise, %": 100 * is_noise[scored].mean(),
        "of one class, at most, %": 100 * max(is_noise[scan.classes == code].mean() for code in scan.names),
        "changed by turning, %": 100 * (turned != classes).mean(),
        "changed by shuffling, %": 100 * (predict(scan.points[order]).classes != classes[order]).mean(),
    }


def score_ground(scan: LabelledScan) -> dict[str, float | None]:
    found, truth = predict(scan.points).classes == 2, scan.classes == 2
    return {
        "total error, %": 100 * (found != truth).mean(),
        "ground missed, %": 100 * (~found[truth]).mean(),
        "objects called ground, %": 100 * found[~truth].mean(),
    }


def predict(points: Points) -> Prediction:
    survey = snapjax.Survey(points)
    return snapjax.pretrained_model(survey).predict(survey)


def _groups(names: dict[int, str]) -> np.ndarray:
    """The group of each code, from 1, or 0."""
    groups = np.zeros(256, int)
    for group, (name, codes) in enumerate(GROUPS.items(), 1):
        groups[[*codes, *(code for code, other in names.items() if ALSO.get(other) == name)]] = group
    return groups


def _scans(folder: Path) -> list[Path]:
    if not (paths := sorted(folder.glob("*.laz"))):
        raise SnapjaxError(f"{folder}: holds no LAZ file")
    return paths


def _table(rows: dict[str, dict[str, float | None]]) -> str:
    columns = list(next(iter(rows.values())))
    values = ([score for row in rows.values() if (score := row[name]) is not None] for name in columns)
    means = {name: float(np.mean(scores)) if scores else None for name, scores in zip(columns, values, strict=True)}
    cells = (
        [name, *("" if score is None else f"{score:.{1 if score > 1 else 2}f}" for score in row.values())]
        for name, row in (rows | {"**mean**": means}).items()
    )
    return entry.markdown_table(["scan", *columns], cells)


if __name__ == "__main__":
    entry.main(no_clicks)
