import json
import shutil

import pytest
from PIL import Image

from experiments import click_to_colours, entry, picture


def test_the_picture_is_of_a_real_result(tmp_path):
    entry.main(picture.picture, ["--budget", "smoke", "--out", str(tmp_path)])
    assert 50 < json.loads((tmp_path / "results.json").read_text())["miou"] < 100
    assert Image.open(tmp_path / "aerial-dense.png").width > 1000


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_a_click_is_timed_through_each_stage(tmp_path, monkeypatch, process_env):
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", process_env["JAX_COMPILATION_CACHE_DIR"])
    entry.main(click_to_colours.click_to_colours, ["--budget", "smoke", "--out", str(tmp_path)])
    median = json.loads((tmp_path / "results.json").read_text())["median"]
    assert len(median) == 4
    assert all(0 < listed <= painted <= drawn for listed, painted, drawn, _ in median.values())
