"""A model on disk: JSON and plain arrays, with no pickle."""

import json
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from snapjax import __version__
from snapjax.errors import SnapjaxError
from snapjax.io import atomic_write, check_writable, reading, write_places, writing
from snapjax.labelling.head import Head
from snapjax.store.contents import Contents, describe_encoder, digest_of, pack, pack_head, unpack, unpack_head
from snapjax.store.migrations import FORMAT, migrate, migrate_head, stored_digest
from snapjax.survey import Clicks

MODEL, WEIGHTS, HEAD, CLICKS, CLASSES = "model.json", "weights.npz", "head.npz", "clicks.csv", "classes.csv"
LEARNING, CHECKPOINTS, EARLIER_HEADS = "learning.json", "checkpoints", "earlier-heads"

MOST_CLICKS_AS_TEXT = 100_000


def is_finished(folder: Path) -> bool:
    return (folder / MODEL).is_file()


def is_free(folder: Path) -> bool:
    """Missing or empty, but for a file that a kill cut short."""
    return not folder.exists() or (folder.is_dir() and all(path.match(".*.part") for path in folder.iterdir()))


def unfinished_job(folder: Path) -> dict[str, Any] | None:
    """What was being learned in this folder when it stopped."""
    if is_finished(folder) or not (folder / LEARNING).is_file():
        return None
    return {name: value for name, value in _read_json(folder, LEARNING).items() if name != "format"}


def begin(folder: Path, job: dict[str, Any]) -> None:
    _write_json(folder / LEARNING, job)


def abandon(folder: Path) -> None:
    """Take back a beginning that has no checkpoint, so that the mended command is not refused."""
    if not (folder / CHECKPOINTS).exists():
        with suppress(OSError):
            (folder / LEARNING).unlink()
            folder.rmdir()


def save(folder: Path, model: Contents) -> None:
    """Write a new model. In a folder that holds this very model only the head changes, and any other is refused."""
    if is_free(folder):
        finish(folder, model)
    elif not _holds(folder, model):
        raise SnapjaxError(f"{folder}: already exists, and is not this model's folder. Choose another")
    if isinstance(model.head, Head) and model.clicks is not None:
        _save_head(folder, model.head, model.clicks)


def _holds(folder: Path, model: Contents) -> bool:
    with suppress(SnapjaxError):
        return load_features(folder, model.extractor and model.extractor.encoder).digest == model.digest
    return False


def finish(folder: Path, model: Contents) -> None:
    description, weights = pack(model)
    _write_arrays(folder / WEIGHTS, weights)
    # Last, since it marks the model as finished.
    _write_json(folder / MODEL, {"snapjax": __version__, "digest": digest_of(description, weights), **description})
    shutil.rmtree(folder / CHECKPOINTS, ignore_errors=True)
    (folder / LEARNING).unlink(missing_ok=True)


def load_features(folder: Path, encoder: Any = None) -> Contents:
    """A model of any released format, without its head."""
    if not folder.is_dir():
        raise SnapjaxError(f"{folder}: no such model folder. `snapjax learn` makes one")
    if unfinished_job(folder) is not None:
        raise SnapjaxError(f"{folder}: learning has not finished. Run the same `snapjax learn` again to resume it")
    saved = _read_json(folder, MODEL)
    with _intact(folder, WEIGHTS):
        weights = _read_arrays(folder / WEIGHTS)
    with _intact(folder, MODEL):
        if stored_digest(saved, weights) != saved["digest"]:
            raise _damaged(folder, f"{MODEL} and {WEIGHTS} do not belong together")
        saved, weights = migrate(saved, weights)
        _check_encoder(folder, saved, describe_encoder(encoder) or {})
        return unpack(saved, weights, encoder)


def _check_encoder(folder: Path, saved: dict[str, Any], given: dict[str, Any]) -> None:
    if saved["encoder"] is None and given:
        raise SnapjaxError(f"{folder}: was learned with its preset's own encoder")
    for name, value in {"class": saved["encoder"], **saved["hyperparameters"]}.items():
        if given.get(name) != value:
            how = f"the encoder {value}" if name == "class" else f"an encoder whose {name} is {value}"
            raise SnapjaxError(f"{folder}: was learned with {how}. Load it in Python and pass that as `encoder`")


