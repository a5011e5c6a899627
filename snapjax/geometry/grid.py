"""What is measured on a scan before anything is learned: the voxels' sizes and origin, and the channels' ranges."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np
from jaxtyping import Float64
from numpy.typing import ArrayLike

from snapjax.errors import SnapjaxError
from snapjax.geometry.channels import measure_quantiles, useful_channels
from snapjax.geometry.steps import LONGEST_WALK
from snapjax.geometry.voxels import point_spacing
from snapjax.points import Margin, Points

QUARTER_OCTAVES = (1.0, 1.2, 1.4, 1.7)
"""A spacing is one of these times a power of 2. They are rational, so that all of a grid's cells share a period."""
STRIP = 32.0
"""Metres. Every few strips this wide are enough to measure the spacing, and owe nothing to the order of the rows."""


@dataclass(frozen=True)
class Grid:
    """All that decides a chunk's pyramid. Every chunk shares it, and a model stores every field. Lengths are metres."""

    spacing: float
    """The typical distance between neighbouring points."""
    origin: tuple[float, float, float]
    """A corner of every voxel grid. It is near (0, 0, 0), and so may be far from the scan."""
    sizes: tuple[float, ...]
    """Of each level's voxels, the anchors' first."""
    ground_cell: float | None
    """The ground is found from the lowest point in each square this wide. With None, a height is just z."""
    ground_layer: float = 0.1
    """The lowest layer of anchors ends at this height, so that it holds the ground and little else."""
    neighbours: int = 16
    """Voxels in a snapshot."""
    radius: float = 5.0
    """A snapshot ends this many voxel sizes from its centre, so that a chunk's margin can hold it."""
    channels: tuple[str, ...] = ()
    """The sensor channels that the features read."""
    quantiles: dict[str, tuple[float, ...]] = field(default_factory=dict)
    """The range of each reading whose scale depends on the sensor."""
    echoes: bool = True
    """Whether the pretrained network reads return numbers, where a scan has them."""

    @staticmethod
    def at(spacing: float, origin: tuple[float, float, float] = (0.0, 0.0, 0.0)) -> "Grid":
        """Five levels. Anchors are at most 0.3 m wide, since even sparse scans have classes that thin."""
        anchor = min(3 * spacing, 0.3)
        sizes = anchor, *(max(anchor, spacing / 1.5) * 2**level for level in range(1, 5))
        return Grid(spacing, origin, sizes, ground_cell=max(0.5, spacing))

    def longest_edge(self, level: int) -> float:
        """How far a voxel of this level can be from its neighbours."""
        return self.radius * max(self.sizes[level], self.spacing / 1.5)

    def margin(self, reach: float) -> Margin:
        """What a chunk needs, for features that draw on points up to `reach` metres away."""
        return Margin(reach, reach + (LONGEST_WALK if self.ground_cell else 0), max(2.0, self.spacing), self.origin)


def calibrate(samples: Sequence[Points], *, xyz_only: bool = False) -> Grid:
    """The grid for a survey, from separate samples of it.

    >>> plane = np.mgrid[:20:0.25, :20:0.25, :1].reshape(3, -1).T
    >>> calibrate([Points(plane)]).sizes
    (0.3, 0.6, 1.2, 2.4, 4.8)
    """
    spacing, centre = measure(samples)
    grid, channels = Grid.at(spacing), () if xyz_only else useful_channels(samples)
    origin = reduced(centre, _period(spacing, *grid.sizes, 2.0))
    return replace(
        grid, origin=origin, echoes=not xyz_only, channels=channels, quantiles=measure_quantiles(samples, channels)
    )


def standard_grid(samples: Sequence[Points]) -> Grid:
    """The grid for the pretrained network alone. Its origin is fixed, so that a new tile moves no voxel."""
    strips = []
    for xyz in (sample.xyz for sample in samples):
        chosen = xyz[np.floor(xyz[:, 0] / STRIP) % (len(xyz) // 100_000 + 1) == 0]
        strips.append(Points(chosen if len(chosen) > 20_000 else xyz))
    spacing = measure(strips)[0] if any(np.ptp(strip.xyz, axis=0).any() for strip in strips) else 0
    return Grid.at(max(spacing, 0.1), (-0.00037, -0.00037, -0.00037))


def measure(samples: Sequence[Points]) -> tuple[float, Float64[np.ndarray, "3"]]:
    """The spacing, and a point that moves with the scan, so that its place on the map does not change its voxels."""
    spacings = np.array([point_spacing(sample.xyz) for sample in samples])
    if not spacings.any():
        raise SnapjaxError("There is nothing to learn from: the scan does not have two distinct points.")
    weights = [len(sample) // 100 + 1 if gap else 0 for sample, gap in zip(samples, spacings, strict=True)]
    # Rounding keeps the grids the same when a scan is saved in other units, and the odd offset keeps
    # points that were stored in millimetres off the grid planes.
    octave, quarter = divmod(round(4 * math.log2(np.median(np.repeat(spacings, weights)))), 4)
    return QUARTER_OCTAVES[quarter] * 2.0**octave, np.median(samples[0].xyz, axis=0) - 0.00037


def reduced(corner: ArrayLike, period: float) -> tuple[float, float, float]:
    """Another corner of the same grids, which does not give away where the scan is."""
    x, y, z = (np.asarray(corner) % period).round(6).tolist()  # the last digits would show the coordinates' size
    return x, y, z


def _period(*lengths: float) -> float:
    """The least length that all of these divide. The ground's cells are the spacing, or divide 2 m."""
    exact = [Fraction(length).limit_denominator(10**7) for length in lengths]
    return math.lcm(*(each.numerator for each in exact)) / math.gcd(*(each.denominator for each in exact))
