"""What the pretrained network says of the user's classes, before any SVM.

The *make-up* is a table with a row for each kind: the probability that a thing of that kind has each class or, in the
last column, none of them. The classes' names give each row a Dirichlet prior, and the labels update it.
A label's `chances` of each kind sum to what the label is worth.
"""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Float32, Int

from snapjax.pretrained.classes import BUILDING, GROUND, VEGETATION, mask
from snapjax.pretrained.vocabulary import Meaning
from snapjax.simulation.kinds import Kind

# What is believed of a kind beforehand, each as if by this many labels.
NAMED = 70.0
"""That it has the class that is named for it."""
LEAK = 0.2
"""That it has any one other class, all the same."""
MAYBE = 0.7
"""That it has a class which often takes it in."""
UNKNOWN_NAME = 0.45
"""That it has a class whose name says nothing."""
REST = 20.0
"""That it has the class for everything else, if none is named for it."""
UNTAUGHT = 1.0
"""That it has no class, if none is named for it."""
STRAY = 0.05
"""That it has any one class at all."""
KINSHIP = 0.2
"""A label on a roof counts this much for walls, where the class's name says nothing."""

_KIN = sum(np.outer(mask(family), mask(family)) for family in (GROUND, VEGETATION, BUILDING)) * (1 - np.eye(len(Kind)))
_TELLING_KINDS = {
    2: GROUND, 3: {Kind.GRASS}, 4: {Kind.BUSH}, 5: {Kind.CROWN}, 6: {Kind.ROOF, Kind.FACADE}, 9: {Kind.WATER},
    10: {Kind.RAIL}, 11: {Kind.ROAD}, 13: {Kind.WIRE}, 14: {Kind.WIRE}, 15: {Kind.TOWER}, 17: {Kind.BRIDGE},
}  # fmt: skip
"""A class of the user's that has one of these kinds covers the ASPRS class."""


def name_trust(
    meanings: Sequence[Meaning], chances: Float[np.ndarray, "labels kinds"], classes: Int[np.ndarray, " labels"]
) -> Float[np.ndarray, " classes"]:
    """How far each name is believed, from 0 to 1.

    Corrections fall where the network is wrong, so a name is dropped only if hardly any label bears it out.
    """
    meant = np.array([mask(each.surely | each.maybe) for each in meanings])
    worth = chances.sum(axis=1)
    # A label bears its name out in full where the network gives that thing a chance of a third.
    agreeing = np.bincount(classes, np.minimum(3 * (chances * meant[classes]).sum(axis=1), worth), len(meanings))
    share = (agreeing + 0.3) / (np.bincount(classes, worth, len(meanings)) + 1)
    return np.interp(share, (0.09, 0.15), (0, 1)) * meant.any(axis=1)


def fit_make_up(
    meanings: Sequence[Meaning],
    trust: Float[np.ndarray, " classes"],
    chances: Float[np.ndarray, "labels kinds"],
    classes: Int[np.ndarray, " labels"],
) -> Float32[np.ndarray, "kinds classes+1"]:
    """By expectation-maximisation, since a label's own kind is only known as a probability."""
    counts = from_names = _pseudo_counts(meanings, trust, _left_over(meanings, trust, chances, classes))
    members = np.eye(len(meanings) + 1)[classes] * chances.sum(axis=1, keepdims=True)
    for _ in range(5):
        kinds = chances * (counts / counts.sum(axis=1, keepdims=True)).T[classes]
        seen = (kinds / kinds.sum(axis=1, keepdims=True)).T @ members
        counts = from_names + seen + KINSHIP * (_KIN @ seen).clip(0, 3) * np.append(1 - trust, 0)
    return (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)


def covered_codes(
    meanings: Sequence[Meaning],
    trust: Float[np.ndarray, " classes"],
    chances: Float[np.ndarray, "labels kinds"],
    classes: Int[np.ndarray, " labels"],
) -> list[int]:
    """The ASPRS classes for which the user has a class too, by its name or else by what its labels lie on."""
    kinds: set[int] = set()
    for index, meaning in enumerate(meanings):
        own = chances[classes == index]
        if trust[index] > 0.5:
            kinds |= meaning.surely
        else:
            kinds |= {*np.flatnonzero(own.sum(axis=0) > 0.25 * own.sum()).tolist()}
        if meaning.is_rest:
            kinds |= GROUND | VEGETATION | BUILDING
    return [code for code, telling in _TELLING_KINDS.items() if kinds.intersection(telling)]


def _left_over(
    meanings: Sequence[Meaning],
    trust: Float[np.ndarray, " classes"],
    chances: Float[np.ndarray, "labels kinds"],
    classes: Int[np.ndarray, " labels"],
) -> Float[np.ndarray, " kinds"]:
    """How far each kind is left to a class for the rest by the classes whose names say nothing, and so claim none."""
    is_nameless = (trust < 0.5) & ~np.array([each.is_rest for each in meanings])
    labelled = chances[is_nameless[classes]].sum(axis=0)
    # As in `name_trust`, a chance of a third counts in full.
    return 1 - (3 * (labelled + KINSHIP * _KIN @ labelled)).clip(0, 1)


def _pseudo_counts(
    meanings: Sequence[Meaning], trust: Float[np.ndarray, " classes"], left_over: Float[np.ndarray, " kinds"]
) -> np.ndarray:
    surely = np.array([mask(each.surely) for each in meanings]).T * trust
    maybe = np.array([mask(each.maybe) for each in meanings]).T * trust
    # The narrower name has the better claim: beside "road", "ground" is the rest of the ground.
    is_narrower = np.array([[one.surely < other.surely for other in meanings] for one in meanings])
    surely *= 1 - 0.97 * (surely @ is_narrower).clip(0, 1)
    claims = surely.sum(axis=1, keepdims=True)
    free, is_rest = 1 - claims.clip(0, 1), np.array([each.is_rest for each in meanings])
    counts = NAMED * surely / claims.clip(1) + LEAK * (1 - free) + REST * free * left_over[:, None] * is_rest
    counts += MAYBE * maybe + UNKNOWN_NAME * (1 - trust) + STRAY
    untaught = UNTAUGHT * free * (not is_rest.any()) * (1 - 0.9 * maybe.max(axis=1, keepdims=True))
    return np.hstack([counts, untaught + STRAY / 10])
