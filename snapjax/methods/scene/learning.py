"""How the `scene` preset learns: contrast, KMeans++, cluster training, then the last layer in closed form."""

import time
from collections.abc import Callable
from dataclasses import asdict
from functools import cache, partial
from operator import itemgetter
from typing import Any

import flax.linen as nn
import jax
import numpy as np
import optax
from jaxtyping import Float32

from snapjax.errors import SnapjaxError
from snapjax.methods.base import Learned, Training, Variables
from snapjax.methods.scene.estimation import measure_moments
from snapjax.methods.scene.graphs import OnGraph
from snapjax.methods.scene.inputs import BATCH, view_scene
from snapjax.methods.scene.last_layer import random_last_layer, solve_last_layer
from snapjax.methods.scene.objectives import Objective, Pairs, SceneLoss, default_objective
from snapjax.methods.scene.pairs import balance, draw_pairs
from snapjax.methods.scene.settings import SceneConstants, SceneSettings
from snapjax.nn.scene import Graph, GraphEncoder, SceneEncoder, SceneNet, View
from snapjax.training.clustering import pseudo_labels
from snapjax.training.loop import train
from snapjax.training.sharding import inference, map_batches

ANCHORS, PARTNERS = 0, 1


def learn(
    settings: SceneSettings, encoder: nn.Module | None, objective: Objective | None, training: Training
) -> Learned:
    pyramids, sizes, start, checkpoints, progress = training
    constants, clock = SceneConstants(**start.constants if start else {}), [time.perf_counter()]
    scenes = (view_scene(pyramid, constants) for pyramid in pyramids)
    pairs = draw_pairs(scenes, sizes, np.random.default_rng(settings.seed), isinstance(encoder, GraphEncoder))
    objective, rng = objective or default_objective, np.random.default_rng(settings.seed)
    network = SceneNet(encoder or SceneEncoder(constants.widths), settings.clusters)
    start_key, contrast_key, cluster_key = jax.random.split(jax.random.key(settings.seed), 3)
    graph = (each._replace(anchors=each.anchors[0, :2]) for each in _patches(pairs)[:1])
    variables = _initial(network, start_key, jax.tree.map(lambda x: x[:2], pairs.anchors), *graph)
    if start is not None:
        if jax.tree.map(np.shape, start.variables["encoder"]) != jax.tree.map(np.shape, _encoder_of(variables)):
            raise SnapjaxError("The model to start from has another network, or reads other channels than this scan's.")
        if not settings.steps:
            return start
        variables = {name: {**held, "encoder": start.variables["encoder"][name]} for name, held in variables.items()}
    curves: dict[str, list[float]] = {}
    run = partial(train, SceneLoss(network, objective), checkpoints=checkpoints, progress=progress)

    clock.append(time.perf_counter())
    if steps := settings.contrast_steps:
        variables, curves["contrast"] = run(
            variables, pairs, OPTIMISER, steps=steps, key=contrast_key, stage="contrast"
        )
    clock.append(time.perf_counter())
    if steps := settings.cluster_steps:
        projected = _map(_projection(network), variables, pairs, ANCHORS)  # type: ignore[arg-type]
        pairs = balance(pairs, pseudo_labels(projected, settings.clusters, settings.seed), rng)
        variables, curves["cluster"] = run(variables, pairs, OPTIMISER, steps=steps, key=cluster_key, stage="cluster")
    learned = _finish(network.encoder, _encoder_of(variables), pairs, settings.steps > 0, rng)
    clock.append(time.perf_counter())
    seconds = dict(zip(("snapshots", "contrast", "cluster"), np.diff(clock).tolist(), strict=True))
    return Learned(learned, asdict(constants), curves, seconds)


def _encoder_of(variables: Variables) -> Variables:
    return {name: held["encoder"] for name, held in jax.device_get(variables).items()}


def _finish(encoder: nn.Module, weights: Variables, pairs: Pairs, trained: bool, rng: np.random.Generator) -> Variables:
    """All that the features need. The last layer's kernel and bias make them centred, and about 1 long."""
    anchors = _map(inference(encoder), weights, pairs, ANCHORS)[pairs.schedule]
    if trained:
        kernel = solve_last_layer(anchors, _map(inference(encoder), weights, pairs, PARTNERS)[pairs.schedule])
    else:
        kernel = random_last_layer(anchors.shape[1], rng)
    kernel /= np.sqrt((anchors @ kernel).var(axis=0).sum() + 1e-12)
    return {
        "encoder": weights,
        "last_layer": {"kernel": kernel, "bias": -anchors.mean(axis=0) @ kernel},
        "standard": {"mean": pairs.mean, "scale": pairs.scale},
        "moments": measure_moments(pairs.anchors),
    }


def _scheduled(updates: Any, state: Any, params: Any = None, *, done: jax.Array) -> tuple[Any, Any]:
    """The rate rises over the first tenth of a stage, and then falls along a cosine."""
    return optax.tree.scale(optax.warmup_cosine_decay_schedule(0, 1, 100, 1000)(1000 * done), updates), state


OPTIMISER = optax.chain(
    optax.adamw(5e-3, weight_decay=0.1), optax.GradientTransformationExtraArgs(optax.identity().init, _scheduled)
)


@jax.jit(static_argnums=0)
def _initial(network: SceneNet, key: jax.Array, view: View, *graph: Graph) -> Any:
    return network.init(key, view, *graph, train=False)


@cache
def _projection(network: Any) -> Callable[..., jax.Array]:
    """The unit vectors on which contrast compares views."""

    def project(variables: Variables, view: View, *graph: Graph) -> jax.Array:
        projected = inference(network)(variables, view, *graph).projection
        return projected / (jax.numpy.linalg.norm(projected, axis=1, keepdims=True) + 1e-12)

    return project


def _patches(pairs: Pairs) -> list[Graph]:
    count = 0 if pairs.patches is None else len(pairs.patches.anchors)
    return [jax.tree.map(itemgetter(index), pairs.patches) for index in range(count)]


def _map(function: Any, variables: Variables, pairs: Pairs, side: int) -> Float32[np.ndarray, "pairs width"]:
    """The function of the pairs' `ANCHORS` or `PARTNERS`."""
    view, patches = (pairs.anchors, pairs.partners)[side], _patches(pairs)
    if not patches:
        return np.concatenate(list(map_batches(function, variables, view, BATCH)))
    found: list[np.ndarray] = []
    for index, (levels, ends) in enumerate(patches):
        run = ends.shape[1]
        views = jax.tree.map(itemgetter(slice(index * run, (index + 1) * run)), view)
        found += map_batches(OnGraph(function), (variables, levels), (views, ends[side]), run)
    return np.concatenate(found)
