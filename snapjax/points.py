"""The arrays that pass between files and the learning core.

Positions here are float64 metres with Z up, all finite. Units, CRS and file rows stay in `io` and `survey`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Float32, Float64, Int

CHANNELS = ("intensity", "return_number", "number_of_returns", "red", "green", "blue")
"""What a sensor may record beside position, by the names that every reader uses."""

DEVICE_BATCH = 8192
"""The anchors whose features a device computes at a time."""


def further_channels(names: Iterable[str]) -> tuple[str, ...]:
    """Those that are not among `CHANNELS`, such as near infrared. A file's are read only when they are asked for."""
    return tuple(sorted({*names} - {*CHANNELS}))


@dataclass(frozen=True)
class Points:
    """Positions, with any of `CHANNELS` and any further numeric attributes, as the file stored them."""

    xyz: Float64[np.ndarray, "points 3"]
    channels: dict[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.xyz)

    def __getitem__(self, rows: np.ndarray | slice) -> "Points":
        return Points(self.xyz[rows], {name: values[rows] for name, values in self.channels.items()})

    @staticmethod
    def join(parts: Sequence["Points"]) -> "Points":
        """The parts end to end, with the channels that all of them have."""
        if len(parts) == 1:
            return parts[0]
        shared = [name for name in parts[0].channels if all(name in part.channels for part in parts)]
        channels = {name: np.concatenate([part.channels[name] for part in parts]) for name in shared}
        return Points(np.concatenate([part.xyz for part in parts]), channels)


@dataclass(frozen=True)
class Margin:
    """How much of its surroundings a chunk needs, to get the labels that the whole survey would give it.

    Every point counts within `near` metres in plan. From there out to `far`, the lowest point over each square
    of side `cell` is enough; the squares have a corner at `origin`.
    """

    near: float
    far: float
    cell: float
    origin: tuple[float, float, float]


@dataclass(frozen=True)
class Chunk:
    """Points that are classified together. The last `margin` of them are only there as surroundings."""

    points: Points
    margin: int = 0
    far: Float64[np.ndarray, "far 3"] = field(default_factory=lambda: np.zeros((0, 3)))
    """The lowest points further out, for the ground."""

    @property
    def own(self) -> slice:
        return slice(len(self.points) - self.margin)


@dataclass(frozen=True)
class LazyRows:
    """Rows that are computed when they are asked for, so that they need never all be in memory."""

    count: int
    compute: Callable[[Int[np.ndarray, " rows"]], Iterator[Float32[np.ndarray, "batch width"]]]
    on_device: Callable[[Int[np.ndarray, " rows"]], Iterator[Any]] | None = None
    """The same batches as JAX arrays, if an accelerator computes them."""

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, rows: Int[np.ndarray, " rows"]) -> Float32[np.ndarray, "rows width"]:
        asked = rows if len(rows) else np.zeros(1, int)  # no rows still have a width
        return join_rows(self.compute(asked), len(asked))[: len(rows)]


def batches_of(table: np.ndarray | LazyRows, rows: Int[np.ndarray, " rows"], size: int) -> Iterator[np.ndarray]:
    """`table[rows]`, at most `size` rows at a time."""
    if isinstance(table, LazyRows):
        return (batch[start : start + size] for batch in table.compute(rows) for start in range(0, len(batch), size))
    return (table.take(rows[start : start + size], axis=0) for start in range(0, len(rows), size))


def join_rows(batches: Iterator[np.ndarray], count: int) -> Float32[np.ndarray, "count width"]:
    """The batches end to end, without holding them twice."""
    joined, done = np.empty((count, 0), np.float32), 0
    for batch in batches:
        if not done:
            joined = np.empty((count, batch.shape[1]), np.float32)
        joined[done : done + len(batch)] = batch
        done += len(batch)
    return joined


class Known(NamedTuple):
    """What the pretrained network makes of each anchor."""

    features: Float[np.ndarray, "anchors width"]
    chances: Float32[np.ndarray, "anchors kinds"]
    """The probability of each `simulation.kinds.Kind`."""


@dataclass(frozen=True)
class Embedding:
    """The features of a pyramid's anchors, and the graph over which their votes are smoothed."""

    anchors: Float64[np.ndarray, "anchors 3"]
    """Each is one of the points."""
    features: Float32[np.ndarray, "anchors width"] | LazyRows
    anchor_index: Int[np.ndarray, " own"]
    """The anchor of each of the chunk's own points, or -1 for noise."""
    neighbours: Int[np.ndarray, "anchors k"]
    affinity: Float32[np.ndarray, "anchors k"] | None = None
    """How much each neighbour's vote counts; a row sums to 1. None means equally."""
    chances: Float32[np.ndarray, "anchors kinds"] | None = None
    """What the pretrained network takes each anchor for, if the model has one."""
    heights: Float32[np.ndarray, " own"] | None = None
    """Above the ground."""
    voxel: float = 1.0
    """The side of an anchor's voxel or, if it is more, the points' spacing, in metres."""

    def chances_at(self, rows: Int[np.ndarray, " rows"]) -> Float32[np.ndarray, "rows kinds"]:
        """To a model with no pretrained network, everything is of one kind."""
        return np.ones((len(rows), 1), np.float32) if self.chances is None else self.chances[rows]

    @property
    def device_features(self) -> Callable[[Int[np.ndarray, " rows"]], Iterator[Any]] | None:
        return self.features.on_device if isinstance(self.features, LazyRows) else None

    def beside(self, known: Known) -> "Embedding":
        """With the network's features after these."""

        def joined(own: Callable[[np.ndarray], Iterator[Any]], rows: np.ndarray) -> Iterator[Any]:
            done = 0
            for batch in own(rows):
                theirs, done = known.features.take(rows[done : done + len(batch)], axis=0), done + len(batch)
                yield batch.__array_namespace__().hstack([batch, theirs])

        on_host = partial(joined, partial(batches_of, self.features, size=DEVICE_BATCH))
        on_device = partial(joined, self.device_features) if self.device_features else None
        return replace(self, features=LazyRows(len(self.anchors), on_host, on_device), chances=known.chances)

    @cached_property
    def counts(self) -> Int[np.ndarray, " anchors"]:
        """How many own points each anchor has: none, if it lies in the margin."""
        return np.bincount(self.anchor_index + 1, minlength=len(self.anchors) + 1)[1:]

    def computed(self) -> "Embedding":
        """The same, with all its features in memory."""
        lazy = isinstance(self.features, LazyRows)
        return replace(self, features=self.features[np.arange(len(self.anchors))]) if lazy else self


class Prediction(NamedTuple):
    """One value for each point. A class that was clicked or kept has a confidence of 1."""

    classes: Int[np.ndarray, " points"]
    confidence: Float32[np.ndarray, " points"]
