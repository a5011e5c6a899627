"""Examples from the pretrained network, so that correcting one of its classes does not erase the others.

The labelling page lists the standard classes, and most of them never get a label.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from snapjax.geometry.pyramid import Pyramid
from snapjax.labelling.examples import Examples, chance
from snapjax.labelling.layers import to_points
from snapjax.labelling.standard import StandardHead

SEEDS = 40
"""For each class in a chunk, if the network is sure of twenty times as many points."""
SURE = 0.7


def with_seeds(examples: Examples, pyramid: Pyramid, listed: Collection[int]) -> Examples:
    """Add points of the `listed` classes that the network is sure of, where they have no label."""
    if not listed or examples.embedding.chances is None:
        return examples
    head = StandardHead()
    classes, confidence = to_points(
        head.votes(examples.embedding.chances), head.codes, pyramid, head.vegetation_heights
    )
    is_open = (confidence > SURE) & (pyramid.anchor_index >= 0)
    is_open[examples.rows] = False
    seeds = []
    for code in listed:
        rows = np.flatnonzero(is_open & (classes == code))
        count = min(SEEDS, len(rows) // 20)
        seeds.append(rows[np.argpartition(chance(pyramid.xyz[rows]), count)[:count]] if count else rows[:0])
    rows = np.concatenate(seeds)
    return replace(examples, rows=np.append(examples.rows, rows), codes=np.append(examples.codes, classes[rows]))
