"""A plot's points with enough of their surroundings to get the labels that the whole survey would give them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Int

from snapjax import heap
from snapjax.points import Embedding, Margin, Points, Reach
from snapjax.survey import layout
from snapjax.survey.boxes import EVERYWHERE, Box
from snapjax.survey.layout import Block, Plot
from snapjax.survey.matching import Vicinity
from snapjax.survey.scans import Survey
from snapjax.survey.tiles import Tile

SAMPLED_PLOTS = 8
"""How many plots stand for a large survey when class frequencies or suggestions are wanted."""


@dataclass(frozen=True)
class Piece:
    points: Points
    """The plot's own points first, then its margin."""
    sources: list[tuple[Tile, Int[np.ndarray, " rows"]]]
    """The tiles and rows that the own points came from, in order."""
    classes: Int[np.ndarray, " own"]
    """What their files say that they are."""
    margin: Margin | None

    @property
    def own(self) -> slice:
        return slice(len(self.classes))

    def own_anchors(self, embedding: Embedding) -> Bool[np.ndarray, " anchors"] | None:
        """Which anchors serve more than the margin, or None if there is no margin."""
        if self.margin is None:
            return None
        return np.bincount(embedding.anchor_index[self.own], minlength=len(embedding.anchors)) > 0

    def by_tile(self) -> Iterator[tuple[Tile, Int[np.ndarray, " rows"], slice]]:
        """Each source, with the part of the own points that it gave."""
        start = 0
        for tile, rows in self.sources:
            yield tile, rows, slice(start, start + len(rows))
            start += len(rows)


def blocks(survey: Survey, reach: Reach) -> list[Block]:
    return [
        block for scene in survey.scenes for block in layout.blocks(scene, survey.piece_points, reach.near, reach.far)
    ]


def plots(survey: Survey, reach: Reach) -> list[Plot]:
    return [plot for block in blocks(survey, reach) for plot in block.plots]


def sampled_plots(survey: Survey, reach: Reach, places: np.ndarray) -> list[Plot]:
    """The plots that may hold any of `places`, and a few more from all over the survey."""
    every = plots(survey, reach)
    spread = layout.spread(range(len(every)), SAMPLED_PLOTS)
    return [
        plot
        for index, plot in enumerate(every)
        if index in spread or any((plot.box & tile.outline.box).grown(0.01).holds(places).any() for tile in plot.tiles)
    ]


def load_piece(survey: Survey, plot: Plot, reach: Reach) -> Piece:
    if not survey.fits_in_memory:
        heap.return_freed_memory()
    found = [(tile, batch) for tile, batch in survey.within(plot.tiles, plot.box) if len(batch)]
    sources = [(tile, batch.rows) for tile, batch in found]
    classes = np.concatenate([batch.classes for _, batch in found])
    points = Points.join([batch.points for _, batch in found])
    del found
    if plot.box is EVERYWHERE and not plot.neighbours:
        return Piece(points, sources, classes, None)
    near, far = _surroundings(survey, plot, reach, points.xyz)
    return Piece(Points.join([points, *near]), sources, classes, Margin(len(points), far))


def _surroundings(survey: Survey, plot: Plot, reach: Reach, own: np.ndarray) -> tuple[list[Points], np.ndarray]:
    """Every point near the plot's own, and the lowest of those further out."""
    lenders = plot.neighbours if plot.box is EVERYWHERE else plot.tiles + plot.neighbours
    # The vicinities keep out what a box alone would take in when one stray point stretches it over the survey.
    near_box, near_own = Box.around(own).grown(reach.near), Vicinity(own, reach.near)
    far_box, far_own = near_box.grown(reach.far - reach.near), Vicinity(own, reach.far)
    near, far = [], [np.zeros((0, 3))]
    for tile, batch in survey.within(lenders, near_box):
        xyz = batch.points.xyz
        near.append(batch.points[near_own.holds(xyz) & ~(plot.box.holds(xyz) & (tile in plot.tiles))])
    for tile in lenders if reach.far > reach.near else ():
        if tile.outline.box.meets(far_box):
            xyz = survey.lowest(tile, reach)
            xyz = xyz[far_box.holds(xyz)]
            far.append(xyz[far_own.holds(xyz) & ~(near_box.holds(xyz) & near_own.holds(xyz))])
    return near, np.concatenate(far)
