"""Intensity, echoes, colour and any further channels, on scales that suit a network whatever the sensor's units."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from jaxtyping import Float, Float32

from snapjax.points import Points, further_channels

INTENSITY, ECHOES, COLOUR = ("intensity",), ("return_number", "number_of_returns"), ("red", "green", "blue")
HUES = ("brightness", "greenness", "warmth")
RESCALED = {"intensity": INTENSITY, "brightness": COLOUR, "nir": ("nir",)}
"""The readings that files store with different numbers of bits, and the channels that each comes from."""
KNOTS = 17

Ranges = Mapping[str, Sequence[float]]
"""A tile's least value, upper quartile and greatest value in each of its channels."""


def useful_channels(samples: Sequence[Points]) -> tuple[str, ...]:
    """The channels that all samples have. LAS always has these fields, but a constant one says nothing."""
    useful: list[str] = []
    for group in _groups(samples[0].channels):
        present = all(name in sample.channels for sample in samples for name in group)
        if present and all(any(np.ptp(s.channels[name]) for name in group) for s in _large(samples)):
            useful += group
    return tuple(useful)


def _groups(channels: Iterable[str]) -> list[tuple[str, ...]]:
    """Channels that are read together or not at all."""
    return [INTENSITY, ECHOES, COLOUR, *((name,) for name in further_channels(channels))]


def _large(samples: Sequence[Points]) -> list[Points]:
    """A sliver of a tile may be constant by chance."""
    most = max(map(len, samples))
    return [sample for sample in samples if 10 * len(sample) >= most]


def graded_readings(points: Points, channels: tuple[str, ...]) -> dict[str, Float[np.ndarray, " points"]]:
    """The readings whose range depends on the sensor. Hue is kept apart from brightness, which shadows change."""
    stored = {name: points.channels[name].astype(np.float32) for name in channels if name in INTENSITY + COLOUR}
    readings: dict[str, np.ndarray] = {name: stored[name] for name in INTENSITY if name in stored}
    if "red" in stored:
        red, green, blue = (stored[name] for name in COLOUR)
        brightness = red + green + blue + 1e-6
        readings |= zip(HUES, (brightness, green / brightness, (red - blue) / brightness), strict=True)
    for name in further_channels(channels):  # in float64, which a GPS time needs
        readings[f"stored {name}" if name in HUES else name] = points.channels[name].astype(np.float64)
    return readings


def measure_quantiles(samples: Sequence[Points], channels: tuple[str, ...]) -> dict[str, tuple[float, ...]]:
    readings = [graded_readings(sample, channels) for sample in samples]
    shares = np.linspace(0.001, 0.999, KNOTS)
    return {
        name: tuple(np.quantile(np.concatenate([r[name] for r in readings]), shares).astype(first.dtype).tolist())
        for name, first in readings[0].items()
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
    for group in _groups(channels):
        is_live = all(name in ranges for name in group) and any(ranges[name][0] < ranges[name][2] for name in group)
        if group[0] in channels and not (is_live and (group != ECHOES or ranges[ECHOES[1]][2] > 0)):
            lacked += group
    return lacked


def conform(
    points: Points, ranges: Ranges, channels: tuple[str, ...], quantiles: Mapping[str, Sequence[float]]
) -> Points:
    """A tile's points with the channels that a model reads: on the model's scales, and NaN where they are lacking."""
    changed = {name: np.full(len(points), np.nan, np.float32) for name in lacking(ranges, channels)}
    for reading, group in RESCALED.items():
        if group[0] in channels and group[0] not in changed:
            _, typical, most = np.sum([ranges[name] for name in group], axis=0)
            if (factor := _rescaling(typical, most, quantiles[reading])) != 1:
                changed |= {name: points.channels[name].astype(np.float32) * np.float32(factor) for name in group}
    return Points(points.xyz, points.channels | changed) if changed else points


def on_one_scale(surveys: Sequence[Sequence[Points]]) -> list[Points]:
    """The samples of several surveys, with the channels that they share rescaled to the first survey's."""
    first, *others = surveys
    joined = [*first]
    if others:
        useful = useful_channels([sample for samples in surveys for sample in samples])
        shared = tuple(name for group in RESCALED.values() for name in group if name in useful)
        quantiles = measure_quantiles(first, shared)
        for samples in others:
            whole = {name: np.concatenate([sample.channels[name] for sample in samples]) for name in shared}
            # A sliver may be constant, and that is no reason to blank it.
            ranges = {name: (-np.inf, *np.quantile(values, [0.75, 1])) for name, values in whole.items()}
            joined += [conform(sample, ranges, shared, quantiles) for sample in samples]
    return joined


def _rescaling(typical: float, most: float, learned: Sequence[float]) -> float:
    """Files store 0 to 1, or 8, 12 or 16 bits: steps of 16. A tile that is merely dark or bright keeps its values."""
    usual, top = learned[3 * len(learned) // 4], learned[-1]
    if min(typical, usual) <= 0 or not (most < top / 8 or typical > 2 * top):
        return 1
    return 16.0 ** round(math.log(usual / typical, 16))
