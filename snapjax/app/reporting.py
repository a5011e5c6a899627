"""The reports on classified files and on rasters, with what is known of how they were made."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from snapjax.app.report import Classified, draw_relief, write_report, write_terrain_report
from snapjax.io import ClassTable
from snapjax.jobs.evaluate import Comparison
from snapjax.labelling.head import Head
from snapjax.survey import Survey
from snapjax.survey.scans import Paths

if TYPE_CHECKING:
    from snapjax.jobs.terrain import Terrain
    from snapjax.model import Model

MOST_NAMES = 12


def report_on(
    classified: Survey,
    path: Path,
    *,
    truth: Paths | None = None,
    table: ClassTable | None = None,
    model: "Model | None" = None,
    scans: Sequence[Path] = (),
    kept: str = "",
) -> None:
    comparison = Comparison(classified, truth, table, predicted_only=model is not None)
    facts = {
        "Scans": _names(scans),
        "Classified files": _names(classified.paths),
        "Truth": _names(comparison.truth),
        "Kept from the input": kept,
        "Not scored": "points that were labelled or kept their class" if model and truth else "",
        "CRS": classified.tiles[0].scan.crs.name or "none",
        "Units": classified.frame.describe(),
    }
    if model is not None:
        facts |= _model_facts(model)
    write_report(
        path,
        (Classified(*rows) for rows in comparison.rows()),
        title=Path(classified.name).name,
        names=comparison.table.names,
        chosen_colours=comparison.table.colours,
        facts=facts,
        curves=model.extractor.learned.curves if model and model.extractor else {},
        seconds=model.extractor.learned.seconds if model and model.extractor else {},
    )


def report_on_terrain(made: "Terrain", survey: Survey, path: Path) -> None:
    facts = {
        "Scans": _names(survey.paths),
        "CRS": made.crs or "none",
        "Units": survey.frame.describe(),
        "Cells": f"{made.shape[1]:,} by {made.shape[0]:,}, of {made.cell}",
        "Ground": made.ground and f"from {made.ground}",
    }
    relief = draw_relief(*made.raster.overview(1400))
    write_terrain_report(path, relief, title=made.path.name, kind=made.kind, facts=facts)


def _model_facts(model: "Model") -> dict[str, str]:
    if (extractor := model.extractor) is None:
        return {"Classes": "from the pretrained network, with no labels", "Spacing": f"{model.grid.spacing:.2g} m"}
    settings = asdict(extractor.settings)
    return {
        "Learned from": _names(model.learned_from.values()),
        "Seed": str(settings.pop("seed")),
        "Preset": ", ".join([extractor.settings.name, *(f"{name} {value}" for name, value in settings.items())]),
        "Spacing": f"{model.grid.spacing:.2g} m",
        "Channels": ", ".join(["x, y, z", *model.grid.channels]),
        "Labels": f"{len(model.clicks.codes):,} points" if model.clicks else "",
        "Quality": model.head.quality.describe() if isinstance(model.head, Head) else "",
    }


def _names(paths: Iterable[str | Path]) -> str:
    """Without their folders, since a report is handed on."""
    names = [Path(path).name for path in paths]
    return ", ".join(names[:MOST_NAMES]) + (f" and {len(names) - MOST_NAMES} more" if len(names) > MOST_NAMES else "")
