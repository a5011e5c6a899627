"""The patterns in which scanners fire."""

import math

import numpy as np
from jaxtyping import Float

from snapjax.simulation.dice import Dice
from snapjax.simulation.rays import Extents, Rays
from snapjax.simulation.solids import Vector


def flight_line(dice: Dice, side: float, spacing: float, tilt: float, low: float, high: float) -> Rays:
    """Parallel rays, `tilt` from the vertical, over a square whose heights lie between `low` and `high`."""
    azimuth, heading, stretch = dice.heading(), dice.heading(), dice.scale(1, 1.9) if dice.chance(0.7) else 1
    direction = np.array([math.sin(tilt) * math.cos(azimuth), math.sin(tilt) * math.sin(azimuth), -math.cos(tilt)])
    steps = np.array([[math.cos(heading), math.sin(heading)], [-math.sin(heading), math.cos(heading)]])
    steps *= spacing * np.array([[stretch], [1 / stretch]])
    to_grid = np.linalg.inv(steps)

    def on_grid(xyz: Float[np.ndarray, "... 3"]) -> Float[np.ndarray, "... 2"]:
        return (xyz[..., :2] + (high - xyz[..., 2:]) / direction[2] * direction[:2]) @ to_grid

    bounds = on_grid(
        np.array([(x * side / 2, y * side / 2, z) for x in (-1, 1) for y in (-1, 1) for z in (low, low + 12)])
    )
    first = bounds.min(axis=0)
    rows, columns = (np.ptp(bounds, axis=0).astype(int) + 1).tolist()
    grid = np.indices((rows, columns)).astype(np.float32)
    grid += dice.arrays.uniform(-0.5, 0.5, (2, rows, 1)) * np.array([dice.random() * 0.5, 0.7])[:, None, None]
    grid += dice.arrays.uniform(-0.5, 0.5, grid.shape) * dice.choice((0.05, 0.2, 0.6))
    origins = np.vstack([steps.T @ (grid.reshape(2, -1) + first[:, None]), np.full(rows * columns, high)])

    def project(corners: np.ndarray) -> Extents:
        down, across = np.moveaxis(on_grid(corners) - first, -1, 0)
        return down, across

    directions = np.repeat(direction[:, None], rows * columns, axis=1)
    return Rays(origins.astype(np.float32), directions.astype(np.float32), (rows, columns), project, False, 4000)


def profiler(path: Float[np.ndarray, "profiles 3"], per_turn: int, yaw: float, lean: float, reach: float) -> Rays:
    """A head that spins in a plane, turned by `yaw` and `lean` from square across a path along x, at even steps."""
    angles = (np.arange(per_turn) + (0.382 * np.arange(len(path)) % 1)[:, None] - 0.5) * math.tau / per_turn
    skew = np.array([math.tan(yaw), math.tan(lean)])
    across = np.stack([np.cos(angles).ravel(), np.sin(angles).ravel()])
    directions = np.vstack([skew @ across, across])
    directions /= np.linalg.norm(directions, axis=0)
    planes = path[:, 0] - path[:, 1:] @ skew

    def project(corners: np.ndarray) -> Extents:
        rows = np.interp(corners[..., 0] - corners[..., 1:] @ skew, planes, np.arange(len(path)), -1, len(path))
        ends = np.stack([rows.min(axis=1), rows.max(axis=1)], axis=1).astype(int).clip(0, len(path) - 1)
        offsets = (corners[:, None, :, 1:] - path[ends][:, :, None, 1:]).reshape(len(corners), -1, 2)
        return rows, _bearings(offsets) * per_turn / math.tau

    origins = np.repeat(path.T, per_turn, axis=1).astype(np.float32)
    return Rays(origins, directions.astype(np.float32), (len(path), per_turn), project, True, reach)


def panorama(origin: Vector, elevations: Float[np.ndarray, " rings"], per_turn: int, reach: float) -> Rays:
    """One turn of a spinning or a tripod scanner. `elevations` rise."""
    up, round_about = np.meshgrid(elevations, np.arange(per_turn) * math.tau / per_turn, indexing="ij")
    directions = np.stack([np.cos(up) * np.cos(round_about), np.cos(up) * np.sin(round_about), np.sin(up)])

    def project(corners: np.ndarray) -> Extents:
        offsets = corners - np.array(origin)
        low, high = offsets.min(axis=1), offsets.max(axis=1)
        nearest = np.hypot(*np.maximum(np.maximum(low, -high), 0)[:, :2].T)
        furthest = np.hypot(offsets[..., 0], offsets[..., 1]).max(axis=1)
        seen = np.stack([np.arctan2(z, far) for z in (low[:, 2], high[:, 2]) for far in (nearest, furthest)], axis=1)
        rings = np.interp(seen, elevations, np.arange(len(elevations)), -1, len(elevations))
        return np.where(nearest[:, None] < reach, rings, -1), _bearings(offsets[..., :2]) * per_turn / math.tau

    origins = np.repeat(np.array(origin, np.float32)[:, None], up.size, axis=1)
    return Rays(
        origins, directions.reshape(3, -1).astype(np.float32), (len(elevations), per_turn), project, True, reach
    )


def _bearings(offsets: Float[np.ndarray, "solids corners 2"]) -> Float[np.ndarray, "solids 2"]:
    """The least and greatest angle at which each solid is seen. One that surrounds the origin fills the circle."""
    angles = np.arctan2(offsets[..., 1], offsets[..., 0])
    angles = angles[:, :1] + (angles - angles[:, :1] + math.pi) % math.tau - math.pi
    bounds = np.stack([angles.min(axis=1), angles.max(axis=1)], axis=1)
    return np.where(np.ptp(bounds, axis=1, keepdims=True) > 0.98 * math.pi, [0, math.tau], bounds)
