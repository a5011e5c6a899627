import numpy as np
import pytest

from snapjax.errors import SnapjaxError
from snapjax.io import UNKNOWN, ClassTable, ReadOptions, open_scan, read_labels, write_classified
from tests.io.samples import make_las, text_file

XYZ = [[1.5, 2.25, 3.0], [4.5, 5.25, 6.0], [7.5, 8.25, 9.0]]


def clicks(folder, *classes):
    rows = (f"{index},0,0,{name}\n" for index, name in enumerate(classes))
    return text_file(folder, "x,y,z,class\n" + "".join(rows), "clicks.csv")


@pytest.mark.parametrize(
    "text",
    [
        "x,y,z,class\n1.5,2.25,3,ground\n4.5,5.25,6,façade nord\n7.5,8.25,9,\n",
        "\ufeffCLASS;Z;y;X\r\nGround;3;2,25;1,5\r\n;;;\r\nfaçade nord;6;5,25;4,5\r\n;9;8,25;7,5",
        'Clicks of 4 May\n\n"x","y","z","Label"\n1.5, 2.25, 3, 2.000000\n4.5,5.25,6,"fac\u0327ade  nord"\n7.5,8.25,9\n',
        "x y z class\n1.5 2.25 3 ground\n4.5 5.25 6 façade nord\n7.5 8.25 9\n",
        'id\tx\ty\tz\tclass\tnote\n1\t1.5\t2.25\t3\t2\t"two\nlines"\n2\t4.5\t5.25\t6\tfaçade nord\t\n'
        "3\t7.5\t8.25\t9\tNA\t\n",
    ],
)
def test_each_way_of_saving_clicks_gives_the_same_labels(tmp_path, text):
    labels = read_labels([text_file(tmp_path, text, "clicks.csv")])
    (found,) = labels.sets
    assert (found.kind, found.xyz.tolist(), found.codes.tolist()) == ("clicks", XYZ, [2, 64, UNKNOWN])
    assert labels.table.describe().lower() == "2 ground, 64 façade nord"


def test_a_click_knows_its_line(tmp_path):
    labels = read_labels([text_file(tmp_path, "title\nx,y,z,class\n1,2,3,a\n\n4,5,6,b\n", "clicks.csv")])
    assert labels.sets[0].where(1).endswith("clicks.csv line 5")


def test_asprs_names_get_their_codes_and_others_the_free_codes_in_alphabetical_order(tmp_path):
    path = clicks(tmp_path, "pole", "Low_Vegetation", "Zaun", "65", "étang", "Pole", "car", "Building")
    assert read_labels([path]).sets[0].codes.tolist() == [67, 3, 68, 65, 66, 67, 64, 6]
    assert read_labels([path], taken=[64]).table.code("car") == 66


def test_the_users_own_codes_come_back(tmp_path):
    assert read_labels([clicks(tmp_path, 0, 1, 7, 1200)]).codes == [0, 1, 7, 1200]


@pytest.mark.parametrize(
    "text",
    [
        "code,name\n8,ground\n2,street lamp\n",
        "\ufeffMy classes\nName;Code\nground;8\nstreet lamp;2\n",
        "8 ground\n2 street lamp",
    ],
)
def test_a_class_table_outranks_asprs(tmp_path, text):
    table = ClassTable.read(text_file(tmp_path, text, "classes.csv"))
    assert read_labels([clicks(tmp_path, "Ground", "street lamp", "water")], table).sets[0].codes.tolist() == [8, 2, 9]


def test_low_and_high_noise_may_both_be_called_noise(tmp_path):
    table = ClassTable.read(text_file(tmp_path, "code,name\n2,ground\n7,noise\n18,Noise\n", "classes.csv"))
    assert table.names == {2: "ground", 7: "noise", 18: "high noise"}


def test_a_class_table_is_saved_with_its_names_as_text(tmp_path):
    table = ClassTable({2: "ground", 64: "=1+1", 65: 'wall, "old"', 66: "<script>", 67: "forêt", 68: "a;=b"})
    table.write(tmp_path / "classes.csv")
    assert "\n64,'=1+1\n" in (tmp_path / "classes.csv").read_text(encoding="utf-8")
    assert ClassTable.read(tmp_path / "classes.csv") == table


