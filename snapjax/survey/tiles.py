"""One scan of a survey, from a file or from arrays."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from jaxtyping import Float64, Int

from snapjax.errors import SnapjaxError
from snapjax.geometry.channels import Ranges
from snapjax.io import Cloud, Frame, Scan, reading
from snapjax.io.cloud import CHUNK
from snapjax.points import Points
from snapjax.progress import Progress
from snapjax.survey.boxes import Box
from snapjax.survey.stores import Batch

UNCLASSIFIED = 1


@dataclass(frozen=True)
class Outline:
    """What is remembered of a tile once it has been read through."""

    extent: Float64[np.ndarray, "2 3"]
    """The least and the greatest x, y and z."""
    sample: Float64[np.ndarray, "sample 3"]
    """A random few of its points, by which work is shared out."""
    usable: int
    classes: Counter[int]
    """The classes that it already has, if it has a field for them."""
    ranges: Ranges

    @cached_property
    def box(self) -> Box:
        return Box.around(self.extent if self.usable else self.sample)


@dataclass(frozen=True)
class LeftOut:
    """Rows that take no part, being withheld, noise or without a position, with what the output says of them."""

    rows: Int[np.ndarray, " rows"]
    classes: Int[np.ndarray, " rows"]
    placed: np.ndarray


class Tile:
    outline: Outline
    """Set once `batches` has run to its end."""

    def __init__(self, source: Scan | Points) -> None:
        self.source = source
        self.name = str(source.path) if isinstance(source, Scan) else "the array"
        self.count = source.count if isinstance(source, Scan) else len(source)
        self.left_out: list[LeftOut] = []

    @property
    def channels(self) -> tuple[str, ...]:
        return tuple(self.source.channels)

    @property
    def scan(self) -> Scan:
        if not isinstance(self.source, Scan):
            raise SnapjaxError("This needs a scan in a file, not an array. For arrays, use Model.predict")
        return self.source

    @property
    def has_crs(self) -> bool:
        return isinstance(self.source, Scan) and bool(self.source.crs.name or self.source.crs.wkt)

    @cached_property
    def digest(self) -> str:
        """Changes with the contents, and not with the name or the date."""
        if isinstance(self.source, Scan):
            return file_digest(self.source.path)
        return array_digest(self.source.xyz, *self.source.channels.values())

    def batches(self, frame: Frame, stride: int, progress: Progress) -> Iterator[Batch]:
        """Read the usable points, in metres. The outline samples one in `stride` of them."""
        random, first, left_out, counts = np.random.default_rng(0), 0, [], Counter[int]()
        low, high, samples = np.full(3, np.inf), np.full(3, -np.inf), [np.zeros((0, 3))]
        readings: dict[str, list[tuple[float, float, float]]] = {}
        for cloud in self._clouds():
            progress("reading", first, self.count)
            classes = np.zeros(len(cloud), np.int32) if cloud.classes is None else cloud.classes
            counts += Counter() if cloud.classes is None else tally(classes)
            usable, others = np.flatnonzero(cloud.usable), np.flatnonzero(~cloud.usable)
            placed = np.isfinite(cloud.xyz[others]).all(axis=1)
            left_out.append(LeftOut(first + others, np.where(placed, classes[others], UNCLASSIFIED), placed))
            if len(usable):
                points = cloud.points(frame)
                for name, values in points.channels.items():
                    some = values[:: len(values) // 10_000 + 1].astype(float)
                    readings.setdefault(name, []).append((values.min(), np.quantile(some, 0.75), values.max()))
                low = np.minimum(low, [axis.min() for axis in points.xyz.T])
                high = np.maximum(high, [axis.max() for axis in points.xyz.T])
                samples.append(points.xyz[random.integers(len(usable), size=-(-len(usable) // stride))])
                yield Batch(points, first + usable, classes[usable])
            first += len(cloud)
        usable_count = first - sum(len(part.rows) for part in left_out)
        ranges = {
            name: (float(min(least)), float(np.median(typical)), float(max(most)))
            for name, (least, typical, most) in ((name, np.array(parts).T) for name, parts in readings.items())
        }
        self.outline = Outline(np.stack([low, high]), np.concatenate(samples), usable_count, counts, ranges)
        self.left_out = left_out

    def _clouds(self) -> Iterator[Cloud]:
        if isinstance(self.source, Scan):
            yield from self.source.chunks()
        else:
            xyz = self.source.xyz
            yield Cloud(xyz, self.source.channels, None, None, np.isfinite(xyz).all(axis=1))


def checked_points(source: object) -> Points:
    """A caller's arrays, copied so that later changes to them do not reach us."""
    given, channels = (source.xyz, source.channels) if isinstance(source, Points) else (source, {})
    try:
        xyz = np.array(given, np.float64, order="C")
    except (TypeError, ValueError):
        raise SnapjaxError(f"A scan is a path, an array of positions or Points, not {type(given).__name__}") from None
    if xyz.ndim != 2 or xyz.shape[1] != 3:
        raise SnapjaxError(f"A scan must have the shape (points, 3), not {xyz.shape}. Points holds further channels")
    for name, values in channels.items():
        if not isinstance(name, str) or np.asarray(values).dtype.kind not in "biuf":
            raise SnapjaxError(f"The channel {name!r} must have text for its name and numbers for its values")
        if np.shape(values) != (len(xyz),):
            raise SnapjaxError(f"The channel {name} has the shape {np.shape(values)}, but there are {len(xyz)} points")
    # Multiplying turns flags into numbers.
    return Points(xyz, {name: np.nan_to_num(values, posinf=0, neginf=0) * 1 for name, values in channels.items()})


def tally(classes: Int[np.ndarray, " rows"]) -> Counter[int]:
    """How many points have each class. The array may be far larger than memory."""
    total: Counter[int] = Counter()
    for start in range(0, len(classes), CHUNK):
        counts = np.bincount(classes[start : start + CHUNK])
        total.update({int(code): int(counts[code]) for code in np.flatnonzero(counts)})
    return total


def file_digest(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def array_digest(*arrays: np.ndarray) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
