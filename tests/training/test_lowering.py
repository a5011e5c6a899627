"""What each preset runs on a device lowers for GPUs and TPUs, with no call back to the host. No device is needed."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import snapjax
from snapjax.datasets.street import simulated_street
from snapjax.geometry import boxes
from snapjax.geometry.device_search import search_batch
from snapjax.methods import PRESETS
from snapjax.methods.paper.encoder import Encoder
from snapjax.nn import DGCNN
from snapjax.training import loop

SETTINGS = {
    "scene": {"steps": 4, "clusters": 3},
    "paper": {"steps": 4, "clusters": 3, "snapshots": 8, "batch": 4},
}


def assert_lowers(function, *arguments):
    for platform in ("tpu", "cuda"):
        program = jax.export.export(jax.jit(function), platforms=[platform])(*arguments).mlir_module()
        assert "stablehlo" in program
        assert "callback" not in program


def test_the_search_for_snapshots_lowers():
    points = np.random.default_rng(0).random((5000, 3), np.float32)
    tree = boxes.build(points, boxes.z_order(points), len(points))
    assert_lowers(partial(search_batch, k=1024, beam=88), tree, points[:64])


@pytest.mark.parametrize("preset", PRESETS)
def test_both_training_steps_lower_with_their_sampling(preset, monkeypatch):
    """The preset's own `learn` sets the steps up. They are recorded instead of run."""
    stages, run_steps = [], loop.run_steps

    def record(loss, optimiser, state, *arguments):
        shapes = jax.tree.map(lambda array: jax.ShapeDtypeStruct(array.shape, array.dtype), (state, *arguments))
        stages.append((partial(run_steps, loss, optimiser), shapes))
        return state

    monkeypatch.setattr(loop, "run_steps", record)
    monkeypatch.setattr(Encoder, "__call__", lambda self, clouds, progress: clouds[:, 0])
    snapjax.learn(simulated_street(2000).points, preset=preset, **SETTINGS[preset])

    assert len(stages) == {"scene": 1, "paper": 2}[preset]  # the scene preset's stages share their program
    for steps, shapes in stages:
        # Flat lists in and out, because an export can hold only the tree types that were registered with it.
        leaves, tree = jax.tree.flatten(shapes)
        assert_lowers(lambda *leaves, steps=steps, tree=tree: jax.tree.leaves(steps(*tree.unflatten(leaves))), *leaves)


def test_the_bfloat16_network_lowers():
    network, clouds = DGCNN(dtype=jnp.bfloat16), jnp.zeros((4, 200, 3))

    def total(variables):
        trained, _ = network.apply(variables, clouds, train=True, mutable="batch_stats")
        return trained.sum() + jax.lax.stop_gradient(network.apply(variables, clouds, train=False)).sum()

    assert_lowers(jax.grad(total), jax.eval_shape(partial(network.init, train=False), jax.random.key(0), clouds))
