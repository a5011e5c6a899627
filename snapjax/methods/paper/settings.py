"""The `paper` preset's settings. The defaults are the authors' full schedule, which wants an accelerator."""

import math
from dataclasses import dataclass
from typing import ClassVar

from snapjax.errors import SnapjaxError
from snapjax.methods.checks import check_settings, setting

CONTRAST_SHARE = 120 / (120 + 250)
"""The authors train ContrastNet for 120 epochs and ClusterNet for 250."""


@dataclass(frozen=True)
class PaperSettings:
    """DGCNN on snapshots of 1,024 points: ContrastNet, KMeans++, then ClusterNet."""

    name: ClassVar[str] = "paper"

    seed: int = setting(0, "Seed of every random choice.")
    steps: int = setting(57_800, "Training steps, shared 120 to 250 by contrast and clusters. 0 leaves it untrained.")
    snapshots: int = setting(5000, "Snapshots to learn from.", least=2)
    points: int = setting(1024, "Points in a snapshot.", least=8)
    training_points: int = setting(1024, "Thin snapshots to this many points while training, to save time.", least=8)
    spread: int = setting(1, "Draw a snapshot from this many times its points: 10 suits dense tripod scans.", least=1)
    neighbours: int = setting(20, "Neighbours of a point in DGCNN's graphs, itself included.", least=1)
    spatial_transform: bool = setting(True, "Let DGCNN learn to align each snapshot.")
    mean_pooling: bool = setting(False, "Add the EdgeConv layers' means to the features: a maximum shows no shares.")
    frozen_norm: bool = setting(False, "Keep the encoder's batch-norm statistics fixed, which suits short schedules.")
    bfloat16: bool = setting(False, "Multiply in bfloat16. Distances, statistics and weights stay float32.")
    spin: bool = setting(True, "Turn training snapshots about the vertical.")
    distort: bool = setting(True, "Tilt, jitter, scale and shift training snapshots.")
    stretch: float = setting(1.0, "Stretch or squeeze each axis of a training snapshot by up to this factor.")
    dropout: float = setting(0.5, "The share of units that the training heads drop.")
    short_head: bool = setting(False, "Train ClusterNet under one hidden layer, and not two.")
    clusters: int = setting(300, "KMeans++ clusters.", least=2)
    batch: int = setting(32, "Snapshots in a training step.", least=3)
    learning_rate: float = setting(1e-3, "Adam's first learning rate.")
    anneal: bool = setting(False, "Lower the learning rate to 0 along a cosine in each stage, and not in steps.")
    offset_rate: float = setting(1.0, "The first EdgeConv learns its neighbours' offsets this many times faster.")
    stride: float = setting(1.0, "Distance between the snapshots that classify a scan, in snapshot radii.")

    def __post_init__(self) -> None:
        check_settings(self)
        for name in ("learning_rate", "offset_rate", "stride", "stretch"):
            if not 0 < getattr(self, name) < math.inf:
                raise SnapjaxError(f"{name} must be above 0, not {getattr(self, name)}")
        if not 0 <= self.dropout < 1:
            raise SnapjaxError(f"dropout must be at least 0 and below 1, not {self.dropout}")

    @property
    def contrast_steps(self) -> int:
        return round(self.steps * CONTRAST_SHARE)

    @property
    def cluster_steps(self) -> int:
        return self.steps - self.contrast_steps
