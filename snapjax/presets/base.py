"""What the pipeline asks of a preset."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from snapjax.errors import SnapjaxError
from snapjax.geometry.voxels import point_spacing
from snapjax.points import Embedding, Gather, Margin, Points, Reach, join_rows
from snapjax.progress import Progress, silent

Variables = dict[str, Any]
"""Nested dictionaries of arrays: Flax collections, and whatever else a preset learns."""


@dataclass(frozen=True)
class Scales:
    """What a preset measured on the scan before learning."""

    spacing: float
    """Typical distance between neighbouring points, in metres."""
    origin: tuple[float, float, float]
    """A corner of every voxel grid, so that all tiles share one."""
    channels: tuple[str, ...] = ()
    """The sensor channels that the encoder reads, and that every later scan must have."""

    @staticmethod
    def of(samples: Sequence[Points], channels: tuple[str, ...] = ()) -> "Scales":
        spacings = np.array([point_spacing(sample.xyz) for sample in samples])
        if not spacings.any():
            raise SnapjaxError("There is nothing to learn from: the scan does not have two distinct points.")
        weights = [len(sample) // 100 + 1 if gap else 0 for sample, gap in zip(samples, spacings, strict=True)]
        spacing = np.median(np.repeat(spacings, weights))
        # Rounding keeps the grids the same when a scan is saved in other units, and the odd offset keeps
        # points that were stored in millimetres off the grid planes.
        x, y, z = np.median(samples[0].xyz, axis=0) - 0.00037
        return Scales(float(2 ** (np.round(4 * np.log2(spacing)) / 4)), (float(x), float(y), float(z)), channels)


@dataclass(frozen=True)
class Learned:
    variables: Variables
    curves: dict[str, list[float]] = field(default_factory=dict)
    """The loss of each training stage, at even intervals."""
    seconds: dict[str, float] = field(default_factory=dict)
    """How long each stage took."""


class Method(Protocol):
    """A preset's way from points to features."""

    def measure(self, samples: Sequence[Points]) -> Scales: ...

    def learn(
        self,
        samples: Sequence[Points],
        scales: Scales,
        *,
        checkpoints: Path | None = None,
        start: Variables | None = None,
        progress: Progress = silent,
    ) -> Learned:
        """Train on separate pieces of a survey, resuming from `checkpoints`, or fine-tuning `start`."""
        ...

    def embed(
        self,
        points: Points,
        scales: Scales,
        variables: Variables,
        progress: Progress = silent,
        margin: Margin | None = None,
        gather: Gather = join_rows,
    ) -> Embedding:
        """The embedding's `features` are what `gather` makes of their batches."""
        ...

    def reach(self, scales: Scales) -> Reach: ...
