"""One scikit-learn SVM for each pair of classes, kept as plain arrays.

Each pair's kernel is a Gaussian on all features, plus a linear term on the features that tell this pair apart.
So low from medium vegetation becomes a threshold on height, while wire from branch draws on everything.
What applies them takes NumPy's arrays or JAX's.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Float32, Int

PENALTY = 3.0
"""The SVM's C."""
NARROWNESS = 0.7
"""The Gaussian's gamma, against the examples' variance."""
LINEAR, LINEAR_LABELS = 0.35, 25.0
"""The weight of the linear term, and the examples at which it has half of that: a few single out features by chance."""


class PairSvms(NamedTuple):
    """Pairs stand in the order of `class_pairs`. A positive margin speaks for a pair's first class."""

    support: Float32[np.ndarray, "support width"]
    dual: Float32[np.ndarray, "support pairs"]
    linear: Float32[np.ndarray, "width pairs"]
    bias: Float32[np.ndarray, " pairs"]
    gamma: Float32[np.ndarray, ""]

    def margins(self, features: Float[np.ndarray, "rows width"]) -> Float[np.ndarray, "rows pairs"]:
        return gaussian(features, self.support, self.gamma) @ self.dual + features @ self.linear + self.bias


def class_pairs(classes: int) -> tuple[Int[np.ndarray, " pairs"], Int[np.ndarray, " pairs"]]:
    first, second = np.triu_indices(classes, 1)
    return first, second


def couple(
    margins: Float[np.ndarray, "rows pairs"], classes: int, sharpness: float
) -> Float[np.ndarray, "rows classes"]:
    """Class probabilities from the pairs' margins (Price et al. 1994)."""
    xp = margins.__array_namespace__()
    first, second = (np.eye(classes, dtype=np.float32)[side] for side in class_pairs(classes))
    odds = xp.exp((sharpness * margins).clip(-25, 25))
    chances = 1 / (1 + (1 / odds) @ first + odds @ second)
    return chances / xp.einsum("ij->i", chances)[:, None]


def gaussian(
    left: Float[np.ndarray, "left width"], right: Float[np.ndarray, "right width"], gamma: np.ndarray
) -> Float[np.ndarray, "left right"]:
    xp, exponent = left.__array_namespace__(), left @ (2 * gamma * right.T)
    exponent -= gamma * xp.einsum("ij,ij->i", left, left)[:, None]
    exponent -= gamma * xp.einsum("ij,ij->i", right, right)
    return np.exp(exponent, out=exponent) if xp is np else xp.exp(exponent)


def fit_svms(
    features: Float32[np.ndarray, "examples width"],
    classes: Int[np.ndarray, " examples"],
    weights: Float[np.ndarray, " examples"],
    count: int,
) -> PairSvms:
    """Fit every pair of `count` classes. Each class weighs the same, however many examples it has."""
    import sklearn
    from sklearn.svm import SVC

    variance = features.var(axis=0) + 1e-12 if len(features) else np.ones(features.shape[1], np.float32)
    gamma = np.asarray(NARROWNESS / (variance.sum() + 1e-3), np.float32)
    kernel = gaussian(features, features, gamma)
    # A feature that hardly varies within a pair must not be blown up into noise.
    floor = 0.6 * np.minimum(variance, variance.mean()) + 0.01 * variance.mean()

    firsts, seconds = class_pairs(count)
    dual = np.zeros((len(features), len(firsts)), np.float32)
    linear = np.zeros((features.shape[1], len(firsts)), np.float32)
    bias = np.zeros(len(firsts), np.float32)
    for pair, (first, second) in enumerate(zip(firsts, seconds, strict=True)):
        rows = np.flatnonzero((classes == first) | (classes == second))
        own, is_first = features[rows], classes[rows] == first
        if is_first.all() or not is_first.any():
            continue
        relevance = _relevance(own[is_first], own[~is_first], floor) / (1 + LINEAR_LABELS / weights[rows].sum())
        share = np.average(is_first, weights=weights[rows])
        svm = SVC(C=PENALTY, kernel="precomputed")
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            svm.fit(
                kernel[np.ix_(rows, rows)] + (own * relevance) @ own.T,
                is_first,
                weights[rows] * 0.5 / np.where(is_first, share, 1 - share),
            )
        dual[rows[svm.support_], pair] = svm.dual_coef_[0]
        linear[:, pair] = relevance * (svm.dual_coef_[0] @ own[svm.support_])
        bias[pair] = svm.intercept_[0]
    used = dual.any(axis=1)
    return PairSvms(features[used], dual[used], linear, bias, gamma)


def _relevance(
    first: Float32[np.ndarray, "first width"], second: Float32[np.ndarray, "second width"], floor: np.ndarray
) -> Float32[np.ndarray, " width"]:
    """Weights for the linear term, by the share of each feature's variance that the class explains."""
    between = (first.mean(axis=0) - second.mean(axis=0)) ** 2 / 4
    variance = between + (first.var(axis=0) + second.var(axis=0)) / 2 + floor
    explained = (between / variance) ** 3
    return LINEAR * explained / (explained.sum() + 1e-12) / variance
