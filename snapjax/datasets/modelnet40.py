"""ModelNet40 (Wu et al., 2015): CAD models of 40 kinds of object, as points with Z up in the unit sphere."""

import io
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tensorflow_datasets as tfds
from jaxtyping import Bool, Float, Float32, Int

from snapjax.datasets.builder import Benchmark, Examples, LocalInfo, array_feature
from snapjax.datasets.sources import Member, find, members, parsing, require

MIRRORS = (
    "https://shapenet.cs.stanford.edu/media/modelnet40_ply_hdf5_2048.zip",
    "https://huggingface.co/datasets/Msun/modelnet40/resolve/main/modelnet40_ply_hdf5_2048.zip",
)
# fmt: off
TRAINING_SHAPES = {
    "airplane": 626, "bathtub": 106, "bed": 515, "bench": 173, "bookshelf": 572, "bottle": 335, "bowl": 64,
    "car": 197, "chair": 889, "cone": 167, "cup": 79, "curtain": 138, "desk": 200, "door": 109, "dresser": 200,
    "flower_pot": 149, "glass_box": 171, "guitar": 155, "keyboard": 145, "lamp": 124, "laptop": 149, "mantel": 284,
    "monitor": 465, "night_stand": 200, "person": 88, "piano": 231, "plant": 240, "radio": 104, "range_hood": 115,
    "sink": 128, "sofa": 680, "stairs": 124, "stool": 90, "table": 392, "tent": 163, "toilet": 344, "tv_stand": 267,
    "vase": 475, "wardrobe": 87, "xbox": 103,
}
"""A class's meshes are numbered from 1, and those past this number are for testing."""
# fmt: on
NAMES = tuple(TRAINING_SHAPES)
POINTS = 1024
MESHES = "*_[0-9][0-9][0-9][0-9].off"

Clouds = Iterator[tuple[Float[np.ndarray, "points 3"], int]]


@dataclass(frozen=True)
class Shapes:
    points: Float32[np.ndarray, "shapes points 3"]
    labels: Int[np.ndarray, " shapes"]
    """Indices into `names`."""
    is_train: Bool[np.ndarray, " shapes"]
    names: tuple[str, ...] = NAMES


def load_modelnet40(folder: str | Path | None = None) -> Shapes:
    """The training shapes and then the test shapes, each in the files' order."""
    splits = Modelnet40(folder).records()
    train, test = (sorted(splits.get(name, []), key=lambda shape: shape["id"]) for name in ("train", "test"))
    shapes = train + test
    labels = np.array([shape["label"] for shape in shapes])
    return Shapes(np.stack([shape["points"] for shape in shapes]), labels, np.arange(len(shapes)) < len(train))


class Modelnet40(Benchmark):
    """One record a shape, from the first found of: the HDF5 release, `aligned_1024.npz`, and OFF meshes."""

    def _info(self) -> tfds.core.DatasetInfo:
        label = tfds.features.ClassLabel(names=NAMES)
        features = tfds.features.FeaturesDict({"id": np.int64, "points": array_feature(np.float32, 3), "label": label})
        return LocalInfo(builder=self, description=__doc__, features=features)

    def links(self) -> list[tuple[str, ...]]:
        return [MIRRORS]

    def _files(self) -> list[Path]:
        return (
            find(self.folder, "modelnet40_ply_hdf5_2048.zip")[:1]
            or find(self.folder, "ply_data_train*.h5", "ply_data_test*.h5")
            or find(self.folder, "aligned_1024.npz")[:1]
            or find(self.folder, "[Mm]odel[Nn]et40.zip")[:1]
            or [path for path in find(self.folder, MESHES) if _kind(path) in NAMES]
        )

    def _splits(self, files: list[Path]) -> dict[str, Examples]:
        meshes = members(files, MESHES)
        clouds = {}
        for split in ("train", "test"):
            if files[0].suffix == ".npz":
                clouds[split] = _from_npz(files[0], split)
            elif tables := members(files, f"ply_data_{split}*.h5"):
                clouds[split] = _from_hdf5(tables)
            elif chosen := [mesh for mesh in meshes if _split_of(mesh) == split]:
                clouds[split] = _from_meshes(chosen)
        return {split: self._generate_examples(each) for split, each in clouds.items()}

    def _generate_examples(self, clouds: Clouds) -> Examples:
        for index, (points, label) in enumerate(clouds):
            yield index, {"id": index, "points": points[:POINTS].astype(np.float32), "label": int(label)}


def _from_npz(path: Path, split: str) -> Clouds:
    with parsing(path), np.load(path) as arrays:
        chosen = arrays["is_train"] == (split == "train")
        labels = [NAMES.index(name) for name in arrays["class_names"][arrays["label"][chosen]]]
        for points, label in zip(arrays["points"][chosen], labels, strict=True):
            yield points / 127, label


def _from_hdf5(tables: list[Member]) -> Clouds:
    for table in tables:
        with parsing(table), require("h5py").File(io.BytesIO(table.read_bytes())) as arrays:
            x, up, z = np.moveaxis(arrays["data"][:], -1, 0)
            yield from zip(np.stack([x, -z, up], axis=-1), arrays["label"][:, 0], strict=True)


def _from_meshes(meshes: list[Member]) -> Clouds:
    trimesh = require("trimesh")
    for mesh in meshes:
        with parsing(mesh):
            text = mesh.read_bytes().replace(b"end_header", b"")  # a stray PLY keyword in some copies
            surface = trimesh.load_mesh(io.BytesIO(text), file_type="off", process=False)
            points = np.array(trimesh.sample.sample_surface(surface, POINTS, seed=zlib.crc32(mesh.name.encode()))[0])
            points -= points.mean(axis=0)
            yield points / np.linalg.norm(points, axis=1).max(), NAMES.index(_kind(mesh))


def _kind(mesh: Member) -> str:
    return mesh.stem.rpartition("_")[0]


def _split_of(mesh: Member) -> str:
    folder = Path(str(mesh)).parent.name
    if folder in ("train", "test"):
        return folder
    return "train" if int(mesh.stem[-4:]) <= TRAINING_SHAPES[_kind(mesh)] else "test"
