"""Reading a coordinate reference system, as far as it gives units. The records themselves are copied, not rebuilt."""

import math

from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError, ProjError

from snapjax.io.frame import DEGREES, Crs


def crs_from_wkt(wkt: str) -> Crs:
    """From WKT, or from a code such as `EPSG:32632`, which some files have in its place."""
    if (crs := parse_crs(wkt)) is None:
        return Crs(wkt=wkt, unreadable=True)
    units = {axis.direction == "up": axis.unit_conversion_factor for axis in crs.axis_info}
    wkt = las_wkt(crs) if wkt.upper().startswith("EPSG:") else wkt
    return Crs(crs.name, wkt, DEGREES if crs.is_geographic else units.get(False), units.get(True), crs.is_geocentric)


def las_wkt(crs: CRS) -> str:
    try:
        return crs.to_wkt("WKT1_GDAL")  # the version that LAS 1.4 asks for
    except CRSError:
        return crs.to_wkt()


def parse_crs(text: str) -> CRS | None:
    try:
        return CRS.from_user_input(text) if text.upper().startswith("EPSG:") else CRS.from_wkt(text)
    except CRSError:
        return None


def conflict(our_wkt: str, their_wkt: str) -> bool:
    """Whether both can be read, and put one place at different x and y."""
    ours, theirs = parse_crs(our_wkt), parse_crs(their_wkt)
    if ours is None or theirs is None or ours.to_2d().equals(theirs.to_2d(), ignore_axis_order=True):
        return False
    try:  # programs word one CRS in many ways, so compare what the two do
        there = Transformer.from_crs(ours.to_2d(), theirs.to_2d(), always_xy=True)
    except ProjError:
        return ours.is_engineering != theirs.is_engineering
    place, tolerance = ((10.0, 45.0), 1e-4) if ours.is_geographic else ((5e5, 1e6), 10.0)
    return not math.dist(place, there.transform(*place)) < tolerance
