"""Snapshot sampling against SciPy, tree building included; and the scenes that the cases run on."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from experiments.entry import Run
from experiments.scenes import read_labelled
from experiments.speed.apart import apart, median_seconds, patience_for
from snapjax.datasets.labelled import LabelledScan
from snapjax.datasets.street import simulated_street
from snapjax.errors import SnapjaxError

SIZE = 1024
MOST_SIMULATED = 1_000_000
"""A larger scene repeats a street of this many points."""


def find_scene(run: Run, scene: str) -> int | Path:
    """A number of points to simulate, or a labelled file."""
    if scene.isdecimal():
        return int(scene)
    file = (run.data or Path("DIR")) / "scenes" / f"{scene}.laz"
    if not file.is_file():
        raise SnapjaxError(f"{file}: no such file. Give --data DIR, or simulate a scene with --cases KIND:POINTS")
    return file


def load_scene(scene: int | str) -> LabelledScan:
    return simulated_street(scene) if isinstance(scene, int) else read_labelled(Path(scene))


def against_scipy(run: Run, scene: str) -> Iterator[dict]:
    job = find_scene(run, scene), 50 if run.budget == "smoke" else 5000, patience_for(run.budget)
    ours, scipy = (apart("sampling:time_sampling", tool, *job) for tool in ("snapjax", "scipy"))
    yield {
        "scene": "simulated" if scene.isdecimal() else scene,
        "points": ours["points"],
        "snapjax s": round(ours["seconds"], 2),
        "SciPy s": round(scipy["seconds"], 2),
        "times as fast": round(scipy["seconds"] / ours["seconds"], 1),
        "snapjax MB": ours["megabytes"],
        "SciPy MB": scipy["megabytes"],
    }


def time_sampling(tool: str, scene: int | str, count: int, patience: float) -> dict:
    xyz = load_scene(min(scene, MOST_SIMULATED) if isinstance(scene, int) else scene).points.xyz
    if isinstance(scene, int):
        shifts = np.arange(-(-scene // len(xyz)))[:, None, None] * np.ptp(xyz, axis=0) * [0, 1, 0]
        xyz = (xyz + shifts).reshape(-1, 3)[:scene]
    sample = partial(_ours if tool == "snapjax" else _scipys, xyz, count)
    sample()
    return {"seconds": median_seconds(sample, patience), "points": len(xyz)}


def _ours(xyz: np.ndarray, count: int) -> np.ndarray:
    from snapjax.geometry.snapshots import sample_snapshots

    return sample_snapshots(xyz, count, SIZE, np.random.default_rng(0))


def _scipys(xyz: np.ndarray, count: int) -> np.ndarray:
    """On every core, with the settings that were quickest for this job."""
    from scipy.spatial import KDTree

    anchors = xyz[np.random.default_rng(0).integers(len(xyz), size=count)]
    return KDTree(xyz, leafsize=128, balanced_tree=False, compact_nodes=False).query(anchors, SIZE, workers=-1)[1]
