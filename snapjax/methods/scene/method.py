"""The `scene` preset as a `Method`. Importing it does not import JAX."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from snapjax.geometry.channels import measure_quantiles
from snapjax.geometry.grid import Grid, calibrate
from snapjax.geometry.pyramid import Pyramid
from snapjax.methods.base import Learned
from snapjax.methods.scene.settings import SceneConstants, SceneSettings
from snapjax.points import Embedding, Points
from snapjax.progress import Progress


@dataclass(frozen=True)
class SceneMethod:
    settings: SceneSettings
    encoder: Any = None
    """A Flax module of your own, which maps a `snapjax.nn.scene.View` to (batch, width) and takes `train`."""

    def calibrate(self, samples: Sequence[Points], start: Grid | None) -> Grid:
        if start is None:
            return calibrate(samples, xyz_only=self.settings.xyz_only)
        if not self.settings.steps:
            return start
        return replace(start, origin=calibrate(samples).origin, quantiles=measure_quantiles(samples, start.channels))

    def learn(
        self,
        pyramids: Iterable[Pyramid],
        sizes: Sequence[int],
        start: Learned | None,
        checkpoints: Path | None,
        progress: Progress,
    ) -> Learned:
        from snapjax.methods.scene.learning import SceneTrainer  # A fitted model needs neither optax nor scikit-learn.

        constants, clock = SceneConstants(**start.constants if start else {}), [time.perf_counter()]
        trainer = SceneTrainer(self.settings, constants, self.encoder, pyramids, sizes, checkpoints, progress)
        if start is not None:
            trainer.start_from(start.variables["encoder"])
            if not self.settings.steps:
                return start
        clock.append(time.perf_counter())
        trainer.contrast()
        clock.append(time.perf_counter())
        trainer.cluster()
        variables = trainer.finish()
        clock.append(time.perf_counter())
        seconds = dict(zip(("snapshots", "contrast", "cluster"), np.diff(clock).tolist(), strict=True))
        return Learned(variables, asdict(constants), trainer.curves, seconds)

    def embed(self, pyramid: Pyramid, learned: Learned, progress: Progress) -> Embedding:
        from snapjax.methods.scene.features import embed

        return embed(pyramid, SceneConstants(**learned.constants), self.encoder, learned.variables, progress)

    def reach(self, grid: Grid, learned: Learned) -> float:
        return SceneConstants(**learned.constants).reach * grid.radius * grid.sizes[-1]
