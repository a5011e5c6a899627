"""A U-Net of EdgeConv blocks over a voxel pyramid: down from the anchors to the widest voxels, and up again."""

from collections.abc import Sequence
from typing import Any, Protocol

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from snapjax.geometry.batches import add_to_rows, rows_of
from snapjax.nn.edgeconv import EdgeConv

Hidden = Float[Array, "batch voxels width"]


class Graph(Protocol):
    """One level of a batch of pyramids."""

    @property
    def inputs(self) -> Float[Array | np.ndarray, "batch voxels inputs"]: ...
    @property
    def positions(self) -> Float[Any, "batch voxels 3"]: ...
    @property
    def neighbours(self) -> Int[Any, "batch voxels k"]: ...
    @property
    def parents(self) -> Int[Any, "batch voxels"]: ...


class Block(nn.Module):
    @nn.compact
    def __call__(
        self, x: Hidden, neighbours: Int[Array, "batch voxels k"], positions: Float[Array, "batch voxels 3"]
    ) -> Hidden:
        edges = EdgeConv(x.shape[-1], norm=False)(_normed(x), neighbours, positions)
        return x + _Linear(x.shape[-1], gain=0.1)(edges)


class Reader(nn.Module):
    """Reads a level's inputs, and the mean of each voxel's children."""

    width: int

    @nn.compact
    def __call__(self, inputs: Float[Any, "batch voxels inputs"], children: Hidden | None = None) -> Hidden:
        inputs = inputs.astype(jnp.float32)
        if children is not None:
            inputs = jnp.concatenate([inputs, _normed(children)], axis=-1)
        return _Linear(self.width)(nn.relu(_Linear(self.width, gain=2)(inputs)))


class Handing(nn.Module):
    """What a voxel hands to its children."""

    width: int

    @nn.compact
    def __call__(self, x: Hidden) -> Hidden:
        return _Linear(self.width)(_normed(x))


class Down(nn.Module):
    width: int
    depth: int

    @nn.compact
    def __call__(self, graph: Graph, children: Hidden | None) -> Hidden:
        x = Reader(self.width, name="reader")(graph.inputs, children)
        for _ in range(self.depth):
            x = Block()(x, graph.neighbours, graph.positions)
        return x


class Up(nn.Module):
    @nn.compact
    def __call__(self, graph: Graph, x: Hidden, above: Hidden) -> Hidden:
        handed = Handing(x.shape[-1], name="handing")(above).reshape(-1, x.shape[-1])
        x += rows_of(handed, _joined(graph.parents, above.shape[1])).reshape(x.shape)
        return Block()(x, graph.neighbours, graph.positions)


class Readout(nn.Module):
    width: int
    classes: int

    @nn.compact
    def __call__(self, x: Hidden) -> tuple[Hidden, Float[Array, "batch voxels classes"]]:
        features = nn.relu(_Linear(self.width, gain=2)(_normed(x)))
        return features, _Linear(self.classes, gain=0.1, name="classes")(features)


class UNet(nn.Module):
    """Features and class scores for each anchor."""

    classes: int
    widths: tuple[int, ...] = (48, 64, 96, 128, 160)
    depths: tuple[int, ...] = (1, 2, 2, 2, 3)
    """Blocks on the way down. On the way up, each level has one."""
    features: int = 48

    def setup(self) -> None:
        self.down = [Down(width, depth) for width, depth in zip(self.widths, self.depths, strict=True)]
        self.up = [Up() for _ in self.widths[1:]]
        self.readout = Readout(self.features, self.classes)

    def __call__(self, levels: Sequence[Graph]) -> tuple[Hidden, Float[Array, "batch anchors classes"]]:
        hidden: list[Hidden] = []
        for index, (down, graph) in enumerate(zip(self.down, levels, strict=True)):
            children = _mean_by_parent(hidden[-1], levels[index - 1].parents, graph.inputs.shape[1]) if index else None
            hidden.append(down(graph, children))
        x = hidden.pop()
        for up, graph in reversed(list(zip(self.up, levels, strict=False))):
            x = up(graph, hidden.pop(), x)
        return self.readout(x)


class _Linear(nn.Module):
    width: int
    gain: float = 1.0

    @nn.compact
    def __call__(self, x: Hidden) -> Hidden:
        start = nn.initializers.variance_scaling(self.gain, "fan_in", "normal")
        kernel = self.param("kernel", start, (x.shape[-1], self.width))
        # As one matrix, or the kernel's gradient would begin with a transposed copy of the batch.
        product = (x.reshape(-1, x.shape[-1]) @ kernel).reshape(*x.shape[:-1], self.width)
        return product + self.param("bias", nn.initializers.zeros, (self.width,))


def _normed(x: Hidden) -> Hidden:
    return x * jax.lax.rsqrt((x * x).mean(axis=-1, keepdims=True) + 1e-4)


def _joined(parents: Int[Array | np.ndarray, "batch voxels"], count: int) -> Int[Array, " rows"]:
    """Rows of the whole batch, end to end."""
    return (jnp.asarray(parents, jnp.int32) + count * jnp.arange(len(parents))[:, None]).ravel()


def _mean_by_parent(x: Hidden, parents: Int[Array, "batch voxels"], count: int) -> Float[Array, "batch count width"]:
    rows, (batch, _, width) = _joined(parents, count), x.shape
    sums = add_to_rows(jnp.zeros((batch * count, width)), rows, x.reshape(-1, width))
    children = add_to_rows(jnp.zeros(batch * count), rows, jnp.ones(len(rows)))
    return (sums / jnp.maximum(children, 1)[:, None]).reshape(batch, count, width)
