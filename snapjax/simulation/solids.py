"""The convex solids that simulated things are made of, and the sites on which they are put together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float32, Int

Vector = Sequence[float]


class Form(IntEnum):
    BOX = 0
    CYLINDER = 1
    BALL = 2


class Material(NamedTuple):
    free_path: float = 0.0
    """How far a ray gets inside before it meets a leaf, on average. A hard thing has 0."""
    opacity: float = 1.0
    """The chance that a pulse ends at an echo from it."""
    cover: float = 1.0
    """The chance that a ray meets it at all: less than 1 for a mesh or a thin wire."""
    echo: float = 1.0
    """The chance that an echo comes back: less than 1 for glass and black paint."""
    windows: float = 0.0
    """The distance from one window to the next, or 0."""


HARD = Material()


class Solids(NamedTuple):
    """Unit forms from -1 to 1, each narrowed towards its top by `tapers`, stretched by `axes` and moved."""

    forms: Int[np.ndarray, " solids"]
    kinds: Int[np.ndarray, " solids"]
    centres: Float32[np.ndarray, "solids 3"]
    axes: Float32[np.ndarray, "solids 3 3"]
    """Each row runs from the centre to the surface."""
    tapers: Float32[np.ndarray, "solids 2"]
    """Along the first two axes. At 1 the top is an edge or a point."""
    materials: Float32[np.ndarray, "solids 5"]

    @staticmethod
    def of(rows: Sequence[Vector]) -> "Solids":
        table = np.array(rows, np.float32).reshape(-1, 21)
        forms, kinds = table[:, :2].T.astype(np.uint8)
        return Solids(forms, kinds, table[:, 2:5], table[:, 5:14].reshape(-1, 3, 3), table[:, 14:16], table[:, 16:])

    def material_of(self, rows: Int[np.ndarray, " hits"]) -> Any:
        """A `Material` whose fields are arrays. The row -1 is plain hard matter."""
        return Material(*np.vstack([self.materials, np.array(HARD, np.float32)]).take(rows, axis=0).T)

    def corners(self) -> Float32[np.ndarray, "solids 8 3"]:
        signs = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], np.float32)
        return self.centres[:, None] + signs @ self.axes


@dataclass(frozen=True)
class Site:
    """A place and a heading. Solids are given in its frame, by the middle of their base and their full size."""

    rows: list[Vector]
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    heading: float = 0.0

    def moved(self, x: float = 0.0, y: float = 0.0, z: float = 0.0, turn: float = 0.0) -> "Site":
        east, north, _ = self._turned((x, y, 0))
        return Site(self.rows, self.x + east, self.y + north, self.z + z, self.heading + turn)

    def box(
        self,
        kind: int,
        base: Vector,
        size: Vector,
        material: Material = HARD,
        taper: Vector = (0, 0),
        slope: Vector = (0, 0),
        form: Form = Form.BOX,
    ) -> None:
        x, y, z = size[0] / 2, size[1] / 2, size[2] / 2
        axes = (x, 0, slope[0] * x), (0, y, slope[1] * y), (0, 0, z)
        self.add(form, kind, (base[0], base[1], base[2] + z), axes, material, taper)

    def ball(self, kind: int, base: Vector, size: Vector, material: Material = HARD) -> None:
        self.box(kind, base, size, material, form=Form.BALL)

    def column(
        self, kind: int, base: Vector, width: float, height: float, material: Material = HARD, taper: float = 0.0
    ) -> None:
        self.box(kind, base, (width, width, height), material, (taper, taper), form=Form.CYLINDER)

    def rod(
        self, kind: int, start: Vector, end: Vector, radius: float, material: Material = HARD, taper: float = 0.0
    ) -> None:
        x, y, z = ((b - a) / 2 for a, b in zip(start, end, strict=True))
        level, half = math.hypot(x + 1e-6, y), math.hypot(x + 1e-6, y, z)
        east, north, rise = radius * (x + 1e-6) / level, radius * y / level, z / half
        axes = (-north, east, 0), (-east * rise, -north * rise, radius * level / half), (x + 1e-6, y, z)
        self.add(Form.CYLINDER, kind, (start[0] + x, start[1] + y, start[2] + z), axes, material, (taper, taper))

    def add(
        self,
        form: Form,
        kind: int,
        centre: Vector,
        axes: Sequence[Vector],
        material: Material = HARD,
        taper: Vector = (0, 0),
    ) -> None:
        x, y, z = self._turned(centre)
        first, second, third = map(self._turned, axes)
        self.rows.append((form, kind, self.x + x, self.y + y, self.z + z, *first, *second, *third, *taper, *material))

    def _turned(self, vector: Vector) -> tuple[float, float, float]:
        cos, sin = math.cos(self.heading), math.sin(self.heading)
        return cos * vector[0] - sin * vector[1], sin * vector[0] + cos * vector[1], vector[2]
