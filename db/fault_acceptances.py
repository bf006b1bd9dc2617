"""Which shared faults are accepted for which speakers. It follows from the log of decisions."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from db.decision_values import decode_speaker_fault
from db.decisions import IS_UNDOABLE
from db.enums import DecisionAction
from db.tables import Decision


class Acceptance(NamedTuple):
    reviewer: str
    accepted_at: datetime


def get_acceptances(session: Session) -> dict[tuple[int, str], Acceptance]:
    """Return them by speaker id and flag name. For each, the last decision that is not undone applies."""
    has_action = Decision.action.in_([DecisionAction.ACCEPT_FAULT, DecisionAction.WITHDRAW_ACCEPTANCE])
    query = select(Decision).where(Decision.line_id.is_(None), has_action, IS_UNDOABLE).order_by(Decision.id)
    last_decisions = {decode_speaker_fault(decision): decision for decision in session.scalars(query)}
    return {
        key: Acceptance(decision.reviewer, decision.created_at)
        for key, decision in last_decisions.items()
        if decision.action == DecisionAction.ACCEPT_FAULT
    }
