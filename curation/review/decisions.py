"""A reviewer's decisions on takes and lines: approvals, rejections, notes and text edits."""

from collections.abc import Sequence
from dataclasses import dataclass

from more_itertools import chunked

from curation.errors import TakeroomError
from curation.formats.readers.entry import MAX_TEXT_CHARACTERS
from curation.messages.message import Message
from curation.project import generation_requests, recipes
from curation.project.decision_log import DecisionContext, record_decision, require_expected_version
from curation.project.lookup import find_line, find_take, is_anchor_line
from curation.project.project import Project
from curation.project.settings import Settings
from curation.review.preference import record_take_decision
from curation.rules.features import Span
from curation.rules.flags.registry import FlagName
from curation.rules.playback_coverage import is_fully_played
from curation.rules.review_priority import has_lapsed_approval
from curation.rules.sanitizing import sanitize_text
from curation.rules.script_checks import remove_emoji
from curation.scoring import preference_store, verdicts
from curation.scoring.verdict_records import decode_flags, decode_gate_reasons
from db import decisions, lines, takes
from db.decision_values import encode_line_text
from db.enums import DecisionAction, GateResult, TakeDecision
from db.ledger import Session
from db.tables import Line, Measurement, Take

_DRAFTS_PER_TRANSACTION = 50


@dataclass(frozen=True)
class TextMismatch:
    """A take that is stale or does not say its line's text."""

    take_id: int
    script_text: str  # The line's text.
    spoken_text: str  # The transcript, or else the text that the take was generated or imported with.
    reason: Message

    def describe(self) -> Message:
        return Message(
            "review.text_mismatch",
            'Take {take_id} says "{spoken}", and its line is "{script}". {reason}',
            take_id=self.take_id,
            spoken=self.spoken_text,
            script=self.script_text,
            reason=self.reason,
        )


class TextMismatchError(TakeroomError):
    """An approval needs a confirmation that shows both texts."""


def decide_takes(
    project: Project,
    take_ids: Sequence[int],
    action: DecisionAction,
    context: DecisionContext,
    played_ranges: Sequence[Span] = (),
    reason: str | None = None,
    regenerate: bool = True,
    accept_mismatch: bool = False,
) -> list[TextMismatch]:
    """Approve or reject `take_ids`, as one undoable step. Return the mismatches that `accept_mismatch` allowed.

    `played_ranges` are the parts of the audio that the reviewer played. With `regenerate`, takes that become stale
    through a new anchor are generated again.
    """
    verdicts.invalidate_verdicts_if_settings_changed(project)
    with project.ledger.write() as session:
        if decisions.has_step(session, context.step_id):
            return []
        settings, is_approval = project.settings, action == DecisionAction.APPROVE
        selected_takes = [find_take(session, take_id) for take_id in take_ids]
        line_ids = sorted({take.line_id for take in selected_takes})
        verdicts.update_outdated_verdicts_in_session(session, settings, line_ids)
        for take in selected_takes:
            require_expected_version(session, take, context)
        mismatches = [mismatch for take in selected_takes if is_approval and (mismatch := find_mismatch(take))]
        if mismatches and not accept_mismatch:
            raise TextMismatchError(
                "review.mismatch_not_approved", "{mismatch} Nothing was approved.", mismatch=mismatches[0].describe()
            )
        for take in selected_takes:
            line, heard = take.line, was_heard(session, settings, take, played_ranges)
            # A reviewer in the listening room sees the draft, so the approval confirms it.
            if is_approval and line.draft and line.text and (heard or context.expected_version):
                replace_line_text(session, context, line, line.text, None)
            if is_approval and take.clip and is_anchor_line(line):
                recipes.check_reference(take.clip.seconds, describe_take(take.id), line.speaker, settings)
            record_take_decision(session, context, take, action, heard, settings.ranking).detail = reason or None
        verdicts.update_verdicts(session, settings, line_ids)
        preference_store.update_preference(session, settings)
        if not regenerate:
            for take in selected_takes:
                lines.mark_emotion_planned(session, take.line.speaker_id, take.line.emotion)
    return mismatches


