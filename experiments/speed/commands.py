"""The commands as whole processes, with files and start-up. Cold means an empty compilation cache."""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from experiments.cgal_rival import Cgal, cgal_python
from experiments.entry import Run
from experiments.process import SNAPJAX, Cost, measure
from experiments.speed.apart import apart
from experiments.speed.sampling import find_scene, load_scene

CLICKS = 30
SMOKE_STEPS = 4


def against_cgal(run: Run, scene: str) -> Iterator[dict]:
    with _files(run, scene) as folder:
        scan, cache = folder / "scan.laz", folder / "cache"
        fresh = ["classify", scan, "--labels", folder / "clicks.csv", "--out", folder / "first.laz", *_steps(run)]
        costs = {"from nothing, cold": _command(folder / "first cache", *fresh)}
        fitted = [
            _command(cache, "classify", scan, "--model", folder / "first.model", "--out", folder / f"{number}.laz")
            for number in range(2 if run.budget == "smoke" else 4)
        ]
        costs |= {"fitted model, cold": fitted[0], "fitted model, warm": sorted(fitted[1:])[len(fitted) // 2 - 1]}
        unaided = [
            _command(folder / "unaided", "classify", scan, "--out", folder / f"unaided-{number}.laz")
            for number in range(2)
        ]
        costs = {"no clicks, cold": unaided[0], "no clicks, warm": unaided[1]} | costs
    cgal = apart("commands:time_cgal", find_scene(run, scene)) if cgal_python() else {}
    for name, cost in costs.items():
        yield {
            "scene": _name(scene),
            "classify": name,
            "snapjax s": cost.seconds,
            "CGAL s": cgal.get("seconds"),
            "times as fast": round(cgal["seconds"] / cost.seconds, 2) if cgal else None,
            "snapjax MB": cost.megabytes,
            "CGAL MB": cgal.get("megabytes"),
        }


def against_pdal(run: Run, scene: str) -> Iterator[dict]:
    """PDAL finds noise and the ground alone. Each time is the median of three, after a run that fills the cache."""
    with _files(run, scene) as folder:
        scan = folder / "scan.laz"
        ours = [_command(folder / "cache", "classify", scan, "--out", folder / f"{each}.laz") for each in range(4)]
        filters = "elm", "outlier", "smrf", "--filters.smrf.where=Classification!=7"
        runs = range(3 if shutil.which("pdal") else 0)
        theirs = sorted(measure("pdal", "translate", scan, folder / "pdal.laz", *filters) for _ in runs)
    cost, rival = sorted(ours[1:])[1], theirs[1] if theirs else None
    yield {
        "scene": _name(scene),
        "snapjax cold s": ours[0].seconds,
        "snapjax s": cost.seconds,
        "PDAL s": rival and rival.seconds,
        "times as fast": rival and round(rival.seconds / cost.seconds, 2),
        "snapjax MB": cost.megabytes,
        "PDAL MB": rival and rival.megabytes,
    }


def every_command(run: Run, scene: str) -> Iterator[dict]:
    with _files(run, scene) as folder:
        scan, clicks = folder / "scan.laz", folder / "clicks.csv"

        def lines(place: Path) -> dict[str, list]:
            given = [scan, "--model", place / "model"]
            return {
                "--help": [],
                "info": [scan],
                "learn": [*given, *_steps(run)],
                "fit": [*given, "--labels", clicks],
                "classify": [*given, "--out", place / "out.laz"],
                "terrain": [scan, "--out", place / "dtm.tif"],
                "suggest": [*given, "--count", CLICKS, "--out", place / "next.csv"],
                "embed": [*given, "--out", place / "features.npz"],
                "evaluate": [place / "out.laz", "--truth", folder / "truth.laz"],
            }

        for place in ("cold", "warm", "python"):
            (folder / place).mkdir()
        cold, warm = (
            {verb: _command(folder / "caches" / verb, verb, *words) for verb, words in lines(folder / place).items()}
            for place in ("cold", "warm")
        )
        settings = {"steps": SMOKE_STEPS} if run.budget == "smoke" else {}
        twins = apart("commands:time_python", folder, settings, env=_caching_in(folder / "caches" / "learn"))
    for verb in cold:
        yield {
            "scene": _name(scene),
            "command": f"`{verb}`",
            "cold s": cold[verb].seconds,
            "warm s": warm[verb].seconds,
            "MB": max(cold[verb].megabytes, warm[verb].megabytes),
            "Python s": twins.get(verb),
        }


@contextmanager
def _files(run: Run, scene: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        apart("commands:write_files", find_scene(run, scene), folder)
        yield Path(folder)


def _command(cache: Path, *words: object) -> Cost:
    return measure(*SNAPJAX, *words, env=_caching_in(cache))


def _caching_in(folder: Path) -> dict[str, str]:
    return {"JAX_COMPILATION_CACHE_DIR": str(folder), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}


def _steps(run: Run) -> list:
    return ["--steps", SMOKE_STEPS] if run.budget == "smoke" else []


def _name(scene: str) -> str:
    return f"{int(scene):,} simulated points" if scene.isdecimal() else scene


def write_files(scene: int | str, folder: str) -> dict:
    scan = load_scene(scene)
    scan.write_las(Path(folder, "scan.laz"), truth=False)
    scan.write_las(Path(folder, "truth.laz"), truth=True)
    scan.write_clicks(Path(folder, "clicks.csv"), scan.clicks(CLICKS))
    return {}


def time_cgal(scene: int | str) -> dict:
    scan = load_scene(scene)
    rival, rows = Cgal(scan.points.xyz), scan.clicks(CLICKS)
    rival.classify(rows, scan.classes[rows])
    return {"seconds": round(rival.seconds, 2)}


def time_python(files: str, settings: dict) -> dict:
    """Each verb in turn in one session. Each loads the model anew, so none reuses another's features."""
    import snapjax

    folder = Path(files)
    scan, model, out = folder / "scan.laz", folder / "python" / "model", folder / "python" / "out.laz"
    verbs: dict[str, Callable[[], object]] = {
        "info": lambda: snapjax.info(scan),
        "learn": lambda: snapjax.learn(scan, model, **settings),
        "fit": lambda: snapjax.load(model).fit(scan, folder / "clicks.csv").save(model),
        "classify": lambda: snapjax.classify(scan, out, model=model),
        "terrain": lambda: snapjax.terrain(scan, folder / "python" / "dtm.tif"),
        "suggest": lambda: snapjax.load(model).suggest(scan, CLICKS),
        "embed": lambda: snapjax.load(model).embed(scan),
        "evaluate": lambda: snapjax.evaluate(out, folder / "truth.laz"),
    }
    seconds = {}
    for verb, call in verbs.items():
        started = time.perf_counter()
        call()
        seconds[verb] = round(time.perf_counter() - started, 2)
    return seconds
