"""Clouds and labels, in and out. docs/files.md describes every format and rule."""

from snapjax.io.classes import ClassTable, table_path
from snapjax.io.clicks import append_click, write_places
from snapjax.io.cloud import NOISE, Cloud
from snapjax.io.disk import atomic_write, check_writable, reading, writing
from snapjax.io.folders import find_scans
from snapjax.io.frame import UNITS, Crs, Frame
from snapjax.io.labels import UNKNOWN, Labels, LabelSet, read_labels
from snapjax.io.output import check_output, output_name, write_classified
from snapjax.io.scan import ReadOptions, Scan, open_scan, shared_frame

__all__ = [
    "NOISE", "UNITS", "UNKNOWN", "ClassTable", "Cloud", "Crs", "Frame", "LabelSet", "Labels", "ReadOptions", "Scan",
    "append_click", "atomic_write", "check_output", "check_writable", "find_scans", "open_scan", "output_name",
    "read_labels", "reading", "shared_frame", "table_path", "write_classified", "write_places",
    "writing",
]  # fmt: skip
