"""Oakland 3-D (Munoz, Bagnell, Vandapel and Hebert, 2009): 17 mobile scans of a campus, in the paper's five classes."""

import re
from pathlib import Path

import numpy as np
import tensorflow_datasets as tfds

from snapjax.datasets.builder import Benchmark, Examples, LocalInfo, array_feature
from snapjax.datasets.labelled import LabelledScan
from snapjax.datasets.sources import Member, find, members, parsing
from snapjax.points import Points

ADDRESS = "https://www.cs.cmu.edu/~vmr/datasets/oakland_3d/cvpr09/data"
ARCHIVES = ("training.zip", "validation.zip", "testing.zip")
SCANS = "*part[0-9]_[a-z][a-z]*.xyz_label_conf"
NAMES = {1004: "scatter_misc", 1100: "default_wire", 1103: "utility_pole", 1200: "load_bearing", 1400: "facade"}
FINE_LABELS = {
    1004: (1300, 1306),
    1100: (1101, 1102),
    1103: (1110, 1302, 1303),
    1200: (1202, 1203, 1206, 1301),
    1400: (1401, 1412),
}
"""The raw files' labels that count as each class, beside its own. A reconstruction, not the authors' table."""
HELD_OUT = {"part3_an": "train", "part3_am": "validation"}
"""The usual point-wise split, which tests on all the other scans."""


def load_oakland(folder: str | Path | None = None) -> dict[str, LabelledScan]:
    """The scans by name, from "part2_ac" on. Points outside the five classes have class 0."""
    records = (record for split in Oakland(folder).records().values() for record in split)
    scans = {record["name"].decode(): LabelledScan(Points(record["xyz"]), record["label"], NAMES) for record in records}
    return dict(sorted(scans.items()))


class Oakland(Benchmark):
    """One record a scan, from the raw or the five-class `.xyz_label_conf` files, zipped or not."""

    def _info(self) -> tfds.core.DatasetInfo:
        features = {
            "name": tfds.features.Text(),
            "xyz": array_feature(np.float64, 3),
            "label": array_feature(np.int32),
            "stored_label": array_feature(np.int32),
        }
        return LocalInfo(builder=self, description=__doc__, features=tfds.features.FeaturesDict(features))

    def links(self) -> list[tuple[str, ...]]:
        return [(f"{ADDRESS}/{name}",) for name in ARCHIVES]

    def _files(self) -> list[Path]:
        return [path for path in find(self.folder, SCANS, "*[Oo]akland*.zip", *ARCHIVES) if members([path], SCANS)]

    def _splits(self, files: list[Path]) -> dict[str, Examples]:
        splits: dict[str, dict[str, Member]] = {}
        for member in members(files, SCANS):
            name = re.findall(r"part\d_[a-z]{2}", member.name)[0]
            # An archive often lies beside what was unpacked from it.
            splits.setdefault(HELD_OUT.get(name, "test"), {}).setdefault(name, member)
        return {split: self._generate_examples(scans) for split, scans in splits.items()}

    def _generate_examples(self, scans: dict[str, Member]) -> Examples:
        for name, member in scans.items():
            with parsing(member), member.open("rb") as file:
                rows = np.loadtxt(file, usecols=range(4), ndmin=2)
            stored = rows[:, 3].astype(np.int32)
            label = np.zeros_like(stored)
            for code, fine in FINE_LABELS.items():
                label[np.isin(stored, (code, *fine))] = code
            yield name, {"name": name, "xyz": rows[:, :3], "label": label, "stored_label": stored}
