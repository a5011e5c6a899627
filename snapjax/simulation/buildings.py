"""Houses, blocks, halls and sheds. A building's length runs along its site's heading."""

import math

import numpy as np

from snapjax.simulation.kinds import Kind
from snapjax.simulation.solids import Form, Material, Site
from snapjax.simulation.world import World

FOUNDATION = 25.0
"""Walls go this far down, so that they meet any slope."""


def house(world: World, site: Site, length: float, depth: float, storeys: float = 0.0) -> None:
    """A main wing, with annexes and porches."""
    dice = world.dice
    if not world.land.claim(site, length, depth):
        return
    height = 2.8 * max(1, round((storeys or world.storeys) * dice.scale(0.7, 1.4))) + dice.uniform(-0.3, 1)
    flat = dice.chance(world.flat_roofs + 0.3 * (height > 14)) or depth > 22
    site, height, flat = _settle(world, site, length, depth, height, flat)
    wing(world, site, length, depth, height, flat)
    for _ in dice.count(1.1 + 0.7 * world.detailed):
        size = dice.uniform(0.25, 0.7) * min(length, 25), dice.uniform(0.4, 1) * depth
        annex = site.moved(dice.around(length / 2), dice.choice((-1, 1)) * depth * dice.uniform(0.3, 0.7))
        if world.land.is_free(*_beyond(annex, site, size[1] / 2)):
            low = height if dice.chance(0.35) else dice.uniform(2.3, max(height, 2.4))
            world.land.claim(annex, *size)
            if dice.chance(0.2):
                canopy(world, annex, *size, dice.uniform(2.3, 3.2))
            else:
                wing(world, annex.moved(turn=math.pi / 2), size[1], size[0], low, flat or dice.chance(0.35))


def hall(world: World, site: Site, length: float, depth: float) -> None:
    """A warehouse, a factory or a barn, under one roof or many bays."""
    dice = world.dice
    if not world.land.claim(site, length, depth):
        return
    site, height, flat = _settle(world, site, length, depth, dice.scale(3.5, 16), dice.chance(0.55))
    if flat:
        wing(world, site, length, depth, height, flat=True)
    else:
        bays = max(1, round(depth / dice.scale(5, 40)))
        bay, style, pitch = depth / bays, dice.choice(("gable", "gable", "barrel", "shed")), dice.scale(0.06, 0.5)
        site.box(Kind.FACADE, (0, 0, -FOUNDATION), (length, depth, FOUNDATION + height))
        for across in ((np.arange(bays) + 0.5) * bay - depth / 2).tolist():
            _roof(world, site.moved(0, across, height), length + 0.3, bay + 0.3, style, pitch)
    for _ in dice.count(1):
        annex = site.moved(dice.around(length / 2), dice.around(depth / 2))
        size = dice.uniform(0.15, 0.5) * length, dice.uniform(0.15, 0.5) * depth
        wing(world, annex, *size, height * dice.uniform(0.5, 1.6), flat=True)


def outbuilding(world: World, site: Site) -> None:
    """A shed, a garage, a carport, a pavilion or a tank."""
    dice = world.dice
    length, depth, height = dice.uniform(3, 8), dice.uniform(2.5, 6), dice.uniform(2, 3.2)
    if not world.land.claim(site, length, depth):
        return
    use = dice.choices(("shed", "canopy", "pavilion", "tank"), (6, 2, 1, 0.5))[0]
    if use == "shed":
        wing(world, site, length, depth, height, dice.chance(0.5))
    elif use == "canopy":
        canopy(world, site, length, depth, height)
    else:
        height *= 1 if use == "pavilion" else dice.uniform(1.5, 6)
        if use == "tank" or dice.chance(0.5):
            site.column(Kind.FACADE, (0, 0, -2), 0.9 * length, height + 2)
        site.column(Kind.ROOF, (0, 0, height), length, length * dice.uniform(0.05, 0.4), taper=1)


