"""mIoU against clicks on every labelled scene: a simulated person's, random, bunched and suggested ones.

    python -m experiments.few_clicks --data DIR --budget cpu --out results/few_clicks

DIR holds the scenes in `scenes/`. Each row is kept in --out as it is scored, and a second run carries on from there.
It scores snapjax, the ablation of each stage, a random forest, and CGAL if CGAL_PYTHON names its Python. The
`paper` budget draws more clicks, and adds Oakland's usual split.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import product
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from experiments.cgal_rival import Cgal, cgal_python
from experiments.entry import Results, Run, main, publish
from experiments.few_clicks.clicking import SimulatedPerson, bunched_clicks
from experiments.few_clicks.plot import plot_curves
from experiments.few_clicks.tables import MAIN, Row, tables
from experiments.few_clicks.trials import (
    Classifier,
    Forest,
    Snapjax,
    corrected,
    hand_made,
    learn,
    score,
    suggested_clicks,
    trial,
)
from experiments.no_clicks import group_ious, predict
from experiments.scenes import labelled_scene
from snapjax.datasets.labelled import LabelledScan
from snapjax.errors import SnapjaxError
from snapjax.io import atomic_write
from snapjax.methods.scene.settings import SceneSettings


@dataclass(frozen=True)
class Budget:
    settings: SceneSettings
    rounds: int
    """Of a person's clicks."""
    many: int
    """Random, bunched or suggested clicks a class."""
    draws: int
    other_draws: int
    """For ablations and rivals."""


BUDGETS = {
    "smoke": Budget(SceneSettings(steps=20), 3, 10, 1, 1),
    "cpu": Budget(SceneSettings(), 10, 30, 3, 1),
    "paper": Budget(SceneSettings(), 10, 30, 10, 3),
}


class Scene:
    """A labelled scan in shuffled order, so that the order tells nothing, and each way to classify it."""

    def __init__(self, scan: LabelledScan, budget: Budget) -> None:
        self.scan, self.budget = scan[np.random.default_rng(0).permutation(len(scan))], budget

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.scan.points.xyz, balanced_tree=False)

    @cached_property
    def model(self) -> Snapjax:
        return self.learned()

    def learned(self, **changes: float) -> Snapjax:
        embed = learn(self.scan.points, replace(self.budget.settings, **changes))  # type: ignore[arg-type]
        return replace(embed(self.scan.points), names=self.scan.names)

    def without_network(self) -> Snapjax:
        return self.model.changed(features=self._features()[0], chances=None)

    def network_alone(self) -> Snapjax:
        return self.model.changed(features=self._features()[1])

    def _features(self) -> list[np.ndarray]:
        """The scan's own, and the pretrained network's."""
        network = self.model.model.network
        assert network is not None
        return np.hsplit(np.asarray(self.model.embedding.features), [-len(network.arrays["centre"])])

    def without_smoothing(self) -> Snapjax:
        alone = np.arange(len(self.model.embedding.anchors), dtype=np.int32)[:, None]
        return self.model.changed(neighbours=alone, affinity=None)

    def cgal(self) -> Classifier:
        rival = Cgal(self.scan.points.xyz)
        return lambda rows, codes: (rival.classify(rows, codes), None)

    def scores(self, classifier: Classifier, is_main: bool) -> Row:
        scan, many = self.scan, self.budget.many
        seeds = range(self.budget.draws if is_main else self.budget.other_draws)
        people = (SimulatedPerson(scan, self.tree, seed) for seed in seeds)
        row: Row = {"person": [list(corrected(scan, classifier, person, self.budget.rounds)) for person in people]}
        ways = {"random": lambda seed: scan.clicks(many, seed)}
        if is_main:
            ways["bunched"] = lambda seed: bunched_clicks(scan, many, seed)
            ways["suggested"] = lambda seed: suggested_clicks(scan, self.model, many, seed)
        return row | {way: [[trial(scan, classifier, click(seed))[0]] for seed in seeds] for way, click in ways.items()}


Methods = dict[str, Callable[[Scene], Classifier]]

ABLATIONS: Methods = {
    "untrained on the scan": lambda scene: scene.learned(steps=0),
    "no pretrained network": Scene.without_network,
    "no features from the scan": Scene.network_alone,
    "no names": lambda scene: replace(scene.model, names={}),
    "no local corrections": lambda scene: replace(scene.model, corrects=False),
    "no smoothing": Scene.without_smoothing,
    "no cluster stage": lambda scene: scene.learned(cluster_share=0.0),
}


def few_clicks(run: Run) -> Results:
    budget, methods = BUDGETS[run.budget], {MAIN: lambda scene: scene.model} | ABLATIONS
    methods["random forest"] = lambda scene: Forest(hand_made(scene.model))
    methods |= {"CGAL": Scene.cgal} if cgal_python() else {}
    files = sorted(run.data.glob("scenes/*.laz")) if run.data else []
    names = ["simulated street"] if run.budget == "smoke" else [path.stem for path in files]
    if not names:
        raise SnapjaxError("This budget needs --data, a folder that holds labelled LAZ files in scenes/")
    oakland = _oakland(run, budget) if run.budget == "paper" else None  # first, in case its data is missing

    found: dict[str, dict[str, Row]] = {method: {} for method in methods}
    unaided: dict[str, list[float]] = {}
    for index, name in enumerate(names):
        run.progress("scenes", index, len(names))
        scene = cache(lambda name=name: Scene(labelled_scene(run, f"{name}.laz"), budget))
        folder = run.out / "rows" / run.budget / name
        for method, make in methods.items():
            found[method][name] = _kept(folder / f"{method}.json", partial(_row, scene, make, method == MAIN))
        unaided[name] = _kept(folder / "no clicks.json", partial(_unaided, scene))
    run.progress("scenes", len(names), len(names))

    publish(run, *tables(found, unaided, oakland))
    curves: dict[str, dict[str, list[float]]] = {name: {} for name in names}
    for method, name in product(methods, names):
        rounds = zip(*found[method][name]["person"], strict=True)
        curves[name][method] = [mean(each["miou"] for each in draws) for draws in rounds]
    plot_curves(curves, run.out / "few-clicks.png")
    return {"methods": found, "no_clicks": unaided, "oakland": oakland}


def _kept(path: Path, compute: Callable[[], object]) -> Any:
    if not path.exists():
        found = json.dumps(compute())
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.write(found.encode())
    return json.loads(path.read_bytes())


def _row(scene: Callable[[], Scene], make: Callable[[Scene], Classifier], is_main: bool) -> Row:
    return scene().scores(make(scene()), is_main)


def _unaided(scene: Callable[[], Scene]) -> list[float]:
    """The IoU of each standard class that the scene has."""
    scan = scene().scan
    return list(group_ious(scan, predict(scan.points).classes).values())


def _oakland(run: Run, budget: Budget) -> dict[str, float]:
    """Features and 1,000 labels a class from the training scan alone, scored on the 15 test scans."""
    from snapjax.datasets.oakland import HELD_OUT, load_oakland

    scans = load_oakland(run.data)
    train = next(scans[name] for name, split in HELD_OUT.items() if split == "train")
    test = LabelledScan.join(scan for name, scan in scans.items() if name not in HELD_OUT)
    train, test = train[train.classes > 0], test[test.classes > 0]
    embed, rows = learn(train.points, budget.settings), train.clicks(1000)
    return score(test, embed(test.points).apply(embed(train.points).fit(rows, train.classes[rows])))


if __name__ == "__main__":
    main(few_clicks)
