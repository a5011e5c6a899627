"""CGAL Classification as a rival, in a process of its own.

CGAL is GPL, and has wheels only up to Python 3.12. To add it, set CGAL_PYTHON to a Python that has `cgal` installed.
"""

import json
import os
import subprocess
import tempfile
import weakref
from pathlib import Path

import numpy as np

from snapjax.errors import SnapjaxError


def cgal_python() -> str | None:
    return os.environ.get("CGAL_PYTHON") or None


class Cgal:
    """`seconds` adds up the time inside CGAL's features, forest and smoothing, and none of passing points to it."""

    def __init__(self, xyz: np.ndarray) -> None:
        with tempfile.TemporaryDirectory() as folder:
            np.savetxt(file := Path(folder, "points.xyz"), xyz - xyz.min(axis=0), fmt="%.4f")
            command = [str(cgal_python()), "-I", str(Path(__file__).with_name("cgal_script.py")), str(file)]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            weakref.finalize(self, self._process.communicate)
            self.seconds = 0.0
            self._answer()

    def classify(self, rows: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """A code for every point, from the codes of the points at `rows`."""
        classes, numbers = np.unique(codes, return_inverse=True)
        print(json.dumps([rows.tolist(), numbers.tolist()]), file=self._process.stdin, flush=True)
        return classes[self._answer()]

    def _answer(self) -> list[int]:
        if not (line := self._process.stdout and self._process.stdout.readline()):
            raise SnapjaxError(f"CGAL did not answer. Has {cgal_python()} the package cgal?")
        seconds, found = json.loads(line)
        self.seconds += seconds
        return found
