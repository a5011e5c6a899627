"""A dense layer that ends in a maximum over points."""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from snapjax.geometry.batches import add_to_rows, map_clouds, on_each_device, rows_of
from snapjax.nn.norm import NormedLinear, moments_of


class PooledDense(nn.Module):
    """Linear map of each point, batch norm, ReLU, and the maximum over points."""

    width: int
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, x: Float[Array, "batch points inputs"], *, train: bool) -> Float[Array, "batch width"]:
        linear, (batch, points, inputs) = NormedLinear(self.width, name="linear"), x.shape
        # For so few points, the product itself is cheaper than its moments by way of the covariance.
        if train and 2 * batch * points <= self.width:
            product = x.reshape(-1, inputs) @ linear.plain_kernel(inputs)
            mean = product.mean(axis=0)
            gain, bias = linear.gain_and_bias((mean, jnp.square(product - jax.lax.stop_gradient(mean)).mean(axis=0)))
            return nn.relu((product * gain).reshape(batch, points, -1).max(axis=1) + bias)
        kernel, bias = linear(inputs, moments_of(x) if train else None)
        return nn.relu(max_product(x.astype(self.dtype), kernel.astype(self.dtype)) + bias)


@jax.custom_vjp
@jax.jit
def max_product(x: Float[Array, "batch points inputs"], kernel: Float[Array, "inputs width"]) -> Array:
    """The maximum over points of `x @ kernel`. Its gradient touches one point per channel."""
    return _each_cloud(lambda products: products.max(axis=0), x, kernel)


def _each_cloud(pool: Callable[[Array], Any], x: Array, kernel: Array) -> Any:
    def pooled(cloud: Array, kernel: Array) -> Any:
        return pool(jnp.matmul(cloud, kernel, preferred_element_type=jnp.float32))

    return map_clouds(pooled, x, shared=(kernel,), cloud_bytes=4 * x.shape[1] * kernel.shape[1])


@jax.jit
def _forward(x: Array, kernel: Array) -> tuple[Array, tuple[Array, Array, Array]]:
    def best_and_winners(products: Array) -> tuple[Array, Array]:
        # Two plain maxima vectorise on a CPU, and argmax does not.
        best = products.max(axis=0)
        return best, jnp.where(products == best, jnp.arange(len(products))[:, None], 0).max(axis=0)

    best, winners = _each_cloud(best_and_winners, x, kernel)
    return best, (x, kernel, winners)


@jax.jit
def _backward(saved: tuple[Array, Array, Array], gradient: Array) -> tuple[Array, Array]:
    x, kernel, winners = saved

    def share(x: Array, winners: Array, gradient: Array, columns: Array) -> tuple[Array, Array]:
        def one_cloud(of_columns: Array, row: tuple[Array, Array, Array]) -> tuple[Array, Array]:
            cloud, winners, gradient = row
            of_cloud = add_to_rows(jnp.zeros(cloud.shape, jnp.float32), winners, gradient * columns)
            return of_columns + gradient * rows_of(cloud, winners), of_cloud

        of_columns, of_x = jax.lax.scan(
            one_cloud, jnp.zeros(columns.shape, jnp.float32), (x, winners, gradient[..., None])
        )
        return of_x, of_columns[None]

    of_x, of_columns = on_each_device(share, x, winners, gradient, shared=(kernel.T,))
    return of_x.astype(x.dtype), of_columns.sum(axis=0).T.astype(kernel.dtype)


max_product.defvjp(_forward, _backward)