def _save_head(folder: Path, head: Head, clicks: Clicks) -> None:
    """The head and its clicks are one file, so they change together. The CSV files are copies for people."""
    # A head has a format of its own, since it may be fitted long after its model was learned.
    arrays = pack_head(head, clicks) | {
        "model": np.array(_read_json(folder, MODEL)["digest"]),
        "format": np.array(FORMAT),
    }
    with atomic_write(folder / HEAD, lambda new: _keep_head(folder, new)) as file:
        np.savez(file, allow_pickle=False, **arrays)
    clicks.table.write(folder / CLASSES)
    if len(clicks.codes) <= MOST_CLICKS_AS_TEXT:
        codes = [*map(str, clicks.codes), *[""] * len(clicks.blank)]
        write_places(folder / CLICKS, np.concatenate([clicks.xyz, clicks.blank]), codes)
    else:
        (folder / CLICKS).unlink(missing_ok=True)


def check_head_writable(folder: Path, inputs: list[Path]) -> None:
    for name in (HEAD, CLICKS, CLASSES):
        if (folder / name).resolve() in map(Path.resolve, inputs):
            raise SnapjaxError(f"{folder / name}: is written anew by `fit`. Copy it out of the model's folder first")
        check_writable(folder / name, overwrite=True)


def _keep_head(folder: Path, new: Path) -> None:
    old = [folder / name for name in (HEAD, CLICKS, CLASSES) if (folder / name).is_file()]
    if old and old[0].read_bytes() != new.read_bytes():
        kept = next(path for number in count(1) if not (path := folder / EARLIER_HEADS / str(number)).exists())
        with writing(kept):
            kept.mkdir(parents=True)
            for path in old:
                shutil.copy2(path, kept)


def load_head(folder: Path) -> tuple[Head, Clicks] | tuple[None, None]:
    if not (folder / HEAD).exists():
        return None, None
    with _intact(folder, HEAD, advice=f"Remove {HEAD} and fit it again"):
        arrays = _read_arrays(folder / HEAD)
        _check_format(folder, found := int(arrays.get("format", 1)))
        if arrays["model"] != _read_json(folder, MODEL)["digest"]:
            raise ValueError("it was fitted on other features")
        return unpack_head(migrate_head(arrays, found))


def _read_json(folder: Path, name: str) -> dict[str, Any]:
    with _intact(folder, name):
        saved = json.loads((folder / name).read_bytes())
        _check_format(folder, saved["format"])
        return saved


def _check_format(folder: Path, found: int) -> None:
    if found > FORMAT:
        raise SnapjaxError(
            f"{folder}: was saved in a newer model format than {FORMAT}, which is what snapjax {__version__} reads. "
            "Upgrade snapjax"
        )


def _write_json(path: Path, content: dict[str, Any]) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps({"format": FORMAT, **content}, indent=1).encode())


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    with path.open("rb") as file:
        return dict(np.lib.npyio.NpzFile(file, allow_pickle=False))


def _write_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    with atomic_write(path) as file:
        np.savez(file, allow_pickle=False, **arrays)


@contextmanager
def _intact(folder: Path, name: str, **advice: str) -> Iterator[None]:
    with reading(folder / name):
        try:
            yield
        except FileNotFoundError:
            raise _damaged(folder, f"{name} is missing", **advice) from None
        except KeyError as error:
            raise _damaged(folder, f"{name} lacks or misnames {error}", **advice) from None
        except (ValueError, TypeError, AttributeError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise _damaged(folder, f"{name} cannot be used ({error})", **advice) from None


def _damaged(folder: Path, fault: str, advice: str = "Restore it from a copy, or learn a new one") -> SnapjaxError:
    return SnapjaxError(f"{folder}: is damaged or is no model: {fault}. {advice}")
