"""Trees, bushes, hedges and crops."""

import math

import numpy as np

from snapjax.simulation.kinds import Kind
from snapjax.simulation.solids import Form, Material, Site
from snapjax.simulation.world import World


def tree(world: World, site: Site, height: float = 0.0, *, in_wood: bool = False) -> None:
    dice = world.dice
    height = height or world.tree_height * dice.scale(0.3, 1.3)
    girth = 0.03 + height * dice.uniform(0.007, 0.02)
    lean = dice.gauss(0, 0.04 * height), dice.gauss(0, 0.04 * height)
    if dice.chance(world.conifers):
        bare, width = height * dice.uniform(0.03, 0.6 if in_wood else 0.3), height * dice.uniform(0.25, 0.55)
        site.rod(Kind.TRUNK, (0, 0, -1), (0, 0, 0.8 * height), girth, taper=0.8)
        site.column(Kind.CROWN, (0, 0, bare), width, height - bare, _evergreen(world), dice.uniform(0.75, 1))
    elif dice.chance(0.04) and not in_wood:
        _palm(world, site, min(height, 16), lean)
    else:
        bare = height * (dice.uniform(0.25, 0.7) if in_wood else dice.uniform(0.1, 0.45))
        radius = height * (dice.uniform(0.15, 0.35) if in_wood or dice.chance(0.15) else dice.uniform(0.28, 0.6))
        site.rod(Kind.TRUNK, (0, 0, -1), (*lean, bare + 0.5), girth, taper=0.3)
        _crown(world, site.moved(*lean, bare), radius, height - bare, girth)


def _evergreen(world: World) -> Material:
    return Material(world.dice.scale(0.3, 1.6), 0.15 + world.opacity)


def _crown(world: World, site: Site, radius: float, height: float, girth: float) -> None:
    dice, leaves = world.dice, world.leaves() if world.dice.chance(0.85) else _evergreen(world)
    if dice.chance(0.25):
        site.ball(Kind.CROWN, (0, 0, 0), (2 * radius, 2 * radius * dice.uniform(0.75, 1), height), leaves)
        site.rod(Kind.CROWN, (0, 0, 0), (0, 0, 0.7 * height), 0.7 * girth, taper=0.8)
        return
    lobes = dice.randint(5, 13) if world.detailed else 4
    for _ in range(lobes):
        size, heading, rise = dice.uniform(0.6, 1.1) * lobes**-0.33 * 1.15, dice.heading(), dice.uniform(-0.8, 1)
        out = (1 - 0.75 * size) * radius * math.sqrt(1 - rise**2)
        x, y, z = out * math.cos(heading), out * math.sin(heading), height / 2 * (1 + rise * (1 - size))
        site.ball(Kind.CROWN, (x, y, z - size * height / 2), (2 * size * radius,) * 2 + (size * height,), leaves)
        if world.detailed:
            site.rod(Kind.CROWN, (0, 0, 0), (x, y, z), girth * dice.uniform(0.3, 0.6), world.thin(), taper=0.7)


def _palm(world: World, site: Site, height: float, lean: tuple[float, float]) -> None:
    site.rod(Kind.TRUNK, (0, 0, -1), (*lean, height), world.dice.uniform(0.12, 0.3))
    length = world.dice.uniform(1.8, 3.5)
    for _ in range(12):
        frond = site.moved(*lean, height, world.dice.heading())
        slope = world.dice.around(0.8)
        frond.box(Kind.CROWN, (length / 2, 0, slope * length / 2), (length, 0.7, 0.4), Material(0.4, 0.5),
                  slope=(slope, 0), form=Form.BALL)  # fmt: skip


def bush(world: World, site: Site, height: float = 0.0) -> None:
    dice = world.dice
    height = height or dice.scale(0.4, 4)
    leaves = Material(dice.scale(0.08, 0.9) * math.sqrt(height), world.opacity + dice.uniform(0.1, 0.5))
    for _ in range(dice.choice((1, 1, 2, 4)) if world.detailed else 1):
        tall, wide = height * dice.uniform(0.6, 1), height * dice.uniform(0.8, 2.2) + 0.3
        base = dice.around(0.7 * height), dice.around(0.7 * height), -0.4 * tall
        site.ball(Kind.BUSH, base, (wide, wide * dice.uniform(0.7, 1.4), 1.4 * tall), leaves)


