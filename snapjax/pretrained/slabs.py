"""The U-Net on a pyramid of any size, in slabs of fixed shapes.

Each layer runs on a few thousand voxels at a time, with the neighbours that they need. So memory stays small, and
every scan shares the same compiled programs. An accelerator runs the whole pyramid at once, and keeps it to itself.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Float32, Int

from snapjax.devices import platform
from snapjax.geometry.batches import padded_size
from snapjax.geometry.pyramid import Level
from snapjax.nn.unet import Block, Handing, Reader, Readout, UNet
from snapjax.pretrained.inputs import Graph
from snapjax.pretrained.network import Network

ROWS = (16384, 8192, 4096, 2048, 1024)
"""Of a slab at each level."""

Rows = Float32[np.ndarray, "voxels width"]


class Slab(NamedTuple):
    own: slice
    rows: Int[np.ndarray, " rows"]
    """The own voxels, then their other neighbours, then padding."""
    positions: Float32[np.ndarray, "1 rows 3"]
    neighbours: Int[np.ndarray, "1 rows k"]


def run_network(
    network: Network, graphs: Sequence[Graph], levels: Sequence[Level]
) -> tuple[Float[np.ndarray, "anchors features"], Float32[np.ndarray, "anchors kinds"]]:
    """What `UNet` gives on the whole pyramid: the features, in half precision, and the probability of each kind."""
    unet = network.unet()
    variables = network.variables()
    if platform() != "cpu":
        rows = [padded_size(len(graph.parents)) for graph in graphs]
        padded = [graph.padded(*each) for graph, *each in zip(graphs, rows, [*rows[1:], 1], strict=True)]
        features, chances = jax.device_get(run_whole(unet, variables, padded))
        return features[0, : len(graphs[0].parents)], chances[0, : len(graphs[0].parents)]
    params = jax.device_put(variables["params"])
    slabs = [list(_slabs(graph, rows)) for graph, rows in zip(graphs, ROWS, strict=True)]
    hidden: list[Rows] = []
    for level, (graph, width, depth) in enumerate(zip(graphs, unet.widths, unet.depths, strict=True)):
        down, below = params[f"down_{level}"], [levels[level].cells.mean(hidden[-1])] if level else []
        (x,) = _by_rows(_apply, (Reader(width), down["reader"]), ROWS[level], graph.inputs, *below)
        for block in range(depth):
            x = _block(down[f"Block_{block}"], x, slabs[level])
        hidden.append(x)
    x = hidden.pop()
    for level in reversed(range(len(hidden))):
        up = params[f"up_{level}"]
        (handed,) = _by_rows(_apply, (Handing(unet.widths[level]), up["handing"]), ROWS[level + 1], x)
        x = hidden.pop()
        for slab in slabs[level]:
            x[slab.own] += handed.take(graphs[level].parents[slab.own], axis=0)
        x = _block(up["Block_0"], x, slabs[level])
    readout = Readout(unet.features, unet.classes), params["readout"], variables["centre"], variables["scale"]
    features, chances = _by_rows(_read_out, readout, ROWS[0], x)
    return features, chances


@jax.jit(static_argnums=0)
def run_whole(unet: UNet, variables: dict[str, Any], graphs: Sequence[Graph]) -> tuple[Any, Any]:
    ((features, scores),) = _apply(unet, variables["params"], graphs)
    return _finished(features, scores, variables["centre"], variables["scale"])


def _slabs(graph: Graph, rows: int) -> Iterator[Slab]:
    """Voxels stand in the order of their x, so a run of them has few neighbours outside it."""
    start, size, count = 0, rows, len(graph.parents)
    number = np.empty(count, np.int32)
    while start < count:
        own = slice(start, min(start + size, count))
        edges = np.ascontiguousarray(graph.neighbours[own])
        halo = np.unique(edges[(edges < own.start) | (edges >= own.stop)])
        used = len(edges) + len(halo)
        size = max(1, min(rows, int(0.96 * len(edges) * rows / used)))
        if used <= rows:
            members = np.concatenate([np.arange(own.start, own.stop), halo, np.full(rows - used, start)])
            number[members[:used]] = np.arange(used)
            neighbours = np.zeros((1, rows, edges.shape[1]), np.uint16)
            neighbours[0, : len(edges)] = number.take(edges)
            yield Slab(own, members, graph.positions.take(members, axis=0)[None] - graph.positions[start], neighbours)
            start = own.stop


def _block(params: Any, x: Rows, slabs: Sequence[Slab]) -> Rows:
    calls = (
        (slab.own, _apply(Block(), params, x.take(slab.rows, axis=0)[None], slab.neighbours, slab.positions))
        for slab in slabs
    )
    return _collect(calls, len(x))[0]


def _by_rows(program: Callable[..., tuple], shared: tuple, rows: int, *tables: np.ndarray) -> list[np.ndarray]:
    def batch(table: np.ndarray, start: int) -> np.ndarray:
        part = table[start : start + rows]
        return (part if len(part) == rows else np.pad(part, ((0, rows - len(part)), (0, 0))))[None]

    count = len(tables[0])
    spans = (slice(start, min(start + rows, count)) for start in range(0, count, rows))
    return _collect(
        ((span, program(*shared, *(batch(table, span.start) for table in tables))) for span in spans), count
    )


def _collect(calls: Iterable[tuple[slice, tuple[jax.Array, ...]]], count: int) -> list[np.ndarray]:
    """Each result's first rows, in their place. The device works on some slabs while the host gathers the next."""
    running: deque[tuple[slice, tuple[jax.Array, ...]]] = deque()
    tables: list[np.ndarray] = []

    def take_oldest() -> None:
        own, results = running.popleft()
        tables[:] = tables or [np.empty((count, result.shape[-1]), result.dtype) for result in results]
        for table, result in zip(tables, results, strict=True):
            table[own] = np.asarray(result)[0, : own.stop - own.start]

    for call in calls:
        running.append(call)
        if len(running) > 2:
            take_oldest()
    while running:
        take_oldest()
    return tables


@jax.jit(static_argnums=0)
def _apply(module: nn.Module, params: Any, *inputs: jax.Array) -> tuple[Any]:
    return (module.apply({"params": params}, *inputs),)


@jax.jit(static_argnums=0)
def _read_out(readout: Readout, params: Any, centre: jax.Array, scale: jax.Array, x: jax.Array) -> tuple[Any, Any]:
    ((features, scores),) = _apply(readout, params, x)
    return _finished(features, scores, centre, scale)


def _finished(features: jax.Array, scores: jax.Array, centre: jax.Array, scale: jax.Array) -> tuple[Any, Any]:
    return ((features - centre) / scale).astype(jnp.float16), jax.nn.softmax(scores)
