import json
from pathlib import Path

import laspy
import numpy as np
import pyproj
import pytest
import rasterio
from scipy.interpolate import LinearNDInterpolator

import snapjax
from snapjax.survey import rasters

CORNER = np.array([500_000, 4_000_000, 100])
OWN_CRS = "+proj=tmerc +lon_0=11.3 +k=0.9999 +x_0=400000 +ellps=GRS80 +units=us-ft"


def plane(x, y):
    return 0.3 * x - 0.2 * y


def site(width=60, depth=40, density=4, shape=plane):
    """Ground in metres from `CORNER`, with a roof 7 m above it, 25 m by 22 m."""
    x, y = (np.random.default_rng(0).random((width * depth * density, 2)) * [width, depth]).T
    is_roof = (x > 15) & (x < 40) & (y > 8) & (y < 30)
    return np.column_stack([x, y, shape(x, y) + 7 * is_roof]), np.where(is_roof, 6, 2)


def write(path, xyz, classes, crs="EPSG:32632", unit=1.0):
    header = laspy.LasHeader(point_format=6)
    header.scales, header.offsets = np.full(3, 0.001), CORNER.astype(float)
    las = laspy.LasData(header)
    if crs:
        las.header.add_crs(pyproj.CRS(crs))
    las.xyz, las.classification = xyz / unit + CORNER, classes
    las.write(path)
    return path


def read(path, unit=1.0):
    """Each cell's centre and height in metres from `CORNER`, with NaN for no data."""
    with rasterio.open(path) as file:
        z = file.read(1, masked=True).astype(float).filled(np.nan)
        x, y = file.transform @ tuple(np.indices(z.shape)[::-1] + 0.5)
    return [(values - start) * unit for values, start in zip((x, y, z), CORNER, strict=True)]


@pytest.mark.parametrize(
    ("crs", "unit", "cell", "side"),
    [
        ("EPSG:32632", 1, 0.5, 0.5),
        ("EPSG:2154+5720", 1, None, 1),
        ("EPSG:2263+6360", 1200 / 3937, 0.6096, 2),
        ("EPSG:2222", 0.3048, None, 2),
        (OWN_CRS, 1200 / 3937, 0.6096, 2),
        (None, 1, 2, 2),
    ],
)
def test_gdal_reads_a_tilted_plane_in_its_place(tmp_path, crs, unit, cell, side):
    snapjax.terrain(write(tmp_path / "a.las", *site(), crs, unit), tmp_path / "a.tif", cell=cell)
    with rasterio.open(tmp_path / "a.tif") as file:
        assert pyproj.CRS(file.crs.to_wkt()).equals(crs, ignore_axis_order=True) if crs else not file.crs
        assert (file.res, file.nodata) == ((side, side), -9999)
        assert file.bounds[:2] == tuple(CORNER[:2])
    x, y, z = read(tmp_path / "a.tif", unit)
    assert np.isfinite(z[1:-1, 1:-1]).mean() > 0.999
    assert np.nanmax(abs(z - plane(x, y))) < 0.01


def test_a_scan_in_degrees_gives_a_raster_in_degrees(tmp_path):
    xyz, classes = site()
    rows = np.column_stack([xyz * [2e-5, 1e-5, 1] + [10, 60, 100], classes])
    np.savetxt(tmp_path / "a.csv", rows, delimiter=",", header="lon,lat,z,classification", comments="")
    snapjax.terrain(tmp_path / "a.csv", tmp_path / "a.tif")
    x, y, z = read(tmp_path / "a.tif")
    assert np.nanmax(abs(z - plane((x + CORNER[0] - 10) / 2e-5, (y + CORNER[1] - 60) / 1e-5))) < 0.01


