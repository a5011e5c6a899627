import numpy as np
import pytest

from snapjax.app.page.click_file import ClickFile
from snapjax.app.page.legend import Entry, Legend
from snapjax.errors import SnapjaxError
from snapjax.survey import Survey

OWN = b"x,y,z,class,remark\n1,2,3,ground,first\n4,5,6,70,second\n"
NOTHING = np.zeros((0, 3))


@pytest.fixture
def clicks(tmp_path):
    (tmp_path / "clicks.csv").write_bytes(OWN)
    return ClickFile(tmp_path / "clicks.csv", Survey(np.eye(3)).read(), None)


def test_undo_brings_back_a_deleted_or_relabelled_row_with_its_remark(clicks):
    clicks.change(clicks.xyz[:1])
    clicks.change(clicks.xyz[:1], (clicks.xyz[0], "building"))
    assert clicks.codes.tolist() == [6]
    clicks.undo()
    clicks.undo()
    assert clicks.path.read_bytes() == OWN
    assert not clicks.can_undo


def test_undo_never_takes_back_an_edit_made_elsewhere(clicks):
    clicks.change(NOTHING, (np.ones(3), "ground"))
    clicks.path.write_bytes(edited := clicks.path.read_bytes() + b"7,8,9,water,\n")
    with pytest.raises(SnapjaxError, match="changed by another program"):
        clicks.undo()
    assert clicks.path.read_bytes() == edited
    assert clicks.codes.tolist() == [2, 70, 2, 9]


def test_a_change_that_fails_half_way_leaves_the_file_as_it_was(clicks):
    with pytest.raises(SnapjaxError, match="whole number"):
        clicks.change(clicks.xyz[:1], (np.ones(3), "2.5"))
    assert clicks.path.read_bytes() == OWN


def test_the_scan_itself_is_no_click_file(tmp_path):
    (tmp_path / "scan.csv").write_bytes(OWN)
    with pytest.raises(SnapjaxError, match="is an input"):
        ClickFile(tmp_path / "scan.csv", Survey(tmp_path / "scan.csv").read(), None)


def test_a_class_keeps_its_row_and_colour_when_a_new_name_shifts_its_code(clicks):
    legend = Legend()
    clicks.change(NOTHING, (np.ones(3), "van"))
    before = legend.rows(clicks.labels.table, clicks.codes)
    clicks.change(NOTHING, (np.zeros(3), "bus"))
    after = legend.rows(clicks.labels.table, clicks.codes)
    assert after[65] == before[64] != after[64]
    assert [entry.written for entry in legend.entries] == ["ground", "70", "van", "bus"]
    assert len({entry.colour for entry in legend.entries}) == 4


def opened(folder, text, classes=None):
    (folder / "clicks.csv").write_bytes(text.encode())
    return ClickFile(folder / "clicks.csv", Survey(np.eye(3)).read(), classes)


def rename(clicks, old, new):
    clicks.rename(old, new, new, on_undo=list)


@pytest.mark.parametrize(
    ("rows", "old"),
    [
        ("x,y,z,class,remark\n1,2,3,{0},grund\n4,5,6,,\n7,8,9,grunds,\n1,2,3,{0}", "grund"),
        ("\ufeffTitle\r\nClass;X;Y;Z\r\n# grund\r\n{0};1,5;2;3\r\n\r\n70;4;5;6\r\n", "Grund"),
        ('note,x,y,z,class\n"forêt, ""grund""\n\nover lines",1,2,3, {0}\n,4,5,6,2\n', '"grund"'),
        ("x\ty\tz\tnote\tclass\r1\t2\t3\t\t{0}\r4\t5\t6\t\tcar\r", "grund"),
        ("x|y|z|class\n1|2|3|{0}\n4|5|6|car\n", "grund"),
        ("x y z class\n  1  2\t3 {0}\n4 5 6 car\n", "bare grund"),
        ("class x y z\n{0} 1 2 3\ncar 4 5 6\n", "grund"),
    ],
)
def test_renaming_changes_the_class_cells_and_no_other_byte(tmp_path, rows, old):
    clicks = opened(tmp_path, rows.format(old))
    rename(clicks, old.strip('"'), "=a, b")
    assert clicks.path.read_bytes() == rows.format('"\'=a, b"').encode()
    assert clicks.labels.table.name(clicks.codes[0]) == "=a, b"
    clicks.undo()
    assert clicks.path.read_bytes() == rows.format(old).encode()


def test_renaming_follows_rows_that_another_program_moved(clicks):
    clicks.path.write_bytes(moved := OWN.replace(b"remark\n", b"remark\n7,8,9,water,\n"))
    rename(clicks, "class 70", "car")
    assert clicks.path.read_bytes() == moved.replace(b",70,", b",car,")


def test_a_name_that_would_spoil_other_rows_never_reaches_the_file(tmp_path):
    """A class of `classification` 0 is no label, so the file would become a cloud without that row."""
    clicks = opened(tmp_path, text := "x,y,z,classification\n1,2,3,grund\n4,5,6,car\n")
    written = clicks.path.stat().st_ino
    with pytest.raises(SnapjaxError, match="would not read back"):
        clicks.rename("grund", "never classified", "0", on_undo=list)
    assert (clicks.path.read_text(), clicks.path.stat().st_ino, clicks.can_undo) == (text, written, False)


def test_a_name_from_the_class_table_is_not_renamed(tmp_path):
    (table := tmp_path / "table.csv").write_text("70,grund\n")
    with pytest.raises(SnapjaxError, match="class 70 in the class table"):
        rename(opened(tmp_path, OWN.decode(), table), "grund", "sol")


def test_a_class_may_be_respelled_or_take_the_name_of_another(clicks):
    assert clicks.name_of("Ground") == ("ground", 2)
    assert clicks.name_of("Ground", instead_of="ground") == ("Ground", 2)
    legend = Legend()
    legend.rows(clicks.labels.table, clicks.codes)
    assert legend.put(0, Entry.of("Ground", 2, "#000000")) == legend.put(1, Entry.of("ground", 2, "#ffffff")) == 0
    assert [entry.name for entry in legend.entries] == ["Ground", "class 70"]
