"""A world's terrain as square rasters centred on the origin, and the ways in which nature and people shape it."""

import math

import numpy as np
from jaxtyping import Bool, Float, Float32
from scipy import ndimage

from snapjax.simulation.dice import Dice
from snapjax.simulation.kinds import Kind
from snapjax.simulation.solids import Site

Window = tuple[slice, slice]
Raster = Float32[np.ndarray, "x y"]


class Land:
    def __init__(self, side: float, cells: int) -> None:
        self.side, self.cells, self.cell = side, cells, side / (cells - 1)
        self.axis = np.linspace(-side / 2, side / 2, cells, dtype=np.float32)
        self.z = np.zeros((cells, cells), np.float32)
        self.surface = np.full((cells, cells), Kind.SOIL, np.uint8)
        self.sward = np.zeros((cells, cells), np.float32)
        """The height of grass and crops."""
        self.taken = np.zeros((cells, cells), bool)
        """Where nothing more may stand."""

    def index(self, x: float, y: float) -> tuple[int, int]:
        last, half = self.cells - 1, self.side / 2
        return min(max(round((x + half) / self.cell), 0), last), min(max(round((y + half) / self.cell), 0), last)

    def height(self, x: float, y: float) -> float:
        return float(self.z[self.index(x, y)])

    def is_free(self, x: float, y: float) -> bool:
        return max(abs(x), abs(y)) < self.side / 2 + 2 and not self.taken[self.index(x, y)]

    def sample(self, raster: np.ndarray, xyz: Float[np.ndarray, "3 points"], order: int = 1) -> np.ndarray:
        return ndimage.map_coordinates(raster, (xyz[:2] + self.side / 2) / self.cell, order=order, mode="nearest")

    def outside(self, site: Site, length: float, width: float, margin: float = 0.0) -> tuple[Window, Raster]:
        """The cells within `margin` of a rectangle, and how far outside it each lies."""
        cos, sin = math.cos(site.heading), math.sin(site.heading)
        east, north = (abs(a) * length / 2 + abs(b) * width / 2 + 1.5 * margin for a, b in ((cos, sin), (sin, cos)))
        low, high = self.index(site.x - east, site.y - north), self.index(site.x + east, site.y + north)
        window = slice(low[0], high[0] + 1), slice(low[1], high[1] + 1)
        x, y = self.axis[window[0], None] - site.x, self.axis[window[1]] - site.y
        return window, np.maximum(abs(cos * x + sin * y) - length / 2, abs(cos * y - sin * x) - width / 2)

    def claim(self, site: Site, length: float, width: float) -> bool:
        """Take a rectangle, unless something already stands on it or it lies off the map."""
        window, outside = self.outside(site, length, width)
        inside = outside < 0
        if not inside.any() or self.taken[window][inside].mean() > 0.1:
            return False
        self.taken[window] |= inside
        return True

    def level(self, site: Site, length: float, width: float, bank: float) -> None:
        """Cut and fill a rectangle to the site's height, with banks of this slope."""
        window, outside = self.outside(site, length, width, margin=12 / bank + self.cell)
        leeway = bank * outside.clip(0)
        self.z[window] = self.z[window].clip(site.z - leeway, site.z + leeway)

    def pave(self, where: Bool[np.ndarray, "x y"], kind: Kind, window: Window = (slice(None), slice(None))) -> None:
        self.surface[window][where], self.sward[window][where] = kind, 0


def natural_land(dice: Dice, side: float, cells: int, steepness: float) -> Land:
    """Hills with about this mean slope, perhaps with terraces, cliffs, heaps and pits."""
    land = Land(side, cells)
    hills = dice.field(cells, dice.scale(60, 600) / land.cell, dice.uniform(2.5, 3.6))
    if dice.chance(0.3):  # ridges or gullies
        hills = dice.choice((-1, 1)) * np.hypot(hills, dice.scale(0.02, 0.4))
    hills *= land.cell / np.hypot(*np.gradient(hills[::4, ::4], 4)).mean()
    heading, tilt = dice.heading(), dice.random()
    plane = math.cos(heading) * land.axis[:, None] + math.sin(heading) * land.axis
    land.z += steepness * (tilt * plane + math.sqrt(1 - tilt**2) * hills)
    patches = dice.field(cells, dice.scale(40, 300) / land.cell, 3)
    if steepness > 0.06 and dice.chance(0.4):
        _terrace(land, dice, steepness, (patches + dice.uniform(0, 1.5)).clip(0, 0.3) / 0.3)
    if dice.chance(0.08 + 0.5 * min(steepness, 0.5)):
        _cliffs(land, dice)
    for _ in dice.count(dice.choice((0, 0, 1e-4, 6e-4)) * min(side, 250) ** 2):
        site, size = Site([], dice.around(side / 2), dice.around(side / 2), 0, dice.heading()), dice.scale(0.5, 12)
        window, outside = land.outside(site, size * dice.uniform(1, 4), size, margin=12)
        heap = (dice.scale(0.3, 4) - dice.uniform(0.25, 0.8) * np.hypot(outside.clip(-size / 4) + size / 4, 1)).clip(0)
        land.z[window] += dice.choice((-1, 1, 1)) * heap
    rough = dice.field(cells, dice.scale(2, 15) / land.cell, dice.uniform(1.3, 2.2))
    land.z += rough * dice.scale(0.008, 0.08 + 0.6 * steepness) * (0.6 + 0.4 * np.tanh(2 * patches.T))
    weeds = dice.field(cells, dice.scale(2, 30) / land.cell, dice.uniform(1, 2)) + dice.uniform(-2, 1)
    land.sward = (weeds.clip(0, 1.5) * dice.scale(0.05, 0.9) + dice.scale(0.005, 0.1)).astype(np.float32)
    return land


def _terrace(land: Land, dice: Dice, steepness: float, strength: Raster) -> None:
    step = min(max(steepness * dice.scale(4, 40), 0.6), 9)
    riser = min(max(steepness / dice.scale(0.8, 10), 0.02), 0.7)
    whole, part = np.divmod(land.z / step, 1)
    land.z += strength * dice.uniform(0.7, 1) * (step * (whole + ((part - 0.5) / riser + 0.5).clip(0, 1)) - land.z)


def _cliffs(land: Land, dice: Dice) -> None:
    """Scarps, or the benches of a quarry."""
    line = dice.field(land.cells, dice.scale(100, 500) / land.cell, dice.uniform(2.6, 3.5))
    metres = (line + dice.around(0.8)) * land.cell / np.hypot(*np.gradient(line[::4, ::4], 4)).mean()
    for bench in range(dice.choice((1, 1, 2, 4))):
        height = dice.scale(1.5, 20)
        land.z += ((metres - bench * dice.uniform(12, 20)) * dice.scale(0.7, 6)).clip(0, height)
