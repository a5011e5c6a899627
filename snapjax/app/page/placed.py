"""A draft's labels, found among the points that are shown."""

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float64, Int32

from snapjax.app.page.draft import Draft
from snapjax.io import UNKNOWN, Frame
from snapjax.survey.edits import TEACHING_POINTS
from snapjax.survey.matching import copies_of


@dataclass(frozen=True, eq=False)
class Spots:
    """Points on which labels are looked for again and again."""

    xyz: Float64[np.ndarray, "points 3"]
    strokes: dict[str, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)
    """Where each stroke lies among them, and which of its points those are. That never changes."""


@dataclass(frozen=True, eq=False)
class Placed:
    draft: Draft
    clicked: Float64[np.ndarray, "clicks 3"]
    """Each click's point in metres, or NaN."""
    frame: Frame

    def codes_on(self, spots: Spots, *, teaching: bool = False) -> Int32[np.ndarray, " points"]:
        """The class that the user gave each point, or `UNKNOWN`, by the rules of `place_labels`.

        With `teaching`, only for the points that the head learns from.
        """
        codes = np.full(len(spots.xyz), UNKNOWN, np.int32)
        for stroke in self.draft.edits.strokes:
            if stroke.file not in spots.strokes:
                spots.strokes[stroke.file] = copies_of(spots.xyz, self.frame.to_metres(stroke.xyz))
            (rows, numbers), code = spots.strokes[stroke.file], self.draft.by_id[stroke.class_id].code
            codes[rows] = np.where(numbers < TEACHING_POINTS, code, UNKNOWN) if teaching else code
        usable = (self.draft.codes != UNKNOWN) & np.isfinite(self.clicked[:, 0])
        rows, clicks = copies_of(spots.xyz, self.clicked[usable])
        codes[rows] = self.draft.codes[usable][clicks]
        return codes

    def sample(self) -> Float64[np.ndarray, "places 3"]:
        """Every click, and the points of each stroke that teach."""
        strokes = (self.frame.to_metres(each.xyz[:TEACHING_POINTS]) for each in self.draft.edits.strokes)
        return np.concatenate([self.clicked[np.isfinite(self.clicked[:, 0])], *strokes])
