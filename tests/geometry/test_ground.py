import numpy as np
import pytest

from snapjax.geometry.ground import find_ground


def height_above_ground(xyz, cell):
    return find_ground(xyz, cell).heights


def terrain(slope, side=150, count=40_000):
    rng = np.random.default_rng(0)
    x, y = rng.uniform(0, side, (2, count))
    return np.column_stack([x, y, slope * x + np.sin(y / 15) + rng.normal(0, 0.01, count)])


@pytest.mark.parametrize("slope", [0, 0.3, 0.8])
def test_bare_ground_has_no_height_however_steep(slope):
    assert np.quantile(np.abs(height_above_ground(terrain(slope), 0.7)), 0.98) < 0.2


@pytest.mark.parametrize(("slope", "width"), [(0, 60), (0.3, 60), (0, 100)])
def test_a_wide_flat_roof_is_not_ground(slope, width):
    xyz = terrain(slope)
    roof = (np.abs(xyz[:, :2] - 75) < width / 2).all(axis=1)
    xyz[roof, 2] = xyz[roof, 2].max() + 4
    heights = height_above_ground(xyz, 0.7)
    assert np.mean(heights[roof] > 2) > 0.99
    assert np.mean(np.abs(heights[~roof]) < 0.3) > 0.97


def test_plants_get_their_height():
    ground = terrain(0.2)
    above = np.random.default_rng(1).uniform(0.3, 10, 2000)
    plants = ground[:2000] + np.outer(above, [0, 0, 1])
    found = height_above_ground(np.concatenate([plants, ground]), 0.7)[:2000]
    assert np.quantile(np.abs(found - above), 0.95) < 0.1


def test_echoes_from_below_and_far_away_change_nothing_else():
    xyz = terrain(0.1)
    strays = np.concatenate([xyz[:20] - np.outer(np.linspace(3, 30, 20), [0, 0, 1]), [[1e6, 1e6, 0]]])
    change = height_above_ground(np.concatenate([xyz, strays]), 0.7)[: len(xyz)] - height_above_ground(xyz, 0.7)
    assert np.abs(change).max() < 0.2


def test_rasters_leave_no_seam(monkeypatch):
    xyz = terrain(0.1, side=400)
    xyz[(xyz[:, :2] % 90 < 30).all(axis=1), 2] += 6
    whole = height_above_ground(xyz, 2.0)
    monkeypatch.setattr("snapjax.geometry.ground.BLOCK", 64)
    np.testing.assert_allclose(height_above_ground(xyz, 2.0), whole, atol=1e-4)
