"""Low, medium and high vegetation are one kind of thing, split by height.

The *limits* are the heights at which class 3 and class 4 end. A class that is not in use gets no room between them.
"""

from itertools import pairwise

import numpy as np
from jaxtyping import Float, Float64, Int

from snapjax.labelling.corrections import Corrections, fit_corrections
from snapjax.labelling.examples import Seen
from snapjax.labelling.layers import VEGETATION, VEGETATION_HEIGHTS

LEAST_IN_ORDER, SLACK = 0.3, 1.0
"""If fewer of the labels than this lie within so many metres of their own layer, height does not tell them apart.

The slack is for corrections, which fall where the ground is a little off.
"""
REACH = 2.5
"""Voxels. How far a label that lies outside its own layer shifts the heights around it."""
BATCH = 8192

Limits = Float64[np.ndarray, " 2"]


def find_limits(layers: list[int], labels: Seen) -> Limits | None:
    """The usual limits, moved as far as the labels demand. `layers` are the two or three codes that are in use."""
    limits, labels = np.array([-np.inf, np.inf]), labels.take(np.isin(labels.codes, layers))
    for lower, upper in pairwise(layers):
        usual, side = VEGETATION_HEIGHTS[upper - 4], (labels.codes == upper).astype(int) - (labels.codes == lower)
        steps = np.linspace(-3, 3, 121)
        tried, heights, side = usual * np.exp(steps), labels.heights[side != 0], side[side != 0]
        # A label that is a little off counts little, since the ground under it may be off by as much.
        misses = (side * (tried[:, None] - heights) / np.sqrt(usual) + 0.2).clip(0, 2).sum(axis=1)
        # Corrections fall on the few points whose height misleads, so one or two must not move a limit.
        moving = (1.5 + 0.15 * len(side)) * np.abs(steps) ** 0.25
        limits[lower - 3 : upper - 3] = tried[(misses + moving).argmin()]
    limits[1] = limits.max()
    in_order = (abs(_misses(labels, limits)) < SLACK).sum()
    return limits if in_order + 3 >= LEAST_IN_ORDER * (len(labels.codes) + 3) else None


def given_limits(layers: list[int], heights: tuple[float, float]) -> Limits:
    low = -np.inf if 3 not in layers else heights[0] if 4 in layers else heights[1]
    return np.array([low, heights[1] if 5 in layers else np.inf])


def layer_of(heights: Float[np.ndarray, " points"], limits: Limits) -> Int[np.ndarray, " points"]:
    return np.take(VEGETATION, np.searchsorted(limits, heights, side="right"))


def fit_lifts(labels: Seen, limits: Limits, voxel: float) -> Corrections:
    """What to add to the heights near each label that lies outside its layer: the ground is probably wrong there."""
    labels = labels.take(np.isin(labels.codes, VEGETATION) & bool(len(limits)))
    miss = _misses(labels, limits)
    missed = np.flatnonzero(np.isfinite(miss) & (miss != 0))
    lift = (miss + 0.2 * np.sign(miss))[missed, None].clip(-1, 1)
    return fit_corrections(labels.xyz[missed], labels.features[missed, :0], lift, REACH * voxel, 0)


def _misses(labels: Seen, limits: Limits) -> Float[np.ndarray, " labels"]:
    """How far each would have to rise to lie in its own layer."""
    edges, layer = np.array([-np.inf, *limits, np.inf]), labels.codes - VEGETATION[0]
    return labels.heights.clip(edges[layer], edges[layer + 1]) - labels.heights


def lifted(
    heights: Float[np.ndarray, " points"], xyz: Float64[np.ndarray, "points 3"], lifts: Corrections
) -> np.ndarray:
    batches = np.array_split(xyz, len(xyz) // BATCH + 1)
    return heights + np.concatenate([lifts.at(each, np.zeros((len(each), 0), np.float32))[:, 0] for each in batches])
