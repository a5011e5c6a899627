import json

import numpy as np
import pytest

from snapjax.errors import SnapjaxError
from snapjax.io import ClassTable
from snapjax.survey import Survey, place_labels

XYZ = np.column_stack([np.arange(6.0), np.zeros(6), np.zeros(6)])
INDEX = {
    "format": 1,
    "classes": [
        {"id": 0, "code": 64, "name": "van", "colour": "#112233", "key": "1"},
        {"id": 1, "code": 65, "name": "bus", "colour": "#445566", "key": "2"},
        {"id": 2, "code": 9, "name": "water", "colour": "#0000ff", "key": ""},
    ],
    "strokes": [{"file": "a.npy", "class_id": 0, "after": 0}, {"file": "b.npy", "class_id": 1, "after": 0}],
    "keep": True,
}


@pytest.fixture
def clicks(tmp_path):
    """Format 1, as it is on disk."""
    (folder := tmp_path / "clicks.csv.edits").mkdir()
    (folder / "edits.json").write_text(json.dumps(INDEX))
    np.save(folder / "a.npy", XYZ[:4])
    np.save(folder / "b.npy", XYZ[2:5])
    (tmp_path / "clicks.csv").write_text("x,y,z,class\n3.1,0,0,ground\n")
    return tmp_path / "clicks.csv"


def test_a_later_stroke_overrules_an_earlier_one_and_a_click_both(clicks, tmp_path):
    placed = place_labels(Survey(XYZ), clicks)
    assert dict(zip(placed.xyz[:, 0], placed.codes, strict=True)) == {0: 64, 1: 64, 2: 65, 3: 2, 4: 65}
    assert placed.listed == (9, 64, 65)
    assert placed.teaches.all()
    placed.table.write(tmp_path / "table.csv")
    assert ClassTable.read(tmp_path / "table.csv").colours == {64: "#112233", 65: "#445566", 9: "#0000ff"}


def test_a_given_table_decides_the_codes(clicks):
    placed = place_labels(Survey(XYZ), clicks, ClassTable({64: "pole", 80: "bus"}))
    assert [placed.table.name(code) for code in placed.codes] == ["van", "van", "bus", "ground", "bus"]
    assert placed.codes.tolist() == [65, 65, 80, 2, 80]


def test_a_damaged_stroke_is_named(clicks):
    (clicks.parent / "clicks.csv.edits" / "b.npy").write_bytes(b"")
    with pytest.raises(SnapjaxError, match=r"clicks\.csv\.edits: is damaged"):
        place_labels(Survey(XYZ), clicks)
