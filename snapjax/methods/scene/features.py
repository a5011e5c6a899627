"""From a pyramid to the `scene` preset's features."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from snapjax.devices import platform
from snapjax.geometry.batches import padded_size
from snapjax.geometry.pyramid import Pyramid
from snapjax.methods.base import Variables
from snapjax.methods.scene.estimation import fill_unknown
from snapjax.methods.scene.graphs import MOST_ANCHORS, OnGraph, whole_graph
from snapjax.methods.scene.inputs import BATCH, view_scene
from snapjax.methods.scene.settings import SceneConstants
from snapjax.nn.scene import Graph, GraphEncoder, SceneEncoder, View
from snapjax.points import Embedding, LazyRows
from snapjax.progress import Progress
from snapjax.training.sharding import inference, map_batches


def embed(
    pyramid: Pyramid, constants: SceneConstants, encoder: nn.Module | None, variables: Variables, progress: Progress
) -> Embedding:
    progress("features", 0, 2)
    scene = view_scene(pyramid, constants)
    encode = _Features(encoder or SceneEncoder(constants.widths), constants.own_weight)
    has_unknown = np.isnan(scene.own).any()
    levels = whole_graph(scene, **variables["standard"]) if isinstance(encoder, GraphEncoder) else None
    progress("features", 1, 2)

    def views(anchors: np.ndarray) -> View:
        return fill_unknown(scene[anchors], variables) if has_unknown else scene[anchors]

    def features(anchors: np.ndarray, to_host: bool = True) -> Iterator[Any]:
        if levels is None:
            return map_batches(encode, variables, anchors, BATCH, views, to_host)
        # Every batch runs the encoder on the whole graph, so batches are few.
        size = min(padded_size(len(scene)), MOST_ANCHORS)
        return map_batches(
            OnGraph(encode), (variables, levels), anchors, size, lambda rows: (views(rows), rows), to_host
        )

    lazy = LazyRows(len(scene), features, None if platform() == "cpu" else partial(features, to_host=False))
    return Embedding(pyramid.anchors, lazy, pyramid.anchor_index, scene.neighbours, scene.affinity)


@dataclass(frozen=True)
class _Features:
    """Equal for equal encoders, so that they share one compilation."""

    encoder: nn.Module
    own_weight: float

    def __call__(self, variables: Variables, view: View, *graph: Graph) -> Float[Array, "batch width"]:
        hidden = inference(self.encoder)(variables["encoder"], view.standardised(**variables["standard"]), *graph)
        learned = hidden @ variables["last_layer"]["kernel"] + variables["last_layer"]["bias"]
        return jnp.concatenate([learned, self.own_weight * view.own], axis=1)
