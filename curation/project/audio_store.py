"""A project's audio files, each named by the SHA-256 of its bytes.

A file is written before its row. Until that row is committed, an empty marker file in `pending_directory` records
that Takeroom created it, which distinguishes the orphans of a killed process from the audio of a lost ledger. A
second marker, the hold, exists for each caller that still intends to add the row.
"""

import hashlib
import re
import shutil
import time
import uuid
import weakref
from collections.abc import Collection, Container, Iterable
from contextlib import suppress
from pathlib import Path

from curation.formats.atomic_io import (
    find_unused_path,
    is_partial_name,
    list_entry_names,
    save_backup_copy,
    sync_directories,
    touch_file,
    write_file_atomically,
)
from db import clips as clip_queries
from db.ledger import Ledger
from db.tables import Clip

STATE_DIRECTORY = ".takeroom"
_CLIP_NAME = re.compile(r"[0-9a-f]{64}\.\w+")
_HOLD_SEPARATOR = "+"
_HOLD_TIMEOUT_SECONDS = 24 * 3600  # A more recent hold may belong to an import that is still running.


class AudioStore:
    def __init__(self, project_directory: Path) -> None:
        self.directory = project_directory / "audio"
        self.pending_directory = project_directory / STATE_DIRECTORY / "pending"
        self.altered_directory = project_directory / "backups" / "altered"
        self.unknown_directory = project_directory / "backups" / "unknown-audio"
        self._holds: weakref.WeakKeyDictionary[Clip, Path] = weakref.WeakKeyDictionary()

    def get_path(self, file_name: str) -> Path:
        return self.directory.joinpath(file_name[:2], file_name)

    def write_clip(self, clip: Clip, data: bytes) -> None:
        """A file of that name with other content is first copied to `altered_directory`."""
        path = self.get_path(clip.digest + clip.suffix)
        hold = self.pending_directory / f"{path.name}{_HOLD_SEPARATOR}{uuid.uuid4().hex[:12]}"
        touch_file(hold)
        self._holds[clip] = hold
        try:
            if not path.is_file():
                touch_file(self.pending_directory / path.name)
            elif path.read_bytes() == data:
                return
            else:
                save_backup_copy(path, self.altered_directory)
            write_file_atomically(path, data)
        except BaseException:
            self._holds.pop(clip).unlink(missing_ok=True)
            raise

    def restore_clip(self, clip: Clip, data: bytes) -> None:
        """Like `write_clip`, for a clip that already has a row."""
        self.write_clip(clip, data)
        self.clear_markers({clip.digest})

    def sync_files(self, clips: Iterable[Clip]) -> None:
        """Make the files of `clips` survive a power cut, at the cost of one fsync for each directory."""
        directories = {self.directory.parent, self.directory, *(self.get_path(clip.digest).parent for clip in clips)}
        sync_directories(filter(Path.is_dir, directories))

    def clear_markers(self, committed_digests: Container[str]) -> None:
        for name in list_entry_names(self.pending_directory):
            if name.partition(".")[0] in committed_digests:
                with suppress(OSError):  # The commit has succeeded; a remaining marker is cleared later.
                    (self.pending_directory / name).unlink()

    def release_holds(self, clips: Iterable[Clip]) -> list[Path]:
        """Return the files of `clips` that are uncommitted, and that no other caller holds."""
        names = set()
        for clip in clips:
            if hold := self._holds.pop(clip, None):
                hold.unlink(missing_ok=True)
                names.add(clip.digest + clip.suffix)
        return [path for path in self.find_unheld_files() if path.name in names] if names else []

    def get_pending_names(self) -> set[str]:
        return {name for name in list_entry_names(self.pending_directory) if _CLIP_NAME.fullmatch(name)}

    def get_held_names(self) -> set[str]:
        holds = (name for name in list_entry_names(self.pending_directory) if _HOLD_SEPARATOR in name)
        return {name.partition(_HOLD_SEPARATOR)[0] for name in holds if not _has_expired(self.pending_directory / name)}

    def find_unheld_files(self) -> list[Path]:
        """Files that are marked as uncommitted and have no unexpired hold. The ledger may still have their rows."""
        return [self.get_path(name) for name in sorted(self.get_pending_names() - self.get_held_names())]

    def find_abandoned_partial_files(self) -> list[Path]:
        partial_files = self.directory.glob("??/.*.partial")
        return [path for path in partial_files if is_partial_name(path.name) and _has_expired(path)]

    def list_files(self) -> list[Path]:
        paths = self.directory.glob("??/*")
        return sorted(path for path in paths if _CLIP_NAME.fullmatch(path.name) and path.parent.name == path.name[:2])

    def move_to_backups(self, paths: Iterable[Path]) -> None:
        for path in paths:
            self.unknown_directory.mkdir(parents=True, exist_ok=True)
            shutil.move(path, find_unused_path(self.unknown_directory / path.name))

    def delete_files(self, paths: Collection[Path]) -> None:
        """For files that no row refers to. Markers are deleted last, so a crash leaves no unmarked file."""
        for path in paths:
            path.unlink(missing_ok=True)
        self.clear_markers({path.stem for path in paths})


def find_unknown_audio(store: AudioStore, *ledgers: Ledger) -> list[Path]:
    """List the files with neither a marker nor a record in `ledgers`, which indicate that a later ledger was lost."""
    # A file gets its marker, then its content, then its row, and then loses the marker. Reading in this order
    # therefore sees the marker or the row of any file that is being added.
    paths, pending_names = store.list_files(), store.get_pending_names()
    recorded_digests = set()
    for ledger in ledgers:
        ledger.refresh_snapshot()
        with ledger.read() as session:
            recorded_digests |= clip_queries.get_known_digests(session)
    unknown_paths = (path for path in paths if path.name not in pending_names and path.stem not in recorded_digests)
    return [path for path in unknown_paths if path.exists()]


def matches_digest(path: Path) -> bool:
    """Return whether `path` exists and its name is the SHA-256 of its content."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == path.stem
    except OSError:
        return False


def _has_expired(path: Path) -> bool:
    try:
        return time.time() - path.stat().st_mtime > _HOLD_TIMEOUT_SECONDS
    except FileNotFoundError:
        return True
