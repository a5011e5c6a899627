"""A file's coordinate reference system, as far as it gives units. The records themselves are copied, not rebuilt."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from snapjax.io.frame import DEGREES

if TYPE_CHECKING:
    import pyproj


@dataclass(frozen=True)
class Crs:
    name: str | None = None
    wkt: str | None = None
    across: float | None = None  # metres in a unit of x and y, or `DEGREES`; None where the file does not say
    up: float | None = None
    geocentric: bool = False
    unreadable: bool = False  # the file has a CRS that will not parse

    def conflicts_with(self, other: "Crs") -> bool:
        """Whether both are known, and put one place at different x and y."""
        if self.wkt == other.wkt or not (self.wkt and other.wkt):
            return False
        import pyproj

        ours, theirs = parse_crs(self.wkt), parse_crs(other.wkt)
        if ours is None or theirs is None or ours.to_2d().equals(theirs.to_2d(), ignore_axis_order=True):
            return False
        try:  # programs word one CRS in many ways, so compare what the two do
            there = pyproj.Transformer.from_crs(ours.to_2d(), theirs.to_2d(), always_xy=True)
        except pyproj.exceptions.ProjError:
            return ours.is_engineering != theirs.is_engineering
        place, tolerance = ((10.0, 45.0), 1e-4) if ours.is_geographic else ((5e5, 1e6), 10.0)
        return not math.dist(place, there.transform(*place)) < tolerance


def crs_from_wkt(wkt: str) -> Crs:
    """From WKT, or from a code such as `EPSG:32632`, which some files have in its place."""
    if (crs := parse_crs(wkt)) is None:
        return Crs(wkt=wkt, unreadable=True)
    units = {axis.direction == "up": axis.unit_conversion_factor for axis in crs.axis_info}
    wkt = las_wkt(crs) if wkt.upper().startswith("EPSG:") else wkt
    return Crs(crs.name, wkt, DEGREES if crs.is_geographic else units.get(False), units.get(True), crs.is_geocentric)


def las_wkt(crs: "pyproj.CRS") -> str:
    import pyproj

    try:
        return crs.to_wkt("WKT1_GDAL")  # the version that LAS 1.4 asks for
    except pyproj.exceptions.CRSError:
        return crs.to_wkt()


def parse_crs(text: str) -> "pyproj.CRS | None":
    import pyproj

    try:
        return pyproj.CRS.from_user_input(text) if text.upper().startswith("EPSG:") else pyproj.CRS.from_wkt(text)
    except pyproj.exceptions.CRSError:
        return None
