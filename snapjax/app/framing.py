"""Where a scan lies and which way it runs, so that the report and the labelling page can aim a view at it."""

import numpy as np
from jaxtyping import Float


def bounds(
    positions: Float[np.ndarray, "points axes"],
) -> tuple[Float[np.ndarray, " axes"], Float[np.ndarray, " axes"]]:
    """The box around the points, less the few strays that lie far outside the rest."""
    low, high = np.quantile(positions, [0.002, 0.998], axis=0, method="nearest")
    slack = (high - low).max() / 4
    near = positions[((positions >= low - slack) & (positions <= high + slack)).all(axis=1)]
    return near.min(axis=0), near.max(axis=0)


def long_axis(xyz: Float[np.ndarray, "points 3"]) -> float:
    """The heading that lays a corridor across the page. Any other scan keeps north up."""
    plan = xyz[:: max(1, len(xyz) // 20_000), :2]
    low, high = bounds(plan)
    plan = plan[((plan >= low) & (plan <= high)).all(axis=1)]
    plan = plan - plan.mean(axis=0)
    spreads, axes = np.linalg.eigh(plan.T @ plan)
    if spreads[1] <= 3 * spreads[0]:
        return 0.0
    return float((np.degrees(np.arctan2(axes[1, 1], axes[0, 1])) + 90) % 180 - 90)
