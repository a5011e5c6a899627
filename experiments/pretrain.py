"""Train the pretrained network on simulated worlds and on classified scans, and export its weights.

    python -m experiments.pretrain --data SCANS --out runs/pretrain
    python -m experiments.pretrain --data SCANS --out runs/mine --from shipped --steps 3000
    snapjax classify scan.laz --weights runs/mine/weights.npz --out classified.laz

SCANS is a folder of scans with ASPRS classes; its subfolder `pretraining` is taken if it has one. A code from 64 is
read by its name in NAME.classes.csv: a thing that `--find` knows, or "other". With no --data, only worlds are used.
The same command resumes. --steps replaces the budget's number, and --from fine-tunes a file of weights, or "shipped".
"""

import argparse
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path

import jax
import numpy as np

from experiments import entry
from snapjax.devices import platform
from snapjax.errors import SnapjaxError
from snapjax.geometry.threads import THREADS
from snapjax.geometry.voxels import grid_cells
from snapjax.io import ClassTable, find_scans, open_scan, table_path
from snapjax.nn.unet import UNet
from snapjax.points import Points
from snapjax.pretrained.batches import Batches
from snapjax.pretrained.classes import BY_CODE, OBJECTS, OPTIONAL, STANDARD
from snapjax.pretrained.examples import FEWEST_POINTS, RealScan, label_of
from snapjax.pretrained.training import export, pretrain
from snapjax.simulation.kinds import Kind
from snapjax.store.weights import load_network, save_network

SCHEDULES = {"smoke": (3, 1), "cpu": (32_400, 1), "paper": (36_000, 8)}
"""Steps, and packed graphs in each."""
PIECE_POINTS, MOST_POINTS = 1_000_000, 100_000_000
"""Larger scans are cut into pieces, and of a larger folder each scan gives an equal share."""
BY_NAME = {thing.name: thing.kinds for thing in STANDARD + OPTIONAL} | {"other": OBJECTS}


def train_weights(run: entry.Run, steps: int | None = None, start: str | None = None) -> entry.Results:
    usual_steps, rows = SCHEDULES[run.budget]
    steps, devices = usual_steps if steps is None else steps, jax.device_count(platform())
    if steps < 1:
        raise SnapjaxError(f"--steps must be at least 1, not {steps}")
    earlier = start and load_network(None if start == "shipped" else start)
    unet = earlier.unet() if earlier else UNet(len(Kind))
    real = list(read_scans(run.data)) if run.data else []
    batches = Batches(real, rows=devices * math.ceil(rows / devices), first=3 if run.budget == "smoke" else 100)
    variables = {"params": earlier.variables()["params"]} if earlier else None
    workers = 1 if platform() == "cpu" else max(1, THREADS - 2)
    variables, curve = pretrain(unet, batches, steps, variables, run.out / "checkpoints", run.progress, workers)
    save_network(export(unet, variables, replace(batches, rows=1)), run.out / "weights.npz")
    print(f"Wrote {run.out / 'weights.npz'}. The loss went from {curve[0]:.3f} to {curve[-1]:.3f}.")
    return {"steps": steps, "real_points": sum(len(scan.labels) for scan in real), "curve": curve}


def read_scans(folder: Path) -> Iterator[RealScan]:
    paths = find_scans([folder / "pretraining" if (folder / "pretraining").is_dir() else folder])
    for path in paths:
        cloud = (scan := open_scan(path)).read()
        names = ClassTable.read(table_path(path)).names if table_path(path).is_file() else {}
        meanings = BY_CODE | {code: BY_NAME[name] for code, name in names.items() if code >= 64 and name in BY_NAME}
        labels = np.zeros(len(cloud), np.int32)
        for code, kinds in meanings.items() if cloud.classes is not None else ():
            labels[cloud.classes == code] = label_of(kinds)
        placed = np.isfinite(cloud.xyz).all(axis=1)
        if (labels[placed] > 0).sum() < FEWEST_POINTS:
            raise SnapjaxError(f"{path}: has fewer than {FEWEST_POINTS:,} points of classes that the network knows")
        echoes = {name: values for name, values in cloud.channels.items() if "return" in name}
        points = Points(scan.frame.to_metres(cloud.xyz), echoes)[placed]
        yield from _pieces(RealScan(points, labels[placed]), MOST_POINTS // len(paths))


def _pieces(scan: RealScan, most: int) -> Iterator[RealScan]:
    xyz, parts = scan.points.xyz, math.ceil(math.sqrt(len(scan.labels) / min(PIECE_POINTS, most)))
    cells = grid_cells(xyz[:, :2], np.ptp(xyz[:, :2], axis=0) / parts + 1e-3, xyz[:, :2].min(axis=0))
    for rows in np.split(cells.order, cells.starts[1:]):
        if most > 0 and (scan.labels[rows] > 0).sum() >= FEWEST_POINTS:
            most -= len(rows)
            yield RealScan(scan.points[rows], scan.labels[rows])


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--from", dest="start")
    own, shared = parser.parse_known_args(argv)
    entry.main(wraps(train_weights)(partial(train_weights, **vars(own))), shared)


if __name__ == "__main__":
    main()
