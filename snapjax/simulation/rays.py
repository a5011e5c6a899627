"""Casting a grid of rays at solids and terrain, and turning what they meet into echoes."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Float32, Int

from snapjax.simulation.land import Land
from snapjax.simulation.solids import Form, Solids

TERRAIN = -1
"""Stands for a solid's number where a ray meets the land."""
PAIRS_AT_ONCE = 2**15

Vectors = Float32[np.ndarray, "3 rays"]
Extents = tuple[Float[np.ndarray, "solids corners"], Float[np.ndarray, "solids corners"]]


class Rays(NamedTuple):
    """A sensor's pulses, row by row."""

    origins: Vectors
    directions: Vectors
    shape: tuple[int, int]
    project: Callable[[Float32[np.ndarray, "solids 8 3"]], Extents]
    """From the corners of solids to rows and columns that bound the rays which may meet them."""
    wraps: bool
    """Whether the last column adjoins the first."""
    range: float

    def at(
        self, rays: Int[np.ndarray, " hits"], distances: Float[np.ndarray, " hits"]
    ) -> Float32[np.ndarray, "3 hits"]:
        return self.origins.take(rays, axis=1) + self.directions.take(rays, axis=1) * distances


class Hits(NamedTuple):
    rays: Int[np.ndarray, " hits"]
    distances: Float32[np.ndarray, " hits"]
    solids: Int[np.ndarray, " hits"]
    stops: Bool[np.ndarray, " hits"]
    """Whether the pulse ends here."""

    def only(self, rows: np.ndarray) -> "Hits":
        return Hits(*(column[rows] for column in self))

    @staticmethod
    def join(parts: "list[Hits]") -> "Hits":
        return Hits(*map(np.concatenate, zip(*parts, strict=True)))


def hit_solids(rays: Rays, solids: Solids, rng: np.random.Generator, gaps: float = 0.0) -> Iterator[Hits]:
    """All that rays would meet if nothing stood in their way. Foliage has holes in `gaps` of its volume."""
    clumps, clump_size = rng.random(4096) >= gaps, rng.uniform(0.4, 1.4)
    to_unit = np.linalg.inv(solids.axes)
    for form, solid, ray in _pairs(rays, solids):
        matrix = to_unit.take(solid, axis=0).transpose(1, 2, 0).copy()
        start = np.einsum("ijn,in->jn", matrix, rays.origins.take(ray, axis=1) - solids.centres.T.take(solid, axis=1))
        step = np.einsum("ijn,in->jn", matrix, rays.directions.take(ray, axis=1))
        enter, leave = _crossing(form, start, step, solids.tapers.T.take(solid, axis=1))
        met = np.flatnonzero((enter < np.minimum(leave, rays.range)) & (enter > 0))
        met = met[rng.random(len(met)) < solids.material_of(solid[met]).cover]
        solid, ray, distance, leave = solid[met], ray[met], enter[met], leave[met]
        for _ in range(4):
            material = solids.material_of(solid)
            distance = distance + material.free_path * rng.standard_exponential(len(ray), np.float32)
            inside, porous = distance < leave, material.free_path > 0
            x, y, z = (rays.at(ray, distance) / clump_size + rng.normal(0, 0.15, len(ray))).astype(np.int32)
            real = inside & (~porous | clumps[(x * 73 + y * 1291 + z * 397 + x * y * z) & 4095])
            yield Hits(ray, distance, solid, rng.random(len(ray)) < material.opacity).only(real)
            solid, ray, distance, leave = (each[inside & porous] for each in (solid, ray, distance, leave))


def hit_terrain(rays: Rays, land: Land, steps: int) -> Hits:
    """March in `steps` between the land's highest and lowest levels, then close in on the first crossing."""
    z, climb = rays.origins[2], rays.directions[2] + 1e-7
    levels = np.sort([(land.z.max() + 0.01 - z) / climb, (land.z.min() - 0.01 - z) / climb], axis=0).clip(0, rays.range)
    ray = np.flatnonzero(levels[0] < levels[1])
    near, far = levels[:, ray].astype(np.float32)

    def depth(chosen: np.ndarray, distances: np.ndarray) -> np.ndarray:
        xyz = rays.at(chosen, distances)
        return land.sample(land.z, xyz) - xyz[2]

    found, marks = [], np.linspace(0, 1, steps + 1, dtype=np.float32) ** 2
    for before, after in pairwise(marks):
        end = near + after * (far - near)
        under = depth(ray, end) > 0
        found.append((ray[under], (near + before * (far - near))[under], end[under]))
        ray, near, far = ray[~under], near[~under], far[~under]
    ray, near, far = map(np.concatenate, zip(*found, strict=True))
    above, below = depth(ray, near), depth(ray, far)
    for _ in range(4):
        middle = (near + far) / 2
        under = (gap := depth(ray, middle)) > 0
        near, above = np.where(under, near, middle), np.where(under, above, gap)
        far, below = np.where(under, middle, far), np.where(under, gap, below)
    distance = near + (far - near) * (above / (above - below - 1e-9)).clip(0, 1)
    return Hits(ray, distance, np.full(len(ray), TERRAIN), np.ones(len(ray), bool))


