"""From each released format to the next. A migration spells out its numbers, so later defaults cannot reach it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from snapjax.store.contents import Arrays, Description, digest_of, hash_with

FORMAT = 2


def stored_digest(saved: Description, weights: Arrays) -> str:
    """The digest as the model's own format defines it."""
    if saved["format"] == 1:
        return hash_with([saved["preset"], saved["settings"], saved["scales"], sorted(weights)], weights)
    return digest_of(saved, weights)


def migrate(saved: Description, weights: Arrays) -> tuple[Description, Arrays]:
    for old in range(saved["format"], FORMAT):
        saved, weights = _MIGRATIONS[old](saved, weights)
    return saved, weights


def _from_format_1(saved: Description, weights: Arrays) -> tuple[Description, Arrays]:
    """Format 1 left the constants to the code, and kept the channels' ranges among the weights."""
    settings, spacing = saved["settings"], saved["scales"]["spacing"]
    ranges = {name: values for name, values in weights.items() if name.startswith("quantiles/")}
    if saved["preset"] == "scene":
        anchor = min(3 * spacing, 0.3)
        sizes = [anchor, *(max(anchor, spacing / 1.5) * 2**level for level in range(1, 5))]
        ground_cell, neighbours = max(0.5, spacing), 16
        constants: Description = {"height_steps": [step / 2 for step in range(1, 13)], "detail_size": 1.5, "graph": 10}
        constants |= {"likeness": [0.7, 0.6], "widths": [192, 128], "own_weight": 0.15, "reach": 1.4}
    else:
        sizes = [settings["stride"] * (spacing * math.sqrt(settings["spread"] * settings["points"] / math.pi))]
        ground_cell, neighbours, constants = None, 1, {"widest": 8}
    grid = saved["scales"] | {"sizes": sizes, "ground_cell": ground_cell, "ground_layer": 0.1, "neighbours": neighbours}
    grid |= {"radius": 5.0, "quantiles": {name.partition("/")[2]: values.tolist() for name, values in ranges.items()}}
    grid["echoes"] = False
    weights = {name: values for name, values in weights.items() if name not in ranges}
    return saved | {"scales": grid, "constants": constants, "hyperparameters": {}, "pretrained": None}, weights


def migrate_head(arrays: Arrays, found: int) -> Arrays:
    return _head_from_format_1(arrays) if found == 1 else arrays


def _head_from_format_1(arrays: Arrays) -> Arrays:
    """SVMs alone. Their support vectors are the labels that count, and the signs of their coefficients tell of what."""
    old = {name.removeprefix("head/"): values for name, values in arrays.items() if name.startswith("head/")}
    codes, support, dual = old["codes"], old["support"], old["dual"]
    count, labels = len(codes), len(support)
    pair = np.abs(dual).argmax(axis=1)
    first, second = (side[pair] for side in np.triu_indices(count, 1))
    classes = np.where(dual[np.arange(labels), pair] > 0, first, second)
    head: dict[str, Any] = {f"svms.{name}": old[name] for name in ("support", "dual", "linear", "gamma")}
    head |= {"svms.bias": old["bias"] + old["shift"], "codes": codes, "columns": np.arange(count)}
    head |= {"make_up": np.array([[1] * count + [1e-37]], np.float32)}
    head |= {"bias": np.zeros(count, np.float32), "limits": np.zeros(0), "covered": np.zeros(0, int)}
    blend = {
        "prior": 1.0,
        "evidence": 1.0,
        "sharpness": 2.5,
        "floor": 0.0,
        "rounds": 4,
        "certainty": 1.0,
        "untaught": 1.0,
    }
    head |= {f"blend.{name}": value for name, value in blend.items()}
    for part, columns in (("corrections", count + 1), ("lifts", 1)):
        head |= {f"{part}.xyz": np.zeros((0, 3)), f"{part}.features": support[:0], f"{part}.radius": 1.0}
        head |= {f"{part}.pulls": np.zeros((0, columns), np.float32), f"{part}.gamma": old["gamma"]}
    head |= {"labels.xyz": np.full((labels, 3), np.nan), "labels.features": support, "labels.codes": codes[classes]}
    head |= {"labels.chances": np.ones((labels, 1), np.float32), "labels.heights": np.zeros(labels, np.float32)}
    head |= {"ground_by_point": False, "quality.errors": np.nan, "quality.untaught": 0.0}
    rest = {name: values for name, values in arrays.items() if not name.startswith("head/")}
    return (
        rest | {"clicks/listed": np.zeros(0, int)} | {f"head/{name}": np.asarray(each) for name, each in head.items()}
    )


_MIGRATIONS: dict[int, Callable[[Description, Arrays], tuple[Description, Arrays]]] = {1: _from_format_1}
