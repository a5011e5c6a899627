"""The points that the page shows: all of a survey that fits in memory, and an even draw from a larger one."""

from typing import Any

import numpy as np
from jaxtyping import Float64, Int
from pykdtree.kdtree import KDTree

from snapjax.app import colours
from snapjax.app.framing import bounds, long_axis
from snapjax.errors import SnapjaxError
from snapjax.geometry.voxels import point_spacing
from snapjax.io.frame import DEGREES
from snapjax.labelling.examples import chance
from snapjax.points import Points
from snapjax.survey import Survey
from snapjax.survey.boxes import EVERYWHERE
from snapjax.survey.matching import copies_of

THINNED = 1_000_000
"""The points shown of a larger survey. Each may need features of its own, which bounds this."""

MOST_SHOWN = 16_000_000
"""However large a piece is. The page tells which point is under the pointer by a number of 24 bits."""


class Display:
    """A point is chosen, and numbered, by a hash of its position, so any tiling finds the same ones again."""

    def __init__(self, survey: Survey, clicked: Float64[np.ndarray, "clicks 3"]) -> None:
        self._clicked = clicked
        most = MOST_SHOWN if survey.fits_in_memory else min(THINNED, survey.piece_points)
        self._share = most / max(survey.count, 1)
        parts = [batch.points[self.choose(batch.points.xyz)] for _, batch in survey.within(survey.tiles, EVERYWHERE)]
        if not any(map(len, parts)):
            raise SnapjaxError(f"{survey.name}: has no points to label")
        points = Points.join(parts)
        points = points[self.order(points.xyz)]
        self.xyz = points.xyz
        self._tree = KDTree(self.xyz)

        sample = self.xyz[:200_000]
        low, high = bounds(sample)
        # The browser works in float32, which is only precise near zero.
        centre = (low + high) / 2
        floor, ceiling = np.percentile(sample[:, 2], [0.5, 99.5])
        self.scene: dict[str, Any] = {
            "count": survey.count,
            "shown": len(points),
            "size": (high - low).tolist(),
            "base": centre[2],
            "heading": long_axis(sample),
            "spacing": (survey.spacing if survey.fits_in_memory else point_spacing(self.xyz)) or 1,
            "heights": [floor, ceiling],
            "decimals": 6 if survey.frame.across == DEGREES else 2,
        }
        steps = np.linspace(0, 1, 256)
        self.arrays = {
            "positions": (self.xyz - centre).astype("<f4"),
            "height": np.interp(self.xyz[:, 2], [floor, ceiling], [0, 255]).astype(np.uint8),
            "heights": colours.by_value(steps, colours.HEIGHT),
            "confidences": colours.by_value(steps, colours.CONFIDENCE),
        }
        if (recorded := colours.by_sensor(points.channels)) is not None:
            self.arrays["sensor"] = recorded

    def choose(self, xyz: Float64[np.ndarray, "points 3"]) -> Int[np.ndarray, " shown"]:
        """The rows that are shown. Points that were clicked before the page opened always are."""
        shown = chance(xyz) < self._share
        shown[copies_of(xyz, self._clicked)[0]] = True
        return np.flatnonzero(shown)

    @staticmethod
    def order(xyz: Float64[np.ndarray, "shown 3"]) -> Int[np.ndarray, " shown"]:
        """It is also a shuffle, so the first points are a fair sample of them all."""
        return np.argsort(chance(xyz))

    def locate(self, places: Float64[np.ndarray, "places 3"]) -> Int[np.ndarray, " places"]:
        """The number of the nearest shown point. Copies of one point all give the same number."""
        return self._tree.query(np.ascontiguousarray(places))[1].astype(np.int64)
