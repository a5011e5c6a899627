"""How the `scene` preset learns: contrast, KMeans++, cluster training, then the last layer in closed form."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax
import numpy as np
import optax
from jaxtyping import Float32

from snapjax.errors import SnapjaxError
from snapjax.geometry.pyramid import Pyramid
from snapjax.methods.base import Variables
from snapjax.methods.scene.estimation import measure_moments
from snapjax.methods.scene.inputs import BATCH, view_scene
from snapjax.methods.scene.last_layer import random_last_layer, solve_last_layer
from snapjax.methods.scene.objectives import SceneLoss
from snapjax.methods.scene.pairs import balance, draw_pairs
from snapjax.methods.scene.settings import SceneConstants, SceneSettings
from snapjax.nn.scene import SceneEncoder, SceneNet, View
from snapjax.progress import Progress
from snapjax.training.clustering import pseudo_labels
from snapjax.training.features import Inference
from snapjax.training.loop import train
from snapjax.training.sharding import map_batches


class SceneTrainer:
    """Holds the pairs and the weights from stage to stage."""

    def __init__(
        self,
        settings: SceneSettings,
        constants: SceneConstants,
        encoder: nn.Module | None,
        pyramids: Iterable[Pyramid],
        sizes: Sequence[int],
        checkpoints: Path | None,
        progress: Progress,
    ) -> None:
        scenes = (view_scene(pyramid, constants) for pyramid in pyramids)
        pairs = draw_pairs(scenes, sizes, np.random.default_rng(settings.seed))
        self.settings, self.pairs, self.checkpoints, self.progress = settings, pairs, checkpoints, progress
        self.network = SceneNet(encoder or SceneEncoder(constants.widths), settings.clusters)
        self.rng = np.random.default_rng(settings.seed)
        self.keys = dict(
            zip(("start", "contrast", "cluster"), jax.random.split(jax.random.key(settings.seed), 3), strict=True)
        )
        self.variables = _initial(self.network, self.keys["start"], jax.tree.map(lambda x: x[:2], pairs.anchors))
        self.curves: dict[str, list[float]] = {}

    @property
    def encoder_variables(self) -> Variables:
        return {name: held["encoder"] for name, held in jax.device_get(self.variables).items()}

    def start_from(self, encoder_variables: Variables) -> None:
        if jax.tree.map(np.shape, encoder_variables) != jax.tree.map(np.shape, self.encoder_variables):
            raise SnapjaxError("The model to start from has another network, or reads other channels than this scan's.")
        self.variables = {name: {**held, "encoder": encoder_variables[name]} for name, held in self.variables.items()}

    def contrast(self) -> None:
        self._train("contrast", self.settings.contrast_steps)

    def cluster(self) -> None:
        if self.settings.cluster_steps:
            projected = _map(_Projection(self.network), self.variables, self.pairs.anchors)
            clusters = pseudo_labels(projected, self.settings.clusters, self.settings.seed)
            self.pairs = balance(self.pairs, clusters, self.rng)
            self._train("cluster", self.settings.cluster_steps)

    def finish(self) -> Variables:
        standard = {"mean": self.pairs.mean, "scale": self.pairs.scale}
        moments = measure_moments(self.pairs.anchors)
        return {
            "encoder": self.encoder_variables,
            "last_layer": self._last_layer(),
            "standard": standard,
            "moments": moments,
        }

    def _last_layer(self) -> dict[str, Float32[np.ndarray, "..."]]:
        """A kernel and a bias that give centred features about 1 long."""
        encode = Inference(self.network.encoder)
        anchors = _map(encode, self.encoder_variables, self.pairs.anchors)[self.pairs.schedule]
        if self.settings.steps:
            partners = _map(encode, self.encoder_variables, self.pairs.partners)[self.pairs.schedule]
            kernel = solve_last_layer(anchors, partners)
        else:
            kernel = random_last_layer(anchors.shape[1], self.rng)
        kernel /= np.sqrt((anchors @ kernel).var(axis=0).sum() + 1e-12)
        return {"kernel": kernel, "bias": -anchors.mean(axis=0) @ kernel}

    def _train(self, stage: str, steps: int) -> None:
        if steps:
            self.variables, self.curves[stage] = train(
                SceneLoss(self.network, with_clusters=stage == "cluster"),
                self.variables,
                self.pairs,
                _optimiser(steps),
                steps=steps,
                key=self.keys[stage],
                stage=stage,
                checkpoints=self.checkpoints,
                progress=self.progress,
            )


@cache
def _optimiser(steps: int) -> optax.GradientTransformation:
    """Cached, because the loop compiles once for each optimiser object."""
    return optax.adamw(optax.warmup_cosine_decay_schedule(0, 5e-3, steps // 10, steps), weight_decay=0.1)


@jax.jit(static_argnums=0)
def _initial(network: SceneNet, key: jax.Array, view: View) -> Any:
    return network.init(key, view, train=False)


@dataclass(frozen=True)
class _Projection:
    """The unit vectors on which contrast compares views."""

    network: SceneNet

    def __call__(self, variables: Variables, view: View) -> jax.Array:
        projected = self.network.apply(variables, view, train=False)[0]
        return projected / (jax.numpy.linalg.norm(projected, axis=1, keepdims=True) + 1e-12)


def _map(function: Any, variables: Variables, view: View) -> Float32[np.ndarray, "pairs width"]:
    return np.concatenate(list(map_batches(function, variables, view, BATCH)))
