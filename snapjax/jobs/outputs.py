"""Where each classified tile goes, and whether it may."""

import hashlib
import json
import logging
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from snapjax.errors import SnapjaxError
from snapjax.io import ClassTable, check_output, output_name, table_path
from snapjax.jobs import ledger
from snapjax.survey.boxes import Box
from snapjax.survey.clicks import FOLDER_TABLE
from snapjax.survey.results import Rules
from snapjax.survey.scans import Survey
from snapjax.survey.tiles import Tile

log = logging.getLogger(__name__)


class Outputs:
    """Checked before the long work. A tile whose output is refused still lends its neighbours a margin."""

    def __init__(self, survey: Survey, out: Path, other_inputs: Sequence[Path], overwrite: bool) -> None:
        self.overwrite, self.is_folder = overwrite, survey.is_folder or out.is_dir() or not out.suffix
        self.table = out / FOLDER_TABLE if self.is_folder else table_path(out)
        self.paths = {tile: out / output_name(tile.scan.path) if self.is_folder else out for tile in survey.tiles}
        self.refused: dict[str, str] = {}
        self._inputs = {_identity(path): path for path in [*survey.paths, *other_inputs] if path.exists()}
        if self.is_folder:
            _check_folder(out, survey, self.paths)
        for tile, path in list(self.paths.items()):
            try:
                check_output(path, tile.scan, overwrite=True)
                ledger.check_replaceable(path, self._inputs_at(path), overwrite)
            except SnapjaxError as error:
                if len(self.paths) == 1:
                    raise
                self.refused[tile.name] = str(error)
                del self.paths[tile]
        for message in self.refused.values():
            log.warning("Skipping %s", message)

    def check_classes(self, tiles: Sequence[Tile], table: ClassTable, taught: list[int], rules: Rules) -> None:
        """That each output can hold the codes that it will get, and that the table may go beside them."""
        for tile in filter(self.paths.__contains__, tiles):
            kept = [code for code in tile.outline.classes if rules.keeps(code, taught)]
            check_output(self.paths[tile], tile.scan, taught + kept, overwrite=True)
        if not ledger.holds(self.table, table.write):
            ledger.check_replaceable(self.table, self._inputs_at(self.table), self.overwrite)

    def sort_out(self, survey: Survey, margin: float, shared_recipe: object) -> tuple[list[Path], dict[Tile, str]]:
        """The outputs that are up to date, and the recipe of each tile whose output is not. Only a batch resumes.

        A tile's recipe includes the tiles within `margin` metres, since their points affect its classes.
        """
        around: dict[Tile, list[str]] = {}
        for scene in survey.scenes:
            boxes = Box.stack([tile.outline.box for tile in scene])
            for tile in scene:
                met = np.flatnonzero(boxes.meets(tile.outline.box.grown(margin))).tolist()
                around[tile] = sorted(scene[index].digest for index in met)
        current, stale = [], {}
        for tile in filter(self.paths.__contains__, survey.tiles):
            recipe = hashlib.sha256(json.dumps([tile.digest, around[tile], shared_recipe]).encode()).hexdigest()
            if self.is_folder and ledger.is_current(self.paths[tile], recipe):
                current.append(self.paths[tile])
            else:
                stale[tile] = recipe
        return current, stale

    def _inputs_at(self, path: Path) -> list[Path]:
        return [self._inputs[_identity(path)]] if path.exists() and _identity(path) in self._inputs else []


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _check_folder(out: Path, survey: Survey, paths: dict[Tile, Path]) -> None:
    if out.is_file() or (not out.exists() and re.fullmatch(r"\.[A-Za-z][A-Za-z0-9]*", out.suffix)):
        raise SnapjaxError(
            f"{out}: names a file, but a folder or several scans need a folder for their outputs. "
            "For a raster, use `snapjax terrain`; for a folder of this name, make it first"
        )
    if out.resolve() in {path.parent.resolve() for path in survey.paths}:
        raise SnapjaxError(f"{out}: holds the input, and snapjax never writes over one. Choose another folder")
    taken: dict[str, Tile] = {}
    for tile, path in paths.items():
        # Some file systems do not tell upper case from lower.
        if (rival := taken.setdefault(path.name.casefold(), tile)) is not tile:
            raise SnapjaxError(f"{tile.name} and {rival.name}: would both be written to {path}. Rename one")
