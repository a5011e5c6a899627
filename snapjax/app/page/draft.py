"""All that the user has done in the page, as one value: the click file's content, and the edits beside it."""

import hashlib
import json
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Float64, Int32

from snapjax.app.colours import class_colour
from snapjax.errors import SnapjaxError
from snapjax.io import UNKNOWN, ClassTable, Labels, append_click, read_labels
from snapjax.io.clicks import with_class
from snapjax.io.limits import MAX_CLASSES
from snapjax.survey import Clicks, Survey
from snapjax.survey.adding import table_beside
from snapjax.survey.clicks import find_table
from snapjax.survey.edits import EditedLabels, Edits, ListedClass, code_of, with_edits

HEADER = b"x,y,z,class\n"
KEYS = tuple("1234567890")
STANDARD_CLASSES = (1, 2, 3, 4, 5, 6, 7, 9, 14, 15, 17)
"""Those of the pretrained network, which are listed at first."""


@dataclass(frozen=True, eq=False)
class Draft:
    content: bytes
    clicks: Labels
    """What that content reads as. Each of its classes is listed in the edits, with the code that it has here."""
    edits: Edits

    @property
    def xyz(self) -> Float64[np.ndarray, "clicks 3"]:
        """In the scan's own coordinates."""
        assert self.clicks.sets[0].xyz is not None
        return self.clicks.sets[0].xyz

    @property
    def codes(self) -> Int32[np.ndarray, " clicks"]:
        return self.clicks.sets[0].codes

    @cached_property
    def by_id(self) -> dict[int, ListedClass]:
        return {each.id: each for each in self.edits.classes}

    @cached_property
    def by_code(self) -> dict[int, ListedClass]:
        return {each.code: each for each in self.edits.classes}

    @cached_property
    def labelled(self) -> list[int]:
        """The codes of the classes that have a click or a stroke."""
        return sorted({*self.clicks.codes, *(self.by_id[each.class_id].code for each in self.edits.strokes)})

    @property
    def is_standard(self) -> bool:
        """Whether it asks for nothing but the pretrained network's own classes."""
        return not self.labelled and self.by_code.keys() >= set(STANDARD_CLASSES)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.content + json.dumps(self.edits.index()).encode()).hexdigest()

    def labels(self) -> EditedLabels:
        """What `--labels` reads from the stored files."""
        return with_edits(self.clicks, self.clicks.sets[0].path, self.edits)


