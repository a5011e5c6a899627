"""From the `scene` preset's views to its features."""

from collections.abc import Iterator
from dataclasses import dataclass

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Float32, Int

from snapjax.nn.scene import View
from snapjax.presets.base import Variables
from snapjax.presets.scene_views import BATCH, SceneViews
from snapjax.training.features import Inference
from snapjax.training.sharding import map_batches

OWN_WEIGHT = 0.15
"""Height and the sensor's readings also reach the head directly: some classes are defined by a height."""


def feature_batches(
    encoder: nn.Module, variables: Variables, scene: SceneViews, anchors: Int[np.ndarray, " anchors"]
) -> Iterator[Float32[np.ndarray, "batch width"]]:
    return map_batches(_Features(encoder), variables, _Some(scene, anchors), BATCH)


@dataclass(frozen=True)
class _Some:
    """Some of a scene's anchors, as rows for `map_batches`."""

    scene: SceneViews
    anchors: np.ndarray

    def __len__(self) -> int:
        return len(self.anchors)

    def __getitem__(self, rows: np.ndarray) -> View:
        return self.scene[self.anchors[rows]]


@dataclass(frozen=True)
class _Features:
    """Equal for equal encoders, so that they share one compilation."""

    encoder: nn.Module

    def __call__(self, variables: Variables, view: View) -> Float[Array, "batch width"]:
        hidden = Inference(self.encoder)(variables["encoder"], view.standardised(**variables["standard"]))
        learned = hidden @ variables["last_layer"]["kernel"] + variables["last_layer"]["bias"]
        return jnp.concatenate([learned, OWN_WEIGHT * view.own], axis=1)
