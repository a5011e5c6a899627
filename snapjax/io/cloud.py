"""Rows of a scan in memory, and what every format's reader provides."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Bool, Float32, Float64, Int32, Real

from snapjax.errors import SnapjaxError
from snapjax.io.fields import AXES, HEIGHT, Table, find_roles, has_las_meaning, plain
from snapjax.io.frame import Crs, Frame
from snapjax.io.limits import MAX_CODE
from snapjax.points import CHANNELS, Points

CHUNK = 1_000_000  # rows read at a time
NOISE, OVERLAP = (7, 18), 12

Results = Callable[[int], Table]
"""Gives the class, the confidence and perhaps the height of the next so many rows, each under its field's name."""


@dataclass(frozen=True)
class Cloud:
    """Consecutive rows of a file, none left out, in the file's own coordinates."""

    xyz: Float64[np.ndarray, "rows 3"]
    channels: dict[str, np.ndarray]
    classes: Int32[np.ndarray, " rows"] | None
    confidence: Float32[np.ndarray, " rows"] | None
    usable: Bool[np.ndarray, " rows"]  # not so for rows with no position, withheld rows and noise

    def __len__(self) -> int:
        return len(self.xyz)

    def points(self, frame: Frame) -> Points:
        """The usable rows, in metres."""
        points = Points(self.xyz, self.channels)[slice(None) if self.usable.all() else self.usable]
        return Points(frame.to_metres(points.xyz), points.channels)

    @staticmethod
    def join(parts: Sequence["Cloud"]) -> "Cloud":
        """Chunks of one file, end to end."""
        points = Points.join([Points(part.xyz, part.channels) for part in parts])

        def joined(name: str) -> Any:
            return None if getattr(parts[0], name) is None else np.concatenate([getattr(part, name) for part in parts])

        return Cloud(points.xyz, points.channels, joined("classes"), joined("confidence"), joined("usable"))


class Source(ABC):
    """One file, opened by the reader of its format. It holds no open handle, so it can be sent to a worker."""

    fields: dict[str, np.dtype]  # the columns of every table
    crs = Crs()
    claimed = 0  # the number of points in the header, if there is one
    decimals: Sequence[int | None] = (None,) * 3  # how many each coordinate has, where the format fixes that
    layout: Any = None  # a text file's `Layout`
    overlap_is_class = False  # as in the LAS formats that have no flag for it

    def __init__(self, path: Path, columns: str | None = None, channels: Sequence[str] = ()) -> None:
        self.path, self.columns, self.asked = path, columns, channels
        self.notes: list[str] = []  # how the file was read, for the user
        self.open()
        if "x" not in self.roles or "y" not in self.roles:
            raise SnapjaxError(f"{path}: has no x and y among its fields ({', '.join(self.fields)})")
        self.notes += [] if "z" in self.roles else ["there is no z, so the cloud is flat"]
        self.channels = {name: self.roles[name] for name in CHANNELS if name in self.roles}  # the field for each
        self.channels |= {name: self._attribute(name) for name in channels}

    @abstractmethod
    def open(self) -> None:
        """Read the header, and set `fields` and whatever else it gives."""

    @abstractmethod
    def tables(self) -> Iterator[Table]:
        """Every attribute of every row, a chunk at a time."""

    @property
    def count(self) -> int:
        return self.claimed

    @cached_property
    def roles(self) -> dict[str, str]:
        """The numeric field that plays each role. A confidence only counts if it is named and placed as ours is."""
        names = [name for name, dtype in self.fields.items() if dtype.kind != "O"]
        roles = {role: name for role, name in find_roles(names).items() if role != "confidence"}
        roles |= [("height", name) for name in names if name.endswith(HEIGHT) and self.fields[name].kind == "f"]
        last = next((name for name in reversed(names) if name != roles.get("height")), "")
        if "class" in roles and re.fullmatch("(scalar_)?(class_)*confidence", last) and self.fields[last].kind == "f":
            with suppress(SnapjaxError):  # rows of labels need not read as a scan's, and a scan's fault shows later
                values = next(self.tables(), {}).get(last, np.empty(0))
                roles |= {} if ((values < 0) | (values > 1)).any() else {"confidence": last}
        return roles

    def chunk_sizes(self, dtype: np.dtype) -> Iterator[int]:
        step = max(1, min(CHUNK, 128 * CHUNK // dtype.itemsize))
        return (min(step, self.count - first) for first in range(0, self.count, step))

    def clouds(self) -> Iterator[Cloud]:
        first = 0
        for table in self.tables():
            yield (cloud := self.cloud_from(table, first))
            first += len(cloud)

    def cloud_from(self, table: Table, first: int = 0) -> Cloud:
        """The fields that matter to classifying, from a table that starts at row `first`."""
        found, classes = {role: table[name] for role, name in self.roles.items()}, None
        xyz = np.stack([found.get(axis, np.zeros(len(found["x"]))) for axis in AXES], axis=1, dtype=float)
        usable = np.isfinite(found["x"]) & np.isfinite(found["y"]) & np.isfinite(found.get("z", 0))
        usable &= found.get("withheld", 0) == 0
        if "class" in found:
            classes = whole_codes(found["class"], lambda row: f"{self.path} point {first + row + 1}")
            usable &= ~np.isin(found["class"], NOISE if has_las_meaning(self.roles["class"]) else (), kind="sort")
        channels = {name: np.nan_to_num(table[field], posinf=0, neginf=0) for name, field in self.channels.items()}
        confidence = found["confidence"].astype(np.float32) if "confidence" in found else None
        return Cloud(xyz, channels, classes, confidence, usable)

    def miscounted(self, held: str, more: bool = False) -> SnapjaxError:
        counts = f"{'counts' if more else 'promises'} {self.claimed:,} points, but the file holds {held}"
        cause = "Repair the header first, for example with lasinfo -repair" if more else "It is truncated or damaged"
        return SnapjaxError(f"{self.path}: the header {counts}. {cause}")

    def require_room(self, start: int, size: int) -> None:
        """Raise unless the claimed points, of at least `size` bytes each, fit in the file from byte `start` on."""
        if (held := max(0, self.path.stat().st_size - start) // max(size, 1)) < self.claimed:
            raise self.miscounted(f"at most {held:,}")

    def _attribute(self, channel: str) -> str:
        """The field of this name, or of another spelling of it, or with its meaning."""
        numeric = [name for name, dtype in self.fields.items() if dtype.kind != "O"]
        alike = [name for name in numeric if plain(name) == plain(channel)]
        alike += [name for role, name in find_roles(numeric).items() if role in find_roles([channel])]
        if alike:
            return channel if channel in numeric else alike[0]
        raise SnapjaxError(f"{self.path}: has no numeric attribute '{channel}'. It has {', '.join(numeric)}")


def whole_codes(values: Real[np.ndarray, " rows"], where: Callable[[int], str]) -> Int32[np.ndarray, " rows"]:
    """A cloud's class field as codes. NaN and -1, which programs write for "no class", become 0."""
    if values.dtype != np.uint8:
        values = np.where(np.isnan(values) | (values == -1), 0, values)
        for row in np.flatnonzero((values != np.floor(values)) | (values < 0) | (values > MAX_CODE))[:1].tolist():
            raise SnapjaxError(f"{where(row)}: class {values[row]:g} is not a whole number from 0 to {MAX_CODE}")
    return values.astype(np.int32)
