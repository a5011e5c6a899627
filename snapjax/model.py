"""The pipeline, and the verbs that run it on a survey. docs/architecture.md defines the words."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from jaxtyping import Int

from snapjax.errors import SnapjaxError
from snapjax.geometry.channels import conform, lacking
from snapjax.geometry.grid import Grid, standard_grid
from snapjax.geometry.noise import HIGH_NOISE
from snapjax.geometry.pyramid import Pyramid, build_pyramid
from snapjax.io import ClassTable
from snapjax.labelling.examples import Examples
from snapjax.labelling.fitting import fit_head
from snapjax.labelling.head import Head
from snapjax.labelling.layers import Votes, check_heights, check_layers, to_points
from snapjax.labelling.probabilities import Probabilities, at_points, possible_codes
from snapjax.labelling.standard import StandardHead
from snapjax.labelling.suggest import check_count, suggest
from snapjax.labelling.voting import featureless, smooth, vote
from snapjax.points import Chunk, Embedding, Known, Margin, Points, Prediction
from snapjax.pretrained.network import Network
from snapjax.pretrained.recognition import recognise, reground, warm_up
from snapjax.progress import Progress, part_of, silent
from snapjax.store import folder as model_folder
from snapjax.store.contents import Contents
from snapjax.store.weights import Weights, load_network
from snapjax.survey import AnyLabels, Clicks, Rules, Scans, Survey
from snapjax.survey.adding import add_labels, place_beside
from snapjax.survey.chunks import SurveyChunk, plan_blocks, plan_chunks, plans_round, read_chunk, sampled_plans
from snapjax.survey.clicks import find_table
from snapjax.survey.features import Features, gather_features
from snapjax.survey.layout import Block, ChunkPlan
from snapjax.survey.matching import copies_of
from snapjax.survey.results import Results
from snapjax.survey.tiles import Tile

log = logging.getLogger(__name__)

SPARSEST = 4
"""A scan whose spacing is more than this many times the model's is refused."""
FEWEST_TO_JUDGE = 1000
"""The spacing of fewer points than this says little."""
WORTH_WARMING = 100_000
"""With fewer points, the ground is found before JAX is loaded."""


def pipeline(
    model: "Model", chunk: "Chunk | Perceived | Stages", head: Head | StandardHead | None, progress: Progress = silent
) -> "Stages":
    """From a chunk's points to their classes. `learn` has made the model's grid and extractor, and `fit` the head.

    Args:
        chunk: The points or, to save the work, what `perceive` or an earlier call made of them.
        head: With None, it stops at the features.

    Returns:
        The pyramid, the features of its anchors, and a class and a confidence for each of the chunk's own points.
    """
    if isinstance(chunk, Stages):
        pyramid, embedding = chunk.pyramid, chunk.embedding
    else:
        pyramid, known = perceive(chunk, model.grid, model.network) if isinstance(chunk, Chunk) else chunk
        embedding = model.extractor(pyramid, progress) if model.extractor else featureless(pyramid)  # the scan's own
        embedding = embedding.beside(known) if known else embedding
        voxel = max(model.grid.sizes[0], model.grid.spacing)
        embedding = replace(embedding, heights=pyramid.heights[pyramid.chunk.own], voxel=voxel)
    if head is None:
        return Stages(pyramid, embedding)
    if isinstance(head, StandardHead):  # no labels: the network's own classes
        votes = head.votes(embedding)
        return Stages(pyramid, embedding, to_points(votes, head.codes, pyramid, head.vegetation_heights), votes)
    votes = smooth(vote(head, embedding), embedding, head.blend.rounds)  # prior, SVMs and corrections, over neighbours
    return Stages(pyramid, embedding, head.to_points(votes, pyramid), votes)


def perceive(chunk: Chunk, grid: Grid, network: Network | None) -> "Perceived":
    """The pipeline's first steps, which need nothing from the scan but its grid. Learning starts from here too."""
    meanwhile = partial(warm_up, network) if network and len(chunk.points) > WORTH_WARMING else None
    pyramid = build_pyramid(chunk, grid, meanwhile)  # noise, ground, voxels, neighbours, shapes
    if network is None:
        return Perceived(pyramid, None)
    known = recognise(network, pyramid)  # features, and a probability for each kind of thing
    return Perceived(reground(pyramid, known), known)  # heights above the ground that it found


class Perceived(NamedTuple):
    pyramid: Pyramid
    known: Known | None


