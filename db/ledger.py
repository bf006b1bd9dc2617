"""Connections to the ledger, and its one write path."""

import filecmp
import itertools
import sqlite3
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TypeVar

from sqlalchemy import Engine, text
from sqlalchemy.exc import DBAPIError, IntegrityError, TimeoutError
from sqlalchemy.orm import Session

from db import postgres, revisions, schema_version, sqlite, transfer
from db.revisions import Revision

T = TypeVar("T")
_LOCK_TIMEOUT_SECONDS = 60
_AFTER_COMMIT_KEY, _AFTER_ROLLBACK_KEY = "after_commit", "after_rollback"

__all__ = [
    "Ledger",
    "LedgerError",
    "LedgerReadOnlyError",
    "LedgerUnwritableError",
    "Session",
    "call_after_commit",
    "call_after_rollback",
]


class LedgerError(Exception):
    """A storage failure. It has a code, an English template and parameters, like `curation.messages.Message`."""

    def __init__(self, code: str, template: str, /, **parameters: object) -> None:
        self.code, self.template, self.parameters = code, template, parameters

    def __str__(self) -> str:
        return self.template.format_map(self.parameters)


class LedgerUnwritableError(LedgerError):
    """The ledger's disk is full or read-only."""


class LedgerReadOnlyError(LedgerUnwritableError):
    """Freeing space would not make the ledger writable."""


class _ThreadState(threading.local):
    writes_derived_data = False  # True inside `run_with_snapshot_fallback`.


def call_after_commit(session: Session, callback: Callable[[], None]) -> None:
    """Run `callback` once the write transaction of `session` is durable. It must not raise."""
    session.info.setdefault(_AFTER_COMMIT_KEY, []).append(callback)


def call_after_rollback(session: Session, callback: Callable[[], None]) -> None:
    """Run `callback` if the write transaction of `session`, or its commit, raises."""
    session.info.setdefault(_AFTER_ROLLBACK_KEY, []).append(callback)


