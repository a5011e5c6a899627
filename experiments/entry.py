"""The command line that every experiment shares: `python -m experiments.NAME --data DIR --budget B --out DIR`."""

import argparse
import json
import os
import platform
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from snapjax.app.cli.terminal import reporting
from snapjax.errors import SnapjaxError
from snapjax.progress import Progress, silent

BUDGETS = ("smoke", "cpu", "paper")

Results = dict[str, Any]


@dataclass(frozen=True)
class Run:
    data: Path | None
    """The folder of data sets, if one was given."""
    budget: str
    out: Path
    """Where tables and figures go. It exists."""
    cache: Path
    """Where experiments keep what they share and resume from."""
    progress: Progress = field(default=silent, compare=False)


def main(experiment: Callable[[Run], Results], argv: Sequence[str] | None = None) -> None:
    """Run an experiment and write what it returns to `results.json`, with the budget, hardware and time."""
    parser = argparse.ArgumentParser(
        description=sys.modules[experiment.__module__].__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, default=os.environ.get("SNAPJAX_DATA") or None, help="folder of data sets")
    parser.add_argument("--budget", choices=BUDGETS, default="cpu", help="how much to compute (default: cpu)")
    parser.add_argument("--out", type=Path, required=True, help="folder for results.json, tables and figures")
    parser.add_argument(
        "--cache",
        type=Path,
        default=Path.home() / ".cache" / "snapjax",
        help="folder for the encoders and checkpoints that experiments share (default: ~/.cache/snapjax)",
    )
    run = Run(**vars(parser.parse_args(argv)))
    started, cpu_started = time.perf_counter(), _cpu_seconds()
    try:
        if run.data is not None and not run.data.is_dir():
            raise SnapjaxError(f"{run.data}: no such folder")
        run.out.mkdir(parents=True, exist_ok=True)
        with reporting() as progress:
            results = experiment(replace(run, progress=progress))
        conditions = {
            "budget": run.budget,
            "hardware": hardware(),
            "seconds": round(time.perf_counter() - started, 1),
            "cpu_seconds": round(_cpu_seconds() - cpu_started, 1),
        }
        (run.out / "results.json").write_text(json.dumps(conditions | results, indent=1) + "\n", encoding="utf-8")
    except (SnapjaxError, OSError) as error:
        sys.exit(f"error: {error}")


def _cpu_seconds() -> float:
    """Of this process and those that it has waited for."""
    return sum(os.times()[:4])


def hardware() -> str:
    """The devices and processor that this process runs on."""
    import jax

    devices = jax.devices()
    host = f"{os.process_cpu_count()} {platform.machine()} cores, {platform.system()}, JAX {jax.__version__}"
    return host if devices[0].platform == "cpu" else f"{len(devices)} x {devices[0].device_kind}, {host}"


def markdown_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def publish(run: Run, *blocks: str) -> None:
    """Print the paragraphs and tables, and keep them as `table.md`."""
    text = "\n\n".join(blocks) + "\n"
    (run.out / "table.md").write_text(text, encoding="utf-8")
    print(text)
