"""Outdoor worlds: a grid of roads, with a use for each block. One road runs along the x axis."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from snapjax.simulation import buildings, corridors, objects, plants, power
from snapjax.simulation.dice import Dice
from snapjax.simulation.kinds import Kind
from snapjax.simulation.land import natural_land
from snapjax.simulation.plants import scatter
from snapjax.simulation.solids import Site
from snapjax.simulation.world import World

USES = ("houses", "terraces", "flats", "industry", "parking", "park", "field", "wood")
REGIONS = {
    "suburb": (8, 1, 1, 0.5, 0.5, 1, 0.5, 1),
    "city": (1, 6, 3, 0.7, 1, 1.5, 0, 0.2),
    "estate": (0.5, 0.3, 1, 6, 2, 0.7, 1, 0.5),
    "country": (2, 0, 0, 0.7, 0.1, 1.5, 5, 2.5),
    "wild": (0.3, 0, 0, 0, 0, 1, 1, 6),
}
"""How often a block has each use."""


class Block(NamedTuple):
    site: Site
    length: float
    width: float
    use: str

    def sides(self, world: World) -> Iterator[tuple[Site, float]]:
        """Each side's start and length. The block lies towards +y of it."""
        for quarter in range(4):
            length, depth = (self.width, self.length) if quarter % 2 else (self.length, self.width)
            yield world.beside(self.site.moved(turn=quarter * math.pi / 2), -length / 2, -depth / 2), length


def landscape(dice: Dice, side: float, spacing: float, beam: float, *, from_street: bool) -> World:
    """A random world of this side, with the detail that a sensor of this spacing and beam would see."""
    region = dice.choices(list(REGIONS), (6, 4, 1.2, 0.8, 0.5) if from_street else (5, 2.5, 2, 2.2, 1.6))[0]
    steep = dice.chance(
        {"wild": 0.6, "city": 0.15}.get(region, 0.3) * (0.4 if from_street else 1 + 0.5 * (spacing > 0.7))
    )
    steepness = dice.uniform(0.1, 0.9 if region == "wild" else 0.5) if steep else dice.scale(0.003, 0.1)
    cells = min(400, 16 * math.ceil(side / max(0.25, 0.6 * spacing) / 16))
    world = World(dice, natural_land(dice, side, cells, steepness), spacing, beam)

    road = dice.uniform(1.5, 3.5) if region in ("country", "wild") else dice.scale(2.5, 9)
    pavement = dice.uniform(1.2, 4.5) * dice.chance(0.15 if region in ("country", "wild") else 0.8)
    size = {"estate": dice.scale(70, 300), "country": dice.scale(50, 200), "wild": 300}.get(
        region, dice.uniform(45, 100)
    )
    xs = _lines(dice, dice.around(size / 2), size, side)
    ys = _lines(dice, 0 if from_street else dice.around(size / 2), size, side)
    if region != "wild" and dice.chance(0.15 if from_street else 0.3 + 0.2 * (spacing > 0.7)):
        _platforms(world)
    _lay_roads(world, xs, ys, road, pavement)
    for corridor, chance in ((corridors.river, 0.17), (corridors.earthwork, 0.13)):
        if dice.chance(chance * (0.4 if from_street else 1 + (side > 200))):
            corridor(world, dice.around(0.25 * side), ys, road)
    if dice.chance(0.03):
        corridors.viaduct(world, world.site(dice.around(side / 5), dice.around(side / 5), dice.heading()))
    if dice.chance(0.04 if from_street else 0.08 if region in ("suburb", "city") else 0.3):
        power.transmission_line(world, world.site(dice.around(12), dice.around(12), dice.heading()))

    blocks = [
        Block(world.site((west + east) / 2, (south + north) / 2), east - west - 2 * road, north - south - 2 * road, use)
        for west, east in pairwise(xs)
        for south, north in pairwise(ys)
        for use in dice.choices(USES, REGIONS[region])
    ]
    for block in blocks:  # first, because buildings move earth
        _build(world, block, pavement)
    wired = dice.choice((0, 0.2, 0.5, 0.8)) if region != "wild" else 0.1
    for block in blocks:
        _furnish(world, block, pavement)
        for start, length in block.sides(world):
            _line_street(world, start, length, block.use, road, pavement)
            if dice.chance(wired):
                power.street_line(world, start.moved(0, dice.uniform(0.3, 2.5)), length)
    return world


def _lines(dice: Dice, first: float, gap: float, side: float) -> list[float]:
    lines = [first]
    while lines[-1] < side / 2:
        lines.append(lines[-1] + gap * dice.scale(0.7, 1.5))
    while lines[0] > -side / 2:
        lines.insert(0, lines[0] - gap * dice.scale(0.7, 1.5))
    return lines


