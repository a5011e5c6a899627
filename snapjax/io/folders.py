"""Finding the scans in a folder, among the files that lie beside them."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from snapjax.errors import SnapjaxError
from snapjax.io.disk import reading
from snapjax.io.fields import AXES
from snapjax.io.scan import READERS
from snapjax.io.text.layout import Layout, sniff

log = logging.getLogger(__name__)

LAS = (".las", ".laz")


def index_of(path: Path) -> Path:
    """Where QGIS keeps its own copy of a LAS or LAZ file that it has opened."""
    return path.with_suffix(".copc.laz")


def find_scans(paths: Iterable[Path | str]) -> list[Path]:
    """The named files, and the scans directly inside the named folders, each once."""
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        with reading(path):
            if not path.exists():
                raise SnapjaxError(f"{path}: no such file or folder")
            for scan in _tiles(path) if path.is_dir() else [path]:
                found.setdefault(scan.resolve(), scan)
    copies = {index_of(path).absolute() for path in found.values() if path.suffix.lower() in LAS}
    return [path for path in found.values() if path.absolute() not in copies]


def _tiles(folder: Path) -> list[Path]:
    files = sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in READERS and not path.is_dir())
    texts = [path for path in files if path.suffix.lower() in (".txt", ".csv")]
    layouts: dict[Path, Layout] = {}
    for path in texts:
        with suppress(SnapjaxError), reading(path):
            layouts[path] = sniff(path)
    long = {
        (path.suffix, layout.dialect.delimiter, *layout.names) for path, layout in layouts.items() if not layout.short
    }

    def is_tile(path: Path) -> bool:
        """A tile at the edge of a survey can be as short as a list of clicks, but has the columns of the others."""
        if path.name.lower().endswith("classes.csv") or path.stem.lower() == "readme":
            return False
        if (layout := layouts.get(path)) is None:
            return texts == files  # among text tiles it is a bad tile, and has to be named
        is_like_long = (path.suffix, layout.dialect.delimiter, *layout.names) in long
        if is_like_long or (texts == files and layout.roles.keys() != {*AXES, "class"}):
            return True
        log.info("%s: is taken for a list of clicks, not for a tile. Name it to include it.", path)
        return False

    if tiles := [path for path in files if path.suffix.lower() not in (".txt", ".csv") or is_tile(path)]:
        return tiles
    raise SnapjaxError(f"{folder}: holds no scan. snapjax reads {', '.join(READERS)}")
