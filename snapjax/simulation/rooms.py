"""A furnished room, centred on the origin."""

import math

from snapjax.simulation import objects, plants
from snapjax.simulation.dice import Dice
from snapjax.simulation.kinds import Kind
from snapjax.simulation.land import Land
from snapjax.simulation.solids import Material, Site
from snapjax.simulation.world import World


def room(dice: Dice, length: float, width: float) -> World:
    world = World(dice, Land(max(length, width) + 2, 32), spacing=0.03, beam=0.005)
    world.land.surface[:] = Kind.PAVEMENT
    middle, height = world.site(0, 0), dice.uniform(2.4, 3.6)
    middle.box(Kind.CEILING, (0, 0, height), (length + 1, width + 1, 0.2), Material(echo=dice.choice((0, 0.1, 1))))
    for quarter in range(4):
        run, depth = (width, length) if quarter % 2 else (length, width)
        wall = middle.moved(turn=quarter * math.pi / 2).moved(0, -depth / 2)
        wall.box(Kind.FACADE, (0, -0.1, 0), (run + 0.4, 0.2, height), Material(windows=dice.choice((0, 0, 2.5))))
        if dice.chance(0.3):
            wall.box(Kind.FACADE, (dice.around(run / 3), 0.6, 0), (0.15, dice.uniform(0.4, 2), height))
        for _ in dice.count(run / 2):
            _furniture(world, wall.moved(dice.around(run / 2 - 0.5), 0.05))
    for _ in dice.count(length * width / 8):
        site = world.site(dice.around(length / 2 - 1), dice.around(width / 2 - 1), dice.heading())
        if math.hypot(site.x, site.y) > 1.2:
            dice.choices((_furniture, objects.person, _pot_plant), (10, 1, 0.5))[0](world, site)
    return world


def _pot_plant(world: World, site: Site) -> None:
    plants.bush(world, site, 0.7)


def _furniture(world: World, site: Site) -> None:
    """With its back to the site."""
    dice, kind = world.dice, Kind.FURNITURE
    use, wide = dice.choice(("cabinet", "shelves", "table", "chair", "sofa", "bed")), dice.uniform(0.7, 2)
    if use == "cabinet":
        site.box(kind, (0, 0.3, 0), (wide, dice.uniform(0.4, 0.65), dice.uniform(0.5, 2.2)))
    elif use == "shelves":
        for shelf in range(dice.randint(3, 6)):
            site.box(kind, (0, 0.18, 0.38 * shelf), (wide, 0.35, dice.uniform(0.03, 0.28)))
    elif use in ("table", "chair"):
        wide, deep, tall = (wide, dice.uniform(0.6, 1), dice.uniform(0.45, 0.78)) if use == "table" else (0.45,) * 3
        site.box(kind, (0, deep / 2, tall), (wide, deep, 0.04))
        for x in (-0.45 * wide, 0.45 * wide):
            for y in (0.05, deep - 0.05):
                site.column(kind, (x, y, 0), 0.05, tall)
        if use == "chair":
            site.box(kind, (0, 0.03, tall), (wide, 0.05, 0.45))
    else:
        deep = 0.9 if use == "sofa" else 2.0
        site.box(kind, (0, deep / 2, 0.05), (wide, deep, 0.42), taper=(0.04, 0.04))
        site.box(kind, (0, 0.12, 0), (wide, 0.24, 0.9), taper=(0.02, 0.3))
