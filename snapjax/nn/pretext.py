"""The paper's two networks. Each is an encoder, whose variables lie under "encoder", and a head that is thrown away.

An encoder is any Linen module whose `__call__(points, *, train)` maps (batch, points, 3) to (batch, width).
Training needs a "dropout" key, and updates "batch_stats".
"""

import flax.linen as nn
from jaxtyping import Array, Float, Int

from snapjax.nn.dgcnn import DGCNN
from snapjax.nn.head import Head


class ContrastNet(nn.Module):
    """Tells whether two parts were cut from the same snapshot. Both go through one encoder."""

    encoder: nn.Module = DGCNN(width=256)
    dropout: float = 0.5

    @nn.compact
    def __call__(
        self, parts: Float[Array, "parts points 3"], pairs: Int[Array, "pairs 2"], *, train: bool
    ) -> Float[Array, "pairs 2"]:
        """Logits for each pair of rows of `parts`. A part is encoded once, however many pairs it is in."""
        features = self.encoder(parts, train=train)
        return Head((1024, 512), 2, self.dropout, name="head")(features[pairs].reshape(len(pairs), -1), train=train)


class ClusterNet(nn.Module):
    """Tells which cluster a snapshot belongs to. With true classes for clusters, it is the supervised DGCNN."""

    encoder: nn.Module = DGCNN()
    clusters: int = 300
    dropout: float = 0.5
    hidden: tuple[int, ...] = (512, 256)

    @nn.compact
    def __call__(self, points: Float[Array, "batch points 3"], *, train: bool) -> Float[Array, "batch clusters"]:
        features = self.encoder(points, train=train)
        return Head(self.hidden, self.clusters, self.dropout, name="head")(features, train=train)