@pytest.mark.parametrize(
    ("text", "message"),
    [("2,a\n2,b\n", "line 2: gives 2 or 'b' a second"), ("2,a\nb,c\n", "line 2: is not a code"), ("a,b\n", "no class")],
)
def test_a_bad_class_table_gets_a_message(tmp_path, text, message):
    with pytest.raises(SnapjaxError, match=message):
        ClassTable.read(text_file(tmp_path, text, "classes.csv"))


@pytest.mark.parametrize("first", ["", "{}, ", "Point #{},", "Point #{} "])
@pytest.mark.parametrize("count", [1, 3])
def test_the_first_column_of_a_picking_list_is_never_a_class_or_an_axis(tmp_path, first, count):
    gap = " " if first.endswith("} ") else ","
    rows = (
        first.format(7 + index) + gap.join(f"{value:.4f}" for value in xyz) for index, xyz in enumerate(XYZ[:count])
    )
    (found,) = read_labels([f"ground={text_file(tmp_path, chr(10).join(rows), 'g.txt')}"]).sets
    assert (found.xyz.tolist(), found.codes.tolist()) == (XYZ[:count], [2] * count)


def test_a_cut_out_cloud_takes_the_class_that_it_is_given(tmp_path):
    def change(las):
        las.classification[:], las.withheld[:] = 1, 0

    text = text_file(tmp_path, "1.5 2.25 3 280\n4.5 5.25 6 1139\n", "a=b.txt")
    poles, wires = read_labels([f"pole={make_las(tmp_path / 'p.laz', change=change)}", f"14={text}"]).sets
    assert (poles.kind, poles.codes.tolist()) == ("cloud", [64] * 200)
    assert (wires.xyz.tolist(), wires.codes.tolist()) == (XYZ[:2], [14, 14])


@pytest.mark.parametrize("suffix", [".csv", ".ply", ".laz"])
def test_noise_and_withheld_points_are_no_labels_in_any_format(tmp_path, suffix):
    def change(las):
        las.classification, las.withheld = [2, 7, 1, 18, 6, 6], [0, 0, 0, 0, 1, 0]

    scan, out = open_scan(make_las(tmp_path / "in.las", count=6, change=change)), tmp_path / f"out{suffix}"
    write_classified(scan, out, scan.read().classes, np.ones(6))
    (found,) = read_labels([out]).sets
    assert (found.codes.tolist(), found.rows.tolist()) == ([2, 6], [0, 5])


def test_las_0_and_1_are_unlabelled(tmp_path):
    def change(las):
        las.classification, las.withheld[:] = [0, 2, 1, 6, 7], 0

    labels = read_labels([make_las(tmp_path / "part.laz", count=5, change=change)])
    (found,) = labels.sets
    assert (found.codes.tolist(), found.rows.tolist(), found.total) == ([2, 6], [1, 3], 5)
    assert "2 points of class 0 or 1 are unlabelled" in labels.notes[0]


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("cc.asc", "//X Y Z Classification\n"),
        ("cc.ply", "ply\nformat ascii 1.0\nelement vertex 4\n"
         + "".join(f"property float {name}\n" for name in ("x", "y", "z", "scalar_Classification")) + "end_header\n"),
    ],
)  # fmt: skip
def test_cloudcompare_writes_classes_as_floats(tmp_path, name, header):
    rows = "0 0 0 2.000000\n1 0 0 1.000000\n2 0 0 nan\n3 0 0 {}\n"
    assert read_labels([text_file(tmp_path, header + rows.format("6.000000"), name)]).sets[0].codes.tolist() == [2, 6]
    with pytest.raises(SnapjaxError, match=r"(line 5|point 4): class 2.5 is not a whole number"):
        read_labels([text_file(tmp_path, header + rows.format("2.5"), name)])


def test_thousands_of_clicks_are_still_clicks_but_a_cloud_has_zeros_for_no_label(tmp_path):
    (many,) = read_labels([clicks(tmp_path, *[2, 6, ""] * 1000)]).sets
    assert (many.kind, np.count_nonzero(many.codes == UNKNOWN)) == ("clicks", 1000)
    for rows in (300, 3000):
        (cloud,) = read_labels([clicks(tmp_path, 1, 2, *[0] * rows)]).sets
        assert (cloud.kind, cloud.codes.tolist()) == ("cloud", [1, 2])


def test_columns_apply_to_a_label_file_only_if_it_has_no_header(tmp_path):
    options = ReadOptions(columns="y,x,z,class")
    assert read_labels([text_file(tmp_path, "1 2 3 6\n")], None, options).sets[0].xyz.tolist() == [[2, 1, 3]]
    assert read_labels([clicks(tmp_path, 2, 6)], None, options).sets[0].xyz[1].tolist() == [1, 0, 0]


