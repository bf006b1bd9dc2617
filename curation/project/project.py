"""A project: a directory with a settings file, a ledger and audio files."""

import hashlib
import logging
import shutil
import subprocess
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from types import TracebackType
from typing import Self

from curation.errors import TakeroomError
from curation.formats.atomic_io import list_entry_names, write_file_atomically
from curation.messages.message import Message, to_message
from curation.project.audio_store import STATE_DIRECTORY, AudioStore, find_unknown_audio, matches_digest
from curation.project.clip_upgrade import upgrade_clips
from curation.project.ledger_marks import HighWaterMark, LedgerMarks, create_mark, describe_lost_changes
from curation.project.settings import (
    NO_ENGINE,
    SETTINGS_FILE_NAME,
    Settings,
    apply_settings_changes,
    parse_settings,
    render_settings_template,
)
from curation.project.settings_store import SettingsStore
from curation.rules.languages import parse_language_code
from db import clips as clip_queries
from db import postgres, revisions, settings_state, sqlite, takes
from db.decision_values import SettingsChanges, TomlValue
from db.ledger import Ledger, LedgerError, Session, call_after_commit
from db.revisions import Revision
from db.tables import Clip
from models import hub

LEDGER_FILE_NAME, REFINER_FILE_NAME = "ledger.sqlite", "refiner.safetensors"

logger = logging.getLogger(__name__)


