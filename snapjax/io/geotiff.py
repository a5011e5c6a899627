"""Writing one band of heights as a tiled GeoTIFF."""

import logging
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from jaxtyping import Float32
from pyproj import CRS

from snapjax.io.crs import las_wkt, parse_crs
from snapjax.io.frame import Crs, unit_name

log = logging.getLogger(__name__)

GEOTIFF = (".tif", ".tiff")
NO_DATA = -9999.0
TILE = 256

_SCALE, _TIEPOINT, _KEYS, _TEXT, _GDAL_METADATA, _GDAL_NO_DATA = 33550, 33922, 34735, 34737, 42112, 42113
_MODEL, _RASTER_TYPE, _GEODETIC, _PROJECTED, _CITATION, _VERTICAL = 1024, 1025, 2048, 3072, 3073, 4096
_USER_DEFINED, _PIXEL_IS_AREA = 32767, 1


def write_geotiff(
    file: BinaryIO,
    tiles: Iterator[Float32[np.ndarray, "tile tile"]],
    shape: tuple[int, int],
    corner: tuple[float, float],
    cell: tuple[float, float],
    crs: Crs,
    up: float,
) -> None:
    """Stream square `tiles` of `TILE` cells, row by row from the north-west `corner`. NaN stands for no data.

    `shape` is rows and columns, `cell` is width and height in the units of `crs`, and `up` is metres in a height's.
    """
    import tifffile

    unit = f'<GDALMetadata><Item name="UNITTYPE" sample="0" role="unittype">{unit_name(up)}</Item></GDALMetadata>'
    tags: list = [
        (_SCALE, "d", 3, (*cell, 1.0)),
        (_TIEPOINT, "d", 6, (0, 0, 0, *corner, 0)),
        (_GDAL_METADATA, "s", 0, unit),
        (_GDAL_NO_DATA, "s", 0, f"{NO_DATA:g}"),
        *_crs_tags(crs, up),
    ]
    tifffile.imwrite(
        file,
        (np.nan_to_num(tile, nan=NO_DATA) for tile in tiles),
        shape=shape,
        dtype=np.float32,
        tile=(TILE, TILE),
        compression="zlib",
        bigtiff=4 * (shape[0] + TILE) * (shape[1] + TILE) > 4e9,
        metadata=None,
        software="snapjax",
        buffersize=2**24,
        extratags=tags,
    )


def _crs_tags(crs: Crs, up: float) -> list[tuple]:
    """EPSG codes where they say it all. Any other CRS goes in as WKT, in the citation where GDAL looks for it."""
    if (whole := parse_crs(crs.wkt) if crs.wkt else None) is None:
        if crs.name or crs.wkt:
            log.warning("The scan's CRS will not parse, so the raster has its coordinates but no CRS.")
        return []
    plan, *others = whole.sub_crs_list or [whole]
    if others and not np.isclose(others[0].axis_info[0].unit_conversion_factor, up, rtol=1e-7):
        whole, others = plan, []  # --z-units has overruled it
    keys, text = {_RASTER_TYPE: (0, 1, _PIXEL_IS_AREA)}, b""
    if code := _epsg(plan.to_2d()):
        model, key = (2, _GEODETIC) if plan.is_geographic else (1, _PROJECTED)
        keys |= {_MODEL: (0, 1, model), key: (0, 1, code)}
        if others and (vertical := _epsg(others[0])):
            keys[_VERTICAL] = 0, 1, vertical
    else:
        text = f"ESRI PE String = {las_wkt(whole).replace('|', ' ')}|".encode()
        keys |= {_MODEL: (0, 1, _USER_DEFINED), _CITATION: (_TEXT, len(text), 0)}
    directory = [1, 1, 1, len(keys), *(value for key in sorted(keys) for value in (key, *keys[key]))]
    return [(_KEYS, "H", len(directory), directory), *([(_TEXT, "s", 0, text)] if text else [])]


def _epsg(crs: CRS) -> int | None:
    code = (crs.source_crs if crs.is_bound and crs.source_crs else crs).to_epsg()
    return code if code and code < _USER_DEFINED else None
