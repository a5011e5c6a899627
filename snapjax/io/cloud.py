"""Rows of a scan in memory, and what every format's reader provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Float32, Float64, Int, Int32, Real

from snapjax.errors import SnapjaxError
from snapjax.io.crs import Crs
from snapjax.io.fields import AXES, Table, find_roles, has_las_meaning
from snapjax.io.frame import Frame
from snapjax.io.limits import MAX_CODE
from snapjax.points import CHANNELS, Points

CHUNK = 1_000_000
"""Rows read at a time."""

NOISE = (7, 18)


@dataclass(frozen=True)
class Cloud:
    """Consecutive rows of a file, none left out, in the file's own coordinates."""

    xyz: Float64[np.ndarray, "rows 3"]
    channels: dict[str, np.ndarray]
    classes: Int32[np.ndarray, " rows"] | None
    confidence: Float32[np.ndarray, " rows"] | None
    usable: Bool[np.ndarray, " rows"]
    """False for rows with no position, withheld rows and noise."""

    def __len__(self) -> int:
        return len(self.xyz)

    def points(self, frame: Frame) -> Points:
        """The usable rows, in metres."""
        points = Points(self.xyz, self.channels)
        if not self.usable.all():
            points = points[self.usable]
        return Points(frame.to_metres(points.xyz), points.channels)

    @staticmethod
    def join(parts: Sequence["Cloud"]) -> "Cloud":
        """Chunks of one file, end to end."""
        if len(parts) == 1:
            return parts[0]

        def joined(name: str) -> np.ndarray:
            return np.concatenate([getattr(part, name) for part in parts])

        points = Points.join([Points(part.xyz, part.channels) for part in parts])
        classes = None if parts[0].classes is None else joined("classes")
        confidence = None if parts[0].confidence is None else joined("confidence")
        return Cloud(points.xyz, points.channels, classes, confidence, joined("usable"))


class Source(ABC):
    """One file, opened by the reader of its format. It holds no open handle, so it can be sent to a worker."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.crs = Crs()
        self.notes: list[str] = []
        """How the file was read, for the user."""
        self.claimed = 0
        """The number of points in the header, if there is one."""
        self.decimals: list[int | None] = [None] * 3
        """How many each coordinate has, where the format fixes that."""

    @property
    def count(self) -> int:
        return self.claimed

    @property
    @abstractmethod
    def fields(self) -> dict[str, np.dtype]:
        """The columns of every table."""

    @abstractmethod
    def tables(self) -> Iterator[Table]:
        """Every attribute of every row, a chunk at a time."""

    @property
    def roles(self) -> dict[str, str]:
        """The numeric field that plays each role."""
        fields = self.fields
        roles = find_roles(name for name, dtype in fields.items() if dtype.kind != "O")
        # A confidence in whole numbers is the sensor's, and not one that snapjax may replace.
        return {role: name for role, name in roles.items() if role != "confidence" or fields[name].kind == "f"}

    def require_position(self) -> None:
        if "x" not in self.roles or "y" not in self.roles:
            raise SnapjaxError(f"{self.path}: has no x and y among its fields ({', '.join(self.fields)})")
        if "z" not in self.roles:
            self.notes.append("there is no z, so the cloud is flat")

    def clouds(self) -> Iterator[Cloud]:
        first = 0
        for table in self.tables():
            cloud = self.cloud_from(table, first)
            first += len(cloud)
            yield cloud

    def cloud_from(self, table: Table, first: int = 0) -> Cloud:
        """The fields that matter to classifying, from a table that starts at row `first`."""
        roles = self.roles
        found = {role: table[name] for role, name in roles.items()}
        xyz = np.zeros((len(found["x"]), 3))
        usable = np.ones(len(xyz), bool)
        for index, axis in enumerate(AXES):
            if axis in found:
                xyz[:, index] = found[axis]
                usable &= np.isfinite(found[axis])
        classes = None
        if "class" in found:
            classes = whole_codes(found["class"], lambda row: f"{self.path} point {first + row + 1}")
            usable &= ~is_noise(classes, roles["class"])
        if "withheld" in found:
            usable &= found["withheld"] == 0
        channels = {name: np.nan_to_num(found[name], posinf=0, neginf=0) for name in CHANNELS if name in found}
        confidence = found["confidence"].astype(np.float32) if "confidence" in found else None
        return Cloud(xyz, channels, classes, confidence, usable)


def is_noise(codes: Int[np.ndarray, " rows"], class_field: str) -> Bool[np.ndarray, " rows"]:
    if not has_las_meaning(class_field):
        return np.zeros(len(codes), bool)
    return (codes == NOISE[0]) | (codes == NOISE[1])


def whole_codes(values: Real[np.ndarray, " rows"], where: Callable[[int], str]) -> Int32[np.ndarray, " rows"]:
    """A cloud's class field as codes. NaN and -1, which programs write for "no class", become 0."""
    if values.dtype != np.uint8:
        values = np.where(np.isnan(values) | (values == -1), 0, values)
        bad = np.flatnonzero((values != np.floor(values)) | (values < 0) | (values > MAX_CODE))
        if len(bad):
            raise SnapjaxError(f"{where(bad[0])}: class {values[bad[0]]:g} is not a whole number from 0 to {MAX_CODE}")
    return values.astype(np.int32)


def cut_short(path: Path, claimed: int, held: str) -> SnapjaxError:
    return SnapjaxError(
        f"{path}: the header promises {claimed:,} points, but the file holds {held}. It is truncated or damaged"
    )


def fixed_records(path: Path, start: int, count: int, dtype: np.dtype) -> Iterator[np.ndarray]:
    """`count` records of one size from byte `start` on, a chunk at a time."""
    with path.open("rb") as file:
        file.seek(start)
        step = max(1, min(CHUNK, 128 * CHUNK // dtype.itemsize))
        for first in range(0, count, step):
            wanted = min(step, count - first)
            records = np.fromfile(file, dtype, wanted)
            if len(records) < wanted:
                raise cut_short(path, count, f"{first + len(records):,}")
            yield records


def require_records(path: Path, start: int, count: int, size: int) -> None:
    """Raise unless `count` records of `size` bytes fit in the file from byte `start` on."""
    held = max(0, path.stat().st_size - start) // size
    if held < count:
        raise cut_short(path, count, f"at most {held:,}")
