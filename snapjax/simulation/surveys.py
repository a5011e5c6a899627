"""Whole surveys: a random world, a random sensor, and the faults of real deliveries."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64, Int
from pykdtree.kdtree import KDTree

from snapjax.points import Points
from snapjax.simulation import plants, sensors
from snapjax.simulation.dice import Dice
from snapjax.simulation.kinds import Kind
from snapjax.simulation.landscape import landscape
from snapjax.simulation.rooms import room
from snapjax.simulation.scanning import Echoes, Receiver, scan
from snapjax.simulation.solids import Solids
from snapjax.simulation.world import World

PULSES = 26_000
"""Over an airborne survey."""
NOTHING = np.zeros((0, 3))


class SimulatedScan(NamedTuple):
    points: Points
    kinds: Int[np.ndarray, " points"]
    surroundings: Float64[np.ndarray, "far 3"]
    """A few points from further out, as neighbouring tiles would lend them."""
    sensor: str


Surveyed = tuple[Echoes, np.ndarray]


def airborne(dice: Dice) -> Surveyed:
    """From 0.1 to 100 pulses a square metre, in one to three strips."""
    spacing = dice.scale(0.1, 0.6) if dice.chance(0.54) else dice.scale(0.6, 3.2)
    side = min(max(spacing * math.sqrt(PULSES), 30), 400)
    wider = max(side, dice.choice((0, 90, 140)))
    world = landscape(dice, wider, spacing, dice.uniform(0.04, 0.3), from_street=False)
    solids, strips = Solids.of(world.rows), dice.choice((1, 1, 2, 2, 3))
    noise = dice.scale(0.008, 0.06) * (2 if dice.chance(0.15) else 1)
    receiver = Receiver(noise, dice.scale(0.3, 2), noise * dice.uniform(0, 0.8), dice.uniform(0, min(1, 0.8 / spacing)))
    is_old = spacing > 0.6 and dice.chance(0.5)  # with a wide footprint, and poorly placed in plan
    receiver = receiver._replace(turf=dice.uniform(0.25, 0.5) if is_old else 0.12)
    thinning = dice.choice((1, 1, 2)) if spacing > 0.5 else 1
    parts = []
    for _ in range(strips):
        tilt = dice.uniform(0.02, 0.45 if spacing > 0.2 else 0.7)
        part = _from_above(world, solids, side, spacing * math.sqrt(strips / thinning), tilt, receiver)
        part.xyz[:, 2] += dice.gauss(0, noise)
        parts.append(part.only(dice.arrays.random(len(part.kinds)) < 1 / thinning))
    found = Echoes.join(parts)
    number, count = found.return_number, found.number_of_returns
    kept = dice.choices((number > 0, number == count, (number == 1) | (number == count), number == 1), (12, 2, 2, 0.7))
    if is_old:
        kept = [(number == count) | (number == 1) & dice.chance(0.4)]
        found.xyz[:] += dice.arrays.normal(0, dice.uniform(0.05, 0.35), found.xyz.shape) * [1, 1, 0.25]
        found = found._replace(return_number=0 * number, number_of_returns=0 * count)
    if dice.chance(0.15):  # gaps between strips, and the rim of a survey
        gaps = dice.field(world.land.cells, dice.scale(20, 100) / world.land.cell, 3)
        kept[0] = kept[0] & (world.land.sample(gaps, found.xyz.T) > dice.uniform(-1.5, -0.5))
    return found.only(kept[0]), _surroundings(world, solids, side)


def photogrammetry(dice: Dice) -> Surveyed:
    """Surfaces alone, rounded off, with ripples and holes."""
    spacing = dice.scale(0.07, 0.35)
    side = max(spacing * math.sqrt(1.5 * PULSES), 30)
    world = landscape(dice, max(side, dice.choice((0, 80))), spacing, 0.0, from_street=False)
    world.water_echo *= 0.3
    world.land.sward *= 0.6
    plants.thickets(world)
    solids = Solids.of(world.rows)
    solids.materials[:, 0] = solids.materials[:, 0].clip(0, 0.5) * dice.scale(0.03, 0.8)
    solids.materials[:, 1] = 1
    solids = Solids(*(column[solids.kinds != Kind.WIRE] for column in solids))
    tilts = dice.uniform(0.02, 0.2), dice.uniform(0.2, 0.8), dice.uniform(0.2, 0.8)
    found = Echoes.join([_from_above(world, solids, side, spacing * 1.73, tilt, Receiver(0.01)) for tilt in tilts])
    if len(found.kinds) < 100:  # open water
        return found, NOTHING
    near = KDTree(found.xyz).query(found.xyz, k=round(dice.scale(5, 32)))[1]
    xyz = found.xyz + dice.uniform(0.5, 1) * (found.xyz[near].mean(axis=1) - found.xyz)
    land = world.land
    xyz[:, 2] += dice.scale(0.005, 0.06) * land.sample(dice.field(land.cells, dice.scale(1, 6) / land.cell, 1.5), xyz.T)
    xyz += dice.arrays.normal(0, spacing * dice.uniform(0.02, 0.2), xyz.shape)
    texture = land.sample(dice.field(land.cells, dice.scale(3, 30) / land.cell), xyz.T)
    lost = dice.uniform(-3, -1) + dice.uniform(0, 2.5) * (found.kinds == Kind.CROWN)
    if dice.chance(0.5):  # leaves move between photographs, and only the skirts of the plants are matched
        is_plant = (found.kinds >= Kind.BUSH) & (found.kinds <= Kind.TRUNK)
        is_high = xyz[:, 2] - land.sample(land.z, xyz.T) > dice.scale(0.6, 3) * np.exp(0.5 * texture)
        lost = np.where(is_plant & is_high, np.inf, lost)
    return found._replace(xyz=xyz).only(texture > lost), _surroundings(world, solids, side)


def mobile(dice: Dice) -> Surveyed:
    """One or two profilers on a vehicle. Some look to one side only."""
    step = dice.scale(0.06, 0.25)
    length, reach = dice.uniform(30, 60), dice.uniform(25, 70)
    world = landscape(dice, length + reach, step, dice.uniform(0.01, 0.06), from_street=True)
    solids, heads = Solids.of(world.rows), dice.choice((1, 1, 2))
    x, lane = np.arange(-length / 2, length / 2, step * heads), dice.around(1)
    path = np.column_stack([x, np.full(len(x), lane), _road_heights(world, x) + dice.uniform(1.8, 3)])
    per_turn = int(np.clip(dice.uniform(60_000, 130_000) / len(x) / heads, 250, 1000))
    yaw, lean = dice.choice((0, dice.uniform(0.2, 0.8))), dice.choice((0, dice.uniform(0.1, 0.6)))
    receiver = Receiver(dice.scale(0.004, 0.04), dice.choice((0.5, np.inf)), dice.scale(0.002, 0.025))
    fans = (sensors.profiler(path, per_turn, side * yaw, lean, reach) for side in (1, -1)[:heads])
    found = Echoes.join([scan(world, solids, rays, receiver) for rays in fans])
    return found.only(found.xyz[:, 1] > lane - dice.choice((100, 100, dice.uniform(-1, 4)))), NOTHING


def spinning(dice: Dice) -> Surveyed:
    """One sweep of a scanner with 16 to 128 beams, or a few sweeps together."""
    reach, sweeps = dice.uniform(50, 90), dice.choice((1, 1, 1, 1, 3))
    world = landscape(dice, 1.6 * reach, 0.1, dice.uniform(0.01, 0.05), from_street=True)
    high: float
    beams, low, high = dice.choice(
        (
            (64, -25, 2),
            (64, -25, 2),
            (64, -25, 3),
            (64, -18, 2),
            (64, -17, 17),
            (32, -30, 11),
            (16, -15, 15),
            (128, -22, 20),
        )
    )
    if high < 5 and dice.chance(0.6):  # on rising ground, the top beam meets a wall at the height of a car
        high -= dice.uniform(1, 2.8)
    shares = np.linspace(1, 0, beams) ** dice.uniform(1, 1.3)
    elevations, solids = np.radians(high + (low - high) * shares), Solids.of(world.rows)
    receiver, mast = Receiver(dice.scale(0.008, 0.035), scatter=dice.scale(0.002, 0.015)), dice.uniform(1.6, 2.2)
    x = (np.arange(sweeps) - (sweeps - 1) / 2) * dice.uniform(1, 8)
    per_turn = min(1500, 100_000 // (beams * sweeps))
    found = Echoes.join([
        scan(world, solids, sensors.panorama((east, 0, z + mast), elevations, per_turn, reach), receiver)
        for east, z in zip(x, _road_heights(world, x), strict=True)
    ])  # fmt: skip
    # A sweep is in the vehicle's frame, and so not quite level.
    found.xyz[:, 2] += found.xyz[:, :2] @ dice.arrays.normal(0, 0.012, 2)
    return found, NOTHING


def tripod(dice: Dice) -> Surveyed:
    """One to three stations, on the road or off it."""
    reach, stations = dice.uniform(25, 70), dice.choice((1, 1, 2, 3))
    world = landscape(dice, 1.5 * reach, 0.05, dice.uniform(0.005, 0.03), from_street=dice.chance(0.6))
    places = [(dice.around(12), dice.around(12)) for _ in range(30)]
    places = [place for place in places if world.land.is_free(*place)][:stations] or [(0, 0)]
    origins = [(x, y, world.land.height(x, y) + 1.6) for x, y in places]
    return _from_stations(world, origins, 130_000, (-0.7, 1.1), reach, Receiver(dice.scale(0.002, 0.02))), NOTHING


def indoor(dice: Dice) -> Surveyed:
    length, width = dice.scale(3.5, 12), dice.scale(3, 8)
    origins = [(dice.around(length / 4), dice.around(width / 4), dice.uniform(1.2, 1.9)) for _ in range(4)]
    receiver = Receiver(dice.scale(0.002, 0.012))
    return _from_stations(room(dice, length, width), origins, 60_000, (-1.3, 1.0), 30, receiver), NOTHING


SENSORS: dict[Callable[[Dice], Surveyed], float] = {
    airborne: 52, photogrammetry: 9, mobile: 13, spinning: 22, tripod: 3, indoor: 1,
}  # fmt: skip
"""How often each is drawn."""


def simulate(seed: int, sensor: str | None = None) -> SimulatedScan:
    """A labelled scan of a random world. The same seed gives the same scan.

    Args:
        seed: Any integer from 0.
        sensor: "airborne", "photogrammetry", "mobile", "spinning", "tripod" or "indoor". By default, any of them.

    >>> found = simulate(0, "airborne")
    >>> len(found.points) == len(found.kinds) > 10_000
    True
    """
    dice = Dice(seed)
    drawn = dice.choices(list(SENSORS), list(SENSORS.values()))[0]
    survey = {each.__name__: each for each in SENSORS}[sensor] if sensor else drawn
    found, surroundings = survey(dice)
    if dice.chance(0.3) and len(found.kinds):
        found = Echoes.join([found, _strays(dice, found)])
    channels = {"return_number": found.return_number, "number_of_returns": found.number_of_returns}
    return SimulatedScan(Points(found.xyz.astype(np.float64), channels), found.kinds, surroundings, survey.__name__)


def _from_above(world: World, solids: Solids, side: float, spacing: float, tilt: float, receiver: Receiver) -> Echoes:
    low = world.land.height(0, 0) - 3
    high = float(max(world.land.z.max(), solids.corners()[..., 2].max(initial=low))) + 1
    found = scan(world, solids, sensors.flight_line(world.dice, side, spacing, tilt, low, high), receiver)
    return found.only(abs(found.xyz[:, :2]).max(axis=1) < side / 2)


def _surroundings(world: World, solids: Solids, side: float) -> Float64[np.ndarray, "far 3"]:
    if world.land.side < 1.2 * side:
        return NOTHING
    hard = Solids(*(column[solids.materials[:, 0] == 0] for column in solids))
    xyz = _from_above(world, hard, world.land.side, 1.5, 0.02, Receiver(0.02)).xyz.astype(np.float64)
    return xyz[abs(xyz[:, :2]).max(axis=1) > side / 2]


def _road_heights(world: World, x: np.ndarray) -> np.ndarray:
    """A smooth line that stays above the road, whatever has been dug across it."""
    z = world.land.sample(world.land.z, np.stack([x, 0 * x]))
    line = np.polyval(np.polyfit(x, z, 1), x) if len(x) > 2 else z
    return line + (z - line).max()


def _from_stations(
    world: World, origins: list, pulses: int, elevations: tuple[float, float], reach: float, receiver: Receiver
) -> Echoes:
    step = math.sqrt(math.tau * (elevations[1] - elevations[0]) * len(origins) / pulses)
    rings, solids = np.arange(*elevations, step), Solids.of(world.rows)
    turns = (sensors.panorama(origin, rings, round(math.tau / step), reach) for origin in origins)
    return Echoes.join([scan(world, solids, rays, receiver) for rays in turns])


def _strays(dice: Dice, found: Echoes) -> Echoes:
    """Lone echoes and small patches, from under the ground and from the air."""
    rng = dice.arrays
    ground = np.flatnonzero(found.kinds <= Kind.WATER)
    rows = rng.choice(ground, len(dice.count(dice.scale(2, 60)))) if len(ground) else ground
    lift = np.where(
        rng.random(len(rows)) < 0.75, -np.exp(rng.uniform(-0.4, 3, len(rows))), rng.uniform(25, 120, len(rows))
    )
    sizes = rng.choice([1, 1, 1, 1, 2, 5, 15], len(rows))
    if len(rows) and dice.chance(0.3):  # a whole sheet, mirrored in glass or water
        sizes[0], lift[0] = dice.scale(25, 200), -dice.uniform(3, 35)
    strays = found.only(np.repeat(rows, sizes))
    spread = rng.normal(0, dice.scale(0.3, 2), strays.xyz.shape) * [1, 1, 0.1]
    spread *= np.repeat(np.sqrt(sizes / 10).clip(1), sizes)[:, None]
    xyz = strays.xyz + spread + np.repeat(lift, sizes)[:, None] * [0, 0, 1]
    return strays._replace(xyz=xyz.astype(np.float32), kinds=np.full(len(xyz), Kind.NOISE, np.uint8))
