"""The default method as a scikit-learn classifier of points."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from jaxtyping import Float64
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from snapjax.errors import SnapjaxError
from snapjax.learning import learn
from snapjax.methods.scene.settings import SceneSettings
from snapjax.points import Points
from snapjax.survey import Scans, Survey
from snapjax.survey.clicks import rows_at


@dataclass(kw_only=True, eq=False, repr=False)
class PointClassifier(ClassifierMixin, BaseEstimator):
    """Learns features without labels, and fits the head on the points that have one.

    A row of `X` is a point: x, y and z, then one column for each of `channels`. `y` holds ASPRS codes or names, and
    -1 or "" for a point with no label. The other parameters are those of `snapjax.learn`.

    Args:
        scan: The scan that the points lie in, in any form that `learn` takes. `X` then holds only positions, such as
            a few clicks. Without it, each `X` is a scan of its own, in metres.
        channels: The names of `X`'s further columns, or the further attributes to read from `scan`.
    """

    scan: Scans | None = None
    channels: Sequence[str] = ()
    steps: int = SceneSettings.steps
    cluster_share: float = SceneSettings.cluster_share
    clusters: int = SceneSettings.clusters
    xyz_only: bool = SceneSettings.xyz_only
    encoder: Any = None
    objective: Callable[..., Any] | None = None
    seed: int = SceneSettings.seed

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Set `classes_`, and `model_`, the fitted `snapjax.Model`."""
        rows, classes = validate_data(self, X, y, dtype=np.float64)
        labelled = _has_label(classes)
        check_classification_targets(classes[labelled])
        survey, channels = self._survey(rows), () if self.scan is None else self.channels
        settings = {each.name: getattr(self, each.name) for each in fields(SceneSettings)}
        model = learn(survey, channels=channels, encoder=self.encoder, objective=self.objective, **settings)
        self.model_ = model.fit(survey, (rows[labelled, :3], classes[labelled]))
        self.classes_ = np.unique(classes[labelled])
        return self

    def predict_proba(self, X: ArrayLike) -> Float64[np.ndarray, "points classes"]:
        """The probability of each of `classes_`, given that a point has one of them. At noise they are all equal."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        survey, table = self._survey(rows), self.model_.fitted()[1].table
        codes, found = self.model_.probabilities(survey)
        ours = [table.code(name) if isinstance(name, str) else name for name in self.classes_.tolist()]
        found = found if self.scan is None else found[rows_at(survey, rows)]
        chances = found[:, np.searchsorted(codes, np.array(ours))].astype(np.float64) + 1e-30
        return chances / chances.sum(axis=1, keepdims=True)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The likeliest of `classes_` at each point."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on the points that have a label."""
        labelled = _has_label(truth := np.asarray(y))
        weights = None if sample_weight is None else np.asarray(sample_weight)[labelled]
        return accuracy_score(truth[labelled], self.predict(X)[labelled], sample_weight=weights)

    def _survey(self, rows: Float64[np.ndarray, "points columns"]) -> Survey:
        names = ["x", "y", "z", *(self.channels if self.scan is None else ())]
        if rows.shape[1] != len(names):
            raise SnapjaxError(f"X must have the columns {', '.join(names)}, but it has {rows.shape[1]}")
        own = Points(rows[:, :3], dict(zip(names[3:], rows[:, 3:].T, strict=True)))
        return Survey.of(own if self.scan is None else self.scan)


def _has_label(classes: np.ndarray) -> np.ndarray:
    return ~np.isin(classes.astype(str), ("", "-1", "-1.0"))
