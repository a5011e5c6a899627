"""The `scene` preset's network."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from snapjax.errors import SnapjaxError
from snapjax.geometry.grid import Grid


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


class Voxels(NamedTuple):
    """One level of a pyramid. Its last rows are padding, to which no edge leads."""

    positions: Float[Array | np.ndarray, "voxels 3"]
    """The mean of each voxel's points, in metres from an arbitrary origin. Only differences mean anything."""
    features: Float[Array | np.ndarray, "voxels width"]
    """The standardised description of the snapshot around each voxel."""
    neighbours: Int[Array | np.ndarray, "voxels k"]
    """The edges, nearest first. A voxel is its own first neighbour, and stands in for any that is missing."""
    parents: Int[Array | np.ndarray, " voxels"]
    """Each voxel's row in the next level. The coarsest level's are its own rows."""

    def offsets(self) -> Float[Array | np.ndarray, "voxels k 3"]:
        """Along each edge, in metres."""
        return self.positions[self.neighbours] - self.positions[:, None]


class Graph(NamedTuple):
    """A pyramid, or in training some patches of one."""

    levels: tuple[Voxels, ...]
    """Finest first."""
    anchors: Int[Array | np.ndarray, " batch"]
    """The row of the first level that each row of the view describes."""


class GraphEncoder(nn.Module):
    """The base of an encoder that also sees the pyramid: `__call__(view, graph, *, train)` gives (batch, width)."""

    def reach(self, grid: Grid) -> float:
        """How far from an anchor, in metres, the voxels that affect its result can lie. Chunks' margins grow by it."""
        raise SnapjaxError(f"The encoder {type(self).__name__} must state how far it sees, in a method `reach(grid)`")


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
    features: Float[Array, "batch width"]
    projection: Float[Array, "batch 64"]
    clusters: Float[Array, "batch clusters"]
    whole: Float[Array, "batch numbers"]
    """The flat view as it was before parts were cut off and scales hidden."""


class SceneNet(nn.Module):
    """An encoder with the linear heads of its objectives, which are dropped after training."""

    encoder: nn.Module
    clusters: int

    @nn.compact
    def __call__(self, view: View, *graph: Graph, train: bool) -> PretextOutputs:
        features = self.encoder(view, *graph, train=train)
        return PretextOutputs(
            features,
            nn.Dense(64, name="contrast")(features),
            nn.Dense(self.clusters, name="cluster")(features),
            nn.Dense(view.flat().shape[1], kernel_init=nn.initializers.zeros, name="whole")(features),
        )
