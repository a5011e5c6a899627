"""Vehicles, people, fences and street furniture."""

import math

import numpy as np

from snapjax.simulation.kinds import Kind
from snapjax.simulation.solids import Form, Material, Site
from snapjax.simulation.world import World


def vehicle(world: World, site: Site) -> None:
    """A car, a van or a lorry."""
    dice = world.dice
    paint, size = Material(echo=dice.choice((1, 1, 0.9, 0.4))), dice.choices(("car", "van", "lorry"), (20, 2, 0.7))[0]
    length = {"car": dice.uniform(3.6, 5), "van": dice.uniform(4.6, 6.5), "lorry": dice.uniform(7, 14)}[size]
    width, slope = dice.uniform(1.65, 1.9) + 0.6 * (size == "lorry"), (world.slope(site, length), 0)
    if size == "car":
        waist, cabin = dice.uniform(0.55, 0.8), dice.uniform(0.5, 0.75)
        site.box(Kind.VEHICLE, (0, 0, 0.25), (length, width, waist), paint, (0.06, 0.06), slope)
        back, glass = -dice.uniform(0.3, 0.9) * (1 - cabin) * length / 2, Material(echo=dice.uniform(0.3, 1))
        size_of_cabin = cabin * length, 0.94 * width, dice.uniform(0.45, 0.65)
        site.box(Kind.VEHICLE, (back, 0, 0.25 + waist), size_of_cabin, glass, (dice.uniform(0.25, 0.5), 0.25), slope)
    else:
        height = dice.uniform(1.6, 2.3) if size == "van" else dice.uniform(2.4, 3.4)
        site.box(Kind.VEHICLE, (-0.6, 0, 0.4), (length - 1.2, width, height), paint, (0.03, 0.08), slope)
        site.box(Kind.VEHICLE, (length / 2 - 1.2, 0, 0.35), (2.4, width, 0.65 * height), paint, (0.3, 0.1))
    for axle in (-0.3 * length, 0.3 * length) if world.detailed else ():
        z = 0.32 + slope[0] * axle
        site.rod(Kind.VEHICLE, (axle, -width / 2, z), (axle, width / 2, z), 0.33)


def person(world: World, site: Site) -> None:
    height = world.dice.uniform(1.3, 1.9)
    site.ball(Kind.PERSON, (0, 0, 0.4 * height), (0.35, 0.55, 0.52 * height))
    site.ball(Kind.PERSON, (0, 0, 0.87 * height), (0.2, 0.2, 0.25))
    for side in (-1, 1):
        site.rod(Kind.PERSON, (side * world.dice.uniform(0, 0.3), side * 0.1, 0), (0, side * 0.1, 0.55 * height), 0.08)


def fence(world: World, site: Site, length: float) -> None:
    """A wall, boards, a mesh, rails or a guard rail, from the site along its heading."""
    dice = world.dice
    style, height, step = dice.choice(("wall", "boards", "mesh", "rails", "guard")), dice.triangular(0.6, 2.1, 1), 3.0
    thick = dice.uniform(0.2, 0.45) if style == "wall" else 0.04 + world.beam
    material = (
        world.thin(dice.uniform(0.15, 0.8)) if style == "mesh" else Material(opacity=0.8 + 0.2 * (style == "wall"))
    )
    bars = {"rails": [(0.4 * height, 0.08), (0.8 * height, 0.08)], "guard": [(0.45, 0.32)]}.get(style, [(0, height)])
    for along in np.arange(step / 2, length, step).tolist():
        if world.land.is_free((at := world.beside(site, along, 0)).x, at.y):
            for base, tall in bars:
                at.box(Kind.FENCE, (0, 0, base), (step, thick, tall), material, slope=(world.slope(at, step), 0))
            if world.detailed and style != "wall":
                at.column(Kind.FENCE, (step / 2, 0, -0.3), 0.1 + world.beam, sum(bars[-1]) + 0.35)


def pole(world: World, site: Site) -> None:
    """A street lamp, a sign, traffic lights or a bollard. The road lies towards -y."""
    dice = world.dice
    use = dice.choices(("lamp", "sign", "lights", "bollard"), (4, 4, 1, 1))[0]
    height = {"lamp": dice.uniform(3.5, 12), "sign": dice.uniform(2, 3.8), "lights": 6, "bollard": 1}[use]
    site.column(Kind.POLE, (0, 0, -0.5), 0.05 + 0.018 * height + world.beam, height + 0.5, taper=0.3)
    if use == "sign":
        wide = dice.scale(0.45, 1.8)
        plate = site.moved(turn=dice.choice((0, 0, math.pi / 2)))
        plate.box(Kind.SIGN, (0.06, 0, height - 0.7), (0.05 + world.beam, wide, dice.uniform(0.45, 1.1)))
    elif use != "bollard":
        arm = dice.uniform(3, 6) if use == "lights" else dice.choice((0.01, 0.8, 1.5, 2.5))
        site.rod(Kind.POLE, (0, 0, height - 0.3), (0, -arm, height), 0.04 + world.beam / 2)
        if use == "lights":
            site.box(Kind.SIGN, (0, -arm, height - 0.8), (0.35, 0.35, 1))
        else:
            site.ball(Kind.POLE, (0, -arm, height - 0.1), (0.4, 0.7, dice.uniform(0.2, 0.5)))


def clutter(world: World, site: Site) -> None:
    """Bins, benches, bicycles, tables, parasols, stacks and containers."""
    dice = world.dice
    use = dice.choices(("box", "drum", "bench", "bicycles", "parasol", "container"), (5, 2, 2, 2, 0.5, 0.4))[0]
    if use == "box":
        site.box(Kind.CLUTTER, (0, 0, -0.2), (dice.scale(0.4, 2.5), dice.scale(0.4, 1.3), dice.uniform(0.6, 1.7)))
    elif use == "drum":
        site.column(Kind.CLUTTER, (0, 0, 0), dice.scale(0.3, 1.3), dice.uniform(0.6, 1.3))
    elif use == "bench":
        site.box(Kind.CLUTTER, (0, 0, dice.uniform(0.4, 0.75)), (1.8, dice.uniform(0.45, 1), 0.07))
        site.box(Kind.CLUTTER, (0, 0.25, 0), (1.8, 0.08, 0.9), world.thin(0.6))
    elif use == "bicycles":
        for place in range(dice.randint(1, 6)):
            site.box(Kind.CLUTTER, (0, 0.6 * place, 0), (1.8, 0.15, 1.05), world.thin(0.5), form=Form.BALL)
    elif use == "parasol":
        site.column(Kind.CLUTTER, (0, 0, 2), dice.uniform(2, 3), 0.5, taper=1)
    elif world.land.claim(site, 6, 2.4):
        site.box(Kind.CLUTTER, (0, 0, 0), (6, 2.4, dice.uniform(1.3, 2.6)))
