"""What each action does to the click file and to the edits beside it."""

from pathlib import Path

import numpy as np
import pytest

from snapjax.app.page.draft import Drafts
from snapjax.app.page.editor import Editor
from snapjax.app.page.history import History
from snapjax.errors import SnapjaxError
from snapjax.survey import Survey, place_labels

OWN = "x,y,z,class,remark\n1,2,3,ground,first\n4,5,6,70,second\n"
XYZ = np.array([[1.0, 2, 3], [4, 5, 6], [7, 8, 9], [1, 1, 1]])


class Opened:
    def __init__(self, folder, text=None, classes=None):
        self.path, self.survey = folder / "clicks.csv", Survey(XYZ).read()
        if text is not None:
            self.path.write_bytes(text.encode())
        drafts = Drafts(self.path, self.survey, classes)
        self.history = History(drafts, [])
        self.editor = Editor(self.survey, drafts, self.history, lambda draft: None)

    @property
    def text(self):
        return self.path.read_bytes().decode()

    def rename(self, old, new):
        listed = self.editor.find_class(old)
        return self.editor.change_class(listed, new, listed.colour, listed.key)

    def placed(self):
        """As `classify` reads them."""
        clicks = place_labels(self.survey, self.path, to_fit=False)
        return {tuple(xyz): clicks.table.name(code) for xyz, code in zip(clicks.xyz, clicks.codes, strict=True)}


@pytest.fixture
def own(tmp_path):
    return Opened(tmp_path, OWN)


def test_undo_brings_back_a_deleted_or_relabelled_row_with_its_remark(own):
    own.editor.delete_click(XYZ[0])
    own.editor.click(XYZ[1], own.editor.find_class("ground"))
    assert own.placed() == {(4, 5, 6): "ground"}
    own.history.undo()
    own.history.undo()
    assert own.text == OWN
    assert own.history.undo() is None


def test_the_users_rows_keep_their_bytes(tmp_path):
    rows = (
        '\ufeffClass;X;Y;Z;Remark\r\n2;1,1;2;3;"by the\r\n\r\ngate"\r\n# checked\r\n6;4;5;6;a 5" pipe\r\n2;7;8;9;\r\n'
    )
    opened = Opened(tmp_path, rows)
    opened.editor.click(XYZ[3], opened.editor.add_class("haie; taillée"))
    assert opened.text.startswith(rows)
    opened.editor.delete_class(opened.editor.find_class("building"))
    opened.editor.click(XYZ[0], None)
    assert opened.text.startswith("\ufeffClass;X;Y;Z;Remark\r\n# checked\r\n2;7;8;9;\r\n")
    assert opened.placed() == {(7, 8, 9): "ground", (1, 1, 1): "haie; taillée"}


def test_undo_never_takes_back_an_edit_made_elsewhere(own):
    own.editor.click(XYZ[3], own.editor.find_class("ground"))
    own.path.write_bytes(edited := own.path.read_bytes() + b"7,8,9,water,\n")
    assert own.history.refresh()
    assert own.history.undo() is None
    assert own.path.read_bytes() == edited
    assert own.editor.find_class("water").key == "3"


def test_the_last_word_on_a_point_counts_in_classify_too(own):
    car, ground = own.editor.add_class("car"), own.editor.find_class("ground")
    own.editor.stroke(XYZ[:3], car)
    own.editor.stroke(XYZ[2:], ground)
    own.editor.click(XYZ[1], ground)
    assert own.placed() == {(1, 2, 3): "car", (4, 5, 6): "ground", (7, 8, 9): "ground", (1, 1, 1): "ground"}
    for _ in range(3):
        own.history.undo()
    assert own.placed() == {(1, 2, 3): "ground", (4, 5, 6): "class 70"}
    assert not list(own.path.parent.rglob("*.npy"))
    own.history.redo()
    assert set(own.placed().values()) == {"car"}


def test_a_class_keeps_its_code_when_another_is_added(own):
    van = own.editor.add_class("van")
    own.editor.click(XYZ[2], van)
    own.editor.click(XYZ[3], own.editor.add_class("bus"))
    assert place_labels(own.survey, own.path).table.code("van") == van.code == 64
    assert own.editor.add_class("VAN") == own.editor.add_class("64") == van


@pytest.mark.parametrize("steps", range(4))
def test_a_change_to_both_files_is_whole_wherever_the_program_dies(own, tmp_path, monkeypatch, steps):
    own.editor.stroke(XYZ[2:], own.editor.find_class("ground"))
    replace, calls = Path.replace, iter(range(99))

    def die_after_some_renames(self, target):
        if next(calls) >= steps:
            raise KeyboardInterrupt
        return replace(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", die_after_some_renames)
        patch.setattr(Path, "unlink", lambda *_, **__: None)
        try:
            own.rename("ground", "soil")
        except KeyboardInterrupt:
            assert steps < 3
    again, name = Opened(tmp_path), "soil" if steps >= 2 else "ground"
    assert (
        set(again.placed().values()) == {each.name for each in again.history.draft.edits.classes} == {name, "class 70"}
    )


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
    opened = Opened(tmp_path, rows.format(old))
    assert opened.rename(old.strip('"'), "=a, b").name == "=a, b"
    assert opened.text == rows.format('"\'=a, b"')
    opened.history.undo()
    assert opened.text == rows.format(old)


def test_a_name_from_the_class_table_is_not_renamed(tmp_path):
    (table := tmp_path / "table.csv").write_text("70,grund\n")
    with pytest.raises(SnapjaxError, match="class 70 in the class table"):
        Opened(tmp_path, OWN, table).rename("grund", "sol")


def test_a_class_may_be_respelled_or_join_another(own):
    own.editor.stroke(XYZ[2:], own.editor.find_class("class 70"))
    assert own.rename("ground", "Ground")[1:3] == (2, "Ground")
    joined = own.rename("class 70", "ground")
    assert own.history.draft.edits.classes == (joined,)
    assert list(own.placed().values()) == ["Ground"] * 4
