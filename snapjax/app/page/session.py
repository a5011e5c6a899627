"""One sitting at the page: its state, and what each request does.

Requests come on the server's threads, and a label is stored there at once. The computing is `workers.py`'s, so a
label waits for no fit, no learning and no save.
"""

import base64
import threading
from dataclasses import replace
from typing import Any

import numpy as np

from snapjax.app.colours import GREY
from snapjax.app.page.colouring import Colouring
from snapjax.app.page.draft import STANDARD_CLASSES, Draft, Drafts
from snapjax.app.page.editor import Editor
from snapjax.app.page.history import History
from snapjax.app.page.job import Job
from snapjax.app.page.layers import Layer, Layers
from snapjax.app.page.placed import Placed
from snapjax.app.page.preview import Preview
from snapjax.app.page.saves import Saves
from snapjax.errors import SnapjaxError
from snapjax.io import UNKNOWN
from snapjax.io.classes import ASPRS
from snapjax.labelling.head import Head
from snapjax.survey import place_labels

LONGEST_WAIT = 20
"""Seconds. A page that waits for news is answered after this, before anything on the way gives up on it."""

Answer = dict[str, Any]


class Session:
    def __init__(self, job: Job) -> None:
        self.job, self._frame = job, job.survey.frame
        drafts = Drafts(job.labels, job.survey, job.classes, job.taught)
        self._history = History(drafts, STANDARD_CLASSES if job.has_network and not job.taught else [])
        self._editor = Editor(job.survey, drafts, self._history, job.check_classes)
        job.check_classes(self.draft)
        # Labels of another scan are refused now. A stroke's first point tells as much as all of it.
        firsts = tuple(each._replace(xyz=each.xyz[:1]) for each in self.draft.edits.strokes)
        place_labels(
            job.survey, replace(self.draft, edits=replace(self.draft.edits, strokes=firsts)).labels(), to_fit=False
        )
        self.layers, self.saves = Layers(job.survey), Saves(job)
        self.preview: Preview | None = None
        self.colouring = Colouring()
        self.work: Answer | None = {"title": "Starting", "percent": 0}
        self.news = threading.Condition()
        """Guards the state, and wakes the pages and the workers that wait for it to change."""
        self.wanted, self.coloured = 1, 0
        """The first counts the changes that bear on the colours, and the second how many of them are shown."""
        self._version = 0
        self._notice: Answer = {"number": 0, "text": "", "kind": ""}
        self._offered: list[int] = []

    @property
    def draft(self) -> Draft:
        return self._history.draft

    def placed(self) -> Placed:
        with self.news:
            return Placed(self.draft, self._editor.clicked_points(self.draft), self._frame)

    def announce(self, *, recolour: bool = False) -> None:
        with self.news:
            self._version += 1
            self.wanted += recolour
            self.news.notify_all()

    def tell(self, text: str, kind: str = "") -> None:
        """Show a message in the page. `kind` may be "error" or "table"."""
        with self.news:
            self._notice = {"number": self._notice["number"] + 1, "text": text, "kind": kind}
            self.announce()

    def refresh(self) -> None:
        """Take in labels that an editor or a second run has stored."""
        with self.news:
            if self._history.refresh():
                self.announce(recolour=True)
                self.tell(
                    f"{self.job.labels} was changed by another program. Its labels are shown, and undo starts here."
                )

    def state(self, after: int) -> Answer:
        with self.news:
            self.news.wait_for(lambda: self._version > after, LONGEST_WAIT)
            draft, colouring, job = self.draft, self.colouring, self.job
            undos, redos, head = self._history.undos, self._history.redos, colouring.head

            def counted(described: Answer) -> Answer:
                share = colouring.shares.get(described["id"])
                return described | {"points": None if share is None else round(share * job.survey.count)}

            return {
                "version": self._version,
                "revision": draft.digest,
                "title": job.title,
                "labels": str(job.labels),
                "out": str(job.out),
                "outName": job.out.name,
                "scene": self.layers.scene,
                "layers": [self.layers.describe(layer) for layer in self.layers.shown],
                "work": self.work,
                "busy": self.coloured != self.wanted,
                "notice": self._notice,
                "saved": self.saves.state(draft),
                "undo": undos[-1].title if undos else None,
                "redo": redos[-1].title if redos else None,
                "canSuggest": self.preview is not None,
                "advice": self._advice(),
                "keep": draft.edits.keep,
                "untaught": job.describe_untaught(draft, head.taught) if head else "",
                "usualNames": [name for code, name in ASPRS.items() if code and code not in draft.by_code],
                "classes": [counted(each._asdict()) for each in draft.edits.classes],
                "others": [counted(each) for each in colouring.others if each["code"] not in draft.by_code],
            }

    def labels(self) -> list[Answer]:
        """The clicks and the strokes, the newest first."""
        draft, centre = self.draft, self.layers.centre
        positions = (self._frame.to_metres(draft.xyz) - centre).tolist()
        listed: list[tuple[float, Answer]] = []
        for row, (place, position, code) in enumerate(
            zip(draft.xyz.tolist(), positions, draft.codes.tolist(), strict=True)
        ):
            kind = {"name": "", "colour": GREY} if code == UNKNOWN else draft.by_code[code]._asdict()
            listed.append((row, kind | {"place": place, "position": position}))
        for stroke in draft.edits.strokes:
            sample = self._frame.to_metres(stroke.xyz[:200]) - centre
            where = {"position": sample.mean(axis=0).tolist(), "across": float(np.linalg.norm(np.ptp(sample, axis=0)))}
            kind = draft.by_id[stroke.class_id]._asdict()
            listed.append((stroke.after - 0.5, kind | where | {"stroke": stroke.file, "points": len(stroke.xyz)}))
        return [label for _, label in sorted(listed, key=lambda pair: pair[0])][::-1]

    def act(self, action: str, details: Answer) -> Answer:
        """Do what the page asks. A change to the labels is on disk when this returns."""
        answer: Answer = {}
        match action, details:
            case "suggest", {"hidden": list(hidden)}:
                answer = self._suggest(hidden)
            case "detail", {"centre": None | [int() | float(), int() | float()] as centre} if self.layers.is_thinned:
                self._show_detail(None if centre is None else self.layers.read_detail(np.array(centre)))
            case _:
                with self.news:
                    self.refresh()
                    before = self.draft
                    answer = self._edit(action, details)
                    self.announce(recolour=self.draft is not before)
        return answer | {"version": self._version}

    def _edit(self, action: str, details: Answer) -> Answer:
        editor = self._editor
        match action, details:
            case "add-class", {"name": str(text)}:
                return editor.add_class(text)._asdict()
            case "change-class", {"name": str(name), "to": {"name": str(text), "colour": str(colour), "key": str(key)}}:
                return editor.change_class(editor.find_class(name), text, colour, key)._asdict()
            case "delete-class", {"name": str(name)}:
                editor.delete_class(editor.find_class(name))
            case "click", {"layer": int(id), "point": int(point), "name": str(name)} if point in range(
                len(self.layers.find(id).xyz)
            ):
                answered = self._address(self.layers.find(id), point) if details.get("isAnswer") else None
                editor.click(self.layers.find(id).xyz[point], editor.find_class(name) if name else None, answered)
            case "click", {"place": [_, _, _] as place, "name": str(name)}:
                editor.click(editor.point_of(np.array(place)), editor.find_class(name))
            case "stroke", {"layers": list(layers), "name": str(name)}:
                editor.stroke(self.layers.chosen_points(dict(map(self._chosen, layers))), editor.find_class(name))
            case "delete", {"place": [_, _, _] as place}:
                editor.delete_click(np.array(place))
            case "delete", {"stroke": str(file)}:
                editor.delete_stroke(file)
            case "keep", {"keep": bool(keep)}:
                editor.set_keep(keep)
            case "undo" | "redo", _:
                step = self._history.undo() if action == "undo" else self._history.redo()
                return {"title": step.title, "answered": step.answered} if step else {}
            case "save", _:
                self.saves.begin()
            case _:
                raise SnapjaxError("snapjax does not know this action or point. Reload the page")
        return {}

    def _chosen(self, given: Answer) -> tuple[Layer, np.ndarray]:
        """A layer, and which of its points are chosen: they come as a bit each, in base 64."""
        layer, bits = self.layers.find(given["id"]), np.frombuffer(base64.b64decode(given["bits"]), np.uint8)
        return layer, np.unpackbits(bits, count=len(layer.xyz)).astype(bool)

    def _address(self, layer: Layer, point: int) -> Answer:
        return {"layer": layer.id, "point": point, "position": (layer.xyz[point] - self.layers.centre).tolist()}

    def _show_detail(self, layer: Layer | None) -> None:
        with self.news:
            self.layers.set_detail(layer)
            self.announce(recolour=layer is not None)

    def _suggest(self, hidden: list[int]) -> Answer:
        with self.news:
            self.news.wait_for(lambda: self.coloured == self.wanted)
            preview, colouring, placed, overview = self.preview, self.colouring, self.placed(), self.layers.overview
        if preview is None:
            raise SnapjaxError("There is nothing to suggest from yet")
        is_open = placed.codes_on(overview.spots) == UNKNOWN
        if overview in colouring.predictions:
            is_open &= ~np.isin(colouring.predictions[overview][0], hidden)
        # A place that was offered and passed over is not offered again in this sitting.
        point = preview.suggest(colouring.head, np.concatenate([placed.sample(), overview.xyz[self._offered]]), is_open)
        if point is None:
            raise SnapjaxError("There is no place left to ask about, among the classes that are shown")
        self._offered.append(point)
        return self._address(overview, point)

    def _advice(self) -> str:
        if head := self.colouring.head:
            return head.quality.describe() if isinstance(head, Head) else ""
        return "Label points of two classes, and the whole scan takes their colours." if self.preview else ""