def hedge(world: World, site: Site, length: float) -> None:
    """Trimmed or wild, from the site along its heading."""
    dice = world.dice
    height, width = dice.scale(0.6, 3.5), dice.scale(0.6, 2.2)
    leaves, trimmed = Material(dice.scale(0.06, 0.5), dice.uniform(0.7, 1)), dice.chance(0.55)
    step = 4.0 if trimmed else max(height, 1.2)
    for along in np.arange(step / 2, length, step).tolist():
        if world.land.is_free((at := world.beside(site, along, 0)).x, at.y):
            if trimmed:
                size = step + 0.2, width * dice.uniform(0.9, 1.1), height * dice.uniform(0.95, 1.05)
                at.box(Kind.BUSH, (0, 0, 0), size, leaves, (0, dice.uniform(0, 0.3)), (world.slope(at, step), 0))
            else:
                bush(world, at, height * dice.uniform(0.7, 1.3))


def wood(world: World, site: Site, length: float, width: float) -> None:
    """Forest with undergrowth and fallen trunks, or scrub."""
    dice, height = world.dice, world.tree_height * world.dice.uniform(0.6, 1.5)
    trees = dice.choice((0.1, 0.5, 1, 1.5, 2)) / (0.4 * height + 1) ** 2
    for at in scatter(world, site, length, width, trees):
        tree(
            world,
            at,
            height * (dice.uniform(0.75, 1.15) if dice.chance(0.75) else dice.uniform(0.2, 0.7)),
            in_wood=True,
        )
    shrubs = dice.scale(0.6, 3.5)
    crowd = min(dice.scale(0.01, 0.35) / shrubs**2, 0.12 if world.detailed else 0.03)
    for at in scatter(world, site, length, width, crowd):
        bush(world, at, shrubs * dice.scale(0.5, 1.5))
    for at in scatter(world, site, length, width, 5e-4 * world.detailed):
        at.rod(Kind.TRUNK, (-4, 0, 0.2 - 4 * world.slope(at, 8)), (4, 0, 0.3 + 4 * world.slope(at, 8)), 0.2)


def thickets(world: World) -> None:
    """A few clumps of shrubs, anywhere."""
    dice, side = world.dice, min(world.land.side, 60)
    for clump in scatter(world, world.site(0, 0), side, side, dice.uniform(0, 2e-3)):
        height = dice.scale(0.7, 4)
        for at in scatter(world, clump, dice.scale(4, 25), dice.scale(4, 15), 0.6 / height**2):
            bush(world, at, height * dice.uniform(0.6, 1.2))


def field(world: World, site: Site, length: float, width: float) -> None:
    """Bare, ploughed or under a crop, or planted with rows of vines or fruit trees."""
    dice, land = world.dice, world.land
    window, outside = land.outside(site, length - 3, width - 3)
    inside = (outside < 0) & ~land.taken[window]
    rows = np.sin(land.axis[window[1]] * math.tau / dice.uniform(0.7, 3)) * np.ones_like(outside)
    use = dice.choice(("bare", "bare", "meadow", "ploughed", "crop", "vines", "orchard"))
    if use == "ploughed":
        land.z[window] += inside * rows * dice.uniform(0.02, 0.1)
    if use != "meadow":
        crop = dice.scale(0.25, 2.2) * (1 - dice.random() * (rows < 0)) if use == "crop" else dice.scale(0.01, 0.12)
        land.sward[window] = np.where(inside, crop, land.sward[window])
    if use in ("vines", "orchard") and length * width < 15_000:
        gap = dice.uniform(2.5, 4) if use == "vines" else dice.uniform(4.5, 9)
        state = dice.getstate()
        for across in np.arange(3 - width / 2, width / 2 - 3, gap).tolist():
            if use == "vines":
                dice.setstate(state)  # rows are alike
                hedge(world, site.moved(2 - length / 2, across), length - 4)
            else:
                for along in np.arange(3 - length / 2, length / 2 - 3, gap).tolist():
                    if land.is_free((at := world.beside(site, along, across)).x, at.y):
                        tree(world, at, gap * dice.uniform(0.55, 0.8))


def scatter(world: World, site: Site, length: float, width: float, density: float) -> list[Site]:
    """Free sites in a rectangle along the axes, about `density` to the square metre."""
    dice, half = world.dice, world.land.side / 2 + 2
    west, east = max(site.x - length / 2, -half), min(site.x + length / 2, half)
    south, north = max(site.y - width / 2, -half), min(site.y + width / 2, half)
    area = max(east - west, 0) * max(north - south, 0)
    places = ((dice.uniform(west, east), dice.uniform(south, north)) for _ in dice.count(density * area))
    return [world.site(x, y, dice.heading()) for x, y in places if world.land.is_free(x, y)]
