"""A world under construction: its land, its solids, and the habits that all things in it share."""

import numpy as np

from snapjax.simulation.dice import Dice
from snapjax.simulation.land import Land
from snapjax.simulation.solids import Material, Site, Vector


class World:
    def __init__(self, dice: Dice, land: Land, spacing: float, beam: float) -> None:
        """Details finer than the sensor's `spacing` are left out, and thin things are as wide as its `beam`."""
        self.dice, self.land, self.beam = dice, land, beam
        self.detailed = spacing < 0.6
        self.rows: list[Vector] = []
        self.free_path = dice.scale(0.35, 4.5)
        """Through a crown. In winter it is long."""
        self.opacity = dice.scale(0.08, 0.6)
        self.conifers, self.flat_roofs = dice.betavariate(0.4, 0.9), dice.betavariate(0.6, 0.9)
        self.tree_height, self.storeys = dice.uniform(5, 24), dice.choice((1, 1, 1.5, 2, 2, 3, 5))
        self.pitch = dice.uniform(0.25, 1.1)
        self.water_echo = dice.choice((0, 0.01, 0.05, 0.3, 0.9))

    def site(self, x: float, y: float, heading: float = 0.0) -> Site:
        return Site(self.rows, x, y, self.land.height(x, y), heading)

    def beside(self, site: Site, x: float, y: float, turn: float = 0.0) -> Site:
        """A site on the ground, at a place in another's frame."""
        moved = site.moved(x, y, turn=turn)
        return self.site(moved.x, moved.y, moved.heading)

    def slope(self, site: Site, length: float) -> float:
        """Of the ground, along the site's heading."""
        rise = self.beside(site, length / 2, 0).z - self.beside(site, -length / 2, 0).z
        return float(np.clip(rise / length, -0.7, 0.7))

    def shows(self, site: Site, margin: float = 3.0) -> bool:
        return max(abs(site.x), abs(site.y)) < self.land.side / 2 + margin

    def leaves(self, density: float = 1.0) -> Material:
        return Material(
            self.free_path / density * self.dice.scale(0.6, 1.6), self.opacity * self.dice.uniform(0.7, 1.4)
        )

    def thin(self, cover: float = 1.0) -> Material:
        """What takes only a part of the beam."""
        return Material(opacity=0.3, cover=cover)
