"""Queries on stored clips: what refers to them, and which can be reclaimed."""

from collections.abc import Container, Sequence

from more_itertools import chunked
from sqlalchemy import Exists, delete, exists, select, union, update
from sqlalchemy.orm import Session

from db import decisions, jobs, metadata
from db.enums import DecisionAction, TakeDecision
from db.tables import (
    OUTDATED_REVISION,
    Anchor,
    Clip,
    Decision,
    LedgerMetadata,
    Line,
    Measurement,
    Pair,
    Speaker,
    Take,
    Verdict,
)

_REPLACED_PREFIX = "replaced:"  # Of a metadata key, which maps a lost clip's digest to that of its replacement.
_MAX_KEYS_PER_STATEMENT = 5_000


def list_clips(session: Session) -> Sequence[Clip]:
    return session.scalars(select(Clip).order_by(Clip.digest)).all()


def list_takes_with_digest(session: Session, digest: str) -> Sequence[Take]:
    return session.scalars(select(Take).where(Take.digest == digest).order_by(Take.id)).all()


def list_reclaimable_takes(session: Session) -> list[Take]:
    """List the rejected, unreferenced takes whose samples no other take, reference or pair uses.

    A take that only inherits a rejection through shared audio is excluded, since no reviewer decided on it.
    """
    referenced_ids = set(session.scalars(union(select(Take.parent_id), select(Take.anchor_id), select(Anchor.take_id))))
    query = select(Take).join(Verdict).order_by(Take.id)
    query = query.where(Verdict.decision == TakeDecision.REJECTED, ~Take.named_neutral, ~Take.pending)
    query = query.where(_has_decision(DecisionAction.REJECT))
    rejected_takes = {take.id: take for take in session.scalars(query) if take.id not in referenced_ids}
    required_digests = _get_reference_and_pair_digests(session)
    rows = session.connection().execute(select(Take.id, Clip.digest, Clip.sample_digest).join(Clip, Take.clip)).all()
    required_digests |= {row.sample_digest or row.digest for row in rows if row.id not in rejected_takes}
    return [
        take
        for take in rejected_takes.values()
        if take.clip and not {take.digest, _get_sample_digest(take.clip)} & required_digests
    ]


def mark_reclaimed(session: Session, digests: Container[str | None]) -> int:
    """Detach the clips in `digests` from their reclaimable takes. Return the number of takes."""
    takes = [take for take in list_reclaimable_takes(session) if take.digest in digests]
    for take in takes:
        take.reclaimed_digest = take.digest
        take.reclaimed_sample_digest = _get_sample_digest(take.clip) if take.clip else None
        take.clip, take.verdict = None, None
    jobs.end_reclaimed_jobs(session)
    for line_ids in chunked(sorted({take.line_id for take in takes}), _MAX_KEYS_PER_STATEMENT):
        session.execute(update(Line).where(Line.id.in_(line_ids)).values(verdict_revision=OUTDATED_REVISION))
    _delete_unused_clips(session, get_reclaimed_digests(session))
    return len(takes)


def list_approved_take_ids(session: Session, digest: str) -> Sequence[int]:
    """List the takes of the clip `digest` that are approved, or that an undo would make approved again."""
    query = select(Take.id).outerjoin(Verdict).where(Verdict.decision.is_distinct_from(TakeDecision.REJECTED))
    query = query.where(Take.digest == digest, _has_decision(DecisionAction.APPROVE))
    return session.scalars(query.order_by(Take.id)).all()


def replace_clip(session: Session, old_digest: str, new_digest: str) -> Sequence[Take]:
    """Point every take and reference at `new_digest`. Return the changed takes, which are queued for measurement."""
    changed_takes = list_takes_with_digest(session, old_digest)
    for take in changed_takes:
        take.clip = session.get_one(Clip, new_digest)
    jobs.requeue_measurements(session, new_digest, include_failed=True)
    session.execute(update(Take).filter_by(reference_digest=old_digest).values(reference_digest=new_digest))
    session.execute(update(Speaker).filter_by(reference_digest=old_digest).values(reference_digest=new_digest))
    metadata.set_value(session, _REPLACED_PREFIX + old_digest, new_digest)
    _delete_unused_clips(session, {old_digest})
    return changed_takes


def list_digests(session: Session) -> Sequence[str]:
    return session.scalars(select(Clip.digest)).all()


def get_known_digests(session: Session) -> set[str]:
    """Return the digests of all stored, reclaimed and replaced clips."""
    query = select(LedgerMetadata.name).where(LedgerMetadata.name.startswith(_REPLACED_PREFIX))
    replaced_digests = {name.removeprefix(_REPLACED_PREFIX) for name in session.scalars(query)}
    return {*list_digests(session), *get_reclaimed_digests(session), *replaced_digests}


def get_reclaimed_digests(session: Session) -> set[str]:
    return set(filter(None, session.scalars(select(Take.reclaimed_digest).where(Take.reclaimed_digest.is_not(None)))))


def get_used_digests(session: Session) -> set[str | None]:
    return set(session.scalars(select(Take.digest))) | _get_reference_and_pair_digests(session)


def _get_reference_and_pair_digests(session: Session) -> set[str | None]:
    columns = Take.reference_digest, Speaker.reference_digest, Pair.before_digest, Pair.after_digest
    digests = set(session.scalars(union(*(select(column) for column in columns))))
    return digests | decisions.list_reference_digests(session)


def _delete_unused_clips(session: Session, candidate_digests: set[str]) -> None:
    session.flush()
    unused_digests = candidate_digests.intersection(list_digests(session)).difference(get_used_digests(session))
    for digests in chunked(sorted(unused_digests), _MAX_KEYS_PER_STATEMENT):
        session.execute(delete(Measurement).where(Measurement.digest.in_(digests)))
        session.execute(delete(Clip).where(Clip.digest.in_(digests)))


def _has_decision(action: DecisionAction) -> Exists:
    """Return the condition that the enclosing query's take has a decision with `action` that was not undone."""
    return exists().where(Decision.take_id == Take.id, Decision.action == action, decisions.match_not_undone())


def _get_sample_digest(clip: Clip) -> str:
    """A clip that was stored before sample digests existed is identified by its file's digest."""
    return clip.sample_digest or clip.digest
