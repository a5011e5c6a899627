"""The head that needs no labels: it gathers the network's kinds into the standard classes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np
from jaxtyping import Float32, Int

from snapjax.errors import SnapjaxError
from snapjax.geometry.voxels import averaging
from snapjax.labelling.layers import VEGETATION_HEIGHTS
from snapjax.points import Embedding
from snapjax.pretrained.classes import OPTIONAL, STANDARD, Thing, mask
from snapjax.simulation.kinds import Kind

UNCLASSIFIED = 1
RELIABLE = (2, 3, 4, 5, 6)
"""A scan's other classes, such as water or wires, were probably found with more care than the network takes."""
SURE_OF_WATER = 0.9
"""A level field looks like a lake. Called water it leaves a hole in the terrain, and a lake called ground does not."""
SPARSEST_WATER = 0.6
"""Metres between points. Sparser scans show too little texture to tell water from a meadow."""


@dataclass(frozen=True)
class StandardHead:
    found: tuple[Thing, ...] = ()
    """Beside the standard things."""
    vegetation_heights: tuple[float, float] = VEGETATION_HEIGHTS

    @staticmethod
    def finding(names: Sequence[str] | str, vegetation_heights: tuple[float, float]) -> "StandardHead":
        words = [word for name in ([names] if isinstance(names, str) else names) for word in name.split(",")]
        return StandardHead(
            tuple(sorted({_named(word) for word in words if word.strip()} - {*STANDARD})), vegetation_heights
        )

    def numbered(self, names: Mapping[int, str], taken: Collection[int]) -> "StandardHead":
        """With no code from 64 that the scan uses for something else. `names` are the scan's own, if it has any."""
        free = (code for code in count(OPTIONAL[-1].code + 1) if code not in taken)

        def renumbered(thing: Thing) -> Thing:
            if thing.code < 64:
                return thing
            same = (code for code, name in names.items() if code in taken and code >= 64 and _meaning(name) == thing)
            return thing._replace(code=next(same, None) or (next(free) if thing.code in taken else thing.code))

        return replace(self, found=tuple(map(renumbered, self.found)))

    @property
    def codes(self) -> Int[np.ndarray, " classes"]:
        return np.array([UNCLASSIFIED, *(thing.code for thing in STANDARD + self.found)])

    @property
    def taught(self) -> list[int]:
        """The classes that it decides anew, whatever the scan says."""
        return sorted({*RELIABLE, *(thing.code for thing in self.found)})

    @property
    def names(self) -> dict[int, str]:
        """Of the classes that the LAS standard does not name."""
        return {thing.code: thing.name for thing in self.found if thing.code >= 64}

    def arrays(self) -> dict[str, np.ndarray]:
        return {"codes": self.codes, "vegetation_heights": np.array(self.vegetation_heights)}

    def votes(self, embedding: Embedding) -> Float32[np.ndarray, "anchors classes"]:
        assert embedding.chances is not None
        # One step over the neighbours evens out the chance of where the voxels' walls fall.
        votes = averaging(embedding.neighbours, embedding.affinity) @ (embedding.chances @ self._classes)
        ground, water = (self.codes.tolist().index(code) for code in (2, 9))
        doubtful = np.flatnonzero((votes[:, water] < SURE_OF_WATER) | (embedding.voxel > SPARSEST_WATER))
        votes[doubtful, ground] += votes[doubtful, water]
        votes[doubtful, water] = 0
        return votes

    @cached_property
    def _classes(self) -> Float32[np.ndarray, "kinds classes"]:
        owner = np.zeros(len(Kind), int)
        for index, thing in enumerate(STANDARD + self.found, 1):
            owner[mask(thing.kinds)] = index
        return np.eye(len(self.codes), dtype=np.float32)[owner]


def _meaning(word: str) -> Thing | None:
    key = word.strip().casefold()
    key = {"car": "vehicle", "cars": "vehicle", "people": "person", "wall": "facade", "walls": "facade"}.get(key, key)
    return next((thing for thing in STANDARD + OPTIONAL if key in (thing.name, f"{thing.name}s")), None)


def _named(word: str) -> Thing:
    if thing := _meaning(word):
        return thing
    raise SnapjaxError(
        f"The network does not know '{word.strip()}'. It can find {', '.join(thing.name for thing in OPTIONAL)}. "
        "For any other class, give a few clicks with --labels"
    )
