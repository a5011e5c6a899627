"""A simulated scan of a street on a slope, for the demo and the tests. Metres; the road runs along x."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
from jaxtyping import Float
from numpy.random import Generator

from snapjax.datasets.labelled import LabelledScan
from snapjax.datasets.scanner import Solid, scan
from snapjax.points import Points

GROUND, TREE, BUILDING, WIRE, POLE, CAR = 2, 5, 6, 14, 15, 64
NAMES = {GROUND: "ground", TREE: "tree", BUILDING: "building", WIRE: "wire", POLE: "pole", CAR: "car"}
SLOPE = 0.08
KERB, VERGE, FRONTS = 5.0, 7.5, 12.0
"""Distances from the middle of the road."""


def simulated_street(count: int = 200_000, seed: int = 0) -> LabelledScan:
    """Exactly `count` points, to the millimetre, with intensity, echoes and colour. Each seed is another street.

    More points give a street that is both longer and more densely scanned: 20 m at 5,000 and 90 m at 200,000.
    """
    rng = np.random.default_rng(seed)
    length = max(20.0, np.sqrt(count) / 5)
    # A sparse scan has a wide beam, or it would all but miss the wires and poles.
    beam = float(np.clip(4 * np.sqrt(length / count) / 3, 0.03, 0.1))
    solids = []
    for side in (-1, 1):
        solids += [
            *_ground(length, side),
            *_buildings(length, side, rng),
            *_trees(length, side, rng),
            *_power_line(length, side, beam, rng),
            *_cars(length, side, rng),
        ]
    points, classes = scan(solids, length, SLOPE, pulses=2 * count + 100, rng=rng)
    rows = np.sort(rng.choice(len(points), count, replace=False))
    return LabelledScan(Points(points.xyz.round(3), points.channels), classes, NAMES)[rows]


def _at(x: float, y: float, height: float) -> Float[np.ndarray, " 3"]:
    return np.array([x, y, SLOPE * x + height])


def _along_slope(length: float, width: float, height: float, bank: float = 0.0) -> Float[np.ndarray, "3 3"]:
    """The axes of a solid that lies on the road's slope, and may rise by `bank` across it."""
    return np.array([[length, 0, SLOPE * length], [0, width, bank * width], [0, 0, height]]) / 2


def _places(length: float, gap: float, rng: Generator) -> Float[np.ndarray, " places"]:
    """Uneven positions along the street, about `gap` apart."""
    count = max(1, round(length / gap))
    return (np.arange(count) + rng.uniform(0.3, 0.7, count)) * length / count


def _ground(length: float, side: int) -> Iterator[Solid]:
    """The road, a raised pavement, and a lawn that is banked and as green as the trees."""
    for inner, outer, top, bank, colour, reflectance in (
        (0.0, KERB, 0.0, 0.0, (0.3, 0.3, 0.32), 0.2),
        (KERB, VERGE, 0.14, 0.0, (0.55, 0.53, 0.5), 0.4),
        (VERGE, 20.0, 0.14, 0.05, (0.3, 0.42, 0.2), 0.45),
    ):
        centre = _at(length / 2, side * (inner + outer) / 2, top - 0.5 + bank * (outer - inner) / 2)
        axes = _along_slope(length + 30, outer - inner, 1.0, side * bank)
        yield Solid("box", centre, axes, GROUND, colour, reflectance)


def _buildings(length: float, side: int, rng: Generator) -> Iterator[Solid]:
    """Upright blocks with gaps between them. The low ones have a gabled roof, and the tall ones balconies."""
    for x in _places(length, 17, rng):
        width, depth, height = rng.uniform(9, 13), rng.uniform(8, 11), rng.uniform(4, 13)
        front = FRONTS + rng.uniform(0, 2.5)
        y = side * (front + depth / 2)
        colour: tuple = tuple(rng.uniform(0.35, 0.8) * np.array([1.0, rng.uniform(0.7, 1), rng.uniform(0.6, 0.9)]))
        axes = np.diag([width, depth, height + 2]) / 2
        walls = Solid("box", _at(x, y, height / 2 - 1), axes, BUILDING, colour, rng.uniform(0.3, 0.6))
        yield walls
        if height < 8:
            gable = np.array([[width / 2, 0, 0], [0, depth / 4, depth / 5], [0, depth / 4, -depth / 5]])
            yield replace(walls, centre=_at(x, y, height), axes=gable, colour=(0.45, 0.25, 0.2))
        else:
            for floor in np.arange(3.5, height - 1, 3):
                yield replace(walls, centre=_at(x, side * front, floor), axes=np.diag([width / 4, 0.9, 0.45]))


