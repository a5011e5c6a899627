"""The part of a model that is learned on the scan, without labels."""

from dataclasses import dataclass
from typing import Any

from snapjax.geometry.grid import Grid
from snapjax.geometry.pyramid import Pyramid
from snapjax.methods import method_for
from snapjax.methods.base import Learned
from snapjax.points import Embedding
from snapjax.progress import Progress, silent


@dataclass(frozen=True)
class Extractor:
    """Turns a pyramid into the scan's own features."""

    settings: Any
    learned: Learned
    encoder: Any = None
    """The caller's own Flax module, if any."""

    def __call__(self, pyramid: Pyramid, progress: Progress = silent) -> Embedding:
        return method_for(self.settings, self.encoder).embed(pyramid, self.learned, progress)

    def reach(self, grid: Grid) -> float:
        return method_for(self.settings, self.encoder).reach(grid, self.learned)

    @property
    def estimates_channels(self) -> bool:
        """Whether it can do without a channel. Format 1 did not store what that takes."""
        return "moments" in self.learned.variables
