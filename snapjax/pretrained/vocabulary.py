"""What people mean by the names of their classes, in the kinds that the network scores."""

import re
from typing import NamedTuple

from snapjax.pretrained.classes import Kinds
from snapjax.simulation.kinds import Kind


class Meaning(NamedTuple):
    surely: Kinds = frozenset()
    maybe: Kinds = frozenset()
    """What the class often takes in, where no other class is named for it."""
    is_rest: bool = False
    """It takes whatever the other classes leave."""


_PLANTS = "grass bush crown trunk"
_NAMES = {
    "ground, bare earth, bare ground, earth, land": ("road pavement soil", "grass water rail"),
    "terrain, soil, dirt, field, natural terrain": ("soil", "road pavement grass"),
    "road, road surface, roadway, street, asphalt, carriageway, parking": ("road", "pavement bridge"),
    "pavement, sidewalk, footpath, footway, path": ("pavement", "road"),
    "floor, man made terrain, paving, impervious surface": ("road pavement", "soil"),
    "water, river, lake, pond, sea, canal": ("water", ""),
    "vegetation, veg, plant, greenery, low vegetation, medium vegetation, high vegetation, low veg, medium veg, "
    "high veg": (_PLANTS, "soil"),
    "grass, lawn, crop, weed, reed": ("grass", "soil bush"),
    "bush, shrub, hedge, scrub": ("bush", "grass crown"),
    "tree, forest, wood, woodland": ("crown trunk", "bush"),
    "crown, canopy, foliage": ("crown", "bush trunk"),
    "trunk, tree trunk": ("trunk", ""),
    "building, house": ("roof facade ceiling", ""),
    "roof, rooftop": ("roof", "facade ceiling"),
    "facade, wall": ("facade", "fence roof"),
    "door, window, curtain": ("facade", "furniture"),
    "ceiling": ("ceiling", "roof"),
    "bridge, bridge deck, overpass, viaduct": ("bridge", "fence"),
    "wire, wire conductor, wire guard, conductor, cable, power line, guard wire, shield wire": ("wire", ""),
    "tower, pylon, transmission tower, mast": ("tower", "pole"),
    "pole, post, lamp, lamp post, street light, street lamp, utility pole, light pole": ("pole", "sign tower"),
    "sign, traffic sign, road sign, traffic light": ("sign", ""),
    "fence, railing, guard rail, barrier": ("fence", ""),
    "vehicle, car, truck, lorry, van, bus": ("vehicle", ""),
    "person, people, pedestrian": ("person", ""),
    "rail, railway, railroad, track": ("rail", ""),
    "furniture, table, desk, chair, sofa, couch, bed, cabinet, cupboard, wardrobe, shelf, shelves, bookcase, "
    "counter, refrigerator, fridge": ("furniture", "clutter"),
    "noise, low noise, high noise, outlier, low point": ("noise", ""),
}
_REST = (
    "other, rest, misc, clutter, object, unclassified, unassigned, unknown, background, everything else, off ground, "
    "above ground"
)
_BY_CODE = {
    1: "other", 2: "ground", 3: "vegetation", 4: "vegetation", 5: "vegetation", 6: "building", 7: "noise", 9: "water",
    10: "rail", 11: "road", 13: "wire", 14: "wire", 15: "tower", 17: "bridge", 18: "noise",
}  # fmt: skip


def _kinds(words: str) -> Kinds:
    return frozenset(Kind[word.upper()] for word in words.split())


_MEANINGS = {
    name.replace(" ", ""): Meaning(_kinds(surely), _kinds(maybe))
    for names, (surely, maybe) in _NAMES.items()
    for name in names.split(",")
} | {name.replace(" ", ""): Meaning(is_rest=True) for name in _REST.split(",")}


def meaning_of(code: int, name: str) -> Meaning:
    """By the name, or its last word as in "parked cars", or else by the ASPRS code. It is empty for an unknown one."""
    key = " ".join(re.findall(r"[^\W_]+", name.casefold()))
    if found := _look_up(key):
        return found
    if re.match(r"(not?|non)\b", key) or (key.startswith("non") and _look_up(key[3:])):
        return Meaning(is_rest=True)
    return _look_up(key.rpartition(" ")[2]) or _look_up(_BY_CODE.get(code, "")) or Meaning()


def _look_up(key: str) -> Meaning | None:
    key = key.replace(" ", "")
    forms = key, key.removesuffix("s"), key.removesuffix("es")
    return next((_MEANINGS[form] for form in forms if form in _MEANINGS), None)
