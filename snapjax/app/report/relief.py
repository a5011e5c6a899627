"""Heights as a hillshade, tinted from low to high."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float32
from scipy import ndimage

from snapjax.app import colours
from snapjax.app.framing import bounds
from snapjax.app.report.maps import WIDTH, Map
from snapjax.app.report.sample import Classified
from snapjax.geometry.tin import GROUND_CLASSES
from snapjax.geometry.voxels import point_spacing
from snapjax.survey.rasters import Layers

TINTS = ("#7fae8a", "#c9d29a", "#e3c79a", "#f7f1ea")
SUN = np.array([-0.5, 0.5, 0.5**0.5])
"""In the north-west, 45 degrees up, as on maps."""
HEIGHT = 1000
SKETCH = 500
"""The most cells along the side of a terrain that is made for the report alone."""


@dataclass(frozen=True)
class Relief:
    map: Map
    low: float
    high: float
    """The heights at the ends of `TINTS`, in metres."""


def draw_relief(heights: Float32[np.ndarray, "x y"], cell: float) -> Relief | None:
    """With the Y axis up. Gentle slopes are steepened, so that level land shows its kerbs and ditches."""
    known = np.isfinite(heights)
    if min(heights.shape) < 2 or not known.any():
        return None
    filled = heights[*ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True)]
    east, north = np.gradient(filled, cell)
    stretch = int(np.clip(0.4 / max(np.quantile(np.hypot(east, north)[known], 0.9), 1e-3), 1, 5))
    normals = np.dstack([-stretch * east, -stretch * north, np.ones_like(east)])
    light = 0.2 + 0.9 * (normals @ SUN / np.linalg.norm(normals, axis=2)).clip(0)
    low, high = np.quantile(heights[known], [0.005, 0.995]).tolist()
    tints = colours.by_value(((filled - low) / max(high - low, 0.01)).clip(0, 1).ravel(), TINTS)
    image = np.dstack([(tints.reshape(*light.shape, 3) * light[..., None]).clip(0, 255), 255 * known])
    zoom = min(WIDTH / heights.shape[0], HEIGHT / heights.shape[1])
    image = ndimage.zoom(image.transpose(1, 0, 2)[::-1], (zoom, zoom, 1), order=1, mode="nearest", grid_mode=True)
    return Relief(Map(image.astype(np.uint8), cell / zoom, 0, stretch), low, high)


def sketch_terrain(points: Classified) -> Relief | None:
    """The terrain under the report's own points, if they have a ground."""
    is_ground = np.isin(points.classes, GROUND_CLASSES)
    if is_ground.sum() < 100:
        return None
    low, high = bounds(points.xyz[:, :2])
    shown = ((points.xyz[:, :2] >= low) & (points.xyz[:, :2] <= high)).all(axis=1)
    spacing = max(point_spacing(points.xyz[is_ground]), 0.05)
    layers = Layers([[points.xyz[shown], points.xyz[shown & is_ground]]], max(spacing, *(high - low) / SKETCH), spacing)
    return draw_relief(*layers.raster(1).overview(HEIGHT))
