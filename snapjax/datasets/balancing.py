"""The paper's two ways to give every class of a scan the same number of points (section 4.1).

Both keep the number of labelled points, and drop the unlabelled ones. A copy is no new evidence:
split a scan into training and test areas first, and balance each.
"""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float64, Int

from snapjax.datasets.labelled import LabelledScan
from snapjax.geometry.voxels import point_spacing
from snapjax.points import Points

NOISE = 0.5
"""The standard deviation of a duplicate from its original, in spacings of its class."""
SHIFT = 0.1
"""The furthest that a copy of a class moves along x and y, as a share of the scan's extent."""

Resampled = tuple[Int[np.ndarray, " size"], Float64[np.ndarray, "size 3"]]
"""Which of a class's points to take, and where to put each."""


def balanced(scan: LabelledScan, seed: int = 0) -> LabelledScan:
    """BD: large classes are thinned at random, and small ones duplicated with noise, so densities change."""
    rng = np.random.default_rng(seed)

    def resample(xyz: Float64[np.ndarray, "points 3"], size: int) -> Resampled:
        rows = np.resize(rng.permutation(len(xyz)), size)
        moved = xyz[rows]
        if size > len(xyz):
            moved[len(xyz) :] += rng.normal(0, NOISE * point_spacing(xyz), (size - len(xyz), 3))
        return rows, moved

    return _class_by_class(scan, resample)


def shifted_and_shrunk(scan: LabelledScan, seed: int = 0) -> LabelledScan:
    """SSBD: thinned classes shrink about their centre, and small ones are copied elsewhere, so densities stay."""
    rng = np.random.default_rng(seed)
    reach = SHIFT * np.ptp(scan.points.xyz, axis=0) * [1, 1, 0]

    def resample(xyz: Float64[np.ndarray, "points 3"], size: int) -> Resampled:
        if size <= len(xyz):
            rows, centre = rng.permutation(len(xyz))[:size], xyz.mean(axis=0)
            # Scans sample surfaces, so spacing goes with the square root of the share kept.
            return rows, centre + (xyz[rows] - centre) * np.sqrt(size / len(xyz))
        # In order of x, so that the last, partial copy is a slab at full density.
        rows, copy = np.resize(np.argsort(xyz[:, 0]), size), np.arange(size) // len(xyz)
        shifts = rng.uniform(-reach, reach, (copy[-1] + 1, 3))
        shifts[0] = 0
        return rows, xyz[rows] + shifts[copy]

    return _class_by_class(scan, resample)


def _class_by_class(scan: LabelledScan, resample: Callable[[np.ndarray, int], Resampled]) -> LabelledScan:
    codes, counts = np.unique(scan.classes[scan.classes != 0], return_counts=True)
    parts = []
    for code in codes:
        members = scan[scan.classes == code]
        rows, xyz = resample(members.points.xyz, int(counts.mean()))
        parts.append(LabelledScan(Points(xyz, members.points[rows].channels), members.classes[rows], scan.names))
    return LabelledScan.join(parts)
