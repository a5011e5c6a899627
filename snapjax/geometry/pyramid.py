"""Snapshots of a scene at six fields of view.

Coarse views change slowly, so each is taken once per coarse voxel and shared by the anchors inside it.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float32, Float64, Int

from snapjax.geometry.neighbours import Search, nearest
from snapjax.geometry.voxels import Cells, grid_cells

MEMBERS = 16
"""Voxels in a snapshot."""
RADIUS = 5.0
"""A snapshot ends this many voxel sizes from its centre, so that a tile's margin can hold it."""
LEVELS = 5
WIDEST_ANCHOR = 0.3
"""Metres. Sparse scans still have classes this thin."""
GROUND_NOISE = 0.1
"""Metres. The lowest layer of anchors ends here, so that it holds the ground and little else."""


@dataclass(frozen=True)
class Snapshots:
    """The nearest voxels around some centres."""

    centres: Float64[np.ndarray, "centres 3"]
    voxels: Float64[np.ndarray, "voxels 3"]
    size: float
    members: Int[np.ndarray, "centres members"]
    """Rows of `voxels`, nearest first. A member out of range repeats the first."""
    counts: Int[np.ndarray, " centres"]
    """How many members are in range."""

    @staticmethod
    def around(centres: np.ndarray, voxels: np.ndarray, size: float, search: Search) -> "Snapshots":
        members, distances = nearest(voxels, centres, min(MEMBERS, len(voxels)), search)
        counts = np.maximum((distances < RADIUS * size).sum(axis=1, dtype=np.int32), 1)
        if len(voxels) < MEMBERS:
            members = np.pad(members, ((0, 0), (0, MEMBERS - len(voxels))))
        short = np.flatnonzero(counts < MEMBERS)
        members[short] = np.where(np.arange(MEMBERS) < counts[short, None], members[short], members[short, :1])
        return Snapshots(centres, voxels, size, members, counts)

    def offsets(self, rows: Int[np.ndarray, " rows"] | slice) -> Float32[np.ndarray, "rows members 3"]:
        """From centres to their members, in voxel sizes. The cast comes last, so map coordinates lose nothing."""
        members = self.members[rows]
        offsets = self.voxels.take(members, axis=0).reshape(len(members), -1) - np.tile(self.centres[rows], MEMBERS)
        return (offsets.astype(np.float32) / np.float32(self.size)).reshape(-1, MEMBERS, 3)


@dataclass(frozen=True)
class Level:
    """The voxels of one size. The first level's are the anchors."""

    voxels: Float64[np.ndarray, "voxels 3"]
    size: float
    """The unit of its snapshots, in metres."""
    cells: Cells
    """Groups the voxels of the level below, or for the first level the points."""
    of_anchor: Int[np.ndarray, " anchors"]


def voxel_sizes(spacing: float) -> list[float]:
    """The anchors' size, then the other levels' sizes."""
    anchor = min(3 * spacing, WIDEST_ANCHOR)
    return [anchor, *(max(anchor, spacing / 1.5) * 2**level for level in range(1, LEVELS))]


def thin(xyz: Float64[np.ndarray, "points 3"], spacing: float) -> Float64[np.ndarray, "voxels 3"]:
    """The scan at the model's spacing, however dense it is, in an order that owes nothing to its rows'."""
    return grid_cells(xyz, spacing).mean(xyz)


def build_pyramid(
    xyz: Float64[np.ndarray, "points 3"], heights: Float32[np.ndarray, " points"], spacing: float
) -> list[Level]:
    """All grids have a corner at the origin. Anchors lie in layers that follow the ground."""
    levels: list[Level] = []
    voxels = xyz
    for size in voxel_sizes(spacing):
        cells = grid_cells(voxels if levels else np.column_stack([xyz[:, :2], heights - GROUND_NOISE]), size)
        voxels = cells.mean(voxels)
        of_anchor = cells.owner[levels[-1].of_anchor] if levels else np.arange(len(cells), dtype=np.int32)
        levels.append(Level(voxels, max(size, spacing / 1.5), cells, of_anchor))
    return levels


def central_points(xyz: Float64[np.ndarray, "points 3"], anchors: Level) -> Int[np.ndarray, " anchors"]:
    """The row of the point that stands for each anchor."""
    gaps = anchors.voxels.take(anchors.cells.owner, axis=0)
    gaps -= xyz
    return anchors.cells.least(np.einsum("ij,ij->i", gaps, gaps).round(9), xyz)
