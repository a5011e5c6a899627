"""The `scene` preset's network."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float


class View(NamedTuple):
    """What is known about a batch of anchors."""

    snapshots: Float[Array | np.ndarray, "batch scales width"]
    """A description of the snapshot at each scale, finest first. It starts with `geometry.shape`'s numbers."""
    own: Float[Array | np.ndarray, "batch own"]
    """Height above ground as soft steps, then the sensor's readings, all from -1 to 1."""

    def standardised(self, mean: Float[np.ndarray, "scales width"], scale: Float[np.ndarray, "scales width"]) -> "View":
        return View(((self.snapshots - mean) / scale).clip(-5, 5), self.own)

    def flat(self) -> Float[Array, "batch numbers"]:
        """One row an anchor. Its few own readings count double, so that the snapshots do not drown them."""
        return jnp.concatenate([self.snapshots.reshape(len(self.own), -1), 2 * self.own], axis=1)


class SceneEncoder(nn.Module):
    """Fuses the scales of a standardised view."""

    widths: tuple[int, ...] = (192, 128)

    @nn.compact
    def __call__(self, view: View, *, train: bool = False) -> Float[Array, "batch width"]:
        x = view.flat()
        for width in self.widths:
            x = nn.relu(nn.Dense(width, kernel_init=nn.initializers.he_normal())(x))
        return x


class PretextOutputs(NamedTuple):
    projection: Float[Array, "batch 64"]
    clusters: Float[Array, "batch clusters"]
    whole: Float[Array, "batch numbers"]
    """The flat view as it was before parts were cut off and scales hidden."""


class SceneNet(nn.Module):
    """An encoder with the linear heads of its objectives, which are dropped after training."""

    encoder: nn.Module
    clusters: int

    @nn.compact
    def __call__(self, view: View, *, train: bool) -> PretextOutputs:
        features = self.encoder(view, train=train)
        return PretextOutputs(
            nn.Dense(64, name="contrast")(features),
            nn.Dense(self.clusters, name="cluster")(features),
            nn.Dense(view.flat().shape[1], kernel_init=nn.initializers.zeros, name="whole")(features),
        )
