"""How far the terrain of a classification lies from that of the truth."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from snapjax.geometry.tin import GROUND_CLASSES
from snapjax.io import NOISE, UNKNOWN
from snapjax.progress import Progress, silent
from snapjax.survey.rasters import Layers

CELL = 1.0
"""Metres."""
LEAST_LABELLED = 0.1
"""A truth that labels a smaller share of the points, as clicks do, makes no terrain."""
FOUND, TRUE = 1, 2


class TerrainError(NamedTuple):
    """The found terrain less the true one, in centimetres, over the square metres where both have a height."""

    rmse_cm: float
    mean_cm: float
    cells: int

    def describe(self) -> str:
        return f"terrain: RMSE {self.rmse_cm:.1f} cm, mean error {self.mean_cm:+.1f} cm, over {self.cells:,} m2"


def terrain_error(
    chunks: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]], progress: Progress = silent
) -> TerrainError | None:
    """From positions in metres, their classes and their truth. None unless both have ground."""

    def layered(xyz: np.ndarray, classes: np.ndarray, truth: np.ndarray) -> list[np.ndarray]:
        placed = (abs(xyz) < 1e9).all(axis=1)
        is_labelled = placed & (truth != UNKNOWN) & ~np.isin(truth, NOISE)
        is_labelled &= is_labelled.sum() >= LEAST_LABELLED * len(xyz)
        found, true = placed & np.isin(classes, GROUND_CLASSES), is_labelled & np.isin(truth, GROUND_CLASSES)
        return [xyz[is_labelled], xyz[found], xyz[true]]

    layers = Layers((layered(*chunk) for chunk in chunks), CELL, CELL)
    true, sums = layers.raster(TRUE, progress), np.zeros(3)
    if true.is_empty:
        return None
    for window, heights in layers.raster(FOUND, progress).windows.items():
        errors = 100 * (heights - true.windows[window]).astype(float)
        errors = errors[np.isfinite(errors)]
        sums += len(errors), errors.sum(), errors @ errors
    cells, total, squares = sums.tolist()
    return TerrainError((squares / cells) ** 0.5, total / cells, int(cells)) if cells else None
