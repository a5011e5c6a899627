"""The paper's method as a scikit-learn transformer, for snapshots or whole shapes."""

from dataclasses import dataclass, replace
from typing import Any, Self

import flax.linen as nn
import numpy as np
from jaxtyping import Float, Float32
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from snapjax.geometry.snapshots import unit_sphere
from snapjax.methods.paper.learning import Trainer
from snapjax.methods.paper.settings import PaperSettings


@dataclass(kw_only=True, eq=False, repr=False)
class SnapshotFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Learns features of clouds without their labels: (clouds, points, 3) in, Z up, and (clouds, width) out.

    Each cloud is centred and scaled to the unit sphere. The parameters are those of `PaperSettings`, but for
    `steps`, which is short enough for a CPU, and `encoder`, a Flax module to train in DGCNN's place.
    """

    steps: int = 1000
    clusters: int = PaperSettings.clusters
    batch: int = PaperSettings.batch
    learning_rate: float = PaperSettings.learning_rate
    anneal: bool = PaperSettings.anneal
    offset_rate: float = PaperSettings.offset_rate
    training_points: int = PaperSettings.training_points
    neighbours: int = PaperSettings.neighbours
    spatial_transform: bool = PaperSettings.spatial_transform
    mean_pooling: bool = PaperSettings.mean_pooling
    frozen_norm: bool = PaperSettings.frozen_norm
    spin: bool = PaperSettings.spin
    distort: bool = PaperSettings.distort
    stretch: float = PaperSettings.stretch
    dropout: float = PaperSettings.dropout
    short_head: bool = PaperSettings.short_head
    encoder: nn.Module | None = None
    seed: int = PaperSettings.seed

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Train ContrastNet, cluster its features, and train ClusterNet. `y` is not read."""
        clouds = _clouds(X)
        settings = PaperSettings(**{name: value for name, value in self.get_params().items() if name != "encoder"})
        settings = replace(settings, snapshots=len(clouds), points=clouds.shape[1])
        self.encoder_ = Trainer(settings, self.encoder).learn(clouds)
        self._n_features_out = self.encoder_(clouds[:1]).shape[1]
        return self

    def transform(self, X: ArrayLike) -> Float32[np.ndarray, "clouds width"]:
        check_is_fitted(self)
        return self.encoder_(_clouds(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags


def _clouds(X: ArrayLike) -> Float[np.ndarray, "clouds points 3"]:
    clouds = check_array(X, allow_nd=True, dtype=[np.float64, np.float32])
    if clouds.ndim != 3 or clouds.shape[2] != 3:
        raise ValueError(f"Expected clouds of shape (clouds, points, 3), not {clouds.shape}")
    return unit_sphere(clouds)
