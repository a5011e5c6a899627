"""Files that appear whole or not at all, and the operating system's errors as one clear message."""

import csv
import glob
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from snapjax.errors import SnapjaxError


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a failure to read `path` into a message that names it."""
    try:
        yield
    except FileNotFoundError:
        raise SnapjaxError(f"{path}: no such file") from None
    except OSError as error:
        raise SnapjaxError(f"{path}: cannot be read: {error.strerror or error}") from error
    except csv.Error as error:
        raise SnapjaxError(f"{path}: is not a text table ({error})") from None
    except UnicodeError:
        raise SnapjaxError(f"{path}: is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, 'CSV UTF-8')") from None


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write `path`, such as a full disk, into a message that names it."""
    try:
        yield
    except OSError as error:
        raise SnapjaxError(f"{path}: cannot be written: {error.strerror or error}") from error


@contextmanager
def atomic_write(path: Path | str, before_rename: Callable[[Path], None] | None = None) -> Iterator[BinaryIO]:
    """A binary file that takes the name `path` only once it is complete and on disk.

    `before_rename` is given the finished file under its temporary name, so that a record of it can be saved first.
    """
    path = Path(path)
    with writing(path):
        _require_plain_file(path)
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        prefix = f".{target.name[:100]}."
        partial = target.with_name(f"{prefix}{secrets.token_hex(4)}.part")
        try:
            with partial.open("x+b") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, partial)
            if before_rename:
                before_rename(partial)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
        for left_by_killed_run in target.parent.glob(f"{glob.escape(prefix)}{'?' * 8}.part"):
            with suppress(OSError):
                left_by_killed_run.unlink()


def check_writable(path: Path | str, inputs: Iterable[Path] = (), overwrite: bool = False, size: int = 0) -> None:
    """Raise unless `path` is none of `inputs` and a file of `size` bytes can be made there. Creates nothing."""
    path = Path(path)
    with writing(path):
        _require_plain_file(path)
        if path.exists():
            if any(source.exists() and path.samefile(source) for source in inputs):
                raise SnapjaxError(f"{path}: is an input, and snapjax never writes over one. Choose another name")
            if not overwrite:
                raise SnapjaxError(f"{path}: already exists. Choose another name, or pass --overwrite")
        folder = next(parent for parent in path.resolve().parents if parent.exists())
        with tempfile.TemporaryFile(dir=folder):
            free = shutil.disk_usage(folder).free
        if free <= size:
            raise SnapjaxError(
                f"{path}: the disk is too full: {free / 1e6:,.1f} MB are free and {size / 1e6:,.1f} MB are needed"
            )


def _require_plain_file(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise SnapjaxError(f"{path}: is a {'folder' if path.is_dir() else 'device'}, where a file's name is needed")


def require_content(path: Path) -> None:
    if path.is_dir() or path.stat().st_size == 0:
        raise SnapjaxError(f"{path}: is {'a folder, where a file is needed' if path.is_dir() else 'empty'}")
