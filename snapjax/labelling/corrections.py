"""Local corrections: what is still wrong at a label is mended there, and the mending fades with distance.

It is kernel ridge regression on each label's shortfall. Labels that are right already pull on nothing.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Float32, Float64, Int

from snapjax.labelling.svm import gaussian

MOST_LABELS = 600
"""Those that fall furthest short."""
RIDGE = 0.1
LEAD = 5.0
"""The log odds by which a label's class should lead."""


class Corrections(NamedTuple):
    xyz: Float64[np.ndarray, "labels 3"]
    features: Float32[np.ndarray, "labels width"]
    pulls: Float32[np.ndarray, "labels columns"]
    radius: Float64[np.ndarray, ""]
    gamma: Float32[np.ndarray, ""]

    def at(
        self, xyz: Float64[np.ndarray, "rows 3"], features: Float32[np.ndarray, "rows width"]
    ) -> Float32[np.ndarray, "rows columns"]:
        if not len(self.xyz):
            return np.zeros((len(xyz), self.pulls.shape[1]), np.float32)
        return self.kernel(xyz, features) @ self.pulls

    def kernel(self, xyz: np.ndarray, features: np.ndarray) -> Float32[np.ndarray, "rows labels"]:
        """High where a place is both near a label and like it."""
        likeness = gaussian(features, self.features, self.gamma)
        if not isinstance(likeness, np.ndarray):  # a device's float32 would lose the product below to rounding
            return likeness / ((((xyz[:, None] - self.xyz) / self.radius) ** 2).sum(axis=-1) + 1)
        here, there = ((each - self.xyz[:1]) / self.radius for each in (xyz, self.xyz))
        # |a - b|² + 1 as one product
        left = np.column_stack([here, np.einsum("ij,ij->i", here, here), np.ones(len(here))])
        right = np.column_stack([-2 * there, np.ones(len(there)), np.einsum("ij,ij->i", there, there) + 1])
        return np.divide(likeness, (left @ right.T).astype(np.float32), out=likeness)


def fit_corrections(
    xyz: Float64[np.ndarray, "labels 3"],
    features: Float32[np.ndarray, "labels width"],
    shortfall: Float[np.ndarray, "labels columns"],
    radius: float,
    gamma: float,
) -> Corrections:
    placed = np.flatnonzero(np.isfinite(xyz[:, 0]) & shortfall.any())
    rows = np.sort(placed[np.argsort(-np.abs(shortfall[placed]).sum(axis=1), kind="stable")[:MOST_LABELS]])
    wanted = shortfall[rows].astype(np.float32)
    found = Corrections(xyz[rows], features[rows], wanted, np.asarray(radius), np.asarray(gamma, np.float32))
    kernel = found.kernel(found.xyz, found.features) + RIDGE * np.eye(len(rows))
    return found._replace(pulls=np.linalg.solve(kernel, wanted).astype(np.float32))


def shortfall_in_odds(
    log_odds: Float[np.ndarray, "labels columns"], columns: Int[np.ndarray, " labels"]
) -> Float[np.ndarray, "labels columns"]:
    is_own = np.eye(log_odds.shape[1], dtype=bool)[columns]
    lead = log_odds[is_own] - np.where(is_own, -np.inf, log_odds).max(axis=1)
    # Among very many labels, those that fall short are mostly slips and points on a boundary.
    wanted = LEAD * (MOST_LABELS / max(len(lead), MOST_LABELS)) ** 0.5
    return is_own * (wanted - lead[:, None]).clip(0)
