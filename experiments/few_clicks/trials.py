"""Ways to classify a labelled scene from clicks, and ways to place the clicks."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace

import numpy as np
from jaxtyping import Float64, Int
from sklearn.ensemble import RandomForestClassifier

import snapjax
from snapjax.datasets.labelled import LabelledScan
from snapjax.geometry.neighbours import nearest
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

Rows = Int[np.ndarray, " clicks"]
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

    @property
    def embedding(self) -> Embedding:
        return self.stages.embedding

    def with_embedding(self, embedding: Embedding) -> "Snapjax":
        return replace(self, stages=self.stages._replace(embedding=embedding))

    def fit(self, rows: Rows, codes: Rows) -> Head:
        return fit_head([Examples(self.embedding, rows, codes)], {})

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
    own = np.asarray(like.features)[:, -view.own.shape[1] :]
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


def score(scan: LabelledScan, answer: Answer, clicked: Rows | None = None) -> dict[str, float]:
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


def guided_clicks(scan: LabelledScan, model: Snapjax, budgets: tuple[int, ...], seed: int) -> dict[int, Rows]:
    """Answer `suggest` from the truth, up to each budget. A place with no true class is spent all the same."""
    asked, clicks = scan.clicks(ROUND, seed), {}
    batch, spent = len(asked), ROUND
    for budget in budgets:
        while spent < budget:
            rounds = 1 if spent < 30 else min(7, -(-(budget - spent) // ROUND))  # late answers come in larger batches
            known = asked[scan.classes[asked] > 0]
            head = model.fit(known, scan.classes[known])
            places: Float64[np.ndarray, "places 3"] = suggest(
                [model.embedding], head, scan.points.xyz[asked], batch * rounds
            )
            asked, spent = np.union1d(asked, nearest(scan.points.xyz, places, 1)[0]), spent + ROUND * rounds
        clicks[budget] = asked[scan.classes[asked] > 0]
    return clicks


def human_clicks(scan: LabelledScan, per_class: int, seed: int) -> dict[str, tuple[Rows, Rows]]:
    """About as many clicks as `scan.clicks` gives, with the habits that people have."""
    rng, rows = np.random.default_rng(seed), scan.clicks(per_class, seed)
    members = [np.flatnonzero(scan.classes == code) for code in scan.names]
    counts = rng.permutation(np.geomspace(1, 10, len(members)))
    counts = np.ceil(counts * per_class / counts.mean()).astype(int)
    unequal = np.concatenate([rng.permutation(m)[: min(n, len(m) // 2)] for m, n in zip(members, counts, strict=True)])

    gaps = np.linalg.norm(scan.points.xyz[:, :2] - scan.points.xyz[rng.integers(len(scan)), :2], axis=1)
    quarters = (m[gaps[m] <= np.quantile(gaps[m], 0.25)] for m in members)
    bunched = np.concatenate([rng.permutation(quarter)[:per_class] for quarter in quarters])

    codes = scan.classes[rows]
    for slip in rng.choice(len(rows), round(0.05 * len(rows)), replace=False):
        codes[slip] = rng.choice([code for code in scan.names if code != codes[slip]])
    return {
        "unequal, up to 10 to 1": (unequal, scan.classes[unequal]),
        "bunched in a quarter of each class": (bunched, scan.classes[bunched]),
        "5% wrong": (rows, codes),
    }
