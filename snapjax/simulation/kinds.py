"""The kinds of thing in a simulated world, which are also what the pretrained network tells apart."""

from enum import IntEnum


class Kind(IntEnum):
    ROAD = 0
    PAVEMENT = 1
    SOIL = 2
    """Natural ground, with turf up to about 0.2 m."""
    WATER = 3
    GRASS = 4
    """Crops, weeds and reeds."""
    BUSH = 5
    CROWN = 6
    TRUNK = 7
    ROOF = 8
    FACADE = 9
    BRIDGE = 10
    WIRE = 11
    TOWER = 12
    POLE = 13
    SIGN = 14
    FENCE = 15
    """Free-standing walls and guard rails too."""
    VEHICLE = 16
    PERSON = 17
    CLUTTER = 18
    RAIL = 19
    CEILING = 20
    FURNITURE = 21
    NOISE = 22
