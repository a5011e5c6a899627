"""Whether the classified file is that of the present draft. The record outlasts the program, however that ends."""

import json
from contextlib import suppress

from snapjax.app.page.draft import Draft
from snapjax.app.page.job import Job
from snapjax.errors import SnapjaxError
from snapjax.io import atomic_write
from snapjax.survey.edits import edits_folder


class Saves:
    def __init__(self, job: Job) -> None:
        self._job, self._path = job, edits_folder(job.labels) / "saved.json"
        self.is_running = False
        self._last = {"state": "never"}
        with suppress(OSError, ValueError):  # a record that is missing or damaged vouches for nothing
            self._last = json.loads(self._path.read_bytes())

    def state(self, draft: Draft) -> str:
        """One of never, saving, interrupted, failed, current and stale."""
        if self.is_running:
            return "saving"
        if self._last.get("out") != self._job.out.name:
            return "never"
        if self._last["state"] != "done":
            return self._last["state"]
        if not self._job.out.exists():
            return "never"
        return "current" if self._last["recipe"] == self._recipe(draft) else "stale"

    def begin(self) -> None:
        self._record(state="interrupted")
        self.is_running = True

    def end(self, saved: Draft | None) -> None:
        """With None, the save has failed."""
        self.is_running = False
        with suppress(SnapjaxError):  # on a full disk the record stays "interrupted", which is true enough
            self._record(**({"state": "done", "recipe": self._recipe(saved)} if saved else {"state": "failed"}))

    def _recipe(self, draft: Draft) -> str:
        return json.dumps([draft.digest, self._job.rules.key, self._job.survey.count])

    def _record(self, **record: str) -> None:
        self._last = record | {"out": self._job.out.name}
        with atomic_write(self._path) as file:
            file.write(json.dumps(self._last).encode())
