"""The `paper` preset's settings. The defaults are the authors' full schedule, which wants an accelerator."""

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar

from snapjax.errors import SnapjaxError
from snapjax.methods.checks import check_settings

CONTRAST_SHARE = 120 / (120 + 250)
"""The authors train ContrastNet for 120 epochs and ClusterNet for 250."""

_LEAST = {
    "seed": 0,
    "steps": 0,
    "snapshots": 2,
    "points": 8,
    "training_points": 8,
    "spread": 1,
    "neighbours": 1,
    "clusters": 2,
    "batch": 3,
}


def _setting(default: Any, text: str) -> Any:
    return field(default=default, metadata={"help": text})


@dataclass(frozen=True)
class PaperSettings:
    """DGCNN on snapshots of 1,024 points: ContrastNet, KMeans++, then ClusterNet."""

    name: ClassVar[str] = "paper"

    seed: int = _setting(0, "Seed of every random choice.")
    steps: int = _setting(57_800, "Training steps, shared 120 to 250 by contrast and clusters. 0 leaves it untrained.")
    snapshots: int = _setting(5000, "Snapshots to learn from.")
    points: int = _setting(1024, "Points in a snapshot.")
    training_points: int = _setting(1024, "Draw snapshots down to this many points while training, to save time.")
    spread: int = _setting(1, "A snapshot is drawn from this many times its points: 10 suits dense terrestrial scans.")
    neighbours: int = _setting(20, "Neighbours of a point in DGCNN's graphs, itself included.")
    spatial_transform: bool = _setting(True, "Let DGCNN learn to align each snapshot.")
    mean_pooling: bool = _setting(False, "Add the EdgeConv layers' means to the features: a maximum shows no shares.")
    frozen_norm: bool = _setting(False, "Keep the encoder's batch-norm statistics fixed, which suits short schedules.")
    bfloat16: bool = _setting(False, "Multiply in bfloat16. Distances, statistics and weights stay float32.")
    spin: bool = _setting(True, "Turn training snapshots about the vertical.")
    distort: bool = _setting(True, "Tilt, jitter, scale and shift training snapshots.")
    clusters: int = _setting(300, "KMeans++ clusters.")
    batch: int = _setting(32, "Snapshots in a training step.")
    learning_rate: float = _setting(1e-3, "Adam's first learning rate.")
    anneal: bool = _setting(False, "Lower the learning rate to 0 along a cosine in each stage, and not in steps.")
    offset_rate: float = _setting(1.0, "The first EdgeConv learns its neighbours' offsets this many times faster.")
    stride: float = _setting(1.0, "Distance between the snapshots that classify a scan, in snapshot radii.")

    def __post_init__(self) -> None:
        check_settings(self, _LEAST)
        for name in ("learning_rate", "offset_rate", "stride"):
            if not 0 < getattr(self, name) < math.inf:
                raise SnapjaxError(f"{name} must be above 0, not {getattr(self, name)}")

    @property
    def contrast_steps(self) -> int:
        return round(self.steps * CONTRAST_SHARE)

    @property
    def cluster_steps(self) -> int:
        return self.steps - self.contrast_steps
