"""A simulated mobile laser scanner: it drives along the x axis and casts rays at a list of solids."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from jaxtyping import Bool, Float, Int, UInt16

from snapjax.points import Points

HEIGHT = 2.4
RANGE_NOISE = 0.015
MAX_RANGE = 45.0
MAX_ECHOES = 4
HEADINGS = (-0.5, 0.5)
"""Two heads spin in vertical planes, turned this many radians from square across the road."""


@dataclass(frozen=True)
class Solid:
    """A unit cube, ball or cylinder (along its last axis), stretched by `axes` and moved to `centre`."""

    form: Literal["box", "ball", "cylinder"]
    centre: Float[np.ndarray, " 3"]
    axes: Float[np.ndarray, "3 3"]
    """Each row runs from the centre to the surface."""
    code: int
    colour: tuple[float, float, float]
    reflectance: float
    free_path: float = 0.0
    """How far a ray gets inside before it meets a leaf, on average."""
    opacity: float = 1.0
    """The chance that a pulse ends at an echo from this solid."""


def scan(
    solids: Sequence[Solid], length: float, slope: float, pulses: int, rng: np.random.Generator
) -> tuple[Points, Int[np.ndarray, " points"]]:
    """Every echo of a drive from x = 0 to `length` up a road of this slope, and the class of what it hit."""
    per_head = pulses // len(HEADINGS)
    # Scan lines lie as far apart as a line's points do at 7 m. The odd fraction keeps lines from repeating.
    per_turn = round(np.sqrt(2 * np.pi * 7.0 * per_head / length)) + 0.382
    along = np.linspace(0, length, per_head)
    origins = np.column_stack([along, np.zeros(per_head), HEIGHT + slope * along])
    turn = 2 * np.pi * np.arange(per_head) / per_turn

    parts, codes = [], []
    for heading in HEADINGS:
        rays = np.column_stack([np.cos(turn) * np.sin(heading), np.cos(turn) * np.cos(heading), np.sin(turn)])
        hits = zip(*_hits(solids, origins, rays, heading, rng), strict=True)
        pulse, distance, solid = (np.concatenate(column) for column in hits)
        opacity = np.array([each.opacity for each in solids])[solid]
        heard, number = _echoes(pulse, distance, rng.random(len(pulse)) < opacity)
        pulse, distance, solid = pulse[heard], distance[heard], solid[heard]
        xyz = origins[pulse] + rays[pulse] * (distance + rng.normal(0, RANGE_NOISE, len(pulse)))[:, None]
        echoes = np.bincount(pulse)[pulse]
        channels = {"return_number": number.astype(np.uint8), "number_of_returns": echoes.astype(np.uint8)}
        parts.append(Points(xyz, channels | _radiometry(solids, solid, distance, echoes, rng)))
        codes.append(np.array([each.code for each in solids], np.uint8)[solid])
    return Points.join(parts), np.concatenate(codes)


def _hits(
    solids: Sequence[Solid],
    origins: Float[np.ndarray, "pulses 3"],
    rays: Float[np.ndarray, "pulses 3"],
    heading: float,
    rng: np.random.Generator,
) -> Iterator[tuple[Int[np.ndarray, " hits"], Float[np.ndarray, " hits"], Int[np.ndarray, " hits"]]]:
    """For each solid: the pulses that would hit it if nothing stood in the way, how far away, and its index."""
    plane = np.array([1.0, -np.tan(heading), 0.0])
    for index, solid in enumerate(solids):
        # Only the pulses fired while the head's plane cuts the solid can hit it.
        middle, half = solid.centre @ plane, np.abs(solid.axes @ plane).sum()
        first, last = np.searchsorted(origins[:, 0], [middle - half, middle + half])
        to_unit = np.linalg.inv(solid.axes).T
        start, step = to_unit @ (origins[first:last] - solid.centre).T, to_unit @ rays[first:last].T
        enter, leave = _crossing(solid.form, start, step)
        if solid.free_path:
            enter = enter + rng.exponential(solid.free_path, len(enter))
        hit = np.flatnonzero((enter > 0) & (enter < np.minimum(leave, MAX_RANGE)))
        yield first + hit, enter[hit], np.full(len(hit), index)


def _crossing(
    form: str, start: Float[np.ndarray, "3 rays"], step: Float[np.ndarray, "3 rays"]
) -> tuple[Float[np.ndarray, " rays"], Float[np.ndarray, " rays"]]:
    """Where rays enter and leave a unit solid. A ray that misses leaves before it enters, or gets NaN."""
    curved = {"box": 0, "cylinder": 2, "ball": 3}[form]
    with np.errstate(divide="ignore", invalid="ignore"):
        centres, halves = list(-start[curved:] / step[curved:]), list(1 / np.abs(step[curved:]))
        if curved:
            start, step = start[:curved], step[:curved]
            speed = (step * step).sum(axis=0)
            nearest = -(start * step).sum(axis=0) / speed
            centres.append(nearest)
            halves.append(np.sqrt(nearest**2 + (1 - (start * start).sum(axis=0)) / speed))
        return np.subtract(centres, halves).max(axis=0), np.add(centres, halves).min(axis=0)


def _echoes(
    pulse: Int[np.ndarray, " hits"], distance: Float[np.ndarray, " hits"], stops: Bool[np.ndarray, " hits"]
) -> tuple[Int[np.ndarray, " points"], Int[np.ndarray, " points"]]:
    """The hits that come back, in firing order, and their return numbers: none from behind one that `stops`."""
    order = np.argsort(pulse * MAX_RANGE + distance)
    first = np.searchsorted(pulse[order], pulse[order])
    stops_before = np.cumsum(stops[order]) - stops[order]
    number = np.arange(len(order)) - first + 1
    heard = (stops_before == stops_before[first]) & (number <= MAX_ECHOES)
    return order[heard], number[heard]


def _radiometry(
    solids: Sequence[Solid],
    solid: Int[np.ndarray, " points"],
    distance: Float[np.ndarray, " points"],
    echoes: Int[np.ndarray, " points"],
    rng: np.random.Generator,
) -> dict[str, UInt16[np.ndarray, " points"]]:
    """Sixteen-bit intensity, which fades with range and is shared among a pulse's echoes, and unevenly lit colour."""
    reflectance = np.array([each.reflectance for each in solids])[solid]
    intensity = reflectance / (1 + distance / 25) / np.sqrt(echoes) * rng.lognormal(0, 0.3, len(solid))
    colour = np.array([each.colour for each in solids])[solid] * rng.lognormal(0, 0.2, (len(solid), 1))
    colour += rng.normal(0, 0.04, colour.shape)
    values = (np.clip([intensity, *colour.T], 0, 1) * 65535).astype(np.uint16)
    return dict(zip(("intensity", "red", "green", "blue"), values, strict=True))
