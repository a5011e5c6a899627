"""Pictures of a point cloud without a graphics card: a depth buffer, and shading from depth alone."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8
from scipy import ndimage

from snapjax.app.colours import Colours
from snapjax.app.framing import bounds
from snapjax.geometry.voxels import grid_cells, point_spacing

LARGEST_DOT = 4.5
"""The radius in pixels past which a sparse cloud is left with gaps."""

SHADOW = 0.53
LIGHTS = ((-72, 42, 0.12), (-66, 45, 0.12), (-60, 41, 0.12), (10, 35, 0.08), (80, 50, 0.05), (0, 85, 0.06))
"""The turn from the view's heading, the tilt and the share of each. The sun is three, which softens its shadows."""


@dataclass(frozen=True)
class View:
    """What a camera sees, ready to be painted in any colours."""

    rows: Int[np.ndarray, "height width"]
    """The point in front at each pixel, or -1."""
    light: Float[np.ndarray, "height width"]
    metres_per_pixel: float

    def paint(self, colours: Colours) -> UInt8[np.ndarray, "height width 4"]:
        """An RGBA image, clear where there is no point."""
        rgb = np.minimum(colours[self.rows] * self.light[..., None], 255)
        return np.dstack([rgb, 255 * (self.rows >= 0)]).astype(np.uint8) * (self.rows >= 0)[..., None]


def look(
    xyz: Float[np.ndarray, "points 3"], *, heading: float, tilt: float, size: tuple[int, int], stretch: float = 1
) -> View:
    """A parallel view that fits in `size` (width, height) pixels.

    `heading` is the direction in plan, in degrees anticlockwise from X, that points right in the picture. `tilt` is 90
    from above and 0 from the side. `stretch` multiplies heights.
    """
    seen = _turned((xyz - np.median(xyz, axis=0)) * [1, 1, stretch], heading, tilt)

    low, high = bounds(seen[:, :2])
    margin = int(LARGEST_DOT) + 2
    pixel = max(*((high - low) / (np.array(size) - 2 * margin - 1)), 1e-3)
    width, height = ((high - low) / pixel).astype(int) + 2 * margin + 1
    rows = np.flatnonzero(((seen[:, :2] >= low) & (seen[:, :2] <= high)).all(axis=1))
    rows = rows[np.argsort(seen[rows, 2])]
    column, line = ((seen[rows, :2] - low) / pixel).astype(int).T + margin

    # Ranks stand for depths, so one minimum gives both the nearest point and its depth.
    front = np.full((height, width), len(rows))
    np.minimum.at(front, (line, column), np.arange(len(rows)))
    dot = _dot(front < len(rows))
    # The opening closes the pinholes that are left between dots.
    front = ndimage.grey_opening(ndimage.minimum_filter(front, footprint=dot), size=max(len(dot) - 2, 1))
    return View(np.append(rows, -1)[front], _light(np.append(seen[rows, 2] / pixel, np.nan)[front]), float(pixel))


def daylight(xyz: Float[np.ndarray, "points 3"], heading: float) -> Float[np.ndarray, " points"]:
    """How much light each point gets, from a sun on the left of a view with this heading and from the sky."""
    xyz, cell = xyz - np.median(xyz, axis=0), 2 * point_spacing(xyz) or 1
    light = np.full(len(xyz), SHADOW)
    for turn, tilt, share in LIGHTS:
        seen = _turned(xyz, heading + turn, tilt) / cell
        cells = grid_cells(seen[:, :2], 1)
        behind = seen[:, 2] - np.minimum.reduceat(seen[cells.order, 2], cells.starts)[cells.owner]
        light += share * np.exp(-np.maximum(behind - 1, 0) / 2)
    return light


def _turned(xyz: Float[np.ndarray, "points 3"], heading: float, tilt: float) -> Float[np.ndarray, "points 3"]:
    """How far right, down and away each point is, for a camera."""
    turn, lean = np.radians([heading, tilt])
    right, ahead = np.array([[np.cos(turn), np.sin(turn), 0], [-np.sin(turn), np.cos(turn), 0]])
    down, away = -np.sin(lean) * ahead - [0, 0, np.cos(lean)], np.cos(lean) * ahead - [0, 0, np.sin(lean)]
    return xyz @ np.stack([right, down, away], axis=1)


def _dot(filled: Bool[np.ndarray, "height width"]) -> Bool[np.ndarray, "side side"]:
    """A disc just large enough to close the usual gap between points."""
    share = np.median(ndimage.uniform_filter(filled.astype(np.float32), 15)[filled])
    radius = min(0.95 / np.sqrt(share), LARGEST_DOT)
    steps = np.arange(-int(radius), int(radius) + 1)
    return np.hypot(steps[:, None], steps) <= radius


def _light(depth: Float[np.ndarray, "height width"]) -> Float[np.ndarray, "height width"]:
    """Eye-dome lighting: a pixel darkens by how far it lies behind those around it. Depth is in pixels."""
    depth = depth.astype(np.float32)
    shade = np.zeros_like(depth)
    distances = (1, 3, 8, 20)
    for distance in distances:
        around = np.pad(depth, distance, constant_values=np.nan)
        for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
            one, other = (
                around[distance * (1 + way * down) :, distance * (1 + way * across) :][: len(depth), : depth.shape[1]]
                for way in (1, -1)
            )
            # Opposite neighbours cancel on a plane, so that slopes stay bright and only hollows and edges darken.
            shade += np.nan_to_num(np.clip((depth - (one + other) / 2) / (2 * distance + 6), 0, 1))
    return 1.06 * np.exp(-1.1 * shade / (4 * len(distances)))
