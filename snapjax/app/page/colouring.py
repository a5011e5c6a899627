"""From the labels to the class that the page shows for each point, which is the one that saving would give it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from jaxtyping import Int, UInt8
from threadpoolctl import threadpool_limits

from snapjax.app.colours import class_colours
from snapjax.app.page.draft import Draft
from snapjax.app.page.layers import Layer
from snapjax.app.page.placed import Placed
from snapjax.app.page.preview import Preview
from snapjax.io import UNKNOWN
from snapjax.io.limits import MAX_CLASSES, MAX_CODE
from snapjax.labelling.head import Head
from snapjax.labelling.standard import StandardHead
from snapjax.points import Prediction
from snapjax.survey import Rules

NO_CLASS = 255
"""The id of a point that has no class yet. Those from `MAX_CLASSES` up are of classes that are not listed."""


@dataclass(frozen=True)
class Colouring:
    head: Head | StandardHead | None = None
    predictions: dict[Layer, UInt8[np.ndarray, "2 points"]] = field(default_factory=dict)
    """A row of class ids and a row of confidences. There are none while nothing tells the classes."""
    shares: dict[int, float] = field(default_factory=dict)
    """Of the overview's points, by id."""
    others: list[dict[str, Any]] = field(default_factory=list)
    """The classes that points have and the list has not, such as those that the scan keeps."""


def colour(placed: Placed, layers: list[Layer], preview: Preview | None, rules: Rules) -> Colouring:
    """The first of the `layers` is the overview."""
    # The products are small, and BLAS's threads spin for seconds while the browser has one of their cores.
    with threadpool_limits(1, "blas"):
        head = preview.fit(placed) if preview else None
        if head is None and not placed.draft.edits.strokes:
            return Colouring()
        found: dict[Layer, Prediction] = {}
        for layer in layers:
            if preview and head and (embedded := preview.embedded(layer)):
                found[layer] = preview.classify(embedded, head)
                rules.apply(found[layer], layer.old_classes, head.taught)
            elif layer.nearest is not None:
                found[layer] = Prediction(*(values[layer.nearest] for values in found[layers[0]]))
            else:
                found[layer] = Prediction(np.full(len(layer.xyz), UNKNOWN), np.zeros(len(layer.xyz), np.float32))
            given = placed.codes_on(layer.spots)
            rows = np.flatnonzero(given != UNKNOWN)
            found[layer].classes[rows], found[layer].confidence[rows] = given[rows], 1

    ids, others = _ids(placed.draft, [each.classes for each in found.values()])
    packed = {
        layer: np.stack([ids[codes], (255 * sure + 0.5).astype(np.uint8)]) for layer, (codes, sure) in found.items()
    }
    shares = np.bincount(packed[layers[0]][0], minlength=NO_CLASS) / len(layers[0].xyz)
    return Colouring(head, packed, dict(enumerate(shares.tolist())), others)


def _ids(
    draft: Draft, classes: list[Int[np.ndarray, " points"]]
) -> tuple[UInt8[np.ndarray, " codes"], list[dict[str, Any]]]:
    """The id for each code, with `UNKNOWN`'s last, and a description of the classes that are not listed."""
    table, is_present = draft.clicks.table, np.zeros(MAX_CODE + 2, bool)
    for codes in classes:
        is_present[codes] = True
    unlisted = [code for code in np.flatnonzero(is_present[:-1]).tolist() if code not in draft.by_code]
    palette = class_colours({code: table.name(code) for code in unlisted}, table.colours)
    others = [
        {"id": id, "code": code, "name": table.name(code), "colour": palette[code]}
        for id, code in zip(range(MAX_CLASSES, NO_CLASS), unlisted, strict=False)
    ]
    ids = np.full(len(is_present), NO_CLASS, np.uint8)
    for each in [*others, *(listed._asdict() for listed in draft.edits.classes)]:
        ids[int(each["code"])] = each["id"]
    return ids, others
