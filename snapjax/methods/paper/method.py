"""The `paper` preset: DGCNN on snapshots, for whole scans."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import flax.linen as nn
import jax
import numpy as np
from jaxtyping import Float32

from snapjax.errors import SnapjaxError
from snapjax.geometry.grid import Grid, measure, reduced
from snapjax.geometry.pyramid import Pyramid
from snapjax.geometry.snapshots import in_turns, sample_snapshots, snapshots_at, unit_sphere
from snapjax.methods.base import Learned, Training
from snapjax.methods.paper.encoder import Encoder, dgcnn
from snapjax.methods.paper.settings import PaperSettings
from snapjax.points import Embedding, LazyRows, Points
from snapjax.progress import Progress

WIDEST = 8
"""Where points are sparse, a snapshot stops at this many usual radii, so that chunks need a bounded margin."""
STANDARDISING_SNAPSHOTS = 512


@dataclass(frozen=True)
class PaperMethod:
    settings: PaperSettings
    encoder: nn.Module | None = None
    """A module of your own, which maps (batch, points, 3) to (batch, width) and takes `train`."""

    def calibrate(self, samples: Sequence[Points], start: Grid | None) -> Grid:
        """One level and no ground. Snapshots overlap so much that votes need no smoothing, and so no edges."""
        spacing, corner = (start.spacing, np.array(start.origin)) if start else measure(samples)
        size = self.settings.stride * self._radius(spacing)
        return Grid(spacing, reduced(corner, size), (size,), ground_cell=None, neighbours=1)

    def learn(self, training: Training) -> Learned:
        from snapjax.methods.paper.learning import Trainer  # A fitted model needs neither optax nor scikit-learn.

        pyramids, sizes, start, checkpoints, progress = training
        trainer = Trainer(self.settings, self.encoder, checkpoints, progress)
        clock = [time.perf_counter()]
        clouds = self._snapshots(pyramids, np.array(sizes))
        clock.append(time.perf_counter())
        if start is None:
            teacher = trainer.contrast(clouds)
        else:
            teacher = Encoder(trainer.module(), start.variables["encoder"])
            if jax.tree.map(np.shape, teacher.variables) != jax.tree.map(np.shape, trainer.untrained().variables):
                raise SnapjaxError(
                    "The model to start from has another network: keep its encoder and spatial_transform."
                )
        clock.append(time.perf_counter())
        encoder = trainer.cluster(clouds, teacher) if start is None else trainer.fine_tune(clouds, teacher)
        clock.append(time.perf_counter())

        features = encoder(clouds[:STANDARDISING_SNAPSHOTS], progress)
        spread = features.std(axis=0)
        # Each feature counts alike and a row is about 1 long. One that never varied here stays small.
        spread = (spread + 0.01 * spread.mean() + 1e-6) * math.sqrt(len(spread))
        curves = {"contrast": teacher.curve, "cluster": encoder.curve}
        return Learned(
            {"encoder": encoder.variables, "centre": features.mean(axis=0), "spread": spread},
            {"widest": WIDEST},
            {stage: curve for stage, curve in curves.items() if curve},
            dict(zip(("snapshots", "contrast", "cluster"), np.diff(clock).tolist(), strict=True)),
        )

    def embed(self, pyramid: Pyramid, learned: Learned, progress: Progress) -> Embedding:
        settings, variables, xyz, anchors = self.settings, learned.variables, pyramid.chunk.points.xyz, pyramid.anchors
        encoder = Encoder(self.encoder or dgcnn(settings), variables["encoder"])
        widest = learned.constants["widest"] * self._radius(pyramid.grid.spacing)

        def features(asked: np.ndarray) -> Iterator[Float32[np.ndarray, "some width"]]:
            done = 0
            for some in in_turns(anchors[asked], settings.spread * settings.points):

                def report(stage: str, encoded: int, _: int, before: int = done) -> None:
                    progress(stage, before + encoded, len(asked))

                rows = snapshots_at(xyz, some, settings.points, settings.spread, widest)
                yield (encoder(unit_sphere(xyz[rows]), report) - variables["centre"]) / variables["spread"]
                done += len(some)

        return Embedding(anchors, LazyRows(len(anchors), features), pyramid.anchor_index, pyramid.levels[0].neighbours)

    def reach(self, grid: Grid, learned: Learned) -> float:
        return learned.constants["widest"] * self._radius(grid.spacing) + 2 * grid.sizes[0]

    def _radius(self, spacing: float) -> float:
        """Of a snapshot of a flat surface at the usual spacing."""
        return spacing * math.sqrt(self.settings.spread * self.settings.points / math.pi)

    def _snapshots(self, pyramids: Iterable[Pyramid], sizes: np.ndarray) -> Float32[np.ndarray, "snapshots points 3"]:
        """Snapshots from all the samples in random order, whatever the order of their points."""
        settings, rng = self.settings, np.random.default_rng(self.settings.seed)
        clouds = []
        for pyramid, count in zip(pyramids, rng.multinomial(settings.snapshots, sizes / sizes.sum()), strict=True):
            if count:
                xyz = (given := pyramid.chunk.points.xyz)[np.lexsort(given.T)]
                clouds.append(unit_sphere(xyz[sample_snapshots(xyz, count, settings.points, rng, settings.spread)]))
        return rng.permutation(np.concatenate(clouds))
