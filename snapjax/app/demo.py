"""`snapjax demo`: the main job on a simulated street, scored and drawn."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import laspy
import numpy as np

from snapjax.app.report import Classified, save_picture, write_report
from snapjax.datasets.street import NAMES, TREE, simulated_street
from snapjax.errors import SnapjaxError
from snapjax.io import UNKNOWN, ClassTable
from snapjax.jobs import ledger
from snapjax.jobs.classify import classify
from snapjax.labelling.layers import VEGETATION
from snapjax.labelling.metrics import Confusion
from snapjax.progress import Progress, silent

log = logging.getLogger(__name__)

POINTS, CLICKS_PER_CLASS = 200_000, 30
SCAN, CLICKS, TRUTH, OUT = "street.laz", "clicks.csv", "truth.laz", "classified.laz"
UNAIDED, PICTURE, REPORT = "no-clicks.laz", "picture.png", "report.html"


def run(folder: Path, progress: Progress = silent, *, points: int = POINTS, **settings: Any) -> str:
    """Make the street's files in `folder`, classify them as a user would, and say how that went."""
    for name in (SCAN, CLICKS, TRUTH, UNAIDED, OUT, PICTURE, REPORT):
        _require_ours(folder / name)

    def save(name: str, write: Callable[[Path], None]) -> None:
        ledger.write_recorded(folder / name, write)

    log.info("Simulating a scan of a street, with %s points and %d clicks a class.", f"{points:,}", CLICKS_PER_CLASS)
    street = simulated_street(points)
    clicked = street.clicks(CLICKS_PER_CLASS)
    scored = ~np.isin(np.arange(points), clicked)
    save(SCAN, partial(street.write_las, truth=False))
    save(CLICKS, partial(street.write_clicks, rows=clicked))
    save(TRUTH, partial(replace(street, classes=street.classes * scored).write_las, truth=True))

    log.info("First with no clicks: snapjax classify %s --out %s", SCAN, UNAIDED)
    classify(folder / SCAN, folder / UNAIDED, progress=progress)
    unaided = np.array(laspy.read(folder / UNAIDED).classification)
    unaided[np.isin(unaided, VEGETATION)] = TREE

    log.info("Then with the clicks: snapjax classify %s --labels %s --out %s", SCAN, CLICKS, OUT)
    outcome = classify(
        folder / SCAN, folder / OUT, labels=folder / CLICKS, classes=ClassTable(NAMES), progress=progress, **settings
    )
    written = laspy.read(folder / OUT)
    truth = np.where(scored, street.classes.astype(int), UNKNOWN)
    result = Classified(street.points.xyz, np.array(written.classification), np.array(written.confidence), truth)

    title = f"A simulated street, classified from {len(clicked)} clicks"
    save(PICTURE, partial(save_picture, points=result, title=title, names=NAMES))
    assert outcome.model.extractor is not None
    learned = outcome.model.extractor.learned
    facts = {"Input": f"{SCAN}, simulated", "Units": "metres", "Seed": str(outcome.model.extractor.settings.seed)}
    report = partial(write_report, title=title, names=NAMES, facts=facts)
    save(REPORT, lambda path: report(path, [result], curves=learned.curves, seconds=learned.seconds))

    return "\n\n".join(
        [
            "A simulated street, classified with no clicks. Poles and cars are not among the standard classes:",
            Confusion.of(truth[scored], unaided[scored]).describe(NAMES),
            f"The same from {len(clicked)} clicks. Scores on the other points:",
            Confusion.of(truth[scored], result.classes[scored]).describe(NAMES),
            "This scan is simulated, and real ones are harder.",
            f"Picture: {folder / PICTURE}\nReport:  {folder / REPORT}\nPoints:  {folder / OUT}",
            f"For a scan of your own: snapjax classify scan.laz --out {OUT}",
        ]
    )


def _require_ours(path: Path) -> None:
    try:
        ledger.check_replaceable(path)
    except SnapjaxError as error:
        if not path.is_file():
            raise
        raise SnapjaxError(
            f"{path}: is not the demo's own, or has been edited. Give the demo another folder"
        ) from error
