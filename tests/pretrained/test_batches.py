import jax
import numpy as np
import pytest
from scipy.special import rel_entr, softmax

from snapjax.pretrained.batches import Batches, pack
from snapjax.pretrained.examples import make_example
from snapjax.pretrained.feed import AHEAD, parallel_feed
from snapjax.pretrained.training import twin_loss
from snapjax.simulation.dice import Dice


def test_twins_are_the_same_place_in_the_other_view():
    views = make_example(3, [])
    # Turning keeps heights, so the two views' anchors can be compared by them, in voxels.
    z = [view.levels[0].positions[:, 2] for view in views]
    offsets = z[0] - z[1][views[0].twins]
    assert (np.abs(offsets - np.median(offsets)) < 1).mean() > 0.999
    assert np.ptp(z[0]) > 20

    batch = pack([views, make_example(4, [])], Dice(0))
    labels, twins = batch.labels[0], batch.twins[0]
    paired = np.flatnonzero(twins != np.arange(len(twins)))
    assert len(paired) > 0.3 * (labels > 0).sum()
    assert len(np.unique(labels[paired])) > 2
    assert (labels[paired] == labels[twins[paired]]).mean() > 0.9


def test_the_twin_loss_is_the_divergence_between_twins_of_one_label():
    scores = np.random.default_rng(0).standard_normal((5, 7)).astype(np.float32)
    one, other = softmax(scores[:2], axis=1)
    loss = jax.jit(twin_loss)(scores, np.array([1, 1, 2, 4, 4]), np.array([1, 0, 3, 2, 4]))
    assert float(loss) == pytest.approx((rel_entr(one, other) + rel_entr(other, one)).sum() / 5, rel=1e-5)


def test_workers_take_turns_from_any_step_and_a_batch_outlives_its_slot():
    steps = range(3, 3 + 2 * AHEAD + 2)
    with parallel_feed(Batches([], first=4, rows_per_example=100), workers=2) as feed:
        fed = [feed(step) for step in steps]
    alone = [Batches([], seed=worker, first=2, rows_per_example=100) for worker in range(2)]
    for step, batch in zip(steps, fed, strict=True):
        jax.tree.map(np.testing.assert_array_equal, batch, alone[step % 2](step // 2))
