"""Ways to classify a labelled scene from clicks, and the protocols that score them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from jaxtyping import Int
from sklearn.ensemble import RandomForestClassifier

import snapjax
from experiments.few_clicks.clicking import Rows, SimulatedPerson
from snapjax.datasets.labelled import LabelledScan
from snapjax.labelling import voting
from snapjax.labelling.examples import Examples
from snapjax.labelling.fitting import fit_head
from snapjax.labelling.head import Head
from snapjax.labelling.metrics import Calibration, Confusion
from snapjax.labelling.suggest import suggest
from snapjax.methods.scene.inputs import view_scene
from snapjax.methods.scene.settings import SceneConstants, SceneSettings
from snapjax.model import Model, Stages, pipeline
from snapjax.points import Chunk, Embedding, Points
from snapjax.survey.matching import copies_of

Scores = dict[str, float]
Answer = tuple[Int[np.ndarray, " points"], np.ndarray | None]
"""A class for every point, and a confidence if there is one."""
Classifier = Callable[[Rows, Rows], Answer]
"""From the clicked rows and their codes."""

ROUND = 5
"""Clicks a class at the start of a guided run, and in each round after it."""


@dataclass(frozen=True)
class Snapjax:
    model: Model
    stages: Stages
    names: Mapping[int, str] = field(default_factory=dict)
    corrects: bool = True

    @property
    def embedding(self) -> Embedding:
        return self.stages.embedding

    def changed(self, **changes: Any) -> "Snapjax":
        """With these fields of its embedding changed."""
        return replace(self, stages=self.stages._replace(embedding=replace(self.embedding, **changes)))

    def fit(self, rows: Rows, codes: Rows) -> Head:
        head = fit_head([Examples(self.embedding, rows, codes.astype(int))], self.names)
        return head if self.corrects else replace(head, corrections=head.corrections._replace(xyz=np.zeros((0, 3))))

    def apply(self, head: Head) -> Answer:
        return pipeline(self.model, self.stages, head).predicted

    def __call__(self, rows: Rows, codes: Rows) -> Answer:
        return self.apply(self.fit(rows, codes))


def learn(points: Points, settings: SceneSettings) -> Callable[[Points], Snapjax]:
    """Learn from these points. The result embeds any others."""
    model = snapjax.learn(points, **asdict(settings))
    return lambda others: Snapjax(model, pipeline(model, Chunk(others), None).computed())


def hand_made(learned: Snapjax) -> Embedding:
    """The same anchors with the encoder's own inputs as features, standardised: no network and no learning."""
    like, scene = learned.embedding, view_scene(learned.stages.pyramid, SceneConstants())
    view = scene[np.arange(len(scene))]
    sample = np.asarray(view.snapshots[::10])
    described = view.standardised(sample.mean(axis=0), sample.std(axis=0) + 0.02).snapshots.reshape(len(scene), -1)
    own = SceneConstants().own_weight * np.asarray(view.own)
    return replace(like, features=np.hstack([described / np.float32(np.sqrt(described.shape[1])), own]))


@dataclass(frozen=True)
class Forest:
    """A random forest on the embedding's features, with snapjax's smoothing."""

    embedding: Embedding

    def __call__(self, rows: Rows, codes: Rows) -> Answer:
        features, anchor_index = np.asarray(self.embedding.features), self.embedding.anchor_index
        forest = RandomForestClassifier(60, random_state=0, n_jobs=-1).fit(features[anchor_index[rows]], codes)
        votes = voting.smooth(forest.predict_proba(features).astype(np.float32) + 1e-3, self.embedding, 4)
        return forest.classes_[votes.argmax(axis=1)][anchor_index], None


def score(scan: LabelledScan, answer: Answer, clicked: Rows | None = None) -> Scores:
    """In percent, over the labelled points that were not clicked."""
    scored = scan.classes > 0
    if clicked is not None:
        scored[clicked] = False
    truth, predicted = scan.classes[scored], answer[0][scored]
    confusion = Confusion.of(truth, predicted)
    scores = {"miou": confusion.miou, "accuracy": confusion.accuracy, "mean_recall": confusion.mean_recall}
    if answer[1] is not None:
        scores["calibration_error"] = Calibration.of(answer[1][scored], truth == predicted).error
    return {name: 100 * float(value) for name, value in scores.items()}


def corrected(scan: LabelledScan, classifier: Classifier, person: SimulatedPerson, rounds: int) -> Iterator[Scores]:
    """The scores after each round of a person's clicks."""
    rows = person.first_clicks()
    for _ in range(rounds):
        scores, (classes, _) = trial(scan, classifier, rows)
        yield scores
        classes[rows] = scan.classes[rows]
        rows = np.union1d(rows, person.corrections(classes))


def trial(scan: LabelledScan, classifier: Classifier, rows: Rows) -> tuple[Scores, Answer]:
    """For snapjax, the scores also say whether its estimate of quality held."""
    if not isinstance(classifier, Snapjax):
        answer = classifier(rows, scan.classes[rows])
        return score(scan, answer, rows), answer
    head = classifier.fit(rows, scan.classes[rows])
    answer, (least, most) = classifier.apply(head), head.quality.accuracy
    return score(scan, answer, rows) | {"least_accuracy": least, "most_accuracy": most}, answer


def suggested_clicks(scan: LabelledScan, model: Snapjax, per_class: int, seed: int) -> Rows:
    """Answer `suggest` from the truth. A place with no true class is spent all the same."""
    asked = scan.clicks(ROUND, seed)
    batch = len(asked)
    for _ in range(per_class // ROUND - 1):
        known = asked[scan.classes[asked] > 0]
        places = suggest([model.embedding], model.fit(known, scan.classes[known]), scan.points.xyz[asked], batch)
        rows, found = copies_of(scan.points.xyz, places)
        asked = np.union1d(asked, rows[np.unique(found, return_index=True)[1]])
    return asked[scan.classes[asked] > 0]
