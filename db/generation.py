"""Queries for scheduling takes, for cancelling them, and on the results of the worker's models."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session, joinedload

from db.enums import PENDING_STATUSES, JobKind
from db.jobs import match_status
from db.tables import Clip, Job, Line, Measurement, Take

_MAX_WARNING_COUNT = 5


class EngineWarning(NamedTuple):
    text: str
    take_count: int


class MeasuredClip(NamedTuple):
    clip: Clip
    transcript: str


def count_takes(session: Session) -> int:
    return session.scalar(select(func.count()).select_from(Take)) or 0


def list_requested_lines(session: Session, speaker_ids: Sequence[int], limit: int) -> Sequence[int]:
    query = select(Line.id).where(Line.needs_scheduling == True)  # noqa: E712 (`IS true` would not use the index)
    # `+ 0` disables the index on `speaker_id`, with which the planner would read and sort all of the speaker's lines.
    return session.scalars(query.where((Line.speaker_id + 0).in_(speaker_ids)).order_by(Line.id).limit(limit)).all()


def find_take_with_line(session: Session, take_id: int) -> Take | None:
    return session.get(Take, take_id, options=[joinedload(Take.line)])


def list_planned_takes(session: Session, line_id: int) -> Sequence[Take]:
    """Return the line's pending takes that have no audio."""
    return [take for take in session.scalars(select(Take).filter_by(line_id=line_id, digest=None)) if take.pending]


def delete_planned_takes(session: Session) -> int:
    """Return the number of deleted takes. Leased takes are included, or a failure would queue them again."""
    session.execute(update(Line).where(Line.needs_scheduling).values({Line.needs_scheduling: False}))
    take_ids = select(Job.take_id).where(match_status(*PENDING_STATUSES), Job.kind == JobKind.GENERATION)
    return session.connection().execute(delete(Take).where(Take.id.in_(take_ids))).rowcount


def list_engine_warnings(session: Session) -> Sequence[EngineWarning]:
    """Return the most frequent warnings."""
    query = select(Take.warning, func.count()).where(Take.warning > "").group_by(Take.warning)
    rows = session.execute(query.order_by(func.count().desc()).limit(_MAX_WARNING_COUNT))
    return [EngineWarning._make(row) for row in rows]


def find_measured_clip(session: Session, max_seconds: float) -> MeasuredClip | None:
    query = select(Clip, Measurement.transcript).join(Measurement).where(Clip.seconds <= max_seconds)
    row = session.execute(query.limit(1)).first()
    return MeasuredClip._make(row) if row else None
