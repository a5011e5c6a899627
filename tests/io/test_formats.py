"""PLY, PCD, E57 and .npy, and the faults that every format shares."""

import contextlib
import struct
import sys

import laspy
import lzf
import numpy as np
import pytest

from snapjax.errors import SnapjaxError
from snapjax.io import ReadOptions, find_scans, open_scan, read_labels
from tests.io.samples import CORNER, make_las, read, text_file

XYZ = CORNER + np.random.default_rng(0).random((40, 3)).round(3)
COLOUR = np.random.default_rng(1).integers(0, 256, (40, 3))


def records(fields, order="<"):
    array = np.zeros(len(XYZ), [(axis, order + "f8") for axis in "xyz"] + [(n, order + t, *s) for n, t, *s in fields])
    array["x"], array["y"], array["z"] = XYZ.T
    return array


def as_rows(array):
    return "".join(" ".join(map(str, np.hstack(row).tolist())) + "\n" for row in array.tolist()).encode()


def ply(path, encoding="binary_little_endian", count=40):
    array = records([("red", "u1"), ("green", "u1"), ("blue", "u1")], ">" if "big" in encoding else "<")
    array["red"], array["green"], array["blue"] = COLOUR.T
    axis_type = "float" if encoding == "ascii" else "float64"
    lines = ["ply", f"format {encoding} 1.0", "element camera 1", "property short lens", f"element vertex {count}"]
    lines += [f"property {axis_type} {axis}" for axis in "xyz"] + [f"property uchar {n}" for n in array.dtype.names[3:]]
    lines += ["element face 1", "property list uchar uchar vertex_indices", "end_header", ""]
    body = b"7\n" + as_rows(array) + b"3 0 1 2\n" if encoding == "ascii" else b"\0\0" + array.tobytes() + b"\3\0\1\2"
    path.write_bytes("\r\n".join(lines).encode() + body)
    return path


def pcd(path, encoding="binary", count=40):
    array = records([("rgb", "f4"), ("_", "u1", 2)])
    array["rgb"] = (COLOUR @ [1 << 16, 1 << 8, 1]).astype("u4").view("f4")
    header = (
        f"VERSION .5\nFIELDS x y z rgb _\nSIZE 8 8 8 4 1\nTYPE F F F F U\nCOUNT 1 1 1 1 2\nWIDTH {count}\nHEIGHT 1\n"
    )
    by_field = b"".join(array[name].tobytes() for name in array.dtype.names)
    packed = lzf.compress(by_field, 10_000)
    bodies = {"ascii": as_rows(array), "binary": array.tobytes()}
    body = bodies.get(encoding, struct.pack("<II", len(packed), len(by_field)) + packed)
    path.write_bytes(f"{header}DATA {encoding}\n".encode() + body)
    return path


def npy(path):
    with path.open("wb") as file:
        np.save(file, np.column_stack([XYZ, COLOUR]))
    return path


def e57(path):
    pye57 = pytest.importorskip("pye57")
    with pye57.E57(str(path), "w") as file:
        stored = {"cartesianX": np.array([1.0, 2]), "cartesianY": np.zeros(2), "cartesianZ": np.array([0.5, 0.5])}
        file.write_scan_raw(stored | {"intensity": np.array([0.25, 0.5], "f4")})
        quarter_turn = np.array([1, 0, 0, 1]) / np.sqrt(2)
        stored["cartesianInvalidState"] = np.array([0, 2], "b")
        file.write_scan_raw(stored, rotation=quarter_turn, translation=CORNER)
    return path


MAKERS = {
    "ascii.ply": lambda path, **count: ply(path, "ascii", **count),
    "little.PLY": ply,
    "big.ply": lambda path, **count: ply(path, "binary_big_endian", **count),
    "ascii.pcd": lambda path, **count: pcd(path, "ascii", **count),
    "binary.Pcd": pcd,
    "compressed.pcd": lambda path, **count: pcd(path, "binary_compressed", **count),
}
EVERY_MAKER = MAKERS | {"a.npy": npy, "a.e57": e57, "a.las": make_las, "a.laz": make_las}
EVERY_MAKER["new.laz"] = lambda path: make_las(path, 8)


@pytest.mark.parametrize("name", MAKERS)
def test_ply_and_pcd_in_every_encoding(tmp_path, monkeypatch, name):
    for module in ("cloud", "pcd"):
        monkeypatch.setattr(f"snapjax.io.{module}.CHUNK", 16)
    cloud = read(MAKERS[name](tmp_path / name))
    np.testing.assert_array_equal(cloud.xyz, XYZ)
    np.testing.assert_array_equal(np.column_stack([cloud.channels[c] for c in ("red", "green", "blue")]), COLOUR)


def test_npy_columns_are_named_by_the_user_or_by_the_array(tmp_path):
    path = npy(tmp_path / "plain.NPY")
    np.testing.assert_array_equal(read(path).xyz, XYZ)
    assert read(path).classes is None
    np.testing.assert_array_equal(read(path, columns="x,y,z,-,-,label").classes, COLOUR[:, 2])
    np.save(tmp_path / "named.npy", records([("Intensity", "u2")], ">"))
    np.testing.assert_array_equal(read(tmp_path / "named.npy").xyz, XYZ)
    assert list(read(tmp_path / "named.npy").channels) == ["intensity"]


