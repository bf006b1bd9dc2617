"""The cache directory for uploads. It persists across server restarts, so that a preview remains importable."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

_RETENTION_SECONDS = 24 * 3600


@contextmanager
def open_upload_directory(project_directory: Path) -> Iterator[Path]:
    """Yield a directory for this project only, since Gradio serves all of it. Entry and exit delete expired uploads."""
    root = user_cache_path("takeroom", appauthor=False) / "uploads"
    _delete_expired_uploads(root)
    directory = root / hashlib.sha256(bytes(project_directory)).hexdigest()[:16]
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        yield directory
    finally:
        _delete_expired_uploads(root)


def _delete_expired_uploads(root: Path) -> None:
    cutoff_time = time.time() - _RETENTION_SECONDS
    # Contents sort after their directory. Ages are read first, since a deletion updates its directory's mtime.
    expired_paths = []
    for path in root.rglob("*"):
        with suppress(OSError):  # Another server may be deleting it too.
            expired_paths += [path] if path.stat().st_mtime < cutoff_time else []
    for path in sorted(expired_paths, reverse=True):
        with suppress(OSError):  # A directory that is not empty is preserved.
            path.rmdir() if path.is_dir() else path.unlink()
