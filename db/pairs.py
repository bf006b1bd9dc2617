"""Queries on pairs, and on the approved retakes that also form triplets."""

from collections.abc import Mapping, Sequence

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session, aliased, undefer

from db import jobs
from db.enums import JobPriority, JobStatus, TakeDecision
from db.leases import HAS_LIVE_LEASE
from db.tables import Job, Pair, Take, Verdict


def insert_pairs(session: Session, rows: Sequence[Mapping[str, int]]) -> None:
    """Insert pseudo pairs, each with its `number`, and queue their jobs."""
    if rows:
        session.connection().execute(insert(Pair), rows)
        jobs.enqueue_new_pairs(session)


def list_pairs(session: Session) -> Sequence[Pair]:
    return session.scalars(select(Pair).order_by(Pair.id)).all()


def delete_planned_pairs(session: Session) -> None:
    """Delete the pairs that have no audio, except those that a worker is generating."""
    is_running = jobs.match_status(JobStatus.RUNNING, priorities=[JobPriority.PAIR])
    leased_ids = select(Job.pair_id).where(is_running, HAS_LIVE_LEASE)
    session.connection().execute(delete(Pair).where(Pair.before_digest.is_(None), Pair.id.not_in(leased_ids)))


def list_approved_retakes(session: Session) -> Sequence[tuple[Take, Take]]:
    """Return each approved retake as a tuple of its parent and itself."""
    parent = aliased(Take)
    query = select(parent, Take).join(parent, parent.id == Take.parent_id).join(Verdict, Verdict.take_id == Take.id)
    query = query.where(Verdict.decision == TakeDecision.APPROVED, Take.direction.is_not(None)).order_by(Take.id)
    return [(before, after) for before, after in session.execute(query.options(undefer(Take.latent)))]
