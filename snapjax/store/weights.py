"""Pretrained weights as one file of plain arrays."""

import json
import zipfile
import zlib
from functools import cache
from pathlib import Path

import numpy as np

from snapjax import pretrained
from snapjax.errors import SnapjaxError
from snapjax.io import atomic_write, reading
from snapjax.pretrained import inputs
from snapjax.pretrained.network import Network

SHIPPED = Path(pretrained.__file__).with_name("weights.npz")

Weights = Network | str | Path | None
"""A file that `python -m experiments.pretrain` wrote, or None for the shipped weights."""


def save_network(network: Network, path: Path) -> None:
    with atomic_write(path) as file:
        np.savez_compressed(file, allow_pickle=False, description=json.dumps(network.description), **network.arrays)


def load_network(weights: Weights = None) -> Network:
    if isinstance(weights, Network):
        return weights
    return _shipped() if weights is None else _read(Path(weights))


@cache
def _shipped() -> Network:
    return _read(SHIPPED)


def _read(path: Path) -> Network:
    with reading(path), path.open("rb") as file:
        try:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
            description = json.loads(arrays.pop("description").item())
            version = description["inputs"]
        except (KeyError, TypeError, ValueError, EOFError, zipfile.BadZipFile, zlib.error):
            raise SnapjaxError(f"{path}: is damaged, or is not a file of weights from `experiments.pretrain`") from None
    if version > inputs.VERSION:
        raise SnapjaxError(f"{path}: was trained by a newer snapjax. Upgrade snapjax")
    return Network(description, arrays)
