import json
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import laspy
import nbformat
import pytest
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from snapjax.datasets.street import NAMES

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
BOTH = ["classify_your_scan", "reproduce_the_paper"]


@pytest.fixture(autouse=True)
def on_the_cpu_with_no_data(tmp_path, monkeypatch, process_env):
    for name, value in process_env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("SNAPJAX_DATA", raising=False)
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    monkeypatch.chdir(tmp_path)


def read(name):
    return nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4)


def tagged(notebook, tag):
    return next(cell for cell in notebook.cells if tag in cell.metadata.get("tags", ()))


def execute(notebook, **settings):
    """Run every cell with these settings, and give what was shown."""
    tagged(notebook, "parameters").source += "".join(f"\n{name} = {value!r}" for name, value in settings.items())
    NotebookClient(notebook, timeout=600).execute()
    return shown(notebook)


def shown(notebook):
    return json.dumps([cell.get("outputs") for cell in notebook.cells])


def test_classify_your_scan():
    text = execute(read("classify_your_scan"), LEARN_OPTIONS="--steps 0")
    results = Path("snapjax/simulated-street.laz-results")
    assert set(laspy.read(results / "classified.laz").classification) == set(NAMES)
    assert {2, 5, 6} <= set(laspy.read(results / "standard.laz").classification)
    assert len((results / "next.csv").read_text().splitlines()) == 31
    assert all(words in text for words in ("Device: cpu", "simulated street", "<iframe"))


def test_reproduce_the_paper(experiment_cache):
    # As after a disconnection, it carries on from the encoders that there are.
    shutil.copytree(experiment_cache, "snapjax-paper/cache")
    text = execute(read("reproduce_the_paper"), BUDGET="smoke", DEVICE="cpu")
    results = {path.parent.name: json.loads(path.read_text()) for path in Path("snapjax-paper").rglob("results.json")}
    assert set(results) == {"purity", "same_scene", "cross_scene", "fewer_labels", "embedding"}
    assert {each["budget"] for each in results.values()} == {"smoke"}
    assert "image/png" in text
    assert any(Path("snapjax-paper/cache").rglob("ClusterNet*"))


def test_a_missing_tpu_stops_the_notebook():
    notebook = read("reproduce_the_paper")
    with pytest.raises(CellExecutionError):
        execute(notebook, BUDGET="smoke")
    assert "That is no tpu" in shown(notebook)
    assert not any(Path("snapjax-paper").iterdir())


@pytest.mark.parametrize("name", BOTH)
@pytest.mark.parametrize("source", ["", "https://example.org/snapjax.git", "git+https://example.org/snapjax.git"])
def test_it_installs_from_git_or_an_upload_and_never_by_name(name, source, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "snapjax", None)
    commands, wheel = [], "snapjax-0.1.0-py3-none-any.whl"
    colab = {"ON_COLAB": True, "files": SimpleNamespace(upload=lambda: {wheel: b""}), "Path": Path}
    given = {"SOURCE": source, "DEVICE": "tpu", "python": lambda *words: commands.append(words)}
    exec(tagged(read(name), "install").source, colab | given)
    [(*_, package, jax)] = commands
    assert package.split(" @ ")[1] == ("git+https://example.org/snapjax.git" if source else (tmp_path / wheel).as_uri())
    assert jax == "jax[tpu]"