class Ledger:
    def __init__(
        self,
        location: Path | str,
        before_write: Callable[[Session], None] | None = None,
        on_revision: Callable[[Session, Revision], None] | None = None,
        *,
        enable_wal: bool = True,
    ) -> None:
        """`location` is a SQLite file or a PostgreSQL URL. Pass `enable_wal=False` for a file on a network drive.

        `before_write` runs once the write lock is held, and may raise. If `on_revision` is given, each transaction
        that changes content gets a revision, and calls `on_revision` before its commit.
        """
        self.location = location
        with self._convert_driver_errors():
            self._engine = (
                sqlite.create_sqlite_engine(location, _LOCK_TIMEOUT_SECONDS, enable_wal)
                if isinstance(location, Path)
                else postgres.create_postgres_engine(location, _LOCK_TIMEOUT_SECONDS)
            )
        self._write_engine = self._engine.execution_options(writes=True)
        self._write_lock = threading.Lock()  # Between threads, it is fairer and faster than the database's lock.
        self._before_write, self._on_revision = before_write, on_revision
        self._revision: Revision | None = None
        self._snapshot: sqlite.Snapshot | None = None
        self._thread_state = _ThreadState()
        self._backups_directory: Path | None = None  # Set by `upgrade`.
        self._upgrade_rows: Callable[[], None] | None = None
        self._is_upgraded = True
        self._random_project_id = uuid.uuid4()

    @property
    def is_snapshot(self) -> bool:
        """Whether reads use an in-memory copy, because the ledger could not be written."""
        return self._snapshot is not None

    @contextmanager
    def read(self) -> Iterator[Session]:
        """Open a read transaction with snapshot isolation. It never waits for a writer."""
        with self._convert_driver_errors(), Session(self._get_read_engine()) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Open a write transaction, which is serialised with all others and durable when the block ends."""
        writes_derived_data = self._thread_state.writes_derived_data
        with self._write_lock:
            snapshot, revision = self._snapshot if writes_derived_data else None, None
            with self._begin_write(snapshot) as session:
                was_migrated = self.is_snapshot and not snapshot and self._migrate(session, is_snapshot=False)
                tracker = revisions.ChangeTracker(session.connection())
                if self._before_write:
                    self._before_write(session)
                yield session
                if not session.in_transaction():  # The caller rolled it back.
                    return
                session.flush()
                if self._on_revision and tracker.has_changed_content and not writes_derived_data:
                    revision = revisions.add_revision(session, self._revision)
                    self._on_revision(session, revision)
            if not snapshot:
                self._revision = revision or self._revision
                if was_migrated or tracker.has_changed_rows:
                    self._snapshot, self._is_upgraded = None, False
                for callback in session.info.pop(_AFTER_COMMIT_KEY, ()):
                    callback()

    def run_with_snapshot_fallback(self, action: Callable[[], T]) -> T:
        """Run `action`, which writes only derived data, such as verdicts.

        If the disk is full or read-only, `action` runs again on an in-memory snapshot, which then also serves reads.
        Every other write still goes to the ledger file, and either fails or discards the snapshot.
        """
        if self._thread_state.writes_derived_data:
            return action()
        self._thread_state.writes_derived_data = True
        try:
            if (snapshot := self._snapshot) and not snapshot.is_current():
                self._snapshot, self._is_upgraded = None, False
            self._upgrade_if_needed()
            return action()
        except LedgerUnwritableError as error:
            self._create_snapshot(error)
            return action()
        finally:
            self._thread_state.writes_derived_data = False

    def refresh_snapshot(self) -> None:
        """If reads use a snapshot, update it with the commits of other processes."""
        self.run_with_snapshot_fallback(lambda: None)

    def get_schema_version(self) -> str | None:
        """Return None for an empty database."""
        with self.read() as session:
            return schema_version.get_schema_version(session.connection())

    def upgrade(self, backups_directory: Path, upgrade_rows: Callable[[], None] | None = None) -> None:
        """Migrate to the latest schema and assign a project id, after saving a copy in `backups_directory`.

        `upgrade_rows` then derives what a migration cannot. Both are repeated whenever a snapshot starts or ends.
        """
        self._backups_directory, self._upgrade_rows, self._is_upgraded = backups_directory, upgrade_rows, False
        self.refresh_snapshot()

    def save_as(self, target: Path) -> None:
        """Write a SQLite copy to `target`, with the same schema version. Other processes may write meanwhile."""
        with self._copy_to_temporary_file(target, self._get_read_engine()) as temporary_path:
            sqlite.replace_database_file(temporary_path, target)

    def save_numbered_copy(self, target: Path) -> None:
        """Like `save_as`, but append a number to the name if `target` exists with different content."""
        numbered_paths = (target.with_stem(f"{target.stem}-{number}") for number in itertools.count(2))
        with self._copy_to_temporary_file(target, self._engine) as temporary_path:
            paths = itertools.chain([target], numbered_paths)
            usable_paths = (path for path in paths if not path.exists() or filecmp.cmp(path, temporary_path, False))
            temporary_path.replace(next(usable_paths))

    def copy_into(self, target: "Ledger") -> None:
        """Copy every table into the empty database `target` in one transaction, and close `target`."""
        try:
            with (
                self._convert_driver_errors(),
                Session(self._engine) as source_session,
                target.write() as target_session,
            ):
                if not transfer.is_database_empty(target_session.connection()):
                    raise LedgerError(
                        "ledger.target_not_empty",
                        "{location} has tables in it already. Use an empty database.",
                        location=target.location,
                    )
                transfer.copy_database(source_session.connection(), target_session.connection())
        finally:
            target.close()

    def list_integrity_errors(self) -> list[LedgerError]:
        """Return the first findings of SQLite's integrity check. There is no such check for PostgreSQL."""
        with self.read() as session:
            findings = session.scalars(text("PRAGMA quick_check(5)")).all() if isinstance(self.location, Path) else []
        return [
            LedgerError(
                "ledger.integrity_error", "{location} is damaged: {reason}", location=self.location, reason=finding
            )
            for finding in findings
            if finding != "ok"
        ]

    def close(self) -> None:
        self._engine.dispose()
        if snapshot := self._snapshot:
            self._snapshot, self._is_upgraded = None, False
            snapshot.close()

    def _get_read_engine(self) -> Engine:
        return snapshot.engine if (snapshot := self._snapshot) else self._engine

    @contextmanager
    def _begin_write(self, snapshot: sqlite.Snapshot | None) -> Iterator[Session]:
        engine = snapshot.engine if snapshot else self._write_engine
        session = Session(engine, expire_on_commit=False)
        try:
            with self._convert_driver_errors(), session, session.begin():
                connection = session.connection()
                with nullcontext() if isinstance(self.location, Path) else postgres.keep_alive(connection):
                    yield session
        except Exception:
            for callback in session.info.pop(_AFTER_ROLLBACK_KEY, ()):
                callback()
            raise

    def _create_snapshot(self, write_error: LedgerUnwritableError) -> None:
        if self._snapshot or not isinstance(self.location, Path) or not sqlite.has_data(self.location):
            raise write_error
        with self._convert_driver_errors():
            self._snapshot, self._is_upgraded = sqlite.Snapshot(self.location), False
        self._upgrade_if_needed()

    def _upgrade_if_needed(self) -> None:
        if self._is_upgraded or self._backups_directory is None:
            return
        with self.read() as session:
            is_up_to_date = self._is_up_to_date(session)
        if not is_up_to_date:
            with self._write_lock, self._begin_write(self._snapshot) as session:
                self._migrate(session, self.is_snapshot)
        if self._upgrade_rows:
            self._upgrade_rows()
        self._is_upgraded = True

    def _is_up_to_date(self, session: Session) -> bool:
        version = schema_version.get_schema_version(session.connection())
        supported_versions = schema_version.list_schema_versions()
        if version not in (None, *supported_versions):
            raise LedgerError(
                "ledger.newer_schema",
                "{location} was written by a newer Takeroom (format {version}; this one reads up to {max_version}). "
                "Upgrade Takeroom to open it.",
                location=self.location,
                version=version,
                max_version=supported_versions[-1],
            )
        return version == supported_versions[-1] and revisions.get_project_id(session) is not None

    def _migrate(self, session: Session, is_snapshot: bool) -> bool:
        """Return False if the ledger was up to date."""
        if self._backups_directory is None or self._is_up_to_date(session):
            return False
        version = schema_version.get_schema_version(session.connection())
        if version != schema_version.list_schema_versions()[-1]:
            if version and not is_snapshot:
                self.save_numbered_copy(self._backups_directory / f"ledger-format-{version}.sqlite")
            schema_version.migrate_schema(session.connection(), "head")
        revisions.assign_project_id(session, self._random_project_id)
        return True

    @contextmanager
    def _copy_to_temporary_file(self, target: Path, source: Engine) -> Iterator[Path]:
        temporary_path = target.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise LedgerUnwritableError(
                "ledger.cannot_create_directory",
                "Cannot create the directory {path}: {reason}.",
                path=error.filename,
                reason=error.strerror,
            ) from error
        try:
            if isinstance(self.location, Path):
                with self._convert_driver_errors(target):
                    sqlite.copy_database(source, temporary_path)
            else:
                self.copy_into(Ledger(temporary_path, enable_wal=False))
            yield temporary_path
        finally:
            if temporary_path.exists():  # On a read-only disk, unlinking a missing file raises EROFS.
                temporary_path.unlink()

    @contextmanager
    def _convert_driver_errors(self, location: Path | None = None) -> Iterator[None]:
        try:
            yield
        except IntegrityError:
            raise  # A constraint violation is a bug, not a storage failure.
        except (DBAPIError, sqlite3.Error, TimeoutError, postgres.LockTimeoutError) as error:
            raise _to_ledger_error(getattr(error, "orig", error), location or self.location) from error


