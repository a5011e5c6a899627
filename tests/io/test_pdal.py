"""PDAL, as an outside reader, must see in our output what it sees in the input."""

import json
import shutil
import subprocess

import laspy
import numpy as np
import pyproj
import pytest
from pyarrow import csv

from snapjax.io import open_scan
from snapjax.io.fields import COLOURS, plain
from tests.io.samples import classify, make_las, text_file

pytestmark = pytest.mark.skipif(not shutil.which("pdal"), reason="PDAL is not installed")


def pdal(path, folder):
    """The columns and the CRS, or None if PDAL does not read the file."""
    table, metadata = folder / "pdal.csv", folder / "pdal.json"
    command = ["pdal", "translate", path, table, "--metadata", metadata, "--writers.text.precision=9"]
    if path.suffix in (".las", ".laz"):  # in the file's order, which its COPC reader does not keep
        command += ["--reader", "readers.las", "--readers.las.use_eb_vlr=true"]
    if subprocess.run(command, capture_output=True).returncode:
        return None
    stages = json.loads(metadata.read_bytes().decode(errors="replace"))["stages"]
    (reader,) = (stage for name, stage in stages.items() if name.startswith("readers."))
    wkt = reader.get("srs", {}).get("compoundwkt")
    columns = csv.read_csv(table).to_pydict() if table.stat().st_size else {}
    return {plain(name): np.array(values, float) for name, values in columns.items()}, wkt


def assert_same_crs(before, after, place):
    """Programs word one CRS in many ways, so compare the units, the vertical system and where a point lands."""
    if before == after:
        return None
    before, after = (wkt and pyproj.CRS(wkt) for wkt in (before, after))
    if not before or before.is_engineering or (before.is_compound and before.sub_crs_list[0].is_engineering):
        return assert_no_place(after)
    units = [[axis.unit_conversion_factor for axis in crs.axis_info] for crs in (before, after)]
    assert units[1] == pytest.approx(units[0], rel=1e-9)
    if before.is_compound:
        old, new = (crs.sub_crs_list[1] for crs in (before, after))
        assert (new.datum.name, new.to_epsg()) == (old.datum.name, old.to_epsg())
    there = pyproj.Transformer.from_crs(before.to_2d(), after.to_2d(), always_xy=True).transform(*place)
    assert there == pytest.approx(place, rel=0, abs=1e-3)


def assert_no_place(crs):
    assert not crs or not (crs.is_projected or crs.is_geographic)


def assert_same_attributes(before, after, is_las):
    for name, old in before.items():
        # PDAL's own marks, and the forms of a position or a colour that we convert.
        if name in ("classification", "omit", "rgb", "rgba") or name.startswith("spherical") or not len(old):
            continue
        valid = before.get("omit", np.zeros(len(old))) == 0
        old, new = old[valid], after[name][valid]
        if name in ("intensity", *COLOURS) and not is_las:  # each format has a scale of its own
            new = np.polyval(np.polyfit(new, old, 1), new) if np.ptp(new) else old[:1].repeat(len(new))
            tolerance = 1e-3 * np.ptp(old) + 1e-6 + (name == "intensity")
        else:
            tolerance = 0.0031 if name == "scananglerank" else 1e-8 if is_las else 1e-4
        np.testing.assert_allclose(new, old, rtol=0 if is_las else 1e-7, atol=tolerance, err_msg=name)


def samples(kind, request, folder):
    if kind != "generated":
        return sorted((request.getfixturevalue("data") / "formats" / kind).iterdir())

    def change(las):
        las.header.add_crs(pyproj.CRS(2994))
        las.add_extra_dim(laspy.ExtraBytesParams("Amplitude", "u2", scales=[0.01], offsets=[0]))
        las["Amplitude"] = np.arange(200)

    text = text_file(folder, "X,Y,Z,Intensity,Red,Green,Blue\n1.5,2,3,-40,0,9,255\n4,5.25,6,70,255,0,3\n", "in.csv")
    return [text, *(make_las(folder / f"{number}.laz", number, change=change) for number in (3, 8))]


@pytest.mark.parametrize("kind", ["generated", "las", "ply", "pcd", "e57", "text", "cloudcompare"])
def test_pdal_reads_the_same_count_crs_and_attributes(request, tmp_path, subtests, kind):
    compared, out = 0, tmp_path / "out.laz"
    for path in samples(kind, request, tmp_path):
        # PDAL drops a row with a stray value, and we keep its point.
        if path.name == "pdal_utm17_3.txt" or (seen := pdal(path, tmp_path)) is None:
            continue
        (before, crs), is_las = seen, path.suffix in (".las", ".laz")
        stays_old = is_las and open_scan(path).source.overlap_is_class
        for highest in (64, 20) if stays_old else (64,):
            with subtests.test(file=path.name, highest=highest):
                classes, confidence = classify(path, out, highest)
                after, new_crs = pdal(out, tmp_path)
                assert len(after.get("x", ())) == len(before.get("x", ()))
                if len(classes):
                    np.testing.assert_array_equal(after["classification"], classes)
                    np.testing.assert_allclose(after.get("classconfidence", after["confidence"]), confidence, atol=1e-6)
                    assert_same_crs(crs, new_crs, (before["x"][0], before["y"][0]))
                if highest == 20:  # overlap is still a class there, which the made-up ones replace
                    before.pop("overlap", None)
                assert_same_attributes(before, after, is_las)
                compared += 1
    assert compared or kind == "e57"  # its reader is a plugin
