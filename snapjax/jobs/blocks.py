"""Classifying a survey's blocks and writing their tiles, here or on a cluster."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from snapjax.errors import SnapjaxError
from snapjax.io import write_classified
from snapjax.jobs import cluster, ledger
from snapjax.jobs.outputs import Outputs
from snapjax.model import Model
from snapjax.progress import Progress, part_of, silent
from snapjax.survey import Rules, Survey
from snapjax.survey.layout import Block
from snapjax.survey.tiles import Tile, tally


class Written(NamedTuple):
    path: Path
    counts: Counter[int]
    kept: Counter[int]
    doubtful: int


_Done = dict[str, Written | str]
"""For each tile's name, its output or why it has none."""


@dataclass(frozen=True)
class BlockJob:
    """All that is needed to classify and write any block, here or on a worker."""

    model: Model
    survey: Survey
    blocks: Sequence[Block]
    rules: Rules
    outputs: Outputs
    recipes: dict[Tile, str]
    with_heights: bool = False

    def run(self, spread: cluster.Spread | None, progress: Progress) -> Iterator[tuple[str, Written | str]]:
        count = len(self.blocks)
        if spread is None:
            for index in range(count):
                yield from self(index, part_of(progress, "tiles", index, count)).items()
        else:
            progress("tiles", 0, count)
            for finished, (index, result) in enumerate(spread(self, range(count)), 1):
                progress("tiles", finished, count)
                if isinstance(result, SnapjaxError):
                    result = {tile.name: f"{tile.name}: {result}" for tile in self._stale_tiles(index)}
                yield from result.items()
        progress("tiles", count, count)

    def __call__(self, index: int, progress: Progress = silent) -> _Done:
        done = _Done()
        results = self.model.predict_block(self.survey, self.blocks[index], self.rules, progress, self.with_heights)
        taught = self.model.fitted()[0].codes.tolist()
        for tile in self._stale_tiles(index):
            path, (classes, confidence) = self.outputs.paths[tile], results.of[tile]
            record = ledger.recorder(path, self.outputs.overwrite, self.recipes[tile])
            heights = results.heights_of(tile) if self.with_heights else None
            try:
                write_classified(tile.scan, path, classes, confidence, progress, record, heights, taught)
                done[tile.name] = Written(path, tally(classes), results.kept[tile], int((confidence < 0.5).sum()))
            except SnapjaxError as error:
                if isinstance(error.__cause__, OSError):  # a full disk would stop every other tile too
                    raise
                done[tile.name] = str(error)
        return done

    def _stale_tiles(self, index: int) -> list[Tile]:
        return [tile for tile in self.blocks[index].tiles if tile in self.recipes]
