"""The `paper` preset: DGCNN on snapshots, for whole scans."""

import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import flax.linen as nn
import jax
import numpy as np
from jaxtyping import Float32

from snapjax.errors import SnapjaxError
from snapjax.geometry.snapshots import in_turns, sample_snapshots, snapshots_at, unit_sphere
from snapjax.geometry.voxels import grid_cells
from snapjax.points import Embedding, Gather, Margin, Points, Reach, join_rows
from snapjax.presets.base import Learned, Scales, Variables
from snapjax.presets.paper_settings import PaperSettings
from snapjax.progress import Progress, silent
from snapjax.training.paper_encoder import Encoder, dgcnn

WIDEST = 8
"""Where points are sparse, a snapshot stops at this many usual radii, so that tiles need a bounded margin."""
STANDARDISING_SNAPSHOTS = 512


class PaperMethod:
    """A `Method`. An encoder of your own maps (batch, points, 3) to (batch, width), and takes `train`."""

    def __init__(self, settings: PaperSettings, encoder: nn.Module | None = None) -> None:
        self.settings, self.encoder = settings, encoder

    def measure(self, samples: Sequence[Points]) -> Scales:
        return Scales.of(samples)

    def learn(
        self,
        samples: Sequence[Points],
        scales: Scales,
        *,
        checkpoints: Path | None = None,
        start: Variables | None = None,
        progress: Progress = silent,
    ) -> Learned:
        from snapjax.training.paper import Trainer  # A fitted model needs neither optax nor scikit-learn.

        trainer = Trainer(self.settings, self.encoder, checkpoints, progress)
        clock = [time.perf_counter()]
        clouds = self._snapshots(samples)
        clock.append(time.perf_counter())
        if start is None:
            teacher = trainer.contrast(clouds)
        else:
            teacher = Encoder(trainer.module(), start["encoder"])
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
            {stage: curve for stage, curve in curves.items() if curve},
            dict(zip(("snapshots", "contrast", "cluster"), np.diff(clock).tolist(), strict=True)),
        )

    def embed(
        self,
        points: Points,
        scales: Scales,
        variables: Variables,
        progress: Progress = silent,
        margin: Margin | None = None,
        gather: Gather = join_rows,
    ) -> Embedding:
        settings, xyz, radius = self.settings, points.xyz, self._radius(scales)
        cells = grid_cells(xyz, settings.stride * radius, scales.origin)
        anchors = xyz[cells.least(np.linalg.norm(xyz - cells.mean(xyz)[cells.owner], axis=1).round(6), xyz)]
        used, anchor_index = np.unique(cells.owner[: margin.start if margin else None], return_inverse=True)
        anchors, encoder = anchors[used], Encoder(self.encoder or dgcnn(settings), variables["encoder"])

        def batches() -> Iterator[Float32[np.ndarray, "some width"]]:
            done = 0
            for some in in_turns(anchors, settings.spread * settings.points):

                def report(stage: str, encoded: int, _: int, before: int = done) -> None:
                    progress(stage, before + encoded, len(anchors))

                rows = snapshots_at(xyz, some, settings.points, settings.spread, WIDEST * radius)
                yield (encoder(unit_sphere(xyz[rows]), report) - variables["centre"]) / variables["spread"]
                done += len(some)

        features = gather(batches(), len(anchors))
        # Snapshots overlap so much that votes need no smoothing: each anchor is its own only neighbour.
        return Embedding(anchors, features, anchor_index, np.arange(len(anchors), dtype=np.int32)[:, None])

    def reach(self, scales: Scales) -> Reach:
        radius = self._radius(scales)
        near = (WIDEST + 2 * self.settings.stride) * radius
        return Reach(near, near, radius, scales.origin)

    def _radius(self, scales: Scales) -> float:
        """Of a snapshot of a flat surface at the usual spacing."""
        return scales.spacing * math.sqrt(self.settings.spread * self.settings.points / math.pi)

    def _snapshots(self, samples: Sequence[Points]) -> Float32[np.ndarray, "snapshots points 3"]:
        """Snapshots from all the samples in random order, whatever the order of their points."""
        settings, rng = self.settings, np.random.default_rng(self.settings.seed)
        sizes = np.array([len(sample) for sample in samples])
        clouds = []
        for sample, count in zip(samples, rng.multinomial(settings.snapshots, sizes / sizes.sum()), strict=True):
            if count:
                xyz = sample.xyz[np.lexsort(sample.xyz.T)]
                clouds.append(unit_sphere(xyz[sample_snapshots(xyz, count, settings.points, rng, settings.spread)]))
        return rng.permutation(np.concatenate(clouds))
