"""How much each budget computes."""

from dataclasses import dataclass, replace

from snapjax.methods.paper.settings import PaperSettings

SHARES = (100, 50, 20, 10, 5, 1)
"""The percentages of the training labels in Figures 3 and 4."""


@dataclass(frozen=True)
class Size:
    """One case's size. Snapshots always cover 1,024 nearest points, and are drawn down to `settings.points`."""

    settings: PaperSettings
    tests: int
    """Test snapshots or shapes."""
    supervised: tuple[int, ...] = SHARES
    """The percentages of labels at which the supervised baseline is trained."""
    baseline_steps: int | None = None
    """Of the supervised baseline and of whole-batch contrast, if fewer than our two stages take together."""
    whiten: bool = False
    """The SVM takes partly whitened features."""

    def __str__(self) -> str:
        settings = self.settings
        notes = {
            f"training on {settings.training_points:,} of them": settings.training_points < settings.points,
            f"k = {settings.neighbours}": True,
            f"{settings.steps:,} steps of {settings.batch}": True,
            f"learning rate {settings.learning_rate:g}": True,
            "annealed": settings.anneal,
            f"{settings.offset_rate:g} times that for offsets": settings.offset_rate != 1,
            f"{settings.clusters} clusters": True,
            "no spatial transform": not settings.spatial_transform,
            "mean pooling too": settings.mean_pooling,
            "frozen batch norm": settings.frozen_norm,
            f"stretched by up to {settings.stretch:g}": settings.stretch != 1,
            "no dropout": not settings.dropout,
            "a short head": settings.short_head,
            "no spin": not settings.spin,
            "no tilt, jitter, scale or shift": not settings.distort,
            "partly whitened features": self.whiten,
            f"{self.baseline_steps} steps for the baselines": self.baseline_steps is not None,
        }
        samples = f"{settings.snapshots:,} training and {self.tests:,} test samples of {settings.points:,} points"
        return ", ".join([samples, *(note for note, holds in notes.items() if holds)])


@dataclass(frozen=True)
class Budget:
    oakland: Size
    """Oakland's unbalanced snapshots."""
    other_oakland: Size
    semantic3d: Size
    modelnet40: Size
    label_draws: int
    purity_runs: int
    purity_snapshots: int
    """In each run on Oakland as it is."""
    other_purity_snapshots: int


_SHORT = PaperSettings(
    spatial_transform=False, mean_pooling=True, frozen_norm=True, distort=False, anneal=True, offset_rate=30
)
"""What lets a few thousand steps learn anything. docs/paper.md gives the reasons."""
_SHAPES = replace(
    _SHORT, frozen_norm=False, offset_rate=1, spin=False, distort=True, stretch=1.3, dropout=0, short_head=True
)
"""Chosen by cross-validation on ModelNet40's training shapes."""


def _paper() -> Budget:
    def schedule(snapshots: int, tests: int) -> Size:
        return Size(PaperSettings(snapshots=snapshots, steps=(120 + 250) * snapshots // 32), tests)

    oakland = schedule(5000, 500)
    return Budget(oakland, oakland, schedule(8000, 800), schedule(9843, 2468), 10, 100, 5000, 8000)


def _cpu() -> Budget:
    short = replace(_SHORT, batch=16, learning_rate=3e-3)
    oakland = replace(short, steps=2400, training_points=256, clusters=60)
    other = replace(short, steps=200, snapshots=1000, points=256, training_points=128, neighbours=8, clusters=30)
    shapes = replace(_SHAPES, steps=7000, snapshots=9843, training_points=192, clusters=1000, learning_rate=3e-3)
    small, modelnet40 = Size(other, 500, (100, 10)), Size(shapes, 2468, (5,), baseline_steps=400, whiten=True)
    return Budget(Size(oakland, 2000, (100, 10)), small, small, modelnet40, 10, 100, 5000, 500)


def _smoke() -> Budget:
    size = Size(replace(_SHORT, steps=3, snapshots=40, points=16, neighbours=2, clusters=4, batch=4), 16, (10,))
    return Budget(size, size, size, replace(size, whiten=True), 2, 2, 2500, 100)


BUDGETS = {"smoke": _smoke(), "cpu": _cpu(), "paper": _paper()}
