"""Reading a NumPy array of points: one row each, or a structured array with named fields."""

import tokenize
from collections.abc import Iterator

import numpy as np

from snapjax.errors import SnapjaxError
from snapjax.io.cloud import CHUNK, Source
from snapjax.io.fields import AXES, Table, flatten, parse_columns

_STORABLE = {"b1": "u1", "f2": "f4", "f16": "f8"}  # the nearest type that every output format has


class NpySource(Source):
    def open(self) -> None:
        array, self._names = self._map(), []
        if array.dtype.names is None and array.ndim == 2 and 3 <= (width := array.shape[1]) <= 256:
            usual = [*AXES, *(f"column{place}" for place in range(4, width + 1))]
            self._names = usual if self.columns is None else parse_columns(self.path, self.columns, width)
        is_table = self._names or (array.ndim == 1 and array.dtype.names)
        self.fields = {name: values.dtype for name, values in self._table(0, 0).items()} if is_table else {}
        if not self.fields or any(dtype.kind not in "iuf" for dtype in self.fields.values()):
            needed = "numbers of shape (points, 3 or more), or in named fields, are needed"
            raise SnapjaxError(f"{self.path}: holds {array.dtype} of shape {array.shape}, where {needed}")
        self.claimed = len(array)
        self.notes.append(f"columns: {', '.join(self.fields)}")

    def tables(self) -> Iterator[Table]:
        return (self._table(first, first + CHUNK) for first in range(0, self.claimed, CHUNK))

    def _table(self, first: int, last: int) -> Table:
        rows = np.array(self._map()[first:last])  # mapped anew each time, so that its pages do not pile up
        table = flatten(rows) or {name: rows[:, index] for index, name in enumerate(self._names) if name != "-"}
        return {name: v.astype(_STORABLE.get(code := v.dtype.str[1:], code)) for name, v in table.items()}

    def _map(self) -> np.ndarray:
        try:
            return np.lib.format.open_memmap(self.path, "r")
        except (ValueError, OverflowError, SyntaxError, tokenize.TokenError) as error:
            raise SnapjaxError(f"{self.path}: is truncated, or is not a .npy array of numbers ({error})") from None
