"""Queries for the learned preference: the approvals that it is fitted on, and the lines that it orders."""

from collections.abc import Sequence
from typing import cast

from sqlalchemy import exists, func, select, update
from sqlalchemy.orm import Session, aliased

from db.decisions import match_not_undone
from db.enums import DecisionAction, LineRole, LineState
from db.records import ChoiceRecord
from db.tables import OUTDATED_REVISION, Decision, Line

_LaterDecision = aliased(Decision)
_HAS_CHOICE = Decision.choice.is_not(None) & match_not_undone()
# Built once, since every approval runs it.
_COUNT_CHOICES = select(func.count(Decision.id)).where(_HAS_CHOICE)


def count_choices(session: Session) -> int:
    """Count the approvals that have a choice and were not undone."""
    return session.connection().scalar(_COUNT_CHOICES) or 0


def list_training_decision_ids(session: Session, skipped_count: int, limit: int) -> Sequence[int]:
    """List the `limit` choices before the latest `skipped_count`, except those that were superseded by then."""
    query = select(Decision.id).where(_HAS_CHOICE).order_by(Decision.id.desc())
    decision_ids = session.scalars(query.offset(skipped_count).limit(limit)).all()
    if not decision_ids:
        return []
    is_superseded = exists().where(
        _LaterDecision.line_id == Decision.line_id,
        _LaterDecision.id > Decision.id,
        _LaterDecision.id <= decision_ids[0],
        (_LaterDecision.action == DecisionAction.APPROVE)
        | ((_LaterDecision.action == DecisionAction.REJECT) & (_LaterDecision.take_id == Decision.take_id)),
        match_not_undone(_LaterDecision),
    )
    query = select(Decision.id).where(Decision.id.in_(decision_ids), ~is_superseded)
    return session.scalars(query.order_by(Decision.id)).all()


def list_choices(session: Session, decision_ids: Sequence[int]) -> Sequence[ChoiceRecord]:
    query = select(Decision.choice).where(Decision.id.in_(decision_ids)).order_by(Decision.id)
    return cast(Sequence[ChoiceRecord], session.scalars(query).all())


def mark_undecided_lines_outdated(session: Session) -> None:
    query = update(Line).where(
        Line.role == LineRole.CORPUS, Line.state == LineState.OPEN, Line.verdict_revision != OUTDATED_REVISION
    )
    session.execute(query.values(verdict_revision=OUTDATED_REVISION))
