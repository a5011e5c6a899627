import shutil
from datetime import date
from pathlib import Path

import laspy
import numpy as np
import pyproj
import pytest

from snapjax.errors import SnapjaxError
from snapjax.io import ReadOptions, atomic_write, check_output, open_scan, output_name, write_classified
from tests.io.samples import CORNER, classify, make_las, read, text_file


def table(path):
    (found,) = open_scan(path).tables()
    return {name.removeprefix("scalar_"): values for name, values in found.items()}


@pytest.mark.parametrize("suffix", [".ply", ".txt", ".CSV", ".xyz", ".asc", ".tsv"])
def test_las_keeps_every_attribute_in_another_format(tmp_path, suffix):
    def change(las):
        las.add_extra_dim(laspy.ExtraBytesParams("pulse width", "i2", scales=[0.5], offsets=[10]))
        las["pulse width"] = np.arange(200) / 2

    path, out = make_las(tmp_path / "in.las", 8, change=change), tmp_path / f"out{suffix}"
    classes, confidence = classify(path, out, highest=1200)
    las, written = laspy.read(path), {name.replace(" ", "_"): values for name, values in table(out).items()}
    written |= {name.removeprefix("original_"): values for name, values in written.items() if "original_" in name}
    for name in set(las.point_format.dimension_names) - {"X", "Y", "Z", "classification", "scan_angle"}:
        np.testing.assert_array_equal(written[name.replace(" ", "_")], las[name], name)
    np.testing.assert_allclose(written["scan_angle"], las.scan_angle * 0.006)
    np.testing.assert_allclose(read(out).xyz, las.xyz, rtol=0, atol=1e-9)
    np.testing.assert_array_equal(read(out).classes, classes)
    np.testing.assert_array_equal(read(out).confidence, confidence)


