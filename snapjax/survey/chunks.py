"""Chunks: some of a survey's points, with enough surroundings to get the labels that the whole would give them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from jaxtyping import Int

from snapjax import heap
from snapjax.points import Chunk, Margin, Points
from snapjax.survey import layout
from snapjax.survey.boxes import EVERYWHERE, Box
from snapjax.survey.layout import Block, ChunkPlan
from snapjax.survey.matching import Vicinity
from snapjax.survey.scans import SAMPLE_POINTS, SAMPLES, Survey
from snapjax.survey.tiles import Tile

SAMPLED_CHUNKS = 8
"""How many chunks stand for a large survey when suggestions are wanted."""

Adapt = Callable[[Tile, Points], Points]
"""Changes the channels of a tile's points, before they are joined with other tiles'."""


@dataclass(frozen=True, kw_only=True)
class SurveyChunk(Chunk):
    sources: list[tuple[Tile, Int[np.ndarray, " rows"]]]
    """The tiles and rows that the own points came from, in order."""
    classes: Int[np.ndarray, " own"]
    """What their files say that they are."""

    def by_tile(self) -> Iterator[tuple[Tile, Int[np.ndarray, " rows"], slice]]:
        """Each source, with the part of the own points that it gave."""
        start = 0
        for tile, rows in self.sources:
            yield tile, rows, slice(start, start + len(rows))
            start += len(rows)


def plan_blocks(survey: Survey, margin: Margin) -> list[Block]:
    return [
        block
        for scene in survey.scenes
        for block in layout.plan_blocks(scene, survey.piece_points, margin.near, margin.far)
    ]


def plan_chunks(survey: Survey, margin: Margin) -> list[ChunkPlan]:
    return [plan for block in plan_blocks(survey, margin) for plan in block.plans]


def sampled_plans(survey: Survey, margin: Margin) -> list[ChunkPlan]:
    """A few chunks from all over the survey."""
    return layout.spread(plan_chunks(survey, margin), SAMPLED_CHUNKS)


def plans_round(survey: Survey, margin: Margin, places: np.ndarray) -> list[ChunkPlan]:
    """Chunks that hold the points at `places`, and a sample of the survey. A small survey comes whole."""
    if survey.count <= max(SAMPLES * SAMPLE_POINTS, survey.piece_points):
        return plan_chunks(survey, margin)
    lengths = survey.piece_points, margin.near, margin.far
    return [plan for scene in survey.scenes for plan in layout.plan_spots(scene, places, *lengths)]


def read_chunk(
    survey: Survey, plan: ChunkPlan, margin: Margin, adapt: Adapt = lambda tile, points: points
) -> SurveyChunk:
    if not survey.fits_in_memory:
        heap.return_freed_memory()
    batches = survey.within(plan.tiles, plan.box)
    if plan.spots:
        batches = ((tile, batch[plan.owns(batch.points.xyz)]) for tile, batch in batches)
    found = [(tile, batch) for tile, batch in batches if len(batch)]
    sources = [(tile, batch.rows) for tile, batch in found]
    classes = np.concatenate([batch.classes for _, batch in found])
    points = Points.join([adapt(tile, batch.points) for tile, batch in found])
    del found
    if plan.box is EVERYWHERE and not plan.neighbours:
        return SurveyChunk(points, sources=sources, classes=classes)
    near, far = _surroundings(survey, plan, margin, points.xyz, adapt)
    return SurveyChunk(Points.join([points, *near]), sum(map(len, near)), far, sources=sources, classes=classes)


def _surroundings(
    survey: Survey, plan: ChunkPlan, margin: Margin, own: np.ndarray, adapt: Adapt
) -> tuple[list[Points], np.ndarray]:
    """Every point near the chunk's own, and the lowest of those further out."""
    lenders = plan.neighbours if plan.box is EVERYWHERE else plan.tiles + plan.neighbours
    # The vicinities keep out what a box alone would take in when one stray point stretches it over the survey.
    near_box = Box.around(own).grown(margin.near)
    near_own = plan.spots.grown(layout.SPOT_MARGIN * margin.near) if plan.spots else Vicinity(own, margin.near)
    far_box, far_own = near_box.grown(margin.far - margin.near), Vicinity(own, margin.far)
    near, far = [], [np.zeros((0, 3))]
    for tile, batch in survey.within(lenders, near_box):
        xyz = batch.points.xyz
        rows = np.flatnonzero(near_own.holds(xyz))
        near.append(adapt(tile, batch.points[rows[~plan.owns(xyz[rows])] if tile in plan.tiles else rows]))
    for tile in lenders if margin.far > margin.near else ():
        if tile.outline.box.meets(far_box):
            xyz = survey.lowest(tile, margin)
            xyz = xyz[far_box.holds(xyz)]
            far.append(xyz[far_own.holds(xyz) & ~(near_box.holds(xyz) & near_own.holds(xyz))])
    return near, np.concatenate(far)
