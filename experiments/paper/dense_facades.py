"""Why training loses accuracy under Oakland's spatial split: facades on which the scan's points pile up.

    python -m experiments.paper.dense_facades --data DIR --budget cpu --out results/dense_facades

It counts the errors on those facades and elsewhere. Then it takes the same places again from a thinned scan, and
classifies them with the same encoders and SVMs.
"""

import numpy as np
from jaxtyping import Float

from experiments.entry import Results, Run, main, markdown_table, publish
from experiments.paper.samples import SNAPSHOT, Case, Clouds, areas, scene, scene_rows, simulated
from experiments.paper.scoring import OURS, UNTRAINED, svm_predictions
from experiments.paper.study import PROTOCOLS, scene_study
from experiments.paper.tables import conditions
from snapjax.errors import SnapjaxError
from snapjax.geometry.snapshots import snapshots_at, unit_sphere
from snapjax.geometry.voxels import grid_cells

CASE, PROTOCOL = Case("Oakland"), "spatial split"
DENSE_RADIUS = 2.0
"""In metres. Most of Oakland's facade snapshots are more than twice as wide."""
VOXEL = 0.1
"""In metres. The thinned scan keeps one point in each."""


def dense_facades(run: Run) -> Results:
    if simulated(run) or not areas(run, CASE.source):
        raise SnapjaxError("This experiment needs Oakland: give the folder that holds it as --data")
    study, test, size = scene_study(run, CASE, PROTOCOL)
    area = PROTOCOLS[PROTOCOL][1]
    xyz = scene(run, CASE.source, area, CASE.balance).points.xyz
    snapshots = xyz[scene_rows(run, CASE, area, size, test=True)]
    centres = snapshots.mean(axis=1)
    facade = test.labels == test.names.index("facade")
    dense = facade & (np.linalg.norm(snapshots - centres[:, None], axis=-1).max(axis=1) < DENSE_RADIUS)
    if not dense.any():
        raise SnapjaxError(f"None of the {len(dense)} test snapshots is of a dense facade: use a larger --budget")
    thinned = Clouds(thinned_snapshots(xyz, centres[dense], size.settings.points), test.labels[dense], test.names)

    groups = {"dense facades": dense, "other facades": facade & ~dense, "other classes": ~facade}
    results = {"snapshots": {name: int(rows.sum()) for name, rows in groups.items()}}
    results["snapshots"]["dense facades, thinned"] = len(thinned.labels)
    for method, stage in {OURS: study.cluster, UNTRAINED: study.untrained}.items():
        features, everything = np.concatenate([stage(test), stage(thinned)]), np.arange(len(study.train.labels))
        (predicted,) = svm_predictions(stage(study.train), study.train.labels, features, [everything])
        wrong, wrong_thinned = np.split(predicted != np.concatenate([test.labels, thinned.labels]), [len(dense)])
        results[method] = {name: int(wrong[rows].sum()) for name, rows in groups.items()}
        results[method]["dense facades, thinned"] = int(wrong_thinned.sum())

    rows = [[group, *(column[group] for column in results.values())] for group in results["snapshots"]]
    publish(
        run,
        "Test snapshots of the spatial split, and how many of them each encoder gets wrong with all labels.",
        markdown_table(["", *results], rows),
        conditions(run, [(str(CASE), size)]),
    )
    return results


def thinned_snapshots(
    xyz: Float[np.ndarray, "points 3"], places: Float[np.ndarray, "places 3"], points: int
) -> Float[np.ndarray, "places points 3"]:
    """A snapshot at each place, from one point of each voxel of the scan."""
    voxels = grid_cells(xyz, VOXEL)
    kept = xyz[voxels.order[voxels.starts]]
    rows = np.random.default_rng(0).permuted(snapshots_at(kept, places, SNAPSHOT, 1, np.inf), axis=1)
    return unit_sphere(kept[rows[:, :points]])


if __name__ == "__main__":
    main(dense_facades)
