"""The user's own folder for what snapjax keeps between runs and can do without."""

import os
from pathlib import Path


def cache_folder(name: str) -> Path:
    """It is made if need be. Raises OSError or RuntimeError if there is no home to write in."""
    caches = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or Path.home() / ".cache"
    (folder := Path(caches, "snapjax", name)).mkdir(parents=True, exist_ok=True)
    return folder
