"""Small discs that stand for a large survey, so that fitting computes only round its labels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float64

from snapjax.geometry.neighbours import nearest_by_kd_tree
from snapjax.survey.boxes import Box
from snapjax.survey.matching import Vicinity


@dataclass(frozen=True)
class Spots:
    centres: Float64[np.ndarray, "spots 3"]
    radii: Float64[np.ndarray, " spots"]
    """In plan. A point belongs to the spot whose centre is nearest, if it lies within that spot's radius."""

    def __getitem__(self, chosen: np.ndarray) -> "Spots":
        return Spots(self.centres[chosen], self.radii[chosen])

    def grown(self, margin: float) -> "Spots":
        return Spots(self.centres, self.radii + margin)

    @cached_property
    def box(self) -> Box:
        return Box.around(self.centres).grown(self.radii.max(initial=0))

    def holds(self, xyz: Float64[np.ndarray, "points 3"]) -> Bool[np.ndarray, " points"]:
        held = self._vicinity.holds(xyz)
        if held.any():
            spot, gap = nearest_by_kd_tree(self.centres[:, :2], xyz[held, :2], 1)
            held[held] = gap[:, 0] <= self.radii[spot[:, 0]]
        return held

    def meets(self, box: Box) -> bool:
        return bool(box.grown(self.radii.max(initial=0)).holds(self.centres).any())

    @cached_property
    def _vicinity(self) -> Vicinity:
        return Vicinity(self.centres, self.radii.max(initial=0))
