"""From the votes at the anchors to the probability of every class at each point."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float32, Int

from snapjax.geometry.noise import HIGH_NOISE, LOW_NOISE
from snapjax.geometry.pyramid import Pyramid
from snapjax.labelling.head import Head
from snapjax.labelling.layers import GROUND, VEGETATION, Votes, ground_odds, to_points
from snapjax.labelling.standard import UNCLASSIFIED, StandardHead


class Probabilities(NamedTuple):
    codes: Int[np.ndarray, " classes"]
    """Rising. Beside the model's classes they hold 1, for none of them, and 7 and 18, for noise."""
    probabilities: Float32[np.ndarray, "points classes"]
    """Each row sums to 1."""


def possible_codes(head: Head | StandardHead) -> Int[np.ndarray, " classes"]:
    layers = VEGETATION if isinstance(head, StandardHead) else ()
    return np.union1d(head.codes, [UNCLASSIFIED, LOW_NOISE, HIGH_NOISE, *layers])


def at_points(head: Head | StandardHead, smoothed: Votes, pyramid: Pyramid) -> Float32[np.ndarray, "own classes"]:
    """For each of the chunk's own points, the probability of each of `possible_codes`."""
    anchor, codes = pyramid.anchor_index, possible_codes(head)
    if isinstance(head, Head):
        votes, columns, by_point = head.calibrated(smoothed), head.column_codes, bool(head.ground_by_point)
    else:
        votes, columns, by_point = smoothed, head.codes, True
    shares = votes[anchor]
    if by_point:
        shares[:, columns == GROUND] *= ground_odds(pyramid)[:, None]
    shares /= shares.sum(axis=1, keepdims=True)

    found = np.zeros((len(anchor), len(codes)), np.float32)
    for column, sure in enumerate(np.eye(len(columns), dtype=np.float32)):
        # What a column means differs from point to point, as with vegetation and noise. A sure vote for it tells.
        unanimous = np.tile(sure, (len(votes), 1))
        if isinstance(head, Head):
            classes = head.to_points(unanimous, pyramid).classes
        else:
            classes = to_points(unanimous, columns, pyramid, head.vegetation_heights).classes
        found[np.arange(len(anchor)), np.searchsorted(codes, classes)] += shares[:, column]
    return found
