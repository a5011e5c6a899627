"""From each released format to the next. A migration spells out its numbers, so later defaults cannot reach it."""

import math
from collections.abc import Callable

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


_MIGRATIONS: dict[int, Callable[[Description, Arrays], tuple[Description, Arrays]]] = {1: _from_format_1}
