"""The `scene` preset: from points to features in seconds. Importing it does not import JAX."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from snapjax.geometry.ground import WIDEST_OBJECT
from snapjax.geometry.pyramid import RADIUS, voxel_sizes
from snapjax.labelling.voting import voters
from snapjax.points import Embedding, Gather, Margin, Points, Reach, join_rows
from snapjax.presets.base import Learned, Scales, Variables
from snapjax.presets.scene_channels import measure_quantiles, useful_channels
from snapjax.presets.scene_layout import lay_out
from snapjax.presets.scene_settings import SceneSettings
from snapjax.progress import Progress, silent

if TYPE_CHECKING:
    import flax.linen as nn


class SceneMethod:
    """A `Method`. An encoder of your own maps a `snapjax.nn.scene.View` to (batch, width), and takes `train`."""

    def __init__(self, settings: SceneSettings, encoder: "nn.Module | None" = None) -> None:
        self.settings, self._own_encoder = settings, encoder

    @cached_property
    def encoder(self) -> "nn.Module":
        from snapjax.nn.scene import SceneEncoder

        return self._own_encoder or SceneEncoder()

    def measure(self, samples: Sequence[Points]) -> Scales:
        return Scales.of(samples, () if self.settings.xyz_only else useful_channels(samples))

    def learn(
        self,
        samples: Sequence[Points],
        scales: Scales,
        *,
        checkpoints: Path | None = None,
        start: Variables | None = None,
        progress: Progress = silent,
    ) -> Learned:
        # A fitted model needs neither optax nor scikit-learn.
        from snapjax.presets.scene_learning import SceneTrainer
        from snapjax.presets.scene_pairs import draw_pairs
        from snapjax.presets.scene_views import SceneViews, view_scene

        clock = [time.perf_counter()]
        quantiles = measure_quantiles(samples, scales.channels)

        def scenes() -> Iterator[SceneViews]:
            for index, sample in enumerate(samples):
                progress("snapshots", index, len(samples))
                yield view_scene(lay_out(sample, scales, quantiles))
            progress("snapshots", len(samples), len(samples))

        pairs = draw_pairs(scenes(), [len(sample) for sample in samples], np.random.default_rng(self.settings.seed))
        clock.append(time.perf_counter())
        trainer = SceneTrainer(self.settings, self.encoder, pairs, checkpoints, progress)
        if start is not None:
            trainer.start_from(start["encoder"])
        trainer.contrast()
        clock.append(time.perf_counter())
        trainer.cluster()
        variables = {
            "encoder": trainer.encoder_variables,
            "last_layer": trainer.last_layer(),
            "standard": {"mean": pairs.mean, "scale": pairs.scale},
            **({"quantiles": quantiles} if quantiles else {}),
        }
        clock.append(time.perf_counter())
        seconds = dict(zip(("snapshots", "contrast", "cluster"), np.diff(clock).tolist(), strict=True))
        return Learned(variables, trainer.curves, seconds)

    def embed(
        self,
        points: Points,
        scales: Scales,
        variables: Variables,
        progress: Progress = silent,
        margin: Margin | None = None,
        gather: Gather = join_rows,
    ) -> Embedding:
        with ThreadPoolExecutor(1) as aside:  # JAX takes a second to import, and the layout does without it
            laid_out = aside.submit(lay_out, points, scales, variables.get("quantiles", {}), margin)
            from snapjax.presets.scene_features import feature_batches
            from snapjax.presets.scene_views import view_scene

            progress("features", 0, 2)
        scene = view_scene(layout := laid_out.result())
        kept, anchor_index, neighbours = voters(layout.levels[0].cells.owner, scene.neighbours, margin)
        anchors = points.xyz[layout.point_rows[kept]]
        del laid_out, layout
        progress("features", 1, 2)
        features = gather(feature_batches(self.encoder, variables, scene, kept), len(kept))
        progress("features", 2, 2)
        return Embedding(anchors, features, anchor_index, neighbours, scene.affinity[kept])

    def reach(self, scales: Scales) -> Reach:
        widest = voxel_sizes(scales.spacing)[-1]
        # A snapshot pools its members' snapshots. Two full radii are needed only where points are very sparse.
        near = 1.4 * RADIUS * widest
        return Reach(near, near + WIDEST_OBJECT, max(2.0, scales.spacing), scales.origin)
