"""What a receiver records of a world: echoes with their kinds, through windows, grass and noise."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float32, Int

from snapjax.simulation.kinds import Kind
from snapjax.simulation.rays import TERRAIN, Hits, Rays, echoes, hit_solids, hit_terrain, number_echoes
from snapjax.simulation.solids import Solids
from snapjax.simulation.world import World

TURF = 0.2
"""Metres. Surveyors count echoes from lower plants as ground."""


class Receiver(NamedTuple):
    noise: float
    """Metres, along the ray."""
    dead_zone: float = np.inf
    """A second echo must lie this far behind the first."""
    scatter: float = 0.0
    """Metres, in all directions."""
    split: float = 0.0
    """The chance that a pulse beside a drop falls partly over its edge."""
    turf: float = 0.08
    """Metres. Surveyors count lower echoes from bushes and walls as ground too."""


class Echoes(NamedTuple):
    xyz: Float32[np.ndarray, "points 3"]
    kinds: Int[np.ndarray, " points"]
    return_number: Int[np.ndarray, " points"]
    number_of_returns: Int[np.ndarray, " points"]

    def only(self, rows: np.ndarray) -> "Echoes":
        return Echoes(*(column[rows] for column in self))

    @staticmethod
    def join(parts: "list[Echoes]") -> "Echoes":
        return Echoes(*map(np.concatenate, zip(*parts, strict=True)))


def scan(world: World, solids: Solids, rays: Rays, receiver: Receiver) -> Echoes:
    dice, land, rng = world.dice, world.land, world.dice.arrays
    ground = hit_terrain(rays, land, steps=12 if rays.wraps else 3)
    hits = Hits.join([ground, *hit_solids(rays, solids, rng, gaps=dice.uniform(0, 0.55))])
    hits = echoes(hits, receiver.dead_zone)
    if receiver.split:
        hits = echoes(_with_edge_echoes(hits, receiver.split, rng), receiver.dead_zone)
    xyz = rays.at(hits.rays, hits.distances)
    on_land = hits.solids == TERRAIN
    kinds = np.where(on_land, land.sample(land.surface, xyz, order=0), np.pad(solids.kinds, (0, 1))[hits.solids])
    material = solids.material_of(hits.solids)
    heard = rng.random(len(kinds)) < np.where(kinds == Kind.WATER, world.water_echo, material.echo)

    behind = rng.normal(0, receiver.noise, len(kinds))
    panes = _panes(world, solids, hits, xyz, material.windows)
    behind[panes] += np.where(
        rng.random(len(panes)) < dice.uniform(0, 0.4), rng.uniform(0.5, 4, len(panes)), dice.uniform(0.05, 0.3)
    )
    heard[panes] &= rng.random(len(panes)) < dice.uniform(0.1, 1)
    if rays.wraps:  # the far echoes of a scanner on the ground fade
        heard &= hits.distances < rays.range * rng.uniform(0.6, 1, len(kinds))

    sward = land.sample(land.sward, xyz) * (on_land & (kinds == Kind.SOIL))
    lift = sward * rng.beta(dice.uniform(1, 4), 1.5, len(kinds)) * (rng.random(len(kinds)) < dice.uniform(0.4, 1))
    kinds[lift > max(TURF, receiver.turf)] = Kind.GRASS
    is_foot = ~on_land & (kinds != Kind.RAIL) & (xyz[2] - land.sample(land.z, xyz) < receiver.turf)
    kinds[is_foot & (kinds != Kind.ROOF) & (kinds != Kind.BRIDGE)] = Kind.SOIL
    xyz = rays.at(hits.rays, hits.distances + behind) + rng.normal(0, receiver.scatter, xyz.shape)
    xyz[2] += lift
    heard &= abs(xyz[:2]).max(axis=0) < land.side / 2
    return Echoes(xyz.T[heard].astype(np.float32), kinds[heard].astype(np.uint8), *number_echoes(hits.rays[heard]))


def _with_edge_echoes(hits: Hits, chance: float, rng: np.random.Generator) -> Hits:
    """Some pulses also reach what ended the next one, well below."""
    last = np.flatnonzero(np.diff(hits.rays, append=-1))
    is_edge = (np.diff(hits.rays[last]) == 1) & (np.diff(hits.distances[last]) > 2)
    edges = np.flatnonzero(is_edge & (rng.random(len(is_edge)) < chance))
    hits.stops[last[edges]] = False
    return Hits.join([hits, hits.only(last[edges + 1])._replace(rays=hits.rays[last[edges]])])


def _panes(world: World, solids: Solids, hits: Hits, xyz: np.ndarray, windows: np.ndarray) -> Int[np.ndarray, " panes"]:
    """The hits that fall on a window."""
    rows = np.flatnonzero(windows)
    solid = hits.solids[rows]
    axes, offsets = solids.axes[solid], xyz.T[rows] - solids.centres[solid]
    along = (offsets * (axes[:, :2] / np.linalg.norm(axes[:, :2], axis=2, keepdims=True)).sum(axis=1)).sum(axis=1)
    storey = (axes[:, 2, 2] - offsets[:, 2]) % 2.9
    return rows[(along / windows[rows] % 1 < world.dice.uniform(0.3, 0.75)) & (storey > 0.6) & (storey < 2.1)]
