"""The tables of docs/accuracy.md."""

from collections.abc import Iterator
from statistics import mean

import numpy as np

from experiments.entry import markdown_table
from experiments.few_clicks.trials import Scores

MAIN = "snapjax"
SHOWN_ROUNDS = (1, 3, 10)
DROP = 3
"""A round that loses more points of mIoU than this is counted."""
WEINMANN = {"accuracy": 92.25, "mean_recall": 82.59, "miou": 53.2}
"""Weinmann et al. 2015 on Oakland with 1,000 labels a class. The mIoU is derived from their tables."""

Row = dict[str, list[list[Scores]]]
"""One method on one scene: for each way to click, each draw's scores, round by round."""


def tables(found: dict[str, dict[str, Row]], unaided: dict[str, list[float]], oakland: Scores | None) -> Iterator[str]:
    main = found[MAIN]
    lines = {name: {"no clicks": mean(unaided[name] or [np.nan])} | _mious(row) for name, row in main.items()}
    yield _table("mIoU", lines, with_mean=True)
    # Ablations and rivals have fewer draws, so all are compared on those.
    draws = min(len(row["person"]) for scenes in found.values() for row in scenes.values())
    means = {
        method: _mean([_mious({way: row[way][:draws] for way in ("person", "random")}) for row in scenes.values()])
        for method, scenes in found.items()
    }
    yield _table(f"mean mIoU, draws: {draws}", means)
    yield _table("percent", {name: _trust(row) for name, row in main.items()}, with_mean=True)
    if oakland:
        rivals = {MAIN: oakland, "Weinmann et al. 2015": WEINMANN}
        yield _table(
            "Oakland, usual split", {who: {key: each[key] for key in WEINMANN} for who, each in rivals.items()}
        )


def _mious(row: Row) -> Scores:
    curves = np.array([[each["miou"] for each in draw] for draw in row["person"]])
    means = curves.mean(axis=0).tolist()
    line = {f"person, {count}": means[count - 1] for count in SHOWN_ROUNDS if count <= len(means)}
    line |= {way: mean(draw[0]["miou"] for draw in draws) for way, draws in row.items() if way != "person"}
    return line | {f"rounds that lose {DROP}, %": 100 * (np.diff(curves) < -DROP).mean()}


def _trust(row: Row) -> Scores:
    line: Scores = {}
    for title, way, index in (("person, 3", "person", 2), ("random", "random", 0)):
        scores = _mean([draw[index] for draw in row[way]])
        keys = "calibration_error", "least_accuracy", "accuracy", "most_accuracy"
        line |= {f"{title}: {key.replace('_', ' ')}": scores[key] for key in keys}
    return line


def _mean(lines: list[Scores]) -> Scores:
    return {key: float(np.nanmean([line[key] for line in lines])) for key in lines[0]}


def _table(corner: str, lines: dict[str, Scores], with_mean: bool = False) -> str:
    lines = lines | ({"**mean**": _mean(list(lines.values()))} if with_mean else {})
    cells = [
        [title, *("" if np.isnan(value) else f"{value:.1f}" for value in line.values())]
        for title, line in lines.items()
    ]
    return markdown_table([corner, *next(iter(lines.values()))], cells)
