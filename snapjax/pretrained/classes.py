"""The things that the network knows, as sets of the kinds that it scores, and the words that people use for them."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool

from snapjax.simulation.kinds import Kind

Kinds = frozenset[Kind]

GROUND: Kinds = frozenset({Kind.ROAD, Kind.PAVEMENT, Kind.SOIL})
VEGETATION: Kinds = frozenset({Kind.GRASS, Kind.BUSH, Kind.CROWN, Kind.TRUNK})
BUILDING: Kinds = frozenset({Kind.ROOF, Kind.FACADE, Kind.CEILING})
OBJECTS: Kinds = frozenset(Kind) - GROUND - BUILDING - {Kind.WATER, Kind.BRIDGE, Kind.NOISE}
"""What a survey that has only ground, buildings and water calls other."""


class Thing(NamedTuple):
    name: str
    code: int
    kinds: Kinds


def _only(kind: Kind, code: int) -> Thing:
    return Thing(kind.name.lower(), code, frozenset({kind}))


STANDARD = (
    Thing("ground", 2, GROUND),
    Thing("vegetation", 5, VEGETATION),
    Thing("building", 6, BUILDING),
    _only(Kind.NOISE, 7),
    _only(Kind.WATER, 9),
    _only(Kind.WIRE, 14),
    _only(Kind.TOWER, 15),
    _only(Kind.BRIDGE, 17),
)
"""What is written with no clicks. Vegetation is then split by height."""

OPTIONAL = (
    _only(Kind.RAIL, 10),
    _only(Kind.ROAD, 11),
    _only(Kind.VEHICLE, 64),
    _only(Kind.POLE, 65),
    _only(Kind.FENCE, 66),
    _only(Kind.SIGN, 67),
    _only(Kind.PERSON, 68),
    _only(Kind.TRUNK, 69),
    _only(Kind.FACADE, 70),
    _only(Kind.FURNITURE, 71),
)
"""What `--find` adds."""

BY_CODE: dict[int, Kinds] = {thing.code: thing.kinds for thing in STANDARD + OPTIONAL if thing.code < 64} | {
    3: VEGETATION,
    4: VEGETATION,
    5: VEGETATION - {Kind.GRASS},
    13: frozenset({Kind.WIRE}),
    15: frozenset({Kind.TOWER, Kind.POLE}),
    18: frozenset({Kind.NOISE}),
}
"""What a point of each ASPRS class may be."""


def mask(kinds: Kinds) -> Bool[np.ndarray, " kinds"]:
    return np.isin(np.arange(len(Kind)), list(kinds))
