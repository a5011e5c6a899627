"""Reading E57: every scan in the file, each moved by its pose."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float64

from snapjax.errors import SnapjaxError
from snapjax.io.cloud import CHUNK, Source, cut_short
from snapjax.io.crs import crs_from_wkt
from snapjax.io.fields import AXES, Table

_CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
_SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
_POSITION = (*_CARTESIAN, *_SPHERICAL, "cartesianInvalidState", "sphericalInvalidState")
_OUR_NAMES = {
    "colorRed": "red", "colorGreen": "green", "colorBlue": "blue",
    "returnIndex": "return_number", "returnCount": "number_of_returns",
}  # fmt: skip


class E57Source(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._fields: dict[str, np.dtype] = dict.fromkeys(AXES, np.dtype(float))
        with self._open() as (libe57, image):
            root = image.root()
            scans = _scans(libe57, image)
            for scan in scans:
                self.claimed += scan["points"].childCount()
                names = _numeric_fields(libe57, scan)
                if not (set(_CARTESIAN) <= set(names) or set(_SPHERICAL) <= set(names)):
                    raise SnapjaxError(f"{path}: has a scan without coordinates")
                self._fields |= {_OUR_NAMES.get(name, name): np.dtype(float) for name in names if name not in _POSITION}
            if len(scans) > 1:
                self._fields["scan_index"] = np.dtype(np.uint16)
            if root.isDefined("coordinateMetadata") and (text := root["coordinateMetadata"].value().strip()):
                self.crs = crs_from_wkt(text)
        if self.claimed > 8 * path.stat().st_size:  # a point takes at least a bit
            raise cut_short(path, self.claimed, "far fewer")
        self.notes.append(f"E57, {len(scans)} scan{'s' * (len(scans) != 1)}; fields: {', '.join(self._fields)}")

    @property
    def fields(self) -> dict[str, np.dtype]:
        return self._fields

    def tables(self) -> Iterator[Table]:
        total = 0
        with self._open() as (libe57, image):
            for index, scan in enumerate(_scans(libe57, image)):
                rotation, translation = _pose(scan)
                for stored in _read(libe57, image, scan):
                    xyz = _positions(stored) @ rotation.T + translation
                    if "returnIndex" in stored:
                        stored["returnIndex"] += 1  # E57 counts from 0
                    found = {_OUR_NAMES.get(name, name): values for name, values in stored.items()}
                    found |= dict(zip(AXES, xyz.T, strict=True)) | {"scan_index": np.full(len(xyz), index, np.uint16)}
                    total += len(xyz)
                    yield {name: found.get(name, np.zeros(len(xyz))) for name in self._fields}
        if total != self.claimed:
            raise cut_short(self.path, self.claimed, f"{total:,}")

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, Any]]:
        try:
            from pye57 import libe57
        except ImportError:
            raise SnapjaxError(f"{self.path}: reading E57 needs an extra: pip install 'snapjax[e57]'") from None
        try:
            image = libe57.ImageFile(str(self.path), "r")
            try:
                yield libe57, image
            finally:
                image.close()
        except libe57.E57Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise SnapjaxError(f"{self.path}: is truncated, damaged or not an E57 file: {cause}") from None


def _scans(libe57: Any, image: Any) -> list[Any]:
    root = image.root()
    return [root["data3D"][index] for index in range(len(root["data3D"]))] if root.isDefined("data3D") else []


def _numeric_fields(libe57: Any, scan: Any) -> list[str]:
    prototype = libe57.StructureNode(scan["points"].prototype())
    numeric = (libe57.NodeType.E57_INTEGER, libe57.NodeType.E57_SCALED_INTEGER, libe57.NodeType.E57_FLOAT)
    nodes = map(prototype.get, range(prototype.childCount()))
    return [node.elementName() for node in nodes if node.type() in numeric]


def _read(libe57: Any, image: Any, scan: Any) -> Iterator[Table]:
    size = min(CHUNK, scan["points"].childCount())
    if not size:
        return
    columns, buffers = {name: np.empty(size) for name in _numeric_fields(libe57, scan)}, libe57.VectorSourceDestBuffer()
    for name, values in columns.items():
        buffers.append(libe57.SourceDestBuffer(image, name, values, size, True, True))
    reader = scan["points"].reader(buffers)
    try:
        while count := reader.read():
            yield {name: values[:count].copy() for name, values in columns.items()}
    finally:
        reader.close()


def _positions(stored: Table) -> Float64[np.ndarray, "rows 3"]:
    """In the scanner's frame. A pulse that brought no echo keeps its row, with no position."""
    if _CARTESIAN[0] in stored:
        xyz, state = np.column_stack([stored[name] for name in _CARTESIAN]), stored.get("cartesianInvalidState")
    else:
        distance, azimuth, elevation = (stored[name] for name in _SPHERICAL)
        flat = distance * np.cos(elevation)
        xyz = np.column_stack([flat * np.cos(azimuth), flat * np.sin(azimuth), distance * np.sin(elevation)])
        state = stored.get("sphericalInvalidState")
    if state is not None:
        xyz[state != 0] = np.nan
    return xyz


def _pose(scan: Any) -> tuple[Float64[np.ndarray, "3 3"], Float64[np.ndarray, " 3"]]:
    from scipy.spatial.transform import Rotation

    def part(name: str, members: str) -> np.ndarray:
        if not (scan.isDefined("pose") and scan["pose"].isDefined(name)):
            return np.zeros(len(members))
        return np.array([scan["pose"][name][member].value() for member in members], float)

    quaternion = part("rotation", "xyzw")
    return Rotation.from_quat(quaternion).as_matrix() if quaternion.any() else np.eye(3), part("translation", "xyz")
