import laspy
import numpy as np
import pytest

import snapjax
from snapjax.geometry.grid import Grid
from snapjax.geometry.pyramid import Pyramid
from snapjax.labelling.heights import heights_above_ground
from snapjax.points import Chunk, Points


@pytest.mark.parametrize("ground_class", [2, 64])
def test_heights_on_a_slope_need_neither_a_network_nor_a_ground_class(ground_class):
    x, y = np.random.default_rng(0).random((2, 6000)) * 40
    above = 6.0 * ((abs(x - 20) < 6) & (abs(y - 20) < 6))
    xyz, none = np.column_stack([x, y, 0.1 * x - 0.05 * y + above]), np.zeros(0, int)
    pyramid = Pyramid(Grid.at(0.5), Chunk(Points(xyz)), xyz, xyz[:, 2], [], none, none, np.zeros(len(xyz), int))
    np.testing.assert_allclose(heights_above_ground(pyramid, np.where(above, 6, ground_class)), above, atol=0.01)


def test_the_heights_agree_with_a_ground_class_that_is_kept(street_files, command):
    las = laspy.read(street_files / "truth.laz")
    las.withheld[:1] = 1
    las.write("truth.laz")
    command("classify", "truth.laz", "--out", "out.laz", "--keep-classes", 2, 6, 11, "--height-above-ground")
    out = laspy.read("out.laz")
    heights, classes = out["HeightAboveGround"], np.array(out.classification)
    assert np.isnan(heights[0])
    assert np.isfinite(heights[1:]).all()
    assert not heights[1:][classes[1:] == 2].any()
    np.testing.assert_allclose(np.nanmax(heights), np.max(out.z) - np.median(out.xyz[classes == 2, 2]), atol=1.5)
    assert "only classes" in command("classify", "truth.laz", "--out", "a.labels", "--height-above-ground", fails=True)


@pytest.mark.parametrize("scans", ["scan.laz", "tiles"])
@pytest.mark.parametrize("out", ["dtm.tif", "out.lax", "out.SHP"])
def test_an_unknown_extension_is_refused(street_files, tmp_path, scans, out):
    with pytest.raises(snapjax.SnapjaxError, match=r"does not write this kind|names a file"):
        snapjax.classify(street_files / scans, tmp_path / out)
    assert not list(tmp_path.iterdir())