def canopy(world: World, site: Site, length: float, depth: float, height: float) -> None:
    site.box(Kind.ROOF, (0, 0, height), (length, depth, 0.2), slope=(0, world.dice.around(0.15)))
    for x in (-0.45 * length, 0.45 * length):
        for y in (-0.45 * depth, 0.45 * depth):
            site.column(Kind.FACADE, (x, y, -3), 0.2, height + 3)


def wing(world: World, site: Site, length: float, depth: float, height: float, flat: bool) -> None:
    dice = world.dice
    walls = Material(windows=dice.uniform(1.6, 4) * dice.chance(0.85), echo=dice.choice((1, 1, 1, 0.6, 0.2)))
    site.box(Kind.FACADE, (0, 0, -FOUNDATION), (length, depth, FOUNDATION + height), walls)
    top = site.moved(z=height)
    if flat:
        _flat_roof(world, top, length, depth)
    else:
        style = dice.choices(("gable", "hip", "shed", "mansard", "barrel"), (10, 6, 1.5, 1.5, 0.3))[0]
        eaves, pitch = dice.uniform(0, 1.6), min(world.pitch * dice.scale(0.7, 1.4), 12 / depth)
        _roof(world, top, length + eaves, depth + eaves, style, pitch * (0.3 if style == "shed" else 1))
        if style in ("gable", "hip", "mansard"):
            _dormers_and_chimneys(world, top, length, depth, pitch)
    if world.detailed and height > 5:
        _facade_relief(world, site, length, depth, height)
    if dice.chance(0.01):  # a steeple
        wide = min(depth, 7)
        site.box(Kind.FACADE, (length / 2, 0, 0), (wide, wide, 2 * height + 5), walls)
        site.box(Kind.ROOF, (length / 2, 0, 2 * height + 5), (wide, wide, dice.uniform(2, 14)), taper=(1, 1))


def _beyond(annex: Site, main: Site, distance: float) -> tuple[float, float]:
    gap = math.hypot(annex.x - main.x, annex.y - main.y)
    return annex.x + (annex.x - main.x) * distance / gap, annex.y + (annex.y - main.y) * distance / gap


def _settle(
    world: World, site: Site, length: float, depth: float, height: float, flat: bool
) -> tuple[Site, float, bool]:
    """Level the plot, or leave the building in its slope, where its roof may meet the ground behind."""
    dice = world.dice
    corners = [world.beside(site, x * length / 2, y * depth / 2).z for x in (-1, 1) for y in (-1, 1)]
    if dice.chance(0.45):
        apron = dice.uniform(0, 9)
        world.land.level(site, length + apron, depth + apron, dice.scale(0.6, 8))
        return site, height, flat
    if max(corners) - min(corners) > 3 and dice.chance(0.35):
        return site, max(corners) - site.z + dice.uniform(-0.2, 0.3), True
    return site, max(height, max(corners) - site.z + 0.5), flat


def _roofing(world: World) -> Material:
    return Material(echo=world.dice.choices((1, 0.6, 0.15), (20, 2, 1))[0])


def _roof(world: World, top: Site, length: float, depth: float, style: str, pitch: float) -> None:
    rise, roofing = pitch * depth / 2, _roofing(world)
    if style == "barrel":
        top.add(Form.CYLINDER, Kind.ROOF, (0, 0, 0), ((0, depth / 2, 0), (0, 0, rise), (length / 2, 0, 0)), roofing)
    elif style == "shed":
        top.box(Kind.ROOF, (0, 0, -rise), (length, depth, 2 * rise + 0.1), roofing, slope=(0, pitch))
    elif style == "mansard":
        top.box(Kind.ROOF, (0, 0, 0), (length, depth, 2.6), roofing, (min(2.5 / length, 1), min(2.5 / depth, 1)))
    else:
        top.box(Kind.ROOF, (0, 0, 0), (length, depth, rise), roofing, (min(depth / length, 1) * (style == "hip"), 1))


