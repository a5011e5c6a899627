"""The paper's stages on centred clouds: ContrastNet, KMeans++ and ClusterNet."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int, PRNGKeyArray
from sklearn.preprocessing import StandardScaler, normalize

from snapjax.geometry.augment import Augmentation, rotation
from snapjax.methods.paper.encoder import CONTRAST_WIDTH, WIDTH, Encoder, FrozenNorm, dgcnn
from snapjax.methods.paper.objectives import LabelLoss, PairLoss, Pool
from snapjax.methods.paper.optimiser import adam
from snapjax.methods.paper.settings import PaperSettings
from snapjax.nn import ClusterNet, ContrastNet
from snapjax.progress import Progress, silent
from snapjax.training.clustering import pseudo_labels
from snapjax.training.loop import train

Clouds = Float[np.ndarray, "clouds points 3"]

PART_SHARE = 448 / 1024
"""The points of a part, as a share of its snapshot's."""
HEADINGS = 4
FINE_TUNING_RATE = 0.1
"""Of the learning rate."""
DECAYS = 6.25
"""The learning rate falls to 0.7 times itself so often in ClusterNet's steps: every 200,000 samples, at full size."""


@dataclass(frozen=True)
class Trainer:
    settings: PaperSettings
    encoder: nn.Module | None = None
    """Takes DGCNN's place in every stage."""
    checkpoints: Path | None = None
    progress: Progress = silent

    def learn(self, clouds: Clouds) -> Encoder:
        """The whole method."""
        return self.cluster(clouds, self.contrast(clouds))

    def module(self, width: int = WIDTH, share: float = 1.0) -> nn.Module:
        return self.encoder or dgcnn(self.settings, width, share)

    def classifier(self, encoder: nn.Module, classes: int) -> ClusterNet:
        """The encoder under ClusterNet's head."""
        hidden = ClusterNet.hidden[:1] if self.settings.short_head else ClusterNet.hidden
        return ClusterNet(encoder, classes, self.settings.dropout, hidden)

    def untrained(self, width: int = WIDTH) -> Encoder:
        """The random weights that every stage starts from."""
        module = self.module(width)
        return Encoder(module, jax.device_get(_initialise(module, jax.random.key(self.settings.seed), self._example)))

    def contrast(self, clouds: Clouds) -> Encoder:
        """ContrastNet's encoder, trained to tell whether two parts are from one cloud."""
        network = ContrastNet(self._trunk(clouds, CONTRAST_WIDTH), self.settings.dropout)
        loss = PairLoss(network, *self._views(clouds, PART_SHARE))
        start = self.untrained(CONTRAST_WIDTH)
        return trunk_of(self._train("contrast", loss, start, self._pool(clouds), self.settings.contrast_steps), start)

    def cluster(self, clouds: Clouds, teacher: Encoder) -> Encoder:
        """ClusterNet's encoder, trained from scratch on the clusters of the teacher's features."""
        return self._on_clusters("cluster", clouds, teacher, self.untrained(), 1.0)

    def fine_tune(self, clouds: Clouds, start: Encoder) -> Encoder:
        """Cluster new clouds by `start`'s features, and go on training it on them, gently and under a new head."""
        return self._on_clusters("fine-tune", clouds, start, start, FINE_TUNING_RATE)

    def clusters(self, clouds: Clouds, teacher: Encoder) -> Int[np.ndarray, " clouds"]:
        """Pseudo-labels. Features are averaged over headings and draws of points, which training cannot tell apart."""
        if self.encoder is None:
            teacher = replace(teacher, module=self.module(teacher.module.width, self._share(clouds)))
        rng, size = np.random.default_rng(self.settings.seed), self.settings.training_points
        turns: Any = np.linspace(0, 2 * np.pi, HEADINGS if self.settings.spin else 1, endpoint=False)
        views = (clouds[:, rng.permutation(clouds.shape[1])[:size]] @ np.asarray(rotation(turn, 2)) for turn in turns)
        features = normalize(StandardScaler().fit_transform(sum(teacher(view, self.progress) for view in views)))
        return pseudo_labels(features, self.settings.clusters, self.settings.seed)

    def _on_clusters(self, stage: str, clouds: Clouds, teacher: Encoder, start: Encoder, rate: float) -> Encoder:
        if not self.settings.cluster_steps:
            return start
        loss = LabelLoss(self.classifier(self._trunk(clouds), self.settings.clusters), *self._views(clouds))
        pool = self._pool(clouds, self.clusters(clouds, teacher))
        return trunk_of(self._train(stage, loss, start, pool, self.settings.cluster_steps, rate), start)

    def _train(self, stage: str, loss: Any, start: Encoder, pool: Pool, steps: int, rate: float = 1.0) -> Encoder:
        settings = self.settings
        head_key, key = jax.random.split(jax.random.key(settings.seed))
        pairs = (np.array([[0, 1]]),) if isinstance(loss, PairLoss) else ()
        variables = _initialise(loss.network, head_key, self._example, *pairs)
        for collection, held in start.variables.items():
            variables[collection]["encoder"] = held
        period = steps if settings.anneal else round(settings.cluster_steps / DECAYS)
        optimiser = adam(rate * settings.learning_rate, settings.anneal, max(1, period), settings.offset_rate)
        variables, curve = train(
            loss,
            variables,
            pool,
            optimiser,
            steps=steps,
            key=key,
            stage=stage,
            checkpoints=self.checkpoints,
            progress=self.progress,
        )
        return Encoder(loss.network, variables, curve)

    def _trunk(self, clouds: Clouds, width: int = WIDTH) -> nn.Module:
        module = self.module(width, self._share(clouds))
        return FrozenNorm(module) if self.settings.frozen_norm else module

    def _share(self, clouds: Clouds) -> float:
        return min(1.0, self.settings.training_points / clouds.shape[1])

    def _views(self, clouds: Clouds, share: float = 1.0) -> tuple[int, int, Augmentation, float]:
        settings = self.settings
        limits = Augmentation() if settings.distort else Augmentation(tilt=0.0, scale=1.0, shift=0.0, jitter=0.0)
        points = round(share * min(settings.training_points, clouds.shape[1]))
        return settings.batch, points, limits if settings.spin else replace(limits, spin=0.0), settings.stretch

    def _pool(self, clouds: Clouds, labels: np.ndarray | None = None) -> Pool:
        rows = np.arange(max(len(clouds), self.settings.snapshots)) % len(clouds)
        labels = np.zeros(len(clouds)) if labels is None else labels
        return Pool(clouds[rows], labels[rows].astype(np.int32), np.int32(len(clouds)))  # type: ignore[arg-type]

    @property
    def _example(self) -> Clouds:
        return np.zeros((2, self.settings.points, 3), np.float32)


# It runs once, so optimising it would take longer than it saves.
@partial(jax.jit, static_argnums=0, compiler_options={"xla_backend_optimization_level": 0})
def _initialise(module: nn.Module, key: PRNGKeyArray, *inputs: jnp.ndarray) -> dict[str, Any]:
    return dict(module.init(key, *inputs, train=False))


def trunk_of(network: Encoder, start: Encoder) -> Encoder:
    variables = {collection: network.variables[collection]["encoder"] for collection in start.variables}
    return Encoder(start.module, variables, network.curve)
