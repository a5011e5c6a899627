from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree

from snapjax.geometry.grid import calibrate
from snapjax.geometry.pyramid import build_pyramid
from snapjax.geometry.shape import describe_shape
from snapjax.methods.scene.inputs import view_scene
from snapjax.methods.scene.settings import SceneConstants
from snapjax.points import Chunk, Points


@pytest.fixture(scope="module")
def pyramid(small_street):
    return build_pyramid(Chunk(small_street.points, margin=1000), calibrate([small_street.points]))


def test_each_level_has_the_means_neighbours_and_shapes_of_plain_numpy(pyramid):
    below = pyramid.xyz
    for level in pyramid.levels:
        sums = np.stack([np.bincount(level.cells.owner, axis) for axis in below.T], axis=1)
        np.testing.assert_allclose(level.voxels, sums / np.bincount(level.cells.owner)[:, None], atol=1e-6)
        distances, rows = KDTree(level.voxels).query(level.voxels, 16)
        in_range = distances < pyramid.grid.radius * level.size
        np.testing.assert_array_equal(level.counts, in_range.sum(axis=1))
        assert (level.neighbours == np.where(in_range, rows, rows[:, :1])).mean() > 0.999
        offsets = (level.voxels[level.neighbours] - level.voxels[:, None]) / level.size
        np.testing.assert_allclose(level.shapes, describe_shape(offsets.T, 1.0 * in_range.T).T, atol=0.01)
        below = level.voxels


def test_only_own_points_have_an_anchor_index_and_an_anchor_is_one_of_its_points(pyramid):
    owner = pyramid.levels[0].cells.owner
    np.testing.assert_array_equal(pyramid.anchor_index, owner[:-1000])
    np.testing.assert_array_equal(owner[pyramid.anchor_rows], np.arange(len(pyramid.anchors)))


def test_the_scans_own_features_read_the_pyramids_heights(pyramid):
    low, high = (view_scene(replace(pyramid, heights=pyramid.heights + up), SceneConstants()).own for up in (0, 1))
    assert high[:, :12].mean() > low[:, :12].mean() + 0.1


def test_row_order_changes_no_bit_of_a_pyramid_in_map_coordinates(small_street):
    """Training would make any difference large."""
    points = Points(small_street.points.xyz + np.array([712_345.678, 5_123_456.789, 321.5]))
    grid, order = calibrate([points]), np.random.default_rng(0).permutation(len(points))
    one, other = (view_scene(build_pyramid(Chunk(each), grid), SceneConstants()) for each in (points, points[order]))
    np.testing.assert_equal([one.tables, one.own, one.affinity], [other.tables, other.own, other.affinity])
