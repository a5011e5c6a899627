"""The labelled clouds of each case: snapshots or objects from a scene, or shapes."""

import logging
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np
from jaxtyping import Float, Float32, Int

from experiments.entry import Run
from experiments.paper.budgets import BUDGETS, Size
from snapjax.datasets import balancing
from snapjax.datasets.builder import DatasetMissing
from snapjax.datasets.labelled import LabelledScan
from snapjax.datasets.modelnet40 import load_modelnet40
from snapjax.datasets.oakland import load_oakland
from snapjax.datasets.semantic3d import STATIONS, load_semantic3d
from snapjax.datasets.street import simulated_street
from snapjax.errors import SnapjaxError
from snapjax.geometry.snapshots import sample_snapshots, unit_sphere, vote

log = logging.getLogger("snapjax.experiments")

SNAPSHOT = 1024
SPREAD = {"Oakland": 1, "Semantic3D": 10}
BALANCES = {"OD": None, "BD": balancing.balanced, "SSBD": balancing.shifted_and_shrunk}
KINDS = ("snapshots", "objects")


@dataclass(frozen=True)
class Clouds:
    points: Float32[np.ndarray, "clouds size 3"]
    labels: Int[np.ndarray, " clouds"]
    """Indices into `names`."""
    names: tuple[str, ...]


@dataclass(frozen=True)
class Case:
    source: str
    balance: str = "OD"
    kind: str = "snapshots"

    def __str__(self) -> str:
        return f"{self.source} {self.balance} {self.kind}"

    def size(self, run: Run) -> Size:
        budget = BUDGETS[run.budget]
        if self.source == "Semantic3D":
            return budget.semantic3d
        return budget.oakland if self == Case("Oakland") else budget.other_oakland


CASES = [Case(*choice) for choice in product(SPREAD, BALANCES, KINDS)]


def simulated(run: Run) -> bool:
    return run.data is None and run.budget == "smoke"


@lru_cache(maxsize=2)
def areas(run: Run, source: str) -> dict[str, LabelledScan] | None:
    """The labelled points of a source, or None if `--data` lacks it.

    "whole" is its scene, "near" and "far" are two halves of that, and "first" and "second" are two scenes.
    """
    try:
        return _oakland(run) if source == "Oakland" else _semantic3d(run)
    except SnapjaxError as error:
        # Semantic3D's links often die, which need not cost the other results. A damaged file of the user's does.
        if not (isinstance(error, DatasetMissing) or (run.data is None and source == "Semantic3D")):
            raise
        log.info("%s is not run: %s", source, error)
        return None


def _oakland(run: Run) -> dict[str, LabelledScan]:
    if simulated(run):
        near, far = _halves(simulated_street(20_000))
    else:
        scans = load_oakland(run.data)
        parts = [[scan for name, scan in scans.items() if part in name] for part in ("part2", "part3")]
        if not all(parts):
            raise SnapjaxError(f"{run.data}: the experiments need scans of both Oakland's part 2 and its part 3")
        near, far = (_labelled(LabelledScan.join(part)) for part in parts)
    return {"whole": LabelledScan.join([near, far]), "near": near, "far": far, "first": near, "second": far}


def _semantic3d(run: Run) -> dict[str, LabelledScan] | None:
    if simulated(run):
        return None
    whole, second = (_labelled(load_semantic3d(station, run.data)) for station in STATIONS)
    near, far = _halves(whole)
    return {"whole": whole, "near": near, "far": far, "first": whole, "second": second}


def available(run: Run) -> list[Case]:
    """The cases whose data is at hand. Smoke runs take each balance and each kind, but not every pair."""
    cases = [case for case in CASES if areas(run, case.source)]
    if not cases:
        raise SnapjaxError(f"{run.data}: holds neither Oakland nor Semantic3D")
    return [case for case in cases if run.budget != "smoke" or (case.balance == "BD") == (case.kind == "objects")]


@lru_cache(maxsize=3)
def scene(run: Run, source: str, area: str, balance: str) -> LabelledScan:
    """An area is balanced by itself, so that no copy of a training point lands among the test points."""
    found, rebalance = areas(run, source), BALANCES[balance]
    assert found is not None
    return rebalance(found[area]) if rebalance else found[area]


def class_indices(scan: LabelledScan) -> Int[np.ndarray, " points"]:
    return np.searchsorted(list(scan.names), scan.classes).astype(np.uint8)


def scene_rows(run: Run, case: Case, area: str, size: Size, *, test: bool) -> Int[np.ndarray, "clouds 1024"]:
    """Each sample's rows of the scene, in random order."""
    scan, rng = scene(run, case.source, area, case.balance), np.random.default_rng(int(test))
    count, labels = size.tests if test else size.settings.snapshots, class_indices(scan)
    if case.kind == "objects":
        rows = sample_objects(scan.points.xyz, labels, count, SNAPSHOT, rng, SPREAD[case.source])
    else:
        rows = sample_snapshots(scan.points.xyz, count, SNAPSHOT, rng, SPREAD[case.source])
    return rng.permuted(rng.permutation(rows), axis=1)


def scene_clouds(run: Run, case: Case, area: str, size: Size, *, test: bool) -> Clouds:
    scan, rows = scene(run, case.source, area, case.balance), scene_rows(run, case, area, size, test=test)
    voted = np.asarray(vote(class_indices(scan)[rows], len(scan.names))[0])
    return Clouds(unit_sphere(scan.points.xyz[rows[:, : size.settings.points]]), voted, tuple(scan.names.values()))


def shapes(run: Run) -> tuple[Clouds, Clouds] | None:
    """ModelNet40's training and test shapes, or None if `--data` lacks them."""
    size = BUDGETS[run.budget].modelnet40
    if simulated(run):
        train, test = (
            scene_clouds(run, Case("Oakland", "BD", "objects"), "whole", size, test=t) for t in (False, True)
        )
        return train, test
    try:
        found = load_modelnet40(run.data)
    except DatasetMissing as missing:
        log.info("ModelNet40 is not run: %s", missing)
        return None
    rng = np.random.default_rng(0)
    kept = rng.permutation(found.points.shape[1])[: size.settings.points]

    def some(among: np.ndarray, count: int) -> Clouds:
        rows = rng.permutation(np.flatnonzero(among))[:count]
        return Clouds(unit_sphere(found.points[rows][:, kept]), found.labels[rows], found.names)

    return some(found.is_train, size.settings.snapshots), some(~found.is_train, size.tests)


def _labelled(scan: LabelledScan) -> LabelledScan:
    return scan[scan.classes > 0]


def _halves(scan: LabelledScan) -> tuple[LabelledScan, LabelledScan]:
    x = scan.points.xyz[:, 0]
    west = x < np.median(x)
    return scan[west], scan[~west]


def sample_objects(
    xyz: Float[np.ndarray, "points 3"],
    labels: Int[np.ndarray, " points"],
    count: int,
    size: int,
    rng: np.random.Generator,
    spread: int = 1,
) -> Int[np.ndarray, "count size"]:
    """Snapshots that keep to their anchor's class, class by class. Anchors are still uniform over the scene."""
    objects = []
    for label, wanted in zip(*np.unique(rng.choice(labels, count), return_counts=True), strict=True):
        members = np.flatnonzero(labels == label)
        objects.append(members[sample_snapshots(xyz[members], int(wanted), size, rng, spread)])
    return np.concatenate(objects)
