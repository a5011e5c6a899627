"""What only real processes show: kills, a cluster, and what is imported."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

import snapjax

PATIENCE = 300


@contextmanager
def started(env, *words):
    with subprocess.Popen([sys.executable, *map(str, words)], env=env) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition, process):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert process.poll() is None, "the process ended first"
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


def test_a_killed_learn_carries_on_to_the_same_model(street_files, tmp_path, process_env, command):
    words = "learn", street_files / "scan.laz", "--steps", 20, "--model"
    with started(process_env, "-m", "snapjax", *words, "killed") as process:
        wait_for(lambda: [path for path in tmp_path.glob("killed/checkpoints/*/*") if path.name.isdecimal()], process)
    assert "has not finished" in command("embed", words[1], "--model", "killed", "--out", "f.npz", fails=True)
    command(*words, "killed")
    command(*words, "whole")
    assert snapjax.load("killed").digest == snapjax.load("whole").digest
    assert sorted(path.name for path in Path("killed").iterdir()) == ["model.json", "weights.npz"]


DIES_AT_RENAME = """
import os, pathlib, sys
from snapjax.app.cli import main
replace = pathlib.Path.replace
pathlib.Path.replace = lambda old, new: os._exit(9) if new.suffix == ".laz" else replace(old, new)
from snapjax.jobs import ledger
record = ledger.recorder
def recorder(*given):
    print(*sorted({name.split(".")[0] for name in sys.modules}), flush=True)
    return record(*given)
ledger.recorder = recorder
main()
"""


def test_a_classify_killed_at_the_last_moment_leaves_the_old_output_ours(street_files, process_env, command):
    words = "classify", street_files / "scan.laz", "--model", street_files / "model", "--out", "out.laz"
    command(*words, "--min-confidence", 0.9)
    old = Path("out.laz").read_bytes()
    done = subprocess.run(
        [sys.executable, "-c", DIES_AT_RENAME, *words], env=process_env, capture_output=True, text=True
    )
    assert done.returncode == 9
    assert [path.read_bytes() for path in Path().glob("*.laz")] == [old]
    command(*words)
    assert Path("out.laz").read_bytes() != old
    assert not list(Path().glob("*.part"))

    imported = set(done.stdout.split())
    assert "jax" in imported
    assert not imported & {"sklearn", "orbax", "optax", "tensorflow_datasets", "matplotlib"}


@pytest.mark.parametrize(
    ("words", "heavy"), [(["--help"], {"numpy", "jax"}), (["info", "scan.laz"], {"jax", "sklearn"})]
)
def test_quick_commands_import_nothing_heavy(street_files, process_env, words, heavy):
    run = [sys.executable, "-X", "importtime", "-m", "snapjax", *words]
    done = subprocess.run(run, env=process_env, cwd=street_files, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & heavy


def test_a_cluster_that_loses_a_worker_writes_what_one_machine_does(street_files, tmp_path, process_env, command):
    distributed = pytest.importorskip("distributed")
    words = "classify", street_files / "tiles", "--model", street_files / "model", "--piece-points", 1500
    command(*words, "--out", "local")

    contact, dask = tmp_path / "scheduler.json", ("-m", "dask")
    on_loopback = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    on_loopback += "--scheduler-file", contact
    with ExitStack() as stack:
        scheduler = stack.enter_context(started(process_env, *dask, "scheduler", "--port", 0, *on_loopback))
        address = json.loads(wait_for(lambda: contact.exists() and contact.read_text(), scheduler))["address"]
        worker = *dask, "worker", "--no-nanny", "--nthreads", 1, "--local-directory", tmp_path / "scratch", *on_loopback
        workers = [stack.enter_context(started(process_env, *worker)) for _ in range(2)]
        client = stack.enter_context(distributed.Client(address))
        client.wait_for_workers(2, timeout=PATIENCE)
        run = stack.enter_context(
            started(process_env, "-m", "snapjax", *words, "--out", "spread", "--scheduler", address)
        )

        def both_are_busy():
            return [any(key.startswith("snapjax") for key in keys) for keys in client.processing().values()] == [
                True
            ] * 2

        wait_for(both_are_busy, run)
        workers[0].kill()
        assert run.wait(PATIENCE) == 0

    local, spread = ({path.name: path.read_bytes() for path in Path(out).glob("*.laz")} for out in ("local", "spread"))
    assert len(local) == 4
    assert spread == local
    assert "up to date: 4" in command(*words, "--out", "spread")


def test_a_model_loads_and_a_scan_is_voxelised_before_jax_is_imported(street_files, process_env):
    script = """
import sys, snapjax, snapjax.app.cli.commands, snapjax.app.cli.device, snapjax.jobs.classify
from snapjax.geometry import pyramid
from snapjax.points import Chunk
model = snapjax.load("model")
(points,) = model.accept("scan.laz").samples(1, 10**6)
pyramid.while_jax_loads = lambda work, _: sys.exit(not (work() and model.margin) or "jax" in sys.modules)
pyramid.build_pyramid(Chunk(points), model.grid)
sys.exit("nothing ran beside the import")
"""
    subprocess.run([sys.executable, "-c", script], env=process_env, cwd=street_files, check=True)


def test_a_truncated_entry_in_the_compilation_cache_heals(tmp_path, process_env):
    script = "from snapjax.app.cli.process import *; prepare_process(); import jax; print(jax.jit(lambda x: 2 * x)(4))"
    env = process_env | {"JAX_COMPILATION_CACHE_DIR": str(tmp_path)}

    def run():
        done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True, check=True)
        assert (done.stdout.strip(), "cache" in done.stderr) == ("8", False)

    run()
    (entry,) = tmp_path.glob("*lambda*-cache")
    whole = entry.read_bytes()
    entry.write_bytes(whole[: len(whole) // 2])
    run()
    assert entry.stat().st_size > 0.9 * len(whole)
