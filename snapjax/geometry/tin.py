"""A triangulated irregular network (TIN): flat triangles between neighbouring points, as surveyors model the ground."""

from contextlib import suppress

import numpy as np
import scipy  # which loads `spatial` when it is first used
from jaxtyping import Float64, Int

from snapjax.geometry.neighbours import nearest, nearest_by_kd_tree

GROUND_CLASSES = (2, 11)
"""The ASPRS codes of bare earth: ground, and road surface."""
WIDEST_BRIDGE = 400.0
"""Metres. The ground is not drawn across a wider circle that holds none."""


class Tin:
    """The Delaunay triangulation of some points in plan. Fewer than three, or points on a line, give no triangle.

    >>> tin = Tin(np.array([[0.0, 0, 0], [4, 0, 4], [0, 3, 0]]))
    >>> tin.heights(np.array([[1.0, 1], [9, 9]]), widest=5.1).round(6)
    array([ 1., nan])
    """

    def __init__(self, xyz: Float64[np.ndarray, "points 3"]) -> None:
        self._xyz, self._mesh = xyz, None
        if len(xyz) < 3:
            return
        self._origin = xyz[0, :2]  # Qhull squares the coordinates, and those of a map would lose their decimals
        with suppress(scipy.spatial.QhullError):
            self._mesh = scipy.spatial.Delaunay(xyz[:, :2] - self._origin)
            corners = xyz[self._mesh.simplices]
            one, other = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
            self._normals = np.cross(one, other)
            sides = np.prod([np.hypot(*side.T[:2]) for side in (one, other, one - other)], axis=0)
            self._circles = sides / abs(self._normals[:, 2]).clip(1e-30)
            """The diameter of the circle through each triangle's corners, which holds no other point."""

    def heights(self, places: Float64[np.ndarray, "places 2"], widest: float) -> Float64[np.ndarray, " places"]:
        """NaN outside the triangles, and in those that span a gap of more than `widest` metres."""
        heights = np.full(len(places), np.nan)
        if self._mesh is None or not len(places):
            return heights
        triangles = _locate(self._mesh, places - self._origin)
        rows = np.flatnonzero((triangles >= 0) & (self._circles[triangles] <= widest))
        triangles = triangles[rows]
        corner, normal = self._xyz[self._mesh.simplices[triangles, 0]], self._normals[triangles]
        heights[rows] = corner[:, 2] - ((places[rows] - corner[:, :2]) * normal[:, :2]).sum(axis=1) / normal[:, 2]
        return heights

    def rims(self, widest: float) -> Float64[np.ndarray, "rim 3"]:
        """The points on the outline and round gaps of more than `widest`. They alone give the triangles over those."""
        if self._mesh is None:
            return self._xyz
        return self._xyz[np.union1d(self._mesh.simplices[self._circles > widest], self._mesh.convex_hull)]


def _locate(mesh: "scipy.spatial.Delaunay", places: Float64[np.ndarray, "places 2"]) -> Int[np.ndarray, " places"]:
    """The triangle under each place, or -1. All walk at once from their nearest corner, from neighbour to neighbour.

    SciPy's `find_simplex` takes several times as long as the triangulation.
    """
    triangles = mesh.vertex_to_simplex[nearest(mesh.points, places, 1, nearest_by_kd_tree)[0][:, 0]]
    walking = np.arange(len(places))
    for _ in range(len(mesh.simplices) + 1):
        if not len(walking := walking[triangles[walking] >= 0]):
            break
        x, y = (mesh.points[mesh.simplices[triangles[walking]]] - places[walking, None]).T
        areas = x[[1, 2, 0]] * y[[2, 0, 1]] - y[[1, 2, 0]] * x[[2, 0, 1]]  # opposite each corner, anticlockwise
        is_outside = areas.min(axis=0) < -1e-9
        walking = walking[is_outside]
        triangles[walking] = mesh.neighbors[triangles[walking], areas[:, is_outside].argmin(axis=0)]
    triangles[walking] = -1
    return triangles
