"""What the settings of every preset must satisfy."""

from dataclasses import field, fields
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


def setting(default: Any, text: str, least: int = 0) -> Any:
    """A field of a preset, with its help and, for a count, its lowest value."""
    return field(default=default, metadata={"help": text, "least": least})


def check_settings(settings: Any) -> None:
    """Raise for a wrong type or a count out of range. NumPy's numbers become Python's, which JSON can hold."""
    for each in fields(settings):
        name, value = each.name, getattr(settings, each.name)
        kind: type = type(each.default)
        accepted, wanted = _KINDS[kind]
        if not isinstance(value, accepted):
            raise SnapjaxError(f"{name} must be {wanted}, not {value!r}")
        object.__setattr__(settings, name, value := kind(value))
        if kind is int and value < (least := each.metadata.get("least", 0)):
            raise SnapjaxError(f"{name} must be at least {least}, not {value}")
        if kind is int and value > _MOST:
            raise SnapjaxError(f"{name} must be at most {_MOST:,}, not {value:,}")
