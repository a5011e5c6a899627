"""The encoders of one training set, each trained once and only when something asks for it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import flax.linen as nn
import numpy as np
from jaxtyping import Float32, Int

from experiments.entry import Run
from experiments.paper.baselines import BaselineTrainer
from experiments.paper.budgets import Size
from experiments.paper.samples import Case, Clouds, scene_clouds
from experiments.paper.store import digest, remember
from snapjax.methods.paper.encoder import CONTRAST_WIDTH, Encoder
from snapjax.methods.paper.settings import PaperSettings

FEWEST_STEPS_TO_CHECKPOINT = 500

PROTOCOLS = {"same scene": ("whole", "whole"), "spatial split": ("near", "far"), "cross scene": ("first", "second")}
"""The areas that training and test samples come from. The first is the paper's, in which they overlap."""


@dataclass(frozen=True)
class Stage:
    """An encoder, and how to train it if no run has yet."""

    run: Run
    title: str
    name: str
    settings: PaperSettings
    module: nn.Module
    train: Callable[[BaselineTrainer], Encoder]

    @cached_property
    def encoder(self) -> Encoder:
        def compute(checkpoints: Path) -> dict:
            worth_saving = self.settings.steps >= FEWEST_STEPS_TO_CHECKPOINT
            trained = self.train(
                BaselineTrainer(self.settings, None, checkpoints if worth_saving else None, self._progress)
            )
            return {"variables": trained.variables, "curve": trained.curve}

        return Encoder(self.module, **remember(self.run.cache, self.name, compute))

    def __call__(self, clouds: Clouds) -> Float32[np.ndarray, "clouds width"]:
        name = f"{self.name}-features-{digest(clouds.points)}"
        return remember(self.run.cache, name, lambda _: self.encoder(clouds.points, self._progress))

    def _progress(self, stage: str, done: int, total: int) -> None:
        self.run.progress(f"{self.title}: {stage}", done, total)


class Study:
    def __init__(self, run: Run, title: str, size: Size, train: Clouds) -> None:
        self.run, self.title, self.size, self.train = run, title, size, train
        self._digest, points = digest(size.settings, train.points), train.points
        self.untrained = self._stage("untrained", BaselineTrainer.untrained)
        self.contrast = replace(
            self._stage("ContrastNet", lambda trainer: trainer.contrast(points)),
            module=BaselineTrainer(size.settings).module(CONTRAST_WIDTH),
        )
        self.cluster = self._stage("ClusterNet", lambda trainer: trainer.cluster(points, self.contrast.encoder))
        self.batch_contrast = self._stage(
            "batch-contrast", lambda trainer: trainer.batch_contrast(points), steps=size.baseline_steps
        )

    def supervised(self, rows: Int[np.ndarray, " labelled"]) -> Stage:
        """The baseline, which sees only these rows. It gives logits."""
        points, labels, classes = self.train.points[rows], self.train.labels[rows], len(self.train.names)
        steps = self.size.baseline_steps
        stage = self._stage(
            "supervised", lambda trainer: trainer.supervised(points, labels, classes), rows, labels, steps=steps
        )
        return replace(stage, module=BaselineTrainer(stage.settings).classifier(stage.module, classes))

    def fine_tuned(self, points: Float32[np.ndarray, "clouds size 3"]) -> Stage:
        """ClusterNet after as many epochs on these new clouds as it had on its own."""
        steps = max(1, self.size.settings.steps * len(points) // len(self.train.points))
        return self._stage(
            "fine-tuned", lambda trainer: trainer.fine_tune(points, self.cluster.encoder), points, steps=steps
        )

    def _stage(
        self, kind: str, train: Callable[[BaselineTrainer], Encoder], *inputs: np.ndarray, steps: int | None = None
    ) -> Stage:
        settings = replace(self.size.settings, steps=steps or self.size.settings.steps)
        name, module = f"{kind}-{digest(self._digest, settings.steps, *inputs)}", BaselineTrainer(settings).module()
        return Stage(self.run, f"{self.title}, {kind}", name, settings, module, train)


def scene_study(run: Run, case: Case, protocol: str = "same scene") -> tuple[Study, Clouds, Size]:
    """A case's encoders, its test clouds and its size."""
    train_area, test_area = PROTOCOLS[protocol]
    size = case.size(run)
    train = scene_clouds(run, case, train_area, size, test=False)
    study = Study(run, f"{case}, {protocol}", size, train)
    return study, scene_clouds(run, case, test_area, size, test=True), size
