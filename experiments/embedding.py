"""Figures 1 and 5, and how well clusters of the learned features agree with the true classes.

    python -m experiments.embedding --data DIR --budget cpu --out results/embedding

Labels only colour the pictures and score the clusters.
"""

from pathlib import Path

import numpy as np
from jaxtyping import Float, Int
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.preprocessing import StandardScaler, normalize

from experiments.entry import Results, Run, main, markdown_table, publish
from experiments.paper.samples import CASES, SNAPSHOT, SPREAD, Clouds, available, class_indices, scene
from experiments.paper.scoring import CONTRAST, OURS, UNTRAINED
from experiments.paper.study import scene_study
from experiments.paper.tables import NOT_RUN, conditions
from snapjax.datasets.labelled import LabelledScan
from snapjax.geometry.snapshots import sample_snapshots, vote
from snapjax.training.clustering import pseudo_labels

COLOURS = np.array(["#009e73", "#e6b800", "#8e44ad", "#b59a6a", "#d1342f", "#0072b2", "#f29ac1", "#444444"])
MOST_PLOTTED = 2000
MEASURES = ("AMI", "ARI", "purity", "purity of the many clusters")


def embedding(run: Run) -> Results:
    cases = [case for case in available(run) if case.kind == "snapshots"]
    results: dict[str, dict[str, dict[str, float]]] = {}
    maps, sizes = {}, []
    for case in cases:
        study, _, size = scene_study(run, case)
        stages = {OURS: study.cluster, CONTRAST: study.contrast, UNTRAINED: study.untrained}
        features = {
            name: normalize(StandardScaler().fit_transform(stage(study.train))) for name, stage in stages.items()
        }
        results[str(case)] = {
            name: agreement(held, study.train.labels, size.settings.clusters) for name, held in features.items()
        }
        maps[str(case)] = _t_sne(features[OURS][:MOST_PLOTTED]), study.train
        sizes.append((str(case), size))
    _draw_snapshots(run.out / "figure1.png", scene(run, cases[0].source, "whole", "OD"), SPREAD[cases[0].source])
    _draw_maps(run.out / "figure5.png", maps)

    rows = [[name, method, *held.values()] for name, methods in results.items() for method, held in methods.items()]
    missing = (str(case) for case in CASES if case.kind == "snapshots" and case not in cases)
    publish(
        run,
        "KMeans++ on the training snapshots' features against their voted classes, in percent. There are as many "
        "clusters as classes, or in the last column as many as ClusterNet was trained on.",
        markdown_table(["case", "features", *MEASURES], rows + [[name, "", *[NOT_RUN] * 4] for name in missing]),
        conditions(run, sizes),
    )
    return {"sizes": {title: str(size) for title, size in sizes}, "agreement": results}


def agreement(
    features: Float[np.ndarray, "rows width"], labels: Int[np.ndarray, " rows"], many: int
) -> dict[str, float]:
    """Adjusted mutual information, adjusted Rand index, and the share of rows in their cluster's commonest class."""
    coarse, fine = (pseudo_labels(features, clusters, seed=0) for clusters in (len(np.unique(labels)), many))
    purities = (contingency_matrix(labels, clusters).max(axis=0).sum() / len(labels) for clusters in (coarse, fine))
    values = (adjusted_mutual_info_score(labels, coarse), adjusted_rand_score(labels, coarse), *purities)
    return {name: round(100 * float(value), 1) for name, value in zip(MEASURES, values, strict=True)}


def _t_sne(features: Float[np.ndarray, "rows width"]) -> Float[np.ndarray, "rows 2"]:
    reduced = PCA(min(50, len(features)), random_state=0).fit_transform(features)
    return TSNE(perplexity=min(30, len(features) // 4), random_state=0).fit_transform(reduced)


def _draw_maps(path: Path, maps: dict[str, tuple[np.ndarray, Clouds]]) -> None:
    columns = min(3, len(maps))
    rows = -(-len(maps) // columns)
    picture = Figure(figsize=(4.4 * columns, 4.8 * rows), layout="constrained")
    for number, (title, (places, clouds)) in enumerate(maps.items(), 1):
        axes = picture.add_subplot(rows, columns, number, title=title, xticks=[], yticks=[])
        for label, name in enumerate(clouds.names):
            x, y = places[clouds.labels[: len(places)] == label].T
            axes.scatter(x, y, s=6, color=COLOURS[label], label=name, lw=0)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, frameon=False, fontsize=8, markerscale=2.5)
    picture.savefig(path, dpi=110)


def _draw_snapshots(path: Path, scan: LabelledScan, spread: int) -> None:
    """The scene from above, and a pure and a mixed snapshot of each of its three commonest classes."""
    xyz, labels, names = scan.points.xyz, class_indices(scan), list(scan.names.values())
    rows = sample_snapshots(xyz, 500, SNAPSHOT, np.random.default_rng(0), spread)
    voted, purity = map(np.asarray, vote(labels[rows], len(names)))
    shown = []
    for label in np.argsort(-np.bincount(voted))[: min(3, len(set(voted)))]:
        members = np.flatnonzero(voted == label)
        shown += [members[np.abs(purity[members] - wanted).argmin()] for wanted in (1.0, 0.7)]

    picture = Figure(figsize=(13, 6.5), layout="constrained")
    grid = picture.add_gridspec(2, len(shown), height_ratios=(3, 2))
    plan = picture.add_subplot(grid[0, :], aspect="equal", xlabel="metres")
    sparse = np.arange(0, len(xyz), 1 + len(xyz) // 200_000)
    sparse = sparse[np.argsort(xyz[sparse, 2])]
    along, across = np.argsort(-np.ptp(xyz[:, :2], axis=0))
    plan.scatter(xyz[sparse, along], xyz[sparse, across], c=COLOURS[labels[sparse]], s=0.5, lw=0)
    for colour, name in zip(COLOURS, names, strict=False):
        plan.plot([], [], "o", color=colour, label=name)
    plan.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    for number, snapshot in enumerate(shown, 1):
        points = xyz[rows[snapshot]]
        centre = points.mean(axis=0)
        plan.text(
            centre[along], centre[across], str(number), ha="center", va="center", bbox={"boxstyle": "circle", "fc": "w"}
        )
        axes = picture.add_subplot(grid[1, number - 1], projection="3d")
        axes.scatter(*(points - centre).T, c=COLOURS[labels[rows[snapshot]]], s=3, lw=0, depthshade=False)
        radius = np.linalg.norm(points - centre, axis=1).max()
        axes.set(
            xlim=(-radius, radius), ylim=(-radius, radius), zlim=(-radius, radius), xticks=[], yticks=[], zticks=[]
        )
        axes.set_title(
            f"{number}: {names[voted[snapshot]]}\n{purity[snapshot]:.0%} pure, {2 * radius:.0f} m", fontsize=10
        )
    picture.savefig(path, dpi=100)


if __name__ == "__main__":
    main(embedding)
