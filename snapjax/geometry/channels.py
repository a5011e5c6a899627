"""Intensity, echoes and colour, on scales that suit a network whatever the sensor's units."""

from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Float32

from snapjax.points import Points

INTENSITY, ECHOES, COLOUR = ("intensity",), ("return_number", "number_of_returns"), ("red", "green", "blue")
KNOTS = 17


def useful_channels(samples: Sequence[Points]) -> tuple[str, ...]:
    """The channels that all samples have. LAS always has these fields, but a constant one says nothing."""
    useful: list[str] = []
    for group in (INTENSITY, ECHOES, COLOUR):
        present = all(name in sample.channels for sample in samples for name in group)
        if present and all(any(np.ptp(np.nan_to_num(s.channels[name])) for name in group) for s in _large(samples)):
            useful += group
    return tuple(useful)


def _large(samples: Sequence[Points]) -> list[Points]:
    """A sliver of a tile may be constant by chance."""
    most = max(map(len, samples))
    return [sample for sample in samples if 10 * len(sample) >= most]


def graded_readings(points: Points, channels: tuple[str, ...]) -> dict[str, Float32[np.ndarray, " points"]]:
    """The readings whose range depends on the sensor. Hue is kept apart from brightness, which shadows change."""
    stored = {name: np.nan_to_num(points.channels[name].astype(np.float32)) for name in channels if name not in ECHOES}
    readings = {name: stored[name] for name in INTENSITY if name in stored}
    if "red" in stored:
        red, green, blue = (stored[name] for name in COLOUR)
        brightness = red + green + blue + 1e-6
        readings |= {"brightness": brightness, "greenness": green / brightness, "warmth": (red - blue) / brightness}
    return readings


def measure_quantiles(samples: Sequence[Points], channels: tuple[str, ...]) -> dict[str, tuple[float, ...]]:
    readings = [graded_readings(sample, channels) for sample in samples]
    shares = np.linspace(0.001, 0.999, KNOTS)
    return {
        name: tuple(np.quantile(np.concatenate([r[name] for r in readings]), shares).astype(np.float32).tolist())
        for name in readings[0]
    }


def sensed(
    points: Points, channels: tuple[str, ...], quantiles: Mapping[str, Sequence[float]]
) -> list[Float32[np.ndarray, " points"]]:
    """Each reading's rank among those learned from, and whether the pulse split and ended here: all in 0 to 1."""
    columns = [
        np.interp(values, quantiles[name], np.linspace(0, 1, len(quantiles[name])))
        for name, values in graded_readings(points, channels).items()
    ]
    if ECHOES[0] in channels:
        number, count = (points.channels[name] for name in ECHOES)
        columns += [count > 1, number >= count]
    return [column.astype(np.float32) for column in columns]
