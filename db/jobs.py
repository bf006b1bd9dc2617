"""The job table: its state machine, the creation of jobs, and counts.

A take's job is a generation job until the take has audio, and a measurement job from then on. A measurement job with
one of `COMPLETION_PRIORITIES` is a completion job: it only adds what a stored measurement lacks.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from more_itertools import chunked
from sqlalchemy import ColumnElement, Select, SQLColumnExpression, case, exists, func, insert, literal, select, update
from sqlalchemy.orm import Session

from db.enums import COMPLETION_PRIORITIES, PENDING_STATUSES, JobKind, JobPriority, JobStatus
from db.lines import MAX_IDS_PER_QUERY
from db.records import MessageRecord
from db.tables import Job, Measurement, Pair, Take

TAKE_PRIORITIES = tuple(priority for priority in JobPriority if priority != JobPriority.PAIR)
_NEW_TAKE_PRIORITIES = tuple(priority for priority in TAKE_PRIORITIES if priority not in COMPLETION_PRIORITIES)


class JobEvent(Enum):
    LEASE = auto()
    RELEASE = auto()  # The worker returns the job, and the attempt does not count.
    FAIL_ATTEMPT = auto()  # The lease expired or the job raised an error, and the attempt counts.
    STORE_AUDIO = auto()  # A generation job becomes a measurement job, under the same lease.
    COMPLETE = auto()
    FAIL = auto()
    RESET = auto()
    DISMISS = auto()  # A failure no longer matters.


class _Transition(NamedTuple):
    sources: Collection[JobStatus]
    values: Mapping[str, object]


_QUEUED, _RUNNING, _DONE, _FAILED = JobStatus.QUEUED, JobStatus.RUNNING, JobStatus.DONE, JobStatus.FAILED
_REFUNDED_ATTEMPTS = case((Job.attempts > 0, Job.attempts - 1), else_=0)
# A queued job can also end: a worker whose lease has expired may still deliver its result.
_TRANSITIONS = {
    JobEvent.LEASE: _Transition([_QUEUED], {"status": _RUNNING, "attempts": Job.attempts + 1}),
    JobEvent.RELEASE: _Transition([_RUNNING], {"status": _QUEUED, "attempts": _REFUNDED_ATTEMPTS, "error": None}),
    JobEvent.FAIL_ATTEMPT: _Transition([_RUNNING], {"status": _QUEUED}),
    JobEvent.STORE_AUDIO: _Transition([_QUEUED, _RUNNING], {"kind": JobKind.MEASUREMENT}),
    JobEvent.COMPLETE: _Transition([_QUEUED, _RUNNING], {"status": _DONE, "error": None}),
    JobEvent.FAIL: _Transition([_QUEUED, _RUNNING], {"status": _FAILED}),
    JobEvent.RESET: _Transition([_QUEUED, _DONE, _FAILED], {"status": _QUEUED, "attempts": 0, "error": None}),
    JobEvent.DISMISS: _Transition([_FAILED], {"status": _DONE, "error": None}),
}


class IllegalTransitionError(RuntimeError):
    """A programming error: the event does not apply to a selected job."""


class FailedTake(NamedTuple):
    take_id: int
    error: MessageRecord


class PendingCount(NamedTuple):
    priority: JobPriority
    kind: JobKind
    take_count: int


def transition_jobs(
    session: Session,
    event: JobEvent,
    *conditions: ColumnElement[bool],
    worker_id: str | None = None,
    error: MessageRecord | None = None,
) -> None:
    """Apply `event` to the jobs that match `conditions`. No other function changes a job's status or kind.

    Raise `IllegalTransitionError`, and change no job, if `event` does not apply to one of them.
    """
    if (event == JobEvent.LEASE) != (worker_id is not None) or (event == JobEvent.FAIL and error is None):
        raise IllegalTransitionError(f"{event.name} is invalid with worker_id={worker_id!r} and error={error!r}.")
    session.flush()
    connection, transition = session.connection(), _TRANSITIONS[event]
    states = connection.execute(select(Job.kind, Job.status).where(*conditions).distinct()).all()
    for kind, status in states:
        if status not in transition.sources or (event == JobEvent.STORE_AUDIO and kind != JobKind.GENERATION):
            raise IllegalTransitionError(f"{event.name} does not apply to a {kind} job with status {status}.")
    if not states:
        return
    values = dict(transition.values)
    if "status" in values:
        values["leased_by"] = worker_id
    if error:
        values["error"] = error
    connection.execute(update(Job).where(*conditions).values(values))
    _expire_job_attributes(session)


def _expire_job_attributes(session: Session) -> None:
    for instance in session.identity_map.values():
        if isinstance(instance, Take | Pair):
            session.expire(instance, ["pending", "error"])
        elif isinstance(instance, Job):
            session.expire(instance)


def match_jobs(job_ids: Collection[int], leased_by: str | None = None) -> ColumnElement[bool]:
    """With `leased_by`, exclude a job that has ended, or whose lease has passed to another worker."""
    return Job.id.in_(job_ids) & (Job.leased_by == leased_by) if leased_by else Job.id.in_(job_ids)


def match_takes(take_ids: Collection[int]) -> ColumnElement[bool]:
    return Job.take_id.in_(take_ids)


def match_status(*statuses: JobStatus, priorities: Iterable[JobPriority] = TAKE_PRIORITIES) -> ColumnElement[bool]:
    """Build a condition that uses the index on priority and status. By default it matches only the jobs of takes."""
    return Job.priority.in_([int(priority) for priority in priorities]) & Job.status.in_(statuses)


def enqueue_new_takes(
    session: Session, priority: JobPriority = JobPriority.BULK, line_priorities: Mapping[int, JobPriority] | None = None
) -> None:
    """Create the jobs of newly inserted takes. `line_priorities` overrides `priority` by line id."""
    kind = case((Take.digest.is_(None), JobKind.GENERATION.value), else_=JobKind.MEASUREMENT.value)
    overrides = {line_id: int(value) for line_id, value in (line_priorities or {}).items()}
    take_priority = case(overrides, value=Take.line_id, else_=int(priority)) if overrides else literal(int(priority))
    _insert_jobs(session, Take.id, "take_id", kind, take_priority)


def enqueue_new_pairs(session: Session) -> None:
    """Create the jobs of newly inserted pairs."""
    _insert_jobs(session, Pair.id, "pair_id", literal(JobKind.PAIR.value), literal(int(JobPriority.PAIR)))


def _insert_jobs(
    session: Session,
    subject_id: SQLColumnExpression[int],
    column_name: str,
    kind: ColumnElement[str],
    priority: ColumnElement[int],
) -> None:
    """Ids only increase, so the new rows are those above the highest id that has a job."""
    session.flush()
    last_id = select(func.coalesce(func.max(Job.__table__.c[column_name]), 0)).scalar_subquery()
    rows = select(subject_id, kind, priority, literal(_QUEUED.value), literal(0)).where(subject_id > last_id)
    column_names = [column_name, "kind", "priority", "status", "attempts"]
    session.connection().execute(insert(Job).from_select(column_names, rows))
    _expire_job_attributes(session)


def enqueue_unmeasured_takes(session: Session, measured_with: str) -> None:
    is_measured = exists().where(Measurement.digest == Take.digest, Measurement.measured_with == measured_with)
    take_ids = select(Take.id).where(Take.digest.is_not(None), ~is_measured)
    _require_full_measurement(session, take_ids)
    transition_jobs(session, JobEvent.RESET, Job.status == _DONE, Job.take_id.in_(take_ids))


def requeue_measurements(session: Session, digest: str, include_failed: bool) -> None:
    """Queue the takes of the clip `digest` for measurement again."""
    statuses = [_QUEUED, _DONE, _FAILED] if include_failed else [_QUEUED, _DONE]
    take_ids = select(Take.id).where(Take.digest == digest)
    _require_full_measurement(session, take_ids)
    transition_jobs(session, JobEvent.RESET, Job.status.in_(statuses), Job.take_id.in_(take_ids))


def _require_full_measurement(session: Session, take_ids: Select[int]) -> None:
    """Turn the completion jobs of `take_ids`, in any status, back into ordinary measurement jobs."""
    _set_priority(session, JobPriority.BULK, Job.priority.in_(COMPLETION_PRIORITIES), Job.take_id.in_(take_ids))


def _set_priority(session: Session, priority: JobPriority, *conditions: ColumnElement[bool]) -> None:
    session.flush()
    session.connection().execute(update(Job).where(*conditions).values(priority=int(priority)))
    _expire_job_attributes(session)


def sync_completion_jobs(session: Session, required_priorities: Mapping[int, JobPriority | None]) -> None:
    """Queue a completion job for each take id with a priority, and cancel that of each take id with None.

    A running job is left alone: when it ends, its take's verdict is updated, which calls this function again.
    A failed job that is still required stays failed until it is retried.
    """
    query = select(Take.id, Job.status, Job.priority).join(Take.job).where(match_takes(list(required_priorities)))
    queued_ids: dict[JobPriority, list[int]] = defaultdict(list)
    cancelled_ids: dict[JobEvent, list[int]] = defaultdict(list)
    for take_id, status, priority in session.connection().execute(query).all():
        if (required_priority := required_priorities[take_id]) is not None:
            if status == _DONE:
                queued_ids[required_priority].append(take_id)
            elif status == _QUEUED and priority in COMPLETION_PRIORITIES and priority != required_priority:
                _set_priority(session, required_priority, match_takes([take_id]))
        elif priority in COMPLETION_PRIORITIES and status in (_QUEUED, _FAILED):
            cancelled_ids[JobEvent.COMPLETE if status == _QUEUED else JobEvent.DISMISS].append(take_id)
    for priority, take_ids in queued_ids.items():
        _set_priority(session, priority, match_takes(take_ids))
        transition_jobs(session, JobEvent.RESET, match_takes(take_ids))
    for event, take_ids in cancelled_ids.items():
        transition_jobs(session, event, match_takes(take_ids))


def requeue_pairs(session: Session, pair_ids: Iterable[int]) -> None:
    for batch in chunked(pair_ids, MAX_IDS_PER_QUERY):
        transition_jobs(session, JobEvent.RESET, Job.pair_id.in_(batch))


def retry_failed_takes(session: Session, excluded_take_ids: Collection[int] = ()) -> None:
    transition_jobs(session, JobEvent.RESET, match_status(_FAILED), ~match_takes(excluded_take_ids))


def end_reclaimed_jobs(session: Session) -> None:
    """A take whose audio was reclaimed cannot be retried, or have its measurement completed."""
    is_reclaimed = exists().where(Take.id == Job.take_id, Take.reclaimed_digest.is_not(None))
    transition_jobs(session, JobEvent.COMPLETE, match_status(*PENDING_STATUSES), is_reclaimed)
    transition_jobs(session, JobEvent.DISMISS, match_status(_FAILED), is_reclaimed)


def complete_pending_takes(session: Session) -> None:
    """For takes that were inserted together with their measurements."""
    transition_jobs(session, JobEvent.COMPLETE, match_status(*PENDING_STATUSES))


def add_attempts(session: Session, job_ids: Collection[int], count: int) -> None:
    """Add `count`, which may be negative, to the attempts of these jobs."""
    session.execute(update(Job).where(match_jobs(job_ids)).values(attempts=Job.attempts + count))


def filter_pending_take_ids(session: Session, take_ids: Collection[int]) -> set[int | None]:
    """Unlike `Take.pending`, this includes the takes that wait only for a completion job."""
    return set(session.scalars(select(Job.take_id).where(match_takes(take_ids), Job.status.in_(PENDING_STATUSES))))


def count_pending_jobs(session: Session, priorities: Iterable[JobPriority]) -> int:
    return session.scalar(select(func.count()).where(match_status(*PENDING_STATUSES, priorities=priorities))) or 0


def count_pending_takes(session: Session) -> int:
    """Count the takes that wait for generation or for their measurement."""
    return count_pending_jobs(session, _NEW_TAKE_PRIORITIES)


def count_pending_completions(session: Session) -> int:
    return count_pending_jobs(session, COMPLETION_PRIORITIES)


def count_pending_take_jobs(session: Session) -> int:
    """Count both the pending takes and the pending completion jobs."""
    return count_pending_jobs(session, TAKE_PRIORITIES)


def count_pending_pairs(session: Session) -> int:
    return count_pending_jobs(session, [JobPriority.PAIR])


def count_pending_by_priority(session: Session) -> Sequence[PendingCount]:
    query = select(Job.priority, Job.kind, func.count()).where(match_status(*PENDING_STATUSES))
    rows = session.execute(query.group_by(Job.priority, Job.kind).order_by(Job.priority, Job.kind))
    return [PendingCount(JobPriority(priority), kind, count) for priority, kind, count in rows]


def list_failed_takes(session: Session) -> Sequence[FailedTake]:
    rows = session.execute(select(Job.take_id, Job.error).where(match_status(_FAILED)))
    # ORDER BY would make SQLite scan the index on `take_id`.
    return sorted(FailedTake._make(row) for row in rows)
