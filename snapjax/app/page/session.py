"""One sitting at the page: its state, and what each action does.

Requests come on the server's threads, and a click is saved there at once. All computing happens in `work`, on the
thread that chose the device, so a burst of clicks waits for no fit and shares the next one.
"""

import logging
import queue
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from jaxtyping import Float64
from threadpoolctl import threadpool_limits

from snapjax.app.colours import GREY
from snapjax.app.page.click_file import ClickFile
from snapjax.app.page.display import Display
from snapjax.app.page.job import Job
from snapjax.app.page.legend import Entry, Legend
from snapjax.app.page.preview import Preview
from snapjax.errors import SnapjaxError
from snapjax.io import UNKNOWN
from snapjax.io.classes import ASPRS
from snapjax.labelling.head import Head
from snapjax.progress import Progress
from snapjax.survey import place_labels

log = logging.getLogger(__name__)

LONGEST_WAIT = 20
"""Seconds. A page that waits for news is answered after this, before anything on the way gives up on it."""

Answer = dict[str, Any]


@dataclass(frozen=True)
class Fit:
    revision: int = -1
    head: Head | None = None
    shares: tuple[float, ...] = ()
    """Of the shown points, by legend row."""
    quality: str = ""


class Session:
    def __init__(self, job: Job, progress: Progress) -> None:
        self._job, self._terminal, self._frame = job, progress, job.survey.frame
        self._file = ClickFile(job.labels, job.survey, job.classes)
        job.check_classes(self._file.labels)
        placed = place_labels(job.survey, self._file.labels, to_fit=False)
        self._display = Display(job.survey, self._frame.to_metres(placed.xyz))
        self.arrays: dict[str, np.ndarray] = dict(self._display.arrays)
        self._legend, self._fit = Legend(), Fit()
        self._preview: Preview | None = None
        self._offered: list[int] = []
        self._work: Answer | None = {"title": "Starting"}
        self._tasks: queue.SimpleQueue[tuple[Callable[[], Answer], Future[Answer]]] = queue.SimpleQueue()
        self._news = threading.Condition()
        """Guards the state, and wakes the pages that wait for its next version."""
        self._version = self._revision = 0
        self._clicks_changed()

    def work(self) -> None:
        """Learn if need be, then follow the clicks until interrupted."""
        model = self._job.learned(self._reporting("Learning from the scan"))
        self._preview = Preview(self._job.survey, model, self._display, self._reporting("Computing features"))
        self.arrays["features"] = self._preview.feature_colours()
        import_module("sklearn.svm")  # or the first fit would wait a second for it
        self._show_work(None)
        with suppress(KeyboardInterrupt):
            while True:
                # On Windows, Ctrl+C does not end a wait that has no limit.
                with suppress(queue.Empty):
                    task, result = self._tasks.get(timeout=0.5)
                    try:
                        self._refit()
                        result.set_result(task())
                    except (SnapjaxError, OSError) as error:
                        log.warning("%s", error)
                        result.set_exception(error)

    def state(self, after: int) -> Answer:
        with self._news:
            self._news.wait_for(lambda: self._version > after, LONGEST_WAIT)
            clicked = [self._rows.get(code) for code in self._file.codes.tolist()]
            fit, counts = self._fit, Counter(clicked)
            shares = dict(enumerate(fit.shares))
            classes = [
                {"name": name, "colour": colour, "clicks": counts[row], "share": shares.get(row)}
                for row, (name, colour, _) in enumerate(self._legend.entries)
            ]
            shown = [{"name": "", "colour": GREY} if row is None else classes[row] for row in clicked]
            return {
                "version": self._version,
                "title": self._job.title,
                "labels": str(self._job.labels),
                "out": str(self._job.out),
                "scene": self._display.scene,
                "work": self._work,
                "busy": fit.revision != self._revision,
                "arrays": list(self.arrays),
                "prediction": fit.revision if fit.head else 0,
                "canUndo": self._file.can_undo,
                "advice": self._advice(),
                "untaught": self._job.describe_untaught(self._file.labels),
                "usualNames": list(ASPRS.values())[2:],
                "classes": classes,
                "clicks": [
                    {"point": point, "place": place, "name": kind["name"], "colour": kind["colour"]}
                    for point, place, kind in zip(self._points.tolist(), self._file.xyz.tolist(), shown, strict=True)
                ],
            }

    def act(self, action: str, details: Answer) -> Answer:
        """Do what the page asks. A change to the clicks is on disk when this returns."""
        return self._do(action, details) | {"version": self._version}

    def _do(self, action: str, details: Answer) -> Answer:
        match action, details:
            case "suggest", _:
                return self._queue(self._suggest).result()
            case "save", {"keep": bool(keep)}:
                return self._queue(lambda: self._save(keep)).result()
        with self._news:
            try:
                return self._edit(action, details)
            finally:
                self._clicks_changed()

    def _edit(self, action: str, details: Answer) -> Answer:
        points, entries = range(len(self._display.xyz)), self._legend.entries
        written = {entry.name: entry.written for entry in entries} | {"": ""}
        match action, details:
            case "class", {"name": str(text)}:
                return {"name": entries[self._legend.add(*self._file.name_of(text))].name}
            case "rename", {"row": int(row), "name": str(text)} if row in range(len(entries)):
                return {"name": entries[self._rename(row, text)].name}
            case "click", {"point": int(point), "name": str(name)} if point in points and name in written:
                place = self._frame.to_file(self._display.xyz[[point]])[0]
                self._file.change(self._clicks_on(point), (place, written[name]))
            case "delete", {"point": int(point)} if point in points:
                self._file.change(self._clicks_on(point))
            case "undo", _:
                self._file.undo()
            case _:
                raise SnapjaxError("snapjax does not know this action, point or class. Reload the page")
        return {}

    def _rename(self, row: int, text: str) -> int:
        """The row that has this class's clicks afterwards. It is another if the new name is already in the legend."""
        old = self._legend.entries[row]
        new = Entry.of(*self._file.name_of(text, instead_of=old.name), old.colour)
        self._file.rename(old.name, new.name, new.written, on_undo=lambda: self._legend.put(row, old))
        return self._legend.put(row, new)

    def _clicks_on(self, point: int) -> Float64[np.ndarray, "clicks 3"]:
        return self._file.xyz[self._points == self._display.locate(self._display.xyz[[point]])]

    def _clicks_changed(self) -> None:
        self._points = self._display.locate(self._frame.to_metres(self._file.xyz))
        self._rows = self._legend.rows(self._file.labels.table, self._file.codes)
        self._revision += 1
        self._announce()
        self._queue(dict)

    def _queue(self, task: Callable[[], Answer]) -> Future[Answer]:
        """Each task runs after a fit on the latest clicks."""
        self._tasks.put((task, result := Future[Answer]()))
        return result

    def _refit(self) -> None:
        with self._news:
            revision, table, known = self._revision, self._file.labels.table, self._file.codes != UNKNOWN
            points, first = np.unique(self._points[known], return_index=True)
            codes, rows = self._file.codes[known][first], self._rows
        if revision == self._fit.revision:
            return
        if self._preview is None or len(set(codes.tolist())) < 2:
            self._fit = Fit(revision)
            return self._announce()
        # The products are small, and BLAS's threads spin for seconds while the browser has one of their cores.
        with threadpool_limits(1, "blas"):
            head = self._preview.fit(points, codes)
            classes, confidence = self._preview.classify(head)
        classes[points], confidence[points] = codes, 1
        row_of = np.zeros(max(rows) + 1, np.uint8)
        row_of[list(rows)] = list(rows.values())
        self.arrays["prediction"] = both = np.stack([row_of[classes], (255 * confidence + 0.5).astype(np.uint8)])
        shares = np.bincount(both[0], minlength=len(self._legend.entries)) / len(classes)
        self._fit = Fit(revision, head, tuple(shares.tolist()), head.quality.describe(table.names))
        self._announce()

    def _suggest(self) -> Answer:
        assert self._preview is not None
        # A place that was offered and passed over is not offered again in this sitting.
        asked = np.concatenate([self._frame.to_metres(self._file.xyz), self._display.xyz[self._offered]])
        with threadpool_limits(1, "blas"):
            found = self._display.locate(self._preview.suggest(self._fit.head, asked)).tolist()
        if not found:
            raise SnapjaxError("There is no place left to ask about")
        self._offered += found
        return {"point": found[0]}

    def _save(self, keep_untaught: bool) -> Answer:
        try:
            if self._fit.head is None:
                raise SnapjaxError("Click points of at least two classes first")
            self._show_work({"title": "Saving"})
            message = self._job.save(self._file.labels, keep_untaught, self._reporting("Saving"))
        finally:
            self._show_work(None)
        log.info("%s", message)
        return {"message": message}

    def _advice(self) -> str:
        if len(self._legend.entries) < 2:
            return "Add the classes that you want, two at least. Then choose each in turn and click its points."
        if len(self._file.labels.codes) < 2:
            return "Click a point of two classes, and the whole scan takes their colours."
        return self._fit.quality

    def _reporting(self, title: str) -> Progress:
        def report(stage: str, done: int, total: int) -> None:
            self._terminal(stage, done, total)
            self._show_work({"title": title, "stage": stage, "percent": 100 * done // max(total, 1)})

        return report

    def _show_work(self, work: Answer | None) -> None:
        if work != self._work:
            self._work = work
            self._announce()

    def _announce(self) -> None:
        with self._news:
            self._version += 1
            self._news.notify_all()
