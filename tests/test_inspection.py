import numpy as np
import pytest

import snapjax


@pytest.mark.parametrize(("units", "width"), [("ft", 100), ("degrees", 0.01)])
def test_the_extent_is_in_the_scans_own_coordinates(tmp_path, units, width):
    xyz = np.random.default_rng(0).random((200, 3)) * [width, width, 30] + [2.4, 60, 0]
    np.save(tmp_path / "west.npy", xyz[:100])
    np.save(tmp_path / "east.npy", xyz[100:])
    extent = snapjax.info(tmp_path, snapjax.ReadOptions(units=units)).extent
    np.testing.assert_allclose(extent, [xyz.min(axis=0), xyz.max(axis=0)], rtol=0, atol=1e-9)


@pytest.mark.parametrize("header", ["x,y,z\n", "lon,lat,height\n"])
def test_a_scan_of_no_points_has_no_extent(tmp_path, header):
    (tmp_path / "scan.csv").write_text(header)
    info = snapjax.info(tmp_path / "scan.csv")
    assert (info.extent, info.problems) == (None, ["there is no point to classify"])
