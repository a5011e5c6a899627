"""EdgeConv (Wang et al. 2019) without the tensor of edges.

The textbook layer is max_j relu(norm([x_i, x_j - x_i] @ kernel)). With the norm folded into the kernel, that is
relu(max_j a_j + b_i), where a and b are projected once per point: k times fewer products, and k times less memory.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Int

from snapjax.nn.graph import neighbour_max, neighbour_sum
from snapjax.nn.norm import Moments, NormedLinear, mean_outer, mean_square


class EdgeConv(nn.Module):
    """Linear map of each edge [centre, neighbour - centre], batch norm, ReLU, and the maximum over neighbours."""

    width: int
    norm: bool = True
    dtype: DTypeLike = jnp.float32
    """The type of the projections. Weights, statistics and the result stay float32."""

    @nn.compact
    def __call__(
        self,
        x: Float[Array, "batch points inputs"],
        neighbours: Int[Array, "batch points k"],
        positions: Float[Array, "batch points 3"] | None = None,
        *,
        train: bool = False,
    ) -> Float[Array, "batch points width"]:
        """With `positions`, an edge also holds the offset between its ends, but not where they are."""
        moments = edge_moments(x, neighbours) if train and self.norm else None
        kernel, bias = NormedLinear(self.width, self.norm, name="linear")(2 * x.shape[-1], moments)
        as_centre, as_neighbour = project(x, kernel, self.dtype)
        if positions is not None:
            of_offset = self.param("offset", nn.initializers.normal(0.3), (3, self.width))
            # An accelerator would otherwise round the positions before they cancel.
            placed = jnp.dot(positions.reshape(-1, 3), of_offset, precision="highest").reshape(as_centre.shape)
            as_centre, as_neighbour = as_centre - placed, as_neighbour + placed
        return nn.relu(as_centre + bias + neighbour_max(as_neighbour, neighbours))


def project(x: Array, kernel: Array, dtype: DTypeLike) -> tuple[Array, Array]:
    """What each point adds to an edge's linear map as its centre, and as its neighbour."""
    of_centre, of_offset = jnp.split(kernel, 2)
    # As one matrix, or the kernel's gradient would begin with a transposed copy of the batch.
    rows, shape = x.astype(dtype).reshape(-1, x.shape[-1]), (*x.shape[:-1], -1)
    return (rows @ (of_centre - of_offset).astype(dtype)).reshape(shape), (rows @ of_offset.astype(dtype)).reshape(
        shape
    )


@jax.jit
def edge_moments(x: Float[Array, "batch points inputs"], neighbours: Int[Array, "batch points k"]) -> Moments:
    """The mean and covariance of all edges [x_i, x_j - x_i], from neighbour sums and in-degrees."""
    k = neighbours.shape[-1]
    mean = x.mean(axis=(0, 1))
    centred = x - jax.lax.stop_gradient(mean)  # Any constant would do. This one keeps the most digits.
    around = neighbour_sum(centred, neighbours)
    popularity = jax.vmap(lambda rows: jnp.zeros(len(rows), x.dtype).at[rows].add(1 / k))(neighbours)[..., None]
    own, other = mean_square(centred), mean_square(centred * jnp.sqrt(popularity))
    cross = mean_outer(centred, around) / k
    squares = jnp.block([[own, cross - own], [cross.T - own, other - cross - cross.T + own]])
    mean_centred = centred.mean(axis=(0, 1))
    mean_offset = around.mean(axis=(0, 1)) / k - mean_centred
    means = jnp.concatenate([mean_centred, mean_offset])
    return Moments(jnp.concatenate([mean, mean_offset]), squares - jnp.outer(means, means))
