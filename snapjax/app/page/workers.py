"""The computing behind the page, on three threads, so that nothing quick waits for something slow.

The caller's thread, which is the one that Ctrl+C reaches, learns and saves. One more follows the labels with new
colours, so that a burst of clicks shares one fit. A third computes the features of the detail.
"""

import logging
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from importlib import import_module

from snapjax.app.page.colouring import Colouring, colour
from snapjax.app.page.preview import Preview
from snapjax.app.page.session import Session
from snapjax.devices import use_device
from snapjax.errors import SnapjaxError
from snapjax.model import Model
from snapjax.progress import Progress

log = logging.getLogger(__name__)

POLL = 0.5
"""Seconds between looks at the click file. On Windows, too, Ctrl+C does not end a wait that has no limit."""

LEARNING = {"snapshots": (0, 10), "contrast": (10, 45), "cluster": (45, 85), "features": (85, 100)}
"""The percentages of the one progress bar that each stage spans."""
FEATURES, FITTING = {"features": (0, 100)}, {"features": (0, 25)}
WRITING = {"features": (25, 70), "writing": (70, 100), "tiles": (25, 100)}


class Workers:
    def __init__(self, session: Session, terminal: Progress) -> None:
        self._session, self._job, self._terminal = session, session.job, terminal
        self._fault = ""

    def run(self) -> None:
        """Learn if need be, then save when asked to, until interrupted."""
        session, job = self._session, self._job
        for step in (self._recolour, self._embed_detail):
            threading.Thread(target=self._repeat, args=[step], daemon=True).start()
        try:
            if pretrained := job.pretrained():
                self._show(pretrained, self._bar("Classifying", FEATURES))
            progress = self._bar(
                *(("Computing features", FEATURES) if job.learned else ("Learning from the scan", LEARNING))
            )
            self._show(job.learn(progress), progress)
            self._show_work(None)
            with suppress(KeyboardInterrupt):
                while True:
                    # A fit for the colours limits BLAS's threads, which would change the last digits of this one.
                    if self._wait_for(lambda: session.saves.is_running and session.coloured == session.wanted):
                        self._save()
        finally:
            if session.saves.is_running:
                log.warning("Stopped while saving: %s was not written. Your labels are stored.", job.out)

    def _show(self, model: Model, progress: Progress) -> None:
        session = self._session
        preview = Preview(self._job.survey, model, session.layers, session.placed(), progress)
        with session.news:
            session.preview = preview
            session.announce(recolour=True)
            # The classes come first, and on two cores any other work would delay them.
            while session.coloured != session.wanted:
                session.news.wait(POLL)
        import_module("sklearn.svm")  # or the first fit would wait a second for it
        session.layers.overview.show("features", preview.feature_colours())
        session.announce()

    def _save(self) -> None:
        session, saved = self._session, None
        try:
            session.refresh()
            draft = session.draft
            outcome = self._job.save(draft, self._bar("Saving", FITTING), self._bar("Saving", WRITING))
            if failures := list(outcome.failures.values()):
                raise SnapjaxError("\n".join([f"{len(failures)} of the tiles were not written:", *failures]))
            saved, message, kind = draft, outcome.describe(), "table"
        except (SnapjaxError, OSError) as error:
            message, kind = f"The save failed. {error}", "error"
        log.info("%s", message)
        with session.news:
            session.saves.end(saved)
            session.work = None
            session.tell(message, kind)

    def _recolour(self) -> None:
        session = self._session
        if not self._wait_for(lambda: session.coloured != session.wanted):
            return self._look_at_files()
        with session.news:
            wanted, layers, preview, colouring = session.wanted, session.layers.shown, session.preview, Colouring()
        try:
            placed = session.placed()
            colouring = colour(placed, layers, preview, self._job.rules_for(placed.draft))
        finally:
            with session.news:
                for layer in layers:
                    layer.show("prediction", colouring.predictions.get(layer))
                session.colouring, session.coloured = colouring, wanted
                session.announce()

    def _look_at_files(self) -> None:
        """A click file that cannot be read is told of once. It may be only half saved."""
        try:
            self._session.refresh()
            self._fault = ""
        except SnapjaxError as error:
            if str(error) != self._fault:
                self._session.tell(str(error), "error")
            self._fault = str(error)

    def _embed_detail(self) -> None:
        session = self._session

        def is_lacking() -> bool:
            return bool(
                session.preview and session.layers.detail and session.layers.detail is not session.preview.tried
            )

        if self._wait_for(is_lacking) and (preview := session.preview) and (detail := session.layers.detail):
            preview.embed_detail(detail)
            session.announce(recolour=True)

    def _repeat(self, step: Callable[[], None]) -> None:
        with use_device(self._job.device) if self._job.device else nullcontext():
            while True:
                try:
                    step()
                except Exception as error:  # the labels can still be stored and saved
                    log.warning("%s", error, exc_info=not isinstance(error, SnapjaxError))
                    self._session.tell(f"The classes could not be worked out. {error}", "error")

    def _wait_for(self, condition: Callable[[], bool]) -> bool:
        with self._session.news:
            return self._session.news.wait_for(condition, POLL)

    def _bar(self, title: str, spans: dict[str, tuple[int, int]]) -> Progress:
        furthest = min(start for start, _ in spans.values())
        self._show_work({"title": title, "percent": furthest})

        def report(stage: str, done: int, total: int) -> None:
            nonlocal furthest
            self._terminal(stage, done, total)
            start, end = spans.get(stage, (0, 0))
            furthest = max(furthest, start + (end - start) * done // max(total, 1))
            self._show_work({"title": title, "percent": furthest})

        return report

    def _show_work(self, work: dict[str, object] | None) -> None:
        if work != self._session.work:
            self._session.work = work
            self._session.announce()
