"""The draft on disk, with undo and redo. A change is stored whole or not at all, and before it is shown."""

import hashlib
import json
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from snapjax.app.page.draft import Draft, Drafts
from snapjax.io import atomic_write, reading, writing
from snapjax.survey.edits import INDEX, edits_folder, read_edits

UNDOS = 500
NEXT_INDEX = "next.json"


class Step(NamedTuple):
    """An action, and the draft on its other side."""

    title: str
    draft: Draft
    answered: Any = None
    """The suggestion that it answered."""


class History:
    """`first_classes` are the codes that are listed while nothing is stored."""

    def __init__(self, drafts: Drafts, first_classes: Iterable[int]) -> None:
        self._drafts, self._path, self._folder = drafts, drafts.path, edits_folder(drafts.path)
        self._first_classes = list(first_classes)
        self.undos: deque[Step] = deque(maxlen=UNDOS)
        self.redos: deque[Step] = deque()
        self._recover()
        self._seen: object = None
        self.refresh()

    def refresh(self) -> bool:
        """Take in what another program has stored, and say if there was any. Undoing would lose it, so that ends."""
        stored = _content(self._path), _content(self._folder / INDEX)
        if stored == self._seen:
            return False
        if (edits := read_edits(self._path)) is None:
            # Someone who brings labels has chosen their classes.
            is_begun = self._drafts.read(stored[0], self._drafts.first_edits([])).labelled
            edits = self._drafts.first_edits([] if is_begun else self._first_classes)
        self.draft, self._seen = self._drafts.read(stored[0], edits), stored
        self.undos.clear()
        self.redos.clear()
        return True

    def do(self, title: str, draft: Draft, answered: Any = None) -> None:
        if draft.digest != (before := self.draft).digest:
            self._store(draft)
            self.undos.append(Step(title, before, answered))
            self.redos.clear()

    def undo(self) -> Step | None:
        return self._travel(self.undos, self.redos)

    def redo(self) -> Step | None:
        return self._travel(self.redos, self.undos)

    def _travel(self, ahead: deque[Step], behind: deque[Step]) -> Step | None:
        if not ahead:
            return None
        before = self.draft
        self._store(ahead[-1].draft)
        behind.append(ahead.pop()._replace(draft=before))
        return behind[-1]

    def _store(self, draft: Draft) -> None:
        """The new index waits under another name until the click file is replaced, which is what decides the change."""
        for stroke in draft.edits.strokes:
            if not (self._folder / stroke.file).exists():
                with atomic_write(self._folder / stroke.file) as file:
                    np.save(file, stroke.xyz)
        index = json.dumps(draft.edits.index() | {"clicks": _digest(draft.content)}, indent=1).encode()
        with atomic_write(self._folder / NEXT_INDEX) as file:
            file.write(index)
        try:
            if _content(self._path) != draft.content:
                with atomic_write(self._path) as file:
                    file.write(draft.content)
        finally:
            self._recover()
        dropped = {each.file for each in self.draft.edits.strokes} - {each.file for each in draft.edits.strokes}
        self.draft, self._seen = draft, (draft.content, index)
        for name in dropped:
            (self._folder / name).unlink(missing_ok=True)

    def _recover(self) -> None:
        """Finish a change that has reached the click file, and drop one that has not."""
        if waiting := _content(path := self._folder / NEXT_INDEX):
            with writing(path):
                if json.loads(waiting)["clicks"] == _digest(_content(self._path)):
                    path.replace(self._folder / INDEX)
                else:
                    path.unlink()


def _content(path: Path) -> bytes:
    with reading(path):
        return path.read_bytes() if path.exists() else b""


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
