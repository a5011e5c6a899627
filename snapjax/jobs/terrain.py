"""From scans to one GeoTIFF of heights: the `terrain` command."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Float32, Float64

from snapjax.errors import SnapjaxError
from snapjax.geometry.grid import standard_grid
from snapjax.geometry.tin import GROUND_CLASSES
from snapjax.io import NOISE, Crs, Frame, atomic_write
from snapjax.io.frame import DEGREES, unit_name
from snapjax.io.geotiff import GEOTIFF, TILE, write_geotiff
from snapjax.jobs import ledger
from snapjax.model import pretrained_model
from snapjax.progress import Progress, silent
from snapjax.store.weights import Weights
from snapjax.survey import Rules, Scans, Survey
from snapjax.survey.chunks import SurveyChunk, plan_chunks
from snapjax.survey.rasters import TOP, Layers, Raster, round_cell
from snapjax.survey.strays import with_noise
from snapjax.survey.tiles import UNCLASSIFIED, Tile

log = logging.getLogger(__name__)

KINDS = ("terrain", "surface", "canopy")
GROUND = 1
"""The layer of the ground's points."""
FINEST_DEFAULT = 0.2
"""Metres."""
MOST_CELLS, MOST_CELLS_A_POINT = 250_000_000, 100
"""A raster with more cells than both of these is refused."""
FINEST = 20
"""So is a cell that is this many times finer than the points' spacing."""


@dataclass(frozen=True)
class Terrain:
    """A raster that was written."""

    path: Path
    kind: str
    raster: Raster
    """In metres."""
    crs: str | None
    cell: str
    """In the scan's own unit, in words."""
    ground: str
    """Where the ground came from, in words. A surface has none."""

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        columns, rows = (self.raster.high - self.raster.low).tolist()
        return rows, columns

    def describe(self) -> str:
        wrote = (
            f"Wrote the {self.kind} model to {self.path}: {self.shape[1]:,} by {self.shape[0]:,} cells of {self.cell}."
        )
        return wrote + (f"\nThe ground is from {self.ground}." if self.ground else "")


