import errno

import numpy as np
import pytest

from snapjax.errors import SnapjaxError
from snapjax.io import UNKNOWN, append_click, read_labels, write_places
from tests.io.samples import text_file

PLACE = (770600.93, 6277548.855, -0.25)


def test_places_go_back_in_as_labels_once_a_class_is_filled(tmp_path):
    path, xyz = tmp_path / "next.csv", np.array([PLACE, (-94.683465399, 31.036734101, 39.081)])
    write_places(path, xyz * 0.3048 / 0.3048)
    assert path.read_text().startswith("x,y,z,class\n770600.93,6277548.855,-0.25,\n")
    path.write_text(path.read_text().replace(",\n", ",ground\n", 1))
    (found,) = read_labels([path]).sets
    assert (found.xyz.tolist(), found.codes.tolist()) == (xyz.tolist(), [2, UNKNOWN])


@pytest.mark.parametrize(
    ("text", "added"),
    [
        ("x,y,z,class\n", "770600.93,6277548.855,-0.25,low wall\n"),
        ("\ufeffTitle\r\nClass;Z;Y;X;note\r\nsol;1,5;2;3;ok", "\r\nlow wall;-0,25;6277548,855;770600,93;\r\n"),
        ("id x y z class\n1 1 2 3 2\n", 'NA 770600.93 6277548.855 -0.25 "low wall"\n'),
        ('x,y,z,class\n"1,5","2,5","3,5",2\n', '"770600,93","6277548,855","-0,25",low wall\n'),
    ],
)
def test_a_click_is_added_in_the_files_own_dialect(tmp_path, text, added):
    path = text_file(tmp_path, text, "clicks.csv")
    append_click(path, PLACE, "low wall")
    assert path.read_bytes().decode() == text + added
    labels = read_labels([path])
    assert (tuple(labels.sets[0].xyz[-1]), labels.table.name(labels.sets[0].codes[-1])) == (PLACE, "low wall")


@pytest.mark.parametrize("header", [None, "class,x,y,z\n", "x y z class\n"])
@pytest.mark.parametrize(
    "name", ["=1+1", "@sum", "-a", "'=1", "<script>", 'a,"b";c', "# tree", "forêt", "x y z", "1 2 3"]
)
def test_any_name_reads_back_and_is_no_formula(tmp_path, header, name):
    path = tmp_path / "clicks.csv" if header is None else text_file(tmp_path, header, "clicks.csv")
    append_click(path, PLACE, name)
    labels = read_labels([path])
    assert (labels.table.names, labels.sets[0].xyz.tolist()) == ({64: name}, [list(PLACE)])
    assert name[0] not in "=@-" or f"'{name}" in path.read_text(encoding="utf-8")


def test_a_failed_click_leaves_the_file_as_it_was(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = text_file(tmp_path, "x,y,z,class\n1,2,3,2\n", "clicks.csv")
    with pytest.raises(SnapjaxError, match=r"class 2\.5 is not a whole number"):
        append_click(path, PLACE, "2.5")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(SnapjaxError, match="No space left"):
        append_click(path, PLACE, "ground")
    assert path.read_text() == "x,y,z,class\n1,2,3,2\n"


def test_only_a_click_file_is_added_to(tmp_path):
    with pytest.raises(SnapjaxError, match="is not a click file"):
        append_click(text_file(tmp_path, "1 2 3\n"), PLACE, "ground")


def test_a_quoted_name_may_follow_bare_ones_of_two_words(tmp_path):
    path = text_file(tmp_path, "x y z class\n1 2 3 low wall\n", "clicks.txt")
    append_click(path, PLACE, "tall hedge")
    labels = read_labels([path])
    assert [labels.table.name(code) for code in labels.sets[0].codes] == ["low wall", "tall hedge"]
