"""An accelerator's route from features to smoothed votes, taken on the CPU and lowered for the others."""

from functools import partial

import jax
import numpy as np

import snapjax
from snapjax import Points
from snapjax.labelling import device_votes, voting
from snapjax.methods.scene import features, inputs
from snapjax.model import pipeline
from snapjax.points import Chunk
from tests.training.test_lowering import assert_lowers


def test_only_the_smoothed_votes_return_and_they_are_the_hosts(small_street, monkeypatch):
    points = Points(small_street.points.xyz + np.array([6.5e5, 6.8e6, 100]), small_street.points.channels)
    clicked, classes = small_street.clicks(10), small_street.classes.copy()
    classes[clicked[:3]] = classes[clicked[-1]]  # wrong, so that there are corrections
    model = snapjax.learn(points, steps=0).fit(points, (points.xyz[clicked], classes[clicked]))
    assert len(model.head.corrections.xyz)
    expected = pipeline(model, Chunk(points), model.head).votes

    monkeypatch.setattr(features, "platform", lambda: "gpu")
    for module, name in ((features, "BATCH"), (inputs, "BATCH"), (device_votes, "DEVICE_BATCH")):
        monkeypatch.setattr(module, name, 1000)
    stages, returned, steps, add_votes = pipeline(model, Chunk(points), None), [], [], device_votes.add_votes

    def counted(convert, array, *rest, **options):
        returned.extend([array.shape] if isinstance(array, jax.Array) else [])
        return convert(array, *rest, **options)

    with monkeypatch.context() as patch:
        patch.setattr(device_votes, "add_votes", lambda *given: steps.append(given) or add_votes(*given))
        for name in ("array", "asarray"):
            patch.setattr(np, name, partial(counted, getattr(np, name)))
        votes = pipeline(model, stages, model.head).votes

    np.testing.assert_allclose(votes, expected, atol=1e-3)
    assert len(steps) > 2
    assert all(isinstance(step[0], jax.Array) and isinstance(step[4], jax.Array) for step in steps)
    assert returned == [steps[0][0].shape]

    table = np.zeros(returned[0], np.float32)
    leaves, tree = jax.tree.flatten((table, *steps[0][1:]))
    assert_lowers(lambda *leaves: add_votes(*tree.unflatten(leaves)), *leaves)
    graph = np.zeros((len(table), 10), np.int32), np.zeros((len(table), 10), np.float32)
    assert_lowers(lambda own, *graph: voting.spread(own, device_votes.Averaging(*graph), 4), table, *graph)
