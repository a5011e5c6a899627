"""Patches of examples, packed into batches of one shape."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import jax
import numpy as np
from jaxtyping import Int

from snapjax.pretrained.examples import Example, RealScan, Views, balanced_row, make_example
from snapjax.pretrained.inputs import Graph
from snapjax.simulation.dice import Dice

CAPACITY = (18432, 8192, 2816, 896, 288)
"""Rows at each level of a batch."""
SHARES = (0.33, 0.5, 1.0)
"""How much of the room that is left each patch may take."""


@dataclass
class Batches:
    """A function from a step's number to its batch. New examples keep coming, and old ones drop out."""

    real: Sequence[RealScan]
    rows: int = 1
    """Packed graphs in a batch, which the devices share."""
    seed: int = 0
    first: int = 100
    most: int = 600
    """Examples in memory at the start and at most, about 10 MB each."""
    rows_per_example: int = 7
    _made: dict[int, Views] = field(default_factory=dict, init=False)

    def __call__(self, step: int) -> Example:
        dice, end = Dice(self.seed << 32 | step), self.first + step * self.rows // self.rows_per_example
        while self._made and min(self._made) < end - self.most:
            del self._made[min(self._made)]
        numbers = range(max(0, end - self.most), end)
        rows = [pack([self.example(dice.choice(numbers)) for _ in range(2)], dice) for _ in range(self.rows)]
        return jax.tree.map(lambda *parts: np.concatenate(parts), *rows)

    def example(self, number: int) -> Views:
        if number not in self._made:
            self._made[number] = make_example(self.seed << 32 | number, self.real)
        return self._made[number]


def pack(scans: Sequence[Views], dice: Dice) -> Example:
    """One place in both views of a scan, and a place in a second scan, side by side as one graph in a batch of one.

    An anchor whose twin is not among them is its own twin.
    """
    (one, other), lone = scans[0], dice.choice(scans[1])
    middle = balanced_row(one.labels, dice)
    places = (one, middle), (other, one.twins[middle]), (lone, balanced_row(lone.labels, dice))
    used, patches, rows = np.zeros(len(CAPACITY) + 1, np.int32), [], []
    for (example, anchor), share in zip(places, SHARES, strict=True):
        cut, numbers = patch(example, anchor, share * (np.array(CAPACITY) - 1 - used[:-1]), dice)
        moved = [
            graph._replace(neighbours=graph.neighbours + first, parents=graph.parents + first_above)
            for graph, (first, first_above) in zip(cut.levels, pairwise(used), strict=True)
        ]
        patches.append(cut._replace(levels=moved))
        rows.append(np.where(numbers < 0, -1, numbers + used[0]))
        used[:-1] += [len(graph.parents) for graph in moved]
    levels, labels, _ = jax.tree.map(lambda *parts: np.concatenate(parts), *patches)
    padded = [graph.padded(*each) for graph, each in zip(levels, pairwise([*CAPACITY, 1]), strict=True)]
    found, twins = np.concatenate([rows[1][patches[0].twins], rows[0][patches[1].twins]]), np.arange(CAPACITY[0])
    twins[np.flatnonzero(found >= 0)] = found[found >= 0]
    return Example(padded, np.pad(labels, (0, CAPACITY[0] - len(labels)))[None], twins.astype(np.int32)[None])


def patch(example: Example, anchor: int, room: np.ndarray, dice: Dice) -> tuple[Example, Int[np.ndarray, " anchors"]]:
    """As many of the widest voxels round the anchor as fit the `room` at every level, with all below them.

    Also gives each of the example's anchors its row in the patch, or -1.
    """
    levels = example.levels
    tops = [np.arange(len(levels[-1].parents))]
    for graph in levels[-2::-1]:
        tops.insert(0, tops[0][graph.parents])
    plan = levels[-1].positions[:, :2]
    gaps = ((plan - plan[tops[0][anchor]]) ** 2).sum(axis=1)
    order = np.argsort(gaps)
    needed = np.stack([np.bincount(top, minlength=len(plan))[order].cumsum() for top in tops], axis=1)
    chosen = np.zeros(len(plan), bool)
    chosen[order[(needed <= room).all(axis=1)]] = True
    kept = [chosen[top] for top in tops]
    numbers = [np.where(keep, keep.cumsum(dtype=np.int32) - 1, -1) for keep in kept] + [np.zeros(1, np.int32)]
    heading = dice.heading()
    cos, sin = np.cos(heading), np.sin(heading)
    turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]], np.float32)
    cut = []
    for graph, keep, (number, number_above) in zip(levels, kept, pairwise(numbers), strict=True):
        rows = np.flatnonzero(keep)
        inputs, positions, neighbours, parents = (array.take(rows, axis=0) for array in graph)
        neighbours = number.take(neighbours)
        # An edge that leaves the patch turns back on itself.
        neighbours = np.where(neighbours < 0, number[rows, None], neighbours)
        cut.append(Graph(inputs, (positions - positions[:1]) @ turn, neighbours, number_above[parents]))
    return Example(cut, example.labels[kept[0]], example.twins[kept[0]]), numbers[0]
