import numpy as np
import pytest

from snapjax.errors import SnapjaxError
from snapjax.io import ReadOptions, open_scan
from tests.io.samples import read, text_file

XYZ = [[770600.93, 6277548.85, 23.01], [770601.05, 6277549.32, -3.5]]
ROWS = "770600.93 6277548.85 23.01\n770601.05 6277549.32 -3.5\n"
COMMAS = ROWS.replace(" ", ",")
GERMAN = ROWS.replace(" ", ";").replace(".", ",")

SAME = {
    "spaces": ROWS,
    "aligned with spaces": "  " + ROWS.replace(" ", " \t  "),
    "tabs": ROWS.replace(" ", "\t"),
    "commas": COMMAS,
    "commas and spaces": ROWS.replace(" ", " , "),
    "semicolons": ROWS.replace(" ", ";"),
    "semicolons and decimal commas": "X;Y;Z\n" + GERMAN,
    "decimal commas without a header": GERMAN,
    "spaces and decimal commas": ROWS.replace(".", ","),
    "quoted decimal commas": 'x,y,z\n"770600,93","6277548,85","23,01"\n"770601,05","6277549,32","-3,5"\n',
    "thousands in points": "770.600,93;6.277.548,85;23,01\n770.601,05;6.277.549,32;-3,5\n",
    "thousands in commas": '"770,600.93","6,277,548.85",23.01\n"770,601.05","6,277,549.32",\u22123.5\n',
    "thousands in spaces": "770 600,93;6 277 548,85;23,01\n770 601,05;6 277 549,32;-3,5\n".replace(" ", "\u202f"),
    "exponents": "7.7060093E+05 6.27754885e6 +23.01\n770601.05 6277549.32 -35e-1",
    "CloudCompare": "//X,Y,Z\n2\n" + COMMAS,
    "count line": "2\n" + ROWS,
    "a count line for each station": "1\n" + ROWS.replace("\n", "\n1\n", 1),
    "comments": "# made by 1 2 3\n# x y z\n" + ROWS.replace("\n", "\n# 4 5 6\n"),
    "CRLF": ("x y z\n" + ROWS).replace("\n", "\r\n"),
    "CR": ("x y z\n" + ROWS).replace("\n", "\r"),
    "byte-order mark": "\ufeffx,y,z\n" + COMMAS,
    "byte-order mark without a header": "\ufeff" + COMMAS,
    "blank rows": "\n,,\nx,y,z\n\n" + COMMAS.replace("\n", "\n \n,,\n"),
    "title": "Survey of 4 May 2026, east;;\n\nX;Y;Z\n" + GERMAN,
    "title with numbers": "Job 12 tile 3 of 4\nx y z\n" + ROWS,
    "title without a header": "Main street survey\n" + ROWS,
    "row of units": "x,y,z\nm,m,m\n" + COMMAS,
    "separator hint": "sep=;\nx;y;z\n" + GERMAN,
    "trailing delimiter": "x,y,z,\n" + COMMAS.replace("\n", ",\n"),
    "files joined": "x y z\n" + ROWS.replace("\n", "\nx y z\n", 1),
    "another order": "Z,Northing (m),EASTING\n23.01,6277548.85,770600.93\n-3.5,6277549.32,770601.05\n",
    "an index column": ",x,y,z\n0," + COMMAS.replace("\n", "\n1,", 1),
    "point numbers": "101," + COMMAS.replace("\n", "\n102,", 1),
    "point names": "P1 " + ROWS.replace("\n", "\nP2 ", 1),
}