def _flat_roof(world: World, top: Site, length: float, depth: float) -> None:
    dice = world.dice
    eaves = dice.choice((0.02, 0.02, 0.4, 1.2))
    top.box(Kind.ROOF, (0, 0, 0), (length + eaves, depth + eaves, 0.2), _roofing(world))
    if dice.chance(0.5) and min(length, depth) > 5:
        parapet = dice.uniform(0.3, 1.2)
        for side in (-0.5, 0.5):
            top.box(Kind.FACADE, (0, side * depth, 0), (length, 0.3, parapet))
            top.box(Kind.FACADE, (side * length, 0, 0), (0.3, depth, parapet))
    for _ in dice.count(min(length * depth * dice.choice((0, 0.003, 0.01, 0.03)), 60)):
        size = min(dice.scale(0.5, 7), length / 2), min(dice.scale(0.5, 5), depth / 2), dice.scale(0.4, 3.2)
        top.box(Kind.ROOF, (dice.around(0.4 * length), dice.around(0.4 * depth), 0), size)
    if world.detailed and dice.chance(0.12):  # solar panels
        for across in np.arange(1.5 - depth / 2, depth / 2 - 1.5, 2.2)[:25].tolist():
            top.box(Kind.ROOF, (0, across, 0.6), (0.8 * length, 1.3, 0.06), slope=(0, 0.4))


def _dormers_and_chimneys(world: World, top: Site, length: float, depth: float, pitch: float) -> None:
    dice = world.dice
    for _ in dice.count(length / 9):
        across = dice.around(0.3 * depth)
        tall = pitch * (depth / 2 - abs(across)) + dice.uniform(0.8, 2)
        top.box(
            Kind.ROOF, (dice.around(0.4 * length), across, 0), (dice.uniform(0.4, 0.8), dice.uniform(0.4, 1.5), tall)
        )
    for _ in dice.count(length / 7 * (pitch > 0.55) * dice.chance(0.5)):
        dormer = top.moved(dice.around(0.35 * length), dice.choice((-0.22, 0.22)) * depth, turn=math.pi / 2)
        wide, tall = dice.uniform(1.3, 3.5), 0.33 * pitch * depth
        dormer.box(Kind.ROOF, (0, 0, 0), (0.42 * depth, wide, tall))
        dormer.box(Kind.ROOF, (0, 0, tall), (0.44 * depth, wide + 0.3, dice.uniform(0.1, 0.9)), taper=(0, 1))


def _facade_relief(world: World, site: Site, length: float, depth: float, height: float) -> None:
    """Balconies, bays, ledges and awnings."""
    dice = world.dice
    for side in (-depth / 2, depth / 2):
        style, out = dice.choice(("plain", "plain", "balconies", "bays", "ledges", "awning")), dice.uniform(1, 3.4)
        bays = np.arange(2 - length / 2, length / 2 - 1, dice.uniform(4, 9))[:8].tolist()
        floors = np.arange(3, height - 1, 2.9)[:10].tolist()
        if style == "balconies":
            wide, rail = dice.uniform(2, 4), Material(opacity=0.6, cover=dice.uniform(0.3, 1))
            for x in bays:
                for z in floors:
                    site.box(Kind.FACADE, (x, side, z), (wide, out, 0.2))
                    site.box(Kind.FACADE, (x, side + math.copysign(out / 2, side), z), (wide, 0.06, 1.1), rail)
        elif style == "bays":
            for x in bays:
                site.box(Kind.FACADE, (x, side, -3), (0.7 * out, out / 2, height + 3))
        elif style == "ledges":
            for z in floors:
                site.box(Kind.FACADE, (0, side, z), (length, out / 4, 0.25))
        elif style == "awning":
            site.box(Kind.FACADE, (0, side, 3), (length * dice.random(), 1.5 * out, 0.2))
