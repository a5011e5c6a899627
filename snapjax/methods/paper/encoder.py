"""An encoder together with its weights."""

from dataclasses import dataclass, field
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from snapjax.devices import platform
from snapjax.methods.paper.settings import PaperSettings
from snapjax.nn import DGCNN
from snapjax.progress import Progress, silent
from snapjax.training.sharding import inference, map_batches

WIDTH = 1024
CONTRAST_WIDTH = 256
FEWEST_NEIGHBOURS = 4
CLOUDS_PER_CPU = 16
CLOUDS_PER_ACCELERATOR = 128


@dataclass(frozen=True)
class Encoder:
    module: nn.Module
    variables: dict[str, Any]
    curve: list[float] = field(default_factory=list)
    """The loss of the training that made it."""

    def __call__(
        self, clouds: Float[np.ndarray, "clouds points 3"], progress: Progress = silent
    ) -> Float[np.ndarray, "clouds width"]:
        """The output for every cloud, computed over all devices in batches of one shape."""
        size = jax.device_count(platform()) * (CLOUDS_PER_CPU if platform() == "cpu" else CLOUDS_PER_ACCELERATOR)
        features = []
        for batch in map_batches(inference(self.module), self.variables, clouds, size):
            features.append(batch)
            progress("features", min(len(features) * size, len(clouds)), len(clouds))
        return np.concatenate(features)


class FrozenNorm(nn.Module):
    """Trains an encoder as it runs at inference. Its weights are its encoder's, under the same names."""

    encoder: nn.Module

    def setup(self) -> None:
        nn.share_scope(self, self.encoder)

    def __call__(self, points: Float[Array, "batch points 3"], *, train: bool) -> Float[Array, "batch width"]:
        return self.encoder(points, train=False)


def dgcnn(settings: PaperSettings, width: int = WIDTH, share: float = 1.0) -> DGCNN:
    """The paper's encoder, for snapshots that keep this `share` of their points.

    It takes fewer neighbours in step, so that a point's neighbourhood covers the same area and weights carry over.
    """
    neighbours = max(round(settings.neighbours * share), min(settings.neighbours, FEWEST_NEIGHBOURS))
    dtype = jnp.bfloat16 if settings.bfloat16 else jnp.float32
    return DGCNN(settings.spatial_transform, width, neighbours, dtype, mean_pooling=settings.mean_pooling)
