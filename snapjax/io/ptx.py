"""Reading PTX: the grid of each station of a tripod scanner, moved by its matrix."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from snapjax.errors import SnapjaxError
from snapjax.io.cloud import Source
from snapjax.io.fields import AXES, COLOURS, Table
from snapjax.io.records import counted_rows


class PtxSource(Source):
    def open(self) -> None:
        self._stations, width = [], 4
        with self.path.open("rb") as file:
            lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
            while head := list(islice(lines, 10)):
                try:
                    columns, rows = (int(line.decode("utf-8-sig")) for _, line in head[:2])
                    matrix = np.array([line.split() for _, line in head[6:]], float).reshape(4, 4)
                    self._stations.append((file.tell(), head[-1][0] + 1, columns * rows, matrix))
                    # Some programs give a missed return no colour, so one row does not show the width.
                    width = max({width} | {len(line.split()) for _, line in islice(lines, columns * rows)})
                except ValueError:
                    raise SnapjaxError(f"{self.path} line {head[0][0]}: is not the header of a PTX scan") from None
                self.claimed += columns * rows
        self._names = [*AXES, "intensity", *(COLOURS if width >= 7 else ())]
        self.fields = dict.fromkeys([*self._names, *["scan_index"] * (len(self._stations) > 1)], np.dtype(float))
        self.notes.append(f"PTX, scans: {len(self._stations)}; fields: {', '.join(self.fields)}")

    def tables(self) -> Iterator[Table]:
        for index, (start, line, count, matrix) in enumerate(self._stations):
            for rows in counted_rows(self, start, line, count):
                rows.refuse(~np.isin(rows.widths, (4, len(self._names))), "is not a whole PTX point")
                values = np.column_stack([rows.numbers(place, name) for place, name in enumerate(self._names)])
                missed = ~values[:, :3].any(axis=1, keepdims=True)
                xyz = np.where(missed, np.nan, values[:, :3] @ matrix[:3, :3] + matrix[3, :3])
                columns = [*xyz.T, *np.nan_to_num(values[:, 3:]).T, np.full(len(xyz), float(index))]
                yield dict(zip(self.fields, columns, strict=False))
