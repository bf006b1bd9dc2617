"""Queries for spot checks: the takes that are approved unheard, and each check's takes in their random order."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Select, exists, func, insert, select
from sqlalchemy.orm import Session

from db.decisions import IS_UNDOABLE, match_not_undone
from db.enums import DecisionAction, LineRole, TakeDecision
from db.records import FeaturesRecord
from db.tables import Decision, Line, Measurement, SpotCheckTake, Take, Verdict

_SPOKEN_TEXT = func.coalesce(Line.reading, Line.text)


class UncheckedTake(NamedTuple):
    id: int
    digest: str
    spoken_text: str


class CheckTake(NamedTuple):
    """A take of a spot check, in its current state."""

    id: int
    line_id: int
    has_rejection: bool
    is_approved_unheard: bool | None
    initial_text: str  # `SpotCheckTake.spoken_text`.
    spoken_text: str


class MeasuredTake(NamedTuple):
    id: int
    line_id: int
    text: str
    features: FeaturesRecord
    vectors: bytes


def count_unheard_takes(session: Session, speaker_id: int | None) -> int:
    query = _select_unheard_takes(func.count())
    return session.scalar(query.where(Line.speaker_id == speaker_id) if speaker_id else query) or 0


def list_unchecked_takes(session: Session) -> list[UncheckedTake]:
    """List the takes that are approved unheard and belong to no spot check."""
    query = _select_unheard_takes(Take.id, Take.digest, _SPOKEN_TEXT)
    query = query.where(~exists().where(SpotCheckTake.take_id == Take.id))
    return list(map(UncheckedTake._make, session.connection().execute(query)))


def add_check(session: Session, check_number: int, ordered_takes: Sequence[UncheckedTake]) -> None:
    rows = [
        {"take_id": take.id, "check_number": check_number, "position": position, "spoken_text": take.spoken_text}
        for position, take in enumerate(ordered_takes)
    ]
    session.connection().execute(insert(SpotCheckTake), rows)


def get_last_check_number(session: Session) -> int:
    """Checks are numbered from 1, without gaps."""
    return session.scalar(select(func.max(SpotCheckTake.check_number))) or 0


def list_started_check_numbers(session: Session) -> list[int]:
    """A check whose start was undone is not listed, but keeps its takes and their order."""
    query = select(Decision.detail).filter_by(line_id=None, action=DecisionAction.SPOT_CHECK).where(IS_UNDOABLE)
    return sorted({int(str(detail)) for detail in session.scalars(query)})


def list_check_takes(session: Session, check_number: int, speaker_id: int | None = None) -> list[CheckTake]:
    """List the takes in the order in which they are drawn."""
    query = select(
        Take.id,
        Take.line_id,
        Take.digest.is_(None) | Verdict.decision.is_not_distinct_from(TakeDecision.REJECTED),  # Or reclaimed.
        (Verdict.decision == TakeDecision.APPROVED) & ~Decision.heard & ~Line.draft,
        SpotCheckTake.spoken_text,
        _SPOKEN_TEXT,
    )
    query = query.select_from(SpotCheckTake).join(Take).join(Line).outerjoin(Verdict, Verdict.take_id == Take.id)
    query = query.outerjoin(Decision, Decision.id == Verdict.decision_id)
    # With the subquery, SQLite joins in the order of the take ids, which is three times as fast as in the random order.
    take_ids = select(SpotCheckTake.take_id).filter_by(check_number=check_number).correlate(None)
    query = query.where(SpotCheckTake.take_id.in_(take_ids)).order_by(SpotCheckTake.position)
    if speaker_id:
        query = query.where(Line.speaker_id == speaker_id)
    return list(map(CheckTake._make, session.connection().execute(query).all()))


def get_initial_text(session: Session, take_id: int) -> str | None:
    """Return None if the take is in no check."""
    return session.scalar(select(SpotCheckTake.spoken_text).filter_by(take_id=take_id))


def get_heard_take_ids(session: Session, action: DecisionAction) -> set[int | None]:
    """Return the takes with a heard decision of `action`. A reclaimed take has no verdict, so the log is read."""
    return set(session.scalars(_select_heard_take_ids(action)))


def get_measured_take(session: Session, take_id: int, measured_with: str) -> MeasuredTake | None:
    query = _add_measurements(select(Take.id).join(Line), measured_with).where(Take.id == take_id)
    return next(map(MeasuredTake._make, session.connection().execute(query).all()), None)


def list_measured_unheard_takes(
    session: Session, near_line: Line, measured_with: str, limit: int
) -> list[MeasuredTake]:
    """List up to `limit` takes, preferring the speaker, then the emotion, then the neighbours of `near_line`."""
    id_query = _select_unheard_takes(Take.id).where(Take.id.not_in(_select_heard_take_ids(DecisionAction.KEEP)))
    id_query = id_query.order_by(
        Line.speaker_id != near_line.speaker_id, Line.emotion != near_line.emotion, func.abs(Line.id - near_line.id)
    )
    query = select(Take.id).join(Line).where(Take.id.in_(id_query.limit(limit).correlate(None))).order_by(Take.id)
    return list(map(MeasuredTake._make, session.connection().execute(_add_measurements(query, measured_with))))


def _add_measurements(query: Select[Any], measured_with: str) -> Select[Any]:
    query = query.join(Measurement, (Measurement.digest == Take.digest) & (Measurement.measured_with == measured_with))
    return query.add_columns(Take.line_id, Line.text, Measurement.features, Measurement.vectors)


def _select_heard_take_ids(action: DecisionAction) -> Select[Any]:
    return select(Decision.take_id).where(Decision.action == action, Decision.heard, match_not_undone()).correlate(None)


def _select_unheard_takes(*columns: Any) -> Select[Any]:
    """Select the takes that a corpus export would hold, and whose approval was made unheard."""
    query = select(*columns).select_from(Line).join(Take).join(Verdict)
    query = query.join(Decision, Decision.id == Verdict.decision_id)
    return query.where(
        Line.role == LineRole.CORPUS, ~Line.draft, Verdict.decision == TakeDecision.APPROVED, ~Decision.heard
    )
