"""What a report keeps of a classified scan of any size: exact counts, and enough points to draw."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np
from jaxtyping import Float, Int

from snapjax.io import UNKNOWN
from snapjax.labelling.metrics import Calibration, Confusion

DRAWN = 2_000_000
DOUBTFUL = 0.6
"""A confidence below this counts as low."""


@dataclass(frozen=True)
class Classified:
    """Some points of a classified scan, in metres with Z up."""

    xyz: Float[np.ndarray, "points 3"]
    classes: Int[np.ndarray, " points"]
    confidence: Float[np.ndarray, " points"] | None = None
    truth: Int[np.ndarray, " points"] | None = None
    """The true class, or `UNKNOWN`."""


@dataclass(frozen=True)
class Sample:
    points: Classified
    counts: Counter[int]
    doubtful: Counter[int]
    confusion: Confusion
    calibration: Calibration


def take_sample(chunks: Iterable[Classified], limit: int = DRAWN) -> Sample:
    """Count and score every point, and keep a uniform draw of at most `limit` of those that have a position."""
    random = np.random.default_rng(0)
    counts: Counter[int] = Counter()
    doubtful: Counter[int] = Counter()
    confusion, calibration = Confusion(), Calibration()
    held: list[dict[str, np.ndarray]] = []
    cutoff = 1.0
    for chunk in chunks:
        counts += _count(chunk.classes)
        if chunk.confidence is not None:
            doubtful += _count(chunk.classes[chunk.confidence < DOUBTFUL])
        if chunk.truth is not None:
            scored = chunk.truth != UNKNOWN
            confusion += Confusion.of(chunk.truth[scored], chunk.classes[scored])
            if chunk.confidence is not None:
                calibration += Calibration.of(chunk.confidence[scored], (chunk.truth == chunk.classes)[scored])
        columns = {f.name: column for f in fields(chunk) if (column := getattr(chunk, f.name)) is not None}
        columns["lot"] = np.where(np.isfinite(chunk.xyz).all(axis=1), random.random(len(chunk.xyz)), 1)
        held.append(_below(columns, cutoff))
        if sum(len(part["lot"]) for part in held) > limit:
            cutoff = np.partition(np.concatenate([part["lot"] for part in held]), limit)[limit]
            held = [_below(part, cutoff) for part in held]
    held = held or [{"xyz": np.empty((0, 3)), "classes": np.empty(0, int)}]
    shared = set.intersection(*map(set, held)) - {"lot"}
    points = Classified(**{name: np.concatenate([part[name] for part in held]) for name in shared})
    return Sample(points, counts, doubtful, confusion, calibration)


def _below(columns: dict[str, np.ndarray], cutoff: float) -> dict[str, np.ndarray]:
    keep = columns["lot"] < cutoff
    return {name: np.asarray(column)[keep] for name, column in columns.items()}


def _count(classes: Int[np.ndarray, " points"]) -> Counter[int]:
    codes, counts = np.unique(classes, return_counts=True)
    return Counter(dict(zip(codes.tolist(), counts.tolist(), strict=True)))
