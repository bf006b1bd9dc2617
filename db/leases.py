"""Queries on workers, the jobs that they lease, and the jobs that are available to them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Double, FunctionElement, delete, exists, false, func, or_, select, tuple_
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import Session

from db.enums import JobKind, JobPriority, JobStatus
from db.jobs import match_status
from db.records import MessageRecord
from db.tables import Clip, Job, Line, Pair, Take, Worker

MAX_LEASE_SECONDS = 10.0

# A path from a job kind down to one line or take. A prefix matches all jobs below it.
WorkKey = tuple[str | int, ...]
MEASUREMENT_KEY = (JobKind.MEASUREMENT,)
ENGINE_KEY_LENGTH, SPEAKER_KEY_LENGTH, EMOTION_KEY_LENGTH = 3, 4, 5
_KEY_COLUMNS = {
    JobKind.GENERATION: (
        func.coalesce(Take.engine, ""),
        Take.direction.is_not(None),
        Line.speaker_id,
        Line.emotion,
        Line.id,
    ),
    JobKind.MEASUREMENT: (Take.id,),
}
TAKE_JOB_KINDS = tuple(_KEY_COLUMNS)
_JOB_COLUMNS = Job.id, Job.kind, func.coalesce(Job.take_id, Job.pair_id), Job.attempts, Job.error


class JobRow(NamedTuple):
    id: int
    kind: JobKind
    subject_id: int  # The id of the take or pair.
    attempts: int
    error: MessageRecord | None


class QueuedTake(NamedTuple):
    take_id: int
    kind: JobKind
    priority: int
    attempts: int
    seconds: float | None


class RunningJob(NamedTuple):
    id: int
    kind: JobKind
    take_id: int | None
    leased_by: str
    is_lease_live: bool


class _DatabaseTime(FunctionElement[float]):
    """Unix time by the database's clock, since the clocks of several machines differ."""

    type, inherit_cache = Double(), True


compiles(_DatabaseTime, "sqlite")(lambda *_, **__: "((julianday('now') - 2440587.5) * 86400)")
compiles(_DatabaseTime, "postgresql")(lambda *_, **__: "extract(epoch FROM statement_timestamp())")

# A lease that expires more than `MAX_LEASE_SECONDS` ahead was written before the clock was set back.
_IS_WORKER_LIVE = (Worker.lease_expires_at > _DatabaseTime()) & (
    Worker.lease_expires_at < _DatabaseTime() + (MAX_LEASE_SECONDS + 1)
)
HAS_LIVE_LEASE = exists().where(Worker.id == Job.leased_by, _IS_WORKER_LIVE)


def renew_lease(session: Session, worker: Worker, seconds: float) -> None:
    worker.lease_expires_at = float(session.scalar(select(_DatabaseTime())) or 0) + seconds
    session.merge(worker)


def list_live_workers(session: Session) -> Sequence[Worker]:
    return session.scalars(select(Worker).where(_IS_WORKER_LIVE)).all()


def remove_worker(session: Session, worker_id: str) -> None:
    """Also remove the workers whose lease has expired."""
    session.execute(delete(Worker).where((Worker.id == worker_id) | ~_IS_WORKER_LIVE))


def list_running_jobs(session: Session) -> Sequence[RunningJob]:
    query = select(Job.id, Job.kind, Job.take_id, Job.leased_by, HAS_LIVE_LEASE)
    rows = session.execute(query.where(match_status(JobStatus.RUNNING, priorities=JobPriority)))
    return [RunningJob._make(row) for row in rows]


def get_generation_key(take: Take) -> WorkKey:
    """Directed retakes have separate keys, since they need additional models."""
    line = take.line
    return JobKind.GENERATION, take.engine or "", take.direction is not None, line.speaker_id, line.emotion, line.id


def list_next_takes(session: Session, limit: int, blocked_keys: Sequence[WorkKey]) -> Sequence[QueuedTake]:
    """Return the first `limit` queued takes that no key in `blocked_keys` matches, by priority and id."""
    query = select(Job.take_id, Job.kind, Job.priority, Job.attempts, Clip.seconds)
    query = query.select_from(Job).join(Take).join(Take.line).outerjoin(Take.clip)
    query = query.where(match_status(JobStatus.QUEUED), ~_match_keys(blocked_keys))
    return [QueuedTake._make(row) for row in session.execute(query.order_by(Job.priority, Job.take_id).limit(limit))]


def list_queued_take_jobs(
    session: Session, take_ids: Collection[int], blocked_keys: Sequence[WorkKey]
) -> Sequence[JobRow]:
    query = select(*_JOB_COLUMNS).select_from(Job).join(Take).join(Take.line)
    query = query.where(Job.take_id.in_(take_ids), Job.status == JobStatus.QUEUED, ~_match_keys(blocked_keys))
    return [JobRow._make(row) for row in session.execute(query.order_by(Job.take_id))]


def list_next_pair_job(session: Session, preferred_numbers: range | None) -> Sequence[JobRow]:
    """Return at most one queued job, of a pair in `preferred_numbers` if there is one."""
    query = select(*_JOB_COLUMNS).order_by(Job.take_id, Job.pair_id).limit(1)  # The order of the index.
    row = None
    if preferred_numbers:
        pair_ids = select(Pair.id).where(Pair.number.between(preferred_numbers[0], preferred_numbers[-1]))
        row = session.execute(query.where(Job.pair_id.in_(pair_ids), Job.status == JobStatus.QUEUED)).first()
    row = row or session.execute(query.where(match_status(JobStatus.QUEUED, priorities=[JobPriority.PAIR]))).first()
    return [JobRow._make(row)] if row else []


def _match_keys(keys: Sequence[WorkKey]) -> ColumnElement[bool]:
    """The query must join `Take` and `Line`."""
    paths_by_shape = defaultdict(list)
    for key in keys:
        if key and key[0] in TAKE_JOB_KINDS:
            paths_by_shape[JobKind(str(key[0])), len(key) - 1].append(key[1:])
    conditions = [
        (Job.kind == kind) & tuple_(*_KEY_COLUMNS[kind][:length]).in_(paths) if length else Job.kind == kind
        for (kind, length), paths in paths_by_shape.items()
    ]
    return or_(false(), *conditions)