def _trees(length: float, side: int, rng: Generator) -> Iterator[Solid]:
    """A trunk as thin as a pole, a crown of several leafy lobes, and a shrub nearby."""
    for x in _places(length, 13, rng):
        y, height, radius = side * rng.uniform(8, 10), rng.uniform(4.5, 7.5), rng.uniform(1.3, 2.1)
        girth = rng.uniform(0.12, 0.25)
        trunk = np.diag([girth, girth, height / 2])
        yield Solid("cylinder", _at(x, y, height / 2), trunk, TREE, (0.35, 0.28, 0.2), 0.35)
        green = (rng.uniform(0.2, 0.35), rng.uniform(0.35, 0.5), 0.18)
        leaves = Solid("ball", _at(x, y, height), np.eye(3), TREE, green, 0.45, free_path=1.3, opacity=0.55)
        for offset in rng.normal(0, 0.45 * radius, (4, 3)):
            yield replace(leaves, centre=leaves.centre + offset, axes=np.diag(radius * rng.uniform(0.7, 1.1, 3)))
        shrub = _at(x + rng.uniform(2, 5), side * rng.uniform(9, 11.5), 0.7)
        yield replace(leaves, centre=shrub, axes=np.diag(rng.uniform(0.6, 1.3, 3)), free_path=0.3)


def _power_line(length: float, side: int, beam: float, rng: Generator) -> Iterator[Solid]:
    """Poles along the kerb, with two wires that sag between their cross-arms."""
    y, height, radius = side * (KERB + 0.6), rng.uniform(7.5, 9), 0.1 + beam
    poles = np.linspace(rng.uniform(3.5, 5), length - rng.uniform(3.5, 5), max(2, round(length / 20)))
    for x in poles:
        shaft = np.diag([radius, radius, height / 2])
        pole = Solid("cylinder", _at(x, y, height / 2), shaft, POLE, (0.4, 0.35, 0.3), rng.uniform(0.25, 0.5))
        yield pole
        yield replace(pole, form="box", centre=_at(x, y, height - 0.3), axes=np.diag([0.07, 0.8, 0.07]))
    share = np.linspace(0, 1, 7)
    for start, end in pairwise(poles):
        for offset in (-0.7, 0.7):
            sag = rng.uniform(0.02, 0.04) * (end - start) * 4 * share * (1 - share)
            knots = np.array(
                [_at(x, y + offset, z) for x, z in zip(start + share * (end - start), height - 0.2 - sag, strict=True)]
            )
            for centre, half in zip((knots[1:] + knots[:-1]) / 2, np.diff(knots, axis=0) / 2, strict=True):
                axes = np.array([[0, beam, 0], [0, 0, beam], half])
                yield Solid("cylinder", centre, axes, WIRE, (0.3, 0.32, 0.36), 0.2, opacity=0.3)


def _cars(length: float, side: int, rng: Generator) -> Iterator[Solid]:
    """A body, a rounded cabin and two axles' wheels, in any colour."""
    for x in _places(length, 14, rng):
        y, size, tall = side * (KERB - rng.uniform(1.1, 1.4)), rng.uniform(3.8, 4.9), rng.uniform(0.55, 0.85)
        paint: tuple = tuple(rng.uniform(0.15, 0.7) + rng.uniform(-0.15, 0.25, 3))
        body = Solid("box", _at(x, y, 0.3 + tall / 2), _along_slope(size, 1.8, tall), CAR, paint, rng.uniform(0.1, 0.6))
        yield body
        yield replace(body, form="ball", centre=_at(x - 0.2, y, 0.3 + tall), axes=_along_slope(0.75 * size, 1.7, 1.2))
        wheels = np.array([[0.32, 0, 0], [0, 0, 0.32], [0, 0.92, 0]])
        for axle in (x - 0.3 * size, x + 0.3 * size):
            yield Solid("cylinder", _at(axle, y, 0.32), wheels, CAR, (0.1, 0.1, 0.1), 0.1)
