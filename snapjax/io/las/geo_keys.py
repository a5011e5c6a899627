"""From GeoTIFF keys to WKT, which LAS 1.4 needs. laspy only reads the EPSG code among them."""

import math
import struct
from contextlib import suppress
from typing import Any

from pyproj import crs, database
from pyproj.exceptions import CRSError

from snapjax.io.crs import crs_from_wkt, las_wkt, parse_crs
from snapjax.io.frame import DEGREES, UNITS, Crs, unit_name

_MODEL, _CITATION, _GEODETIC, _DATUM, _ELLIPSOID = 1024, 1026, 2048, 2050, 2056
_PROJECTED, _PROJECTED_CITATION, _CONVERSION, _METHOD, _LINEAR_UNIT = 3072, 3073, 3074, 3075, 3076
_VERTICAL, _VERTICAL_CITATION, _VERTICAL_DATUM, _VERTICAL_UNIT = 4096, 4097, 4098, 4099
_ANGULAR_UNIT, _DEGREE = 2054, 9102

# By PROJ's names.
_METHODS = {1: "tmerc", 8: "lcc", 9: "lcc", 10: "laea", 11: "aea", 16: "sterea", 18: "cass", 22: "poly"}
_PARAMETERS = {
    2057: "a", 2058: "b", 2059: "rf", 2061: "pm", 3078: "lat_1", 3079: "lat_2", 3080: "lon_0", 3081: "lat_0",
    3082: "x_0", 3083: "y_0", 3084: "lon_0", 3085: "lat_0", 3086: "x_0", 3087: "y_0", 3088: "lon_0", 3089: "lat_0",
    3090: "x_0", 3091: "y_0", 3092: "k_0", 3093: "k_0",
}  # fmt: skip


def crs_from_geo_keys(directory: bytes, doubles: bytes, text: bytes) -> Crs:
    """A unit key outranks the unit of the EPSG code beside it, as it does in GDAL and LAStools."""
    keys: dict[int, Any] = {}
    for key, place, count, value in struct.iter_unpack("<4H", directory[8 : len(directory) // 8 * 8]):
        if place == 34736 and 8 * value + 8 <= len(doubles):
            keys[key] = struct.unpack_from("<d", doubles, 8 * value)[0]
        elif place == 34737:
            keys[key] = text[value : value + count].decode(errors="replace").strip("|\0 ").replace('"', "")
        elif place == 0 and value not in (0, 32767):  # undefined, and user-defined
            keys[key] = value
    units = {unit.code: unit.conv_factor for unit in database.get_units_map("EPSG", "linear").values()}
    across, up = units.get(str(keys.get(_LINEAR_UNIT))), units.get(str(keys.get(_VERTICAL_UNIT)))
    projected = keys.get(_MODEL, 1 if _PROJECTED in keys else 2) == 1
    plan, height = parse_crs(f"EPSG:{keys.get(_PROJECTED if projected else _GEODETIC)}"), _vertical(keys, up)
    up = up or (height and height.axis_info[0].unit_conversion_factor)
    if plan is None and keys.get(_ANGULAR_UNIT, _DEGREE) == _DEGREE:
        with suppress(CRSError, KeyError, TypeError):
            plan = _user_defined(keys, across or 1.0, projected)
    if plan is None:
        return Crs("user-defined", None, DEGREES if keys.get(_MODEL) == 2 else across, up, unreadable=_METHOD in keys)
    name, plan = plan.name, _in_unit(plan, across) if plan.is_projected else plan
    if height is not None and len(plan.axis_info) == 2:
        plan = crs.CompoundCRS(f"{name} + {height.name}", [plan, _in_unit(height, up)])
    return crs_from_wkt(las_wkt(plan))._replace(name=name)


def _user_defined(keys: dict[int, Any], metres: float, projected: bool) -> Any:
    values = {name: keys[key] for key, name in _PARAMETERS.items() if key in keys}
    values |= {name: values[name] * metres for name in values.keys() & {"x_0", "y_0"}}
    if _GEODETIC in keys:
        base = crs.CRS.from_epsg(keys[_GEODETIC])
    elif _DATUM in keys or _ELLIPSOID in keys:
        datum = keys.get(_DATUM) or crs.datum.CustomDatum(ellipsoid=crs.Ellipsoid.from_epsg(keys[_ELLIPSOID]))
        base = crs.GeographicCRS("unknown", datum)
    else:
        shape = {name: values[name] for name in values.keys() & {"rf", "b", "pm"}}
        base = crs.CRS(proj="longlat", a=values["a"], **shape)
    if not projected:
        return base
    if _CONVERSION in keys:
        conversion: Any = crs.CoordinateOperation.from_epsg(keys[_CONVERSION])
    else:
        one_parallel = {"lat_1": values["lat_0"]} if keys[_METHOD] == 9 else {}
        conversion = crs.CRS({"proj": _METHODS[keys[_METHOD]]} | values | one_parallel).coordinate_operation
    name = keys.get(_CITATION) or keys.get(_PROJECTED_CITATION) or "user-defined"
    return crs.ProjectedCRS(conversion, str(name), geodetic_crs=base)


def _vertical(keys: dict[int, Any], metres: float | None) -> Any:
    code, name = keys.get(_VERTICAL, 0), keys.get(_VERTICAL_CITATION)
    if (known := parse_crs(f"EPSG:{code}")) is not None and known.is_vertical:
        return known
    with suppress(CRSError):  # GeoTIFF 1.0 put the datum's code where the system's belongs
        datum = crs.Datum.from_epsg(keys.get(_VERTICAL_DATUM, code))
        return crs.VerticalCRS(str(name or datum.name), datum)
    wkt = f'VERT_CS["{name or "unknown"}",VERT_DATUM["unknown",2005],UNIT["metre",1],AXIS["Up",UP]]'
    return parse_crs(wkt) if metres else None


def _in_unit(system: Any, metres: float | None) -> Any:
    description = system.to_json_dict()
    if not metres or math.isclose(system.axis_info[0].unit_conversion_factor, metres) or system.is_compound:
        return system
    description.pop("id", None)  # the code would name the old unit
    for axis in description["coordinate_system"]["axis"]:
        axis["unit"] = {"type": "LinearUnit", "name": unit_name(metres), "conversion_factor": metres}
    if system.is_vertical:  # under EPSG's name for it, PROJ finds the code
        description["name"] += {UNITS["ft"]: " (ft)", round(UNITS["us-ft"], 9): " (ftUS)"}.get(round(metres, 9), "")
    system = system.from_json_dict(description)
    return system.from_epsg(code) if system.is_vertical and (code := system.to_epsg()) else system
