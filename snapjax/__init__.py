"""Classify a LiDAR scan with no clicks, or from a few. docs/python.md shows each of these names in use."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from snapjax.errors import SnapjaxError

if TYPE_CHECKING:
    from snapjax.io import ReadOptions
    from snapjax.jobs.classify import classify
    from snapjax.jobs.evaluate import evaluate
    from snapjax.jobs.info import info
    from snapjax.jobs.terrain import terrain
    from snapjax.learning import learn
    from snapjax.model import Model, load, pretrained_model
    from snapjax.points import Points
    from snapjax.survey import Rules, Survey

__version__ = "0.1.0"

# JAX would take three quarters of a GPU when it starts, and leave no room for a second process or dask worker.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

__all__ = [
    "Model", "Points", "ReadOptions", "Rules", "SnapjaxError", "Survey",
    "classify", "evaluate", "info", "learn", "load", "pretrained_model", "terrain",
]  # fmt: skip

_HOMES = {
    "Model": "model", "Points": "points", "ReadOptions": "io", "Rules": "survey", "Survey": "survey",
    "learn": "learning", "load": "model",
    "pretrained_model": "model",
    "classify": "jobs.classify", "evaluate": "jobs.evaluate", "info": "jobs.info", "terrain": "jobs.terrain",
}  # fmt: skip


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]


def __getattr__(name: str) -> Any:
    """Import on first use, so that `snapjax --help` does not wait for JAX."""
    if name in _HOMES:
        return getattr(import_module(f"snapjax.{_HOMES[name]}"), name)
    if name in ("datasets", "devices", "geometry", "io", "nn"):
        return import_module(f"snapjax.{name}")
    raise AttributeError(f"module 'snapjax' has no attribute {name!r}")
