"""Rivers, railways, dykes and sunken roads, with the bridges that cross them. All run roughly along y."""

import math

import numpy as np
from scipy import ndimage

from snapjax.simulation import objects, plants, power
from snapjax.simulation.kinds import Kind
from snapjax.simulation.land import Raster
from snapjax.simulation.solids import Site
from snapjax.simulation.world import World


def river(world: World, x: float, crossings: list[float], road: float) -> None:
    """A ditch, a canal between quays, or a river between banks. Roads of half-width `road` bridge it at `crossings`."""
    dice, land = world.dice, world.land
    half, bank = dice.scale(0.8, min(45, land.side / 3)), dice.scale(0.3, 10)
    course = x + dice.uniform(0, 15) * (bank < 3) * np.sin(land.axis / dice.uniform(25, 80) + dice.heading())
    outside = abs(land.axis[:, None] - course) - half
    level = np.quantile(land.z[outside < land.cell], 0.05) - dice.scale(0.3, 1.5 + half / 3)
    before = land.z.copy()
    land.z = np.minimum(land.z, level + bank * outside.clip(0)).astype(np.float32)
    cut = land.z < before - 0.2
    land.surface[cut] = Kind.SOIL
    land.pave(outside < 0, Kind.WATER)
    land.taken |= outside < 0
    for y in crossings if half > 1.5 else ():
        _span(world, before, cut, y, road)
    if dice.chance(0.6):
        for y in dice.arrays.uniform(-0.5, 0.5, int(land.side / dice.scale(1.5, 10))) * land.side:
            east = course[land.index(0, y)[1]] + dice.choice((-1, 1)) * (half + dice.uniform(0.5, 8))
            if land.is_free(float(east), y):
                dice.choice((plants.tree, plants.bush, plants.bush))(world, world.site(float(east), float(y)))


def earthwork(world: World, x: float, crossings: list[float], road: float) -> None:
    """A railway, a main road or a dyke: on an embankment, in a cutting, or at grade."""
    dice, land = world.dice, world.land
    use, lift = (
        dice.choice(("rail", "rail", "road", "road", "dyke")),
        dice.choice((-1, -1, 0.1, 1, 1)) * dice.uniform(2, 8),
    )
    half, bank = dice.uniform(2.5, 12), dice.uniform(0.35, 0.9) if dice.chance(0.75) else 8
    outside = (abs(land.axis - x) - half)[:, None] * np.ones(land.cells, np.float32)
    grade = np.polyval(np.polyfit(land.axis, land.z[land.index(x, 0)[0]], 1), land.axis) + (
        abs(lift) if use == "dyke" else lift
    )
    before = land.z.copy()
    land.z = land.z.clip(grade - bank * outside.clip(0), grade + bank * outside.clip(0)).astype(np.float32)
    land.surface[abs(land.z - before) > 0.2] = Kind.SOIL
    land.pave(outside < 0, Kind.ROAD if use == "road" else Kind.SOIL)
    start = Site(world.rows, x, float(land.axis[0]), float(grade[0]), math.pi / 2)
    slope = float(grade[-1] - grade[0]) / land.side
    if use == "road":
        for side in (-1, 1):
            objects.fence(world, start.moved(0, side * (half + 0.3)), land.side)
        for _ in dice.count(land.side * half / 150):
            objects.vehicle(world, world.beside(start, dice.uniform(0, land.side), dice.around(half - 1)))
    elif use == "rail":
        _railway(world, start, half, slope)
    land.taken |= outside < 0
    for y in crossings:
        row = land.index(0, y)[1]
        if grade[row] < before[land.index(x, y)] - 3:
            _span(world, before, np.less(land.z, before - 0.2), y, road)
        elif grade[row] > before[land.index(x, y)] + 3:  # the road passes under
            gap = abs(land.axis - y) < road + 1
            land.z[:, gap] = np.minimum(land.z, before)[:, gap]
            land.pave(np.broadcast_to(gap, land.z.shape) & (outside < 20), Kind.ROAD)
            bridge(world, Site(world.rows, x, y, float(grade[row]), math.pi / 2), 2 * road + 3, 2 * half, slope)


def viaduct(world: World, site: Site) -> None:
    """A raised road or footway across the whole world."""
    dice = world.dice
    length, width = 1.5 * world.land.side, dice.scale(3, 22)
    bridge(world, site.moved(z=dice.uniform(5, 14)), length, width, dice.around(0.03))
    window, outside = world.land.outside(site, length, width)
    world.land.taken[window] |= outside < 0


def bridge(world: World, site: Site, length: float, width: float, slope: float) -> None:
    """The deck's top passes through the site."""
    dice = world.dice
    thick, rail, railing = dice.uniform(0.4, 1.8), dice.uniform(0.7, 1.3), world.thin(dice.uniform(0.3, 1))
    site.box(Kind.BRIDGE, (0, 0, -thick), (length, width, thick), slope=(slope, 0))
    for side in (-width / 2, width / 2):
        site.box(Kind.BRIDGE, (0, side, 0), (length, 0.15 + world.beam, rail), railing, slope=(slope, 0))
    for along in np.arange(-length / 2, length / 2, dice.uniform(12, 40))[1:].tolist():
        site.box(Kind.BRIDGE, (along, 0, slope * along - thick - 40), (1.2, 0.6 * width, 40))
    for _ in dice.count(length * (width - 4) / 400):
        along = dice.around(length / 2)
        objects.vehicle(world, site.moved(along, dice.around(width / 2 - 1.2), slope * along))


def _span(world: World, before: Raster, cut: np.ndarray, y: float, road: float) -> None:
    """Carry the road at `y` over what was cut from under it."""
    land, row = world.land, world.land.index(0, y)[1]
    if abs(y) > land.side / 2:
        return
    for (columns,) in ndimage.find_objects(ndimage.label(cut[:, row])[0]):
        ends = [max(columns.start - 1, 0), min(columns.stop, land.cells - 1)]
        (west, east), (low, high) = land.axis[ends].tolist(), before[ends, row].tolist()
        if east - west > 3:
            site = Site(world.rows, (west + east) / 2, y, (low + high) / 2)
            bridge(world, site, east - west, 2 * road * world.dice.uniform(0.3, 1.3), (high - low) / (east - west))


def _railway(world: World, start: Site, half: float, slope: float) -> None:
    dice, length = world.dice, world.land.side
    tracks = (np.arange(count := max(1, int(half / 2.4))) - (count - 1) / 2) * 4.5
    for across in tracks.tolist():
        for along in np.arange(5, length, 10).tolist() if world.detailed else ():
            for rail in (-0.75, 0.75):
                start.box(Kind.RAIL, (along, across + rail, slope * along), (10, 0.08, 0.18), slope=(slope, 0))
        if dice.chance(0.15):
            for along in (dice.uniform(0, length) + 21 * np.arange(4)).tolist():
                start.box(
                    Kind.VEHICLE,
                    (along, across, slope * along + 0.5),
                    (20, 2.9, 3.4),
                    taper=(0, 0.15),
                    slope=(slope, 0),
                )
    if dice.chance(0.7):
        masts = [
            start.moved(along, 0, slope * along) for along in np.arange(-dice.uniform(0, 50), length + 50, 50).tolist()
        ]
        for mast in masts:
            mast.column(Kind.POLE, (0, half, -1), 0.3 + world.beam, 9)
            mast.rod(Kind.POLE, (0, half, 7), (0, float(tracks[0]), 6.6), 0.05 + world.beam / 2)
        power.string(world, masts, [(across, z) for across in tracks.tolist() for z in (5.5, 6.8)], 0.006)