@pytest.mark.parametrize("suffix", [".ply", ".txt"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_coordinates_keep_every_bit_and_nan_rows_stay(tmp_path, suffix, dtype):
    xyz = (CORNER + np.random.default_rng(0).random((20, 3))).astype(dtype)
    xyz[3] = np.nan
    np.save(tmp_path / "in.npy", xyz)
    classify(tmp_path / "in.npy", tmp_path / f"out{suffix}")
    np.testing.assert_array_equal(read(tmp_path / f"out{suffix}").xyz, xyz)


def test_text_becomes_las_with_nothing_lost(tmp_path):
    text = """X Y Z Intensity R G B GpsTime Return_Number roughness stamp
        770600.93125 6277548.85 -3.5 -1072 1 2 3 1234.56789 2 0.125 1700000000123456789
        nan nan nan 5 0 0 0 0 1 nan 1
        770900.5 6277000.00001 23.01 2047 255 254 253 1235.5 2 7 1700000000123456790"""
    classes, confidence = classify(text_file(tmp_path, text), tmp_path / "out.laz", highest=70)
    las = laspy.read(tmp_path / "out.laz")
    expected = [[770600.93125, 6277548.85, -3.5], [770900.5, 6277000.00001, 23.01]]
    np.testing.assert_allclose(las.xyz[::2], expected, rtol=0, atol=1e-9)
    np.testing.assert_allclose([las.header.mins, las.header.maxs], np.sort(expected, axis=0), rtol=0, atol=1e-9)
    assert (las.point_format.id, list(las.withheld), list(las.blue)) == (7, [0, 1, 0], [3 * 257, 0, 253 * 257])
    assert (list(las.gps_time), list(las.header.number_of_points_by_return[:2])) == ([1234.56789, 0, 1235.5], [1, 2])
    assert (list(las.intensity), list(las["original_Intensity"])) == ([976, 2053, 4095], [-1072, 5, 2047])
    assert las["stamp"][0] == 1700000000123456789
    np.testing.assert_array_equal(las["roughness"], [0.125, np.nan, 7])
    np.testing.assert_array_equal([las.classification, las["confidence"]], [classes, confidence])


@pytest.mark.parametrize("suffix", [".ply", ".laz", ".csv"])
def test_integer_coordinates_are_written(tmp_path, suffix):
    xyz = CORNER.astype(np.int64) + np.arange(6).reshape(2, 3)
    np.save(tmp_path / "in.npy", xyz)
    classify(tmp_path / "in.npy", tmp_path / f"out{suffix}")
    np.testing.assert_array_equal(read(tmp_path / f"out{suffix}").xyz, xyz)


@pytest.mark.parametrize("suffix", [".ply", ".laz"])
def test_a_nearly_whole_number_is_not_cut_down(tmp_path, suffix):
    classify(text_file(tmp_path, f"x y z share\n1 2 3 {0.29 * 100}\n"), tmp_path / f"out{suffix}")
    assert table(tmp_path / f"out{suffix}")["share"].tolist() == [0.29 * 100]


def test_a_time_in_nanoseconds_keeps_its_digits_or_is_refused(tmp_path):
    path = text_file(tmp_path, "x y z GpsTime\n1 2 3 1700000000123456789\n")
    classify(path, tmp_path / "out.las")
    assert laspy.read(tmp_path / "out.las")["original_GpsTime"].tolist() == [1700000000123456789]
    with pytest.raises(SnapjaxError, match="PLY cannot hold the 64-bit integers of 'GpsTime'"):
        classify(path, tmp_path / "out.ply")


def test_a_crs_survives_a_trip_through_ply(tmp_path):
    path = make_las(tmp_path / "in.las", 6, change=lambda las: las.header.add_crs(pyproj.CRS(2994)))
    classify(path, tmp_path / "out.ply")
    classify(tmp_path / "out.ply", tmp_path / "back.laz")
    before, after = laspy.read(path), laspy.read(tmp_path / "back.laz")
    assert after.header.parse_crs().to_epsg() == 2994
    for name in ("intensity", "gps_time", "user_data", "overlap", "scanner_channel", "point_source_id"):
        np.testing.assert_array_equal(after[name], before[name], name)


def test_a_crs_given_by_its_code_goes_into_las_as_wkt(tmp_path):
    header = "ply\nformat ascii 1.0\ncomment crs EPSG:32632\nelement vertex 1\nproperty float x\nproperty float y\n"
    classify(text_file(tmp_path, header + "end_header\n1 2\n", "in.ply"), tmp_path / "out.las")
    assert laspy.read(tmp_path / "out.las").header.parse_crs().to_epsg() == 32632


def test_text_keeps_its_own_class_column_and_its_words_as_text(tmp_path):
    path = text_file(tmp_path, "=name;x;y;z;Label\n=cmd();1,5;2;3;9\nP 2;4;5;6;9\n", "in.csv")
    classify(path, tmp_path / "out.csv")
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert lines == ["'=name,x,y,z,Label,confidence", '"\'=cmd()",1.5,2,3,20,0', '"P 2",4,5,6,19,1']
    with pytest.raises(SnapjaxError, match="cannot hold the text in column '=name'"):
        check_output(tmp_path / "out.laz", open_scan(path))
    classify(path, tmp_path / "out.laz", columns="-,x,y,z,class")
    assert read(tmp_path / "out.laz").xyz[0].tolist() == [1.5, 2, 3]


@pytest.mark.parametrize("suffix", [".csv", ".ply", ".laz"])
@pytest.mark.parametrize(
    ("columns", "theirs"),
    [("confidence", 200), ("confidence", 0.5), ("class Confidence", 0.5), ("class confidence", 2.5)],
)
def test_another_programs_confidence_is_kept_and_ours_is_replaced(tmp_path, columns, theirs, suffix):
    path = text_file(tmp_path, f"x y z {columns}\n" + f"1 2 3 {'2 ' * ('class' in columns)}{theirs}\n" * 2)
    for out in (tmp_path / f"first{suffix}", tmp_path / f"second{suffix}"):
        _, confidence = classify(path, path := out)
        found = {name.lower(): values.tolist() for name, values in table(out).items() if "onfidence" in name}
        assert found == {"confidence": [theirs] * 2, "class_confidence": [0, 1]}
        np.testing.assert_array_equal(read(out).confidence, confidence)


def test_a_labels_file_has_one_row_for_each_point(tmp_path):
    classify(text_file(tmp_path, "x y z\n1 2 3\n\nnan 0 0\n4 5 6\n"), tmp_path / "out.labels")
    assert (tmp_path / "out.labels").read_bytes() == b"20\n19\n20\n"


@pytest.mark.parametrize("suffix", [".laz", ".ply", ".csv", ".labels"])
def test_a_scan_of_no_points_is_written(tmp_path, suffix):
    out = tmp_path / f"out{suffix}"
    classify(text_file(tmp_path, "x y z\n"), out)
    assert out.read_bytes() == b"" if suffix == ".labels" else len(read(out)) == 0


def test_tiles_keep_their_names_where_we_write_their_format():
    names = [output_name(Path(name)) for name in ("a.LAZ", "b.ply", "c.e57", "d.1.pts", "e.copc.laz")]
    assert names == ["a.LAZ", "b.ply", "c.laz", "d.1.laz", "e.laz"]


def test_an_output_that_cannot_be_written_is_found_out_first(tmp_path, monkeypatch):
    scan, clicks = open_scan(make_las(tmp_path / "in.las")), text_file(tmp_path, "", "clicks.csv")
    (tmp_path / "link.las").hardlink_to(scan.path)
    for name, message in {
        "in.las": "never writes over", "link.las": "never writes over", "clicks.csv": "never writes over",
        "out.e57": "does not write this kind", "out.copc.laz": "does not write this kind",
        ".": "is a folder", "in.las/out.las": "cannot be written",
    }.items():  # fmt: skip
        with pytest.raises(SnapjaxError, match=message):
            check_output(tmp_path / name, scan, inputs=[clicks], overwrite=True)
    with pytest.raises(SnapjaxError, match="never writes over"):
        classify(scan.path, scan.path)
    with pytest.raises(SnapjaxError, match=r"already exists.*--overwrite"):
        check_output(clicks, scan)
    check_output(tmp_path / "new" / "out.laz", scan)
    assert not (tmp_path / "new").exists()
    usage = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr("shutil.disk_usage", lambda folder: usage)
    with pytest.raises(SnapjaxError, match="the disk is too full"):
        check_output(tmp_path / "out.las", scan)


@pytest.mark.parametrize("suffix", [".las", ".laz", ".ply", ".txt"])
def test_a_write_that_runs_out_of_room_names_the_cause_and_keeps_the_old_file(tmp_path, suffix):
    resource = pytest.importorskip("resource")
    path, out = make_las(tmp_path / "in.las", count=5000), text_file(tmp_path, "old", f"out{suffix}")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(SnapjaxError, match=rf"out\{suffix}: cannot be written: File too large"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
        try:
            classify(path, out)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (out.read_text(), set(tmp_path.iterdir())) == ("old", {path, out})


def test_a_count_that_does_not_match_writes_nothing(tmp_path):
    scan = open_scan(text_file(tmp_path, "1 2 3\n4 5 6\n"))
    assert scan.count == 2
    for text in ("1 2 3\n", "1 2 3\n" * 3):
        scan.path.write_text(text)
        with pytest.raises(SnapjaxError, match="no longer has the 2 points"):
            write_classified(scan, tmp_path / "out.txt", np.array([2, 2]), np.ones(2))
    assert list(tmp_path.iterdir()) == [scan.path]


def test_a_file_appears_only_when_whole_and_clears_up_after_a_killed_run(tmp_path):
    out, seen = tmp_path / "out[1].laz", []
    text_file(tmp_path, "half", ".out[1].laz.0123abcd.part")
    with atomic_write(out, lambda finished: seen.append((finished.read_bytes(), out.exists()))) as file:
        file.write(b"whole")
    assert (seen, list(tmp_path.iterdir())) == ([(b"whole", False)], [out])


@pytest.mark.parametrize("suffix", [".laz", ".ply", ".csv"])
@pytest.mark.parametrize("from_las", [True, False])
def test_heights_are_written_in_the_scans_own_unit_and_replace_earlier_ones(tmp_path, from_las, suffix):
    path = make_las(tmp_path / "in.las", count=2) if from_las else text_file(tmp_path, "1 2 3\n4 5 6\n")
    for metres in (3.048, 6.096):
        scan, path = open_scan(path, ReadOptions(z_units="ft")), tmp_path / f"{metres}{suffix}"
        write_classified(scan, path, np.array([2, 5]), np.ones(2), heights=np.array([np.nan, metres], "f4"))
        (heights,) = (values for name, values in table(path).items() if "HeightAboveGround" in name)
        np.testing.assert_allclose(heights, [np.nan, metres / 0.3048], rtol=1e-6)


@pytest.mark.parametrize("full", [1, 255, 65535])
def test_colour_has_16_bits_in_las_and_8_in_ply(tmp_path, full):
    path = text_file(tmp_path, f"x y z r g b\n1 2 3 {full} {full / 5} 0\n")
    for suffix, white in {".laz": 65535, ".ply": 255}.items():
        classify(path, tmp_path / f"out{suffix}")
        written = table(tmp_path / f"out{suffix}")
        assert [written[name][0] for name in ("red", "green", "blue")] == [white, white / 5, 0]
    assert written["red"].dtype == np.uint8


def test_ply_fields_are_named_so_that_cloudcompare_loads_them(tmp_path):
    classify(text_file(tmp_path, "Easting Northing Height nx Intensity\n1 2 3 0.5 9\n"), tmp_path / "out.ply")
    names = ["x", "y", "z", "nx", "scalar_Intensity", "scalar_classification", "scalar_confidence"]
    assert list(open_scan(tmp_path / "out.ply").source.fields) == names


@pytest.mark.parametrize(
    ("name", "rows", "expected"),
    [
        ("scan.pts", "2\n1.5 2 3 0\n1.5 2 3 2047\n", [2048, 4095]),
        ("semantic3d.txt", "1.5 2 3 -2048 1 2 3\n1.5 2 3 0 1 2 3\n", [0, 2048]),
        ("share.txt", "x y z intensity\n1 2 3 0.2\n1 2 3 1\n", [13107, 65535]),
        ("whole.txt", "x y z intensity\n1 2 3 0\n1 2 3 300\n", [0, 300]),
    ],
)
def test_intensity_reaches_the_field_of_a_new_las_which_has_a_date(tmp_path, name, rows, expected):
    start = date.today()
    classify(text_file(tmp_path, rows, name), tmp_path / "out.las")
    las = laspy.read(tmp_path / "out.las")
    assert list(las.intensity) == expected
    assert start <= las.header.creation_date <= date.today()


def test_no_data_heights_cost_the_other_points_no_decimals(tmp_path):
    rows = "1.125 2 3.125\n2 2 -9999\n3 2 3.4e38\n4 2 -2147483648\n3.4e38 3.4e38 3.4e38\n"
    assert read(text_file(tmp_path, rows)).usable.tolist() == [True] * 4 + [False]
    classify(text_file(tmp_path, rows), tmp_path / "out.las")
    las = laspy.read(tmp_path / "out.las")
    np.testing.assert_allclose(las.xyz[:3], [[1.125, 2, 3.125], [2, 2, -9999], [3, 2, -9999]], rtol=0, atol=1e-9)
    assert list(las.withheld) == [0, 0, 1, 1, 1]


def test_the_index_that_qgis_made_of_an_earlier_output_is_set_aside(tmp_path):
    path, out = make_las(tmp_path / "in.las"), tmp_path / "out.laz"
    for text in ("first", "second"):
        index = text_file(tmp_path, text, "out.copc.laz")
        classify(path, out)
        assert not index.exists()
    assert [old.read_text() for old in sorted(tmp_path.glob("*.old?"))] == ["first", "second"]
    with pytest.raises(SnapjaxError, match="QGIS would take"):
        classify(make_las(index), out)
