"""Standing in for a channel that a scan lacks: its least-squares estimate from all else that is in a view."""

import numpy as np
from jaxtyping import Float32

from snapjax.methods.base import Variables
from snapjax.nn.scene import View

RIDGE = 0.01
MOST_VIEWS = 16_384


def measure_moments(standardised: View) -> dict[str, Float32[np.ndarray, "..."]]:
    rows = _flat(View(*(np.asarray(part)[:: -(-len(part) // MOST_VIEWS)] for part in standardised)))
    centred = rows - rows.mean(axis=0)
    return {"mean": rows.mean(axis=0), "covariance": centred.T @ centred / len(rows)}


def fill_unknown(view: View, variables: Variables) -> View:
    """The view with an estimate in place of each NaN."""
    standard, mean, covariance = variables["standard"], variables["moments"]["mean"], variables["moments"]["covariance"]
    rows = _flat(view.standardised(**standard))
    unknown = np.isnan(rows)
    packed = np.packbits(unknown, axis=1)
    _, firsts, kind = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_index=True, return_inverse=True)
    for number, lacks in enumerate(unknown[firsts]):
        alike, has = kind == number, ~lacks
        slopes = np.linalg.solve(
            covariance[np.ix_(has, has)] + RIDGE * np.eye(has.sum()), covariance[np.ix_(has, lacks)]
        )
        rows[np.ix_(alike, lacks)] = mean[lacks] + (rows[np.ix_(alike, has)] - mean[has]) @ slopes.astype(np.float32)
    snapshots, own = np.split(rows, [standard["mean"].size], axis=1)
    return View(snapshots.reshape(view.snapshots.shape) * standard["scale"] + standard["mean"], own.clip(-1, 1))


def _flat(view: View) -> Float32[np.ndarray, "views numbers"]:
    return np.hstack([view.snapshots.reshape(len(view.own), -1), view.own])
