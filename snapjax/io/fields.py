"""What a file's fields mean, whatever the program that wrote it called them."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from snapjax.errors import SnapjaxError

Table = dict[str, np.ndarray]
"""A run of a file's rows: one column for each field, under the file's own names."""

AXES, COLOURS = ("x", "y", "z"), ("red", "green", "blue")
HEIGHT = "HeightAboveGround"  # PDAL's name

# In order of preference: a file with both `z` and `height` has its position in `z`.
_SPELLINGS = {
    "x": "x easting east longitude lon long lng xcoord pointx rechtswert e",
    "y": "y northing north latitude lat ycoord pointy hochwert n",
    "z": "z elevation elev altitude alt height zcoord pointz hohe h",
    "intensity": "intensity reflectance remission i", "nir": "nir infrared nearinfrared",
    "return_number": "returnnumber", "number_of_returns": "numberofreturns",
    "red": "red r diffusered", "green": "green g diffusegreen", "blue": "blue b diffuseblue",
    "class": "class classification classname classcode classid label labels labelid classe klasse",
    "confidence": "classconfidence confidence", "withheld": "withheld",
}  # fmt: skip

BRACKETS = re.compile(r"\s*[(\[]([^)\]]*)[)\]]")  # a remark after a name, as in `X (m)`


def plain(name: str) -> str:
    """A field's name without case, accents, punctuation, a unit in brackets or CloudCompare's `scalar_`."""
    letters = unicodedata.normalize("NFKD", BRACKETS.sub("", name)).casefold()
    return re.sub(r"[\W_]", "", letters).removeprefix("scalar")


def find_roles(names: Iterable[str]) -> dict[str, str]:
    """The field that plays each role (`x`, `intensity`, `class` ...), for the roles that some field plays."""
    fields = {plain(name): name for name in reversed(list(names))}
    roles = {role: fields[word] for role, words in _SPELLINGS.items() for word in words.split()[::-1] if word in fields}
    # A lone `r` is as likely a range.
    return {role: name for role, name in roles.items() if role not in COLOURS or {*COLOURS} <= roles.keys()}


def has_las_meaning(class_field: str) -> bool:
    """Whether 0 and 1 mean unlabelled in this field, and 7 and 18 noise. CloudCompare keeps the name on export."""
    return plain(class_field) == "classification"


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


def columns_of(name: str, values: np.ndarray) -> Table:
    """A field in native byte order, with a column for each element if it is an array."""
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    return {name: values} if values.ndim == 1 else {f"{name}_{index}": column for index, column in enumerate(values.T)}


def flatten(records: np.ndarray) -> Table:
    return dict(item for name in records.dtype.names or () for item in columns_of(name, records[name]).items())
