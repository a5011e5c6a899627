"""Coordinates that cannot be right: too far out, in other units or on other axes than they seem, or rounded away."""

from pathlib import Path

import numpy as np
from jaxtyping import Float64

from snapjax.errors import SnapjaxError
from snapjax.geometry.neighbours import nearest_by_kd_tree
from snapjax.io.cloud import Cloud
from snapjax.io.frame import DEGREES, TURNS, Frame
from snapjax.io.limits import MAX_COORDINATE, NO_DATA

_ENOUGH_TO_JUDGE = 100
Sample = Float64[np.ndarray, "points 3"]


def check_limits(path: Path, cloud: Cloud, first: int, frame: Frame) -> None:
    """Raise for a usable point past the limits in plan, in a chunk that starts at row `first`.

    A no-data value there takes the row's position away. As a height, it is left for the search for noise.
    """
    degrees, (x, y, _) = frame.across == DEGREES, TURNS[frame.up_axis][0]
    east, north = (360, 90) if degrees else (MAX_COORDINATE / frame.across,) * 2
    outside = np.flatnonzero(((abs(cloud.xyz[:, x]) > east) | (abs(cloud.xyz[:, y]) > north)) & cloud.usable)
    blank = outside[np.abs(cloud.xyz[outside][:, [x, y]]).max(axis=1) > NO_DATA]
    cloud.xyz[blank], cloud.usable[blank] = np.nan, False
    for row in outside[cloud.usable[outside]][:1]:
        fault = "is no longitude and latitude" if degrees else f"is over {MAX_COORDINATE / 1000:,.0f} km out"
        raise SnapjaxError(
            f"{path}: point {first + row + 1}, at ({', '.join(f'{value:.12g}' for value in cloud.xyz[row])}), {fault}. "
            f"It was read in {frame.describe()}; if that is wrong, pass --units"
        )


def refuse_implausible(path: Path, sample: Sample, frame: Frame, units_assumed: bool, up_assumed: bool) -> None:
    """Raise where what we assumed, for want of a CRS, gives a scene that cannot be."""
    if not (units_assumed or up_assumed) or len(xyz := _without_strays(frame.to_metres(sample))) < _ENOUGH_TO_JUDGE:
        return
    (*widths, height), (x, y, _) = np.ptp(xyz, axis=0), np.abs(xyz[0])
    if units_assumed and 1 < max(x, y) <= 180 and y <= 90 and 0 < min(widths) <= max(widths) < min(1, height / 1000):
        fault = f"is {max(widths):.2g} wide but {height:.3g} tall, as a scan in degrees would be. Pass --units degrees"
    elif up_assumed and y < 1e5 and _lies_on_its_side(xyz):
        raise SnapjaxError(f"{path}: has no CRS, and its ground faces along Y. Pass --up y, or --up z if it is a wall")
    elif units_assumed and ((tall := height) > 9000 or (tall := np.quantile(_rises(xyz), 0.9)) > 1000):
        fault = f"holds things {tall:,.0f} tall, as a scan in millimetres would. Pass --units mm or --units cm"
    else:
        return
    raise SnapjaxError(f"{path}: has no CRS, and {fault}, or --units m if it really is so")


def _without_strays(xyz: Sample) -> Sample:
    """Less missed returns at the origin, no-data heights however many, and the outermost points."""
    values, index, counts = np.unique(xyz[:, 2], return_inverse=True, return_counts=True)
    xyz = xyz[xyz.any(axis=1) & ~((np.abs(values) >= 999) & (counts > len(xyz) / 200))[index]]
    low, high = np.quantile(xyz, [0.02, 0.98], axis=0, method="nearest") if len(xyz) else np.zeros((2, 3))
    return xyz[((low - (high - low) / 4 <= xyz) & (xyz <= high + (high - low) / 4)).all(axis=1)]


def _rises(xyz: Sample) -> Float64[np.ndarray, " places"]:
    """How tall whatever stands at some of the points is. A slope of up to 60 degrees counts as nothing."""
    near = xyz[nearest_by_kd_tree(xyz[:, :2], xyz[:500, :2], 12)[0]]
    heights, width = np.sort(near[..., 2]), np.ptp(near[..., :2], axis=1).max(axis=1)
    return np.where((rise := heights[:, -2] - heights[:, 1]) > 2 * width, rise, 0)


def _level_share(xyz: Sample) -> float:
    """The share of a coarse grid's cells whose lowest point is on a level surface."""
    xyz = xyz[np.argsort(xyz[:, 2])]
    cells = ((xyz[:, :2] - xyz[:, :2].min(axis=0)) / (np.ptp(xyz[:, :2], axis=0) + 1e-9) * 10).astype(int) @ [1, 11]
    near = xyz[nearest_by_kd_tree(xyz, xyz[np.unique(cells, return_index=True)[1]], 12)[0]]
    normals = np.linalg.svd(near - near.mean(axis=1, keepdims=True), full_matrices=False)[2][:, 2]
    return float(np.mean(np.abs(normals[:, 2]) > 0.9))


def _lies_on_its_side(xyz: Sample) -> bool:
    """Whether Y has a ground below it and Z has none. A facade is as level as a ground, but is small and bare."""
    turned, (width, depth, height) = xyz[:, [0, 2, 1]], np.ptp(xyz, axis=0)
    if _level_share(xyz) > 0.3 or (level := _level_share(turned)) < 0.55:
        return False
    is_vast = min(width, height) > max(200, 4 * depth)
    return bool(is_vast or (np.mean(_rises(turned) > 2.5) > 0.15 and _level_share(-turned) < level - 0.15))


def rounding_problems(sample: Sample, frame: Frame) -> list[str]:
    """Float32 and six-digit text round the larger of x and y more than the other, which a true grid does not."""
    plan = sample[:, TURNS[frame.up_axis][0][:2]] * frame.across
    if len(plan) < _ENOUGH_TO_JUDGE or np.median(np.abs(plan), axis=0).max() < 1e5:
        return []
    gaps = [np.diff(np.unique(values)) for values in plan.T]
    fine, coarse = sorted(gap.min() if len(gap) else 0.0 for gap in gaps)
    if coarse < max(0.2, 2 * fine) or max(map(len, gaps)) < 10:
        return []
    advice = "and its classes will be poor. Export it again as LAS, or with more digits"
    return [f"its coordinates come in steps of {coarse:.2g} m, so an export has probably rounded them, {advice}"]
