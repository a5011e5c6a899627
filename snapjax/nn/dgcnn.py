"""DGCNN (Wang et al. 2019): EdgeConv layers on a graph that is rebuilt in feature space at every layer."""

from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from snapjax.geometry.batches import map_clouds
from snapjax.geometry.neighbours_within import neighbour_graphs
from snapjax.nn.edgeconv import EdgeConv
from snapjax.nn.pooling import PooledDense
from snapjax.nn.transform import SpatialTransform


class DGCNN(nn.Module):
    """One feature vector for each cloud. Training updates the "batch_stats" collection."""

    spatial_transform: bool = True
    width: int = 1024
    k: int = 20
    """Neighbours of each point, itself included."""
    dtype: DTypeLike = jnp.float32
    """The type of the large products. Distances, statistics and weights stay float32."""
    edge_widths: tuple[int, ...] = (64, 64, 64, 128)
    mean_pooling: bool = False
    """The EdgeConv layers' means over the points follow the `width` maxima."""

    @nn.compact
    def __call__(self, points: Float[Array, "batch points 3"], *, train: bool) -> Float[Array, "batch width"]:
        if points.ndim != 3 or 0 in points.shape:
            raise ValueError(f"DGCNN takes clouds of shape (batch, points, 3), not {points.shape}")
        # Under a frozen norm, `train` is false in training too. Cloud by cloud, its gradient would take twice as long.
        if not (train or self.is_mutable_collection("batch_stats") or len(points) == 1):
            return _cloud_by_cloud(self.clone(parent=None, name=None), self.variables, points)

        x = jnp.asarray(points, jnp.float32)
        if self.spatial_transform:
            x = SpatialTransform(self.k, self.dtype, name="transform")(x, train=train)
        layers = []
        for number, width in enumerate(self.edge_widths):
            x = EdgeConv(width, dtype=self.dtype, name=f"edge_{number}")(x, neighbour_graphs(x, self.k), train=train)
            layers.append(x)
        joined = jnp.concatenate(layers, axis=-1)
        maxima = PooledDense(self.width, self.dtype, name="pool")(joined, train=train)
        return jnp.concatenate([maxima, joined.mean(axis=1)], axis=-1) if self.mean_pooling else maxima


@partial(jax.jit, static_argnums=0)
def _cloud_by_cloud(network: DGCNN, variables: dict, points: Float[Array, "batch points 3"]) -> Array:
    """At inference clouds are independent, so each can pass through every layer while it is in cache."""

    def encode(cloud: Array, variables: dict) -> Array:
        return network.apply(variables, cloud[None], train=False)[0]

    cloud_bytes = 8 * points.shape[1] * (points.shape[1] + network.width)
    return map_clouds(encode, points, shared=(variables,), cloud_bytes=cloud_bytes)
