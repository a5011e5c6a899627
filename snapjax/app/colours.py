"""The colours of classes, heights, features and confidence, shared by the report and the labelling page."""

import colorsys
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, count

import numpy as np
from jaxtyping import Float, Int, UInt8

Colours = UInt8[np.ndarray, "points 3"]

GREY = "#b4b9c0"
# What surveyors expect of the ASPRS codes.
CUSTOMARY = {
    0: GREY,
    1: "#8d949e",
    2: "#d9c39a",
    3: "#c3dd6b",
    4: "#74bd5a",
    5: "#37935a",
    6: "#dd6a4c",
    7: "#ff4fd8",
    9: "#3d9be9",
    11: "#6f7887",
    14: "#ffd21f",
    15: "#9467e0",
    17: "#a9c8ff",
    18: "#ff9be9",
}
ALIKE = {
    "terrain": 2,
    "grass": 3,
    "hedge": 4,
    "bush": 4,
    "tree": 5,
    "vegetation": 5,
    "roof": 6,
    "facade": 6,
    "road": 11,
}
OTHERS = ("#2f7fe0", "#f29ac1", "#22c7c7", "#f59a23", "#c2267d", "#8a5a3b", "#8f9a1b", "#4b3fb5", "#0b6b73")


def class_colours(names: Mapping[int, str], chosen: Mapping[int, str] = {}) -> dict[int, str]:
    """A different colour for each code, as `#rrggbb`: the one that was `chosen` for it, if any."""
    colours: dict[int, str] = {}
    for code, name in sorted(names.items()):
        colours[code] = chosen.get(code) or class_colour(code, name, [*colours.values(), *chosen.values()])
    return colours


def class_colour(code: int, name: str, used: Collection[str]) -> str:
    """The colour that the code or the name leads one to expect if it is free, or else the next that is."""
    expected = [code, *(ALIKE.get(word.removesuffix("s"), -1) for word in name.casefold().split())]
    # Steps of the golden ratio keep any number of hues apart.
    hues = (colorsys.hsv_to_rgb(turn * 0.618034 % 1, 0.45 + 0.2 * (turn % 3), 0.9) for turn in count())
    endless = ("#" + bytes(round(255 * part) for part in rgb).hex() for rgb in hues)
    choices = chain((CUSTOMARY[like] for like in expected if like in CUSTOMARY), OTHERS, endless)
    return next(colour for colour in choices if colour not in used)


def to_rgb(colours: Iterable[str]) -> UInt8[np.ndarray, "colours 3"]:
    return np.array([list(bytes.fromhex(colour[1:])) for colour in colours], np.uint8).reshape(-1, 3)


def by_class(classes: Int[np.ndarray, " points"], colours: dict[int, str]) -> Colours:
    codes = sorted(colours)
    return to_rgb(colours[code] for code in codes)[np.searchsorted(codes, classes)]


HEIGHT = ("#30408f", "#2b83ba", "#4fbf9f", "#b5df6e", "#fde45c", "#f79646", "#e0443a")
CONFIDENCE = ("#c21ea8", "#ff3045", "#ff8a2b", "#f7d774", "#b9c6d2")


def by_value(values: Float[np.ndarray, " points"], ramp: tuple[str, ...]) -> Colours:
    """Values from 0 to 1 along a ramp; one that is not a number takes the low end."""
    stops = np.linspace(0, 1, len(ramp))
    values = np.nan_to_num(values)
    return np.stack([np.interp(values, stops, part) for part in to_rgb(ramp).T], axis=1).astype(np.uint8)


def by_sensor(channels: Mapping[str, np.ndarray]) -> Colours | None:
    """The scan's own colours, or else its intensity as grey. Many files have these fields and leave them at zero."""
    for names in (("red", "green", "blue"), ("intensity",) * 3):
        if all(name in channels for name in names):
            values = np.stack([channels[name] for name in names], axis=1).astype(np.float32)
            low, high = np.percentile(values[:: max(1, len(values) // 20_000)], [1, 99])
            if high > low:
                return np.interp(values, [low, high], [45, 255]).astype(np.uint8)
    return None


def by_features(parts: Sequence[Float[np.ndarray, "points width"]]) -> Colours:
    """The three leading principal components as two hues and lightness, so that like places look alike."""
    step = max(1, sum(map(len, parts)) // 20_000)
    sample = np.concatenate([part[::step] for part in parts]).astype(np.float64)
    centred = sample - sample.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, :-4:-1].astype(np.float32)
    low, high = np.percentile(sample @ axes, [2, 98], axis=0)
    leading = np.concatenate([part @ axes for part in parts])
    unit = np.clip((leading - low) / np.maximum(high - low, 1e-9), 0, 1) - 0.5
    mix = np.array([[0.62, 0.05, -0.62], [-0.38, 0.55, -0.30], [0.28, 0.28, 0.28]])
    return (255 * np.clip(0.6 + unit @ mix[: len(low)], 0.08, 1)).astype(np.uint8)
