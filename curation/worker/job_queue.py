"""Dispatches the jobs of takes to workers, through huey.

A huey task only lists take ids. All state is in the ledger's job table, and `enqueue_pending_jobs` dispatches any job
that is still queued there. A lost, corrupt or outdated huey queue therefore loses no work.
"""

import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any, TypeVar

from huey import PostgresHuey, SqliteHuey
from huey.serializer import JSONSerializer
from more_itertools import chunked
from pydantic import Field, TypeAdapter

from curation import scheduler
from curation.project.lookup import find_take
from curation.project.project import Project
from curation.retakes import directions
from db import leases, postgres
from db.enums import JobKind, JobPriority
from db.leases import QueuedTake, WorkKey
from db.ledger import LedgerError
from db.tables import MAX_ID

T = TypeVar("T")
# huey stores a task as "MODULE.NAME". Both are explicit, so that moving the function does not change the stored name.
_TASK_IDENTITY = {"__module__": "takeroom", "name": "process_takes"}
_DEFAULT_RETAKE_COUNT = 4
_BATCHES_PER_POLL = 4  # Small, so that a later job with a higher priority does not wait long.
_TAKE_IDS = TypeAdapter(Annotated[list[Annotated[int, Field(ge=1, le=MAX_ID)]], Field(max_length=1_000)])
_CORRUPTION_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)  # The last: no such table.


def _validate_take_ids(take_ids: Sequence[int]) -> list[int]:
    """The huey task. The work runs outside it, since huey would swallow its errors."""
    return _TAKE_IDS.validate_python(take_ids)


class JobQueue:
    def __init__(self, project: Project) -> None:
        self._project, self._path = project, project.directory / "queue.sqlite"
        self._lock = threading.Lock()
        self._huey: Any = None  # Opened on first use.
        self._inode: int | None = None

    def request_takes(
        self, line_id: int, count: int | None = None, retake: scheduler.RetakeRequest | None = None
    ) -> list[int]:
        take_ids = scheduler.schedule_extra_takes(self._project, line_id, count, retake=retake)
        with suppress(LedgerError, OSError):  # `enqueue_pending_jobs` will find the jobs in the ledger.
            for take_id in take_ids:
                self._enqueue_task([take_id], JobPriority.REQUESTED)
            if isinstance(self._project.ledger.location, Path):
                # On Windows, a worker cannot delete a corrupt queue file that this process has open.
                self._call_huey(lambda: self._huey.storage.close())
        return take_ids

    def request_retakes(
        self, take_id: int, direction: str, count: int | None = None, confirmed: bool = False
    ) -> list[int]:
        """Raise `UnsureDirectionError`, and schedule nothing, if `direction` is unsure and not `confirmed`."""
        requested_change = directions.require_requested_change(self._project, take_id, direction, confirmed)
        with self._project.ledger.read() as session:
            line_id = find_take(session, take_id).line_id
        retake = scheduler.RetakeRequest(take_id, " ".join(direction.split()), requested_change)
        return self.request_takes(line_id, _DEFAULT_RETAKE_COUNT if count is None else count, retake)

    def enqueue_pending_jobs(self, batch_size: int, blocked_keys: Sequence[WorkKey] = ()) -> None:
        """Dispatch the next queued jobs, with up to `batch_size` measurement jobs in one task."""
        with self._project.ledger.read() as session:
            queued_takes = leases.list_next_takes(session, _BATCHES_PER_POLL * batch_size, blocked_keys)
        for (priority, _), group in groupby(queued_takes, _get_batch_key):
            # Clips of similar length need less padding in one batch.
            for batch in chunked(sorted(group, key=lambda take: take.seconds or 0), batch_size):
                self._enqueue_task([take.take_id for take in batch], priority)

    def dequeue_task(self) -> list[int] | None:
        """Return the next task's take ids, or None if there is no task. An unknown or corrupt task has no ids."""
        if (data := self._call_huey(lambda: self._huey.storage.dequeue())) is None:
            return None
        try:
            return self._huey.deserialize_task(data).execute()
        except Exception:  # `data` is arbitrary bytes, so any error type is possible.
            return []

    def close(self) -> None:
        if self._huey is not None:
            self._huey.storage.close()
            self._huey = None

    def _enqueue_task(self, take_ids: Sequence[int], priority: int) -> None:
        self._call_huey(lambda: self._task(take_ids, priority=-priority))  # huey runs the highest value first.

    def _call_huey(self, action: Callable[[], T], may_rebuild: bool = True) -> T:
        """Run `action` on an open queue, and convert the errors of huey's database driver."""
        try:
            with self._lock:
                if self._huey is None or self._inode != self._get_inode():  # Another process may have rebuilt it.
                    self._open_queue()
                return action()
        except Exception as error:
            if type(error).__module__.partition(".")[0] not in ("sqlite3", "psycopg"):
                raise
            with self._lock:
                self.close()
                is_corrupt = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF in _CORRUPTION_CODES
                if not (may_rebuild and is_corrupt and isinstance(error, sqlite3.Error)):
                    raise LedgerError(
                        "worker.queue_error",
                        "The queue of {directory}: {reason}.",
                        directory=self._project.directory,
                        reason=" ".join(str(error).split()),
                    ) from error
                for suffix in ("-wal", "-shm", ""):
                    Path(f"{self._path}{suffix}").unlink(missing_ok=True)
        return self._call_huey(action, may_rebuild=False)

    def _open_queue(self) -> None:
        self.close()
        # JSON and not pickle, since a project may come from an untrusted source.
        options, location = {"serializer": JSONSerializer(), "results": False}, self._project.ledger.location
        if isinstance(location, Path):
            self._huey = SqliteHuey("takeroom", filename=str(self._path), timeout=60, **options)
        else:
            with self._project.ledger.write():  # Serialises the creation of huey's tables between machines.
                self._huey = PostgresHuey(
                    "takeroom", connection=lambda: postgres.open_connection(location), blocking=False, **options
                )
        self._task, self._inode = self._huey.task(**_TASK_IDENTITY)(_validate_take_ids), self._get_inode()

    def _get_inode(self) -> int | None:
        try:
            return self._path.stat().st_ino
        except FileNotFoundError:
            return None


def _get_batch_key(take: QueuedTake) -> tuple[int, int | None]:
    """A generation job, or a job on which a worker has crashed, is a task of its own."""
    can_batch = take.kind == JobKind.MEASUREMENT and not take.attempts
    return take.priority, None if can_batch else take.take_id
