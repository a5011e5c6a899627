"""A linear SVM on frozen features, scored over random draws of the training labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float, Int
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.svm import SVC

from experiments.paper.budgets import BUDGETS
from experiments.paper.samples import Clouds
from experiments.paper.store import digest, remember
from experiments.paper.study import Stage, Study
from snapjax.labelling.metrics import Confusion

PENALTY = 0.01
"""The SVM's C, for standardised features. Chosen by cross-validation on Oakland's training snapshots."""
WHITENING_FLOOR = 50
"""Whitening evens out only the principal axes of more variance than this many features. Chosen by cross-validation
on ModelNet40's training shapes."""

Score = dict[str, Any]
Scores = dict[str, dict[int, Score]]
"""By method, and then by the percentage of labels."""

OURS, CONTRAST, UNTRAINED, SUPERVISED, MAJORITY = METHODS = (
    "ClusterNet (ours)",
    "ContrastNet alone",
    "untrained",
    "supervised DGCNN",
    "majority class",
)


def label_draws(count: int, share: int, draws: int) -> list[Int[np.ndarray, " labelled"]]:
    """Uniform draws of `share` percent of the rows, the same for every method. All labels make one draw."""
    size = max(1, count * share // 100)
    return [np.random.default_rng(draw).permutation(count)[:size] for draw in range(1 if share == 100 else draws)]


def whitened(
    train: Float[np.ndarray, "train width"], test: Float[np.ndarray, "test width"]
) -> tuple[Float[np.ndarray, "train width"], Float[np.ndarray, "test width"]]:
    """Standardised features with their strongest principal axes damped, in rows of one length.

    A few axes hold most of the variance, and an SVM with few labels would heed little else.
    """
    variances, axes = np.linalg.eigh(train.T @ train / len(train))
    damped, length = axes / np.sqrt(variances + WHITENING_FLOOR), train.shape[1] ** 0.5
    return length * normalize(train @ damped), length * normalize(test @ damped)


def svm_predictions(
    train: Float[np.ndarray, "train width"],
    labels: Int[np.ndarray, " train"],
    test: Float[np.ndarray, "test width"],
    draws: Sequence[Int[np.ndarray, " labelled"]],
    whiten: bool = False,
) -> Int[np.ndarray, "draws test"]:
    scaler = StandardScaler().fit(train)
    train, test = scaler.transform(train), scaler.transform(test)
    if whiten:
        train, test = whitened(train, test)

    def predict(rows: np.ndarray) -> np.ndarray:
        if np.ptp(labels[rows]) == 0:
            return np.full(len(test), labels[rows[0]])
        # One matrix product is many times quicker than libsvm's own linear kernel.
        svm = SVC(C=PENALTY, kernel="precomputed").fit(train[rows] @ train[rows].T, labels[rows])
        return svm.predict(test @ train[rows].T)

    return np.stack([predict(rows) for rows in draws])


def score(test: Clouds, predictions: Sequence[np.ndarray] | np.ndarray) -> Score:
    """Accuracy's mean and standard deviation over the draws, and each present class's recall, in percent."""
    confusions = [Confusion.of(test.labels, predicted) for predicted in predictions]
    accuracies, total = [100 * confusion.accuracy for confusion in confusions], sum(confusions, Confusion())
    present = zip(total.codes[total.counts > 0], total.recall[total.counts > 0], strict=True)
    return {
        "accuracy": round(float(np.mean(accuracies)), 2),
        "spread": round(float(np.std(accuracies, ddof=1)), 2) if len(accuracies) > 1 else None,
        "recall": {test.names[label]: round(100 * float(recall), 1) for label, recall in present},
    }


def svm_scores(study: Study, stage: Stage, test: Clouds, shares: Sequence[int]) -> dict[int, Score]:
    def predictions(share: int) -> np.ndarray:
        train, draws, whiten = study.train, _draws(study, share), study.size.whiten
        name = f"{stage.name}-svm-{digest(PENALTY, whiten, train.labels, test.points, *draws)}"
        return remember(
            study.run.cache, name, lambda _: svm_predictions(stage(train), train.labels, stage(test), draws, whiten)
        )

    return {share: score(test, predictions(share)) for share in shares}


def compare(study: Study, test: Clouds, shares: Sequence[int], supervised: Sequence[int]) -> Scores:
    """Every method at these percentages of labels. The supervised baseline is trained on the first draw only."""

    def majority(share: int) -> list[np.ndarray]:
        commonest = (np.bincount(study.train.labels[rows]).argmax() for rows in _draws(study, share))
        return [np.full(len(test.labels), label) for label in commonest]

    return {
        OURS: svm_scores(study, study.cluster, test, shares),
        UNTRAINED: svm_scores(study, study.untrained, test, shares),
        CONTRAST: svm_scores(study, study.contrast, test, shares),
        SUPERVISED: {
            share: score(test, [study.supervised(_draws(study, share)[0])(test).argmax(axis=1)])
            for share in shares
            if share in supervised
        },
        MAJORITY: {share: score(test, majority(share)) for share in shares},
    }


def _draws(study: Study, share: int) -> list[np.ndarray]:
    return label_draws(len(study.train.labels), share, BUDGETS[study.run.budget].label_draws)