@pytest.mark.parametrize("kind", ["surface", "canopy"])
def test_the_surface_and_the_canopy_hold_the_roof(tmp_path, kind):
    snapjax.terrain(write(tmp_path / "a.las", *site()), tmp_path / "a.tif", kind=kind)
    x, y, z = read(tmp_path / "a.tif")
    above = z - plane(x, y) if kind == "surface" else z + CORNER[2]
    assert np.isfinite(z).mean() > 0.99
    assert np.nanmax(abs(above[(x > 17) & (x < 38) & (y > 10) & (y < 28)] - 7)) < 0.01
    assert np.nanmax(abs(above[(x < 12) | (x > 43)])) < 0.01


def test_a_wide_gap_and_the_outside_have_no_data(tmp_path):
    xyz, classes = site(150, 80, 2)
    kept = (np.hypot(xyz[:, 0] - 70, xyz[:, 1] - 40) > 20) & ((xyz[:, 0] < 110) | (xyz[:, 1] < 40))
    kept &= np.hypot(xyz[:, 0] - 20, xyz[:, 1] - 60) > 7
    snapjax.terrain(write(tmp_path / "a.las", xyz[kept], classes[kept]), tmp_path / "a.tif", cell=1)
    x, y, z = read(tmp_path / "a.tif")
    assert np.isnan(z[(np.hypot(x - 70, y - 40) < 18) | ((x > 115) & (y > 45))]).all()
    assert np.isfinite(z[(x > 2) & (x < 48) & (y > 2) & (y < 78)]).all()


@pytest.mark.parametrize("kind", ["terrain", "surface"])
@pytest.mark.parametrize("code", [2, 7])
def test_noise_neither_reaches_nor_stretches_the_raster(tmp_path, kind, code):
    xyz, classes = site()
    strays = [[5, 5, -9], [50, 20, -4], [50.3, 20, -4], [9, 33, 90], [140, 20, 30], [9e4, -8e4, 0], [8, 9, -10_099]]
    write(tmp_path / "noisy.las", np.vstack([xyz, strays]), np.append(classes, [code] * len(strays)))
    write(tmp_path / "clean.las", xyz, classes)
    for name in ("noisy", "clean"):
        snapjax.terrain(tmp_path / f"{name}.las", tmp_path / f"{name}.tif", kind=kind)
    np.testing.assert_array_equal(read(tmp_path / "noisy.tif"), read(tmp_path / "clean.tif"))
    assert not snapjax.info(tmp_path / "clean.las").problems
    assert any("stray points: " in each for each in snapjax.info(tmp_path / "noisy.las").problems) == (code == 2)


def test_a_remote_patch_does_not_stretch_the_raster_and_a_near_one_is_kept(tmp_path):
    xyz, classes = site(200, 150, 1)
    patch = xyz[(xyz[:, :2] < 15).all(axis=1)]
    patches = [patch + shift for shift in np.array([[5e4, 5e4, 0], [300, 0, 0]])]
    write(tmp_path / "a.las", np.vstack([xyz, *patches]), np.append(classes, [2] * 2 * len(patch)))
    assert snapjax.terrain(tmp_path / "a.las", tmp_path / "a.tif", cell=1).shape == (150, 315)


def test_windows_tiles_and_chunks_leave_no_seam_in_the_tin(tmp_path, monkeypatch):
    monkeypatch.setattr(rasters, "WINDOW", 32)
    xyz, classes = site(density=1, shape=lambda x, y: np.sin(x / 5) + np.cos(y / 7))
    (tmp_path / "tiles").mkdir()
    for index, rows in enumerate(np.array_split(np.argsort(xyz[:, 0] + xyz[:, 1]), 3)):
        write(tmp_path / "tiles" / f"{index}.las", xyz[rows], classes[rows])
    snapjax.terrain(snapjax.Survey(tmp_path / "tiles", piece_points=1000), tmp_path / "tiles.tif", cell=0.25)
    snapjax.terrain(write(tmp_path / "a.las", xyz, classes), tmp_path / "a.tif", cell=0.25)
    x, y, z = read(tmp_path / "tiles.tif")
    np.testing.assert_allclose(z, read(tmp_path / "a.tif")[2], atol=1e-5)
    ground = xyz[classes == 2].round(3)
    errors = abs(z - LinearNDInterpolator(ground[:, :2], ground[:, 2])(x, y))[8:-8, 8:-8]
    assert np.isfinite(errors).all()
    assert np.quantile(errors, 0.95) < 1e-4
    assert errors.max() < 0.05