class Stages(NamedTuple):
    """What the pipeline made of one chunk."""

    pyramid: Pyramid
    embedding: Embedding
    prediction: Prediction | None = None
    votes: Votes | None = None

    @property
    def predicted(self) -> Prediction:
        assert self.prediction is not None, "the pipeline was given no head"
        return self.prediction

    def computed(self) -> "Stages":
        """With the features in memory, for a caller that will try many heads."""
        return self._replace(embedding=self.embedding.computed())

    def only(self, rows: Int[np.ndarray, " kept"]) -> "Stages":
        """As little as a head needs to classify some of the own points. An anchor stands in for lost neighbours."""
        pyramid, embedding = self.pyramid, self.embedding
        index = pyramid.anchor_index[rows]
        kept, first = np.unique(index, return_index=True)
        kept, first = kept[kept >= 0], first[kept >= 0]
        number = np.full(len(embedding.anchors) + 1, -1, np.int32)
        number[kept] = np.arange(len(kept))
        neighbours, index = number[embedding.neighbours[kept]], number[index]
        neighbours = np.where(neighbours < 0, number[kept, None], neighbours)
        affinity, chances = (None if each is None else each[kept] for each in (embedding.affinity, embedding.chances))
        xyz, heights, noise = pyramid.xyz[rows], pyramid.heights[rows], pyramid.noise[rows]
        few = Pyramid(pyramid.grid, Chunk(pyramid.chunk.points[rows]), xyz, heights, [], first, index, noise)
        held = few.anchors, embedding.features[kept], index, neighbours, affinity, chances, heights
        return Stages(few, Embedding(*held, embedding.voxel))


class _Memory:
    """The stages of the last survey that was one chunk. They serve the next verb, and are not sent to workers."""

    def __init__(self) -> None:
        self.stages: Perceived | Stages | None = None
        self.noted: set[str] = set()
        """What the user has been told, since a job accepts its survey more than once."""

    def recall(self, chunk: Chunk) -> Perceived | Stages | None:
        if self.stages and not (_is_whole(chunk) and _equal(self.stages.pyramid.chunk.points, chunk.points)):
            self.stages = None
        return self.stages

    def __reduce__(self) -> tuple[type, tuple]:
        return _Memory, ()


