"""What a model holds, and that as plain JSON and arrays in the present format."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, fields, is_dataclass
from functools import partial
from typing import Any

import numpy as np

from snapjax.geometry.grid import Grid
from snapjax.io import ClassTable
from snapjax.labelling.head import Head
from snapjax.labelling.standard import StandardHead
from snapjax.methods import PRESETS
from snapjax.methods.base import Learned, Variables
from snapjax.methods.extractor import Extractor
from snapjax.pretrained.network import Network
from snapjax.survey import Clicks
from snapjax.survey.tiles import array_digest

Description = dict[str, Any]
Arrays = dict[str, np.ndarray]

HISTORY = {"format", "snapjax", "digest", "learned_from", "units", "seconds", "curves"}
"""The keys of model.json on which no feature depends. The digest covers all the others."""


@dataclass(eq=False, repr=False)
class Contents:
    grid: Grid
    extractor: Extractor | None
    """What was learned on the scan, if anything."""
    learned_from: dict[str, str]
    """Each scan's name, by the digest of its contents."""
    units: str
    """The units in which those scans were read. Several are parted by semicolons."""
    network: Network | None = None
    """The pretrained weights under its features. The `paper` preset and models of format 1 have none."""
    head: Head | StandardHead | None = None
    clicks: Clicks | None = None

    @property
    def digest(self) -> str:
        """Equal for models that give equal features."""
        return digest_of(*pack(self))


def pack(model: Contents) -> tuple[Description, Arrays]:
    """The contents of model.json and of weights.npz."""
    own, network = model.extractor, model.network
    hyperparameters = describe_encoder(own and own.encoder) or {}
    description = {
        "scales": asdict(model.grid),
        "pretrained": network and network.description,
        "preset": own and own.settings.name,
        "settings": asdict(own.settings) if own else {},
        "constants": own.learned.constants if own else {},
        "encoder": hyperparameters.pop("class", None),
        "hyperparameters": hyperparameters,
        "learned_from": model.learned_from,
        "units": model.units,
        "seconds": own.learned.seconds if own else {},
        "curves": own.learned.curves if own else {},
    }
    weights = (own.learned.variables if own else {}) | {"pretrained": network.arrays if network else {}}
    return description, dict(sorted(_flatten(weights)))


def unpack(saved: Description, weights: Arrays, encoder: Any) -> Contents:
    variables, extractor, network = _nested(weights), None, None
    if saved["pretrained"]:
        network = Network(saved["pretrained"], dict(_flatten(variables.pop("pretrained"))))
    if saved["preset"]:
        learned = Learned(variables, _tuples(saved["constants"]), dict(saved["curves"]), dict(saved["seconds"]))
        extractor = Extractor(PRESETS[saved["preset"]](**saved["settings"]), learned, encoder)
    return Contents(Grid(**_tuples(saved["scales"])), extractor, dict(saved["learned_from"]), saved["units"], network)


def pack_head(head: Head, clicks: Clicks) -> Arrays:
    table = {"codes": list(clicks.table.names), "names": list(clicks.table.names.values())}
    places = {"xyz": clicks.xyz, "codes": clicks.codes, "blank": clicks.blank, "listed": np.array(clicks.listed, int)}
    return dict(_flatten({"head": head.arrays(), "clicks": places, "table": table}))


def unpack_head(arrays: Arrays) -> tuple[Head, Clicks]:
    saved = _nested(arrays)
    table = ClassTable(dict(zip(saved["table"]["codes"].tolist(), saved["table"]["names"].tolist(), strict=True)))
    listed = tuple(saved["clicks"].pop("listed").tolist())
    return Head.from_arrays(saved["head"]), Clicks(**saved["clicks"], table=table, listed=listed)


def digest_of(saved: Description, weights: Arrays) -> str:
    """Of what is stored, and so the same whatever later releases add to their classes."""
    return hash_with([{name: saved[name] for name in sorted(saved.keys() - HISTORY)}, sorted(weights)], weights)


def hash_with(description: object, weights: Arrays) -> str:
    text = np.frombuffer(json.dumps(description).encode(), np.uint8)
    return array_digest(text, *(weights[name] for name in sorted(weights)))


def describe_encoder(value: Any) -> Any:
    """A Flax module's class and hyperparameters, as JSON that is the same in every process."""
    if value is None or isinstance(value, bool | int | str):
        return value
    if is_dataclass(value) and not isinstance(value, type):
        names = [each.name for each in fields(value) if each.name not in ("parent", "name")]
        return {"class": type(value).__name__} | {name: describe_encoder(getattr(value, name)) for name in names}
    if isinstance(value, partial):
        return describe_encoder([value.func, value.args, value.keywords])
    if isinstance(value, Mapping):
        return {str(name): describe_encoder(item) for name, item in sorted(value.items())}
    if isinstance(value, list | tuple):
        return [describe_encoder(item) for item in value]
    if callable(value):
        return getattr(value, "__name__", type(value).__name__)
    if np.ndim(value):
        return array_digest(np.asarray(value))
    return type(value).__name__ if " at 0x" in str(value) else str(value)


def _flatten(variables: Variables, prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for name, value in variables.items():
        if hasattr(value, "items"):
            yield from _flatten(value, f"{prefix}{name}/")
        else:
            yield f"{prefix}{name}", np.asarray(value)


def _nested(arrays: Arrays) -> Variables:
    variables: Variables = {}
    for path, values in arrays.items():
        *parents, name = path.split("/")
        branch = variables
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[name] = values
    return variables


def _tuples(saved: Any) -> Any:
    if isinstance(saved, dict):
        return {name: _tuples(value) for name, value in saved.items()}
    return tuple(saved) if isinstance(saved, list) else saved
