"""What the labelling page keeps beside a click file: its list of classes, and the strokes of lasso and brush.

For `clicks.csv` that is the folder `clicks.csv.edits`, with `edits.json` and an `.npy` of positions for each stroke.
It is read wherever the click file is.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float64

from snapjax.errors import SnapjaxError
from snapjax.io import ClassTable, Labels, LabelSet, ReadOptions, read_labels, reading

FORMAT = 1
INDEX = "edits.json"
TEACHING_POINTS = 6
"""A stroke is one place however large it is, so only its first few points teach. All of them would drown out the
clicks and the pretrained network: two large strokes took an aerial scan from 79 mIoU to 26, and take it to 83 so."""


class ListedClass(NamedTuple):
    id: int
    """Stays the same when the class is renamed."""
    code: int
    name: str
    colour: str
    key: str
    """The digit that chooses it, if any."""


class Stroke(NamedTuple):
    file: str
    class_id: int
    after: int
    """How many clicks came before it."""
    xyz: Float64[np.ndarray, "points 3"]
    """In the scan's own coordinates, shuffled."""


@dataclass(frozen=True, eq=False)
class Edits:
    classes: tuple[ListedClass, ...] = ()
    strokes: tuple[Stroke, ...] = ()
    """The oldest first."""
    keep: bool = True
    """Whether saving keeps the scan's own classes where the model was not taught them."""

    def index(self) -> dict[str, Any]:
        """What `edits.json` holds."""
        classes = [each._asdict() for each in self.classes]
        strokes = [{"file": each.file, "class_id": each.class_id, "after": each.after} for each in self.strokes]
        return {"format": FORMAT, "classes": classes, "strokes": strokes, "keep": self.keep}

    def table(self, given: ClassTable, taken: Iterable[int]) -> ClassTable:
        """The `given` table with the listed classes. Where the two differ, the given one decides."""
        own = {each.code: each.name for each in self.classes if given.code(each.name) is None}
        table = ClassTable(own | given.names).naming([each.name for each in self.classes], taken)
        return replace(table, colours=given.colours | {code_of(each, table): each.colour for each in self.classes})


def code_of(listed: ListedClass, table: ClassTable) -> int:
    code = table.code(listed.name)
    assert code is not None, "the table was not made by Edits.table"
    return code


@dataclass(frozen=True)
class Painted(LabelSet):
    """The points of strokes, the newest first. Of several labels on one point, a click counts, or else the first.

    `rows` count through each stroke on its own.
    """


@dataclass(frozen=True)
class EditedLabels(Labels):
    listed: list[int] = field(default_factory=list)
    """The codes of the classes that the page lists, which need not have a label."""


def edits_folder(clicks: Path) -> Path:
    return clicks.with_name(f"{clicks.name}.edits")


def read_edits(clicks: Path) -> Edits | None:
    index = edits_folder(clicks) / INDEX
    if not index.is_file():
        return None
    try:
        with reading(index):
            stored = json.loads(index.read_bytes())
        if stored["format"] > FORMAT:
            raise SnapjaxError(f"{index}: was written by a newer snapjax. Upgrade it")
        strokes = (Stroke(**each, xyz=_load(index.with_name(each["file"]))) for each in stored["strokes"])
        return Edits(tuple(ListedClass(**each) for each in stored["classes"]), tuple(strokes), stored["keep"])
    except (ValueError, KeyError, TypeError, EOFError) as error:
        raise SnapjaxError(
            f"{index.parent}: is damaged ({error}). Without that folder, the clicks alone count"
        ) from None


def _load(path: Path) -> Float64[np.ndarray, "points 3"]:
    with reading(path):
        return np.load(path)


def read_edited(
    specs: Sequence[str | Path], table: ClassTable | None, options: ReadOptions, taken: Iterable[int]
) -> Labels:
    """`read_labels`, with the edits of each click file that has any."""
    found = {path: edits for path in map(Path, specs) if path.name and (edits := read_edits(path))}
    for edits in found.values():
        table = edits.table(table or ClassTable(), taken)
    labels = read_labels(specs, table, options, taken)
    for path, edits in found.items():
        labels = with_edits(labels, path, edits)
    return labels


def with_edits(labels: Labels, clicks: Path, edits: Edits) -> EditedLabels:
    """Add the strokes and the list of classes to labels that were read with `Edits.table`."""
    codes = {each.id: code_of(each, labels.table) for each in edits.classes}
    sets, notes, strokes = list(labels.sets), list(labels.notes), edits.strokes[::-1]
    if strokes:
        xyz, counts = np.concatenate([each.xyz for each in strokes]), [len(each.xyz) for each in strokes]
        rows = np.concatenate([np.arange(count, dtype=np.uint32) for count in counts])
        painted = np.repeat(np.array([codes[each.class_id] for each in strokes], np.int32), counts)
        sets.append(Painted(edits_folder(clicks), "cloud", xyz, painted, rows, len(xyz)))
        notes.append(f"{edits_folder(clicks)}: {len(xyz):,} points from the lasso and the brush")
    return EditedLabels(sets, labels.table, notes, sorted({*getattr(labels, "listed", []), *codes.values()}))
