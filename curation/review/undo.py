"""Undoes a reviewer's steps."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from curation.errors import TakeroomError
from curation.messages.message import Message, join_sentences
from curation.project.decision_log import DecisionContext, OutdatedViewError
from curation.project.project import Project
from curation.project.settings_changes import revert_settings_decision
from curation.rules.formatting import truncate_list
from curation.scoring import preference_store, verdicts
from db import decisions
from db.decision_values import decode_line_text, decode_neutral_mark, decode_speaker_change, get_speaker_voice
from db.enums import DecisionAction
from db.ledger import Session
from db.tables import Decision, Line, Speaker, Take

_MAX_LINES_FOR_IMMEDIATE_UPDATE = 200


@dataclass
class UndoResult:
    line: Line | None = None  # The first line that the step changed.
    description: Message | None = None  # None for a repeated request.
    # Why decisions could not be undone. Later calls ignore those decisions.
    skip_reasons: list[Message] = field(default_factory=list)


def undo_step(project: Project, context: DecisionContext, step_id: str | None = None) -> UndoResult:
    """Undo `step_id`, by default the reviewer's last step. A repeated `context.step_id` returns an empty result.

    A rejection whose audio was reclaimed is skipped, and the previous step is undone instead. A step whose values have
    changed since raises `OutdatedViewError`, and is marked as skipped so that it does not block earlier steps.
    """
    result, has_conflict = UndoResult(), False
    verdicts.invalidate_verdicts_if_settings_changed(project)
    with project.ledger.write() as session:
        if decisions.has_step(session, context.step_id):
            return result
        last_step_id = _get_last_step_id(session, context.reviewer)
        step_id = step_id or last_step_id
        while step_id and (targets := decisions.list_undoable_decisions(session, step_id, context.reviewer)):
            reverted, skipped = [], []
            for decision in targets:
                if skip_reason := _revert_decision(project, session, decision):
                    result.skip_reasons.append(skip_reason)
                    skipped.append(decision)
                else:
                    reverted.append(decision)
            decisions.add_undo_decisions(session, context.step_id, context.reviewer, skipped, DecisionAction.SKIP)
            decisions.add_undo_decisions(session, context.step_id, context.reviewer, reverted, DecisionAction.UNDO)
            if reverted:
                preference_store.update_preference(session, project.settings)
                result.line = _update_verdicts(project, session, step_id, reverted)
                result.description = _describe_undo(reverted)
            has_conflict = any(decision.action != DecisionAction.REJECT for decision in skipped)
            if reverted or has_conflict or step_id != last_step_id:
                break
            step_id = last_step_id = _get_last_step_id(session, context.reviewer)
    if has_conflict and not result.description:
        conclusion = Message("review.undo_conflict", "Nothing was undone; undo again for the step before it.")
        raise OutdatedViewError.from_message(join_sentences([*result.skip_reasons, conclusion]))
    if not result.description:
        conclusion = Message("review.nothing_to_undo", "There is nothing to undo.")
        raise TakeroomError.from_message(join_sentences([*result.skip_reasons, conclusion]))
    verdicts.invalidate_verdicts_if_settings_changed(project)
    return result


def _get_last_step_id(session: Session, reviewer: str) -> str | None:
    return next((step.step_id for step in decisions.list_undoable_steps(session, reviewer, 1)), None)


def _revert_decision(project: Project, session: Session, decision: Decision) -> Message | None:
    """Restore the values that `decision` replaced, or return why that is impossible.

    An approval or a rejection replaces no value: replaying the log with the UNDO decision removes its effect.
    """
    match decision.action:
        case DecisionAction.REJECT if session.get_one(Take, decision.take_id).reclaimed_digest:
            return Message(
                "review.undo_audio_reclaimed",
                "The audio of take {take_id} has been reclaimed, so its rejection cannot be undone.",
                take_id=decision.take_id,
            )
        case DecisionAction.EDIT:
            return _revert_edit(session, decision)
        case DecisionAction.NEUTRAL:
            session.get_one(Take, decision.take_id).named_neutral = decode_neutral_mark(decision)
        case DecisionAction.SPEAKER:
            return _revert_speaker_change(session, decision)
        case DecisionAction.SETTINGS if not revert_settings_decision(project, session, decision):
            return Message(
                "review.undo_setting_changed", "The setting {name} has changed again since.", name=decision.detail
            )
    return None


def _revert_edit(session: Session, decision: Decision) -> Message | None:
    line, previous = session.get_one(Line, decision.line_id), decode_line_text(decision)
    if line.text != decision.text:
        return Message(
            "review.undo_text_changed", "The text of line {line_id} has changed again since.", line_id=line.id
        )
    for take_id, label_text in previous.label_texts:
        session.get_one(Take, take_id).label_text = label_text
    line.text, line.marked_text, line.reading = previous.text, previous.marked_text, previous.reading
    line.draft, line.imported_text, line.needs_scheduling = previous.draft, previous.imported_text, True
    return None


def _revert_speaker_change(session: Session, decision: Decision) -> Message | None:
    speaker_id, previous, expected = decode_speaker_change(decision)
    speaker = session.get_one(Speaker, speaker_id)
    if get_speaker_voice(speaker) != expected:
        return Message(
            "review.undo_speaker_changed", 'The speaker "{name}" has changed again since.', name=speaker.name
        )
    speaker.engine, speaker.voice = previous.engine, previous.voice
    speaker.reference_digest, speaker.reference_text = previous.reference_digest, previous.reference_text
    speaker.revision += 1
    return None


def _update_verdicts(project: Project, session: Session, step_id: str, reverted: Sequence[Decision]) -> Line | None:
    """Return the first line of the `reverted` decisions."""
    line_ids = sorted({decision.line_id for decision in reverted if decision.line_id})
    is_bulk_approval = all(decision.action == DecisionAction.APPROVE and decision.was_pick for decision in reverted)
    if is_bulk_approval and len(line_ids) > _MAX_LINES_FOR_IMMEDIATE_UPDATE:
        decisions.withdraw_approvals(session, step_id)
        line_ids = line_ids[:1]
    if not line_ids:
        return None
    verdicts.update_verdicts(session, project.settings, line_ids)
    return session.get_one(Line, line_ids[0])


def _describe_undo(reverted: Sequence[Decision]) -> Message:
    """Describe the decisions that have the action of the last one."""
    last_decision = reverted[-1]
    decisions_with_action = [decision for decision in reverted if decision.action == last_decision.action]
    take_ids = truncate_list([decision.take_id for decision in decisions_with_action])
    line_ids = truncate_list([decision.line_id for decision in decisions_with_action])
    match last_decision.action:
        case DecisionAction.APPROVE:
            return Message("review.approval_undone", "Undone: the approval of take {take_ids}.", take_ids=take_ids)
        case DecisionAction.REJECT:
            return Message("review.rejection_undone", "Undone: the rejection of take {take_ids}.", take_ids=take_ids)
        case DecisionAction.NEUTRAL:
            return Message(
                "review.neutral_mark_undone", "Undone: the neutral mark of take {take_ids}.", take_ids=take_ids
            )
        case DecisionAction.EDIT:
            return Message("review.edit_undone", "Undone: the edit of line {line_ids}.", line_ids=line_ids)
        case DecisionAction.NOTE:
            return Message("review.note_undone", "Undone: the note on line {line_ids}.", line_ids=line_ids)
        case DecisionAction.KEEP:
            return Message(
                "spotcheck.keep_undone", "Undone: keeping take {take_ids} in the spot check.", take_ids=take_ids
            )
        case DecisionAction.SPOT_CHECK:
            return Message(
                "spotcheck.start_undone", "Undone: the start of spot check {number}.", number=last_decision.detail
            )
        case DecisionAction.ACCEPT_FAULT:
            return Message(
                "review.acceptance_undone", 'Undone: accepting a fault for "{name}".', name=last_decision.detail
            )
        case DecisionAction.WITHDRAW_ACCEPTANCE:
            return Message(
                "review.withdrawal_undone", 'Undone: withdrawing an acceptance for "{name}".', name=last_decision.detail
            )
        case DecisionAction.SPEAKER:
            return Message(
                "review.speaker_change_undone", 'Undone: the change to the speaker "{name}".', name=last_decision.detail
            )
    return Message("review.settings_change_undone", "Undone: the change to {names}.", names=last_decision.detail)