@pytest.mark.parametrize("array", [np.zeros((3, 1000)), np.zeros(9), np.full((4, 3), "a"), np.full((4, 3), None)])
def test_an_array_that_is_no_cloud_is_refused(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(SnapjaxError, match=r"a\.npy: .*numbers"):
        open_scan(tmp_path / "a.npy")


def test_each_e57_scan_is_moved_by_its_pose(tmp_path):
    cloud = read(e57(tmp_path / "two.E57"))
    np.testing.assert_allclose(
        cloud.xyz[:3], [[1, 0, 0.5], [2, 0, 0.5], np.add(CORNER, [0, 1, 0.5])], rtol=0, atol=1e-8
    )
    assert cloud.usable.tolist() == [True, True, True, False]
    assert cloud.channels["intensity"].tolist() == [0, 1, 0, 0]  # the limits are 0.25 and 0.5


def test_e57_without_its_extra_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pye57", None)
    with pytest.raises(SnapjaxError, match=r"snapjax\[e57\]"):
        open_scan(text_file(tmp_path, "ASTM-E57", "a.e57"))


@pytest.mark.parametrize("name", MAKERS)
def test_a_header_that_claims_billions_is_refused_on_opening(tmp_path, name):
    with pytest.raises(SnapjaxError, match="promises 3,000,000,000 points"):
        open_scan(MAKERS[name](tmp_path / name, count=3_000_000_000))


def test_more_points_than_the_limit_are_refused_on_opening(tmp_path, monkeypatch):
    monkeypatch.setattr("snapjax.io.scan.MAX_POINTS", 100)
    with pytest.raises(SnapjaxError, match="has 200 points, and the limit for one file is 100"):
        open_scan(make_las(tmp_path / "a.las"))


@pytest.mark.parametrize("name", EVERY_MAKER)
def test_a_missing_empty_truncated_or_foreign_file_is_named(tmp_path, name):
    path = tmp_path / name
    with pytest.raises(SnapjaxError, match=f"{name}: no such file"):
        read(path)
    whole = EVERY_MAKER[name](path).read_bytes()
    for content in (
        b"<html>Not found</html>",
        *(whole[: int(share * len(whole))] for share in (0, 0.01, 0.1, 0.5, 0.9)),
    ):
        path.write_bytes(content)
        for opener in (read, lambda path: read_labels([f"ground={path}"])):
            with pytest.raises(SnapjaxError, match=name):
                opener(path)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", EVERY_MAKER)
def test_a_damaged_byte_gives_a_whole_cloud_or_a_message(tmp_path, name):
    path, rng = tmp_path / name, np.random.default_rng(0)
    whole = EVERY_MAKER[name](path).read_bytes()
    for position in rng.integers(-30, 500, 40):
        damaged = bytearray(whole)
        damaged[position] = rng.integers(256)
        path.write_bytes(damaged)
        with contextlib.suppress(SnapjaxError):
            assert len(read(path)) == open_scan(path).count


def test_a_folder_gives_its_tiles_and_not_the_files_beside_them(tmp_path):
    for name, text in {
        "clicks.csv": "x,y,z,class\n1,2,3,2\n", "ground.txt": "1,2,3\n", "notes.txt": "flown in May", "b.prj": "",
        "b.classes.csv": "code,name\n", "._b.LAZ": "", "b.LAZ": "", "a.xyz": "1 2 3\n", "c.txt": "1 2 3\n" * 2000,
    }.items():  # fmt: skip
        text_file(tmp_path, text, name)
    assert [path.name for path in find_scans([tmp_path, tmp_path / "a.xyz"])] == ["a.xyz", "b.LAZ", "c.txt"]


def test_a_short_text_tile_with_classes_is_not_taken_for_clicks(tmp_path):
    text_file(tmp_path, "x,y,z,class,note\n1,2,3,2,kerb\n", "clicks.csv")
    tiles = [
        text_file(tmp_path, "x,y,z,intensity,classification\n1,2,3,90,2\n", "edge.csv"),
        text_file(tmp_path, "x,y,z,classification,confidence\n1,2,3,2,0.5\n", "output.csv"),
    ]
    assert find_scans([tmp_path]) == tiles


def test_a_bad_tile_among_text_tiles_is_found_so_that_it_can_be_named(tmp_path):
    with pytest.raises(SnapjaxError, match="holds no scan"):
        find_scans([tmp_path])
    tiles = [text_file(tmp_path, "1 2 3\n", "a.txt"), text_file(tmp_path, "", "b.txt")]
    assert find_scans([tmp_path]) == tiles


def test_a_short_text_tile_with_the_columns_of_the_others_is_a_tile(tmp_path):
    tiles = [text_file(tmp_path, "x y z classification\n" + "1 2 3 1\n" * n, f"{n}.txt") for n in (2000, 5)]
    text_file(tmp_path, "x,y,z,class\n1,2,3,2\n", "clicks.csv")
    assert find_scans([tmp_path]) == tiles
    assert find_scans([make_las(tmp_path / "z.laz").parent])[:2] == tiles


def test_the_copy_that_qgis_keeps_beside_a_tile_is_no_tile(tmp_path):
    files = [text_file(tmp_path, "", name) for name in ("a.copc.laz", "a.laz", "b.LAS", "b.copc.laz", "c.copc.laz")]
    assert find_scans([tmp_path]) == find_scans(files) == [files[1], files[2], files[4]]
    assert find_scans(files[:1]) == files[:1]


def test_e57_readings_are_scaled_by_their_limits_and_invalid_ones_are_zero(tmp_path):
    libe57 = pytest.importorskip("pye57").libe57
    columns = {f"cartesian{axis}": [1, 2, 3] for axis in "XYZ"} | {
        "intensity": [-2048, 2047, 77], "isIntensityInvalid": [0, 0, 1], "isColorInvalid": [1, 0, 0],
        "colorRed": [5, 1023, 341], "colorGreen": [5, 0, 0], "colorBlue": [5, 0, 0],
    }  # fmt: skip
    with sys.modules["pye57"].E57(str(tmp_path / "a.e57"), "w") as file:
        image = file.image_file
        scan, prototype, buffers = (
            libe57.StructureNode(image),
            libe57.StructureNode(image),
            libe57.VectorSourceDestBuffer(),
        )
        limits = {"intensityLimits": libe57.StructureNode(image), "colorLimits": libe57.StructureNode(image)}
        arrays = {name: np.array(values, float) for name, values in columns.items()}
        for name, values in arrays.items():
            prototype.set(name, libe57.IntegerNode(image, 0, -2048, 2047))
            buffers.append(libe57.SourceDestBuffer(image, name, values, 3, True, True))
            if name.startswith(("intensity", "color")):
                kind, ends = ("intensity", (-2048, 2047)) if name == "intensity" else ("color", (0, 1023))
                for end, value in zip(("Minimum", "Maximum"), ends, strict=True):
                    limits[f"{kind}Limits"].set(name + end, libe57.IntegerNode(image, value))
        points = libe57.CompressedVectorNode(image, prototype, libe57.VectorNode(image, True))
        for name, node in (limits | {"points": points}).items():
            scan.set(name, node)
        file.data3d.append(scan)
        writer = points.writer(buffers)
        writer.write(3)
        writer.close()
    channels = read(tmp_path / "a.e57").channels
    assert (channels["intensity"].tolist(), channels["red"].tolist()) == ([0, 1, 0], [0, 65535, 21845])


def ptx(path, turn="0 1 0 0\n-1 0 0 0\n0 0 1 0\n100 200 10 1\n"):
    head = "1\n2\n0 0 0\n1 0 0\n0 1 0\n0 0 1\n"
    first = head + "1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n" + "1 2 3 0.25 10 20 30\n0 0 0 0.5\n"
    return text_file(
        path.parent, (first + head + turn + "2 0 1 1 40 50 60\n0 0 0 0.5 0 0 0\n").replace("\n", "\r\n"), path.name
    )


def test_each_ptx_scan_is_moved_by_its_matrix_and_a_missed_return_has_no_position(tmp_path):
    cloud = read(ptx(tmp_path / "two.PTX"))
    assert cloud.usable.tolist() == [True, False, True, False]
    assert cloud.xyz[::2].tolist() == [[1, 2, 3], [100, 202, 11]]
    assert (cloud.channels["intensity"][::2].tolist(), cloud.channels["blue"].tolist()) == ([0.25, 1], [30, 0, 60, 0])


def test_a_damaged_ptx_gets_a_message(tmp_path):
    with pytest.raises(SnapjaxError, match="line 13: is not the header of a PTX scan"):
        read(ptx(tmp_path / "a.ptx", turn="1 0 0\n"))
    path = ptx(tmp_path / "a.ptx")
    path.write_bytes(path.read_bytes()[:-17])
    with pytest.raises(SnapjaxError, match="promises 4 points"):
        read(path)


@pytest.mark.parametrize("name", ["a.laz", "a.csv"])
def test_any_numeric_attribute_can_be_a_channel(tmp_path, name):
    def change(las):
        las.add_extra_dim(laspy.ExtraBytesParams("Pulse width", "u2", scales=[0.5], offsets=[1]))
        las["Pulse width"], las.nir, las.withheld[:], las.classification[:] = [1.5, 4], [7, 9], 0, 1

    path = text_file(tmp_path, "x,y,z,Infrared,pulse_width,note\n1,2,3,7,1.5,a\n4,5,6,9,4,b\n", name)
    scan = open_scan(
        make_las(path, 8, 2, change=change) if name == "a.laz" else path, ReadOptions(channels=("nir", "pulse width"))
    )
    channels = scan.read().points(scan.frame).channels
    assert (channels["nir"].tolist(), channels["pulse width"].tolist()) == ([7, 9], [1.5, 4])
    assert scan.channels == tuple(channels)
    with pytest.raises(SnapjaxError, match=rf"{name}: has no numeric attribute 'note'. It has x, y, z"):
        open_scan(path, ReadOptions(channels=("note",)))
