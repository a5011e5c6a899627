"""What each of the user's actions does to the draft."""

import re
import secrets
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Bool, Float64

from snapjax.app.page.draft import KEYS, Draft, Drafts, in_key_order, listing
from snapjax.app.page.history import History
from snapjax.errors import SnapjaxError
from snapjax.io import UNKNOWN
from snapjax.labelling.examples import chance
from snapjax.survey import Survey
from snapjax.survey.clicks import snap
from snapjax.survey.edits import ListedClass, Stroke
from snapjax.survey.matching import SAME_PLACE, copies_of


class Editor:
    """Points are given in metres. `check` raises for a draft whose classes the output could not hold."""

    def __init__(self, survey: Survey, drafts: Drafts, history: History, check: Callable[[Draft], None]) -> None:
        self._survey, self._drafts, self._history, self._check = survey, drafts, history, check
        self._snapped: dict[bytes, np.ndarray] = {}

    @property
    def _draft(self) -> Draft:
        return self._history.draft

    def clicked_points(self, draft: Draft) -> Float64[np.ndarray, "clicks 3"]:
        """The point that each click belongs to, or NaN. A row from another program need not lie on it."""
        keys = [place.tobytes() for place in draft.xyz]
        if new := [row for row, key in enumerate(keys) if key not in self._snapped]:
            points = snap(self._survey, self._survey.frame.to_metres(draft.xyz[new]))
            self._snapped |= {keys[row]: point for row, point in zip(new, points, strict=True)}
        return np.reshape([self._snapped[key] for key in keys], (-1, 3))

    def find_class(self, name: str) -> ListedClass:
        if listed := self._draft.by_code.get(self._draft.clicks.table.code(name)):  # type: ignore[arg-type]
            return listed
        raise SnapjaxError(f"There is no class '{name}' any more. Choose another")

    def add_class(self, text: str) -> ListedClass:
        table = self._draft.clicks.table
        name, code = self._drafts.name_and_code(text, table)
        edits = listing(self._draft.edits, replace(table, names=table.names | {code: name}), [code])
        self._do_checked(f"adding {name}", self._drafts.read(self._draft.content, edits), text)
        return self._draft.by_code[code]

    def change_class(self, old: ListedClass, text: str, colour: str, key: str) -> ListedClass:
        """Its key is swapped with the class that has the new one. With another class's name, it joins that class."""
        if not re.fullmatch("#[0-9a-f]{6}", colour) or key not in (*KEYS, ""):
            raise SnapjaxError(f"'{colour}' is not a colour, or '{key}' is not a key")
        draft, new = self._draft, old._replace(colour=colour, key=key)
        if text.strip() != old.name:
            if old.code in self._drafts.given.names:
                raise SnapjaxError(
                    f"'{old.name}' is class {old.code} in the class table or the model, and keeps its name"
                )
            table = draft.clicks.table
            rest = replace(table, names={code: name for code, name in table.names.items() if code != old.code})
            name, code = self._drafts.name_and_code(text, rest)
            new = (
                draft.by_code[code] if code in draft.by_code.keys() - {old.code} else new._replace(name=name, code=code)
            )
        classes = {
            each.id: each._replace(key=old.key) if each.key == new.key != "" else each for each in draft.edits.classes
        }
        del classes[old.id]
        strokes = tuple(
            each._replace(class_id=new.id) if each.class_id == old.id else each for each in draft.edits.strokes
        )
        edits = replace(draft.edits, classes=in_key_order((classes | {new.id: new}).values()), strokes=strokes)
        if new.name == old.name:
            self._history.do(f"changing {old.name}", self._drafts.read(draft.content, edits))
        else:
            self._do_checked(f"renaming {old.name}", self._drafts.renaming(draft, old.code, new, edits), text)
        return self._draft.by_id[new.id]

    def delete_class(self, listed: ListedClass) -> None:
        draft = self._draft
        classes = tuple(each for each in draft.edits.classes if each != listed)
        strokes = tuple(each for each in draft.edits.strokes if each.class_id != listed.id)
        edits = replace(draft.edits, classes=classes, strokes=strokes)
        self._history.do(f"deleting {listed.name}", self._drafts.without(draft, draft.codes == listed.code, edits))

    def click(self, point: Float64[np.ndarray, " 3"], listed: ListedClass | None, answered: Any = None) -> None:
        """It takes the place of any click on that point."""
        draft = self._draft
        if (here := self._clicks_on(point)).any():
            if (draft.codes[here] == (listed.code if listed else UNKNOWN)).all():
                return
            draft = self._drafts.without(draft, here, draft.edits)
        draft = self._drafts.adding(draft, self._survey.frame.to_file(point[None])[0], listed)
        self._snapped[draft.xyz[-1].tobytes()] = point
        self._history.do(f"a click of {listed.name if listed else 'no class'}", draft, answered)

    def point_of(self, place: Float64[np.ndarray, " 3"]) -> Float64[np.ndarray, " 3"]:
        """The point of the click that the file has at this place."""
        points = self.clicked_points(self._draft)[(self._draft.xyz == place).all(axis=1)]
        if not len(points) or np.isnan(points[0, 0]):
            raise SnapjaxError("That click is gone, or lies on no point")
        return points[0]

    def delete_click(self, place: Float64[np.ndarray, " 3"]) -> None:
        gone = (self._draft.xyz == place).all(axis=1)
        self._history.do("deleting a click", self._drafts.without(self._draft, gone, self._draft.edits))

    def stroke(self, points: Float64[np.ndarray, "points 3"], listed: ListedClass) -> None:
        """Clicks of other classes on these points go, since a click would overrule the stroke."""
        draft = self._draft
        if not len(points):
            return
        rivals = np.flatnonzero((draft.codes != listed.code) & (draft.codes != UNKNOWN))
        gone = np.zeros(len(draft.codes), bool)
        gone[rivals[copies_of(np.nan_to_num(self.clicked_points(draft)[rivals]), points)[0]]] = True
        # Shuffled, so that its first points are a fair sample.
        xyz = self._survey.frame.to_file(points[np.argsort(chance(points))])
        stroke = Stroke(f"{secrets.token_hex(6)}.npy", listed.id, int(np.count_nonzero(~gone)), xyz)
        edits = replace(draft.edits, strokes=(*draft.edits.strokes, stroke))
        self._history.do(f"{len(xyz):,} points of {listed.name}", self._drafts.without(draft, gone, edits))

    def delete_stroke(self, file: str) -> None:
        edits = replace(
            self._draft.edits, strokes=tuple(each for each in self._draft.edits.strokes if each.file != file)
        )
        self._history.do("deleting a stroke", replace(self._draft, edits=edits))

    def set_keep(self, keep: bool) -> None:
        edits = replace(self._draft.edits, keep=keep)
        self._history.do("ticking Keep" if keep else "clearing Keep", replace(self._draft, edits=edits))

    def _clicks_on(self, point: Float64[np.ndarray, " 3"]) -> Bool[np.ndarray, " clicks"]:
        return np.abs(self.clicked_points(self._draft) - point).max(axis=1, initial=0) < SAME_PLACE

    def _do_checked(self, title: str, draft: Draft, text: str) -> None:
        try:
            self._check(draft)
        except SnapjaxError as error:
            raise SnapjaxError(f"'{text}' cannot be a class. {error}") from error
        self._history.do(title, draft)
