"""Which devices a run uses. JAX is imported on first use, so that work on the host can start before it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from snapjax.errors import SnapjaxError


def use_cpu_alone() -> None:
    """Start no other back end in this process. It has no effect once JAX has computed anything."""
    import jax

    jax.config.update("jax_platforms", "cpu")
    # JAX imports every plugin all the same, and prints the traceback of a broken one.
    logging.getLogger("jax._src.xla_bridge").addFilter(lambda record: "plugin configuration" not in str(record.msg))


@contextmanager
def use_device(kind: str) -> Iterator[None]:
    """Run the enclosed work on "cpu", "gpu" or "tpu" devices."""
    import jax

    platform()  # a back end that fails to start is another fault than an absent device
    try:
        first = jax.local_devices(backend=kind)[0]
    except RuntimeError:
        raise SnapjaxError(
            f"No {kind} device is present: JAX sees only {describe_devices()}. "
            'A GPU needs `pip install "jax[cuda12]"` and a TPU `pip install "jax[tpu]"`.'
        ) from None
    with jax.default_device(first):
        yield


def platform() -> str:
    """The kind of device in use: "cpu", "gpu" or "tpu"."""
    import jax

    chosen = jax.config.jax_default_device  # type: ignore[attr-defined]
    try:
        return getattr(chosen, "platform", chosen) or jax.default_backend()
    except RuntimeError as error:
        raise SnapjaxError(
            f"JAX cannot start: {error} To do without that device, pass --device cpu or set JAX_PLATFORMS=cpu"
        ) from None


def describe_devices() -> str:
    """The devices in use, such as "cpu" or "8 x TPU v5 (tpu) on 2 hosts"."""
    import jax

    devices = jax.devices(platform())
    name = "cpu" if platform() == "cpu" else f"{devices[0].device_kind} ({platform()})"
    count = f"{len(devices)} x " if len(devices) > 1 else ""
    hosts = f" on {jax.process_count()} hosts" if jax.process_count() > 1 else ""
    return count + name + hosts
