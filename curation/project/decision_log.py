"""Appends decisions to the ledger, with optimistic concurrency control on lines."""

import getpass
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field

from curation.errors import TakeroomError
from curation.project.lookup import get_competing_line_ids
from curation.rules.preference.features import Weights
from db import decisions, speakers
from db.enums import DecisionAction, LineRole
from db.ledger import Session
from db.tables import Decision, Line, Take

_MAX_ID_DIGITS = 9  # A longer number could overflow PostgreSQL's integer.


class OutdatedViewError(TakeroomError):
    """The state changed after the reviewer loaded it."""


@dataclass(frozen=True)
class DecisionContext:
    """The author of a step, and the state on which it is based. A step is a group of decisions that undo together."""

    reviewer: str
    expected_version: str | None = None  # The version of the line or speaker that the reviewer loaded; None for any.
    # An idempotency key. The page uses TAB_ID-NUMBER, and steps with the same TAB_ID do not conflict.
    step_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    shown_weights: Weights | None = None  # Those with which the page ordered the line; None for the current ones.


def get_local_reviewer() -> str:
    """Return the operating system's user name."""
    try:
        return getpass.getuser()
    except (OSError, KeyError, ImportError):  # Windows raises ImportError if USERNAME is unset.
        return "reviewer"


def get_line_version(session: Session, last_decision_id: int, competing_lines: Sequence[Line]) -> str:
    """Encode what a step on `competing_lines` depends on: their decisions, a corpus line's anchor, and their texts."""
    first_line, parts = competing_lines[0], [str(last_decision_id)]
    if first_line.role == LineRole.CORPUS and (
        anchor := speakers.get_anchor_take(session, first_line.speaker_id, first_line.emotion)
    ):
        parts.append(f"anchor {anchor.id}")
    return "|".join([*parts, *(line.text for line in competing_lines)])


def require_expected_version(session: Session, target: Take | Line, context: DecisionContext) -> None:
    """Raise `OutdatedViewError` if the line of `target` has changed since `context.expected_version`."""
    if context.expected_version is None:
        return
    line, verdict = (target.line, target.verdict) if isinstance(target, Take) else (target, None)
    line_ids = get_competing_line_ids(session, line)
    id_text = context.expected_version.partition("|")[0][:_MAX_ID_DIGITS]
    expected_decision_id = int(id_text) if id_text.isdecimal() else 0
    conflicting_reviewer = decisions.find_conflicting_reviewer(
        session,
        line_ids,
        # The take's effective decision may be on the same audio in another line.
        decision_id=verdict.decision_id if verdict else None,
        after_id=expected_decision_id,
        ignored_step_prefix="".join(context.step_id.rpartition("-")[:2]),
    )
    if conflicting_reviewer and conflicting_reviewer != context.reviewer:
        raise OutdatedViewError(
            "project.line_changed_by_reviewer",
            "This line was changed elsewhere by {reviewer}, so nothing was saved. Review it again.",
            reviewer=conflicting_reviewer,
        )
    competing_lines = [session.get_one(Line, line_id) for line_id in line_ids]
    current_version = get_line_version(session, expected_decision_id, competing_lines)
    if conflicting_reviewer or context.expected_version != current_version:
        raise OutdatedViewError(
            "project.line_changed", "This line was changed elsewhere, so nothing was saved. Review it again."
        )


def record_decision(
    session: Session, context: DecisionContext, target: Take | Line | None, action: DecisionAction, heard: bool = False
) -> Decision:
    """Add a decision to `session`. `target` is None for a change to a speaker or to the settings."""
    line, take = (target.line, target) if isinstance(target, Take) else (target, None)
    decision = Decision(
        step=context.step_id,
        line_id=line and line.id,
        take_id=take and take.id,
        action=action,
        text=line.text if line else "",
        reading=(line and line.reading) or "",
        heard=heard,
        was_pick=bool(take and take.verdict and take.verdict.rank == 1),
        reviewer=context.reviewer,
    )
    session.add(decision)
    return decision