def test_the_six_tiles_give_the_raster_of_their_merged_cloud(data, tmp_path):
    tiles = [laspy.read(path) for path in sorted((data / "tiles").glob("*.laz"))]
    merged = laspy.create(point_format=6)
    merged.xyz = np.concatenate([tile.xyz for tile in tiles])
    merged.classification = np.concatenate([tile.classification for tile in tiles])
    merged.write(tmp_path / "merged.las")
    snapjax.terrain(data / "tiles", tmp_path / "tiles.tif")
    snapjax.terrain(tmp_path / "merged.las", tmp_path / "merged.tif")
    np.testing.assert_array_equal(read(tmp_path / "tiles.tif"), read(tmp_path / "merged.tif"))


def test_the_network_finds_the_ground_of_a_tile_with_no_classes(command):
    xyz, classes = site(shape=lambda x, y: 0.05 * x)
    west = xyz[:, 0] < 48
    write("west.las", xyz[west], np.ones(west.sum(), int))
    write("east.las", xyz[~west], classes[~west])
    assert "pretrained network" in command("terrain", "west.las", "east.las", "--out", "a.tif", "--report", "a.html")
    x, _, z = read("a.tif")
    assert np.isfinite(z).mean() > 0.98
    assert np.nanmax(abs(z - 0.05 * x)) < 0.02
    assert "A hillshade" in Path("a.html").read_text(encoding="utf-8")


def test_what_is_refused(command):
    xyz, classes = site()
    write("a.las", xyz, classes)
    write("far.las", xyz + np.array([3e5, 3e5, 0]), classes)
    assert "far too fine" in command("terrain", "a.las", "--out", "a.tif", "--cell", "0.001", fails=True)
    assert "above 0" in command("terrain", "a.las", "--out", "a.tif", "--cell", "nan", fails=True)
    assert "larger --cell" in command("terrain", "a.las", "far.las", "--out", "a.tif", fails=True)
    with pytest.raises(snapjax.SnapjaxError, match=r"must end in \.tif"):
        snapjax.terrain("a.las", "a.png")
    Path("a.tif").write_text("mine")
    assert "already exists" in command("terrain", "a.las", "--out", "a.tif", fails=True)
    command("terrain", "a.las", "--out", "a.tif", "--overwrite")
    assert "30 by 20 cells" in command("terrain", "a.las", "--out", "a.tif", "--cell", "2m")


def test_evaluate_scores_the_noise_and_the_terrain(command):
    xyz, classes = site()
    # Two sheets, 25 cm apart. The truth calls the lower one ground, and the classification the upper one.
    xyz = np.vstack([xyz, xyz + np.array([0, 0, 0.25]), [[5, 5, -9], [6, 6, -9], [7, 7, 90], [8, 8, 90]]])
    lower, upper = classes, np.where(classes == 2, 3, 6)
    write("truth.las", xyz, np.concatenate([lower, upper, [7, 7, 18, 18]]))
    write("found.las", xyz, np.concatenate([upper, lower, [7, 1, 7, 18]]))
    scores = json.loads(command("evaluate", "found.las", "--truth", "truth.las", "--json", "--report", "a.html"))
    assert scores["noise"] == {"points": 4, "found": 75, "real_called_noise": 0}
    assert scores["terrain"] == pytest.approx({"rmse_cm": 25, "mean_cm": 25, "cells": 2400}, rel=0.005)
    assert "A hillshade of the ground" in Path("a.html").read_text(encoding="utf-8")
    assert "RMSE 0.0 cm" in command("evaluate", "truth.las", "--truth", "truth.las")