@pytest.mark.parametrize(("name", "save"), [("g.npy", np.save), ("g.txt", np.savetxt)])
def test_columns_do_not_apply_to_a_label_file_of_another_width(tmp_path, name, save):
    save(tmp_path / name, XYZ)
    labels = read_labels([f"ground={tmp_path / name}"], None, ReadOptions(columns="y,x,z,intensity"))
    assert labels.sets[0].xyz.tolist() == XYZ


def test_a_labels_file_goes_by_row_and_must_be_as_long_as_the_scan(tmp_path):
    (found,) = read_labels([text_file(tmp_path, "0\r\n1\r\n8\r\n0\r\n", "scan.LABELS")]).sets
    assert (found.kind, found.xyz, found.codes.tolist(), found.rows.tolist()) == ("rows", None, [1, 8], [1, 2])
    found.check_length("scan.txt", 4)
    with pytest.raises(SnapjaxError, match=r"has 4 labels, but scan\.txt has 5 points"):
        found.check_length("scan.txt", 5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("x,y,z,class\n", "has no labelled point"),
        ("x,y,z,class\n1,2,3,ground\n4,5,6,2\n7,8,9,\n", "has only one class, ground"),
        ("1.5,2.5,3.5,2\n4.5,5.5,6.5,6\n", "has no column named class"),
        ("x,y,z,class\n1,2,3,2\n4,5,6,2.5\n", "line 3: class 2.5 is not a whole number"),
        ("x,y,z,class\n1,2,3,70000\n", "line 2: class 70000 is not a whole number from 0 to 65535"),
        ("x,y,z,class\n1,2,3,#REF!\n", "line 2: the class is #REF!"),
        ("x,y,z,class\n1,2,3,2\n4.5,5.5,2\n", "line 3: lacks a coordinate or its class"),
        ("x,y,z,class\n1,2,3,2\n4,,6,6\n", "line 3: has no y"),
        ("x,y,z,class\n1,2,3,2\n4,5,6,6\n1.5,2.5,3.5,wall, old\n", "line 4: has 5 values"),
        ("x,y,z,class\n" + "".join(f"1,2,3,tree {n}\n" for n in range(200)), "line 130: .* limit of 128"),
        ("x,y,z,class\n" + "".join(f"1,2,3,{n}\n" for n in range(200)), "has 200 classes, and the limit is 128"),
    ],
    ids=lambda value: value[:40],
)
def test_bad_labels_get_a_message(tmp_path, text, message):
    with pytest.raises(SnapjaxError, match=rf"clicks\.csv.*{message}"):
        read_labels([text_file(tmp_path, text, "clicks.csv")]).require_two_classes()


def test_too_many_labelled_points_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("snapjax.io.labels.MAX_LABELLED_POINTS", 10)
    with pytest.raises(SnapjaxError, match="more labelled points than the limit of 10"):
        read_labels([make_las(tmp_path / "all.las")])


@pytest.mark.parametrize(
    "expected",
    [
        {"Trees": 5, "ROOF": 6, "wires": 14, "Pylon": 15, "terrain": 2, "bushes": 4, "grass": 3, "car": 64},
        {"Power-Lines": 14, "buildings": 6, "road": 11, "Bridges": 17},
        {"tree": 65, "high vegetation": 5, "roof": 6, "facade": 64},
        {"vegetation": 65, "trees": 64, "tree": 5},
        {"noise": 7, "high noise": 18},
        {"noise": 18, "Low noise": 7},
        {"noise": 64, "low noise": 7, "high noise": 18},
    ],
)
def test_everyday_names_get_the_asprs_code_that_fits_and_never_share_one(tmp_path, expected):
    for names in (list(expected), list(expected)[::-1]):
        labels = read_labels([clicks(tmp_path, *names)], taken=[2, 5, 6])
        assert dict(zip(names, labels.sets[0].codes.tolist(), strict=True)) == expected


def test_an_everyday_name_yields_to_a_table_and_to_a_code_in_the_labels(tmp_path):
    table = ClassTable({66: "tree", 6: "wall"})
    assert read_labels([clicks(tmp_path, "Tree", "roof", "wire", 14)], table).sets[0].codes.tolist() == [66, 64, 65, 14]
