"""Where a scan lies and which way it runs, so that the report and the labelling page can aim a view at it."""

import numpy as np
from jaxtyping import Float


def bounds(
    positions: Float[np.ndarray, "points axes"],
) -> tuple[Float[np.ndarray, " axes"], Float[np.ndarray, " axes"]]:
    """The box around the points, less the strays: the few that lie outside the rest, alone or in small patches."""
    sample = positions[:: max(1, len(positions) // 100_000)]
    cell = np.ptp(np.quantile(sample, [0.02, 0.98], axis=0), axis=0).max() / 40 or 1
    _, owner, counts = np.unique(np.floor(sample / cell), axis=0, return_inverse=True, return_counts=True)
    crowded = counts[owner] > 2 + len(sample) / 10_000
    # In a sparse cloud it is no sign of a stray to be alone.
    body = sample[crowded] if crowded.mean() > 0.9 else np.quantile(sample, [0.02, 0.98], axis=0, method="nearest")
    low, high = body.min(axis=0), body.max(axis=0)
    slack = np.maximum((high - low) / 4, cell / 2)
    near = positions[((positions >= low - slack) & (positions <= high + slack)).all(axis=1)]
    return (near.min(axis=0), near.max(axis=0)) if len(near) else (low, high)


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
