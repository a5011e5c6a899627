from dataclasses import replace

import numpy as np
import pytest
from sklearn.svm import SVC

from snapjax.errors import SnapjaxError
from snapjax.labelling import examples, voting
from snapjax.labelling.examples import Examples
from snapjax.labelling.fitting import fit_head
from snapjax.labelling.head import Head
from snapjax.labelling.svm import PENALTY, couple, fit_svms
from tests.labelling.blobs import CODES, blobs, classify, clicks, fit


def test_the_stored_arrays_give_scikit_learns_margins():
    embedding, truth = blobs()
    rows = clicks(truth, 20)[:40]
    features, second = embedding.features[rows], truth[rows] == CODES[1]
    svms = fit_svms(features, second.astype(int), np.ones(40), 2)
    # With the linear term's weights read back from its coefficients, the kernel can be written out in full.
    weights = svms.linear[:, 0] / (svms.dual[:, 0] @ svms.support)

    def kernel(left, right):
        return np.exp(-svms.gamma * ((left[:, None] - right) ** 2).sum(axis=2)) + (left * weights) @ right.T

    expected = SVC(C=PENALTY, kernel=kernel).fit(features, ~second).decision_function(embedding.features)
    np.testing.assert_allclose(svms.margins(embedding.features)[:, 0], expected, atol=0.02)


def test_coupling_recovers_the_probabilities_behind_consistent_margins():
    chances = np.random.default_rng(0).dirichlet(np.ones(4), 20)
    first, second = np.triu_indices(4, 1)
    np.testing.assert_allclose(couple(np.log(chances[:, first] / chances[:, second]) / 2.5, 4, 2.5), chances, atol=1e-6)


def test_a_rare_class_is_not_overcounted_for_having_as_many_clicks():
    embedding, truth = blobs(noise=0.55)
    rows = clicks(truth, 30)
    head = fit(embedding, rows, truth[rows])
    balanced = replace(head, bias=0 * head.bias)
    right, right_if_balanced = (np.mean(classify(h, embedding)[0] == truth) for h in (head, balanced))
    assert right > right_if_balanced + 0.02


def test_pieces_give_the_head_that_the_whole_does_and_arrays_keep_it(monkeypatch):
    monkeypatch.setattr(examples, "MOST_PER_CLASS", 40)
    monkeypatch.setattr(examples, "SCENE_SAMPLE", 500)
    embedding, truth = blobs()
    whole = fit(embedding, np.arange(len(truth)), truth)
    west = embedding.anchors[:, 0] < 400
    chunks = fit_head(
        (
            Examples(replace(embedding, anchor_index=np.flatnonzero(own)), np.arange(own.sum()), truth[own])
            for own in (~west, west)
        ),
        {},
    )
    assert len(whole.svms.support) <= 3 * 40
    for name, values in Head.from_arrays(chunks.arrays()).arrays().items():
        np.testing.assert_allclose(values, whole.arrays()[name], atol=1e-5)


@pytest.mark.parametrize("noise", [0.3, 0.45, 0.6])
def test_the_truth_is_within_the_estimate_of_quality(noise):
    embedding, truth = blobs(noise)
    rows = clicks(truth, 30)
    head = fit(embedding, rows, truth[rows])
    least, most = head.quality.accuracy
    assert least <= 100 * np.mean(classify(head, embedding).classes == truth) <= most < least + 35
    assert f"{least} to {most}%" in head.quality.describe()


def test_one_click_a_class_is_enough_and_one_class_is_not():
    embedding, truth = blobs(noise=0.05)
    rows = clicks(truth, 1)
    assert np.mean(classify(fit(embedding, rows, truth[rows]), embedding)[0] == truth) > 0.99
    with pytest.raises(SnapjaxError, match="two classes"):
        fit(embedding, rows[:1], truth[rows[:1]])


def test_smoothing_agrees_with_a_plain_loop():
    rng = np.random.default_rng(0)
    embedding = replace(blobs()[0], neighbours=rng.integers(3000, size=(3000, 4), dtype=np.int32))
    embedding = replace(embedding, affinity=rng.dirichlet(np.ones(4), 3000).astype(np.float32))
    own = around = rng.dirichlet(np.ones(3), 3000).astype(np.float32)
    for _ in range(4):
        around = (around[embedding.neighbours] * embedding.affinity[..., None]).sum(axis=1)
    np.testing.assert_allclose(
        voting.smooth(own, embedding, 4), own * around / (own * around).sum(1)[:, None], atol=1e-5
    )
