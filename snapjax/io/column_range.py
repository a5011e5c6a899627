"""What a column holds, found in one pass, so that a writer can choose a type that loses nothing."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float64

from snapjax.io.fields import Table

MOST_DECIMALS = 12


@dataclass
class ColumnRange:
    low: float = np.inf
    high: float = -np.inf
    decimals: int = 0
    """How many every value needs, up to `MOST_DECIMALS`."""
    complete: bool = True
    """No value is NaN or infinite."""

    def add(self, values: np.ndarray) -> None:
        if values.dtype.kind == "f":
            finite = np.isfinite(values)
            self.complete &= bool(finite.all())
            values = values[finite].astype(float)
            while self.decimals < MOST_DECIMALS and not (
                _rounds(values[:100], self.decimals) and _rounds(values, self.decimals)
            ):
                self.decimals += 1
        if len(values):
            self.low, self.high = min(self.low, values.min().item()), max(self.high, values.max().item())

    def whole_within(self, low: float, high: float) -> bool:
        return self.complete and self.decimals == 0 and low <= self.low and self.high <= high

    @property
    def fits_float64(self) -> bool:
        """Whether a float64 holds every integer in the range."""
        return max(-self.low, self.high) <= 2**53

    def narrowest(self, dtype: np.dtype) -> np.dtype:
        """Text gives every number as float64; a column of small whole numbers goes back to an integer type."""
        if dtype.itemsize == 8:
            for narrow in (np.uint8, np.uint16, np.int16, np.int32, np.uint32):
                if self.whole_within(np.iinfo(narrow).min, np.iinfo(narrow).max):
                    return np.dtype(narrow)
        return dtype


def measure_columns(tables: Iterable[Table], names: Iterable[str]) -> dict[str, ColumnRange]:
    ranges = {name: ColumnRange() for name in names}
    for table in tables:
        for name, column in ranges.items():
            column.add(table[name])
    return ranges


def _rounds(values: Float64[np.ndarray, " rows"], decimals: int) -> bool:
    with np.errstate(over="ignore", invalid="ignore"):
        # A whole number has to be exact, or an integer type would cut 28.999999999999996 down to 28.
        slack = 2 * np.spacing(np.abs(values)) if decimals else 0
        return bool((np.abs(values.round(decimals) - values) <= slack).all())