def _platforms(world: World) -> None:
    """Raised and sunken yards, squares and ramps behind retaining walls. They look like roofs, but are ground."""
    dice, land = world.dice, world.land
    for _ in range(1 + len(dice.count(min(land.side, 250) ** 2 / 9000))):
        site = world.site(dice.around(land.side / 2), dice.around(land.side / 2), dice.choice((0, 0, dice.heading())))
        length, width, lift = dice.scale(25, 250), dice.scale(10, 120), dice.choice((-1, 1)) * dice.scale(1.5, 10)
        window, outside = land.outside(site, length, width, margin=4)
        along = math.cos(site.heading) * (land.axis[window[0], None] - site.x)
        along = along + math.sin(site.heading) * (land.axis[window[1]] - site.y)
        # One end of a raised platform comes down to the land, or nothing could get onto it.
        ramp = (0.5 + along / length).clip(0, dice.uniform(0.3, 1)) if lift > 0 or dice.chance(0.5) else np.ones(1)
        leeway = dice.scale(1.5, 30) * outside.clip(0)
        top = land.z[window] + (site.z + lift - land.z[window]) * ramp / max(ramp.max(), 0.1)
        land.z[window] += np.sign(top - land.z[window]) * (abs(top - land.z[window]) - leeway).clip(0)
        if dice.chance(0.6):
            land.pave(outside < 0, Kind.PAVEMENT, window)


def _lay_roads(world: World, xs: list[float], ys: list[float], road: float, pavement: float) -> None:
    """Each road is smooth along its length and level across it, with banks, kerbs or ditches."""
    dice, land = world.dice, world.land
    bank, camber = dice.scale(0.5, 6), dice.uniform(0, 0.03)
    smooth = ndimage.uniform_filter(land.z, 2 * round(12 / land.cell) + 1, mode="nearest")
    distances = []
    for axis, lines in enumerate((xs, ys)):
        gaps = abs(land.axis[:, None] - np.array(lines, np.float32))
        middles = np.array([land.index(line, 0)[0] for line in lines])[gaps.argmin(axis=1)]
        distances.append(np.expand_dims(gaps.min(axis=1), 1 - axis))
        beyond = (distances[-1] - road - pavement - 0.5).clip(0)
        grade = smooth.take(middles, axis)
        graded = land.z.clip(grade - bank * beyond, grade + bank * beyond)
        land.z += (graded - land.z) * (2 - beyond / 6).clip(0, 1)
    distance = np.minimum(*distances)
    land.z += camber * (road - distance).clip(0)
    if pavement:
        land.z += dice.uniform(0.05, 0.18) * (distance > road)
        verge = dice.choice((0, 0, 0.4)) * pavement
        land.pave((distance > road + verge) & (distance < road + pavement), Kind.PAVEMENT)
    elif dice.chance(0.5):
        land.z -= dice.uniform(0.3, 1.2) * (1 - abs(distance - road - 2.2) / 1.5).clip(0)
    land.pave(distance <= road, Kind.ROAD)
    land.taken |= distance <= road


def _build(world: World, block: Block, pavement: float) -> None:
    dice, land, (site, length, width, use) = world.dice, world.land, block
    if use in ("industry", "parking", "flats", "terraces") and dice.chance(0.4):
        land.level(site, length - 2 * pavement - 6, width - 2 * pavement - 6, dice.scale(0.6, 10))
    if use == "parking" or (use in ("industry", "terraces") and dice.chance(0.6)):
        window, outside = land.outside(site, length - 2 * pavement, width - 2 * pavement)
        yard = (outside < 0) & ~land.taken[window]
        land.z[window] = np.where(
            yard, ndimage.uniform_filter(land.z[window], round(3 / land.cell) | 1), land.z[window]
        )
        land.pave(yard, Kind.PAVEMENT if use == "terraces" else Kind.ROAD, window)
    if use == "industry":
        for share in (dice.uniform(0.3, 0.85), 0.3, 0.25, 0.2):
            at = world.beside(site, dice.around((0.9 - share) * length / 2), dice.around((0.9 - share) * width / 2))
            buildings.hall(world, at, share * length, share * width * dice.uniform(0.6, 1))
    elif use == "flats":
        for at in scatter(world, site, length - 20, width - 20, 1.2e-3):
            at = world.site(at.x, at.y, dice.choice((0, math.pi / 2, at.heading)))
            buildings.house(world, at, dice.uniform(16, 70), dice.uniform(10, 24), dice.scale(2, 10))
    elif use in ("houses", "terraces"):
        for start, frontage in block.sides(world):
            _row_of_houses(world, start, frontage, pavement, joined=use == "terraces")
    sheds = {"houses": 1.5e-3, "terraces": 1.5e-3, "industry": 3e-4, "park": 3e-4, "parking": 2e-4}.get(use, 2e-5)
    for at in scatter(world, site, length - 12, width - 12, sheds * dice.uniform(0, 2)):
        buildings.outbuilding(world, world.site(at.x, at.y, dice.choice((0, math.pi / 2, at.heading))))


