"""The head: from an anchor to the probability of each of the user's classes.

    log odds = the pretrained network's prior + the SVMs' evidence + corrections near the labels

Its votes have a *column* for each class, but one for all layers of vegetation, and a last one for "none of them".
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Float32, Float64, Int

from snapjax.errors import SnapjaxError
from snapjax.geometry.pyramid import Pyramid
from snapjax.labelling.corrections import Corrections
from snapjax.labelling.examples import Seen
from snapjax.labelling.layers import VEGETATION, Votes, to_points
from snapjax.labelling.quality import Quality
from snapjax.labelling.standard import UNCLASSIFIED
from snapjax.labelling.svm import PairSvms, couple
from snapjax.labelling.vegetation import fit_lifts, given_limits, layer_of, lifted
from snapjax.points import Prediction

MOST_CONFIDENCE = 0.9999
"""A confidence of 1 is for a class that was labelled or kept."""


class Blend(NamedTuple):
    """How the parts are weighed. A head stores it, so a new default changes no stored head."""

    prior: float
    """The exponent of the network's prior."""
    evidence: float
    """The exponent of the SVMs' probabilities."""
    sharpness: float
    """The SVMs' log odds for each unit of margin."""
    floor: float
    """No class is less likely than this to the SVMs."""
    rounds: int
    """Of smoothing."""
    certainty: float
    """The exponent of the smoothed votes, which makes a confidence match its share of right answers."""
    untaught: float
    """Above this probability of "none of them", a point gets class 1. Below it, only its confidence falls."""


@dataclass(frozen=True)
class Head:
    codes: Int[np.ndarray, " classes"]
    columns: Int[np.ndarray, " classes"]
    """The column of each class."""
    make_up: Float32[np.ndarray, "kinds columns"]
    """See `labelling.prior`."""
    svms: PairSvms
    bias: Float32[np.ndarray, " columns-1"]
    """For the class frequencies. One set serves all tiles, so that no seam shows."""
    corrections: Corrections
    blend: Blend
    limits: Float64[np.ndarray, " limits"]
    """See `labelling.vegetation`. Empty if no classes are split by height."""
    lifts: Corrections
    ground_by_point: Bool[np.ndarray, ""]
    covered: Int[np.ndarray, " covered"]
    """The ASPRS classes that mean something which these classes mean too."""
    labels: Seen
    quality: Quality

    @property
    def taught(self) -> list[int]:
        """The classes that it decides anew, whatever the scan says."""
        return np.union1d(self.codes, self.covered).tolist()

    @property
    def column_codes(self) -> Int[np.ndarray, " columns"]:
        codes = np.full(self.make_up.shape[1], UNCLASSIFIED)
        codes[self.columns] = self.codes
        return np.where(np.isin(codes, VEGETATION) & bool(len(self.limits)), VEGETATION[-1], codes)

    def log_odds(
        self, features: Float32[np.ndarray, "rows width"], chances: Float32[np.ndarray, "rows kinds"]
    ) -> Float32[np.ndarray, "rows columns"]:
        """Before the corrections."""
        xp = features.__array_namespace__()  # JAX's, in `device_votes`
        blend, merging = self.blend, xp.eye(len(self.bias), dtype=np.float32)[self.columns]
        evidence = couple(self.svms.margins(features), len(self.codes), blend.sharpness) @ merging
        prior = chances @ self.make_up
        taught = blend.prior * xp.log(prior[:, :-1]) + blend.evidence * xp.log(evidence + blend.floor) + self.bias
        # The SVMs have seen nothing untaught, so that is for the network to say. Smoothing will square its odds.
        untaught = taught.max(axis=1) + 0.5 * xp.log(prior[:, -1] / xp.einsum("ij->i", prior[:, :-1]))
        return xp.column_stack([taught, untaught])

    def votes(
        self,
        xyz: Float64[np.ndarray, "rows 3"],
        features: Float32[np.ndarray, "rows width"],
        chances: Float32[np.ndarray, "rows kinds"],
    ) -> Votes:
        return softmax(self.log_odds(features, chances) + self.corrections.at(xyz, features))

    def calibrated(self, smoothed: Votes) -> Votes:
        votes = smoothed**self.blend.certainty
        return votes / np.einsum("ij->i", votes)[:, None]

    def to_points(self, smoothed: Votes, pyramid: Pyramid) -> Prediction:
        votes = self.calibrated(smoothed)
        is_unsure = smoothed[:, -1] <= self.blend.untaught
        votes[:, -1] = np.where(is_unsure, 0, votes[:, -1])
        classes, confidence = to_points(votes, self.column_codes, pyramid, by_point=bool(self.ground_by_point))
        if len(self.limits):
            plants = np.flatnonzero(classes == VEGETATION[-1])
            heights = lifted(pyramid.heights[plants], pyramid.chunk.points.xyz[plants], self.lifts)
            classes[plants] = layer_of(heights, self.limits)
        return Prediction(classes, np.where(pyramid.anchor_index < 0, confidence, confidence.clip(0, MOST_CONFIDENCE)))

    def with_heights(self, heights: tuple[float, float]) -> "Head":
        if not len(self.limits):
            raise SnapjaxError("This model does not split its vegetation by height. Fit it with --vegetation-heights")
        limits = given_limits([code for code in VEGETATION if code in self.codes], heights)
        return replace(self, limits=limits, lifts=fit_lifts(self.labels, np.zeros(0), 1))

    def arrays(self) -> dict[str, np.ndarray]:
        arrays: dict[str, np.ndarray] = {}
        for name, value in vars(self).items():
            parts = (
                {f"{name}.{key}": part for key, part in value._asdict().items()} if name in _PARTS else {name: value}
            )
            arrays |= {key: np.asarray(part) for key, part in parts.items()}
        return arrays

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray]) -> "Head":
        found: dict[str, Any] = {each.name: arrays[each.name] for each in fields(Head) if each.name not in _PARTS}
        found |= {name: kind(*(arrays[f"{name}.{key}"] for key in kind._fields)) for name, kind in _PARTS.items()}
        found["blend"] = Blend(*(value.item() for value in found["blend"]))
        return Head(**found)


_PARTS: dict[str, Any] = {each.name: each.type for each in fields(Head) if hasattr(each.type, "_fields")}


def softmax(log_odds: Float[np.ndarray, "rows columns"]) -> Float[np.ndarray, "rows columns"]:
    xp = log_odds.__array_namespace__()
    odds = xp.exp(log_odds - log_odds.max(axis=1, keepdims=True))
    return odds / xp.einsum("ij->i", odds)[:, None]
