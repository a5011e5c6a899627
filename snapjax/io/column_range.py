"""What a column holds, found in one pass, so that a writer can choose a type that loses nothing."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float64

from snapjax.io.fields import COLOURS, Table


@dataclass
class ColumnRange:
    low: float = np.inf
    high: float = -np.inf
    decimals: int = 0  # how many every value needs, up to 12
    complete: bool = True  # no value is NaN or infinite

    def add(self, values: np.ndarray) -> None:
        if values.dtype.kind == "f":
            finite = np.isfinite(values)
            self.complete, values = self.complete and bool(finite.all()), values[finite].astype(float)
            while self.decimals < 12 and not (_rounds(values[:100], self.decimals) and _rounds(values, self.decimals)):
                self.decimals += 1
        if len(values):
            self.low, self.high = min(self.low, values.min().item()), max(self.high, values.max().item())

    def within(self, low: float, high: float) -> bool:
        return low <= self.low and self.high <= high

    def whole_within(self, low: float, high: float) -> bool:
        return self.complete and self.decimals == 0 and self.within(low, high)

    @property
    def fits_float64(self) -> bool:
        return self.within(-(2**53), 2**53)

    def narrowest(self, dtype: np.dtype) -> np.dtype:
        """Text gives every number as float64; a column of small whole numbers goes back to an integer type."""
        narrow = [np.iinfo(code) for code in ("u1", "u2", "i2", "i4", "u4") if dtype.itemsize == 8]
        return next((kind.dtype for kind in narrow if self.whole_within(kind.min, kind.max)), dtype)


def measure_columns(tables: Iterable[Table], names: Iterable[str]) -> dict[str, ColumnRange]:
    ranges = {name: ColumnRange() for name in names}
    for table in tables if ranges else ():
        for name, column in ranges.items():
            column.add(table[name])
    return ranges


def full_colour(ranges: dict[str, ColumnRange], roles: dict[str, str]) -> int:
    """The value of full brightness: 1, 255 or 65535. It is 0 if there is no colour on any of these scales."""
    columns = [ranges[roles[name]] for name in COLOURS if name in roles]
    scales = (1, 255, 65535) if any(column.decimals for column in columns) else (255, 65535)
    return next((full for full in scales if columns and all(column.within(0, full) for column in columns)), 0)


def _rounds(values: Float64[np.ndarray, " rows"], decimals: int) -> bool:
    with np.errstate(over="ignore", invalid="ignore"):
        # A whole number has to be exact, or an integer type would cut 28.999999999999996 down to 28.
        slack = 2 * np.spacing(np.abs(values)) if decimals else 0
        return bool((np.abs(values.round(decimals) - values) <= slack).all())
