"""The user's click file. It is the page's only record: a change is written first, and then read back to be shown."""

import tempfile
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64

from snapjax.errors import SnapjaxError
from snapjax.io import (
    UNKNOWN,
    ClassTable,
    Labels,
    append_click,
    atomic_write,
    check_writable,
    read_labels,
    reading,
    remove_click,
    write_places,
)
from snapjax.io.class_cells import with_class
from snapjax.io.classes import name_key
from snapjax.survey import Survey
from snapjax.survey.clicks import find_table

UNDOS = 500


class _Change(NamedTuple):
    before: bytes
    after: bytes
    on_undo: Callable[[], object] = lambda: None


class ClickFile:
    """Positions are in the scan's own coordinates. The file is made by the first click."""

    def __init__(self, path: Path, survey: Survey, classes: Path | None) -> None:
        check_writable(path, survey.paths, overwrite=True)
        if path.suffix.lower() not in (".csv", ".txt"):
            raise SnapjaxError(f"{path}: clicks are kept in a .csv or .txt file")
        self.path, self._options = path, survey.options
        self._given_table = find_table(survey, classes) or ClassTable()
        self._taken = {code for tile in survey.tiles for code in tile.outline.classes}
        self._changes: deque[_Change] = deque(maxlen=UNDOS)
        self._reread()

    @property
    def can_undo(self) -> bool:
        return bool(self._changes)

    def name_of(self, text: str, instead_of: str = "") -> tuple[str, int]:
        """The name and the code that this text would have in the class column, once the class `instead_of` is gone."""
        gone = self.labels.table.code(instead_of)
        table = ClassTable({code: name for code, name in self.labels.table.names.items() if code != gone})
        with tempfile.TemporaryDirectory() as folder:
            write_places(trial := Path(folder, "trial.csv"), np.zeros((1, 3)), [text])
            try:
                labels = read_labels([trial], table, taken=self._taken)
            except SnapjaxError as error:
                raise SnapjaxError(f"'{text}' cannot be a class: {str(error).rpartition(': ')[2]}") from error
        if not labels.codes:
            raise SnapjaxError(f"'{text}' cannot be a class: in a click file it means that the class is not known")
        return labels.table.name(labels.codes[0]), labels.codes[0]

    def change(
        self, remove: Float64[np.ndarray, "rows 3"], add: tuple[Float64[np.ndarray, " 3"], str] | None = None
    ) -> None:
        """Take out the rows at some places, then add a place and its class. It is one step to undo."""

        def write() -> None:
            for place in remove:
                remove_click(self.path, place)
            if add:
                append_click(self.path, *add)

        self._changes.append(_Change(*self._attempt(write)))

    def rename(self, old: str, new: str, written: str, on_undo: Callable[[], object]) -> None:
        """Give the class `new`, which is `written` so, to the rows of the class `old`. It is one step to undo."""
        if (given := self._given_table.code(old)) is not None:
            raise SnapjaxError(f"'{old}' is class {given} in the class table, so it has to be renamed there")

        def write() -> None:
            self._reread()  # another program may have moved the rows
            code = self.labels.table.code(old)
            if code is None or not (renamed := self.codes == code).any():
                return
            content = with_class(self.path, self.labels.sets[0].rows[renamed].tolist(), written)
            names = [name_key(new) if mine else name for mine, name in zip(renamed, _names(self.labels), strict=True)]
            if not self._would_hold(content, names):
                raise SnapjaxError(f"{self.path}: would not read back the same with '{new}' in it. Try another name")
            self._replace(content)

        self._changes.append(_Change(*self._attempt(write), on_undo))

    def undo(self) -> None:
        if not self._changes:
            return
        before, after, on_undo = self._changes[-1]
        if self._content() != after:
            self._changes.clear()
            self._reread()
            raise SnapjaxError(f"{self.path}: was changed by another program, and undoing would lose that change")
        self._attempt(lambda: self._replace(before))
        self._changes.pop()
        on_undo()

    def _attempt(self, write: Callable[[], None]) -> tuple[bytes, bytes]:
        """The content before and after. A change that fails, or leaves the file unreadable, is taken back."""
        before = self._content()
        try:
            write()
            self._reread()
        except SnapjaxError:
            self._replace(before)
            raise
        return before, self._content()

    def _would_hold(self, content: bytes, names: list[str]) -> bool:
        """Whether a file of this content has every click in its place, with these classes. It is tried on a copy."""
        with tempfile.TemporaryDirectory() as folder:
            (trial := Path(folder, self.path.name)).write_bytes(content)
            try:
                labels, xyz = self._read(trial)
            except SnapjaxError:
                return False
        return np.array_equal(xyz, self.xyz) and _names(labels) == names

    def _reread(self) -> None:
        if not self._content().strip():
            self.labels, self.xyz, self.codes = Labels([], self._given_table), np.zeros((0, 3)), np.zeros(0, np.int32)
            return
        self.labels, self.xyz = self._read(self.path)
        self.codes = self.labels.sets[0].codes

    def _read(self, path: Path) -> tuple[Labels, Float64[np.ndarray, "clicks 3"]]:
        labels = read_labels([path], self._given_table, self._options, self._taken)
        (rows,) = labels.sets
        if rows.kind != "clicks" or rows.xyz is None:
            raise SnapjaxError(f"{path}: is a classified cloud, and the page only adds to a list of clicks")
        return labels, rows.xyz

    def _content(self) -> bytes:
        with reading(self.path):
            return self.path.read_bytes() if self.path.exists() else b""

    def _replace(self, content: bytes) -> None:
        if self._content() != content:
            with atomic_write(self.path) as file:
                file.write(content)


def _names(labels: Labels) -> list[str]:
    """Each row's class, whatever its code and spelling."""
    return ["" if code == UNKNOWN else name_key(labels.table.name(code)) for code in labels.sets[0].codes.tolist()]
