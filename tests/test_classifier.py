"""Class probabilities, from a model and through scikit-learn."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

import snapjax
from snapjax.classifier import PointClassifier


@pytest.mark.parametrize("is_fitted", [False, True])
def test_probabilities_agree_with_the_classes_and_their_confidence(is_fitted, street_files, small_street):
    xyz = np.vstack([small_street.points.xyz + 0.01, small_street.points.xyz[0] - [0, 0, 60], [np.nan] * 3])
    survey = snapjax.Survey(xyz, piece_points=4000)
    model = snapjax.load(street_files / "model") if is_fitted else snapjax.pretrained_model(survey)
    (codes, probabilities), (classes, confidence) = model.probabilities(survey), model.predict(survey)
    assert np.isnan(probabilities[-1]).all()
    assert codes[probabilities[-2].argmax()] == 7
    probabilities, classes, confidence = probabilities[:-1], classes[:-1], confidence[:-1]
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(probabilities[codes == classes[:, None]], confidence, atol=0.01)
    likeliest = codes[probabilities.argmax(axis=1)]
    np.testing.assert_array_equal(likeliest[likeliest != 1], classes[likeliest != 1])


def test_a_grid_search_over_named_clicks_in_a_scan(small_street):
    xyz, names = small_street.points.xyz, np.array([small_street.names[code] for code in small_street.classes])
    clicked = small_street.clicks(10)
    classifier = PointClassifier(scan=small_street.points, steps=0)
    search = GridSearchCV(classifier, {"seed": [0, 1]}, cv=2, error_score="raise").fit(xyz[clicked], names[clicked])
    assert search.cv_results_["mean_test_score"].min() > 0.7
    assert pickle.loads(pickle.dumps(search.best_estimator_)).score(xyz, names) > 0.85
    with pytest.raises(NotFittedError):
        clone(search.best_estimator_).predict(xyz)
    with pytest.raises(snapjax.SnapjaxError, match="row 0: is"):
        search.predict(xyz[:2] + 1000)


def test_a_scan_as_rows_with_a_further_column_and_few_labels(small_street):
    rows = np.column_stack([small_street.points.xyz, small_street.points.channels["green"]])
    truth, clicked = np.where(small_street.classes == 2, 0, small_street.classes), small_street.clicks(10)
    labels = np.where(np.isin(np.arange(len(rows)), clicked), truth.astype(int), -1)
    classifier = clone(PointClassifier(channels=("nir",), steps=0)).fit(rows, labels)
    assert classifier.model_.grid.channels == ("nir",)
    np.testing.assert_array_equal(classifier.classes_, np.unique(truth))
    assert min(classifier.score(rows, truth), classifier.score(rows, labels)) > 0.85
    with pytest.raises(snapjax.SnapjaxError, match="the columns x, y, z, but it has 4"):
        PointClassifier().fit(rows, labels)