@dataclass(eq=False, repr=False)
class Model(Contents):
    """Features learned from a scan and, once it is fitted, the SVM head that names them.

    Each verb takes `scans`: a file, a folder of tiles, positions (points, 3) in metres, `Points`, a list of one kind
    or a `Survey`. It calls `progress` with a stage's name, the work done and the work in all.
    """

    _memory: _Memory = field(default_factory=_Memory)

    def fit(
        self,
        scans: Scans,
        labels: AnyLabels,
        *,
        classes: ClassTable | str | Path | None = None,
        afresh: bool = False,
        vegetation_heights: Sequence[float] | None = None,
        progress: Progress = silent,
    ) -> "Model":
        """Add labelled points of the scans to those that the model has, fit its head, and return this model.

        Nothing changes on disk until `save`.

        Args:
            labels: Files as `--labels` takes them, `(xyz, classes)`, or a code for each point with 0 for none.
            classes: The code of each class name, as a table or its CSV file.
            afresh: Drop the labels that the model has.
            vegetation_heights: Where classes 3 and 4 end, in metres. By default, where the labels put it.
        """
        heights = None if vegetation_heights is None else check_heights(vegetation_heights)
        survey, old = self.accept(scans, progress), None if afresh else self.earlier_labels
        new = place_beside(survey, labels, classes, old)
        clicks, earlier = new, None
        if old and isinstance(self.head, Head):
            clicks, earlier = add_labels(survey, new, old, self.head.labels, self.grid.sizes[0])
        if heights:
            check_layers(clicks.names)
        teaching = slice(None) if new.teaches is None else new.teaches
        places, codes = survey.frame.to_metres(new.xyz[teaching]), new.codes[teaching]

        def examples(chunk: Chunk, stages: Stages) -> Examples:
            rows, found = copies_of(chunk.points.xyz[chunk.own], places)
            found, first_copy = np.unique(found, return_index=True)
            return Examples(stages.embedding, rows[first_copy], codes[found])

        # Unlike a generator's loop, starmap lets go of each chunk before the next is made.
        chunks = self.run(survey, plans_round(survey, self.margin, places), None, progress)
        self.head = fit_head(starmap(examples, chunks), clicks.names, earlier, heights, clicks.listed)
        self.clicks = clicks
        return self

    @property
    def earlier_labels(self) -> Clicks | None:
        """Those that `fit` adds to."""
        return self.clicks if isinstance(self.head, Head) else None

    def predict(self, scans: Scans, rules: Rules | None = None, *, progress: Progress = silent) -> Prediction:
        """Classify the scans. `rules` say which points keep the class that they have.

        Returns:
            `classes` and `confidence`, each of shape (points,), file after file.
        """
        self.fitted()
        survey = self.accept(scans, progress)
        found: dict[Tile, Prediction] = {}
        for block in plan_blocks(survey, self.margin):
            found |= self.predict_block(survey, block, rules or Rules(), progress).of
        classes, confidence = zip(*(found[tile] for tile in survey.tiles), strict=True)
        return Prediction(np.concatenate(classes), np.concatenate(confidence))

    def probabilities(self, scans: Scans, *, progress: Progress = silent) -> Probabilities:
        """The model's own opinion of each point, in which no rule and no label on that point has a say.

        Returns:
            `codes` (classes,), and `probabilities` (points, classes), file after file. A row that is withheld, is
            marked as noise or has no position holds NaN.
        """
        (head, _), survey = self.fitted(), self.accept(scans, progress)
        codes, first = possible_codes(head), survey.first_rows
        found = np.full((survey.count, len(codes)), np.nan, np.float32)
        for chunk, stages in self.run(survey, plan_chunks(survey, self.margin), head, progress):
            assert stages.votes is not None
            rows = np.concatenate([first[tile] + rows for tile, rows in chunk.sources])
            found[rows] = at_points(head, stages.votes, stages.pyramid)
            del chunk, stages
        return Probabilities(codes, found)

    def predict_block(
        self, survey: Survey, block: Block, rules: Rules, progress: Progress = silent, heights: bool = False
    ) -> Results:
        head, clicks = self.fitted()
        results = Results(block.tiles, rules, head.taught, survey.piece_points)
        places = survey.frame.to_metres(clicks.xyz)
        for chunk, stages in self.run(survey, block.plans, head, progress):
            results.add(chunk, stages.predicted, places, clicks.codes)
            if heights:
                results.add_heights(chunk, stages.pyramid)
            del chunk, stages  # or they would still be in memory while the next are made
        return results

    def embed(self, scans: Scans, *, progress: Progress = silent) -> Features:
        """The learned features of the scans, for a classifier of your own.

        Returns:
            `anchors` (anchors, 3), `features` (anchors, width) and each point's `anchor_index` (points,).
        """
        survey = self.accept(scans, progress)
        chunks = self.run(survey, plan_chunks(survey, self.margin), None, progress)
        return gather_features(survey, starmap(lambda chunk, stages: (chunk, stages.embedding), chunks))

    def suggest(
        self, scans: Scans, count: int = 30, labels: AnyLabels | None = None, *, progress: Progress = silent
    ) -> np.ndarray:
        """The points most worth labelling next. `labels`, if given, are added to the model's for this alone.

        Returns:
            Up to `count` positions (count, 3) in the scans' own coordinates, the most useful first.
        """
        check_count(count)  # before the long work
        survey = self.accept(scans, progress)
        head, clicks = self.head if isinstance(self.head, Head) else None, self.clicks
        if labels is not None:
            clicks = place_beside(survey, labels, None, self.earlier_labels, to_fit=False)
            if clicks.can_fit or (head and clicks.classes):
                fitted, clicks = replace(self).fit(survey, clicks, progress=progress).fitted()
                head = cast(Head, fitted)
        asked = survey.frame.to_metres(np.concatenate([clicks.xyz, clicks.blank])) if clicks else np.zeros((0, 3))
        chunks = self.run(survey, sampled_plans(survey, self.margin), None, progress)
        return survey.frame.to_file(suggest(starmap(lambda _, stages: stages.embedding, chunks), head, asked, count))

    def save(self, folder: str | Path) -> None:
        """Write to a new `folder`, or to this model's own, where a head that is replaced is kept."""
        model_folder.save(Path(folder), self)

    def run(
        self, survey: Survey, plans: Sequence[ChunkPlan], head: Head | StandardHead | None, progress: Progress = silent
    ) -> Iterator[tuple[SurveyChunk, Stages]]:
        """The pipeline on one chunk at a time."""
        for index, plan in enumerate(plans):
            chunk = read_chunk(survey, plan, self.margin, self._conform)
            report = part_of(progress, "features", index, len(plans))
            stages = pipeline(self, self._memory.recall(chunk) or chunk, head, report)
            if head is None and _is_whole(chunk):
                # An accelerator makes the features again, so that they need not leave it.
                self._memory.stages = stages = stages if stages.embedding.device_features else stages.computed()
            yield chunk, stages
            del chunk, stages
            report("features", 1, 1)  # the network alone reports nothing
        progress("features", 1, 1)

    def remember(self, perceived: Perceived) -> None:
        """Keep what learning made of a whole scan, in case the next verb is given the same one."""
        self._memory.stages = perceived

    @property
    def margin(self) -> Margin:
        return self.grid.margin(max(part.reach(self.grid) for part in (self.extractor, self.network) if part))

    def accept(self, scans: Scans, progress: Progress = silent) -> Survey:
        """The scans as a survey, once they are known to suit this model."""
        survey = Survey.of(scans).including(self.grid.channels).read(progress)
        self.check_channels(survey, estimate=not self.extractor or self.extractor.estimates_channels)
        is_known = [tile.digest in self.learned_from for tile in survey.tiles]
        if survey.frame.describe() not in self.units.split("; ") and any(is_known):
            raise SnapjaxError(
                f"{survey.name}: is being read in {survey.frame.describe()}, but the model learned from it in "
                f"{self.units}. Give the same --units, --z-units and --up"
            )
        if not all(is_known) and survey.count >= FEWEST_TO_JUDGE and survey.spacing > SPARSEST * self.grid.spacing:
            raise SnapjaxError(
                f"{survey.name}: is too sparse for this model. Its points are {survey.spacing:.2g} m apart, and the "
                f"model learned from points {self.grid.spacing:.2g} m apart. Check the units, or learn from this scan"
            )
        return survey

    def fitted(self) -> tuple[Head | StandardHead, Clicks]:
        if self.head is None or self.clicks is None:
            raise SnapjaxError("The model has no classes yet. Fit it, or give labels")
        return self.head, self.clicks

    def unfitted(self) -> "Model":
        """A copy with no head, which shares this model's weights and what it remembers."""
        return replace(self, head=None, clicks=None)

    def __repr__(self) -> str:
        classes = f"classes {self.clicks.table.describe()}" if self.clicks else "not fitted"
        features = self.extractor.settings if self.extractor else "pretrained"
        return f"<Model: {features}, spacing {self.grid.spacing:.2g} m, {classes}>"

    def check_channels(self, survey: Survey, *, estimate: bool) -> None:
        """Note the tiles that lack a channel which the model reads, or if it may not `estimate` one, refuse them."""

        def check(tile: Tile) -> None:
            if tile.outline.usable and (lacked := ", ".join(lacking(tile.outline.ranges, self.grid.channels))):
                fault = f"{tile.name}: has no {lacked} that varies, which this model reads"
                if not estimate:
                    raise SnapjaxError(f"{fault}. Learn a model from this scan")
                if fault not in self._memory.noted:
                    log.warning(
                        "%s. That is estimated from the rest; a model learned from this scan does better.", fault
                    )
                self._memory.noted.add(fault)

        survey.require(check)

    def _conform(self, tile: Tile, points: Points) -> Points:
        return conform(points, tile.outline.ranges, self.grid.channels, self.grid.quantiles)


