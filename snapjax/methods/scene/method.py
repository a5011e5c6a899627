"""The `scene` preset as a `Method`. Importing it does not import JAX."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from snapjax.geometry.channels import measure_quantiles
from snapjax.geometry.grid import Grid, calibrate
from snapjax.geometry.pyramid import Pyramid
from snapjax.methods.base import Learned, Training
from snapjax.methods.scene.settings import SceneConstants, SceneSettings
from snapjax.points import Embedding, Points
from snapjax.progress import Progress


@dataclass(frozen=True)
class SceneMethod:
    settings: SceneSettings
    encoder: Any = None
    """A Flax module of your own, which maps a `snapjax.nn.scene.View` to (batch, width) and takes `train`.

    A `snapjax.nn.scene.GraphEncoder` is given the pyramid too.
    """
    objective: Any = None
    """A loss of your own, in place of `objectives.default_objective`."""

    def calibrate(self, samples: Sequence[Points], start: Grid | None) -> Grid:
        if start is None:
            grid = calibrate(samples, xyz_only=self.settings.xyz_only)
            self._further_reach(grid)  # so that a fault in it shows before the long work
            return grid
        if not self.settings.steps:
            return start
        return replace(start, origin=calibrate(samples).origin, quantiles=measure_quantiles(samples, start.channels))

    def learn(self, training: Training) -> Learned:
        from snapjax.methods.scene.learning import learn  # A fitted model needs neither optax nor scikit-learn.

        return learn(self.settings, self.encoder, self.objective, training)

    def embed(self, pyramid: Pyramid, learned: Learned, progress: Progress) -> Embedding:
        from snapjax.methods.scene.features import embed

        return embed(pyramid, SceneConstants(**learned.constants), self.encoder, learned.variables, progress)

    def reach(self, grid: Grid, learned: Learned) -> float:
        return SceneConstants(**learned.constants).reach * grid.radius * grid.sizes[-1] + self._further_reach(grid)

    def _further_reach(self, grid: Grid) -> float:
        if self.encoder is None:
            return 0
        from snapjax.methods.scene.graphs import stated_reach

        return stated_reach(self.encoder, grid)
