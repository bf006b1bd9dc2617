"""Atomic and durable file operations, on POSIX and Windows."""

import errno
import itertools
import os
import re
import sys
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

T = TypeVar("T")
# ERROR_ACCESS_DENIED and ERROR_SHARING_VIOLATION, which Windows returns while another handle is open on a file.
_SHARING_ERROR_CODES = (5, 32)
_SHARING_TIMEOUT_SECONDS, _SHARING_RETRY_SECONDS = 5.0, 0.02


def write_file_atomically(path: Path, data: bytes) -> None:
    with open_for_atomic_write(path) as file:
        file.write(data)


@contextmanager
def open_for_atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file, which is synced, closed and renamed to `path` if the block does not raise."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial_path = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial_path.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        replace_file(partial_path, path)
    except OSError as error:
        if error.filename in (None, str(partial_path)):  # ENOSPC has no file name, and `partial_path` is internal.
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            partial_path.unlink()


def is_partial_name(name: str) -> bool:
    """Return whether `name` is that of a temporary file of `open_for_atomic_write`."""
    return re.fullmatch(r"\.[0-9a-f]{32}\.partial", name) is not None


def retry_on_sharing_violation(operation: Callable[[], T]) -> T:
    """Call `operation`, and retry it until a timeout while Windows refuses it because a file is open.

    Windows cannot replace or delete an open file, or rename a directory that contains one. Readers, virus scanners and
    indexers hold files only briefly.
    """
    deadline = time.monotonic() + _SHARING_TIMEOUT_SECONDS
    while True:
        try:
            return operation()
        except PermissionError as error:
            if not _is_sharing_violation(error) or time.monotonic() >= deadline:
                raise
        time.sleep(_SHARING_RETRY_SECONDS)


def replace_file(source_path: Path, target_path: Path) -> None:
    """An error names `target_path`, since `source_path` is a temporary file."""
    try:
        retry_on_sharing_violation(lambda: source_path.replace(target_path))
    except PermissionError as error:
        error.filename = str(target_path)
        raise


def rename_directory(source_path: Path, target_path: Path) -> None:
    """`target_path` must not exist: Windows cannot rename onto a directory, even an empty one."""
    retry_on_sharing_violation(lambda: source_path.rename(target_path))


def delete_file(path: Path) -> None:
    """Delete `path`, if it exists."""
    retry_on_sharing_violation(lambda: path.unlink(missing_ok=True))


def sync_directories(directories: Iterable[Path]) -> None:
    """Flush the entries of `directories`, which makes the atomic writes in them durable."""
    if sys.platform == "win32":  # `os.open` fails on a directory there, and NTFS journals directory entries.
        return
    remaining_directories = set(directories)
    while remaining_directories:
        descriptor = os.open(remaining_directories.pop(), os.O_RDONLY)
        try:
            os.fsync(descriptor)
            # On macOS fsync does not flush the drive's cache. One F_FULLFSYNC covers all earlier calls.
            if sys.platform == "darwin" and not remaining_directories:
                import fcntl

                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOTTY):  # Unsupported on some network drives.
                raise
        finally:
            os.close(descriptor)


def touch_file(path: Path) -> None:
    try:
        path.touch()
    except FileNotFoundError:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def list_entry_names(directory: Path) -> list[str]:
    """Return an empty list if `directory` does not exist."""
    try:
        return os.listdir(directory)  # noqa: PTH208  Building a Path for each name is several times slower.
    except FileNotFoundError:
        return []


def find_unused_path(path: Path) -> Path:
    """Return the first of `path`, NAME-2.EXT, NAME-3.EXT and so on that does not exist."""
    numbered_paths = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(candidate for candidate in itertools.chain([path], numbered_paths) if not candidate.exists())


def save_backup_copy(path: Path, directory: Path) -> None:
    """Copy `path` into `directory` durably, under a name that is not in use."""
    write_file_atomically(find_unused_path(directory / path.name), path.read_bytes())
    sync_directories([directory, directory.parent])


def _is_sharing_violation(error: PermissionError) -> bool:
    if (windows_code := getattr(error, "winerror", None)) is not None:
        return windows_code in _SHARING_ERROR_CODES
    return sys.platform == "win32"  # `open` uses the C runtime, which reports every cause as EACCES.
