"""What a file's fields mean, whatever the program that wrote it called them."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from snapjax.errors import SnapjaxError

Table = dict[str, np.ndarray]
"""A run of a file's rows: one column for each field, under the file's own names."""

AXES = ("x", "y", "z")
HEIGHT = "HeightAboveGround"

# In order of preference: a file with both `z` and `height` has its position in `z`.
_SPELLINGS = {
    "x": ("x", "easting", "east", "longitude", "lon", "long", "lng", "xcoord", "pointx", "rechtswert", "e"),
    "y": ("y", "northing", "north", "latitude", "lat", "ycoord", "pointy", "hochwert", "n"),
    "z": ("z", "elevation", "elev", "altitude", "alt", "height", "zcoord", "pointz", "hohe", "h"),
    "intensity": ("intensity", "reflectance", "remission", "i"),
    "return_number": ("returnnumber",),
    "number_of_returns": ("numberofreturns",),
    "red": ("red", "r", "diffusered"),
    "green": ("green", "g", "diffusegreen"),
    "blue": ("blue", "b", "diffuseblue"),
    "class": (
        "class", "classification", "classname", "classcode", "classid", "label", "labels", "labelid",
        "classe", "klasse",
    ),
    "confidence": ("classconfidence", "confidence"),
    "height_above_ground": ("heightaboveground",),
    "withheld": ("withheld",),
}  # fmt: skip

BRACKETS = re.compile(r"\s*[(\[]([^)\]]*)[)\]]")
"""A remark after a name, as in `X (m)`."""


def plain(name: str) -> str:
    """A field's name without case, accents, punctuation, a unit in brackets or CloudCompare's `scalar_`."""
    letters = unicodedata.normalize("NFKD", BRACKETS.sub("", name)).casefold()
    return re.sub(r"[\W_]", "", letters).removeprefix("scalar")


def find_roles(names: Iterable[str]) -> dict[str, str]:
    """The field that plays each role (`x`, `intensity`, `class` ...), for the roles that some field plays."""
    fields = {plain(name): name for name in reversed(list(names))}
    roles = {
        role: next(fields[spelling] for spelling in spellings if spelling in fields)
        for role, spellings in _SPELLINGS.items()
        if any(spelling in fields for spelling in spellings)
    }
    if not {"red", "green", "blue"} <= roles.keys():  # a lone `r` is as likely a range
        roles = {role: name for role, name in roles.items() if role not in ("red", "green", "blue")}
    return roles


def has_las_meaning(class_field: str) -> bool:
    """Whether 0 and 1 mean unlabelled in this field, and 7 and 18 noise. CloudCompare keeps the name on export."""
    return plain(class_field) == "classification"


def confidence_name(others: Iterable[str]) -> str:
    """What to call a new field for the confidence, so that it stands apart from the sensor's own."""
    return "class_confidence" if "confidence" in map(plain, others) else "confidence"


def unique_names(names: Iterable[str]) -> list[str]:
    """The names, with a blank one named by its place and a repeated one numbered."""
    seen: dict[str, None] = {}
    for place, name in enumerate(names, 1):
        name = name or f"column{place}"
        while name in seen:
            name = f"{name}_{place}"
        seen[name] = None
    return list(seen)


def parse_columns(path: Path, columns: str, width: int | None) -> list[str]:
    """The names in `--columns`, where `-` leaves a column out."""
    names = [name.strip() for name in columns.split("," if "," in columns else None)]
    names = ["-" if name in ("", "_") else name for name in names]
    named = [plain(name) for name in names if name != "-"]
    if not set(AXES) <= find_roles(names).keys() or len(set(named)) < len(named) or width not in (None, len(names)):
        raise SnapjaxError(
            f"{path}: --columns must give each of the file's {width} columns a name of its own, with x, y and z "
            f"among them ('-' leaves one out), but it is '{columns}'"
        )
    return names


def flatten(records: np.ndarray) -> Table:
    """A structured array's fields in native byte order, with a column for each element of an array field."""
    table = {}
    for name in records.dtype.names or ():
        values = records[name].astype(records.dtype[name].base.newbyteorder("="), copy=False)
        if values.ndim == 1:
            table[name] = values
        else:
            table |= {f"{name}_{index}": values[:, index] for index in range(values.shape[1])}
    return table
