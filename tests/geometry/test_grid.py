import numpy as np
import pytest

from snapjax.geometry.grid import calibrate, measure
from snapjax.geometry.voxels import grid_cells
from snapjax.methods import PRESETS, method_for
from snapjax.points import Points

FAR = np.array([712_345.678, 5_123_456.789, 3210.5])


def field(spacing):
    return np.random.default_rng(0).random((2500, 3)) * [50 * spacing, 50 * spacing, spacing]


@pytest.mark.parametrize("spacing", 2.0 ** np.arange(-8, 2, 0.75))
def test_the_origin_hides_the_place_on_the_map_and_every_grid_still_moves_with_the_scan(spacing):
    xyz = field(spacing) + FAR
    grid, (_, centre) = calibrate([Points(xyz)]), measure([Points(xyz)])
    assert grid.spacing == pytest.approx(spacing, rel=0.2)
    assert 0 <= min(grid.origin) <= max(grid.origin) < 2000
    for size in (*grid.sizes, grid.spacing, grid.ground_cell, max(1, grid.spacing), grid.margin(1).cell):
        steps = (centre - grid.origin) / size
        np.testing.assert_allclose((steps - steps.round()) * size, 0, atol=1e-6)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_moved_scan_keeps_its_anchors_under_each_preset(preset):
    method, found = method_for(PRESETS[preset]()), []
    for xyz in (field(0.2), field(0.2) + FAR):
        grid = method.calibrate([Points(xyz)], None)
        assert max(grid.origin) < 1000
        found.append(grid_cells(xyz, grid.sizes[0], grid.origin).owner)
    np.testing.assert_array_equal(*found)
