"""Reading E57: every scan in the file, each moved by its pose."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from pye57 import E57, libe57
from pye57.utils import convert_spherical_to_cartesian
from scipy.spatial.transform import Rotation

from snapjax.errors import SnapjaxError
from snapjax.io.cloud import CHUNK, Source
from snapjax.io.crs import crs_from_wkt
from snapjax.io.fields import AXES, Table

_CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
_SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
_POSITION = (*_CARTESIAN, *_SPHERICAL, "cartesianInvalidState", "sphericalInvalidState")
_COLOURS = {"colorRed": "red", "colorGreen": "green", "colorBlue": "blue"}
_OUR_NAMES = _COLOURS | {"returnIndex": "return_number", "returnCount": "number_of_returns"}


class E57Source(Source):
    def open(self) -> None:
        with self._file() as (_, root, scans):
            if not all({*_CARTESIAN} <= {*names} or {*_SPHERICAL} <= {*names} for _, names in scans):
                raise SnapjaxError(f"{self.path}: has a scan without coordinates")
            self.claimed = sum(scan["points"].childCount() for scan, _ in scans)
            if root.isDefined("coordinateMetadata") and (text := root["coordinateMetadata"].value().strip()):
                self.crs = crs_from_wkt(text)
        if self.claimed > 8 * self.path.stat().st_size:  # a point takes at least a bit
            raise self.miscounted("far fewer")
        others = [_OUR_NAMES.get(name, name) for _, names in scans for name in names if name not in _POSITION]
        self.fields = dict.fromkeys([*AXES, *others, *["scan_index"] * (len(scans) > 1)], np.dtype(float))
        self.notes.append(f"E57, scans: {len(scans)}; fields: {', '.join(self.fields)}")

    def tables(self) -> Iterator[Table]:
        total = 0
        with self._file() as (image, _, scans):
            for index, (scan, names) in enumerate(scans):
                for stored in _read(image, scan, names):
                    found = {_OUR_NAMES.get(name, name): values for name, values in _readings(scan, stored).items()}
                    found |= dict(zip(AXES, _positions(scan, stored).T, strict=True))
                    total, blank = total + len(found["x"]), np.zeros(len(found["x"]))
                    yield {name: (found | {"scan_index": blank + index}).get(name, blank) for name in self.fields}
        if total != self.claimed:
            raise self.miscounted(f"{total:,}")

    @contextmanager
    def _file(self) -> Iterator[tuple[Any, Any, list[tuple[Any, list[str]]]]]:
        """The open file, its root, and each scan with the names of its numeric fields."""
        numeric, scans = (libe57.E57_INTEGER, libe57.E57_SCALED_INTEGER, libe57.E57_FLOAT), []
        try:
            with E57(str(self.path)) as file:
                for scan in map(file.data3d.__getitem__, range(file.scan_count)):
                    prototype = libe57.StructureNode(scan["points"].prototype())
                    nodes = map(prototype.get, range(prototype.childCount()))
                    scans.append((scan, [node.elementName() for node in nodes if node.type() in numeric]))
                yield file.image_file, file.root, scans
        except libe57.E57Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise SnapjaxError(f"{self.path}: is truncated, damaged or not an E57 file: {cause}") from None


def _read(image: Any, scan: Any, names: list[str]) -> Iterator[Table]:
    if not (size := min(CHUNK, scan["points"].childCount())):
        return
    columns, buffers = {name: np.empty(size) for name in names}, libe57.VectorSourceDestBuffer()
    for name, values in columns.items():
        buffers.append(libe57.SourceDestBuffer(image, name, values, size, True, True))
    reader = scan["points"].reader(buffers)
    try:
        while count := reader.read():
            yield {name: values[:count].copy() for name, values in columns.items()}
    finally:
        reader.close()


def _numbers(scan: Any, paths: list[str]) -> np.ndarray:
    """The values at these places in a scan's header, and 0 where it has none."""
    nodes = (scan[path] if scan.isDefined(path) else None for path in paths)
    return np.array([0 if node is None else getattr(node, "scaledValue", node.value)() for node in nodes], float)


def _readings(scan: Any, stored: Table) -> Table:
    """Intensity from 0 to 1 and colour in 16 bits, by the scan's own limits. An invalid reading is 0."""
    table = stored | {name: values + 1 for name, values in stored.items() if name == "returnIndex"}  # it counts from 0
    for name in stored.keys() & {"intensity", *_COLOURS}:
        kind = "color" if name in _COLOURS else name
        low, high = _numbers(scan, [f"{kind}Limits/{name}{end}" for end in ("Minimum", "Maximum")])
        if high > low:
            share = ((stored[name] - low) / (high - low)).clip(0, 1)
            table[name] = (share * 65535).round() if name in _COLOURS else share
        table[name] = np.where(stored.get(f"is{kind.title()}Invalid", 0), 0, table[name])
    return table


def _positions(scan: Any, stored: Table) -> np.ndarray:
    """A pulse that brought no echo keeps its row, with no position."""
    kind, names = ("cartesian", _CARTESIAN) if _CARTESIAN[0] in stored else ("spherical", _SPHERICAL)
    xyz, state = np.column_stack([stored[name] for name in names]), stored.get(f"{kind}InvalidState", 0)
    xyz = xyz if kind == "cartesian" else convert_spherical_to_cartesian(xyz)
    if (quaternion := _numbers(scan, [f"pose/rotation/{part}" for part in "xyzw"])).any():
        xyz = Rotation.from_quat(quaternion).apply(xyz)
    return np.where(np.c_[state] != 0, np.nan, xyz + _numbers(scan, [f"pose/translation/{axis}" for axis in AXES]))
