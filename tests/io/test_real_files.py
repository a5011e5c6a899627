"""Files written by other programs, each against a reader that shares no code with ours."""

import re
import struct

import laspy
import numpy as np
import pytest

from snapjax.io import open_scan, shared_frame
from tests.io.samples import assert_only_class_and_confidence_differ, classify, read


def files(data, pattern):
    found = sorted((data / "formats").glob(pattern))
    assert found
    return found


@pytest.mark.parametrize("suffix", [".las", ".laz"])
def test_every_las_file_is_read_and_copied(data, tmp_path, suffix):
    for path in files(data, "las/*"):
        np.testing.assert_array_equal(read(path).xyz, laspy.read(path).xyz, path.name)
        out = tmp_path / f"out{suffix}"
        assert_only_class_and_confidence_differ(path, out, *classify(path, out))


@pytest.mark.parametrize(
    ("name", "units"),
    [
        ("pdal_epsg_4326.las", "degrees across and metres up, worked on in a local metric frame"),
        ("laspy_simple.copc.laz", "metres across and US survey feet up"),
        ("pdal_mvk-thin.las", "US survey feet"),
        ("laspy_autzen_trim.laz", "feet"),
        ("pdal_warsaw_small.las", "metres"),
    ],
)
def test_units(data, name, units):
    assert open_scan(data / "formats" / "las" / name).frame.describe() == units


def test_tiles_of_two_las_versions_share_a_frame(data):
    assert shared_frame([open_scan(path) for path in sorted((data / "tiles").iterdir())]).describe() == "metres"


def test_text_files(data):
    for path in [*files(data, "text/*.[tx]??"), *files(data, "text/*.pts"), *files(data, "cloudcompare/cc_header*")]:
        rows = [line.replace(",", " ").replace(";", " ").split() for line in path.read_text().splitlines()]
        expected = [list(map(float, row[:3])) for row in rows if len(row) >= 3 and row[1] != "Y"]
        assert read(path).xyz.tolist() == expected, path.name


def test_cloudcompares_exports_of_one_cloud_agree(data):
    reference = read(data / "formats" / "cloudcompare" / "cc_header_space.txt")
    for path in files(data, "cloudcompare/*"):
        cloud = read(path)
        np.testing.assert_allclose(cloud.xyz, reference.xyz, rtol=0, atol=5.1 if path.name == "cc_ascii.ply" else 1e-4)
        np.testing.assert_array_equal(cloud.classes, reference.classes)
        np.testing.assert_array_equal(cloud.channels["intensity"], reference.channels["intensity"])


def test_ply_files(data):
    for path in files(data, "ply/*"):
        header, body = path.read_bytes().split(b"end_header\n")
        count, properties = re.search(r"vertex (\d+)\n((?:property .*\n)+)", header.decode()).groups()
        if b"ascii" in header:
            expected = np.loadtxt(body.splitlines()[: int(count)], ndmin=2)[:, :3] * [1, 1, " z" in properties]
        else:
            codes = "".join(line.split()[1][0].replace("u", "B") for line in properties.splitlines())
            layout = struct.Struct((">" if b"big_endian" in header else "<") + codes)
            expected = [row[:3] for row in layout.iter_unpack(body[: int(count) * layout.size])]
        np.testing.assert_array_equal(read(path).xyz, expected, path.name)


def test_pcd_files(data):
    pypcd4 = pytest.importorskip("pypcd4")
    for path in files(data, "pcd/*"):
        if "bunny" in path.name:  # pypcd4 refuses version .5
            expected = np.loadtxt(path, skiprows=10)
        else:
            expected = pypcd4.PointCloud.from_path(path).numpy()[:, :3]
        np.testing.assert_allclose(read(path).xyz, expected, rtol=1e-7, err_msg=path.name)


def test_e57_files(data):
    pye57 = pytest.importorskip("pye57")
    for path in files(data, "e57/*"):
        with pye57.E57(str(path)) as file:
            scans = [file.read_scan(index, ignore_missing_fields=True) for index in range(file.scan_count)]
            count = sum(file.get_header(index).point_count for index in range(file.scan_count))
        expected = np.vstack([np.column_stack([scan[f"cartesian{axis}"] for axis in "XYZ"]) for scan in scans])
        cloud = read(path)
        assert len(cloud) == count
        np.testing.assert_allclose(cloud.xyz[cloud.usable], expected, atol=1e-9, err_msg=path.name)
