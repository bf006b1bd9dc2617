"""Connections to a SQLite ledger, its write lock, and copies of its file."""

import os
import sqlite3
import time
import uuid
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from sqlalchemy import URL, Connection, Engine, QueuePool, create_engine, event
from sqlalchemy.exc import OperationalError
from sqlalchemy.pool import ConnectionPoolEntry

_BUSY_POLL_MILLISECONDS = 2


class DatabaseMissingError(sqlite3.OperationalError):
    """The database file was deleted after the first connection."""


class DatabaseReplacedError(sqlite3.OperationalError):
    """The database file was deleted or replaced while a connection had it open."""


def create_sqlite_engine(path: Path, lock_timeout_seconds: float, enable_wal: bool = True) -> Engine:
    """Without `enable_wal`, the file keeps its journal mode."""

    def configure_connection(connection: sqlite3.Connection, pool_entry: ConnectionPoolEntry) -> None:
        connection.isolation_level = None  # The driver would begin a transaction only at the first write.
        # On macOS only F_FULLFSYNC flushes the drive's cache. Other systems ignore the two fullfsync settings.
        durability_pragmas = "synchronous=FULL", "fullfsync=ON", "checkpoint_fullfsync=ON"
        for pragma in (*durability_pragmas, *(["journal_mode=WAL"] if enable_wal else []), "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")
        pool_entry.info["file_id"] = _get_file_id(path)

    def begin_transaction(connection: Connection) -> None:
        if not connection.get_execution_options().get("writes"):
            connection.exec_driver_sql("BEGIN")
        elif _get_file_id(path) != connection.info["file_id"]:
            raise DatabaseReplacedError  # SQLite would commit to the unlinked file, and the write would be lost.
        else:
            _acquire_write_lock(connection, lock_timeout_seconds)

    def require_file(*_: object) -> None:
        if not path.exists():  # SQLite would create an empty database.
            raise DatabaseMissingError

    url = URL.create("sqlite", database=str(path))
    engine = create_engine(url, connect_args={"timeout": lock_timeout_seconds}, pool_size=16, max_overflow=-1)
    event.listen(engine, "connect", configure_connection)
    event.listen(engine, "begin", begin_transaction)
    event.listen(engine, "first_connect", lambda *_: event.listen(engine, "do_connect", require_file))
    return engine


class Snapshot:
    """A writable in-memory copy of a ledger on a full or read-only disk, including the commits in its WAL."""

    def __init__(self, path: Path) -> None:
        self._path, self._uri = path, f"file:{uuid.uuid4().hex}?mode=memory&cache=shared"
        self._connection = self._open_connection()  # The database exists while a connection is open.
        self._source_state = None
        while not self.is_current():
            self._source_state = self._get_source_state()
            has_shared_memory = _get_sidecar_path(path, "-shm").exists()
            with closing(self._open_source(has_shared_memory)) as source:
                source.backup(self._connection)
            if has_shared_memory:  # SQLite's locks kept the copy consistent.
                break
        self.engine = create_engine("sqlite://", creator=self._open_connection, poolclass=QueuePool, max_overflow=-1)
        event.listen(self.engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))

    def is_current(self) -> bool:
        return self._source_state == self._get_source_state()

    def close(self) -> None:
        self.engine.dispose()
        self._connection.close()

    def _open_connection(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self._uri, uri=True, isolation_level=None, check_same_thread=False)
        # With read_uncommitted, readers take no table locks in the shared cache.
        for pragma in ("read_uncommitted=ON", "temp_store=MEMORY", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")
        return connection

    def _get_source_state(self) -> list[tuple[int, int]]:
        stats = [path.stat() for path in (self._path, _get_sidecar_path(self._path, "-wal")) if path.exists()]
        return [(stat.st_size, stat.st_mtime_ns) for stat in stats if stat.st_size]

    def _open_source(self, has_shared_memory: bool) -> sqlite3.Connection:
        """Open read-only and create no file. Without a -shm file the ledger is not open, so it needs no lock."""
        uri, wal_path = f"file:{quote(os.fsencode(self._path))}?mode=ro", _get_sidecar_path(self._path, "-wal")
        if not wal_path.exists():
            return sqlite3.connect(f"{uri}&immutable=1", uri=True)
        if has_shared_memory:
            return sqlite3.connect(f"{uri}&readonly_shm=1", uri=True)
        connection = sqlite3.connect(f"{uri}&vfs={'win32' if os.name == 'nt' else 'unix'}-none", uri=True)
        connection.execute("PRAGMA locking_mode=EXCLUSIVE")  # Stores the WAL index on the heap.
        return connection


def has_data(path: Path) -> bool:
    """Call it before connecting, since SQLite deletes the WAL of an empty database file."""
    return path.exists() and path.stat().st_size > 0


def copy_database(source: Engine, target: Path) -> None:
    """Write a consistent copy to `target`, in rollback journal mode. Other connections may write meanwhile."""
    with closing(source.raw_connection()) as source_connection, closing(sqlite3.connect(target)) as target_connection:
        # The backup API copies the WAL flag. WAL needs shared memory, which network file systems lack, except in
        # exclusive locking mode.
        target_connection.execute("PRAGMA locking_mode=EXCLUSIVE")
        source_connection.backup(target_connection)
        target_connection.execute("PRAGMA journal_mode=DELETE")


def replace_database_file(source: Path, target: Path) -> None:
    """Rename `source` to `target`. No connection to either may be open."""
    for suffix in ("-wal", "-shm", "-journal"):  # SQLite would apply the old file's journal to the new file.
        _get_sidecar_path(target, suffix).unlink(missing_ok=True)
    source.replace(target)


def get_result_code(error: BaseException | None) -> int:
    """Return SQLite's primary result code, or SQLITE_OK if `error` did not come from SQLite."""
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_OK) & 0xFF


def _get_file_id(path: Path) -> int | None:
    return path.stat().st_ino if path.exists() else None


def _get_sidecar_path(path: Path, suffix: str) -> Path:
    return path.with_name(path.name + suffix)


def _acquire_write_lock(connection: Connection, timeout_seconds: float) -> None:
    """Lock at the start of the transaction, since upgrading a read lock fails without waiting.

    SQLite's own backoff grows to 100 ms and would miss the gaps between a worker's writes, so this polls instead.
    """
    connection.exec_driver_sql(f"PRAGMA busy_timeout = {_BUSY_POLL_MILLISECONDS}")
    deadline = time.monotonic() + timeout_seconds
    try:
        while True:
            try:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                return
            except OperationalError as error:
                is_locked = get_result_code(error.orig) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
                if not is_locked or time.monotonic() > deadline:
                    raise
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {round(1000 * timeout_seconds)}")
