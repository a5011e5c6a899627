"""What the pipeline asks of a method."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from snapjax.geometry.grid import Grid
from snapjax.geometry.pyramid import Pyramid
from snapjax.points import Embedding, Points
from snapjax.progress import Progress

Variables = dict[str, Any]
"""Nested dictionaries of arrays: Flax collections, and whatever else a method learns."""


@dataclass(frozen=True)
class Learned:
    variables: Variables
    constants: dict[str, Any]
    """The numbers that define the features, and that are neither learned nor settings. JSON can hold them."""
    curves: dict[str, list[float]] = field(default_factory=dict)
    """The loss of each training stage, at even intervals."""
    seconds: dict[str, float] = field(default_factory=dict)
    """How long each stage took."""


class Training(NamedTuple):
    """The pyramids of samples with `sizes` points, to learn from afresh, from `checkpoints`, or by tuning `start`."""

    pyramids: Iterable[Pyramid]
    sizes: Sequence[int]
    start: Learned | None
    checkpoints: Path | None
    progress: Progress


class Method(Protocol):
    """A way from pyramids to features, learned without labels."""

    def calibrate(self, samples: Sequence[Points], start: Grid | None) -> Grid:
        """The grid on which it works. `start` is that of a model which is being fine-tuned."""

    def learn(self, training: Training) -> Learned: ...

    def embed(self, pyramid: Pyramid, learned: Learned, progress: Progress) -> Embedding: ...

    def reach(self, grid: Grid, learned: Learned) -> float:
        """How far away, in metres, a point can still affect a feature."""
