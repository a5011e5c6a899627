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