class Drafts:
    """Makes drafts. Changes to the click file are tried on a copy, and leave the bytes of its other rows alone."""

    def __init__(self, path: Path, survey: Survey, classes: Path | None, taught: Clicks | None = None) -> None:
        """The classes that the model was `taught` elsewhere keep their names and codes."""
        self.path, self._options = path, survey.options
        self.given = find_table(survey, classes) or ClassTable()
        if taught:
            self.given = table_beside(self.given, taught.table, is_named=classes is not None)
        self._taken = {code for tile in survey.tiles for code in tile.outline.classes}

    def first_edits(self, codes: Iterable[int]) -> Edits:
        """A list of these classes, and of those in the class table."""
        return listing(Edits(), self.given, sorted({*codes, *self.given.names}))

    def read(self, content: bytes, edits: Edits) -> Draft:
        content = content if content.strip() else HEADER
        table = edits.table(self.given, self._taken)
        clicks = self._on_copy(content, lambda copy: read_labels([copy], table, self._options, self._taken))
        if clicks.sets[0].kind != "clicks":
            raise SnapjaxError(f"{self.path}: is a classified cloud, and the page only adds to a list of clicks")
        # A class table that was given later may have moved the codes.
        edits = replace(edits, classes=tuple(each._replace(code=code_of(each, table)) for each in edits.classes))
        edits = listing(edits, clicks.table, dict.fromkeys(code for code in clicks.sets[0].codes.tolist() if code >= 0))
        rows = replace(clicks.sets[0], path=self.path)
        return Draft(content, Labels([rows], edits.table(clicks.table, self._taken)), edits)

    def name_and_code(self, text: str, table: ClassTable) -> tuple[str, int]:
        """What this text would mean in the class column."""

        def read(copy: Path) -> Labels:
            append_click(copy, np.zeros(3), text)
            return read_labels([copy], table, taken=self._taken)

        try:
            labels = self._on_copy(HEADER, read)
        except SnapjaxError as error:
            raise SnapjaxError(f"'{text}' cannot be a class: {str(error).rpartition(': ')[2]}") from error
        if not labels.codes:
            raise SnapjaxError(f"'{text}' cannot be a class: in a click file it means that the class is not known")
        return labels.table.name(labels.codes[0]), labels.codes[0]

    def without(self, draft: Draft, gone: Bool[np.ndarray, " clicks"], edits: Edits) -> Draft:
        lines, starts = draft.content.splitlines(keepends=True), draft.clicks.sets[0].rows.astype(int) - 1
        for start, limit in zip(starts[gone], np.append(starts[1:], len(lines))[gone], strict=True):
            # A quoted remark can run over several lines.
            ends = (end for end in range(start + 1, limit + 1) if b"".join(lines[start:end]).count(b'"') % 2 == 0)
            end = next(ends, start + 1)
            lines[start:end] = [b""] * (end - start)
        return self._checked(b"".join(lines), edits, draft.xyz[~gone], draft.codes[~gone])

    def adding(self, draft: Draft, place: Float64[np.ndarray, " 3"], listed: ListedClass | None) -> Draft:
        """With no class, the click says "cannot tell"."""

        def append(copy: Path) -> bytes:
            append_click(copy, place, _written(listed) if listed else "")
            return copy.read_bytes()

        codes = np.append(draft.codes, np.int32(listed.code if listed else UNKNOWN))
        return self._checked(self._on_copy(draft.content, append), draft.edits, np.vstack([draft.xyz, place]), codes)

    def renaming(self, draft: Draft, code: int, new: ListedClass, edits: Edits) -> Draft:
        lines = draft.clicks.sets[0].rows[draft.codes == code].tolist()
        content = self._on_copy(draft.content, lambda copy: with_class(copy, lines, _written(new)))
        return self._checked(content, edits, draft.xyz, np.where(draft.codes == code, new.code, draft.codes))

    def _checked(self, content: bytes, edits: Edits, xyz: np.ndarray, codes: np.ndarray) -> Draft:
        fault = f"{self.path}: would not read back the same after this change, so it was not made"
        try:
            draft = self.read(content, edits)
        except SnapjaxError as error:
            raise SnapjaxError(f"{fault}. {error}") from error
        if not (np.array_equal(draft.codes, codes) and np.allclose(draft.xyz, xyz, rtol=0, atol=1e-6)):
            raise SnapjaxError(fault)
        return draft

    def _on_copy[Result](self, content: bytes, work: Callable[[Path], Result]) -> Result:
        with tempfile.TemporaryDirectory() as folder:
            (copy := Path(folder, self.path.name)).write_bytes(content)
            try:
                return work(copy)
            except SnapjaxError as error:
                raise SnapjaxError(str(error).replace(str(copy), str(self.path))) from error


def listing(edits: Edits, table: ClassTable, codes: Iterable[int]) -> Edits:
    """The edits, with each of these classes in the list. A new one gets the first key and colour that are free."""
    classes = list(edits.classes)
    for code in codes:
        if any(each.code == code for each in classes):
            continue
        if len(classes) == MAX_CLASSES:
            raise SnapjaxError(f"'{table.name(code)}' is one class more than the limit of {MAX_CLASSES}")
        ids, _, _, colours, keys = zip(*classes, strict=True) if classes else [()] * 5
        colour = table.colours.get(code) or class_colour(code, table.name(code), colours)
        key = next((key for key in KEYS if key not in keys), "")
        classes.append(ListedClass(next(id for id in count() if id not in ids), code, table.name(code), colour, key))
    return replace(edits, classes=in_key_order(classes))


def in_key_order(classes: Iterable[ListedClass]) -> tuple[ListedClass, ...]:
    return tuple(sorted(classes, key=lambda each: (*KEYS, "").index(each.key)))


def _written(listed: ListedClass) -> str:
    """What goes in the class column."""
    return str(listed.code) if listed.name == f"class {listed.code}" else listed.name
