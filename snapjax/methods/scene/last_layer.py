"""Contrast for a linear last layer, which has a closed form: slow feature analysis (Wiskott and Sejnowski 2002).

It shrinks the directions in which partners differ, and keeps those in which the scene then varies most.
"""

import numpy as np
from jaxtyping import Float, Float32

WIDTH = 128
RIDGE = 1.5
"""Against the partners' mean variance. With less, quiet directions are blown up and thin layers are lost."""


def solve_last_layer(
    anchors: Float[np.ndarray, "pairs hidden"], partners: Float[np.ndarray, "pairs hidden"]
) -> Float32[np.ndarray, "hidden width"]:
    within = _covariance(anchors - partners) / 2
    variances, directions = np.linalg.eigh(within)
    shrink = directions / np.sqrt(variances.clip(0) + RIDGE * variances.mean() + 1e-12)
    _, widest = np.linalg.eigh(shrink.T @ _covariance(anchors) @ shrink)
    return (shrink @ widest[:, ::-1][:, :WIDTH]).astype(np.float32)


def random_last_layer(hidden: int, rng: np.random.Generator) -> Float32[np.ndarray, "hidden width"]:
    """The untrained layer. It is orthogonal, so that it distorts as little as a random one can."""
    return np.linalg.qr(rng.normal(size=(hidden, min(hidden, WIDTH))))[0].astype(np.float32)


def _covariance(rows: Float[np.ndarray, "rows hidden"]) -> Float[np.ndarray, "hidden hidden"]:
    centred = rows - rows.mean(axis=0)
    return (centred.T @ centred).astype(np.float64) / len(rows)