def echoes(hits: Hits, dead_zone: float = 0.0) -> Hits:
    """The hits that are heard, in firing order: none from behind one that stops, or too close behind another."""
    ends = np.full(hits.rays.max(initial=0) + 1, np.inf, np.float32)
    np.minimum.at(ends, hits.rays[hits.stops], hits.distances[hits.stops])
    hits = hits.only(hits.distances <= ends[hits.rays])
    hits = hits.only(np.argsort(hits.rays * 4096.0 + hits.distances))
    return hits.only((np.diff(hits.rays, prepend=-1) != 0) | (np.diff(hits.distances, prepend=0) > dead_zone))


def number_echoes(rays: Int[np.ndarray, " echoes"]) -> tuple[Int[np.ndarray, " echoes"], Int[np.ndarray, " echoes"]]:
    """The return number and the number of returns, for echoes in firing order."""
    counts = np.bincount(rays)
    return (np.arange(len(rays)) - (counts.cumsum() - counts)[rays] + 1).astype(np.uint8), counts[rays].astype(np.uint8)


def _pairs(rays: Rays, solids: Solids) -> Iterator[tuple[Form, Int[np.ndarray, " pairs"], Int[np.ndarray, " pairs"]]]:
    """Batches of solids of one form, each with a ray that may meet it."""
    (rows, columns), (down, across) = rays.shape, rays.project(solids.corners())
    top, bottom = (np.ceil(edge).clip(0, rows).astype(int) for edge in (down.min(axis=1) - 0.5, down.max(axis=1) + 0.5))
    left, right = (np.ceil(edge).astype(int) for edge in (across.min(axis=1) - 0.5, across.max(axis=1) + 0.5))
    if not rays.wraps:
        left, right = left.clip(0, columns), right.clip(0, columns)
    widths = np.minimum(right - left, columns)
    for form in Form:
        counts = (bottom - top) * widths * (solids.forms == form)
        owners, firsts = np.repeat(np.arange(len(counts)), counts), counts.cumsum() - counts
        for start in range(0, len(owners), PAIRS_AT_ONCE):
            solid = owners[start : start + PAIRS_AT_ONCE]
            row, column = np.divmod(np.arange(start, start + len(solid)) - firsts[solid], widths[solid])
            yield form, solid, (top[solid] + row) * columns + (left[solid] + column) % columns


def _crossing(
    form: Form, start: Vectors, step: Vectors, tapers: Float32[np.ndarray, "2 rays"]
) -> tuple[np.ndarray, np.ndarray]:
    """Where rays enter and leave a unit form. A ray that misses leaves before it enters, or gets NaN."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        # Measuring from the point nearest the centre keeps float32 exact enough for a wire far away.
        speed = (step * step).sum(axis=0)
        shift = -(start * step).sum(axis=0) / speed
        start = start + shift * step
        if form == Form.BALL:
            half = np.sqrt((1 - (start * start).sum(axis=0)) / speed)
            return shift - half, shift + half
        climb = np.where(step[2] == 0, np.float32(1e-9), step[2])
        middle, half = -start[2] / climb, 1 / abs(climb)
        enter, leave = middle - half, middle + half
        width, widening = 1 - tapers * (start[2] + 1) / 2, -tapers * step[2] / 2
        if form == Form.BOX:
            for side in (-1, 1):
                rate = side * step[:2] - widening
                plane = (width - side * start[:2]) / rate
                enter = np.fmax(enter, np.where(rate < 0, plane, -np.inf).max(axis=0))
                leave = np.fmin(leave, np.where(rate < 0, np.inf, plane).min(axis=0))
        else:
            a = (step[:2] ** 2).sum(axis=0) - widening[0] ** 2
            b = (start[:2] * step[:2]).sum(axis=0) - width[0] * widening[0]
            root = np.sqrt(b * b - a * ((start[:2] ** 2).sum(axis=0) - width[0] ** 2))
            # A ray steeper than a cone's side crosses it once.
            enter = np.maximum(enter, np.where((a < 0) & (widening[0] < 0), -np.inf, (-b - root) / a))
            leave = np.minimum(leave, np.where((a < 0) & (widening[0] > 0), np.inf, (-b + root) / a))
        return shift + enter, shift + leave
