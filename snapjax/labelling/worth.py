"""What each label is worth. A painted patch has thousands of points, but shows one place, as a few clicks would."""

import numpy as np
from jaxtyping import Float64

from snapjax.geometry.neighbours import nearest_by_kd_tree
from snapjax.labelling.examples import Seen
from snapjax.labelling.svm import gaussian

PLACE, WIDEST = 0.01, 60.0
"""A place reaches over this share of the scene, or at most this many voxels."""
FEW = 4.0
"""The labels of one class in one place are together worth at most this many."""


def label_worth(labels: Seen, scene: Seen, voxel: float) -> Float64[np.ndarray, " labels"]:
    """From 0 to 1. A label whose position is not known counts in full."""
    gaps = nearest_by_kd_tree(scene.xyz, scene.xyz[::50], int(PLACE * len(scene.xyz)) + 1)[1][:, -1]
    radius, crowd = np.clip(np.median(gaps), voxel, WIDEST * voxel), np.ones(len(labels.codes))
    for code in np.unique(labels.codes):
        rows = np.flatnonzero((labels.codes == code) & np.isfinite(labels.xyz[:, 0]))
        places = (labels.xyz[rows] - labels.xyz[rows[:1]]) / radius
        crowd[rows] = gaussian(places, places, np.ones(())).sum(axis=1)
    return np.minimum(FEW / crowd, 1)
