"""How a survey is shared out, judged from its tiles' outlines alone, so that every run and worker agrees."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from snapjax.survey.boxes import EVERYWHERE, Box, divide
from snapjax.survey.matching import SAME_PLACE
from snapjax.survey.spots import Spots
from snapjax.survey.tiles import Tile

MARGIN_COST = 0.5
"""The memory that a point of the margin takes, beside one that gets features."""
SPOT_MARGIN = 0.75
"""The outer part of a margin holds most of its points, and hardly changes a feature."""
SAMPLED_SPOTS, SPOT_RADIUS = 32, 0.25
"""The random spots that show a scene as a whole, and their radius in margins."""


@dataclass(frozen=True)
class ChunkPlan:
    """The points of `tiles` that lie in `box`. The rest of them, and the `neighbours`, lend it a margin."""

    tiles: tuple[Tile, ...]
    neighbours: tuple[Tile, ...]
    box: Box
    spots: Spots | None = None
    """If given, only the points on these are its own, and its margin is `SPOT_MARGIN` of the usual one."""

    def owns(self, xyz: np.ndarray) -> np.ndarray:
        return self.box.holds(xyz) & (self.spots is None or self.spots.holds(xyz))


@dataclass(frozen=True)
class Block:
    """Tiles that are classified together, by one worker: a few small ones in one chunk, or a large one in many."""

    tiles: tuple[Tile, ...]
    plans: tuple[ChunkPlan, ...]


def separate_scenes(tiles: Sequence[Tile]) -> list[list[Tile]]:
    """Scans that have no CRS and cover the same ground, such as a vehicle's sweeps, may be of different places."""
    if all(tile.has_crs for tile in tiles):
        return [list(tiles)]
    scenes: list[list[Tile]] = []
    for tile in tiles:
        scene = next((scene for scene in scenes if not _lies_on(tile, scene)), None)
        if scene is None:
            scenes.append([tile])
        else:
            scene.append(tile)
    return scenes


def _lies_on(tile: Tile, scene: list[Tile]) -> bool:
    """Whether the tile and one of the scene's each hold most of the other's points."""
    ours = tile.outline
    touching = np.flatnonzero(Box.stack([other.outline.box for other in scene]).meets(ours.box)).tolist()
    outlines = (scene[index].outline for index in touching)
    return any(min(o.box.holds(ours.sample).mean(), ours.box.holds(o.sample).mean()) > 0.5 for o in outlines)


def plan_blocks(scene: Sequence[Tile], piece_points: int, near: float, far: float) -> Iterator[Block]:
    boxes = Box.stack([tile.outline.box for tile in scene])
    for tiles in _gather(list(scene), piece_points):
        reached = np.any([boxes.meets(tile.outline.box.grown(max(near, far))) for tile in tiles], axis=0)
        neighbours = tuple(scene[index] for index in np.flatnonzero(reached).tolist() if scene[index] not in tiles)
        plans = (ChunkPlan(tiles, neighbours, box) for box in _chunk_boxes(tiles, neighbours, piece_points, near))
        yield Block(tiles, tuple(plans))


def plan_spots(
    scene: Sequence[Tile], places: np.ndarray, piece_points: int, near: float, far: float
) -> Iterator[ChunkPlan]:
    """Chunks that own little more than the points at `places`, and some random spots of the scene."""
    sample, usable = _sample(scene)
    if not usable:
        return
    drawn = np.random.default_rng(0).permutation(len(sample))[:SAMPLED_SPOTS]
    radii = np.repeat([SAME_PLACE, SPOT_RADIUS * near], [len(places), len(drawn)])
    spots = Spots(np.concatenate([places, sample[drawn]]), radii)

    def parts_needed(_: Box, held: np.ndarray) -> int:
        return math.ceil(usable * len(held) / len(sample) / piece_points)

    reached = sample[spots.grown(SPOT_MARGIN * near).holds(sample)]
    for box in divide(EVERYWHERE, reached, parts_needed):
        # The places may all be of another scene, and a chunk must own some point.
        inside, sure = spots[box.holds(spots.centres)], reached[box.holds(reached)][:1]
        inside = Spots(np.concatenate([inside.centres, sure]), np.append(inside.radii, SAME_PLACE))
        tiles = tuple(tile for tile in scene if inside.meets(tile.outline.box))
        lenders = tuple(tile for tile in scene if tile not in tiles and inside.meets(tile.outline.box.grown(far)))
        yield ChunkPlan(tiles, lenders, box & inside.box, inside)


def _gather(tiles: list[Tile], limit: int) -> Iterator[tuple[Tile, ...]]:
    """Sets of nearby tiles with up to `limit` points together, so that small tiles are not mostly margin."""
    if len(tiles) == 1 or sum(tile.count for tile in tiles) <= limit:
        yield tuple(tiles)
        return
    plans = [tile.outline.sample[:, :2] if tile.outline.usable else np.zeros((1, 2)) for tile in tiles]
    centres = np.array([np.median(plan, axis=0) for plan in plans])
    order = np.argsort(centres[:, np.ptp(centres, axis=0).argmax()], kind="stable")
    for half in np.array_split(order, 2):
        yield from _gather([tiles[index] for index in np.sort(half)], limit)


def _chunk_boxes(tiles: Sequence[Tile], neighbours: Sequence[Tile], limit: int, near: float) -> Iterator[Box]:
    sample, usable = _sample(tiles)
    around, usable_around = _sample([*tiles, *neighbours])

    def parts_needed(_: Box, held: np.ndarray) -> int:
        own, box = usable * len(held) / len(sample), Box.around(held)
        margin = usable_around * box.grown(near).holds(around).mean() - own
        # Cutting a chunk that is already small would only add margins.
        if own <= limit / 4 or usable_around <= limit or own + MARGIN_COST * margin <= limit:
            return 1
        parts = max(2, math.ceil(own / limit))
        while own / parts > limit / 4 and own / parts * _cost_of_square(box.area / parts, near) > 0.95 * limit:
            parts += 1
        return parts

    return divide(EVERYWHERE, sample, parts_needed) if usable else iter(())


def _cost_of_square(area: np.ndarray, near: float) -> float:
    """What a point costs in a square chunk with a full margin. Aiming at this size spares a last, wasteful cut."""
    return 1 + MARGIN_COST * ((1 + 2 * near / max(math.sqrt(area), 1e-9)) ** 2 - 1)


def windows(scene: Sequence[Tile], count: int, points: int) -> Iterator[Box]:
    """About `count` squares of about `points` each: one amid each equal share of the scene."""
    sample, usable = _sample(scene)
    if not usable:
        return
    wanted = max(1, round(points * len(sample) / usable))
    for share in divide(EVERYWHERE, sample, lambda _, held: round(count * len(held) / len(sample))):
        plan = sample[share.holds(sample), :2]
        centre = plan[np.abs(plan - np.median(plan, axis=0)).sum(axis=1).argmin()]
        distances = np.sort(np.abs(plan - centre).max(axis=1))
        yield share & Box(centre, centre).grown(distances[wanted]) if wanted < len(plan) else share


def spread[Item](items: Sequence[Item], count: int) -> list[Item]:
    """Up to `count` of the items, at even steps."""
    count = min(count, len(items))
    return [items[int((step + 0.5) * len(items) / count)] for step in range(count)]


def _sample(tiles: Sequence[Tile]) -> tuple[np.ndarray, int]:
    return np.concatenate([tile.outline.sample for tile in tiles]), sum(tile.outline.usable for tile in tiles)