def _to_ledger_error(cause: BaseException, location: Path | str) -> LedgerError:
    if isinstance(cause, postgres.LockTimeoutError):
        return LedgerError(
            "ledger.lock_timeout",
            "{location}: the write lock was not released within {seconds:g} s: it is held by {holder}. "
            "Let that process finish, or stop it.",
            location=location,
            seconds=cause.timeout_seconds,
            holder=cause.holder,
        )
    if isinstance(cause, sqlite.DatabaseReplacedError):
        return LedgerError(
            "ledger.file_replaced",
            "{location} was removed or replaced while in use. Restart Takeroom.",
            location=location,
        )
    if isinstance(cause, sqlite.DatabaseMissingError):
        return LedgerError("ledger.file_missing", "{location} no longer exists.", location=location)
    parameters = {"location": location, "reason": " ".join(str(cause).split()).rstrip(".")}
    match sqlite.get_result_code(cause):
        case sqlite3.SQLITE_FULL:
            return LedgerUnwritableError(
                "ledger.disk_full", "{location}: {reason}. Free some space; earlier changes are safe.", **parameters
            )
        case sqlite3.SQLITE_IOERR:
            return LedgerUnwritableError(
                "ledger.io_error", "{location}: {reason}. The disk may be full; earlier changes are safe.", **parameters
            )
        case sqlite3.SQLITE_READONLY:
            return LedgerReadOnlyError(
                "ledger.read_only", "{location}: {reason}. The project directory must be writable.", **parameters
            )
        case sqlite3.SQLITE_CANTOPEN:
            return LedgerUnwritableError(
                "ledger.cannot_open", "{location}: {reason}. The project directory must be writable.", **parameters
            )
        case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
            return LedgerError("ledger.corrupt", "{location}: {reason}. Restore it from a backup.", **parameters)
        case sqlite3.SQLITE_BUSY:
            return LedgerError(
                "ledger.busy",
                "{location}: {reason}. Another process is writing to it, or was suspended in a write: "
                "resume or stop that process.",
                **parameters,
            )
    return LedgerError("ledger.driver_error", "{location}: {reason}.", **parameters)
