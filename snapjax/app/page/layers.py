"""The points that the page shows, in layers.

The *overview* is all of a survey that fits in memory, and an even draw from a larger one. The *detail* is every point
of a larger one in a square round the place that the user has zoomed in on.
"""

import itertools
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Bool, Float64, Int
from pykdtree.kdtree import KDTree

from snapjax.app import colours
from snapjax.app.framing import bounds, long_axis
from snapjax.app.page.placed import Spots
from snapjax.errors import SnapjaxError
from snapjax.geometry.voxels import point_spacing
from snapjax.io.frame import DEGREES
from snapjax.labelling.examples import chance
from snapjax.points import Points
from snapjax.survey import Survey
from snapjax.survey.boxes import EVERYWHERE, Box
from snapjax.survey.stores import Batch

THINNED = 1_000_000
"""The points in the overview of a larger survey. Each may need features of its own, which bounds this."""
DETAIL = 700_000
MOST_SHOWN = 16_000_000
"""However large a piece is. The page tells which point is under the pointer by a number of 24 bits."""
LARGEST_STROKE = 20_000_000

_numbers = itertools.count(1)


class Layer:
    """Its points are in the order of a hash of their positions. That is a shuffle, and the same for any tiling."""

    def __init__(self, batches: Sequence[Batch], box: Box) -> None:
        points = Points.join([batch.points for batch in batches])
        order = self.order(points.xyz)
        self.id, self.box, self.points = next(_numbers), box, points[order]
        self.spots = Spots(self.points.xyz)
        self.old_classes = np.concatenate([batch.classes for batch in batches])[order]
        self.arrays: dict[str, tuple[int, np.ndarray]] = {}
        """What the browser fetches, each with a stamp that changes when it does."""
        self.spacing = 1.0
        self.nearest: Int[np.ndarray, " points"] | None = None
        """For the detail, the nearest point of the overview."""

    @staticmethod
    def order(xyz: Float64[np.ndarray, "points 3"]) -> Int[np.ndarray, " points"]:
        return np.argsort(chance(xyz))

    @property
    def xyz(self) -> Float64[np.ndarray, "points 3"]:
        return self.points.xyz

    def show(self, name: str, array: np.ndarray | None) -> None:
        """With None, that array is taken away."""
        others = {other: each for other, each in self.arrays.items() if other != name}
        self.arrays = others if array is None else others | {name: (next(_numbers), array)}


