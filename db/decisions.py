"""Queries on the append-only log of decisions."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, exists, func, insert, select, update
from sqlalchemy.orm import Session, aliased

from db.decision_values import StoredValues, decode_speaker_change
from db.enums import DecisionAction, LineState, TakeDecision
from db.review_queue import UndecidedLine
from db.tables import OUTDATED_REVISION, Decision, Line, Take, Verdict

# These actions change no state, so they do not change a line's version.
UNVERSIONED_ACTIONS = (DecisionAction.NOTE, DecisionAction.KEEP, DecisionAction.SKIP)

_UndoDecision = aliased(Decision)
IS_UNDOABLE = Decision.undone_decision_id.is_(None) & ~exists().where(_UndoDecision.undone_decision_id == Decision.id)


class UndoableStep(NamedTuple):
    """A step, with the values of its last decision."""

    step_id: str
    decision_id: int
    action: DecisionAction
    take_id: int | None
    line_id: int | None
    subject: str | None  # For a decision without a line: the name of the speaker or setting.
    line_count: int


class LineEdit(NamedTuple):
    """An EDIT decision. `text` and `reading` are the new values, and `before` is from `encode_line_text`."""

    line_id: int
    text: str
    reading: str
    before: StoredValues


def match_not_undone(decision: type[Decision] = Decision) -> ColumnElement[bool]:
    """Unlike `IS_UNDOABLE`, this also matches a decision that an undo has skipped, which keeps its effect."""
    return ~exists().where(_UndoDecision.undone_decision_id == decision.id, _UndoDecision.action == DecisionAction.UNDO)


def list_decisions_by_line(session: Session, line_ids: Iterable[int]) -> dict[int | None, list[Decision]]:
    decisions_by_line = defaultdict(list)
    for decision in session.scalars(select(Decision).where(Decision.line_id.in_(list(line_ids)))):
        decisions_by_line[decision.line_id].append(decision)
    return decisions_by_line


def find_conflicting_reviewer(
    session: Session, line_ids: Iterable[int], decision_id: int | None, after_id: int, ignored_step_prefix: str
) -> str | None:
    """Return the reviewer of a decision later than `after_id` that is on `line_ids` or has the id `decision_id`."""
    query = select(Decision.step, Decision.reviewer).where(
        Decision.line_id.in_(list(line_ids)) | (Decision.id == (decision_id or 0)),
        Decision.id > after_id,
        Decision.action.not_in(UNVERSIONED_ACTIONS),
    )
    for step_id, reviewer in session.execute(query).all():
        if not (ignored_step_prefix and step_id.startswith(ignored_step_prefix)):
            return reviewer
    return None


def has_step(session: Session, step_id: str) -> bool:
    return session.scalar(select(Decision.id).where(Decision.step == step_id).limit(1)) is not None


def list_undoable_steps(session: Session, reviewer: str, limit: int) -> list[UndoableStep]:
    """List the steps of `reviewer`, newest first."""
    steps: list[UndoableStep] = []
    query = select(Decision.id, Decision.step, Decision.action, Decision.take_id, Decision.line_id, Decision.detail)
    query = query.where(Decision.reviewer == reviewer, IS_UNDOABLE).order_by(Decision.id.desc()).limit(limit)
    extent_query = select(Decision.step, func.min(Decision.id), func.count(Decision.line_id.distinct()))
    while len(steps) < limit and (rows := session.execute(query).all()):
        last_rows = {row.step: row for row in reversed(rows)}
        extents = session.execute(extent_query.where(Decision.step.in_(last_rows)).group_by(Decision.step)).all()
        for step_id, _, line_count in extents:
            row = last_rows[step_id]
            subject = None if row.line_id else row.detail
            action = DecisionAction(row.action)
            steps.append(UndoableStep(step_id, row.id, action, row.take_id, row.line_id, subject, line_count))
        # The next page starts before these steps, so a bulk step costs one query.
        query = query.where(Decision.id < min(first_id for _, first_id, _ in extents))
    return sorted(steps, key=lambda step: -step.decision_id)[:limit]


def list_undoable_decisions(session: Session, step_id: str, reviewer: str) -> Sequence[Decision]:
    query = select(Decision).where(Decision.step == step_id, IS_UNDOABLE).order_by(Decision.id)
    return [decision for decision in session.scalars(query) if decision.reviewer == reviewer]


def add_undo_decisions(
    session: Session, step_id: str, reviewer: str, targets: Sequence[Decision], action: DecisionAction
) -> None:
    """Add an UNDO or SKIP decision for each of `targets`."""
    rows: list[dict[str, object]] = [
        {"line_id": target.line_id, "take_id": target.take_id, "text": target.text, "undoes": target.id}
        for target in targets
    ]
    _insert_decisions(session, step_id, reviewer, action, rows)


def add_edits(session: Session, step_id: str, reviewer: str, edits: Sequence[LineEdit]) -> None:
    rows: list[dict[str, object]] = [
        {"line_id": edit.line_id, "text": edit.text, "reading": edit.reading, "before": edit.before} for edit in edits
    ]
    _insert_decisions(session, step_id, reviewer, DecisionAction.EDIT, rows)


def approve_unheard(session: Session, step_id: str, reviewer: str, lines: Sequence[UndecidedLine]) -> None:
    """Approve the pick of each line. That changes no rank, so most verdicts are updated directly in SQL."""
    if not lines:
        return
    rows: list[dict[str, object]] = [
        {
            "line_id": line.id,
            "take_id": line.pick_id,
            "text": line.text,
            "reading": line.reading or "",
            "was_pick": True,
            "preference_weights": line.preference_weights,
        }
        for line in lines
    ]
    _insert_decisions(session, step_id, reviewer, DecisionAction.APPROVE, rows)
    execute = session.connection().execute
    verdict_update = update(Verdict).where(Verdict.take_id == Decision.take_id, Decision.step == step_id)
    execute(verdict_update.values(decision=TakeDecision.APPROVED, decision_id=Decision.id))
    step_line_ids = select(Decision.line_id).filter_by(step=step_id)
    execute(update(Line).where(Line.id.in_(step_line_ids)).values(state=LineState.APPROVED))
    # An approved retake joins the baseline, and an approval of shared audio affects other lines.
    has_side_effects = Take.direction.is_not(None) | Verdict.shared_audio_state.is_not(None)
    affected_line_ids = select(Take.line_id).join(Verdict).join(Decision, Decision.id == Verdict.decision_id)
    affected_line_ids = affected_line_ids.where(Decision.step == step_id, has_side_effects)
    execute(update(Line).where(Line.id.in_(affected_line_ids)).values(verdict_revision=OUTDATED_REVISION))


def withdraw_approvals(session: Session, step_id: str) -> None:
    """Remove the approvals of the bulk step `step_id` from the verdicts, and mark its lines as outdated."""
    execute = session.connection().execute
    is_from_step = Verdict.decision_id.in_(select(Decision.id).filter_by(step=step_id))
    approved_line_ids = select(Take.line_id).join(Verdict).where(is_from_step)
    execute(update(Line).where(Line.id.in_(approved_line_ids)).values(state=LineState.OPEN))
    execute(update(Verdict).where(is_from_step).values(decision=None, decision_id=None))
    step_line_ids = select(Decision.line_id).filter_by(step=step_id)
    execute(update(Line).where(Line.id.in_(step_line_ids)).values(verdict_revision=OUTDATED_REVISION))


def list_reference_digests(session: Session) -> set[str]:
    """Return the digests of speakers' earlier base references, which undo can restore."""
    decisions = session.scalars(select(Decision).filter_by(action=DecisionAction.SPEAKER).where(IS_UNDOABLE))
    return {digest for decision in decisions if (digest := decode_speaker_change(decision).before.reference_digest)}


def has_approvals(session: Session) -> bool:
    query = select(Decision.id).filter_by(action=DecisionAction.APPROVE).where(IS_UNDOABLE)
    return session.scalar(query.limit(1)) is not None


def _insert_decisions(
    session: Session, step_id: str, reviewer: str, action: DecisionAction, rows: Sequence[dict[str, object]]
) -> None:
    if rows:
        step_values = {"step": step_id, "action": action, "heard": False, "reviewer": reviewer}
        session.connection().execute(insert(Decision), [step_values | row for row in rows])
