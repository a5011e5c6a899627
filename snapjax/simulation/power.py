"""Overhead lines: on poles along a street, or on towers across the country."""

import math
from itertools import pairwise

import numpy as np

from snapjax.simulation.kinds import Kind
from snapjax.simulation.solids import Material, Site, Vector
from snapjax.simulation.world import World


def street_line(world: World, site: Site, length: float) -> None:
    """From the site along its heading, with drops to the houses and across the road."""
    dice = world.dice
    height, span, arm = dice.uniform(6.5, 13), dice.uniform(22, 55), dice.uniform(0.4, 1.3)
    wires = [(across, height - 0.2) for across in np.linspace(-arm, arm, dice.choice((0, 2, 3, 3, 4))).tolist()]
    wires += [(0.15, height * dice.uniform(0.55, 0.92)) for _ in range(dice.randint(0 if wires else 1, 4))]
    poles = [world.beside(site, along, 0) for along in np.arange(-dice.uniform(0, span), length + span, span).tolist()]
    for pole in filter(world.shows, poles):
        pole.column(Kind.POLE, (0, 0, -1), dice.uniform(0.22, 0.36) + world.beam, height + 1.2, taper=0.3)
        pole.box(Kind.POLE, (0, 0, height - 0.4), (0.1 + world.beam, 2 * arm + 0.2, 0.12))
        if dice.chance(0.2):
            pole.column(Kind.POLE, (0.4, 0, height - 2.3), 0.55, 1)
        for _ in dice.count(1):
            end = world.beside(pole, dice.around(15), dice.choice((-1, 1)) * dice.uniform(8, 20))
            wire(world, _place(pole, 0, 0.75 * height), _place(end, 0, dice.uniform(4, 7)), 0.02, _conductor(world))
    string(world, poles, wires, dice.uniform(0.008, 0.03))


def transmission_line(world: World, site: Site) -> None:
    """Through the site along its heading, with a tower there or some way off."""
    dice = world.dice
    height, levels = dice.scale(14, 55), dice.choice((1, 1, 2, 3, 3))
    span, arm = height * dice.uniform(4, 8), height * dice.uniform(0.08, 0.25) * (1.4 if levels == 1 else 1)
    arms = [(arm * dice.uniform(0.75, 1), height * (0.88 - 0.13 * level)) for level in range(levels)]
    wires = [(side * reach, z - 0.04 * height) for reach, z in arms for side in (-1, 1)]
    wires += [(side * arm / 2, arms[-1][1] - 0.04 * height) for side in dice.choice(((), (0,), (-1, 1)))]
    if dice.chance(0.25):  # bundles
        wires += [(across + 0.45, z) for across, z in wires]
    wires += [(side * arm / 2, height) for side in dice.choice(((), (0,), (0,), (-1, 1)))]
    first, spans = 0 if dice.chance(0.7) else dice.around(span / 2), math.ceil(world.land.side / span)
    towers = [world.beside(site, first + index * span, 0) for index in range(-spans, spans + 1)]
    base, lattice = height * dice.uniform(0.03, 0.12), dice.chance(0.8)
    for tower in towers:
        if world.shows(tower, 15):
            world.land.claim(tower, 2 * base, 2 * base)
            _tower(world, tower, height, base if lattice else 0, arms)
    string(world, towers, wires, dice.uniform(0.012, 0.035))


def string(world: World, supports: list[Site], wires: list[tuple[float, float]], sag: float) -> None:
    """Wires at these offsets and heights, from each support to the next."""
    material = _conductor(world)
    for one, other in pairwise(supports):
        for offset in wires:
            wire(world, _place(one, *offset), _place(other, *offset), sag * world.dice.uniform(0.85, 1.15), material)


def wire(world: World, start: Vector, end: Vector, sag: float, material: Material) -> None:
    length = math.dist(start, end)
    share = np.linspace(0, 1, 4 + int(length / 7))[:, None]
    knots = np.multiply(start, 1 - share) + np.multiply(end, share) - 4 * sag * length * share * (1 - share) * [0, 0, 1]
    for one, other in pairwise(knots.tolist()):
        if min(max(map(abs, one[:2])), max(map(abs, other[:2]))) < world.land.side / 2:
            Site(world.rows).rod(Kind.WIRE, one, other, 0.012 + world.beam / 2, material)


def _conductor(world: World) -> Material:
    return Material(opacity=0.1, cover=min(1, world.dice.scale(0.15, 1.6)))


def _place(site: Site, across: float, height: float) -> Vector:
    moved = site.moved(0, across, height)
    return moved.x, moved.y, moved.z


def _tower(world: World, site: Site, height: float, base: float, arms: list[tuple[float, float]]) -> None:
    radius, steel = 0.04 + world.beam / 2, world.thin(world.dice.uniform(0.5, 1))
    top = 0.25 * base + 0.2
    for reach, z in arms:
        for side in (-1, 1):
            for root in ((-top, 0, z), (top, 0, z), (0, 0, z + 0.05 * height)):
                site.rod(Kind.TOWER, root, (0, side * reach, z), radius, steel)
            site.rod(Kind.TOWER, (0, side * reach, z), (0, side * reach, z - 0.04 * height), 1.5 * radius, steel)
    if not base:
        return site.column(Kind.TOWER, (0, 0, -1), 0.03 * height + 0.2, height + 1, taper=0.6)
    shares = np.linspace(0, 1, world.dice.randint(7, 14)) ** 0.75
    rings = list(
        zip((top + (base - top) * (1 - shares) ** 1.5).tolist(), (shares * (height + 1) - 1).tolist(), strict=True)
    )
    for face in (site.moved(turn=quarter * math.pi / 2) for quarter in range(4)):
        for (wide, low), (narrow, high) in pairwise(rings):
            face.rod(Kind.TOWER, (wide, wide, low), (narrow, narrow, high), 1.5 * radius, steel)
            for side in (-1, 1):
                face.rod(Kind.TOWER, (wide, side * wide, low), (narrow, -side * narrow, high), radius, steel)
