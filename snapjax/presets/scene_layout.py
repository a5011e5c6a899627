"""A scan as voxels with their readings: all that the `scene` preset can know before it needs JAX."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float32, Float64, Int

from snapjax.geometry.ground import height_above_ground
from snapjax.geometry.pyramid import Level, build_pyramid, central_points, thin
from snapjax.points import Margin, Points
from snapjax.presets.base import Scales
from snapjax.presets.scene_channels import sensed

LEAST_GROUND_CELL = 0.5


@dataclass(frozen=True)
class Layout:
    levels: list[Level]
    thinned: Float64[np.ndarray, "voxels 3"]
    """The scan at `spacing`, for the finest snapshots."""
    spacing: float
    readings: Float32[np.ndarray, "anchors readings"]
    """Height above the ground, then what the sensor read."""
    point_rows: Int[np.ndarray, " anchors"]


def lay_out(
    points: Points, scales: Scales, quantiles: Mapping[str, np.ndarray], margin: Margin | None = None
) -> Layout:
    xyz: Float64[np.ndarray, "points 3"] = points.xyz - scales.origin
    terrain = np.concatenate([xyz, margin.far - scales.origin]) if margin else xyz
    heights = height_above_ground(terrain, max(LEAST_GROUND_CELL, scales.spacing))[: len(xyz)]
    with ThreadPoolExecutor(1) as aside:  # NumPy uses one core at a time
        thinned = aside.submit(thin, xyz, scales.spacing)
        levels = build_pyramid(xyz, heights, scales.spacing)
        point_rows = central_points(xyz, levels[0])
        # Sums in float64 round to the same float32 in any order of the rows.
        readings = np.stack([heights, *sensed(points, scales.channels, quantiles)], axis=1, dtype=np.float64)
        readings = levels[0].cells.mean(readings).astype(np.float32)
        return Layout(levels, thinned.result(), scales.spacing, readings, point_rows)
