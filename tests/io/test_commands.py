"""What needs the whole command, and not only the reader or the writer."""

import shutil
from pathlib import Path

import laspy
import numpy as np


def test_overlap_points_get_a_real_class_in_las_1_4_unless_they_are_kept(command, street_files):
    las = laspy.convert(laspy.read(street_files / "scan.laz"), point_format_id=1)
    las.write("plain.las")
    las.classification = overlap = 12 * (np.arange(len(las)) % 2)
    las.write("old.las")
    command("classify", "plain.las", "--model", street_files / "model", "--out", "plain.laz")
    command("classify", "old.las", "--model", street_files / "model", "--out", "out.las")
    out = laspy.read("out.las")
    np.testing.assert_array_equal(out.overlap, overlap == 12)
    np.testing.assert_array_equal(out.classification, laspy.read("plain.laz").classification)
    command("classify", "old.las", "--model", street_files / "model", "--out", "out.las", "--keep-classes", 12)
    assert np.mean(np.array(laspy.read("out.las").classification)[1::2] == 12) > 0.98  # all but the clicked ones


def test_up_gives_the_classes_of_the_upright_scan_and_leaves_its_coordinates(command, street_files):
    las = laspy.read(street_files / "scan.laz")
    table = np.column_stack([las.x, las.z, -np.array(las.y), las.intensity, las.return_number, las.number_of_returns])
    np.savetxt("mesh.txt", table, "%.4f", header="x y z intensity return_number number_of_returns", comments="")
    command("classify", street_files / "scan.laz", "--model", street_files / "model", "--out", "plain.laz")
    words = "classify", "mesh.txt", "--model", street_files / "model", "--out", "out.laz"
    command(*words, "--up", "y", "--report", "report.html")
    out = laspy.read("out.laz")
    np.testing.assert_allclose(out.xyz, table[:, :3], rtol=0, atol=1e-4)
    assert np.mean(np.array(out.classification) == laspy.read("plain.laz").classification) > 0.99
    assert "with Y up" in Path("report.html").read_text(encoding="utf-8")


def test_a_folder_that_qgis_has_opened_gives_one_plain_laz_for_each_tile(command, street_files):
    shutil.copytree(street_files / "tiles", "tiles")
    shutil.copy("tiles/0.laz", "tiles/0.copc.laz")
    shutil.move("tiles/1.laz", "tiles/1.copc.laz")
    assert "Wrote 6,000 points" in command("classify", "tiles", "--model", street_files / "model", "--out", "out")
    assert sorted(path.name for path in Path("out").glob("*.laz")) == ["0.laz", "1.laz", "2.laz", "3.laz"]
