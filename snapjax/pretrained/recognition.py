"""What the pretrained network makes of a pyramid, and the better ground that follows from it."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from snapjax.devices import platform
from snapjax.geometry.grid import Grid
from snapjax.geometry.ground import heights_above
from snapjax.geometry.pyramid import Pyramid, build_pyramid, revoxelised
from snapjax.geometry.voxels import grid_cells
from snapjax.points import Chunk, Known, Points
from snapjax.pretrained.classes import GROUND, mask
from snapjax.pretrained.inputs import network_grid, read_pyramid
from snapjax.pretrained.network import Network
from snapjax.simulation.kinds import Kind

PLANE_POINTS = 16
"""With fewer, rough ground follows the chance of which anchor is lowest, and so do the classes near it."""

_TERRAIN = mask(GROUND | {Kind.WATER}).astype(np.float32)


def recognise(network: Network, pyramid: Pyramid) -> Known:
    """The network's features, and its probability for each kind, at every anchor."""
    from snapjax.pretrained.slabs import run_network

    grid = network_grid(pyramid.grid)
    seen = pyramid if grid is pyramid.grid else revoxelised(pyramid, grid)
    known = Known(*run_network(network, read_pyramid(seen), seen.levels))
    if seen is pyramid:
        return known
    rows = seen.levels[0].cells.owner[pyramid.anchor_rows]
    return Known(known.features[rows], known.chances[rows])


@lru_cache(maxsize=1)
def warm_up(network: Network) -> None:
    """Load the programs that a CPU will run, by recognising one point. Their shapes are the same for every scan."""
    if platform() == "cpu":
        recognise(network, build_pyramid(Chunk(Points(np.zeros((1, 3)))), Grid.at(0.1)))


def reground(pyramid: Pyramid, known: Known) -> Pyramid:
    """The pyramid with heights above the anchors that the network takes for terrain, if there are any."""
    anchors, first = pyramid.levels[0].voxels, pyramid.ground
    assert first is not None and pyramid.grid.ground_cell is not None
    columns = grid_cells(anchors[:, :2], pyramid.grid.ground_cell)
    is_terrain = known.chances @ _TERRAIN > 0.5
    # One anchor a column: its lowest terrain, which is the sure one under grass and beside a wall.
    lowest = columns.least(np.where(is_terrain, anchors[:, 2], anchors[:, 2] + 1e5), anchors)
    if not is_terrain.any():
        return pyramid
    terrain = np.concatenate([anchors[lowest[is_terrain[lowest]]], first.far])
    stations = columns.owner[pyramid.levels[0].cells.owner]
    return replace(pyramid, heights=heights_above(terrain, pyramid.xyz, anchors[lowest], stations, PLANE_POINTS))
