"""Which reader opens which file. Each is imported when it is needed."""

from pathlib import Path

from snapjax.errors import SnapjaxError
from snapjax.io.cloud import Source
from snapjax.io.disk import reading
from snapjax.io.fields import AXES

TEXT = (".txt", ".csv", ".tsv", ".xyz", ".asc", ".pts", ".xyz_label_conf")
READABLE = (".las", ".laz", ".ply", ".pcd", ".e57", ".npy", *TEXT)


def require_content(path: Path) -> None:
    if path.is_dir():
        raise SnapjaxError(f"{path}: is a folder, where a file is needed")
    if path.stat().st_size == 0:
        raise SnapjaxError(f"{path}: is empty")


def open_source(path: Path, columns: str | None = None) -> Source:
    require_content(path)
    match path.suffix.lower():
        case ".las" | ".laz":
            from snapjax.io.las import LasSource

            return LasSource(path)
        case ".ply":
            from snapjax.io.ply import PlySource

            return PlySource(path)
        case ".pcd":
            from snapjax.io.pcd import PcdSource

            return PcdSource(path)
        case ".e57":
            from snapjax.io.e57 import E57Source

            return E57Source(path)
        case ".npy":
            from snapjax.io.npy import NpySource

            return NpySource(path, columns)
        case suffix if suffix in TEXT:
            from snapjax.io.text import TextSource

            return TextSource(path, columns)
    raise SnapjaxError(f"{path}: snapjax does not read this kind of file. It reads {', '.join(READABLE)}")


def is_tile(path: Path, only_text: bool) -> bool:
    """Whether a file in a folder of tiles is one, and not the clicks, class table or notes that lie beside them."""
    if path.suffix.lower() not in (".txt", ".csv"):
        return True
    if path.name.lower().endswith("classes.csv") or path.stem.lower() == "readme":
        return False
    from snapjax.io.text_layout import sniff

    try:
        with reading(path):
            layout = sniff(path)
    except SnapjaxError:
        return only_text  # among text tiles it is a bad tile, and has to be named
    # A tile at the edge of a survey can be as short as a list of clicks, but has more to say of each point.
    is_clicks = layout.roles.keys() == {*AXES, "class"}
    return not layout.short or (only_text and not is_clicks)
