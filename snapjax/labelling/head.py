"""The head: SVMs fitted on the labels, with what the labels say about their quality."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float32, Int

from snapjax.labelling.examples import Examples, gather
from snapjax.labelling.frequencies import frequency_shift
from snapjax.labelling.quality import Quality, find_places, held_out_margins, judge
from snapjax.labelling.svm import PairSvms, couple, fit_svms

__all__ = ["Examples", "Head", "fit_head"]


@dataclass(frozen=True)
class Head:
    codes: Int[np.ndarray, " classes"]
    svms: PairSvms
    shift: Float32[np.ndarray, " pairs"]
    """Added to the margins, for the class frequencies. One set serves all tiles, so that no seam shows."""
    quality: Quality

    @property
    def taught(self) -> list[int]:
        return self.codes.tolist()

    def votes(self, features: Float32[np.ndarray, "rows width"]) -> Float32[np.ndarray, "rows classes"]:
        return couple(self.svms.margins(features) + self.shift, len(self.codes))

    def arrays(self) -> dict[str, np.ndarray]:
        return {**self.svms._asdict(), **self.quality._asdict(), "shift": self.shift}

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray]) -> "Head":
        svms = PairSvms(*(arrays[name] for name in PairSvms._fields))
        quality = Quality(*(arrays[name] for name in Quality._fields))
        return Head(arrays["codes"], svms, arrays["shift"], quality)


def fit_head(examples: Iterable[Examples]) -> Head:
    """Fit on the chunks of one survey, read one at a time. Pieces with no labels add to the class frequencies."""
    training = gather(examples)
    svms = fit_svms(training.features, training.classes)
    places = find_places(training)
    held, margins = held_out_margins(training, places)
    crowding = 1 - len(set(zip(training.classes, places, strict=True))) / len(places)
    shift = frequency_shift(
        svms.margins(training.scene), margins, training.classes[held], len(training.codes), crowding
    )
    right = np.zeros(len(places))
    right[held] = couple(margins + shift, len(training.codes)).argmax(axis=1) == training.classes[held]
    return Head(training.codes, svms, shift, judge(training, places, right))
