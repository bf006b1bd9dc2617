"""The directory of a backup, and the verification that replacing its contents loses nothing."""

import hashlib
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from curation.errors import TakeroomError
from curation.formats.atomic_io import is_partial_name, list_entry_names, write_file_atomically
from curation.maintenance.backup_manifest import (
    BackupManifest,
    LegacyBackupManifest,
    decode_backup_manifest,
    encode_backup_manifest,
)
from curation.messages.message import Message
from curation.project.audio_store import STATE_DIRECTORY, AudioStore, find_unknown_audio
from curation.project.export_destination import BACKUP_MARKER_NAME
from curation.project.ledger_marks import LedgerMarks
from curation.project.project import LEDGER_FILE_NAME, Project
from db import clips, revisions, sqlite
from db.inventory import RowKind, get_inventory, get_take_digests
from db.ledger import Ledger, LedgerError, Session

_IGNORED_NAMES = {STATE_DIRECTORY, "lost+found", ".DS_Store"}  # A directory that has only these counts as empty.


def open_backup_ledger(path: Path) -> closing[Ledger]:
    """Open without switching to WAL, which needs shared memory and so fails on a network drive."""
    return closing(Ledger(path, enable_wal=False))


class BackupTarget:
    def __init__(self, project: Project, directory: Path) -> None:
        self.directory, self.ledger_file = directory, directory / LEDGER_FILE_NAME
        self.backups_directory = directory / "backups"
        self.audio_store, self.ledger_marks = AudioStore(directory), LedgerMarks(directory)
        self._project, self._manifest_file = project, directory / BACKUP_MARKER_NAME

    def read_manifest(self) -> BackupManifest | LegacyBackupManifest | None:
        """Return None for a new or empty directory. Raise for any other that is not a backup of the project."""
        if self.directory.is_relative_to(self._project.directory):
            raise TakeroomError(
                "maintenance.backup_inside_project",
                '"{path}" is inside the project, and would be lost with it. Choose a directory elsewhere.',
                path=self.directory,
            )
        if not self._manifest_file.is_file():
            if self.directory.is_file() or any(
                name not in _IGNORED_NAMES and not is_partial_name(name) for name in list_entry_names(self.directory)
            ):
                raise TakeroomError(
                    "maintenance.backup_directory_not_empty",
                    '"{path}" is neither empty nor an earlier backup. Choose another directory.',
                    path=self.directory,
                )
            return None
        manifest = decode_backup_manifest(self._manifest_file.read_bytes())
        if isinstance(manifest, BackupManifest) and manifest.project_id != self._project.id:
            raise self._make_other_project_error()
        return manifest

    def write_manifest(self, *file_sets: Mapping[str, bytes]) -> None:
        digests: dict[str, list[str]] = {}
        for name, data in (item for files in file_sets for item in files.items()):
            digests.setdefault(name, []).append(hashlib.sha256(data).hexdigest())
        write_file_atomically(self._manifest_file, encode_backup_manifest(BackupManifest(self._project.id, digests)))

    def read_differing_files(self, new_files: Mapping[str, bytes]) -> dict[str, bytes]:
        """Return the current content of the files that `new_files` would change."""
        old_files = {name: path.read_bytes() for name in new_files if (path := self.directory / name).is_file()}
        return {name: data for name, data in old_files.items() if data != new_files[name]}

    def require_replaceable(self, source: Ledger, new_files: Mapping[str, bytes]) -> None:
        """Raise unless `source` and `new_files` supersede everything in the backup."""
        manifest, marks = self.read_manifest(), self.ledger_marks.read_marks()
        with open_backup_ledger(self.ledger_file) as ledger, source.read() as source_session:
            has_ledger = self._has_ledger(ledger)
            conflicts = self._compare_ledgers(ledger, source_session, manifest) if has_ledger else []
            if not conflicts and not all(mark.is_in_history(source_session) for mark in marks):
                conflicts = [Message("maintenance.extra_marks", "a record of later changes")]
            unknown_paths = find_unknown_audio(self.audio_store, source, *([ledger] if has_ledger else []))
        if isinstance(manifest, LegacyBackupManifest) and not has_ledger:
            self._require_same_path(manifest)
        if unknown_paths:
            conflicts.append(
                Message(
                    "maintenance.extra_audio",
                    "audio files ({count}, such as {path})",
                    count=len(unknown_paths),
                    path=unknown_paths[0],
                )
            )
        conflicts += [
            Message("maintenance.extra_file_changes", "changes to {name}", name=name)
            for name, data in self.read_differing_files(new_files).items()
            if self._was_edited(name, data, manifest)
        ]
        if conflicts:
            raise TakeroomError(
                "maintenance.backup_has_extra_data",
                '"{path}" holds {conflicts} that the project does not. '
                "Nothing was replaced. Back up to a new directory.",
                path=self.directory,
                conflicts=conflicts,
            )

    def _has_ledger(self, ledger: Ledger) -> bool:
        try:
            return sqlite.has_data(self.ledger_file) and ledger.get_schema_version() is not None
        except LedgerError as error:
            raise TakeroomError(
                "maintenance.backup_unreadable",
                "The earlier backup cannot be read: {reason}. Nothing was replaced. Back up to a new directory.",
                reason=str(error.__cause__),
            ) from error

    def _compare_ledgers(
        self, backup_ledger: Ledger, source_session: Session, manifest: BackupManifest | LegacyBackupManifest | None
    ) -> list[Message]:
        """List what `backup_ledger` contains and the source lacks."""
        is_legacy = isinstance(manifest, LegacyBackupManifest)
        with backup_ledger.read() as session:
            backup_keys = get_inventory(session, include_line_keys=is_legacy)
            take_digests, backup_revisions = get_take_digests(session), revisions.get_revisions(session)
        source_keys = get_inventory(source_session, include_line_keys=is_legacy)
        # Step ids are random and takes have microsecond timestamps, so one shared key proves a common origin.
        origin_kinds = [kind for kind in (RowKind.DECISION, RowKind.TAKE) if backup_keys[kind]] or [RowKind.LINE]
        has_common_origin = any(backup_keys[kind] & source_keys[kind] for kind in origin_kinds)
        if isinstance(manifest, LegacyBackupManifest) and not has_common_origin:
            self._require_same_path(manifest)
        counts = {kind: len(keys - source_keys[kind]) for kind, keys in backup_keys.items()}
        counts[RowKind.TAKE] = max(counts[RowKind.TAKE], len(take_digests - clips.get_known_digests(source_session)))
        if extra_rows := [_describe_extra_rows(kind, count) for kind, count in counts.items() if count]:
            return extra_rows
        if all(revisions.has_revision(source_session, revision) for revision in backup_revisions):
            return []
        return [Message("maintenance.extra_revisions", "changes to texts, speakers or reviewers")]

    def _require_same_path(self, manifest: LegacyBackupManifest) -> None:
        if manifest.project_path != bytes(self._project.directory):
            raise self._make_other_project_error()

    def _was_edited(self, name: str, data: bytes, manifest: BackupManifest | LegacyBackupManifest | None) -> bool:
        if isinstance(manifest, BackupManifest):
            return hashlib.sha256(data).hexdigest() not in manifest.file_digests.get(name, [])
        # The two files differ. If the project's predates the backup, then the backup's was edited.
        return (self._project.directory / name).stat().st_mtime_ns < self._manifest_file.stat().st_mtime_ns

    def _make_other_project_error(self) -> TakeroomError:
        return TakeroomError(
            "maintenance.backup_of_other_project",
            '"{path}" is the backup of another project. Nothing was replaced. Back up to a new directory.',
            path=self.directory,
        )


def _describe_extra_rows(kind: RowKind, count: int) -> Message:
    return {
        RowKind.DECISION: Message("maintenance.extra_decisions", "decisions ({count})", count=count),
        RowKind.TAKE: Message("maintenance.extra_takes", "takes ({count})", count=count),
        RowKind.LINE: Message("maintenance.extra_lines", "lines ({count})", count=count),
        RowKind.SPEAKER: Message("maintenance.extra_speakers", "speakers ({count})", count=count),
        RowKind.PAIR: Message("maintenance.extra_pairs", "pairs ({count})", count=count),
    }[kind]
