"""Ways to place clicks, all from the truth."""

import numpy as np
from jaxtyping import Int
from scipy.spatial import KDTree

from snapjax.datasets.labelled import LabelledScan

Rows = Int[np.ndarray, " clicks"]

PATCH_NEIGHBOURS = 60
"""A patch is a cube as wide as the ball that holds this many neighbours of a typical point."""
GLANCE, SURROUNDINGS = 20, 16
"""Of this many points, the person clicks the one that has most of its class among this many neighbours."""
MOST_FOR_ONE_MISTAKE = 2


class SimulatedPerson:
    """Clicks an obvious point of each class, and then in each round as many of the patches that look most wrong."""

    def __init__(self, scan: LabelledScan, tree: KDTree, seed: int) -> None:
        self._scan, self._tree, self._rng = scan, tree, np.random.default_rng(seed)
        xyz = scan.points.xyz
        side = 2 * np.median(tree.query(xyz[:: len(xyz) // 1000 + 1], PATCH_NEIGHBOURS)[0][:, -1])
        cells = np.floor((xyz - xyz.min(axis=0)) / side + self._rng.random(3)).astype(np.int64)
        self._patches = np.ravel_multi_index(tuple(cells.T), cells.max(axis=0) + 1)
        self._sizes = np.bincount(scan.classes, minlength=256)

    def first_clicks(self) -> Rows:
        return np.array([self._obvious(np.flatnonzero(self._scan.classes == code)) for code in self._scan.names])

    def corrections(self, predicted: Int[np.ndarray, " points"]) -> Rows:
        """A mistake is one true class taken for one other. Its patches are ranked by what they cost both IoUs."""
        wrong = np.flatnonzero((self._scan.classes > 0) & (predicted != self._scan.classes))
        keys = self._patches[wrong] << 16 | self._scan.classes[wrong].astype(np.int64) << 8 | predicted[wrong]
        keys, spot, counts = np.unique(keys, return_inverse=True, return_counts=True)
        true, taken_for = keys >> 8 & 255, keys & 255
        unions = (self._sizes + np.bincount(predicted[wrong], minlength=256)).clip(1)
        costs = counts / unions[true] + counts / unions[taken_for] * (self._sizes[taken_for] > 0)
        clicks: list[int] = []
        made = np.zeros((256, 256), int)
        for index in np.argsort(-costs, kind="stable"):
            made[true[index], taken_for[index]] += 1
            if made[true[index], taken_for[index]] <= MOST_FOR_ONE_MISTAKE:
                clicks.append(self._obvious(wrong[spot == index]))
            if len(clicks) == len(self._scan.names):
                break
        return np.array(clicks, int)

    def _obvious(self, rows: Rows) -> int:
        rows, truth = self._rng.choice(rows, min(GLANCE, len(rows)), replace=False), self._scan.classes
        around = self._tree.query(self._scan.points.xyz[rows], SURROUNDINGS)[1]
        return int(rows[(truth[around] == truth[rows, None]).sum(axis=1).argmax()])


def bunched_clicks(scan: LabelledScan, per_class: int, seed: int) -> Rows:
    """Random points of the quarter of each class that is nearest to one spot."""
    rng, plan = np.random.default_rng(seed), scan.points.xyz[:, :2]
    gaps = np.linalg.norm(plan - plan[rng.integers(len(scan))], axis=1)
    members = (np.flatnonzero(scan.classes == code) for code in scan.names)
    return np.concatenate([rng.permutation(m[gaps[m] <= np.quantile(gaps[m], 0.25)])[:per_class] for m in members])
