"""Digests of model files. They are cached by file status, since hashing gigabytes at each start would take seconds."""

import hashlib
import json
import shutil
from contextlib import suppress
from pathlib import Path

_CHUNK_BYTES = 2**20


def get_digest(path: Path, as_git_blob: bool = False) -> str:
    """Return the SHA-256 of the file; with `as_git_blob`, Git's SHA-1, by which the hub names small files."""
    return get_cached_digest(path, as_git_blob) or _compute_digest(path, as_git_blob)


def get_cached_digest(path: Path, as_git_blob: bool = False) -> str | None:
    with suppress(OSError, ValueError, TypeError):
        status, digest = json.loads(_get_entry_path(path, as_git_blob).read_bytes())
        if status == _get_file_status(path):
            return digest
    return None


def clear_digest_cache() -> None:
    """Call this after a failed load: a disk can corrupt a file without changing its status."""
    shutil.rmtree(_get_cache_directory(), ignore_errors=True)


def _compute_digest(path: Path, as_git_blob: bool) -> str:
    status = _get_file_status(path)
    digest = hashlib.sha1(b"blob %d\0" % status[0]) if as_git_blob else hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            digest.update(chunk)
    with suppress(OSError):  # The cache may be read-only.
        _get_cache_directory().mkdir(parents=True, exist_ok=True)
        _get_entry_path(path, as_git_blob).write_bytes(json.dumps([status, digest.hexdigest()]).encode())
    return digest.hexdigest()


def _get_file_status(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _get_entry_path(path: Path, as_git_blob: bool) -> Path:
    return _get_cache_directory() / f"{hashlib.sha256(bytes(path.resolve())).hexdigest()}-{as_git_blob:d}.json"


def _get_cache_directory() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE, "takeroom", "digests")
