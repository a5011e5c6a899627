"""What the network is trained on: simulated scans, and altered crops of real ones, as labelled graphs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from snapjax.geometry.grid import Grid
from snapjax.geometry.pyramid import Pyramid, build_pyramid
from snapjax.geometry.voxels import point_spacing
from snapjax.points import Chunk, Points
from snapjax.pretrained.classes import GROUND, Kinds
from snapjax.pretrained.inputs import FINEST_SPACING, Graph, read_pyramid
from snapjax.simulation.dice import Dice
from snapjax.simulation.kinds import Kind
from snapjax.simulation.land import natural_land
from snapjax.simulation.surveys import NOTHING, simulate

REAL_SHARE = 0.27
REAL_POINTS = 30_000
FEWEST_POINTS = 2000

Labels = Int[np.ndarray, " points"]
"""Bit k is set where a point may be of kind k. 0 means that it has no label."""


class RealScan(NamedTuple):
    points: Points
    labels: Labels


class Example(NamedTuple):
    levels: list[Graph]
    labels: Int[np.ndarray, " anchors"]
    twins: Int[np.ndarray, " anchors"]
    """The anchor at the same place in the other view of the scan."""


Views = tuple[Example, Example]
"""One scan at two headings, so that its voxels and its first ground differ."""


def label_of(kinds: Kinds) -> int:
    return sum(1 << kind for kind in kinds)


def make_example(seed: int, real: Sequence[RealScan]) -> Views:
    """The same seed and scans give the same example."""
    dice = Dice(seed)
    while True:
        if real and dice.chance(REAL_SHARE):
            (points, labels), far = _altered(_crop(_choose(real, dice), dice), dice), NOTHING
        else:
            points, kinds, far, _ = simulate(dice.getrandbits(62))
            labels = 1 << kinds.astype(np.int32)
        if len(points) >= FEWEST_POINTS and (spacing := point_spacing(points.xyz[:60_000])):
            break
    # A model's grid also meets scans that are denser or sparser than the one it was measured on.
    spacing = max(spacing * 2 ** dice.gauss(0, 0.3), dice.uniform(FINEST_SPACING, 0.11))
    chunk = Chunk(Points(points.xyz, points.channels if dice.chance(0.6) else {}), far=far)
    one, other = (_turned_pyramid(chunk, spacing, dice) for _ in range(2))
    return _view(one, labels, other), _view(other, labels, one)


def _turned_pyramid(chunk: Chunk, spacing: float, dice: Dice) -> Pyramid:
    heading, mirror = dice.heading(), dice.choice((-1, 1))
    cos, sin = math.cos(heading), math.sin(heading)
    turn = np.array([[cos * mirror, sin * mirror, 0], [-sin, cos, 0], [0, 0, 1]])
    turned = Chunk(Points(chunk.points.xyz @ turn, chunk.points.channels), far=chunk.far @ turn)
    return build_pyramid(turned, Grid.at(spacing, (dice.random(), dice.random(), dice.random())))


def _view(pyramid: Pyramid, labels: Labels, other: Pyramid) -> Example:
    levels = [graph._replace(inputs=graph.inputs.astype(np.float16)) for graph in read_pyramid(pyramid)]
    labels = labels[pyramid.anchor_rows]
    # Producers disagree on where the ground ends and "other" begins.
    is_vague = (np.bitwise_count(labels) > 5) & (pyramid.heights[pyramid.anchor_rows] < 0.2)
    twins = other.levels[0].cells.owner[pyramid.anchor_rows].astype(np.int32)
    return Example(levels, np.where(is_vague, labels | label_of(GROUND), labels), twins)


def balanced_row(labels: Labels, dice: Dice) -> int:
    """A random row, with rare labels drawn more often than their share."""
    sample = dice.arrays.integers(len(labels), size=4000)
    _, index, counts = np.unique(labels[sample], return_inverse=True, return_counts=True)
    weights = (counts[index] + 4.0) ** -0.6 * np.where(labels[sample] > 0, 1, 1e-3)
    return int(sample[np.searchsorted(weights.cumsum(), dice.random() * weights.sum())])


def _choose(real: Sequence[RealScan], dice: Dice) -> RealScan:
    """Scans with buildings have more to teach than woods and fields."""
    built = [(scan.labels[::100] & 1 << Kind.ROOF > 0).mean() > 0.02 for scan in real]
    return dice.choices(real, [2.5 if is_built else 1 for is_built in built])[0]


def _mirrored(scan: RealScan, share: float, dice: Dice) -> RealScan:
    """The scan thinned. Where too little would be left, it is joined to mirror images, each thinned differently."""
    count, (low, high) = len(scan.labels), np.quantile(scan.points.xyz[::50, :2], [0.001, 0.999], axis=0)
    across = min(6, math.ceil(math.sqrt(REAL_POINTS / 2 / (share * count)))) if share < 0.3 else 1
    parts = []
    for place in np.ndindex(across, across):
        rows = np.unique(dice.arrays.integers(count, size=int(share * count))) if share < 1 else np.arange(count)
        part, is_odd = scan.points[rows], np.array(place) % 2 == 1
        part.xyz[:, :2] = np.where(is_odd, low + high - part.xyz[:, :2], part.xyz[:, :2]) + place * (high - low)
        parts.append(RealScan(part, scan.labels[rows]))
    return RealScan(Points.join([part.points for part in parts]), np.concatenate([part.labels for part in parts]))


def _crop(scan: RealScan, dice: Dice) -> RealScan:
    """A square round a random point, thinned at random to no less than 0.15 points a square metre."""
    density = len(scan.labels) / (np.ptp(scan.points.xyz[::50, :2], axis=0).prod() + 1)
    scan = _mirrored(
        scan, min(1, max(dice.scale(0.004, 8), 0.15 / density, FEWEST_POINTS / 9 / len(scan.labels))), dice
    )
    rows = np.arange(len(scan.labels))
    plan = scan.points.xyz[rows, :2]
    gaps = np.maximum(*abs(plan - plan[balanced_row(scan.labels[rows], dice)]).T)
    rows = rows[np.argpartition(gaps, REAL_POINTS)[:REAL_POINTS]] if len(rows) > REAL_POINTS else rows
    return RealScan(scan.points[rows], scan.labels[rows])


def _altered(scan: RealScan, dice: Dice) -> RealScan:
    """Rescaled and perhaps noisier, on other hills, or with fewer of its echoes."""
    points, labels = scan
    xyz = (points.xyz - np.median(points.xyz, axis=0)) * dice.scale(0.85, 1.18) * [1, 1, dice.scale(0.85, 1.18)]
    if dice.chance(0.25):
        xyz += dice.arrays.normal(0, dice.scale(0.01, 0.05), xyz.shape)
    if dice.chance(0.3):
        is_built = (labels == 1 << Kind.WATER) | (labels & 1 << Kind.ROOF > 0)
        steepness = dice.uniform(0.1, 0.6) if is_built.mean() < 0.02 else 0.05
        land = natural_land(dice, 2 * float(abs(xyz[:, :2]).max()) + 1, 128, steepness)
        xyz[:, 2] += land.sample(land.z, xyz.T) * (is_built.mean() < 0.02) + steepness * dice.random() * xyz[:, 0] / 2
    kept = np.ones(len(xyz), bool)
    if {"return_number", "number_of_returns"} <= points.channels.keys() and dice.chance(0.25):
        number = points.channels["return_number"]
        kept = number <= 1 if dice.chance(0.4) else number >= points.channels["number_of_returns"]
    return RealScan(Points(xyz, points.channels)[kept], labels[kept])