def pretrained_model(
    scans: Scans,
    *,
    find: Sequence[str] | str = (),
    vegetation_heights: Sequence[float] | None = None,
    weights: Weights = None,
    progress: Progress = silent,
) -> Model:
    """The pretrained network alone, set to these scans' spacing. It predicts the standard classes with no labels.

    Args:
        find: More things to tell apart, such as "vehicle", "pole" and "fence".
        vegetation_heights: Where low and medium vegetation end, in metres. By default 0.5 and 1.5.
        weights: A file from `python -m experiments.pretrain`. By default, the shipped weights.

    >>> from snapjax.datasets.street import simulated_street
    >>> xyz = simulated_street(6000).points.xyz
    >>> classes, confidence = pretrained_model(xyz, find="vehicle").predict(xyz)
    >>> {2, 5, 6, 64} <= set(classes.tolist())
    True
    """
    head, network = StandardHead.finding(find, check_heights(vegetation_heights)), load_network(weights)
    survey, nowhere = Survey.of(scans).read(progress), np.zeros((0, 3))
    table, taken = find_table(survey) or ClassTable(), {code for tile in survey.tiles for code in tile.outline.classes}
    head = head.numbered(table.names, taken)
    own = {code: name for code, name in table.names.items() if code in taken and code not in head.taught}
    table = ClassTable(own | head.names).including([*head.codes, *head.taught, HIGH_NOISE])
    grid, clicks = standard_grid(survey.samples()), Clicks(nowhere, np.zeros(0, np.int32), nowhere, table)
    return Model(grid, None, survey.names, survey.frame.describe(), network, head, clicks)


def load(folder: str | Path, *, encoder: Any = None) -> Model:
    """The model that is saved in `folder`. One that was learned with your own Flax `encoder` needs it again."""
    model = load_unfitted(Path(folder), encoder)
    model.head, model.clicks = model_folder.load_head(Path(folder))
    return model


def load_unfitted(folder: Path, encoder: Any = None) -> Model:
    return Model(**vars(model_folder.load_features(folder, encoder)))


def _is_whole(chunk: Chunk) -> bool:
    return not (chunk.margin or len(chunk.far))


def _equal(one: Points, other: Points) -> bool:
    return one is other or (
        np.array_equal(one.xyz, other.xyz)
        and one.channels.keys() == other.channels.keys()
        and all(np.array_equal(values, other.channels[name], equal_nan=True) for name, values in one.channels.items())
    )
