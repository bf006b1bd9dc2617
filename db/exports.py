"""Queries for exports: approved takes, the stored validation splits, and the approvals of an earlier export."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from db.enums import DecisionAction, LineRole, TakeDecision
from db.records import list_shared_names
from db.tables import Anchor, Clip, Decision, Line, Measurement, Speaker, SplitAssignment, Take, Verdict
from db.upserts import create_insert


class ApprovedTake(NamedTuple):
    id: int
    line_id: int
    source: str | None
    engine: str | None
    seed: str | None
    settings: dict[str, object] | None  # Engine-specific.
    direction: str | None
    warning: str | None
    anchor_id: int | None
    reference_digest: str | None
    parent_id: int | None
    digest: str
    suffix: str
    seconds: float
    sample_rate: int
    sample_digest: str | None
    speaker_id: int
    speaker: str
    script_id: str | None
    emotion: str
    text: str
    reading: str | None
    is_draft: bool
    transcript: str | None
    ratio: float | None
    tail: int | None
    gate: str
    cosine: float | None
    expression: float | None
    rank: int | None
    reviewer: str
    approved_at: datetime
    was_heard: bool
    preference_weights: dict[str, float] | None
    is_measurement_complete: bool | None  # None if the take is not measured.
    flag_names: list[str]
    shared_names: list[str]  # The faults that its `shared_fault` stands for.
    speech_span: tuple[float, float] | None  # In seconds; None if the take is not measured.


class PastApproval(NamedTuple):
    take_id: int
    line_id: int
    digest: str
    suffix: str
    seconds: float
    speaker: str
    emotion: str
    text: str
    reading: str | None
    approved_text: str  # The line's text at the time of the approval.
    reviewer: str
    approved_at: datetime


def list_approved_takes(
    session: Session, anchors_only: bool, speaker_id: int | None, measured_with: str
) -> list[ApprovedTake]:
    """List the approved takes of corpus lines, or the anchors if `anchors_only`, in line order."""
    query = select(
        *(Take.id, Take.line_id, Take.source, Take.engine, Take.seed, Take.settings, Take.direction, Take.warning),
        *(Take.anchor_id, Take.reference_digest, Take.parent_id),
        *(Clip.digest, Clip.suffix, Clip.seconds, Clip.rate, Clip.sample_digest),
        *(Speaker.id, Speaker.name, Line.script_id, Line.emotion, Line.text, Line.reading, Line.draft),
        *(Verdict.transcript, Verdict.ratio, Verdict.tail, Verdict.gate, Verdict.cosine, Verdict.expression),
        *(Verdict.rank, Decision.reviewer, Decision.created_at, Decision.heard, Decision.preference_weights),
        *(Verdict.is_word_check_complete & Verdict.has_all_features, Verdict.flags, Measurement.features),
    )
    query = query.select_from(Take).join(Line).join(Speaker).join(Clip, Clip.digest == Take.digest)
    query = query.join(Verdict, Verdict.take_id == Take.id).join(Decision, Decision.id == Verdict.decision_id)
    query = query.outerjoin(
        Measurement, (Measurement.digest == Take.digest) & (Measurement.measured_with == measured_with)
    )
    query = query.where(Take.id.in_(select(Anchor.take_id)) if anchors_only else Line.role == LineRole.CORPUS)
    query = query.where(Verdict.decision == TakeDecision.APPROVED).order_by(Take.line_id, Take.id)
    if speaker_id:
        query = query.where(Line.speaker_id == speaker_id)
    return [
        ApprovedTake._make(
            [
                *values,
                [flag["name"] for flag in flags],
                list_shared_names(flags),
                tuple(features["speech"]) if features else None,
            ]
        )
        for *values, flags, features in session.connection().execute(query)
    ]


def list_validation_fractions(session: Session, seed: int) -> Sequence[float]:
    """List the fractions of the splits that are stored for `seed`."""
    fraction = SplitAssignment.validation_fraction
    return session.scalars(select(fraction).filter_by(split_seed=str(seed)).distinct().order_by(fraction)).all()


def get_split_assignments(session: Session, fraction: float, seed: int) -> dict[str, bool]:
    query = select(SplitAssignment.reading, SplitAssignment.is_validation)
    return dict(session.execute(query.filter_by(validation_fraction=fraction, split_seed=str(seed))).all())


def set_split_assignments(session: Session, fraction: float, seed: int, assignments: Mapping[str, bool]) -> None:
    statement = create_insert(session, SplitAssignment)
    upsert = statement.on_conflict_do_update(
        index_elements=["reading", "split_seed", "validation_share"],
        set_={"is_validation": statement.excluded.is_validation},
    )
    rows = [
        {"validation_share": fraction, "split_seed": str(seed), "reading": key, "is_validation": is_validation}
        for key, is_validation in assignments.items()
    ]
    session.connection().execute(upsert, rows)


def list_past_approvals(session: Session) -> list[PastApproval]:
    """List every approval of a take that still has its audio, including those that were undone or superseded."""
    query = select(
        *(Take.id, Take.line_id, Clip.digest, Clip.suffix, Clip.seconds, Speaker.name),
        *(Line.emotion, Line.text, Line.reading, Decision.text, Decision.reviewer, Decision.created_at),
    )
    query = query.select_from(Take).join(Line).join(Speaker).join(Clip, Clip.digest == Take.digest)
    query = query.join(Decision, Decision.take_id == Take.id).where(Decision.action == DecisionAction.APPROVE)
    return list(map(PastApproval._make, session.connection().execute(query)))
