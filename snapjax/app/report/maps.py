"""The report's views of the scan: which way each looks, how it is coloured, and its scale."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int, UInt8

from snapjax.app import colours
from snapjax.app.framing import bounds, long_axis
from snapjax.app.report.render import View, look
from snapjax.app.report.sample import Classified
from snapjax.io import UNKNOWN

WIDTH = 1400
TURN, TILT = 24, 36
"""The oblique view, in degrees."""
CROWDED = 3
"""With more points than this to a pixel, the plan hides detail, and a close-up is added."""
CLOSE_UP = 200_000
RIGHT, WRONG, NO_TRUTH = "#b9c6d2", "#ff3045", "#566173"


@dataclass(frozen=True)
class Map:
    image: UInt8[np.ndarray, "height width 4"]
    metres_per_pixel: float
    heading: float
    stretch: int = 1

    @property
    def bar(self) -> float:
        """A round number of metres for the scale bar."""
        most = self.metres_per_pixel * WIDTH / 8
        power = 10 ** np.floor(np.log10(most))
        return float(max(step * power for step in (1, 2, 5) if step * power <= most * 1.001))


def draw_maps(points: Classified, palette: dict[int, str]) -> dict[str, Map]:
    """Oblique, plan and side views by class, and the plan by `errors` and by `confidence` where those are known."""
    if not len(points.xyz):
        return {}
    heading = long_axis(points.xyz)
    low, high = bounds(points.xyz)
    # A square kilometre of countryside would be a line a few pixels high.
    stretch = int(np.clip(np.ptp([low, high], axis=0)[:2].max() / max(high[2] - low[2], 1e-3) / 8, 1, 5))
    plan = look(points.xyz, heading=heading, tilt=90, size=(WIDTH, 1000))
    side = look(points.xyz, heading=heading, tilt=0, size=(WIDTH, 600), stretch=stretch)
    by_class = colours.by_class(points.classes, palette)
    painted = {"oblique": (oblique(points.xyz), by_class), "plan": (plan, by_class), "side": (side, by_class)}
    if len(points.xyz) > CROWDED * np.count_nonzero(plan.rows >= 0) and len(points.xyz) > 2 * CLOSE_UP:
        rows = _most_mixed_part(points)
        painted["close-up"] = oblique(points.xyz[rows]), by_class[rows]
    if points.truth is not None:
        verdict = np.where(points.truth == UNKNOWN, 2, points.truth != points.classes)
        painted["errors"] = plan, colours.to_rgb([RIGHT, WRONG, NO_TRUTH])[verdict]
    if points.confidence is not None:
        # A point that kept its own class has no confidence, and is not in doubt.
        painted["confidence"] = plan, colours.by_value(np.nan_to_num(points.confidence, nan=1), colours.CONFIDENCE)
    return {
        name: Map(view.paint(paint), view.metres_per_pixel, heading, stretch if view is side else 1)
        for name, (view, paint) in painted.items()
    }


def oblique(xyz: Float[np.ndarray, "points 3"], zoom: int = 1) -> View:
    return look(xyz, heading=long_axis(xyz) + TURN, tilt=TILT, size=(zoom * WIDTH, zoom * 900))


def _most_mixed_part(points: Classified) -> Int[np.ndarray, " rows"]:
    """The rows of the `CLOSE_UP` neighbouring points whose classes have the highest entropy."""

    def around(centre: Float[np.ndarray, " 3"], step: int) -> Int[np.ndarray, " rows"]:
        offsets = points.xyz[::step, :2] - centre[:2]
        return step * np.argpartition(np.hypot(*offsets.T), CLOSE_UP // step)[: CLOSE_UP // step]

    def entropy(centre: Float[np.ndarray, " 3"]) -> float:
        shares = np.unique(points.classes[around(centre, 100)], return_counts=True)[1] / (CLOSE_UP // 100)
        return float(-shares @ np.log(shares))

    return around(max(points.xyz[:: len(points.xyz) // 100], key=entropy), 1)
