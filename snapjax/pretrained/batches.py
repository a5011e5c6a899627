"""Patches of examples, packed into batches of one shape."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import jax
import numpy as np

from snapjax.pretrained.examples import Example, RealScan, balanced_row, make_example
from snapjax.pretrained.inputs import Graph
from snapjax.simulation.dice import Dice

CAPACITY = (18432, 8192, 2816, 896, 288)
"""Rows at each level of a batch."""
SHARES = (0.45, 0.55, 1.0)
"""How much of the room that is left each patch may take."""


@dataclass
class Batches:
    """A function from a step's number to its batch. New examples keep coming, and old ones drop out."""

    real: Sequence[RealScan]
    rows: int = 1
    """Packed graphs in a batch: one for each device."""
    seed: int = 0
    first: int = 100
    most: int = 1200
    """Examples in memory at the start and at most, about 5 MB each."""
    steps_per_example: int = 7
    _made: OrderedDict[int, Example] = field(default_factory=OrderedDict)

    def __call__(self, step: int) -> Example:
        dice, end = Dice(self.seed << 32 | step), self.first + step * self.rows // self.steps_per_example
        while self._made and min(self._made) < end - self.most:
            del self._made[min(self._made)]
        numbers = range(max(0, end - self.most), end)
        rows = [pack([self.example(dice.choice(numbers)) for _ in SHARES], dice) for _ in range(self.rows)]
        return jax.tree.map(lambda *parts: np.concatenate(parts), *rows)

    def example(self, number: int) -> Example:
        if number not in self._made:
            self._made[number] = make_example(self.seed << 32 | number, self.real)
        return self._made[number]


def pack(examples: Sequence[Example], dice: Dice) -> Example:
    """A patch of each example, side by side as one graph, as a batch of one."""
    used, patches = np.zeros(len(CAPACITY) + 1, np.int32), []
    for example, share in zip(examples, SHARES, strict=True):
        levels, labels = patch(example, share * (np.array(CAPACITY) - 1 - used[:-1]), dice)
        moved = [
            graph._replace(neighbours=graph.neighbours + first, parents=graph.parents + first_above)
            for graph, (first, first_above) in zip(levels, pairwise(used), strict=True)
        ]
        patches.append(Example(moved, labels))
        used[:-1] += [len(graph.parents) for graph in levels]
    levels, labels = jax.tree.map(lambda *parts: np.concatenate(parts), *patches)
    padded = [graph.padded(*rows) for graph, rows in zip(levels, pairwise([*CAPACITY, 1]), strict=True)]
    return Example(padded, np.pad(labels, (0, CAPACITY[0] - len(labels)))[None])


def patch(example: Example, room: np.ndarray, dice: Dice) -> Example:
    """As many of the widest voxels round a random anchor as fit the `room` at every level, with all below them."""
    levels = example.levels
    tops = [np.arange(len(levels[-1].parents))]
    for graph in levels[-2::-1]:
        tops.insert(0, tops[0][graph.parents])
    plan = levels[-1].positions[:, :2]
    gaps = ((plan - plan[tops[0][balanced_row(example.labels, dice)]]) ** 2).sum(axis=1)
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
    return Example(cut, example.labels[kept[0]])
