"""Copies a project while it is in use. The copy opens as a project."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from curation.errors import TakeroomError
from curation.formats.atomic_io import (
    delete_file,
    retry_on_sharing_violation,
    save_backup_copy,
    sync_directories,
    write_file_atomically,
)
from curation.formats.parallel import map_in_threads
from curation.maintenance.backup_manifest import LegacyBackupManifest
from curation.maintenance.backup_target import BackupTarget, open_backup_ledger
from curation.messages.message import Message
from curation.project.audio_store import STATE_DIRECTORY, find_unknown_audio, matches_digest
from curation.project.project import LEDGER_FILE_NAME, REFINER_FILE_NAME, Project
from curation.project.settings import SETTINGS_FILE_NAME, apply_settings_changes
from db import sqlite
from db.clips import list_clips
from db.tables import Clip

ClipProgressTracker = Callable[[Sequence[Clip]], Iterable[Clip]]


class BackupResult(NamedTuple):
    copied_count: int
    failures: list[Message]  # One for each clip that could not be copied.


class _CopyStatus(Enum):
    COPIED = auto()
    ALREADY_PRESENT = auto()
    SOURCE_DAMAGED = auto()


def back_up_project(
    project: Project, output_directory: Path, track_progress: ClipProgressTracker = iter
) -> BackupResult:
    """An earlier backup in `output_directory` stays valid if this one is interrupted."""
    target = BackupTarget(project, output_directory.resolve())
    target.read_manifest()  # Raises for an unsuitable directory, before the lock file is created in it.
    project.require_complete_ledger()
    if integrity_errors := project.ledger.list_integrity_errors():
        raise TakeroomError("maintenance.backup_aborted", "{cause} Nothing was copied.", cause=integrity_errors[0])
    try:
        with FileLock(target.directory / STATE_DIRECTORY / "backup.lock", blocking=False):
            return _write_backup(project, target, track_progress)
    except Timeout as error:
        raise TakeroomError(
            "maintenance.backup_locked",
            'Another backup to "{path}" is running. Wait for it to end.',
            path=target.directory,
        ) from error


def _write_backup(project: Project, target: BackupTarget, track_progress: ClipProgressTracker) -> BackupResult:
    files, marks = _read_project_files(project), project.ledger_marks.read_marks()
    if target.read_manifest() is None:
        target.write_manifest()
    project.ledger.refresh_snapshot()
    target.require_replaceable(project.ledger, files)
    project.ledger.save_as(staged_ledger_file := target.directory / f"coming-{LEDGER_FILE_NAME}")
    try:
        with open_backup_ledger(staged_ledger_file) as ledger:
            with ledger.read() as session:
                clips = list_clips(session)
            result = _copy_clips(project, target, clips, track_progress)
            target.require_replaceable(ledger, files)  # The backup may have been changed during the copy.
        _replace_ledger(target, staged_ledger_file)
    finally:
        delete_file(staged_ledger_file)
    _replace_project_files(target, files)
    target.ledger_marks.replace_marks(target.ledger_marks.read_marks(), marks)
    target.audio_store.clear_markers({clip.digest for clip in clips})
    with open_backup_ledger(target.ledger_file) as ledger:  # Takeroom 0.1.0 deleted the rows of unused references.
        target.audio_store.move_to_backups(find_unknown_audio(target.audio_store, ledger))
    sync_directories([target.directory, target.directory.parent])
    return result


def _read_project_files(project: Project) -> dict[str, bytes]:
    """Read the voice files, the trained refiner, and the settings, with the ledger set to SQLite."""
    model_paths = [*project.directory.glob("*.bin"), *project.directory.glob(REFINER_FILE_NAME)]
    files = {path.name: path.read_bytes() for path in model_paths}
    return files | {SETTINGS_FILE_NAME: apply_settings_changes(project.read_settings_file(), {("ledger",): ""})}


def _copy_clips(
    project: Project, target: BackupTarget, clips: Sequence[Clip], track_progress: ClipProgressTracker
) -> BackupResult:
    statuses = map_in_threads(lambda clip: _copy_clip(project, target, clip), clips)
    results = list(zip(track_progress(clips), statuses, strict=True))
    target.audio_store.sync_files(clips)
    failures = [
        Message(
            "maintenance.clip_not_copied",
            "{path} is missing or altered, and is not in the backup.",
            path=project.get_clip_path(clip),
        )
        for clip, status in results
        if status is _CopyStatus.SOURCE_DAMAGED
    ]
    return BackupResult(sum(status is _CopyStatus.COPIED for _, status in results), failures)


def _copy_clip(project: Project, target: BackupTarget, clip: Clip) -> _CopyStatus:
    source_path = project.get_clip_path(clip)
    if matches_digest(target.audio_store.get_path(source_path.name)):
        return _CopyStatus.ALREADY_PRESENT
    data = b""
    with suppress(OSError):
        data = source_path.read_bytes()
    if hashlib.sha256(data).hexdigest() != clip.digest:
        return _CopyStatus.SOURCE_DAMAGED
    target.audio_store.write_clip(clip, data)
    return _CopyStatus.COPIED


def _replace_ledger(target: BackupTarget, staged_ledger_file: Path) -> None:
    # A backup by Takeroom 0.1.0 has no revisions to prove its reviewers and speakers unchanged, so save a copy.
    if isinstance(target.read_manifest(), LegacyBackupManifest) and sqlite.has_data(target.ledger_file):
        with open_backup_ledger(target.ledger_file) as ledger:
            ledger.save_numbered_copy(target.backups_directory / "ledger-before-backup.sqlite")
    retry_on_sharing_violation(lambda: sqlite.replace_database_file(staged_ledger_file, target.ledger_file))


def _replace_project_files(target: BackupTarget, files: Mapping[str, bytes]) -> None:
    old_files = target.read_differing_files(files)
    target.write_manifest(files, old_files)
    for name in old_files:  # A manual edit has no revision, so the backup's version may be the newer one.
        save_backup_copy(target.directory / name, target.backups_directory)
    for name, data in files.items():
        write_file_atomically(target.directory / name, data)
    target.write_manifest(files)