class Project:
    def __init__(self, directory: Path, allow_empty_ledger: bool = False) -> None:
        """With `allow_empty_ledger`, create a new ledger if the project's ledger is missing or empty."""
        self.directory = directory.resolve()
        self.audio_store, self.ledger_marks = AudioStore(self.directory), LedgerMarks(self.directory)
        self.audio_directory, self.state_directory = self.audio_store.directory, self.directory / STATE_DIRECTORY
        self.reclaim_marker_directory = self.state_directory / "reclaimed"
        self.settings_file = self.directory / SETTINGS_FILE_NAME
        self.ledger_file, self.refiner_file = self.directory / LEDGER_FILE_NAME, self.directory / REFINER_FILE_NAME
        self.backups_directory, self.exports_directory = self.directory / "backups", self.directory / "exports"
        if not self.settings_file.is_file():
            raise TakeroomError(
                "project.not_a_project",
                '"{directory}" is not a project: it has no takeroom.toml. Create one with `takeroom init`.',
                directory=directory,
            )
        self.settings_store = SettingsStore(self.settings_file, lambda: self.ledger)
        self._ledger_url = self.settings_store.parse_file().ledger
        marks = self.ledger_marks.read_marks()
        self.ledger: Ledger = (
            self._open_postgres_ledger(marks)
            if self._ledger_url
            else self._open_sqlite_ledger(marks, allow_empty_ledger)
        )
        self.ledger.upgrade(self.backups_directory, self._upgrade_rows)
        with self.ledger.read() as session:
            self.id = str(revisions.get_project_id(session))
            if not (marks or self.ledger.is_snapshot) and revisions.get_last_decision_id(session):
                self.ledger_marks.advance_mark([], create_mark(session))

    @classmethod
    def create(
        cls,
        directory: Path,
        language: str,
        whisper: str | None = None,
        engine: str = NO_ENGINE,
        engine_table: Mapping[str, TomlValue] | None = None,
    ) -> Self:
        """`engine_table` is written to the settings as `[engines.ENGINE]`."""
        if (directory / SETTINGS_FILE_NAME).exists():
            raise TakeroomError("project.already_exists", '"{directory}" is a project already.', directory=directory)
        if (directory / "audio").exists():
            raise TakeroomError(
                "project.audio_directory_exists",
                '"{directory}" has an "audio" directory, where Takeroom would store its own files. '
                "Choose another directory.",
                directory=directory,
            )
        language = parse_language_code(language)
        if whisper and Path(whisper).is_dir() and Path(whisper).name != whisper:
            whisper = str(Path(whisper).resolve())
        settings_data = apply_settings_changes(
            render_settings_template(language, whisper or _choose_default_whisper(), engine),
            {("engines", engine, key): value for key, value in (engine_table or {}).items()},
        )
        try:
            parse_settings(settings_data)
        except TakeroomError as error:
            raise TakeroomError(
                "project.not_created", "No project was created. {cause}", cause=to_message(error)
            ) from error
        # `rm DIR/*` leaves the marks of the deleted project, since their directory is hidden.
        if not (directory / LEDGER_FILE_NAME).exists():
            (marks := LedgerMarks(directory)).replace_marks(marks.read_marks(), [])
        write_file_atomically(directory / SETTINGS_FILE_NAME, settings_data)
        return cls(directory)

    @property
    def settings(self) -> Settings:
        """The settings of the current operation: see `pin_settings`. Equal settings are the same object."""
        return self.settings_store.get_settings()

    def pin_settings(self) -> AbstractContextManager[None]:
        """Start an operation on this thread, in which `settings` reads the file once, at its first access.

        Entry points call this: a command, a request, a worker step. Outside it, each access is an operation.
        """
        return self.settings_store.pin_settings()

    def read_current_settings(self) -> Settings:
        """Read the file now, whatever the current operation has pinned."""
        return self.settings_store.read_current_settings()

    def read_settings_file(self) -> bytes:
        return self.settings_store.read_file()

    def edit_settings(self, changes: SettingsChanges, session: Session | None = None) -> None:
        """Apply `changes` in the write transaction `session`, or in a new one. Its lock serialises edits."""
        with nullcontext(session) if session else self.ledger.write() as write_session:
            self.settings_store.edit_file(write_session, changes)

    def resolve_model_source(self, name: str) -> str:
        return hub.resolve_source(self.directory, name)

    def owns_path(self, path: Path) -> bool:
        """Return whether `path` is the project directory, or a file or directory that Takeroom manages in it."""
        is_managed_file = path.parent == self.directory and (
            path in (self.settings_file, self.refiner_file) or ".sqlite" in path.name
        )
        managed_directories = self.audio_directory, self.backups_directory, self.state_directory
        return is_managed_file or path == self.directory or any(map(path.is_relative_to, managed_directories))

    def get_clip_path(self, clip: Clip) -> Path:
        return self.get_audio_path(clip.digest, clip.suffix)

    def get_audio_path(self, digest: str, suffix: str) -> Path:
        return self.audio_store.get_path(digest + suffix)

    def store_audio(self, data: bytes, dry_run: bool = False) -> Clip:
        """Write the audio `data` to disk, which must precede any row that refers to it. Return its unsaved row."""
        from models.audio import prepare_for_storage

        prepared_audio = prepare_for_storage(data)
        clip = Clip(
            digest=hashlib.sha256(prepared_audio.data).hexdigest(),
            suffix=prepared_audio.suffix,
            seconds=prepared_audio.seconds,
            rate=prepared_audio.rate,
            sample_digest=prepared_audio.sample_digest,
        )
        if not dry_run:
            self.audio_store.write_clip(clip, prepared_audio.data)
            if prepared_audio.data != data:
                self._restore_original(data)
        return clip

    def add_clips(self, session: Session, clips: Collection[Clip]) -> None:
        """Insert the rows of `clips`. `session` holds the write lock, as `reclaim` does while it deletes files."""
        if not all(self.get_clip_path(clip).is_file() for clip in clips):
            raise TakeroomError(
                "project.audio_removed",
                "Audio was removed while it was being added, possibly by `takeroom reclaim`. Try again.",
            )
        if digests := {clip.digest for clip in clips}:
            self.audio_store.sync_files(clips)
            call_after_commit(session, lambda: self.audio_store.clear_markers(digests))
        takes.insert_missing_clips(session, clips)

    def discard_clips(self, clips: Iterable[Clip]) -> None:
        """Delete the files that were created for `clips`, unless a row refers to them or another caller holds them.

        `clips` are objects that `store_audio` returned. Call it outside a write transaction. It never raises, since it
        runs after failures; `reclaim` deletes any file that remains.
        """
        with suppress(LedgerError, OSError):
            if paths := set(filter(matches_digest, self.audio_store.release_holds(clips))):
                with self.ledger.write() as session:
                    recorded_digests = set(clip_queries.list_digests(session))
                    unheld_paths = paths.intersection(self.audio_store.find_unheld_files())
                    self.audio_store.delete_files([path for path in unheld_paths if path.stem not in recorded_digests])

    def apply_reclaim_markers(self) -> None:
        """Record the takes that `reclaim` deleted while the disk was too full for a commit."""

        def commit_empty_transaction() -> None:
            with self.ledger.write():  # `_prepare_write` applies the markers.
                pass

        if list_entry_names(self.reclaim_marker_directory):
            self.ledger.run_with_snapshot_fallback(commit_empty_transaction)

    def require_current_ledger(self) -> None:
        """Raise if the ledger lacks a change that was committed in this directory."""
        self._raise_ledger_problems(self._describe_lost_changes())

    def require_complete_ledger(self) -> None:
        """Like `require_current_ledger`, but also raise if an audio file has no record in the ledger."""
        self._raise_ledger_problems([*self._describe_lost_changes(), *self._describe_unknown_audio()])

    def _open_sqlite_ledger(self, marks: Sequence[HighWaterMark], allow_empty_ledger: bool) -> Ledger:
        has_commits = any(mark.revision.commit_count or mark.decision_id for mark in marks)
        if (
            allow_empty_ledger
            or sqlite.has_data(self.ledger_file)
            or not (has_commits or self.audio_directory.exists())
        ):
            return Ledger(self.ledger_file, self._prepare_write, self._advance_mark)
        parameters = {"path": self.ledger_file, "remedy": self._describe_recovery()}
        if self.ledger_file.exists():
            raise TakeroomError(
                "project.ledger_empty", "{path} is empty, but the project has work in it. {remedy}", **parameters
            )
        raise TakeroomError(
            "project.ledger_missing", "{path} is missing, but the project has work in it. {remedy}", **parameters
        )

    def _open_postgres_ledger(self, marks: Sequence[HighWaterMark]) -> Ledger:
        ledger = Ledger(self._ledger_url, self._prepare_write, self._advance_mark)
        if ledger.get_schema_version():
            return ledger
        ledger.close()
        # Takeroom 0.1.0 ignored the URL's `options`, and so created the ledger in the default schema.
        ledger = Ledger(postgres.remove_options(self._ledger_url), self._prepare_write, self._advance_mark)
        if ledger.get_schema_version():
            with ledger.read() as session:
                if not marks or revisions.get_project_id(session) in {mark.project_id for mark in marks}:
                    return ledger
        ledger.close()
        raise TakeroomError(
            "project.no_ledger_at_url",
            "{url} holds no ledger. Use `takeroom move` to change the ledger setting.",
            url=self._ledger_url,
        )

    def _describe_lost_changes(self) -> list[Message]:
        marks = self.ledger_marks.read_marks()
        self.ledger.refresh_snapshot()
        with self.ledger.read() as session:
            return describe_lost_changes(session, marks)

    def _describe_unknown_audio(self) -> list[Message]:
        if not (paths := find_unknown_audio(self.audio_store, self.ledger)):
            return []
        return [
            Message(
                "project.unknown_audio",
                "It has no record of {count} of the audio files, such as {path}.",
                count=len(paths),
                path=paths[0],
            )
        ]

    def _raise_ledger_problems(self, problems: list[Message]) -> None:
        if problems:
            raise TakeroomError(
                "project.ledger_outdated",
                "{location} is not this project's latest ledger. {problems:sentences} {remedy}",
                location=self.ledger.location,
                problems=problems,
                remedy=self._describe_recovery(),
            )

    def _describe_recovery(self) -> Message:
        return Message(
            "project.ledger_recovery",
            "Nothing was changed. Restore the latest ledger, or continue from a backup. If it is permanently lost, run "
            '`takeroom check "{directory}" --accept-ledger`, which deletes nothing.',
            directory=self.directory,
        )

    def _upgrade_rows(self) -> None:
        upgrade_clips(self.ledger, self.audio_store)
        self.apply_reclaim_markers()

    def _restore_original(self, data: bytes) -> None:
        """Repair the clip of `data`, if 0.1.0 stored it unchanged in a format that is now transcoded."""
        with self.ledger.read() as session:
            clip = session.get(Clip, hashlib.sha256(data).hexdigest())
        if clip:
            self.audio_store.restore_clip(clip, data)

    def _prepare_write(self, session: Session) -> None:
        file_settings = self.settings_store.parse_file_or_last_valid()
        if file_settings.ledger != self._ledger_url:  # A write to the ledger that `takeroom move` left would be lost.
            raise LedgerError("ledger.moved", "The ledger has moved. Restart Takeroom.")
        if self.settings_store.has_outdated_verdict_inputs(session, file_settings):
            # This transaction may store verdicts for the pinned settings, so the next operation must rebuild them.
            settings_state.delete_verdict_inputs(session)
        if digests := list_entry_names(self.reclaim_marker_directory):
            clip_queries.mark_reclaimed(session, set(digests))
            call_after_commit(session, lambda: self._remove_reclaim_markers(digests))

    def _remove_reclaim_markers(self, digests: Iterable[str]) -> None:
        for digest in digests:
            with suppress(OSError):
                (self.reclaim_marker_directory / digest).unlink()

    def _advance_mark(self, session: Session, revision: Revision) -> None:
        new_mark, marks = create_mark(session, revision), self.ledger_marks.read_marks()
        old_marks = [mark for mark in marks if mark.is_in_ledger(session)]
        if len(old_marks) < len(marks) and revision.commit_count == 1:  # Warn once per process.
            logger.warning("%s is not this project's latest ledger. Run `takeroom check`.", self.ledger.location)
        call_after_commit(session, lambda: self.ledger_marks.advance_mark(old_marks, new_mark))

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, error_type: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.ledger.close()


def _choose_default_whisper() -> str:
    # The probe runs in a subprocess, since this process may later serve the page and must not import torch.
    script = "import sys; from models.device import choose_device; sys.exit(choose_device('auto') == 'cpu')"
    command = [sys.executable, "-P", "-c", script]
    has_cuda = shutil.which("nvidia-smi") and subprocess.run(command, capture_output=True).returncode == 0
    return "large-v3-turbo" if has_cuda else "small"
