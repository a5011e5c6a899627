"""From the votes at the anchors to each point's class. A voxel is too coarse where height alone decides."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from jaxtyping import Float32, Int

from snapjax.errors import SnapjaxError
from snapjax.geometry.noise import HIGH_NOISE, LOW_NOISE
from snapjax.geometry.pyramid import Pyramid
from snapjax.points import Prediction

GROUND, VEGETATION = 2, (3, 4, 5)
VEGETATION_HEIGHTS = (0.5, 1.5)
"""Metres, from low to medium and from medium to high."""
SOFTNESS = 0.07
"""Metres. A point that lies this much below the rest of its anchor has e times the odds of being ground."""

Votes = Float32[np.ndarray, "anchors classes"]


def check_heights(heights: Sequence[float] | None) -> tuple[float, float]:
    given = VEGETATION_HEIGHTS if heights is None else tuple(map(float, heights))
    if len(given) != 2 or not 0 < given[0] <= given[1] < math.inf:
        raise SnapjaxError(
            f"The vegetation heights must be two rising lengths in metres, such as 0.5 1.5, not {heights}"
        )
    return given[0], given[1]


def check_layers(codes: Iterable[int]) -> None:
    """That heights would have some of these classes to split."""
    if len({*codes} & {*VEGETATION}) < 2:
        raise SnapjaxError("--vegetation-heights needs two of the classes 3, 4 and 5, and the labels do not have them")


def to_points(
    votes: Votes,
    codes: Int[np.ndarray, " classes"],
    pyramid: Pyramid,
    vegetation_heights: tuple[float, float] | None = None,
    *,
    by_point: bool = False,
) -> Prediction:
    """A class for each of the chunk's own points, with the probability that it is right.

    With `vegetation_heights`, the ground is told from what stands on it point by point, and class 5 is split.
    `by_point` asks for the first alone.
    """
    own, anchor = pyramid.chunk.own, pyramid.anchor_index
    heights, noise = pyramid.heights[own], pyramid.noise[own]
    if by_point:
        classes, confidence = _ground_or_not(votes, codes, pyramid)
    elif vegetation_heights is None:
        classes, confidence = (values[anchor] for values in winners(votes, codes))
    else:
        classes, confidence = _ground_or_not(votes, codes, pyramid)
        plants = np.flatnonzero(classes == VEGETATION[-1])
        classes[plants] = np.take(VEGETATION, np.searchsorted(vegetation_heights, heights[plants], side="right"))
        classes[(classes == LOW_NOISE) & (heights > vegetation_heights[1])] = HIGH_NOISE
    strays = np.flatnonzero(noise)
    classes[strays], confidence[strays] = noise[strays], 1
    return Prediction(classes, confidence)


def winners(votes: Votes, codes: Int[np.ndarray, " classes"]) -> Prediction:
    best = votes.argmax(axis=1)
    return Prediction(codes.astype(np.uint16)[best], np.take_along_axis(votes, best[:, None], axis=1)[:, 0])


def ground_odds(pyramid: Pyramid) -> Float32[np.ndarray, " own"]:
    """Each point's odds of being ground, over those of its anchor."""
    return np.exp((pyramid.below_anchor / SOFTNESS).clip(-8, 8))


def _ground_or_not(votes: Votes, codes: Int[np.ndarray, " classes"], pyramid: Pyramid) -> Prediction:
    """Within an anchor, the lower points are the likelier ground."""
    is_ground, anchor = codes == GROUND, pyramid.anchor_index
    if not is_ground.any():
        return Prediction(*(values[anchor] for values in winners(votes, codes)))
    rival, rival_votes = winners(votes[:, ~is_ground], codes[~is_ground])
    ground_votes = votes[:, is_ground][:, 0][anchor]
    ground_votes, rest = ground_votes * ground_odds(pyramid), 1 - ground_votes
    rival_votes = rival_votes[anchor]
    confidence = np.maximum(ground_votes, rival_votes) / (ground_votes + rest.clip(0))
    return Prediction(np.where(ground_votes > rival_votes, GROUND, rival[anchor]), confidence.clip(0, 1))
