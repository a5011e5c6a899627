"""Semantic3D (Hackel et al., 2017): static terrestrial scans of tens of millions of points, in eight classes."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
from pyarrow import csv

from snapjax.datasets.builder import Benchmark, Examples, LocalInfo, array_feature
from snapjax.datasets.labelled import LabelledScan
from snapjax.datasets.sources import find, parsing, require
from snapjax.errors import SnapjaxError
from snapjax.points import Points

ADDRESSES = ("https://share.phys.ethz.ch/~pf/semantic3d/data", "http://semantic3d.net/data")
LABELS_ARCHIVE = "sem8_labels_training.7z"
STATIONS = ("untermaederbrunnen_station3", "bildstein_station3")
"""The paper's scenes 1 and 2."""
NAMES = {
    1: "man-made terrain",
    2: "natural terrain",
    3: "high vegetation",
    4: "low vegetation",
    5: "buildings",
    6: "hard scape",
    7: "scanning artefacts",
    8: "cars",
}
XYZ = dict.fromkeys("xyz", "float64")
SENSOR = {"intensity": "int16", "red": "uint8", "green": "uint8", "blue": "uint8"}
BLOCK_BYTES = 1 << 24


def load_semantic3d(station: str, folder: str | Path | None = None) -> LabelledScan:
    """One of `STATIONS`, in the file's order. Unlabelled points have class 0."""
    blocks = sorted(Semantic3d(folder, config=station).records()["train"], key=lambda block: block["first_row"])
    return LabelledScan.join(
        LabelledScan(Points(block["xyz"], {name: block[name] for name in SENSOR}), block["label"], NAMES)
        for block in blocks
    )


class Semantic3d(Benchmark):
    """One record a block of rows, from a station's text and labels, as `.7z` archives or unpacked."""

    BUILDER_CONFIGS = tuple(tfds.core.BuilderConfig(name=station) for station in STATIONS)

    def __init__(self, folder: str | Path | None = None, *, config: str | None = None, **options: Any) -> None:
        if config not in (None, *STATIONS):
            raise SnapjaxError(f"no Semantic3D station {config!r}: choose {' or '.join(STATIONS)}")
        self._stem = f"{config or STATIONS[0]}_xyz_intensity_rgb"
        super().__init__(folder, config=config, **options)

    def _info(self) -> tfds.core.DatasetInfo:
        features = {"first_row": np.int64, "xyz": array_feature(np.float64, 3), "label": array_feature(np.uint8)}
        features |= {name: array_feature(np.dtype(dtype).type) for name, dtype in SENSOR.items()}
        return LocalInfo(builder=self, description=__doc__, features=tfds.features.FeaturesDict(features))

    def links(self) -> list[tuple[str, ...]]:
        paths = (f"point-clouds/training1/{self._stem}.7z", LABELS_ARCHIVE)
        return [tuple(f"{address}/{path}" for address in ADDRESSES) for path in paths]

    def _files(self) -> list[Path]:
        cloud = find(self.folder, f"{self._stem}.txt") or find(self.folder, f"{self._stem}.7z")
        labels = find(self.folder, f"{self._stem}.labels") or find(self.folder, LABELS_ARCHIVE)
        if cloud and not labels:
            raise SnapjaxError(f"{cloud[0]}: has no labels. Put {self._stem}.labels or {LABELS_ARCHIVE} beside it")
        return [cloud[0], labels[0]] if cloud else []

    def _splits(self, files: list[Path]) -> dict[str, Examples]:
        return {"train": self._generate_examples(*files)}

    def _generate_examples(self, cloud: Path, labels: Path) -> Examples:
        # The text runs to gigabytes, and the system's temporary folder may be in memory.
        with tempfile.TemporaryDirectory(dir=self.data_dir_root) as scratch:
            with parsing(labels):
                blocks = _blocks(_unpacked(labels, f"{self._stem}.labels", Path(scratch)), {"label": "uint8"})
                label = np.concatenate([block["label"] for block in blocks])
            row = 0
            with parsing(cloud):
                for block in _blocks(_unpacked(cloud, f"{self._stem}.txt", Path(scratch)), XYZ | SENSOR):
                    xyz = np.column_stack([block.pop(axis) for axis in XYZ])
                    yield row, {"first_row": row, "xyz": xyz, "label": label[row : row + len(xyz)], **block}
                    row += len(xyz)
        if row != len(label):
            raise SnapjaxError(f"{cloud}: has {row:,} points, but {labels} has {len(label):,} labels for it")


def _unpacked(path: Path, name: str, scratch: Path) -> Path:
    """`path` itself, or the file called `name` taken out of it."""
    if path.suffix != ".7z":
        return path
    with require("py7zr").SevenZipFile(path) as archive:
        matches = [member for member in archive.getnames() if Path(member).name == name]
        if not matches:
            raise SnapjaxError(f"{path}: holds no {name}")
        archive.extract(scratch, matches[:1])
    return scratch / matches[0]


def _blocks(path: Path, columns: dict[str, str]) -> Iterator[dict[str, np.ndarray]]:
    options = csv.ReadOptions(column_names=list(columns), block_size=BLOCK_BYTES)
    types = csv.ConvertOptions(column_types=columns, null_values=[])
    with csv.open_csv(path, options, csv.ParseOptions(delimiter=" "), types) as reader:
        for block in reader:
            yield {name: block[name].to_numpy() for name in columns}
