"""What the settings of every preset must satisfy."""

from collections.abc import Mapping
from dataclasses import fields
from numbers import Integral, Real
from typing import Any

from snapjax.errors import SnapjaxError

_KINDS: dict[type, tuple[type, str]] = {
    bool: (bool, "True or False"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
}
_MOST = 2**32 - 1
"""The largest seed that scikit-learn takes, and beyond any count that could be run."""


def check_settings(settings: Any, least: Mapping[str, int]) -> None:
    """Raise for a wrong type or a count out of range. NumPy's numbers become Python's, which JSON can hold."""
    for setting in fields(settings):
        name, value = setting.name, getattr(settings, setting.name)
        kind: type = type(setting.default)
        accepted, wanted = _KINDS[kind]
        if not isinstance(value, accepted):
            raise SnapjaxError(f"{name} must be {wanted}, not {value!r}")
        object.__setattr__(settings, name, value := kind(value))
        if name in least and value < least[name]:
            raise SnapjaxError(f"{name} must be at least {least[name]}, not {value}")
        if kind is int and value > _MOST:
            raise SnapjaxError(f"{name} must be at most {_MOST:,}, not {value:,}")
