"""Figures 3 and 4: accuracy as the share of labelled training samples falls from 100% to 1%.

    python -m experiments.fewer_labels --data DIR --budget cpu --out results/fewer_labels

Judge learning by what it adds to the untrained encoder, which by itself beats the paper's figures on Oakland.
"""

from itertools import groupby
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from experiments.entry import Results, Run, main, markdown_table, publish
from experiments.paper import published
from experiments.paper.budgets import BUDGETS, SHARES
from experiments.paper.samples import CASES, SPREAD, Case, areas, available, shapes
from experiments.paper.scoring import CONTRAST, MAJORITY, OURS, SUPERVISED, UNTRAINED, Scores, compare, svm_scores
from experiments.paper.study import Study, scene_study
from experiments.paper.tables import NOT_RUN, cell, conditions, figure, recall_table

SHAPES = "ModelNet40"
BATCH = "whole-batch contrast"
COLOURS = {OURS: "#d1342f", CONTRAST: "#e69f00", BATCH: "#009e73", UNTRAINED: "#666666", SUPERVISED: "#0072b2"}
PAPERS = {"paper: ClusterNet": (published.CLUSTERNET, OURS), "paper: DGCNN": (published.DGCNN, SUPERVISED)}


def fewer_labels(run: Run) -> Results:
    results: dict[str, Scores] = {}
    sizes = []
    found = shapes(run)
    cases = available(run) if not found or any(areas(run, source) for source in SPREAD) else []
    unbalanced = [(case, "spatial split") for case in cases if case == Case(case.source)]
    for case, protocol in [(case, "same scene") for case in cases] + unbalanced:
        study, test, size = scene_study(run, case, protocol)
        title = str(case) if protocol == "same scene" else f"{case}, {protocol}"
        results[title] = compare(study, test, SHARES, size.supervised)
        sizes.append((title, size))
    if found:
        size, (train, test) = BUDGETS[run.budget].modelnet40, found
        study = Study(run, SHAPES, size, train)
        results[SHAPES] = compare(study, test, SHARES, size.supervised)
        results[SHAPES][BATCH] = svm_scores(study, study.batch_contrast, test, SHARES)
        sizes.append((SHAPES, size))
        _draw(run.out / "figure3.png", [[SHAPES]], results)
    panels = [[*map(str, pair)] for _, pair in groupby(cases, lambda case: (case.source, case.balance))]
    if panels:
        _draw(run.out / "figure4.png", panels, results)

    missing = [name for name in (*map(str, CASES), SHAPES) if name not in results]
    recalls = {
        f"{name}, {share}%": results[name][OURS][share] for name in results for share in (10, 1) if name != SHAPES
    }
    publish(
        run,
        "Accuracy in percent by the share of labels, as mean ± standard deviation over label draws.",
        *(_table(name, scores) for name, scores in results.items()),
        *([f"{NOT_RUN.capitalize()}: {', '.join(missing)}."] if missing else []),
        recall_table(recalls),
        conditions(run, sizes),
    )
    return {"sizes": {title: str(size) for title, size in sizes}, "cases": results}


def _table(name: str, scores: Scores) -> str:
    rows = [[method, *(cell(held.get(share)) for share in SHARES)] for method, held in scores.items()]
    for title, (figures, _) in PAPERS.items():
        if name in figures:
            rows.append([title, *(figure(figures[name].get(share)) for share in SHARES)])
    return markdown_table([name, *(f"{share}%" for share in SHARES)], rows)


def _draw(path: Path, panels: list[list[str]], results: dict[str, Scores]) -> None:
    columns = min(3, len(panels))
    rows = -(-len(panels) // columns)
    picture = Figure(figsize=(4.2 * columns + 2.2, 3.8 * rows), layout="constrained")
    for number, names in enumerate(panels, 1):
        axes = picture.add_subplot(rows, columns, number)
        for name in names:
            _draw_case(axes, name, results[name])
        axes.set(xscale="log", xlabel="labelled training samples", ylabel="accuracy, %")
        axes.set_title(names[0] if len(names) == 1 else f"{names[0]} (objects dotted)", fontsize=10)
        axes.set_xticks(SHARES, [f"{share}%" for share in SHARES])
        axes.minorticks_off()
        axes.invert_xaxis()
        axes.grid(alpha=0.3)
    picture.legend(*picture.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    picture.savefig(path, dpi=110)


def _draw_case(axes: Axes, name: str, scores: Scores) -> None:
    dotted = name.endswith("objects")
    for method, held in scores.items():
        if method == MAJORITY or (dotted and method not in (OURS, SUPERVISED)):
            continue
        means, spreads = [s["accuracy"] for s in held.values()], [s["spread"] or 0 for s in held.values()]
        style = {"color": COLOURS[method], "marker": ".", "capsize": 2, "label": None if dotted else method}
        axes.errorbar(list(held), means, None if dotted else spreads, linestyle=":" if dotted else "-", **style)  # type: ignore[arg-type]
    for title, (figures, method) in PAPERS.items():
        if name in figures and not dotted:
            axes.plot(list(figures[name]), list(figures[name].values()), "x", color=COLOURS[method], label=title)


if __name__ == "__main__":
    main(fewer_labels)
