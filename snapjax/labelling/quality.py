"""How good a head expects to be, from its own confidence over a sample of the survey."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

RANGE = (0.6, 4.0)
"""The true odds of an error are mostly between these multiples of what the confidence implies."""


class Quality(NamedTuple):
    errors: Float[np.ndarray, ""]
    """The share of the points that is expected to be wrong, among those of the user's classes. NaN if unknown."""
    untaught: Float[np.ndarray, ""]
    """The share of the points that the network takes for none of those classes."""

    @staticmethod
    def of(votes: Float[np.ndarray, "sample classes+1"], untaught: Float[np.ndarray, " sample"]) -> "Quality":
        taught = votes[:, :-1]
        errors = 1 - taught.max(axis=1).sum() / taught.sum()
        return Quality(np.asarray(errors), np.asarray(np.mean(untaught > 0.5)))

    @property
    def accuracy(self) -> tuple[int, int]:
        """The least and the most to expect, in whole percent."""
        odds = self.errors / (1 - self.errors)
        return int(np.floor(100 / (1 + odds * RANGE[1]) - 0.5)), int(np.ceil(100 / (1 + odds * RANGE[0])))

    def describe(self) -> str:
        if np.isnan(self.errors):
            return "Fit this model again for an estimate of its quality."
        least, most = self.accuracy
        text = f"Expect {max(least, 0)} to {most}% of the points of these classes to be right; rare classes do worse."
        if self.untaught >= 0.005:
            text += f" {self.untaught:.0%} of the scan looks like none of them, and gets class 1 or a low confidence."
        return text
