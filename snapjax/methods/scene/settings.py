"""The `scene` preset's settings. Every length follows from the scan's spacing, so none is set here."""

from dataclasses import dataclass
from typing import ClassVar

from snapjax.errors import SnapjaxError
from snapjax.methods.checks import check_settings, setting


@dataclass(frozen=True)
class SceneSettings:
    """Small snapshots at six scales, encoded by a network that learns in seconds on a laptop."""

    name: ClassVar[str] = "scene"

    seed: int = setting(0, "Seed of every random choice.")
    steps: int = setting(1600, "Training steps in all. 0 leaves the encoder untrained.")
    cluster_share: float = setting(0.7, "The share of the steps that follows KMeans++.")
    clusters: int = setting(100, "KMeans++ clusters.", least=2)
    xyz_only: bool = setting(False, "Ignore intensity, echoes and colour, so that the model suits any sensor.")

    def __post_init__(self) -> None:
        check_settings(self)
        if not 0 <= self.cluster_share <= 1:
            raise SnapjaxError(f"cluster_share must be between 0 and 1, not {self.cluster_share}")

    @property
    def cluster_steps(self) -> int:
        return round(self.steps * self.cluster_share)

    @property
    def contrast_steps(self) -> int:
        return self.steps - self.cluster_steps


@dataclass(frozen=True)
class SceneConstants:
    """What else defines the features. A model stores them, so a new default changes no stored model."""

    height_steps: tuple[float, ...] = tuple(step / 2 for step in range(1, 13))
    """Soft thresholds on asinh(height / 0.1 m): from 5 cm to 20 m, each about 1.6 times the last."""
    detail_size: float = 1.5
    """The unit of the finest snapshots, in spacings."""
    graph: int = 10
    """Neighbours of an anchor in the graph along which views are paired and votes are smoothed."""
    likeness: tuple[float, float] = (0.7, 0.6)
    """How much heights and shapes count in an edge's affinity."""
    widths: tuple[int, ...] = (192, 128)
    """Of the default encoder's layers."""
    own_weight: float = 0.15
    """Height and the sensor's readings also reach the head directly: some classes are defined by a height."""
    reach: float = 1.0
    """In radii of the widest snapshot. It pools its neighbours', but its voxels fill only the inner half."""