def terrain(
    scans: Scans,
    out: str | Path,
    *,
    cell: float | None = None,
    kind: str = "terrain",
    weights: Weights = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Terrain:
    """Write one GeoTIFF of heights, in the scans' CRS and units. docs/terrain.md describes it.

    Args:
        cell: In metres, whatever the scans' unit. By default, a round length a little over the points' spacing.
        kind: "terrain" for the bare earth, "surface" for the top of everything, or "canopy" for their difference.
        weights: For the network that finds the ground of scans that have no ground class.
        overwrite: Also replace a file that snapjax did not write, or that was edited since.
    """
    out, kind = Path(out), kind.strip().lower()
    if out.suffix.lower() not in GEOTIFF:
        raise SnapjaxError(f"{out}: a terrain model is a GeoTIFF, so its name must end in .tif")
    if kind not in KINDS:
        raise SnapjaxError(f"'{kind}' is not a kind of raster. Choose from {', '.join(KINDS)}")
    if cell is not None and not 0 < cell <= 10_000:
        raise SnapjaxError(f"The cell must be a length in metres, above 0 and up to 10,000, not {cell}")
    survey = Survey.of(scans)
    ledger.check_replaceable(out, survey.paths, overwrite)
    crs, scale = _crs(survey), _metres_per_unit(survey)
    if not any(tile.outline.usable for tile in survey.read(progress).tiles):
        raise SnapjaxError(f"{survey.name}: has no point to make a raster from")
    spacing = standard_grid(survey.samples()).spacing
    cell = _choose_cell(cell, spacing, survey.frame.across or 1.0)
    _refuse_absurd(survey, cell, spacing, _least_extent(survey) / cell)

    raw = set() if kind == "surface" else _without_ground(survey)
    if weights is not None and not raw:
        log.warning("The weights are not used, since no ground has to be found.")

    def parts() -> Iterator[list[np.ndarray]]:
        for chunk, is_real, is_ground in _classed(survey, raw, spacing, weights, progress):
            xyz = _on_the_map(chunk.points.xyz[chunk.own], survey.frame, scale)
            yield [xyz[is_real]] if kind == "surface" else [xyz[is_real], xyz[is_real & is_ground]]

    layers = Layers(parts(), cell, spacing)
    _refuse_absurd(survey, cell, spacing, layers.high - layers.low)
    if layers.stray_cells:
        log.info("Left out %s cells that lie apart from the rest of the scan.", f"{layers.stray_cells:,}")
    raster = _of_kind(layers, kind, progress)
    if raster.is_empty:
        raise SnapjaxError(f"{survey.name}: has too little ground for a raster. --kind surface needs none")

    sides, unit = [float(f"{side:.12g}") for side in cell / scale], survey.frame.across or 1.0
    source = "" if kind == "surface" else _ground_source(len(raw), len(survey.tiles))
    done = Terrain(out, kind, raster, crs.name, f"{cell / unit:.6g} {unit_name(unit)}", source)
    with atomic_write(out, ledger.recorder(out, overwrite)) as file:
        corner, up = (raster.low[0] * sides[0], raster.high[1] * sides[1]), survey.frame.up
        write_geotiff(file, _tiles(raster, up, progress), done.shape, corner, (sides[0], sides[1]), crs, up)
    progress("writing", 1, 1)
    return done


def _classed(
    survey: Survey, raw: set[Tile], spacing: float, weights: Weights, progress: Progress
) -> Iterator[tuple[SurveyChunk, Bool[np.ndarray, " own"], Bool[np.ndarray, " own"]]]:
    """Each chunk, with which of its own points are no noise and which are ground. The network judges `raw` tiles."""
    if len(raw) < len(survey.tiles):
        for chunk, noise in with_noise(survey, spacing, progress):
            yield chunk, (noise == 0) & ~_is_from(chunk, raw), np.isin(chunk.classes, GROUND_CLASSES)
    if raw:
        model = pretrained_model(survey, weights=weights, progress=progress)
        head, plans = model.fitted()[0], plan_chunks(survey, model.margin)
        for chunk, stages in model.run(survey, [plan for plan in plans if raw & {*plan.tiles}], head, progress):
            predicted = stages.predicted
            del stages
            is_real = _is_from(chunk, raw) & ~np.isin(predicted.classes, NOISE)
            Rules().apply(predicted, chunk.classes, head.taught)
            yield chunk, is_real, np.isin(predicted.classes, GROUND_CLASSES)


def _is_from(chunk: SurveyChunk, tiles: set[Tile]) -> Bool[np.ndarray, " own"]:
    return np.concatenate([np.full(len(rows), tile in tiles) for tile, rows in chunk.sources])


def _without_ground(survey: Survey) -> set[Tile]:
    """All the tiles if none has ground. Otherwise the unclassified ones: a classified tile may be all roof or water."""
    if not any(tile.outline.classes[2] for tile in survey.tiles):
        return set(survey.tiles)
    return {t for t in survey.tiles if t.outline.usable and t.outline.classes.keys() <= {0, UNCLASSIFIED, *NOISE}}


def _ground_source(raw: int, tiles: int) -> str:
    own, ours = "the scans' own classes", "the pretrained network"
    return own if not raw else ours if raw == tiles else f"{ours} in {raw} of {tiles} tiles, and otherwise from {own}"


def _of_kind(layers: Layers, kind: str, progress: Progress) -> Raster:
    raster = layers.raster(GROUND if kind == "terrain" else TOP, progress)
    if kind == "canopy":
        for window, ground in layers.raster(GROUND, progress).windows.items():
            raster.windows[window][:] = np.maximum(raster.windows[window] - ground, 0)
    return raster


def _tiles(raster: Raster, up: float, progress: Progress) -> Iterator[Float32[np.ndarray, "tile tile"]]:
    (west, south), (east, north) = raster.low.tolist(), raster.high.tolist()
    for top in range(north, south, -TILE):
        progress("writing", north - top, north - south)
        for left in range(west, east, TILE):
            yield raster.read(np.array([left, top - TILE]), np.array([left + TILE, top])).T[::-1] / np.float32(up)


def _crs(survey: Survey) -> Crs:
    if survey.frame.centre is not None and survey.frame.across != DEGREES:
        raise SnapjaxError(f"{survey.name}: is on geocentric axes, which no raster can have. Reproject it first")
    return next((tile.scan.crs for tile in survey.tiles if tile.has_crs), Crs())


def _metres_per_unit(survey: Survey) -> Float64[np.ndarray, "2"]:
    """Along x and y. Cells in degrees are about square on the ground."""
    frame = survey.frame
    if frame.centre is None:
        return np.full(2, frame.across)
    return 111_320 * np.array([max(math.cos(math.radians(frame.centre[1])), 0.01), 1])


def _on_the_map(xyz: np.ndarray, frame: Frame, scale: Float64[np.ndarray, "2"]) -> np.ndarray:
    """In metres along the scan's own axes, against which a local frame is turned."""
    return xyz if frame.centre is None else frame.to_file(xyz) * [*scale, frame.up]


def _choose_cell(asked: float | None, spacing: float, unit: float) -> float:
    if asked is None:
        return round_cell(max(1.15 * spacing, FINEST_DEFAULT), unit)
    rounded = float(f"{asked / unit:.3g}") * unit  # 0.6096 means 2 feet, be they US survey feet or not
    return rounded if math.isclose(rounded, asked, rel_tol=5e-6) else asked


def _least_extent(survey: Survey) -> Float64[np.ndarray, "2"]:
    """That of the middle half of the points, which strays cannot stretch. Missed returns at the origin are left out."""
    plan = np.concatenate([tile.outline.sample[:, :2] for tile in survey.tiles])
    plan = plan[plan.any(axis=1)]
    return np.ptp(np.quantile(plan, [0.25, 0.75], axis=0, method="nearest"), axis=0) if len(plan) > 8 else np.zeros(2)


def _refuse_absurd(survey: Survey, cell: float, spacing: float, sides: np.ndarray) -> None:
    if cell < spacing / FINEST:
        raise SnapjaxError(
            f"{survey.name}: its points are {spacing:.2g} m apart, so cells of {cell:g} m are far too fine. "
            f"--cell is in metres, and must be at least {spacing / FINEST:.2g} here"
        )
    if math.prod(map(float, sides)) > (limit := max(MOST_CELLS, MOST_CELLS_A_POINT * survey.count)):
        raise SnapjaxError(
            f"{survey.name}: needs a raster of at least {sides[0]:,.0f} by {sides[1]:,.0f} cells of {cell:g} m, and "
            f"the limit is {limit:,} cells. Give a larger --cell, or make a raster for each place that the scans cover"
        )
