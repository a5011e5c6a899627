"""Time snapjax beside its rivals, each in a process of its own. Needs Linux or macOS.

    python -m experiments.speed --data DIR --budget cpu --out out/speed
    python -m experiments.speed --out out/speed --cases dgcnn:32x448 sampling:1000000

The budget `cpu` runs the headline cases, in about 6 minutes on 2 cores, and `paper` runs them all.
--cases names your own:

    dgcnn:CLOUDSxPOINTS   gradient and inference, against PyTorch, eager and compiled
    products:CLOUDSxPOINTS   the hot loops, against this machine's rate for a large matrix product
    sampling:SCENE        5,000 snapshots of 1,024 points, against SciPy's kd-tree
    classify:SCENE        with no clicks, from nothing and with a fitted model, against CGAL Classification
    ground:SCENE          with no clicks, against PDAL's elm, outlier and smrf filters
    commands:SCENE        every command, cold and warm, and its Python twin

SCENE is the name of a file in DIR/scenes, such as street, or a number of points to simulate.
A rival that is not installed is left out. PyTorch comes from pip and PDAL from conda-forge. For CGAL, set CGAL_PYTHON
to a Python 3.12 that has the package `cgal`.
"""

import argparse
from functools import partial, wraps

from experiments import entry
from experiments.speed import commands, network, sampling
from snapjax.errors import SnapjaxError

KINDS = {
    "dgcnn": network.against_pytorch,
    "products": network.against_matrix_product,
    "sampling": sampling.against_scipy,
    "classify": commands.against_cgal,
    "ground": commands.against_pdal,
    "commands": commands.every_command,
}
HEADLINE = ["dgcnn:16x1024", "products:16x1024", "sampling:street", "classify:street", "ground:aerial-dense"]
CASES = {
    "smoke": ["dgcnn:2x48", "products:2x48", "sampling:3000"],
    "cpu": HEADLINE,
    "paper": [
        *HEADLINE,
        *(f"dgcnn:{size}" for size in ("2x256", "64x256", "2x1024", "2x4096", "8x4096", "7x1000", "32x448")),
        *(f"sampling:{points}" for points in (100_000, 1_000_000, 10_000_000)),
        "commands:10000",
        "commands:street",
    ],
}


def speed(run: entry.Run, cases: list[str] | None = None) -> entry.Results:
    chosen = [case.partition(":")[::2] for case in cases or CASES[run.budget]]
    for kind, size in chosen:
        if kind not in KINDS or not size:
            raise SnapjaxError(f"--cases takes KIND:SIZE, where KIND is one of {', '.join(KINDS)}; not {kind}:{size}")
        (network.parse_size if kind in ("dgcnn", "products") else partial(sampling.find_scene, run))(size)

    results: dict[str, list[dict]] = {}
    for number, (kind, size) in enumerate(chosen):
        run.progress("cases", number, len(chosen))
        results.setdefault(kind, []).extend(KINDS[kind](run, size))
    run.progress("cases", len(chosen), len(chosen))
    entry.publish(run, *(entry.markdown_table(list(rows[0]), map(_cells, rows)) for rows in results.values()))
    return results


def _cells(row: dict) -> list[str]:
    return ["" if value is None else f"{value:,}" if isinstance(value, int) else value for value in row.values()]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--cases", nargs="+")
    own, shared = parser.parse_known_args(argv)
    entry.main(wraps(speed)(partial(speed, cases=own.cases)), shared)


if __name__ == "__main__":
    main()
