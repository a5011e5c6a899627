from functools import partial

import jax
import numpy as np
import pytest

from snapjax.geometry.grid import Grid
from snapjax.geometry.pyramid import build_pyramid
from snapjax.nn.unet import UNet
from snapjax.points import Chunk
from snapjax.pretrained import batches, slabs
from snapjax.pretrained.examples import make_example
from snapjax.pretrained.inputs import read_pyramid
from snapjax.pretrained.training import SetLoss, export, pretrain, set_loss
from snapjax.simulation.dice import Dice
from snapjax.simulation.kinds import Kind
from snapjax.store.weights import load_network, save_network
from tests.training.test_lowering import assert_lowers

SMALL = UNet(len(Kind), widths=(16, 16, 16, 16, 16), depths=(0, 0, 0, 0, 1), features=16)


def textbook(params, graphs):
    """The U-Net with a tensor of edges, in NumPy."""

    def normed(x):
        return x / np.sqrt((x * x).mean(axis=1, keepdims=True) + 1e-4)

    def linear(layer, x):
        return x @ layer["kernel"] + layer["bias"]

    def block(layer, x, graph):
        conv, own = layer["EdgeConv_0"], normed(x)[:, None].repeat(graph.neighbours.shape[1], axis=1)
        edges = linear(conv["linear"], np.concatenate([own, normed(x)[graph.neighbours] - own], axis=2))
        edges += (graph.positions[graph.neighbours] - graph.positions[:, None]) @ conv["offset"]
        return x + linear(layer["_Linear_0"], edges.clip(0).max(axis=1))

    hidden = []
    for level, graph in enumerate(graphs):
        down, x = params[f"down_{level}"], graph.inputs
        if level:
            children = [hidden[-1][graphs[level - 1].parents == row].mean(axis=0) for row in range(len(x))]
            x = np.hstack([x, normed(np.array(children))])
        x = linear(down["reader"]["_Linear_0"], linear(down["reader"]["_Linear_1"], x).clip(0))
        for name in sorted(down.keys() - {"reader"}):
            x = block(down[name], x, graph)
        hidden.append(x)
    for level in reversed(range(len(graphs) - 1)):
        up = params[f"up_{level}"]
        handed = linear(up["handing"]["_Linear_0"], normed(x))[graphs[level].parents]
        x = block(up["Block_0"], hidden[level] + handed, graphs[level])
    scores = linear(params["readout"]["classes"], linear(params["readout"]["_Linear_0"], normed(x)).clip(0))
    return np.asarray(jax.nn.softmax(scores))


@pytest.fixture(scope="module")
def pyramid(small_street):
    return build_pyramid(Chunk(small_street.points), Grid.at(0.25))


@pytest.fixture(scope="module")
def expected(pyramid):
    return textbook(load_network().variables()["params"], read_pyramid(pyramid))


@pytest.mark.parametrize("rows", [slabs.ROWS, (1024, 512, 256, 128, 64)])
def test_slabs_of_any_size_give_the_textbook_network(pyramid, expected, rows, monkeypatch):
    monkeypatch.setattr(slabs, "ROWS", rows)
    found = slabs.run_network(load_network(), read_pyramid(pyramid), pyramid.levels)[1]
    np.testing.assert_allclose(found, expected, atol=2e-3)


def test_an_accelerators_route_gives_the_same_in_one_program(pyramid, expected, monkeypatch):
    on_cpu = slabs.run_network(load_network(), read_pyramid(pyramid), pyramid.levels)[0]
    monkeypatch.setattr(slabs, "platform", lambda: "gpu")
    monkeypatch.setattr(slabs, "_collect", None)
    features, chances = slabs.run_network(load_network(), read_pyramid(pyramid), pyramid.levels)
    np.testing.assert_allclose(chances, expected, atol=2e-3)
    np.testing.assert_allclose(features, on_cpu, atol=5e-3)


def test_padding_and_batch_mates_change_nothing(pyramid, expected):
    network, graphs = load_network(), read_pyramid(pyramid)
    rows = [len(graph.parents) + 7 for graph in graphs]
    padded = [graph.padded(*each) for graph, *each in zip(graphs, rows, [*rows[1:], 1], strict=True)]
    mates = [graph._replace(inputs=1 - graph.inputs, positions=2 * graph.positions) for graph in padded]
    batch = jax.tree.map(lambda *both: np.concatenate(both), mates, padded)
    scores = jax.jit(network.unet().apply)({"params": network.variables()["params"]}, batch)[1]
    np.testing.assert_allclose(jax.nn.softmax(scores[1, : len(expected)]), expected, atol=2e-3)


def test_any_kind_of_a_label_is_right_and_no_label_costs_nothing():
    sure = 30 * np.eye(len(Kind), dtype=np.float32)[[Kind.ROAD, Kind.ROAD, Kind.ROAD]]
    ground, soil, roof = 1 << Kind.ROAD | 1 << Kind.SOIL, 1 << Kind.SOIL, 1 << Kind.ROOF
    free, near, wrong = (float(set_loss(sure, np.array([label, 0, 0]))) for label in (ground, soil, roof))
    assert abs(free) < 1e-3
    assert near == pytest.approx(0.3 * wrong, rel=1e-3)
    assert wrong == pytest.approx(-np.log(1e-4) / 3, rel=1e-3)


def test_the_network_and_its_gradient_lower_for_accelerators():
    network = load_network()
    unet, variables = network.unet(), {"params": network.variables()["params"]}
    batch = batches.pack([make_example(1, [])] * 2, Dice(0))
    assert_lowers(jax.grad(lambda variables: SetLoss(unet)(variables, batch, None)[0]), variables)
    block = variables["params"]["up_0"]["Block_0"]
    x = np.zeros((*batch.labels.shape, unet.widths[0]), np.float32)
    assert_lowers(partial(slabs._apply, slabs.Block()), block, x, batch.levels[0].neighbours, batch.levels[0].positions)


def test_a_short_training_learns_and_its_weights_load(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "CAPACITY", (4096, 2048, 768, 256, 96))
    feed = batches.Batches([], first=6, rows_per_example=1000)
    variables, curve = pretrain(SMALL, feed, 350)
    assert np.mean(curve[-8:]) < 0.5 * curve[0]
    save_network(export(SMALL, variables, feed), tmp_path / "mine.npz")
    loaded = load_network(tmp_path / "mine.npz")
    assert loaded.unet() == SMALL
    jax.tree.map(partial(np.testing.assert_allclose, atol=2e-3), loaded.variables()["params"], variables["params"])
