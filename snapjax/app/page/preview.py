"""The features of the shown points, held in memory so that a click costs only the head and the votes."""

from itertools import pairwise

import numpy as np
from jaxtyping import Float32, Float64, Int

from snapjax.app import colours
from snapjax.app.page.display import Display
from snapjax.labelling.head import Examples, Head, fit_head
from snapjax.labelling.suggest import suggest
from snapjax.model import Model, pipeline
from snapjax.progress import Progress
from snapjax.survey import Survey
from snapjax.survey.chunks import plan_chunks


class Preview:
    """For a survey that fits in memory it gives what `classify` gives. For a larger one it votes with less."""

    def __init__(self, survey: Survey, model: Model, display: Display, progress: Progress) -> None:
        self._model, self._stages, found = model, [], []
        for chunk, stages in model.run(survey, plan_chunks(survey, model.margin), None, progress):
            rows = display.choose(chunk.points.xyz[chunk.own])
            if len(rows):
                found.append(chunk.points.xyz[rows])
                self._stages.append(stages.computed() if len(rows) == len(chunk.points) else stages.only(rows))
            del chunk, stages
        self._parts = [stages.embedding for stages in self._stages]
        self._rows = display.order(np.concatenate(found))
        """Each shown point's row among the points of all parts, end to end."""
        self._first_rows = np.cumsum([0, *map(len, found)])
        first_anchors = np.cumsum([0, *(len(part.anchors) for part in self._parts)])
        anchors = [part.anchor_index + first for part, first in zip(self._parts, first_anchors, strict=False)]
        self._anchors = np.concatenate(anchors)[self._rows]

    def feature_colours(self) -> colours.Colours:
        return colours.by_features([np.asarray(part.features) for part in self._parts])[self._anchors]

    def fit(self, points: Int[np.ndarray, " clicks"], codes: Int[np.ndarray, " clicks"]) -> Head:
        rows, examples = self._rows[points], []
        for part, (first, end) in zip(self._parts, pairwise(self._first_rows), strict=True):
            own = (rows >= first) & (rows < end)
            examples.append(Examples(part, rows[own] - first, codes[own]))
        return fit_head(examples)

    def classify(self, head: Head) -> tuple[Int[np.ndarray, " shown"], Float32[np.ndarray, " shown"]]:
        codes, confidence = zip(*(pipeline(self._model, each, head).predicted for each in self._stages), strict=True)
        return np.concatenate(codes)[self._rows], np.concatenate(confidence)[self._rows]

    def suggest(self, head: Head | None, asked: Float64[np.ndarray, "asked 3"]) -> Float64[np.ndarray, "one 3"]:
        return suggest(self._parts, head, asked, 1)