def _row_of_houses(world: World, start: Site, frontage: float, pavement: float, *, joined: bool) -> None:
    dice = world.dice
    setback = pavement + (dice.choice((0.2, 0.2, 3)) if joined else dice.uniform(2, 12))
    along, depth, askew, gaps = setback, dice.uniform(8, 15), dice.choice((0, 0, 0.1, 0.8)), dice.scale(2, 20)
    while along < frontage - 8:
        length = min(dice.scale(6, 35) if joined else dice.uniform(8, 20), frontage - along)
        deep = depth * dice.uniform(0.85, 1.15) if joined else dice.uniform(6.5, 14)
        back = setback + deep / 2 + (0 if joined else dice.uniform(0, 4))
        site = world.beside(start, along + length / 2, back, 0 if joined else dice.around(askew))
        if world.shows(site, length) and dice.chance(0.93):
            if not joined and dice.chance(0.3):
                buildings.house(world, site.moved(turn=math.pi / 2), deep * 1.3, length * 0.7, min(world.storeys, 2))
            else:
                buildings.house(world, site, length, deep, max(world.storeys, 2.5) if joined else min(world.storeys, 2))
        along += length + (0 if joined else gaps * dice.uniform(0.5, 1.5))


def _furnish(world: World, block: Block, pavement: float) -> None:
    dice, (site, length, width, use) = world.dice, block
    length, width = length - 2 * pavement, width - 2 * pavement
    if use == "wood":
        return plants.wood(world, site, length, width)
    if use == "field":
        plants.field(world, site, length, width)
    if use in ("parking", "industry"):
        full, aisle = dice.uniform(0.1, 0.9) * (1 if use == "parking" else 0.25), dice.uniform(6, 11)
        for x in np.arange(3 - length / 2, length / 2, 2.6).tolist():
            for y in np.arange(4 - width / 2, width / 2 - 3, aisle).tolist():
                if dice.chance(full) and world.land.is_free(site.x + x, site.y + y):
                    objects.vehicle(world, world.beside(site, x, y, math.pi / 2 + dice.around(0.06)))
    green = {"field": 0.04, "parking": 0.15, "industry": 0.15, "terraces": 0.6}.get(use, 1)
    small = 0.03 if use == "field" else 1 if world.detailed else 0.3
    for make, density in (
        (plants.tree, green * dice.scale(1e-3, 2e-2)),
        (plants.bush, green * dice.scale(1e-3, 3e-2)),
        (objects.clutter, small * dice.scale(3e-4, 6e-3)),
        (objects.vehicle, small * 5e-4),
        (objects.pole, small * 4e-4),
    ):
        for at in scatter(world, site, length, width, density):
            make(world, at)
    for at in scatter(world, site, length, width, {"houses": 2e-3, "terraces": 1.5e-3}.get(use, 2e-4)):
        boundary = world.site(at.x, at.y, dice.randrange(4) * math.pi / 2)
        dice.choice((plants.hedge, objects.fence))(world, boundary, dice.uniform(6, 30))


def _line_street(world: World, start: Site, length: float, use: str, road: float, pavement: float) -> None:
    dice, rural = world.dice, use in ("field", "wood")

    def sites(gap: float, across: float, share: float = 0.85) -> Iterator[Site]:
        for along in np.arange(dice.uniform(0, gap), length, gap).tolist():
            site = world.beside(start, along + dice.around(0.08 * gap), across)
            is_dry = world.land.surface[world.land.index(site.x, site.y)] != Kind.WATER
            if is_dry and dice.chance(share) and world.shows(site):
                yield site

    if road > 2.8 and not rural:
        for site in sites(dice.uniform(5.4, 7), -1.1, dice.choice((0, 0.1, 0.2, 0.5, 0.9))):
            objects.vehicle(world, site.moved(turn=dice.choice((0, math.pi))))
    if dice.chance(0.45):
        height = world.tree_height * dice.uniform(0.4, 1)
        for site in sites(height * dice.uniform(0.6, 1.8) + 2, dice.uniform(0.6, pavement + 2.5)):
            if world.land.is_free(site.x, site.y):
                plants.tree(world, site, height * dice.uniform(0.75, 1.2))
    for make, gap in ((objects.pole, 18), (objects.clutter, 25), (objects.person, 50)) if world.detailed else ():
        for site in sites(gap * dice.scale(0.5, 2) * (4 if rural else 1), dice.uniform(0.4, pavement + 0.5)):
            make(world, site)
    if dice.chance(0.15 if use == "terraces" else 0.45):
        for along in np.arange(0, length, stretch := dice.uniform(10, 25) * (4 if rural else 1)).tolist():
            if dice.chance(0.75) and world.shows(site := world.beside(start, along, pavement + 0.7), stretch):
                dice.choice((plants.hedge, objects.fence))(world, site, min(stretch - 3, length - along))
