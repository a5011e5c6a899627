"""mIoU against clicks, beside the controls and rivals, with ablations, human habits and transfer.

    python -m experiments.few_clicks --data DIR --budget cpu --out results/few_clicks

DIR holds the labelled scenes in `scenes/`, and Oakland. CGAL takes part if it is installed (`pip install cgal`).
Expect a quarter of an hour on 2 cores. The `paper` budget only draws more clicks.
"""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib.util import find_spec
from statistics import mean

import numpy as np

from experiments.cgal_rival import Cgal
from experiments.entry import Results, Run, main, markdown_table, publish
from experiments.few_clicks.plot import COLOURS, plot_curves
from experiments.few_clicks.trials import (
    Classifier,
    Forest,
    Snapjax,
    guided_clicks,
    hand_made,
    human_clicks,
    learn,
    score,
)
from experiments.scenes import labelled_scene
from snapjax.datasets.labelled import LabelledScan
from snapjax.methods.scene.settings import SceneSettings

SCENES = ("street", "aerial-dense", "aerial-sparse", "sweep")
WEINMANN = {"accuracy": 92.25, "mean_recall": 82.59, "miou": 53.2}
"""Weinmann et al. 2015 on Oakland with 1,000 labels a class. The mIoU is derived from their tables."""

Trial = tuple[str, int, dict[str, float]]
"""A row's name, the clicks a class, and the scores of one draw."""


@dataclass(frozen=True)
class Budget:
    settings: SceneSettings
    clicks: tuple[int, ...]
    usual: int
    """The clicks a class at which everything else is compared."""
    seeds: range


BUDGETS = {
    "smoke": Budget(SceneSettings(steps=20), (5, 10), 10, range(1)),
    "cpu": Budget(SceneSettings(), (5, 10, 30, 100), 30, range(3)),
    "paper": Budget(SceneSettings(), (5, 10, 30, 100), 30, range(10)),
}


def few_clicks(run: Run) -> Results:
    budget = BUDGETS[run.budget]
    scenes = ("simulated street",) if run.budget == "smoke" else SCENES
    oakland = None if run.budget == "smoke" else _oakland(run, budget)  # first, in case its data is missing
    found: dict[str, dict[str, dict[int, list[dict]]]] = {}
    for index, name in enumerate(scenes):
        run.progress("scenes", index, len(scenes))
        found[name] = defaultdict(lambda: defaultdict(list))
        for row, clicks, scores in _trials(labelled_scene(run, f"{name}.laz"), budget):
            found[name][row][clicks].append(scores)
    run.progress("scenes", len(scenes), len(scenes))

    def means(row: str, clicks: int, measure: str = "miou") -> list[float]:
        return [mean(draw[measure] for draw in found[name][row][clicks]) for name in scenes]

    def line(title: str, values: list[float]) -> list[str]:
        return [title, *(f"{value:.1f}" for value in (*values, mean(values)))]

    rows = found[scenes[0]]
    curves = [line(f"{row}, {n}", means(row, n)) for row in COLOURS if row in rows for n in budget.clicks]
    others = [line(f"{row}, {n}" if n else row, means(row, n)) for row in rows if row not in COLOURS for n in rows[row]]
    others.append(line(f"calibration error, {budget.usual}", means("snapjax", budget.usual, "calibration_error")))
    others.append(line("seconds to fit on every point", means("every point labelled", 0, "seconds")))
    header = ["mIoU; clicks a class", *scenes, "mean"]
    blocks = [markdown_table(header, curves), markdown_table(header, others)]
    if oakland:
        table = [
            [who, *(f"{s[m]:.1f}" for m in WEINMANN)]
            for who, s in {"snapjax": oakland, "Weinmann et al. 2015": WEINMANN}.items()
        ]
        blocks.append(markdown_table(["Oakland, usual split", "accuracy", "mean recall", "mIoU"], table))
    publish(run, *blocks)
    plotted = {
        name: {row: {n: means(row, n)[index] for n in budget.clicks} for row in COLOURS if row in rows}
        for index, name in enumerate(scenes)
    }
    plot_curves(plotted, run.out / "few-clicks.png")
    return {"scenes": found, "oakland": oakland}


def _trials(scan: LabelledScan, budget: Budget) -> Iterator[Trial]:
    def at_random(row: str, classifier: Classifier, *counts: int) -> Iterator[Trial]:
        for count in counts or (budget.usual,):
            for seed in budget.seeds:
                rows = scan.clicks(count, seed)
                yield row, count, score(scan, classifier(rows, scan.classes[rows]), rows)

    def learned(**changes: object) -> Snapjax:
        return learn(scan.points, replace(budget.settings, **changes))(scan.points)  # type: ignore[arg-type]

    model = learned()
    yield from at_random("snapjax", model, *budget.clicks)
    for seed in budget.seeds:
        for count, rows in guided_clicks(scan, model, budget.clicks, seed).items():
            yield "snapjax, suggested clicks", count, score(scan, model(rows, scan.classes[rows]), rows)
    yield from at_random("snapjax, untrained", learned(steps=0), *budget.clicks)
    described = hand_made(model)
    yield from at_random("forest, hand-made features", Forest(described), *budget.clicks)
    if find_spec("CGAL"):
        cgal = Cgal(scan.points.xyz)
        yield from at_random("CGAL", lambda rows, codes: (cgal.classify(rows, codes), None), *budget.clicks)

    yield from at_random("no network: its inputs go to the head", model.with_embedding(described))
    yield from at_random("last layer solved, one gradient step", learned(steps=1, cluster_share=0.0))
    yield from at_random("no cluster stage", learned(cluster_share=0.0))
    alone = np.arange(len(model.embedding.anchors), dtype=np.int32)[:, None]
    yield from at_random(
        "no smoothing", model.with_embedding(replace(model.embedding, neighbours=alone, affinity=None))
    )

    for seed in budget.seeds:
        for habit, (rows, codes) in human_clicks(scan, budget.usual, seed).items():
            yield f"clicks {habit}", budget.usual, score(scan, model(rows, codes), rows)
    yield from at_random("many labels", model, 1000)
    rows, started = np.flatnonzero(scan.classes), time.perf_counter()
    head = model.fit(rows, scan.classes[rows])
    seconds = time.perf_counter() - started
    yield "every point labelled", 0, score(scan, model.apply(head)) | {"seconds": seconds}
    yield from _transfer(scan, budget)


def _transfer(scan: LabelledScan, budget: Budget) -> Iterator[Trial]:
    """Learn and click in one half, and classify the other. Classes that the first half lacks are not scored."""
    along = scan.points.xyz[:, np.argmax(scan.points.xyz[:, :2].std(axis=0))]
    here, there = scan[along < np.median(along)], scan[along >= np.median(along)]
    unseen = np.bincount(here.classes, minlength=256)[there.classes] < 2 * budget.usual
    there = replace(there, classes=np.where(unseen, 0, there.classes))
    embed = learn(here.points, budget.settings)
    home, away = embed(here.points), embed(there.points)
    for seed in budget.seeds:
        rows = here.clicks(budget.usual, seed)
        yield "other half, no clicks there", budget.usual, score(there, away.apply(home.fit(rows, here.classes[rows])))
        rows = there.clicks(budget.usual, seed)
        yield "other half, clicked afresh", budget.usual, score(there, away(rows, there.classes[rows]), rows)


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
