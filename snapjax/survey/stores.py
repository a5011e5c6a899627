"""Where a tile's points wait to be asked for by place: in memory, or on disk if the survey is large."""

import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

import numpy as np
from jaxtyping import Int

from snapjax.errors import SnapjaxError
from snapjax.points import Points
from snapjax.survey.boxes import EVERYWHERE, Box

LEAF_POINTS = 2048


@dataclass(frozen=True)
class Batch:
    """Usable points of one tile, with their rows in it and the classes that they have there."""

    points: Points
    rows: Int[np.ndarray, " points"]
    classes: Int[np.ndarray, " points"]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: np.ndarray) -> "Batch":
        return Batch(self.points[chosen], self.rows[chosen], self.classes[chosen])

    @staticmethod
    def join(parts: Sequence["Batch"]) -> "Batch":
        if len(parts) == 1:
            return parts[0]
        if not parts:
            return Batch(Points(np.zeros((0, 3))), np.zeros(0, np.int64), np.zeros(0, np.int32))
        rows, classes = np.concatenate([p.rows for p in parts]), np.concatenate([p.classes for p in parts])
        return Batch(Points.join([part.points for part in parts]), rows, classes)


class MemoryStore:
    def __init__(self, batches: Iterable[Batch]) -> None:
        self._all = Batch.join(list(batches))

    def within(self, box: Box) -> Iterator[Batch]:
        yield self._all if box is EVERYWHERE else self._all[box.holds(self._all.points.xyz)]


class DiskStore:
    """Each batch is sorted into small leaves of nearby points, so that a query reads little more than it returns."""

    def __init__(self, batches: Iterable[Batch]) -> None:
        self._file, self._reading = scratch_file(), threading.Lock()
        weakref.finalize(self, self._file.close)
        self._written: list[tuple[int, np.dtype, int, Box]] = []
        for batch in batches:
            if len(batch):
                self._append(batch)

    def _append(self, batch: Batch) -> None:
        columns = {"xyz": batch.points.xyz, "row": batch.rows, "class": batch.classes}
        columns |= {f"+{name}": values for name, values in batch.points.channels.items()}  # one may be named "row"
        layout = np.dtype([(name, values.dtype, values.shape[1:]) for name, values in columns.items()])
        order = _leaf_order(batch.points.xyz)
        records = np.empty(len(batch), layout)
        for name, values in columns.items():
            records[name] = values.take(order, axis=0)
        plan, starts = records["xyz"][:, :2], np.arange(0, len(batch), LEAF_POINTS)
        leaves = Box(np.minimum.reduceat(plan, starts), np.nextafter(np.maximum.reduceat(plan, starts), np.inf))
        self._written.append((self._file.tell(), layout, len(batch), leaves))
        with scratch_space():
            self._file.write(records.data)
            self._file.flush()

    def within(self, box: Box) -> Iterator[Batch]:
        for offset, layout, count, leaves in self._written:
            raw = bytearray()
            for start in (np.flatnonzero(leaves.meets(box)) * LEAF_POINTS).tolist():
                with self._reading:  # the labelling page reads on several threads
                    self._file.seek(offset + start * layout.itemsize)
                    raw += self._file.read(min(LEAF_POINTS, count - start) * layout.itemsize)
            if raw:
                records = np.frombuffer(raw, layout)
                inside = np.flatnonzero(box.holds(records["xyz"]))
                columns = {name: records[name][inside] for name in layout.names or ()}
                xyz, rows, classes = columns.pop("xyz"), columns.pop("row"), columns.pop("class")
                yield Batch(Points(xyz, {name[1:]: values for name, values in columns.items()}), rows, classes)


Store = MemoryStore | DiskStore
"""`within` gives the points in a box, a batch at a time, in an order that is the same on every run."""


def _leaf_order(xyz: np.ndarray) -> np.ndarray:
    """Strips by x, each sorted by y: the sort-tile packing of an R-tree."""
    strip = LEAF_POINTS * int(np.ceil(np.sqrt(len(xyz) / LEAF_POINTS)))
    strips = np.split(np.argsort(xyz[:, 0]), range(strip, len(xyz), strip))
    return np.concatenate([rows[np.argsort(xyz[rows, 1])] for rows in strips])


def scratch_file() -> IO[bytes]:
    """A file that the system removes when we end, even if we are killed."""
    with scratch_space():
        return tempfile.TemporaryFile(prefix="snapjax-")


def scratch_array(count: int, dtype: type) -> np.ndarray:
    """Zeros that live on disk. They are written out now, because a map onto a full disk would crash later."""
    size, block = count * np.dtype(dtype).itemsize, 1 << 24
    with scratch_space(), scratch_file() as file:
        for start in range(0, size, block):
            file.write(bytes(min(block, size - start)))
        file.flush()
        return np.memmap(file, dtype, "r+", shape=count)


class ScratchError(SnapjaxError):
    """No room for working files. This is not the fault of the tile that was being read."""


@contextmanager
def scratch_space() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ScratchError(
            f"Cannot write working files in {tempfile.gettempdir()}: {error.strerror}. "
            "A large survey needs about 50 bytes a point there; set TMPDIR to use another folder."
        ) from error
