"""What the paper's method is compared with."""

from dataclasses import replace
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from snapjax.methods.paper.encoder import Encoder
from snapjax.methods.paper.learning import PART_SHARE, Clouds, Trainer, trunk_of
from snapjax.methods.paper.objectives import LabelLoss, Pool, ViewLoss
from snapjax.nn.head import Head
from snapjax.training.contrast import batch_contrast

TEMPERATURE = 0.1


class BaselineTrainer(Trainer):
    def batch_contrast(self, clouds: Clouds) -> Encoder:
        """An encoder that spends all the steps on the default preset's objective."""
        loss = BatchLoss(Projection(self._trunk(clouds)), *self._views(clouds, PART_SHARE))
        start = self.untrained()
        return trunk_of(self._train("batch contrast", loss, start, self._pool(clouds), self.settings.steps), start)

    def supervised(self, clouds: Clouds, labels: Int[np.ndarray, " clouds"], classes: int) -> Encoder:
        """DGCNN trained end to end, for the steps of both our stages together. It gives logits."""
        loss = LabelLoss(self.classifier(self._trunk(clouds), classes), *self._views(clouds))
        trained = self._train("supervised", loss, self.untrained(), self._pool(clouds, labels), self.settings.steps)
        return replace(trained, module=self.classifier(self.module(), classes))


class Projection(nn.Module):
    """An encoder under the small head that takes the whole-batch contrast."""

    encoder: nn.Module

    @nn.compact
    def __call__(self, points: Float[Array, "batch points 3"], *, train: bool) -> Float[Array, "batch 128"]:
        return Head((512,), 128, dropout=0, name="head")(self.encoder(points, train=train), train=train)


class BatchLoss(ViewLoss):
    """The default preset's: which of the whole batch's parts is from this part's snapshot?"""

    def __call__(self, variables: dict[str, Any], pool: Pool, key: PRNGKeyArray) -> tuple[Float[Array, ""], Any]:
        parts_key, dropout_key = jax.random.split(key)
        projected, updated = self._apply(variables, dropout_key, self._parts(parts_key, pool))
        return batch_contrast(projected[0::2], projected[1::2], TEMPERATURE), updated
