from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree

from snapjax.errors import SnapjaxError
from snapjax.labelling.suggest import suggest
from tests.labelling.blobs import CODES, blobs, classify, clicks, fit

NOWHERE = np.zeros((0, 3))


def rows_of(embedding, places):
    distances, rows = KDTree(embedding.anchors).query(places)
    assert not distances.any()
    return rows


def test_with_no_labels_a_few_places_show_the_rare_class_too():
    embedding, truth = blobs(noise=0.15)
    assert set(truth[rows_of(embedding, suggest([embedding], None, NOWHERE, 5))]) == set(CODES)


def test_with_labels_it_asks_where_the_head_doubts_and_the_answers_help():
    embedding, truth = blobs(noise=0.4)
    rows = clicks(truth, 5)
    head = fit(embedding, rows, truth[rows])
    before, confidence = classify(head, embedding)
    asked = rows_of(embedding, suggest([embedding], head, embedding.anchors[rows], 40))
    assert np.median(confidence[asked]) < np.quantile(confidence, 0.3)
    rows = np.concatenate([rows, asked])
    after, _ = classify(fit(embedding, rows, truth[rows]), embedding)
    assert np.mean(after != truth) < 0.85 * np.mean(before != truth)


def test_no_place_comes_twice_even_when_they_run_out():
    embedding, _ = blobs(count=50)
    asked = NOWHERE
    for _ in range(4):
        asked = np.concatenate([asked, suggest([embedding], None, asked + 0.001, 20)])
    assert sorted(rows_of(embedding, asked)) == list(range(50))


def test_a_margin_is_not_asked_about_and_the_count_has_a_limit():
    embedding, _ = blobs()
    assert (
        suggest([replace(embedding, anchor_index=np.flatnonzero(embedding.anchors[:, 0] < 300))], None, NOWHERE, 30)[
            :, 0
        ]
        < 300
    ).all()
    with pytest.raises(SnapjaxError, match="between 1 and"):
        suggest([embedding], None, NOWHERE, 10**6)
