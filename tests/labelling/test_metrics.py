import json

import numpy as np
import pytest
from sklearn import metrics

from snapjax.labelling.metrics import Calibration, Confusion


@pytest.fixture
def guesses():
    """Class 14 is never predicted, and class 1 is never true."""
    rng = np.random.default_rng(0)
    truth = np.sort(rng.choice([2, 6, 14, 250], 2000, p=[0.6, 0.3, 0.02, 0.08])).astype(np.uint8)
    wrong = (rng.random(len(truth)) < 0.3) | (truth == 14)
    return truth, np.where(wrong, rng.choice([1, 2, 6, 250], len(truth)), truth)


def test_scores_match_scikit_learn(guesses):
    scores = Confusion.of(*guesses)
    precision, recall, _, counts = metrics.precision_recall_fscore_support(*guesses, average=None, zero_division=0)
    assert scores.codes.tolist() == [1, 2, 6, 14, 250]
    np.testing.assert_array_equal(scores.matrix, metrics.confusion_matrix(*guesses))
    np.testing.assert_array_equal(scores.counts, counts)
    np.testing.assert_allclose(scores.precision, precision)
    np.testing.assert_allclose(scores.recall, recall)
    np.testing.assert_allclose(scores.iou, metrics.jaccard_score(*guesses, average=None))
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(*guesses))
    assert scores.miou == pytest.approx(metrics.jaccard_score(*guesses, labels=[2, 6, 14, 250], average="macro"))
    assert scores.mean_recall == pytest.approx(recall[1:].mean())


def test_chunks_with_different_classes_add_up_to_the_whole(guesses):
    truth, predicted = guesses
    chunks = [slice(0, 3), slice(3, 3), slice(3, 1900), slice(1900, None)]
    total = sum((Confusion.of(truth[rows], predicted[rows]) for rows in chunks), Confusion())
    whole = Confusion.of(truth, predicted)
    np.testing.assert_array_equal(total.codes, whole.codes)
    np.testing.assert_array_equal(total.matrix, whole.matrix)


def test_the_table_and_the_summary_are_in_percent():
    scores = Confusion.of(np.array([2, 2, 6, 6]), np.array([2, 2, 1, 6]))
    summary = json.loads(json.dumps(scores.summary({6: "roof"})))
    assert (summary["miou"], summary["accuracy"], summary["points"]) == (75, 75, 4)
    assert summary["classes"][2] == {"code": 6, "name": "roof", "points": 2, "iou": 50, "precision": 100, "recall": 50}
    assert scores.describe({6: "roof"}).splitlines()[2].split() == ["6", "roof", "2", "50.0", "100.0", "50.0"]


def test_no_points_score_zero():
    assert (Confusion().miou, Confusion().accuracy, Calibration().error) == (0, 0, 0)


def test_different_lengths_are_refused():
    with pytest.raises(ValueError, match="3 true classes but 1 predicted"):
        Confusion.of(np.array([2, 2, 6]), np.array([2]))


def test_calibration_error_by_hand():
    confidence = np.array([1.0, 0.9, 0.25, 0.25, np.nan])
    correct = np.array([True, False, True, False, True])
    chunked = Calibration.of(confidence[:1], correct[:1]) + Calibration.of(confidence[1:], correct[1:])
    assert chunked.error == pytest.approx(0.5 * abs(0.5 - 0.95) + 0.5 * abs(0.5 - 0.25))


def test_honest_confidence_has_no_error_and_boasting_has():
    rng = np.random.default_rng(0)
    chance = rng.random(100_000).astype(np.float32)
    correct = rng.random(len(chance)) < chance
    assert Calibration.of(chance, correct).error < 0.01
    assert Calibration.of(np.ones_like(chance), correct).error == pytest.approx(0.5, abs=0.01)
