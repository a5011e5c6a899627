"""How good a head is, as far as its own clicks can tell."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Float64, Int

from snapjax.labelling.examples import TrainingSet
from snapjax.labelling.svm import fit_svms

SAME_PLACE = 1.0
"""Metres. Labels of one class that chain together this closely, such as a painted patch, are one place."""
FOLDS = 5
LEAST_PLACES = 5
"""With fewer places than this, a class's estimate is noise."""


class Quality(NamedTuple):
    """For each class, its places and how many of them came out right when held out."""

    codes: Int[np.ndarray, " classes"]
    places: Int[np.ndarray, " classes"]
    right: Float[np.ndarray, " classes"]

    def describe(self, names: Mapping[int, str] | None = None) -> str:
        titles = np.array([(names or {}).get(code, f"class {code}") for code in self.codes.tolist()])
        few = self.places < LEAST_PLACES
        if few.any():
            short = ", ".join(f"{title} has {n}" for title, n in zip(titles[few], self.places[few], strict=True))
            return (
                f"Too few clicks to tell how good this is: it takes {LEAST_PLACES} separate places a class ({short})."
            )
        recall = self.right / self.places
        shrunk = (self.right + 1) / (self.places + 2)  # so that a perfect score still has a margin
        margin = 1.96 * np.sqrt((shrunk * (1 - shrunk) / self.places).sum()) / len(recall)
        by_class = ", ".join(f"{title} {share:.0%}" for title, share in zip(titles, recall, strict=True))
        return (
            f"Held out by place, {recall.mean():.0%} (give or take {100 * margin:.0f}) of a class's labels come out "
            f"right: {by_class}. Places unlike any that you labelled may do worse; suggested ones are the hardest."
        )


def find_places(examples: TrainingSet) -> Int[np.ndarray, " examples"]:
    """Number each class's places from 0, in the order of their positions."""
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial.distance import cdist

    places = np.zeros(len(examples.classes), np.int64)
    for index in range(len(examples.codes)):
        rows = np.flatnonzero(examples.classes == index)
        rows = rows[np.lexsort(examples.xyz[rows].T)]
        places[rows] = connected_components(cdist(examples.xyz[rows], examples.xyz[rows]) < SAME_PLACE)[1]
    return places


def held_out_margins(
    examples: TrainingSet, places: Int[np.ndarray, " examples"]
) -> tuple[Int[np.ndarray, " held"], Float64[np.ndarray, "held pairs"]]:
    """The examples that can be held out, and their margins under SVMs that never saw their place."""
    counts = np.array([places[examples.classes == index].max() + 1 for index in range(len(examples.codes))])
    fold = np.where(counts[examples.classes] > 1, places % FOLDS, -1)
    margins = np.zeros((len(places), len(counts) * (len(counts) - 1) // 2))
    for number in np.unique(fold[fold >= 0]):
        out = fold == number
        margins[out] = fit_svms(examples.features[~out], examples.classes[~out]).margins(examples.features[out])
    held = np.flatnonzero(fold >= 0)
    return held, margins[held]


def judge(examples: TrainingSet, places: Int[np.ndarray, " examples"], right: np.ndarray) -> Quality:
    """Count places, each by the share of its examples that are `right`."""
    members = (examples.classes == index for index in range(len(examples.codes)))
    shares = [np.bincount(places[rows], right[rows]) / np.bincount(places[rows]) for rows in members]
    return Quality(examples.codes, np.array([len(s) for s in shares]), np.array([s.sum() for s in shares]))