class Layers:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._share = (MOST_SHOWN if survey.fits_in_memory else min(THINNED, survey.piece_points)) / max(
            survey.count, 1
        )
        self.is_thinned = self._share < 1
        batches = (batch for _, batch in survey.within(survey.tiles, EVERYWHERE) if len(batch))
        found = [batch[self.is_in_overview(batch.points.xyz)] if self.is_thinned else batch for batch in batches]
        if not any(map(len, found)):
            raise SnapjaxError(f"{survey.name}: has no points to label")
        self.overview = Layer(found, EVERYWHERE)
        self.detail: Layer | None = None
        self._replaced: Layer | None = None

        sample = self.overview.xyz[:200_000]
        low, high = bounds(sample)
        # The browser works in float32, which is only precise near zero.
        self.centre = (low + high) / 2
        self._heights = np.percentile(sample[:, 2], [0.5, 99.5]).tolist()
        self._detail_points = min(DETAIL, survey.piece_points // 2)
        self._prepare(self.overview, point_spacing(self.overview.xyz) if self.is_thinned else survey.spacing)
        self.scene: dict[str, Any] = {
            "count": survey.count,
            "isThinned": self.is_thinned,
            "detailPoints": self._detail_points,
            "centre": self.centre.tolist(),
            "size": (high - low).tolist(),
            "heading": long_axis(sample),
            "spacing": survey.spacing or 1,
            "heights": self._heights,
            "unit": survey.frame.across if survey.frame.centre is None else None,
            "decimals": 6 if survey.frame.across == DEGREES else 2,
        }

    @property
    def shown(self) -> list[Layer]:
        return [layer for layer in (self.overview, self.detail) if layer]

    def find(self, id: int) -> Layer:
        """The page may not yet have taken up the newest detail."""
        for layer in (*self.shown, self._replaced):
            if layer and layer.id == id:
                return layer
        raise SnapjaxError("The shown points have changed meanwhile. Do that again")

    def describe(self, layer: Layer) -> dict[str, Any]:
        box, stamps = layer.box, {name: stamp for name, (stamp, _) in layer.arrays.items()}
        square = (
            None if box is EVERYWHERE else [*((box.low + box.high) / 2 - self.centre[:2]), (box.high - box.low)[0] / 2]
        )
        return {"id": layer.id, "count": len(layer.xyz), "spacing": layer.spacing, "square": square, "stamps": stamps}

    def is_in_overview(self, xyz: Float64[np.ndarray, "points 3"]) -> Bool[np.ndarray, " points"]:
        return chance(xyz) < self._share if self.is_thinned else np.ones(len(xyz), bool)

    def read_detail(self, offset: Float64[np.ndarray, " 2"]) -> Layer:
        """The square round a place, given from the centre, that holds about as many points as the detail may."""
        middle = self.centre[:2] + offset
        distances = np.abs(self.overview.xyz[:, :2] - middle).max(axis=1)
        rank = min(int(self._detail_points * self._share), len(distances) - 1)
        box = Box(middle, middle).grown(np.partition(distances, rank)[rank] + 1e-3)
        layer = Layer([batch for _, batch in self._survey.within(self._survey.tiles, box) if len(batch)], box)
        self._prepare(layer, self._survey.spacing)
        # Until it has its own, each point takes the class of the nearest in the overview.
        layer.nearest = self._nearest_in_overview(layer.xyz)
        for name, axis in (("prediction", 1), ("features", 0)):
            if name in self.overview.arrays:
                layer.show(name, self.overview.arrays[name][1].take(layer.nearest, axis))
        return layer

    def set_detail(self, layer: Layer | None) -> None:
        self._replaced, self.detail = self.detail or self._replaced, layer

    def chosen_points(self, chosen: dict[Layer, Bool[np.ndarray, " points"]]) -> Float64[np.ndarray, "chosen 3"]:
        """The survey's points for the chosen ones. Outside the detail, one stands for all that are nearest to it."""
        parts = [layer.xyz[mask] for layer, mask in chosen.items() if layer is not self.overview or not self.is_thinned]
        if self.is_thinned and (mask := chosen.get(self.overview, np.zeros(0, bool))).any():
            if np.count_nonzero(mask) > LARGEST_STROKE * self._share:
                raise SnapjaxError(f"That is more than {LARGEST_STROKE:,} points. Take a smaller part at a time")
            parts += self._stood_for(mask, [layer.box for layer in chosen if layer is not self.overview])
        return np.concatenate([np.zeros((0, 3)), *parts])

    def _stood_for(self, mask: Bool[np.ndarray, " shown"], in_detail: list[Box]) -> Iterator[np.ndarray]:
        around = Box.around(self.overview.xyz[mask]).grown(4 * self.overview.spacing)
        for _, batch in self._survey.within(self._survey.tiles, around):
            xyz = batch.points.xyz
            for box in in_detail:
                xyz = xyz[~box.holds(xyz)]
            if len(xyz):
                yield xyz[mask[self._nearest_in_overview(xyz)]]

    def _nearest_in_overview(self, xyz: Float64[np.ndarray, "points 3"]) -> Int[np.ndarray, " points"]:
        return self._tree.query(np.ascontiguousarray(xyz))[1]

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.overview.xyz)

    def _prepare(self, layer: Layer, spacing: float) -> None:
        layer.spacing = spacing or 1
        layer.show("positions", (layer.xyz - self.centre).astype("<f4"))
        layer.show("height", np.interp(layer.xyz[:, 2], self._heights, [0, 255]).astype(np.uint8))
        if (recorded := colours.by_sensor(layer.points.channels)) is not None:
            layer.show("sensor", recorded)
