"""Connections to a PostgreSQL ledger, and its write lock.

Behind a pooler such as PgBouncer, no state outlives a transaction on the server, so transaction mode works.
"""

import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, Literal

from sqlalchemy import Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import OperationalError

if TYPE_CHECKING:
    import psycopg

IDLE_TIMEOUT_SECONDS = 20.0  # A writer that is idle for this long counts as suspended, and loses the lock.
_CONNECT_TIMEOUT_SECONDS = 10
_LOCK_WARNING_SECONDS = 3.0
_WRITE_LOCK_KEY = 0x74616B65  # Arbitrary, but no other program in the database may use it.
_LOCK_NOT_AVAILABLE = "55P03"
# The keepalives end the transaction of an unreachable client after 30 s.
_SERVER_SETTINGS = {"tcp_keepalives_idle": 15, "tcp_keepalives_interval": 5, "tcp_keepalives_count": 3, "jit": "off"}
_LOCK_HOLDER_QUERY = f"""
    SELECT application_name, pid FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND objid = {_WRITE_LOCK_KEY} AND granted AND datname = current_database()
"""

logger = logging.getLogger(__name__)


class LockTimeoutError(Exception):
    """The write lock was not released within the timeout. `holder` identifies the process that has it."""

    def __init__(self, timeout_seconds: float, holder: str) -> None:
        super().__init__(timeout_seconds, holder)
        self.timeout_seconds, self.holder = timeout_seconds, holder


def open_connection(url: str) -> "psycopg.Connection[Any]":
    """Connect with the configuration that the ledger and the job queue share. Parameters in `url` take precedence."""
    import psycopg
    from sqlalchemy.dialects.postgresql.psycopg import dialect

    _, url_parameters = dialect().create_connect_args(make_url(url))
    defaults = {
        "connect_timeout": _CONNECT_TIMEOUT_SECONDS,
        "application_name": f"takeroom pid {os.getpid()} on {socket.gethostname()}",
    }
    parameters: dict[str, Any] = {**defaults, **url_parameters, "client_encoding": "utf8"}
    connection = psycopg.connect(autocommit=True, **parameters)
    # A pooler reports a process id of its own at login. Its next server connection would lack prepared statements.
    if connection.execute("SELECT pg_backend_pid()").fetchone() != (connection.info.backend_pid,):
        connection.prepare_threshold = None
    connection.autocommit = False
    return connection


def create_postgres_engine(url: str, lock_timeout_seconds: float) -> Engine:
    def configure_session(connection: "psycopg.Connection[Any]", _: object) -> None:
        if not _is_pooled(connection):  # Setting them once saves a round trip in each read transaction.
            connection.execute(_build_settings_sql("SESSION", lock_timeout_seconds).encode())
            connection.commit()

    engine = create_engine(
        "postgresql+psycopg://",
        creator=lambda: open_connection(url),
        isolation_level="REPEATABLE READ",
        pool_size=16,
        pool_pre_ping=True,
    )
    event.listen(engine, "connect", configure_session)
    event.listen(engine, "begin", lambda connection: _begin_transaction(connection, lock_timeout_seconds))
    return engine


def remove_options(url: str) -> str:
    """Return `url` without its `options` parameter."""
    parsed_url = make_url(url)
    return str(parsed_url.difference_update_query(["options"])) if "options" in parsed_url.query else url


@contextmanager
def keep_alive(connection: Connection) -> Iterator[None]:
    """Send heartbeats inside a write, so that the idle timeout ends a suspended process but not a long computation."""
    import psycopg

    driver_connection, stop_event = connection.connection.driver_connection, threading.Event()

    def send_heartbeats() -> None:
        with suppress(psycopg.Error):  # The writer gets the same error at its next statement.
            while not stop_event.wait(IDLE_TIMEOUT_SECONDS / 4) and driver_connection:
                driver_connection.execute("SELECT 1", prepare=False)  # psycopg serialises a connection's threads.

    def stop_heartbeats(*_: object) -> None:
        stop_event.set()
        thread.join()

    (thread := threading.Thread(target=send_heartbeats, daemon=True)).start()
    event.listen(connection, "rollback", stop_heartbeats)  # A rollback returns the connection to the pool.
    try:
        yield
    finally:
        stop_heartbeats()


def _is_pooled(connection: "psycopg.Connection[Any] | None") -> bool:
    """`open_connection` disables prepared statements exactly if it detects a pooler."""
    return connection is not None and connection.prepare_threshold is None


def _build_settings_sql(scope: Literal["SESSION", "LOCAL"], lock_timeout_seconds: float) -> str:
    settings = _SERVER_SETTINGS | {"lock_timeout": round(1000 * lock_timeout_seconds)}
    return "; ".join(f"SET {scope} {name} = {value}" for name, value in settings.items())


def _begin_transaction(connection: Connection, lock_timeout_seconds: float) -> None:
    """Serialise writers with an advisory lock, so that the ledger has the same invariants as in SQLite."""
    settings_sql = _build_settings_sql("LOCAL", lock_timeout_seconds)
    if not connection.get_execution_options().get("writes"):
        if _is_pooled(connection.connection.driver_connection):
            connection.exec_driver_sql(settings_sql)
        return
    if _acquire_write_lock(connection, min(_LOCK_WARNING_SECONDS, lock_timeout_seconds / 2), settings_sql):
        return
    logger.warning("Waiting for the ledger's write lock, which is held by %s.", _get_lock_holder(connection))
    if not _acquire_write_lock(connection, lock_timeout_seconds, settings_sql):
        raise LockTimeoutError(lock_timeout_seconds, _get_lock_holder(connection))


def _acquire_write_lock(connection: Connection, timeout_seconds: float, settings_sql: str) -> bool:
    """Run `settings_sql` once the lock is held. Return False after `timeout_seconds`."""
    try:
        # Under REPEATABLE READ, the transaction's snapshot would predate the wait.
        connection.exec_driver_sql(
            "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; "
            f"SET LOCAL idle_in_transaction_session_timeout = {round(1000 * IDLE_TIMEOUT_SECONDS)}; "
            f"SET LOCAL lock_timeout = {round(1000 * timeout_seconds)}; "
            f"SELECT pg_advisory_xact_lock({_WRITE_LOCK_KEY}); {settings_sql}"
        )
    except OperationalError as error:
        if getattr(error.orig, "sqlstate", None) != _LOCK_NOT_AVAILABLE:
            raise
        connection.connection.rollback()
        return False
    return True


def _get_lock_holder(connection: Connection) -> str:
    """Return the holder's application name and backend process id, or "?" if it has released the lock since."""
    holder = connection.exec_driver_sql(_LOCK_HOLDER_QUERY).first()
    connection.connection.rollback()  # The isolation level can be set only at the start of a transaction.
    return f'"{holder.application_name}" (PostgreSQL backend {holder.pid})' if holder else "?"
