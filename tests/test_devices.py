import subprocess
import sys

import jax
import jax.numpy as jnp
import pytest

from snapjax.devices import describe_devices, platform, use_device
from snapjax.errors import SnapjaxError


def test_work_runs_on_the_chosen_device():
    with use_device("cpu"):
        assert platform() == "cpu"
        assert describe_devices() == "cpu"
        assert jnp.zeros(1).device.platform == "cpu"


def test_without_a_choice_the_best_device_is_used():
    assert platform() == jax.default_backend()


@pytest.mark.parametrize("kind", ["gpu", "tpu"])
def test_an_absent_device_is_an_error(kind):
    if jax.default_backend() == kind:
        pytest.skip(f"a {kind} is present")
    with pytest.raises(SnapjaxError, match=f"No {kind} device is present: JAX sees only"), use_device(kind):
        pass


BROKEN_PLUGIN = """
import os
from jax.extend.backend import register_backend_factory

def start():
    print("started with", os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"])
    raise RuntimeError("the driver is too old")

def initialize():
    register_backend_factory("broken", start, priority=500, fail_quietly=False)
    raise RuntimeError("a library is missing")
"""


def test_the_cpu_works_beside_a_broken_plugin_and_no_back_end_preallocates(tmp_path, process_env):
    (tmp_path / "jax_plugins").mkdir()
    (tmp_path / "jax_plugins" / "broken.py").write_text(BROKEN_PLUGIN)
    env = {name: value for name, value in process_env.items() if not name.startswith(("XLA_PYTHON", "JAX_PLATFORMS"))}

    def run(device):
        words = sys.executable, "-m", "snapjax", "classify", "absent.laz", "--out", "out.laz", "--device", device
        return subprocess.run(words, env=env, cwd=tmp_path, capture_output=True, text=True)

    on_cpu, on_gpu = run("cpu"), run("gpu")
    assert (on_cpu.stdout, on_cpu.stderr) == ("", "snapjax: absent.laz: no such file or folder\n")
    assert on_gpu.stdout == "started with false\n"
    assert all(words in on_gpu.stderr.splitlines()[-1] for words in ("the driver is too old", "--device cpu"))
