"""Intensity, echoes and colour, on scales that suit a network whatever the sensor's units."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Float32

from snapjax.points import Points

INTENSITY, ECHOES, COLOUR = ("intensity",), ("return_number", "number_of_returns"), ("red", "green", "blue")
KNOTS = 17

Ranges = Mapping[str, Sequence[float]]
"""A tile's least value, upper quartile and greatest value in each of its channels."""


def useful_channels(samples: Sequence[Points]) -> tuple[str, ...]:
    """The channels that all samples have. LAS always has these fields, but a constant one says nothing."""
    useful: list[str] = []
    for group in (INTENSITY, ECHOES, COLOUR):
        present = all(name in sample.channels for sample in samples for name in group)
        if present and all(any(np.ptp(s.channels[name]) for name in group) for s in _large(samples)):
            useful += group
    return tuple(useful)


def _large(samples: Sequence[Points]) -> list[Points]:
    """A sliver of a tile may be constant by chance."""
    most = max(map(len, samples))
    return [sample for sample in samples if 10 * len(sample) >= most]


def graded_readings(points: Points, channels: tuple[str, ...]) -> dict[str, Float32[np.ndarray, " points"]]:
    """The readings whose range depends on the sensor. Hue is kept apart from brightness, which shadows change."""
    stored = {name: points.channels[name].astype(np.float32) for name in channels if name not in ECHOES}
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
    """Each reading's rank among those learned from, and whether the pulse split and ended here: 0 to 1, or NaN."""
    columns = [
        np.interp(values, quantiles[name], np.linspace(0, 1, len(quantiles[name])))
        for name, values in graded_readings(points, channels).items()
    ]
    if ECHOES[0] in channels:
        number, count = (points.channels[name] for name in ECHOES)
        columns += [np.where(np.isnan(count), np.float32(np.nan), flag) for flag in (count > 1, number >= count)]
    return [column.astype(np.float32) for column in columns]


def lacking(ranges: Ranges, channels: tuple[str, ...]) -> list[str]:
    """Those of `channels` that a tile does not have, or has only as a constant."""
    lacked: list[str] = []
    for group in (INTENSITY, ECHOES, COLOUR):
        is_live = all(name in ranges for name in group) and any(ranges[name][0] < ranges[name][2] for name in group)
        if group[0] in channels and not (is_live and (group != ECHOES or ranges[ECHOES[1]][2] > 0)):
            lacked += group
    return lacked


def conform(
    points: Points, ranges: Ranges, channels: tuple[str, ...], quantiles: Mapping[str, Sequence[float]]
) -> Points:
    """A tile's points with the channels that a model reads: on the model's scales, and NaN where they are lacking."""
    changed = {name: np.full(len(points), np.nan, np.float32) for name in lacking(ranges, channels)}
    for reading, group in (("intensity", INTENSITY), ("brightness", COLOUR)):
        if group[0] in channels and group[0] not in changed:
            _, typical, most = np.sum([ranges[name] for name in group], axis=0)
            if (factor := _rescaling(typical, most, quantiles[reading])) != 1:
                changed |= {name: points.channels[name].astype(np.float32) * np.float32(factor) for name in group}
    return Points(points.xyz, points.channels | changed) if changed else points


def _rescaling(typical: float, most: float, learned: Sequence[float]) -> float:
    """Files store 0 to 1, or 8, 12 or 16 bits: steps of 16. A tile that is merely dark or bright keeps its values."""
    usual, top = learned[3 * len(learned) // 4], learned[-1]
    if min(typical, usual) <= 0 or not (most < top / 8 or typical > 2 * top):
        return 1
    return 16.0 ** round(math.log(usual / typical, 16))
