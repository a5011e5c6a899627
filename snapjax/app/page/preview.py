"""The features of the shown points, held in memory so that a label costs only the head and the votes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from jaxtyping import Bool, Float64, Int

from snapjax.app import colours
from snapjax.app.page.layers import Layer, Layers
from snapjax.app.page.placed import Placed, Spots
from snapjax.io import UNKNOWN
from snapjax.labelling.examples import Examples
from snapjax.labelling.fitting import fit_head, head_classes
from snapjax.labelling.head import Head
from snapjax.labelling.standard import StandardHead
from snapjax.labelling.suggest import suggest
from snapjax.model import Model, Stages, pipeline
from snapjax.points import Prediction
from snapjax.progress import Progress, silent
from snapjax.survey import Survey
from snapjax.survey.chunks import plan_chunks
from snapjax.survey.layout import ChunkPlan
from snapjax.survey.matching import copies_of


@dataclass(frozen=True)
class Embedded:
    """A layer's points, in the parts that went through the pipeline together."""

    layer: Layer
    parts: list[Stages]
    points: list[Int[np.ndarray, " own"]]
    """The numbers in the layer of each part's own points."""

    @staticmethod
    def of(layer: Layer, parts: list[Stages]) -> "Embedded":
        own = [_own_xyz(part) for part in parts]
        numbers = np.empty(len(layer.xyz), np.int64)
        numbers[layer.order(np.concatenate(own))] = np.arange(len(numbers))
        return Embedded(layer, parts, [numbers[a:b] for a, b in pairwise(np.cumsum([0, *map(len, own)]))])

    def gather(self, values: Sequence[np.ndarray]) -> np.ndarray:
        """From an array for each part's own points to one for the layer's."""
        joined = np.empty((len(self.layer.xyz), *values[0].shape[1:]), values[0].dtype)
        for points, part in zip(self.points, values, strict=True):
            joined[points] = part
        return joined


class Preview:
    """It gives what `classify` gives, except in the overview of a large survey, which votes among fewer points."""

    def __init__(self, survey: Survey, model: Model, layers: Layers, placed: Placed, progress: Progress) -> None:
        self._survey, self._model, self._layers = survey, model, layers
        self._unshown: list[tuple[Spots, Stages]] = []
        """Labelled points that the overview lacks. They go on teaching when the detail has moved elsewhere."""
        self.detail: Embedded | None = None
        self.tried: Layer | None = None
        """The last detail that was taken up."""
        parts = []
        for chunk, stages in model.run(survey, plan_chunks(survey, model.margin), None, progress):
            rows = np.flatnonzero(layers.is_in_overview(chunk.points.xyz[chunk.own]))
            if len(rows):
                parts.append(stages.computed() if len(rows) == len(chunk.points) else stages.only(rows))
            self._hold_unshown(stages, placed)
            del chunk, stages
        self.overview = Embedded.of(layers.overview, parts)

    def embed_detail(self, layer: Layer) -> None:
        self.tried, plans = layer, []
        for scene in self._survey.scenes:
            tiles = tuple({tile: None for tile, batch in self._survey.within(scene, layer.box) if len(batch)})
            if tiles:
                plans.append(ChunkPlan(tiles, tuple(tile for tile in scene if tile not in tiles), layer.box))
        self.detail = Embedded.of(
            layer, [each.computed() for _, each in self._model.run(self._survey, plans, None, silent)]
        )

    def embedded(self, layer: Layer) -> Embedded | None:
        return next((each for each in (self.overview, self.detail) if each and each.layer is layer), None)

    def feature_colours(self) -> colours.Colours:
        embeddings = [part.embedding for part in self.overview.parts]
        joined = colours.by_features([np.asarray(each.features) for each in embeddings])
        parts = np.split(joined, np.cumsum([len(each.anchors) for each in embeddings])[:-1])
        return self.overview.gather([part[each.anchor_index] for part, each in zip(parts, embeddings, strict=True)])

    def fit(self, placed: Placed) -> Head | StandardHead | None:
        """As saving does."""
        draft, old = placed.draft, self._model.head
        if isinstance(old, Head) and not draft.labelled:
            return old
        if draft.is_standard and self._model.network:
            return StandardHead()
        for part in self.detail.parts if self.detail else ():
            self._hold_unshown(part, placed)
        examples, earlier = list(self._examples(placed)), old.labels if isinstance(old, Head) else None
        labelled = {*(earlier.codes.tolist() if earlier else ())}
        for each in examples:
            labelled.update(each.codes[each.embedding.anchor_index[each.rows] >= 0].tolist())
        names = {code: draft.clicks.table.name(code) for code in sorted({*draft.by_code, *labelled})}
        if len(head_classes(labelled, names, bool(self._model.network))) < 2:
            return None
        return fit_head(examples, names, earlier, listed=draft.by_code.keys())

    def classify(self, embedded: Embedded, head: Head | StandardHead) -> Prediction:
        classes, confidence = zip(
            *(pipeline(self._model, part, head).predicted for part in embedded.parts), strict=True
        )
        return Prediction(embedded.gather(classes), embedded.gather(confidence))

    def suggest(
        self,
        head: Head | StandardHead | None,
        asked: Float64[np.ndarray, "asked 3"],
        is_visible: Bool[np.ndarray, " shown"],
    ) -> int | None:
        """The number of a visible point of the overview."""
        parts = zip(self.overview.parts, self.overview.points, strict=True)
        seen = (
            part if is_visible[points].all() else part.only(np.flatnonzero(is_visible[points]))
            for part, points in parts
            if is_visible[points].any()
        )
        found = suggest((part.embedding for part in seen), head if isinstance(head, Head) else None, asked, 1)
        rows = copies_of(self._layers.overview.xyz, found)[0]
        return int(rows[0]) if len(rows) else None

    def _examples(self, placed: Placed) -> Iterator[Examples]:
        shown = placed.codes_on(self.overview.layer.spots, teaching=True)
        labelled = [
            (part, shown[points]) for part, points in zip(self.overview.parts, self.overview.points, strict=True)
        ]
        for part, codes in labelled + [(part, placed.codes_on(spots, teaching=True)) for spots, part in self._unshown]:
            rows = np.flatnonzero(codes != UNKNOWN)
            yield Examples(part.embedding, rows, codes[rows])

    def _hold_unshown(self, stages: Stages, placed: Placed) -> None:
        places = placed.sample()
        is_lacking = ~self._layers.is_in_overview(places)
        for spots, _ in self._unshown:
            is_lacking[copies_of(places, spots.xyz)[0]] = False
        if is_lacking.any() and len(rows := copies_of(_own_xyz(stages), places[is_lacking])[0]):
            self._unshown.append((Spots(_own_xyz(stages)[rows]), stages.only(rows)))


def _own_xyz(stages: Stages) -> Float64[np.ndarray, "own 3"]:
    return stages.pyramid.chunk.points.xyz[stages.pyramid.chunk.own]
