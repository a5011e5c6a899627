"""The default method with an encoder on the pyramid's graph, and with an objective of the caller's."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import snapjax
from snapjax.geometry.grid import calibrate
from snapjax.geometry.pyramid import build_pyramid
from snapjax.methods.scene import graphs
from snapjax.methods.scene.inputs import view_scene
from snapjax.methods.scene.pairs import balance, draw_pairs
from snapjax.methods.scene.settings import SceneConstants
from snapjax.nn.scene import GraphEncoder
from snapjax.points import Chunk


class Climbing(GraphEncoder):
    """Reads nothing but the graph: an anchor's edges, and those of its voxel in the next level."""

    def reach(self, grid):
        return 2 * grid.sizes[1] + grid.longest_edge(1)

    @nn.compact
    def __call__(self, view, graph, *, train):
        fine, coarse = (
            (nn.Dense(8)(level.features)[level.neighbours] + nn.Dense(8)(level.offsets())).mean(axis=1)
            for level in graph.levels[:2]
        )
        return jnp.hstack([fine, coarse[graph.levels[0].parents]])[graph.anchors]


def test_patches_hold_their_pairs_with_the_pyramids_own_edges(small_street, monkeypatch):
    monkeypatch.setattr(graphs, "PATCH_VOXELS", (2500, 2048, 1024, 512, 16))
    pyramid = build_pyramid(Chunk(small_street.points), calibrate([small_street.points]))
    scene, rng = view_scene(pyramid, SceneConstants()), np.random.default_rng(0)
    assert len(scene) > 2500
    pairs = draw_pairs([scene], [2000], rng, in_patches=True)
    (fine, coarse, *_), ends = jax.tree.map(lambda stack: stack[1], pairs.patches)
    for rows, views in zip(ends, (pairs.anchors, pairs.partners), strict=True):
        np.testing.assert_allclose(fine.features[rows], views.snapshots[1024:, 1], atol=1e-5)
        np.testing.assert_allclose(coarse.features[fine.parents[rows]], views.snapshots[1024:, 2], atol=1e-5)
    is_held, offsets = fine.neighbours[ends[0]] != ends[0, :, None], fine.offsets()[ends[0]] / scene.levels[0].size
    assert is_held.mean() > 0.8
    np.testing.assert_allclose(offsets[is_held], pairs.offsets[1024:, 1][is_held], atol=0.01)
    np.testing.assert_array_equal(
        balance(pairs, rng.integers(3, size=2048), rng).schedule // 1024, np.arange(2048) // 1024
    )


def test_a_graph_encoder_learns_by_your_objective_and_widens_the_margin(small_street, tmp_path):
    stages = []

    def to_one(step):
        jax.debug.callback(lambda clusters: stages.append(bool(clusters.min() >= 0)), step.clusters)
        return jnp.mean((step.features - 1) ** 2)

    points = small_street.points
    learned = snapjax.learn(points, tmp_path / "model", encoder=Climbing(), objective=to_one, steps=60, clusters=3)
    curves = learned.extractor.learned.curves
    assert stages == [False] * 18 + [True] * 42
    assert curves["cluster"][-1] < 0.5 * curves["contrast"][0]

    model = snapjax.load(tmp_path / "model", encoder=Climbing())
    usual = snapjax.learn(points, steps=0).extractor.reach(model.grid)
    assert model.extractor.reach(model.grid) == pytest.approx(usual + Climbing().reach(model.grid))
    whole, pieces = model.embed(points), model.embed(snapjax.Survey(points, piece_points=4000))
    np.testing.assert_allclose(pieces.features[pieces.anchor_index], whole.features[whole.anchor_index], atol=5e-3)


def test_a_missing_reach_and_a_misplaced_objective_are_named(small_street):
    with pytest.raises(snapjax.SnapjaxError, match="must state how far it sees"):
        snapjax.learn(small_street.points, encoder=GraphEncoder())
    with pytest.raises(snapjax.SnapjaxError, match="is for the scene preset"):
        snapjax.learn(small_street.points, preset="paper", objective=print)
