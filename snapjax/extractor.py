"""The part of a model that is learned without labels: it turns pieces of a survey into features."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from snapjax.errors import SnapjaxError
from snapjax.points import Embedding, Gather, Points, Reach, join_rows
from snapjax.presets import method_for
from snapjax.presets.base import Learned, Method, Scales, Variables
from snapjax.progress import Progress, part_of, silent
from snapjax.survey import Scans, Survey
from snapjax.survey.layout import Plot
from snapjax.survey.pieces import Piece, load_piece
from snapjax.survey.tiles import Tile, array_digest

SPARSEST = 4
"""A scan whose spacing is more than this many times the model's is refused."""

FEWEST_TO_JUDGE = 1000
"""The spacing of fewer points than this says little."""


@dataclass
class Extractor:
    settings: Any
    scales: Scales
    learned: Learned
    learned_from: dict[str, str]
    """Each scan's name, by the digest of its contents."""
    units: str
    """The units in which those scans were read."""
    encoder: Any = None
    """The caller's own Flax module, if any."""
    _last: tuple[Points, Embedding] | None = field(default=None, repr=False, compare=False)

    @cached_property
    def method(self) -> Method:
        return method_for(self.settings, self.encoder)

    @cached_property
    def reach(self) -> Reach:
        return self.method.reach(self.scales)

    @cached_property
    def weights(self) -> dict[str, np.ndarray]:
        """The learned arrays, by their paths."""
        return dict(sorted(_flatten(self.learned.variables)))

    @cached_property
    def digest(self) -> str:
        """Equal for extractors that give equal features."""
        described = json.dumps([self.settings.name, asdict(self.settings), asdict(self.scales), list(self.weights)])
        return array_digest(np.frombuffer(described.encode(), np.uint8), *self.weights.values())

    def accept(self, scans: Scans, progress: Progress = silent) -> Survey:
        """The scans as a survey, once they are known to suit these features."""
        survey = Survey.of(scans)
        survey.require(self._check_channels)
        survey.read(progress)
        if survey.frame.describe() != self.units and any(tile.digest in self.learned_from for tile in survey.tiles):
            raise SnapjaxError(
                f"{survey.name}: is being read in {survey.frame.describe()}, but the model learned from it in "
                f"{self.units}. Give the same --units and --z-units"
            )
        is_new = not all(tile.digest in self.learned_from for tile in survey.tiles)
        if is_new and survey.count >= FEWEST_TO_JUDGE and survey.spacing > SPARSEST * self.scales.spacing:
            raise SnapjaxError(
                f"{survey.name}: is too sparse for this model. Its points are {survey.spacing:.2g} m apart, and the "
                f"model learned from points {self.scales.spacing:.2g} m apart. Check the units, or learn from this scan"
            )
        return survey

    def embed(
        self, survey: Survey, plots: Sequence[Plot], progress: Progress = silent, gather: Gather | None = None
    ) -> Iterator[tuple[Piece, Embedding]]:
        """One piece at a time. With `gather`, what that makes of the features stands in their place.

        Without, the features of a survey of one piece are remembered, and serve the next verb.
        """
        for index, plot in enumerate(plots):
            piece = load_piece(survey, plot, self.reach)
            yield piece, self._embed(piece, part_of(progress, "features", index, len(plots)), gather)
        progress("features", 1, 1)

    def _embed(self, piece: Piece, progress: Progress, gather: Gather | None) -> Embedding:
        if piece.margin is None and self._last and _equal(self._last[0], piece.points):
            known = self._last[1]
            return replace(known, features=gather([known.features], len(known.features))) if gather else known
        self._last, variables = None, self.learned.variables
        embedding = self.method.embed(piece.points, self.scales, variables, progress, piece.margin, gather or join_rows)
        self._last = None if piece.margin or gather else (piece.points, embedding)
        return embedding

    def _check_channels(self, tile: Tile) -> None:
        if missing := [name for name in self.scales.channels if name not in tile.channels]:
            raise SnapjaxError(
                f"{tile.name}: has no {', '.join(missing)}, which this model reads. Learn a model from this scan"
            )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("method", "_last")}


def _equal(one: Points, other: Points) -> bool:
    return one is other or (
        np.array_equal(one.xyz, other.xyz)
        and one.channels.keys() == other.channels.keys()
        and all(np.array_equal(values, other.channels[name]) for name, values in one.channels.items())
    )


def _flatten(variables: Variables, prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for name, value in variables.items():
        if hasattr(value, "items"):
            yield from _flatten(value, f"{prefix}{name}/")
        else:
            yield f"{prefix}{name}", np.asarray(value)


def nested(weights: dict[str, np.ndarray]) -> Variables:
    """The inverse of `Extractor.weights`."""
    variables: Variables = {}
    for path, values in weights.items():
        *parents, name = path.split("/")
        branch = variables
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[name] = values
    return variables
