"""The pipeline: scan -> pieces -> learned features -> SVM -> votes -> a class for every point."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np

from snapjax import model_folder
from snapjax.errors import SnapjaxError
from snapjax.extractor import Extractor
from snapjax.io import ClassTable
from snapjax.labelling import voting
from snapjax.labelling.head import Examples, Head, fit_head
from snapjax.labelling.suggest import check_count, suggest
from snapjax.points import Embedding
from snapjax.progress import Progress, silent
from snapjax.survey import AnyLabels, Clicks, Prediction, Rules, Scans, Survey, place_labels
from snapjax.survey.features import Features, gather_features
from snapjax.survey.layout import Block
from snapjax.survey.matching import copies_of
from snapjax.survey.pieces import Piece, blocks, plots, sampled_plots
from snapjax.survey.results import Results
from snapjax.survey.tiles import Tile


@dataclass(eq=False)
class Model:
    """Features learned from a scan and, once it is fitted, the SVM head that names them."""

    extractor: Extractor
    head: Head | None = None
    clicks: Clicks | None = None

    def fit(
        self,
        scans: Scans,
        labels: AnyLabels,
        *,
        classes: ClassTable | str | Path | None = None,
        progress: Progress = silent,
    ) -> "Model":
        """Fit the head on labelled points of the scans. Nothing changes on disk until `save`."""
        survey = self.extractor.accept(scans, progress)
        clicks = place_labels(survey, labels, classes)
        places = survey.frame.to_metres(clicks.xyz)
        pieces = self.extractor.embed(survey, sampled_plots(survey, self.extractor.reach, places), progress)
        self.head, self.clicks = fit_head(_examples(pieces, places, clicks.codes)), clicks
        return self

    def predict(self, scans: Scans, rules: Rules | None = None, *, progress: Progress = silent) -> Prediction:
        """A class and a confidence for every row, file after file."""
        self.fitted()
        survey = self.extractor.accept(scans, progress)
        found: dict[Tile, Prediction] = {}
        for block in blocks(survey, self.extractor.reach):
            found |= self.predict_block(survey, block, rules or Rules(), progress).of
        classes, confidence = zip(*(found[tile] for tile in survey.tiles), strict=True)
        return Prediction(np.concatenate(classes), np.concatenate(confidence))

    def predict_block(self, survey: Survey, block: Block, rules: Rules, progress: Progress = silent) -> Results:
        head, clicks = self.fitted()
        results = Results(block.tiles, rules, head.codes.tolist(), survey.piece_points)
        places = survey.frame.to_metres(clicks.xyz)
        for piece, voted in self.extractor.embed(survey, block.plots, progress, partial(voting.votes, head)):
            codes, confidence = voting.winners(head, voting.smooth(voted.features, voted))
            anchors = voted.anchor_index[piece.own]
            results.add(piece, Prediction(codes[anchors], confidence[anchors]), places, clicks.codes)
            del piece, voted  # or they would still be in memory while the next are made
        return results

    def embed(self, scans: Scans, *, progress: Progress = silent) -> Features:
        """The learned features, for a classifier of your own."""
        survey = self.extractor.accept(scans, progress)
        return gather_features(survey, self.extractor.embed(survey, plots(survey, self.extractor.reach), progress))

    def suggest(
        self, scans: Scans, count: int = 30, labels: AnyLabels | None = None, *, progress: Progress = silent
    ) -> np.ndarray:
        """The points most worth labelling next, in the scans' own coordinates. `labels` are fitted for this alone."""
        check_count(count)  # before the long work
        survey = self.extractor.accept(scans, progress)
        head, clicks = self.head, self.clicks
        if labels is not None:
            clicks = place_labels(survey, labels, to_fit=False)
            head = Model(self.extractor).fit(survey, clicks, progress=progress).head if clicks.can_fit else None
        asked = survey.frame.to_metres(np.concatenate([clicks.xyz, clicks.blank])) if clicks else np.zeros((0, 3))
        pieces = self.extractor.embed(survey, sampled_plots(survey, self.extractor.reach, asked[:0]), progress)
        # Unlike a generator's loop, starmap lets go of each piece before the next is made.
        cores = starmap(lambda piece, embedding: (embedding, piece.own_anchors(embedding)), pieces)
        return survey.frame.to_file(suggest(cores, head, asked, count))

    def save(self, folder: str | Path) -> None:
        """To a new folder, or to this model's own, where a head that is replaced is kept."""
        model_folder.save_extractor(Path(folder), self.extractor)
        if self.head is not None:
            model_folder.save_head(Path(folder), self.extractor, *self.fitted())

    def __repr__(self) -> str:
        classes = f"classes {self.clicks.table.describe()}" if self.clicks else "not fitted"
        return f"<Model: {self.extractor.settings}, spacing {self.extractor.scales.spacing:.2g} m, {classes}>"

    def fitted(self) -> tuple[Head, Clicks]:
        if self.head is None or self.clicks is None:
            raise SnapjaxError("The model has no classes yet. Fit it, or give labels")
        return self.head, self.clicks


def load(folder: str | Path, *, encoder: Any = None) -> Model:
    """A saved model. One that was learned with your own Flax `encoder` needs it again."""
    extractor = model_folder.load_extractor(Path(folder), encoder)
    return Model(extractor, *model_folder.load_head(Path(folder), extractor))


def _examples(pieces: Iterable[tuple[Piece, Embedding]], places: np.ndarray, codes: np.ndarray) -> Iterator[Examples]:
    for piece, embedding in pieces:
        rows, clicks = copies_of(piece.points.xyz[piece.own], places)
        clicks, first_copy = np.unique(clicks, return_index=True)
        yield Examples(embedding, rows[first_copy], codes[clicks], piece.own_anchors(embedding))
        del piece, embedding