@pytest.mark.parametrize("form", SAME)
def test_each_way_of_saving_gives_the_same_points(tmp_path, form):
    scan = open_scan(text_file(tmp_path, SAME[form], "cloud.TXT"))
    assert scan.count == 2
    assert scan.read().xyz.tolist() == XYZ


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x y z\n1 2 3\n\n# note\n4 five 6\n", "line 5: y is 'five', which is not a number"),
        ("x y z\n1 two 3\n4 5 6\n", "line 2: y is 'two'"),
        ("1 two 3\n4 5 6\n", "line 1: y is 'two'"),
        ("one 2 3\n4 5 6\n", "line 1: x is 'one'"),
        ("x,y,z\n#VALUE!,2,3\n4,5,6\n", "line 2: x is '#VALUE!'"),
        ("1 2 3 4\n1 2 3 4\n1 2 3", "line 3: has 3 values where the file has 4 columns"),
        ("1 2 3\n1 2 3\n1 2 3 1 2 3\n", "line 3: has 6 values"),
        ("1,2,3\n1,2,3\n1,2,3,5\n", "line 3: has 4 values"),
        ("x,y,z\n1,5,2,5,3,5\n", "line 1: the header names 3 columns, but the rows have 6.*decimal commas"),
        ("770600,93,6277548,85,23,01\n770601,15,6277549,32,23,87\n", "commas both as decimal marks"),
        ("1,5;2,5;3,5\n1.234;2,5;3,5\n", "line 2: x is '1.234'.* decimal mark is a comma"),
        ("a,b,c\n1,2,3\n", "line 1: the header .a, b, c. has no column named x or y or z"),
        ("x,y,intensity\n1,2,3\n", "no column named z"),
        ("x,y\n1,2\n", "its header has no z column"),
        ("x,y,z,X\n1,2,3,4\n", "two columns are named 'x'"),
        ('x,y,z,note\n1,2,3,"open\n4,5,6,shut\n', "line 2: has a quotation mark without its partner"),
        ("x y z class\n1 2 3 2\n1 2 3 2.5\n", "line 3: class 2.5 is not a whole number"),
        ("3\n" + ROWS, "promises 3 points, but the file holds 2"),
        ("1\n" + ROWS, "count line says 1 points, but it holds 2"),
        ("9000000000\n" + ROWS, "promises 9,000,000,000 points"),
        ("nothing to see\n", "has no row of x, y and z"),
        pytest.param("1 " * 40_000, "line 1: is longer than 65,536 characters", id="long line"),
    ],
)
def test_a_bad_or_ambiguous_file_gets_a_message(tmp_path, text, message):
    with pytest.raises(SnapjaxError, match=rf"cloud\.txt.*{message}"):
        read(text_file(tmp_path, text))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named_as_the_cause(tmp_path, encoding):
    (tmp_path / "cloud.csv").write_text("x,y,z,relevé\n1,2,3,4\n", encoding)
    with pytest.raises(SnapjaxError, match="is not UTF-8"):
        read(tmp_path / "cloud.csv")


def test_blocks_join_up_and_keep_line_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr("snapjax.io.text.rows.BLOCK", 1000)
    xyz = np.random.default_rng(0).normal(size=(1500, 3))
    text = "x y z\n\n" + "".join("{} {} {}\n".format(*point) for point in xyz.tolist())
    scan = open_scan(text_file(tmp_path, text))
    assert max(map(len, scan.chunks())) < 30
    np.testing.assert_array_equal(scan.read().xyz, xyz)
    with pytest.raises(SnapjaxError, match="line 1503: z is 'end'"):
        read(text_file(tmp_path, text + "1 2 end"))


def test_an_unnamed_column_is_never_the_class_unless_the_user_says_so(tmp_path):
    path = text_file(tmp_path, "1.5 2.5 3.5 2 9\n4.5 5.5 6.5 6 8\n")
    assert (read(path).classes, read(path).channels) == (None, {})
    assert open_scan(path).notes[0] == "columns: x, y, z, column4 (not used), column5 (not used); separated by spaces"
    cloud = read(path, columns="y,x,z,class,-")
    assert (cloud.xyz[0].tolist(), cloud.classes.tolist()) == ([2.5, 1.5, 3.5], [2, 6])
    for columns in ("x,y,z", "x,y,class,-,-", "x,y,z,z,-"):
        with pytest.raises(SnapjaxError, match="--columns must give each of the file's 5 columns"):
            open_scan(path, ReadOptions(columns=columns))


@pytest.mark.parametrize(("name", "start"), [("station1.txt", ""), ("scan.pts", "1\n")])
def test_semantic3d_and_pts_have_intensity_and_colour(tmp_path, name, start):
    cloud = read(text_file(tmp_path, start + "-2.39 -10.377 -0.971 -1072 129 128 110\n", name))
    assert {name: values[0] for name, values in cloud.channels.items()} == {
        "intensity": -1072, "red": 129, "green": 128, "blue": 110,
    }  # fmt: skip


def test_a_last_column_that_may_be_labels_is_not_taken_for_blue(tmp_path):
    assert read(text_file(tmp_path, "1.5 2.5 3.5 129 128 110 2\n")).channels == {}


def test_oakland_has_its_class_in_the_fourth_column(tmp_path):
    text = "#File format: x y z label_id confidence \n#  1000 -- to_label \n1.5 2.5 3.5 1200 2\n"
    assert read(text_file(tmp_path, text, "part.xyz_label_conf")).classes.tolist() == [1200]


def test_rows_without_a_position_stay_but_are_not_usable(tmp_path):
    cloud = read(text_file(tmp_path, "x,y,z,intensity\n1,2,3,NaN\nnan,nan,nan,5\n1,,3,6\n1,2,inf,7\n"))
    assert cloud.usable.tolist() == [True, False, False, False]
    assert cloud.channels["intensity"].tolist() == [0, 5, 6, 7]


def test_a_stray_value_after_named_axes_is_reported(tmp_path):
    scan = open_scan(text_file(tmp_path, "X,Y,Z\n1.5,2.5,3.5,27\n" + COMMAS))
    assert scan.read().xyz.tolist() == [[1.5, 2.5, 3.5], *XYZ]
    assert "line 2 has a value after x, y and z" in scan.notes[1]
