"""A file's coordinate reference system, as far as it gives units. The records themselves are copied, not rebuilt."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from snapjax.io.frame import DEGREES, unit_name

if TYPE_CHECKING:
    import pyproj

_MODEL_TYPE, _GEODETIC, _PROJECTED, _LINEAR_UNIT, _VERTICAL, _VERTICAL_UNIT = 1024, 2048, 3072, 3076, 4096, 4099
_PROJECTED_MODEL, _GEOGRAPHIC_MODEL = 1, 2


@dataclass(frozen=True)
class Crs:
    name: str | None = None
    wkt: str | None = None
    across: float | None = None
    """Metres in a unit of x and y, or `DEGREES`; None where the file does not say."""
    up: float | None = None
    geocentric: bool = False
    unreadable: bool = False
    """The file has a CRS that will not parse."""

    def conflicts_with(self, other: "Crs") -> bool:
        """Whether both are known, and put one place at different x and y."""
        if self.wkt == other.wkt or self.name == other.name:
            return False
        ours, theirs = _parse(self.wkt), _parse(other.wkt)
        if ours is None or theirs is None or ours.to_2d().equals(theirs.to_2d(), ignore_axis_order=True):
            return False
        import pyproj

        # Programs word one CRS in many ways, so compare what the two do.
        try:
            there = pyproj.Transformer.from_crs(ours.to_2d(), theirs.to_2d(), always_xy=True)
        except pyproj.exceptions.ProjError:
            return ours.is_engineering != theirs.is_engineering
        place, tolerance = ((10.0, 45.0), 1e-4) if ours.is_geographic else ((5e5, 1e6), 10.0)
        return not math.dist(place, there.transform(*place)) < tolerance


def crs_from_wkt(wkt: str) -> Crs:
    """From WKT, or from a code such as `EPSG:32632`, which some files have in its place."""
    parsed = _parse(wkt)
    if parsed is None:
        return Crs(wkt=wkt, unreadable=True)
    return replace(_describe(parsed), wkt=_las_wkt(parsed) if _is_code(wkt) else wkt)


def crs_from_geo_keys(keys: dict[int, int]) -> Crs:
    """From GeoTIFF keys. A unit key outranks the unit of the EPSG code beside it, as it does in GDAL and LAStools."""
    across, up = _epsg_unit(keys.get(_LINEAR_UNIT)), _epsg_unit(keys.get(_VERTICAL_UNIT))
    model = keys.get(_MODEL_TYPE)
    projected = model == _PROJECTED_MODEL or (model is None and _PROJECTED in keys)
    plan, height = _epsg_crs(keys.get(_PROJECTED if projected else _GEODETIC)), _epsg_crs(keys.get(_VERTICAL))
    if height is not None and not height.is_vertical:
        height = None
    if up is None and height is not None:
        up = height.axis_info[0].unit_conversion_factor
    if plan is None:
        return Crs("user-defined", across=DEGREES if model == _GEOGRAPHIC_MODEL else across, up=up)

    import pyproj

    name = plan.name
    if plan.is_projected and across is not None:
        plan = _in_unit(plan, across)
    if up is not None and len(plan.axis_info) == 2:
        unknown = 'VERT_CS["unknown",VERT_DATUM["unknown",2005],UNIT["metre",1],AXIS["Up",UP]]'
        height = _in_unit(height or pyproj.CRS.from_wkt(unknown), up)
        plan = pyproj.crs.CompoundCRS(f"{name} + {height.name}", [plan, height])
    return replace(_describe(plan), name=name, wkt=_las_wkt(plan))


def _las_wkt(crs: "pyproj.CRS") -> str:
    import pyproj

    try:
        return crs.to_wkt("WKT1_GDAL")  # the version that LAS 1.4 asks for
    except pyproj.exceptions.CRSError:
        return crs.to_wkt()


def _is_code(text: str) -> bool:
    return text.upper().startswith("EPSG:")


def _describe(crs: "pyproj.CRS") -> Crs:
    plan = [axis.unit_conversion_factor for axis in crs.axis_info if axis.direction != "up"]
    up = [axis.unit_conversion_factor for axis in crs.axis_info if axis.direction == "up"]
    across = DEGREES if crs.is_geographic else next(iter(plan), None)
    return Crs(crs.name, across=across, up=next(iter(up), None), geocentric=crs.is_geocentric)


def _in_unit(crs: "pyproj.CRS", metres: float) -> "pyproj.CRS":
    description: dict[str, Any] = crs.to_json_dict()
    if math.isclose(crs.axis_info[0].unit_conversion_factor, metres) or "coordinate_system" not in description:
        return crs
    description.pop("id", None)  # the code would name the old unit
    for axis in description["coordinate_system"]["axis"]:
        axis["unit"] = {"type": "LinearUnit", "name": unit_name(metres), "conversion_factor": metres}
    import pyproj

    return pyproj.CRS.from_json_dict(description)


def _parse(text: str | None) -> "pyproj.CRS | None":
    if not text:
        return None
    import pyproj

    try:
        return pyproj.CRS.from_user_input(text) if _is_code(text) else pyproj.CRS.from_wkt(text)
    except pyproj.exceptions.CRSError:
        return None


def _epsg_crs(code: int | None) -> "pyproj.CRS | None":
    return _parse(f"EPSG:{code}") if code and 1024 <= code < 32767 else None


def _epsg_unit(code: int | None) -> float | None:
    if code is None:
        return None
    from pyproj.database import get_units_map

    return next((unit.conv_factor for unit in get_units_map("EPSG", "linear").values() if unit.code == str(code)), None)
