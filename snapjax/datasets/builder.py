"""What the three tensorflow-datasets builders share. None of them needs TensorFlow."""

import contextlib
import hashlib
import os
import sys
from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds

from snapjax.datasets.sources import download
from snapjax.errors import SnapjaxError

Record = dict[str, Any]
Examples = Iterator[tuple[Any, Record]]

# These two are the formats that TFDS reads without TensorFlow, and it installs the first on Linux alone.
FILE_FORMAT = "array_record" if sys.platform == "linux" else "parquet"


class DatasetMissing(SnapjaxError):
    """The folder holds none of a data set's files."""


def array_feature(dtype: type[np.generic], *row_shape: int) -> tfds.features.Tensor:
    """An array with any number of rows, stored as its bytes."""
    return tfds.features.Tensor(shape=(None, *row_shape), dtype=dtype, encoding=tfds.features.Encoding.BYTES)


class LocalInfo(tfds.core.DatasetInfo):
    """Describes a data set that is not in TFDS's catalogue."""

    def initialize_from_bucket(self) -> None:
        """TFDS would look the name up in its cloud bucket, and leave a temporary folder behind."""


class Benchmark(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """Prepares a data set from the files under `folder`, which it only reads, or else from a download."""

    VERSION = tfds.core.Version("1.0.0")

    def __init__(self, folder: str | Path | None = None, *, data_dir: str | Path | None = None, **options: Any) -> None:
        root = Path(data_dir or os.environ.get("TFDS_DATA_DIR") or "~/tensorflow_datasets").expanduser()
        self.folder = Path(folder) if folder else root / "downloads" / self.name
        self.downloads = not folder
        if folder:
            # TFDS knows a prepared copy by its name alone, and would serve one made from other files.
            root = root / "from_folders" / _fingerprint(self._required_files())
        super().__init__(data_dir=root, **{"file_format": FILE_FORMAT} | options)

    @abstractmethod
    def links(self) -> list[tuple[str, ...]]:
        """The addresses of each archive to download, best first."""

    @abstractmethod
    def _files(self) -> list[Path]:
        """The data set's files under `self.folder`, or none."""

    @abstractmethod
    def _splits(self, files: list[Path]) -> dict[str, Examples]: ...

    def records(self) -> dict[str, list[Record]]:
        """Every split as NumPy records in no particular order, prepared first if need be."""
        # TFDS prints its progress. If another run has prepared the same data meanwhile, that copy serves.
        with contextlib.redirect_stdout(sys.stderr), contextlib.suppress(FileExistsError):
            self.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False))
        return {str(name): list(source) for name, source in self.as_data_source().items()}

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Examples]:
        if self.downloads:
            for mirrors in self.links():
                download(mirrors, self.folder)
        return self._splits(self._required_files())

    def _required_files(self) -> list[Path]:
        files = self._files()
        if not files:
            links = " and ".join(mirrors[0] for mirrors in self.links())
            raise DatasetMissing(f"{self.folder}: holds no {self.name} files. Put {links} there")
        return files


def _fingerprint(files: list[Path]) -> str:
    facts = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
