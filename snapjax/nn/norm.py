"""Batch norm folded into the linear map before it.

The mean and variance of `x @ kernel` follow from the mean and covariance of `x`. So the norm is known before the
product is taken, and a maximum over the product never needs the values that lose.
"""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

MOMENTUM = 0.9
EPSILON = 1e-5


class Moments(NamedTuple):
    mean: Float[Array, " inputs"]
    covariance: Float[Array, "inputs inputs"]


class NormedLinear(nn.Module):
    """The weights of a linear map followed by batch norm, as one kernel and one bias."""

    width: int
    norm: bool = True

    def __call__(
        self, inputs: int, moments: Moments | None
    ) -> tuple[Float[Array, "inputs width"], Float[Array, " width"]]:
        """Normalise by the batch's `moments` and record them, or by the running statistics if there are none."""
        kernel, statistics = self.plain_kernel(inputs), None
        if moments is not None:
            mean = jnp.matmul(moments.mean, kernel, precision="highest")
            statistics = mean, jnp.maximum(_variances(moments.covariance, kernel), 0)
        gain, bias = self.gain_and_bias(statistics)
        return kernel * gain, bias

    @nn.compact
    def plain_kernel(self, inputs: int) -> Float[Array, "inputs width"]:
        return self.param("kernel", nn.initializers.lecun_normal(), (inputs, self.width), jnp.float32)

    @nn.compact
    def gain_and_bias(self, statistics: tuple[Array, Array] | None) -> tuple[Array | float, Float[Array, " width"]]:
        """`statistics` are the mean and variance of the batch's product with the plain kernel."""
        bias = self.param("bias", nn.initializers.zeros, (self.width,), jnp.float32)
        if not self.norm:
            return 1.0, bias
        scale = self.param("scale", nn.initializers.ones, (self.width,), jnp.float32)
        running_mean = self.variable("batch_stats", "mean", jnp.zeros, self.width, jnp.float32)
        running_variance = self.variable("batch_stats", "var", jnp.ones, self.width, jnp.float32)

        mean, variance = statistics or (running_mean.value, running_variance.value)
        if statistics and not self.is_initializing():
            running_mean.value = MOMENTUM * running_mean.value + (1 - MOMENTUM) * mean
            running_variance.value = MOMENTUM * running_variance.value + (1 - MOMENTUM) * variance
        gain = scale * jax.lax.rsqrt(variance + EPSILON)
        return gain, bias - mean * gain


@jax.custom_vjp
def _variances(covariance: Float[Array, "inputs inputs"], kernel: Float[Array, "inputs width"]) -> Array:
    """Of each column's output. By symmetry, the kernel's gradient needs no product of its own."""
    return _variances_forward(covariance, kernel)[0]


def _variances_forward(covariance: Array, kernel: Array) -> tuple[Array, tuple[Array, Array]]:
    spread = jnp.matmul(covariance, kernel, precision="highest")
    return jnp.sum(kernel * spread, axis=0), (kernel, spread)


def _variances_backward(saved: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    kernel, spread = saved
    return jnp.matmul(kernel * gradient, kernel.T, precision="highest"), 2 * gradient * spread


_variances.defvjp(_variances_forward, _variances_backward)


def mean_outer(left: Float[Array, "*rows a"], right: Float[Array, "*rows b"]) -> Float[Array, "a b"]:
    """The mean over all rows of their outer products."""
    left, right = left.reshape(-1, left.shape[-1]), right.reshape(-1, right.shape[-1])
    return jnp.matmul(left.T, right, precision="highest") / len(left)


@jax.custom_vjp
def mean_square(x: Float[Array, "*rows a"]) -> Float[Array, "a a"]:
    """`mean_outer(x, x)`. By symmetry, its gradient takes one product and not two."""
    return mean_outer(x, x)


def _square_backward(x: Array, gradient: Array) -> tuple[Array]:
    rows = x.reshape(-1, x.shape[-1])
    return (jnp.matmul(rows, (gradient + gradient.T) / len(rows), precision="highest").reshape(x.shape),)


mean_square.defvjp(lambda x: (mean_square(x), x), _square_backward)


def moments_of(x: Float[Array, "*rows inputs"]) -> Moments:
    """The mean and covariance over all rows."""
    mean = x.reshape(-1, x.shape[-1]).mean(axis=0)
    # The mean minimises the squares about it, so no gradient passes through it.
    return Moments(mean, mean_square(x - jax.lax.stop_gradient(mean)))
