"""The labelled scenes that experiments run on."""

from pathlib import Path

import numpy as np

from experiments.entry import Run
from snapjax.datasets.labelled import LabelledScan
from snapjax.datasets.street import simulated_street
from snapjax.errors import SnapjaxError
from snapjax.io import ClassTable, open_scan, table_path


def labelled_scene(run: Run, name: str) -> LabelledScan:
    """The file `scenes/NAME` of the data folder, whose class field is the truth. For `smoke`, the simulated street."""
    if run.budget == "smoke":
        return simulated_street(5000)
    if run.data is None:
        raise SnapjaxError(f"This budget needs --data, a folder that holds scenes/{name}")
    return read_labelled(run.data / "scenes" / name)


def read_labelled(path: Path) -> LabelledScan:
    scan = open_scan(path)
    cloud = scan.read()
    if cloud.classes is None:
        raise SnapjaxError(f"{scan.path}: has no classes")
    classes = cloud.classes[cloud.usable].astype(np.uint8)
    table = ClassTable.read(table_path(path)) if table_path(path).is_file() else ClassTable()
    names = {code: table.name(code) for code in np.flatnonzero(np.bincount(classes)).tolist() if code}
    return LabelledScan(cloud.points(scan.frame), classes, names)