def describe_take(take_id: int) -> Message:
    """Name a take as the subject of a sentence."""
    return Message("review.take_name", "Take {take_id}", take_id=take_id)


def find_mismatch(take: Take) -> TextMismatch | None:
    """Return None for a take that is already approved. Its verdict must be up to date."""
    verdict = take.verdict
    if verdict is None or verdict.decision == TakeDecision.APPROVED:
        return None
    flag_messages = {flag.name: flag.message for flag in decode_flags(verdict)}
    gate_reason = decode_gate_reasons(verdict)[0] if verdict.gate == GateResult.FAIL else None
    if not (reason := flag_messages.get(FlagName.STALE) or flag_messages.get(FlagName.WRONG_WORDS) or gate_reason):
        return None
    spoken_text = verdict.transcript if verdict.transcript is not None else take.text or take.label_text or ""
    return TextMismatch(take.id, take.line.text, spoken_text, reason)


def get_speech_span(take: Take, measurement: Measurement | None) -> Span:
    """Return the span of the whole clip if `measurement` is None."""
    assert take.clip, "only takes with audio are played"
    start, end = measurement.features["speech"] if measurement else (0, take.clip.seconds)
    return start, min(end, take.clip.seconds)


def add_note(project: Project, line_id: int, text: str, context: DecisionContext) -> None:
    with project.ledger.write() as session:
        if not decisions.has_step(session, context.step_id):
            record_decision(session, context, find_line(session, line_id), DecisionAction.NOTE).detail = text


def replace_line_text(
    session: Session, context: DecisionContext, line: Line, text: str, marked_text: str | None
) -> None:
    """Record an EDIT decision. The caller updates the verdicts."""
    previous_values = encode_line_text(line)
    if line.imported_text is None:
        line.imported_text = "" if line.draft else line.text
    line.reading = line.reading if text == line.text else None
    line.text, line.marked_text, line.draft, line.needs_scheduling = text, marked_text, False, True
    record_decision(session, context, line, DecisionAction.EDIT).before = previous_values


def set_line_text(project: Project, line_id: int, text: str | None, context: DecisionContext) -> bool:
    """If `text` is None, confirm the line's draft. Return whether the line now has a lapsed approval."""
    with project.ledger.write() as session:
        if decisions.has_step(session, context.step_id):
            return False
        line, settings = find_line(session, line_id), project.settings
        require_expected_version(session, line, context)
        marked_text = sanitize_text(text) if text is not None else line.marked_text or line.text
        spoken_text = remove_emoji(marked_text)
        if not any(map(str.isalnum, spoken_text)) or len(marked_text) > MAX_TEXT_CHARACTERS:
            raise TakeroomError(
                "review.invalid_line_text",
                "A line needs words to say, and at most {max_length:,} characters.",
                max_length=MAX_TEXT_CHARACTERS,
            )
        if text is None and not line.draft:
            raise TakeroomError("review.not_a_draft", "The text of line {line_id} is not a draft.", line_id=line_id)
        replace_line_text(session, context, line, spoken_text, marked_text if marked_text != spoken_text else None)
        verdicts.update_verdicts(session, settings, [line_id])
        generation_requests.drop_requests_without_engine(session, settings)
        return has_lapsed_approval(line.review_reasons)


def confirm_drafts(project: Project, reviewer: str) -> int:
    """Confirm every non-empty draft unheard, as one undoable step. Return their number."""
    context, confirmed_count = DecisionContext(reviewer), 0
    with project.ledger.read() as session:
        line_ids = lines.list_draft_line_ids(session)
    for batch in chunked(line_ids, _DRAFTS_PER_TRANSACTION):
        with project.ledger.write() as session:
            for line in lines.load_lines_with_takes(session, batch):
                if line.draft:
                    replace_line_text(session, context, line, line.text, None)
                    confirmed_count += 1
            verdicts.update_verdicts(session, project.settings, batch)
    return confirmed_count


def was_heard(session: Session, settings: Settings, take: Take, played_ranges: Sequence[Span]) -> bool:
    if not played_ranges:
        return False
    measurement = takes.get_measurements(session, [str(take.digest)], settings.measured_with).get(str(take.digest))
    return is_fully_played(played_ranges, get_speech_span(take, measurement))
