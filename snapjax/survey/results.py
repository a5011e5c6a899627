"""From the votes on a chunk to a class for every row of its tiles."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from snapjax.errors import SnapjaxError
from snapjax.geometry.pyramid import Pyramid
from snapjax.io import Scan
from snapjax.io.cloud import OVERLAP
from snapjax.io.limits import MAX_LEGACY_CODE
from snapjax.labelling.heights import heights_above_ground
from snapjax.points import Prediction
from snapjax.survey.chunks import SurveyChunk
from snapjax.survey.matching import copies_of
from snapjax.survey.stores import scratch_array
from snapjax.survey.tiles import UNCLASSIFIED, Tile, tally


@dataclass(frozen=True)
class Rules:
    """Which points do not simply take the class that the model gives them."""

    keep_classes: Collection[int] = ()
    """Points of these classes keep them, beside those of the classes that the model was not taught."""
    reclassify_all: bool = False
    """Points of untaught classes do not keep them."""
    min_confidence: float = 0.0
    """Points below this become class 1."""

    def __post_init__(self) -> None:
        if not 0 <= self.min_confidence <= 1:
            raise SnapjaxError(f"The least confidence must be from 0 to 1, not {self.min_confidence}")

    @property
    def key(self) -> list[object]:
        """Equal for rules that have the same effect."""
        return [sorted({*map(int, self.keep_classes)}), self.reclassify_all, float(self.min_confidence)]

    def keeps(self, code: int, taught: Collection[int]) -> bool:
        untaught = code > UNCLASSIFIED and code not in taught
        return code in self.keep_classes or (untaught and not self.reclassify_all)

    def apply(self, voted: Prediction, old: np.ndarray, taught: Collection[int]) -> np.ndarray:
        """Change the votes in place, for points whose files gave them the classes `old`. Returns which keep those."""
        classes, confidence = voted
        classes[confidence < self.min_confidence] = UNCLASSIFIED
        keep = np.array([self.keeps(code, taught) for code in range(old.max() + 1)])[old]
        classes[keep], confidence[keep] = old[keep], 1
        return keep


class Results:
    """The classes of some tiles, filled in a chunk at a time. Those of a large tile wait on disk."""

    def __init__(self, tiles: Sequence[Tile], rules: Rules, taught: Collection[int], in_memory: int) -> None:
        self._rules, self._taught = rules, taught
        self.kept: dict[Tile, Counter[int]] = {tile: Counter() for tile in tiles}
        """How many points kept each class by the rules."""
        self.of: dict[Tile, Prediction] = {}
        self._heights: dict[Tile, np.ndarray] = {}
        for tile in tiles:
            zeros = np.zeros if tile.count <= in_memory else scratch_array
            self.of[tile] = result = Prediction(zeros(tile.count, np.uint16), zeros(tile.count, np.float32))
            for part in tile.left_out:
                result.classes[part.rows], result.confidence[part.rows] = part.classes, part.placed

    def add(self, chunk: SurveyChunk, voted: Prediction, clicked_xyz: np.ndarray, clicked_codes: np.ndarray) -> None:
        """Take the votes on a chunk's own points, which this changes."""
        classes, confidence = voted
        keep = self._rules.apply(voted, self._old_classes(chunk), self._taught)
        rows, clicks = copies_of(chunk.points.xyz[chunk.own], clicked_xyz)
        keep[rows] = False
        classes[rows], confidence[rows] = clicked_codes[clicks], 1
        for tile, tile_rows, part in chunk.by_tile():
            self.of[tile].classes[tile_rows], self.of[tile].confidence[tile_rows] = classes[part], confidence[part]
            self.kept[tile] += tally(classes[part][keep[part]])

    def add_heights(self, chunk: SurveyChunk, pyramid: Pyramid) -> None:
        """Measure a chunk's own points from the ground that `add` has settled on."""
        classes = np.concatenate([self.of[tile].classes[rows] for tile, rows in chunk.sources])
        heights = heights_above_ground(pyramid, classes)
        for tile, tile_rows, part in chunk.by_tile():
            self.heights_of(tile)[tile_rows] = heights[part]

    def heights_of(self, tile: Tile) -> np.ndarray:
        """Above the ground, in metres. NaN for the rows that `add_heights` has not met."""
        if tile not in self._heights:
            zeros = scratch_array if isinstance(self.of[tile].classes, np.memmap) else np.zeros
            self._heights[tile] = zeros(tile.count, np.float32)
            self._heights[tile][:] = np.nan
        return self._heights[tile]

    def _old_classes(self, chunk: SurveyChunk) -> np.ndarray:
        """An old LAS that moves to 1.4 gains a flag for overlap, so those points are free to take a real class."""
        old = chunk.classes.copy()
        if max(self._taught) > MAX_LEGACY_CODE and OVERLAP not in self._rules.keep_classes:
            for tile, _, part in chunk.by_tile():
                if isinstance(tile.source, Scan) and tile.source.source.overlap_is_class:
                    old[part] = np.where(old[part] == OVERLAP, UNCLASSIFIED, old[part])
        return old
