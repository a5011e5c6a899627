"""The classes of one sitting. They go by name and keep their rows and colours, while a new name may shift the codes."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from snapjax.app.colours import class_colour
from snapjax.errors import SnapjaxError
from snapjax.io import UNKNOWN
from snapjax.io.classes import ClassTable, name_key
from snapjax.io.limits import MAX_CLASSES


class Entry(NamedTuple):
    name: str
    colour: str
    written: str
    """What goes in the click file's class column."""

    @staticmethod
    def of(name: str, code: int, colour: str) -> "Entry":
        return Entry(name, colour, str(code) if name == f"class {code}" else name)


class Legend:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._rows: dict[str, int] = {}

    def add(self, name: str, code: int) -> int:
        """The row of this class, which is new unless it has one in some spelling."""
        if name_key(name) not in self._rows:
            if len(self.entries) == MAX_CLASSES:
                raise SnapjaxError(f"'{name}' is one class more than the limit of {MAX_CLASSES}")
            self._rows[name_key(name)] = len(self.entries)
            colour = class_colour(code, name, [entry.colour for entry in self.entries])
            self.entries.append(Entry.of(name, code, colour))
        return self._rows[name_key(name)]

    def put(self, row: int, entry: Entry) -> int:
        """Rename the class in this row, unless another has that name. Returns the row that has it now."""
        if self._rows.get(name_key(entry.name), row) == row:
            del self._rows[name_key(self.entries[row].name)]
            self._rows[name_key(entry.name)], self.entries[row] = row, entry
        return self._rows[name_key(entry.name)]

    def rows(self, table: ClassTable, clicked: Int[np.ndarray, " clicks"]) -> dict[int, int]:
        """The row for each code. New ones go in the order of their first clicks, as they did in the last sitting."""
        codes = dict.fromkeys([*clicked[clicked != UNKNOWN].tolist(), *table.names])
        return {code: self.add(table.name(code), code) for code in codes}
