"""Between a file's coordinates and the metres, Z up, in which snapjax works."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float64

from snapjax.errors import SnapjaxError

DEGREES = 0.0  # stands for the length of a unit that has no one length

UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "us-ft": 1200 / 3937, "degrees": DEGREES}
"""Metres in each unit that a user can name."""

_SPELLED_OUT = {
    "m": ("metres", "metre", "meters", "meter"), "cm": ("centimetres", "centimeters"),
    "mm": ("millimetres", "millimeters"), "ft": ("feet", "foot"), "degrees": ("degrees", "degree", "deg", "°"),
    "us-ft": ("US survey feet", "us survey foot", "usft", "ftus", "us-feet"),
}  # fmt: skip

TURNS = {
    "z": ([0, 1, 2], [1, 1, 1]), "y": ([0, 2, 1], [1, -1, 1]), "x": ([1, 2, 0], [1, 1, 1]),
    "-z": ([0, 1, 2], [1, -1, -1]), "-y": ([0, 2, 1], [1, 1, -1]), "-x": ([1, 2, 0], [1, -1, -1]),
}  # fmt: skip
"""For each axis that may point up, the order and the signs that turn it to Z without mirroring the scan."""


def find_unit(name: str) -> float | None:
    """Metres in the unit of this name, if it is one."""
    wanted = name.strip().casefold()
    return next((UNITS[unit] for unit, long in _SPELLED_OUT.items() if wanted in (unit, *map(str.lower, long))), None)


def parse_unit(name: str, option: str) -> float:
    if (metres := find_unit(name)) is None:
        raise SnapjaxError(f"{option}: '{name}' is not a unit. Choose from {', '.join(UNITS)}")
    return metres


def unit_name(metres: float) -> str:
    known = (_SPELLED_OUT[unit][0] for unit, length in UNITS.items() if math.isclose(length, metres, rel_tol=1e-7))
    return next(known, f"units of {metres:.6g} m")


class Crs(NamedTuple):
    name: str | None = None
    wkt: str | None = None
    across: float | None = None  # metres in a unit of x and y, or `DEGREES`; None where the file does not say
    up: float | None = None
    geocentric: bool = False
    unreadable: bool = False  # the file has a CRS that will not parse


@dataclass(frozen=True)
class Frame:
    across: float = 1.0  # metres in a unit in plan, or `DEGREES`
    up: float = 1.0
    centre: tuple[float, float] | None = None
    """Longitude and latitude of the local transverse Mercator projection, for degrees and for geocentric axes."""
    up_axis: str = "z"

    def to_metres(self, xyz: Float64[np.ndarray, "points 3"]) -> Float64[np.ndarray, "points 3"]:
        if self.centre is not None:
            return np.column_stack(self._projection().transform(*(xyz * self._scale).T))
        return xyz if self == Frame() else xyz.take(TURNS[self.up_axis][0], axis=-1) * self._scale

    def to_file(self, metres: Float64[np.ndarray, "points 3"]) -> Float64[np.ndarray, "points 3"]:
        if self.centre is not None:
            metres = np.column_stack(self._projection().transform(*metres.T, direction="INVERSE"))
        return (metres / self._scale).take(np.argsort(TURNS[self.up_axis][0]), axis=-1)

    def describe(self) -> str:
        across, up = unit_name(self.across), unit_name(self.up)
        units = across if across == up else f"{across} across and {up} up"
        units += "" if self.up_axis == "z" else f", with {self.up_axis.upper()} up"
        return units if self.centre is None else f"{units}, worked on in a local metric frame"

    @property
    def _scale(self) -> Float64[np.ndarray, " 3"]:
        return np.array([self.across or 1.0, self.across or 1.0, self.up]) * TURNS[self.up_axis][1]

    def _projection(self) -> Any:
        import pyproj

        assert self.centre is not None
        to_angles = "+proj=unitconvert +xy_in=deg +xy_out=rad" if self.across == DEGREES else "+inv +proj=cart"
        local = f"+proj=tmerc +lon_0={self.centre[0]} +lat_0={self.centre[1]}"
        return pyproj.Transformer.from_pipeline(f"+proj=pipeline +ellps=WGS84 +step {to_angles} +step {local}")


def local_frame(across: float, up: float, xyz: Float64[np.ndarray, "points 3"]) -> Frame:
    """The frame for points in degrees or on geocentric axes. Its centre is a whole degree, so that tiles agree."""
    x, y, z = np.quantile(xyz, 0.5, axis=0, method="lower") if len(xyz) else np.zeros(3)
    if across != DEGREES:
        x, y = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
    return Frame(across, up, (float(round(x)), float(round(y))))
