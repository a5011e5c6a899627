"""The arrays that pass between files and the learning core.

Positions here are float64 metres with Z up, all finite. Units, CRS and file rows stay in `io` and `survey`.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float32, Float64, Int

CHANNELS = ("intensity", "return_number", "number_of_returns", "red", "green", "blue")
"""What a sensor may record beside position, by the names that every reader uses."""


@dataclass(frozen=True)
class Points:
    """Positions, with any of `CHANNELS` as the file stored them."""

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
class Reach:
    """How much of its surroundings a piece of a scan needs, to get the labels that the whole scan would give it.

    Every point counts within `near` metres in plan. From there out to `far`, the lowest point over each square
    of side `cell` is enough; the squares have a corner at `origin`.
    """

    near: float
    far: float
    cell: float
    origin: tuple[float, float, float]


@dataclass(frozen=True)
class Margin:
    """What in a piece is there only as surroundings, and so needs no features."""

    start: int
    """The points from this row on. An embedding's `anchor_index` may end here."""
    far: Float64[np.ndarray, "far 3"]
    """The lowest points further out."""


@dataclass(frozen=True)
class Embedding:
    """Learned features. Points that lie close together share an anchor, and so its features and its class."""

    anchors: Float64[np.ndarray, "anchors 3"]
    """Each is one of the points."""
    features: Float32[np.ndarray, "anchors width"]
    anchor_index: Int[np.ndarray, " points"]
    neighbours: Int[np.ndarray, "anchors k"]
    """The graph over which votes are smoothed."""
    affinity: Float32[np.ndarray, "anchors k"] | None = None
    """How much each neighbour's vote counts; a row sums to 1. None means equally."""


Batches = Iterable[Float32[np.ndarray, "batch width"]]
Gather = Callable[[Batches, int], Float32[np.ndarray, "rows kept"]]
"""From features that come a batch at a time, and their number of rows, to what is kept of each row."""


def join_rows(batches: Batches, count: int) -> Float32[np.ndarray, "count width"]:
    """The `Gather` that keeps everything, without holding it twice."""
    joined, done = np.empty((count, 0), np.float32), 0
    for batch in batches:
        if not done:
            joined = np.empty((count, batch.shape[1]), np.float32)
        joined[done : done + len(batch)] = batch
        done += len(batch)
    return joined
