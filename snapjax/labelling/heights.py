"""Each point's height above the ground that its final classes show."""

import numpy as np
from jaxtyping import Bool, Float32, Int

from snapjax.geometry.ground import find_ground, planes
from snapjax.geometry.pyramid import Pyramid
from snapjax.geometry.tin import GROUND_CLASSES, WIDEST_BRIDGE, Tin
from snapjax.geometry.voxels import grid_cells

CELL = 0.5
"""Metres. The ground is triangulated from its mean in squares this wide."""
ON_GROUND = 0.1
"""Metres from the estimated ground."""


def heights_above_ground(pyramid: Pyramid, classes: Int[np.ndarray, " own"]) -> Float32[np.ndarray, " own"]:
    """In metres, and 0 on the ground. Where no class says what is ground, as in the margin, the estimate stands in."""
    own, is_classed = pyramid.chunk.own, np.isin(classes, GROUND_CLASSES)
    is_ground = np.zeros(len(pyramid.xyz), bool)
    if pyramid.chunk.margin or not is_classed.any():
        is_ground = _estimated_ground(pyramid)
    if is_classed.any():
        is_ground[own] = is_classed
    ground = pyramid.xyz[is_ground & (pyramid.noise == 0)]
    ground = np.concatenate([ground, pyramid.ground.far]) if pyramid.ground else ground
    heights = np.where(is_classed, 0, np.nan).astype(np.float32)
    if len(ground):
        ground, others = grid_cells(ground[:, :2], CELL).mean(ground), pyramid.xyz[own][~is_classed].clip(-1e9, 1e9)
        above = others[:, 2] - Tin(ground).heights(others[:, :2], WIDEST_BRIDGE)
        if (outside := np.isnan(above)).any():
            above[outside] = planes(ground, others[outside])[0]
        heights[~is_classed] = above
    return heights


def _estimated_ground(pyramid: Pyramid) -> Bool[np.ndarray, " points"]:
    heights, real = pyramid.heights.copy(), pyramid.noise == 0
    if pyramid.ground is None and real.any():  # the paper's method looks for none
        heights[real] = find_ground(pyramid.xyz[real], max(CELL, pyramid.grid.spacing)).heights
    return abs(heights) < ON_GROUND
