"""The lists of the listening room: the review queue, the anchors, and the history. The page reads the keys."""

from collections.abc import Sequence
from enum import StrEnum
from typing import TypedDict

from curation.project.project import Project
from curation.rules.emotions import needs_anchor
from db import decisions, lines, review_queue, speakers
from db.enums import DecisionAction, LineState
from db.review_queue import AnchorGroup, QueueFilters

_MAX_HISTORY_ENTRIES = 20


class ReviewQueue(TypedDict):
    lines: list[int]
    states: str  # The first letter of each line's state.
    speakers: list[tuple[int, str]]  # The id and name of every speaker, for the filters.
    emotions: Sequence[str]


class QueueEntry(TypedDict):
    line: int
    text: str
    speaker: str
    emotion: str
    state: LineState
    review_reason: str  # The first review reason, or "".


class AnchorState(StrEnum):
    BASELINE = "baseline"  # Neutral lines only form the baseline, and need no approval.
    APPROVED = "approved"
    OPEN = "open"
    EMPTY = "empty"


class AnchorEntry(TypedDict):
    line: int
    speaker: str
    emotion: str
    state: AnchorState
    takes: int
    passes: int


class HistoryEntry(TypedDict):
    step: str
    action: DecisionAction
    take: int | None
    line: int | None
    size: int  # The number of lines in the step.
    subject: str | None  # The speaker or setting, for a step without a line.


def get_review_queue(project: Project, filters: QueueFilters) -> ReviewQueue:
    """The page keeps this order, so that a decision never changes which line is next."""
    with project.ledger.read() as session:
        line_states = review_queue.list_lines_in_queue_order(session, filters)
        return {
            "lines": [line_id for line_id, _ in line_states],
            "states": "".join([state[0] for _, state in line_states]),
            "speakers": [(speaker.id, speaker.name) for speaker in speakers.list_speakers(session)],
            "emotions": lines.list_emotions(session),
        }


def list_queue_entries(project: Project, line_ids: Sequence[int]) -> list[QueueEntry]:
    with project.ledger.read() as session:
        return [
            {
                "line": row.line_id,
                "text": row.text,
                "speaker": row.speaker_name,
                "emotion": row.emotion,
                "state": row.state,
                "review_reason": row.review_reasons.partition(" ")[0],
            }
            for row in review_queue.list_queue_rows(session, line_ids)
        ]


def list_anchor_entries(project: Project) -> list[AnchorEntry]:
    """List one entry for each speaker and emotion."""
    with project.ledger.read() as session:
        return [
            {
                "line": group.first_line_id,
                "speaker": group.speaker_name,
                "emotion": group.emotion,
                "state": _get_anchor_state(group),
                "takes": group.take_count,
                "passes": group.ranked_take_count,
            }
            for group in review_queue.list_anchor_groups(session)
        ]


def list_history_entries(project: Project, reviewer: str) -> list[HistoryEntry]:
    """List the latest undoable steps of `reviewer`, newest first."""
    with project.ledger.read() as session:
        return [
            {
                "step": step.step_id,
                "action": step.action,
                "take": step.take_id,
                "line": step.line_id,
                "size": step.line_count,
                "subject": step.subject,
            }
            for step in decisions.list_undoable_steps(session, reviewer, _MAX_HISTORY_ENTRIES)
        ]


def _get_anchor_state(group: AnchorGroup) -> AnchorState:
    if not needs_anchor(group.emotion):
        return AnchorState.BASELINE
    if group.anchor_id:
        return AnchorState.APPROVED
    return AnchorState.OPEN if group.take_count else AnchorState.EMPTY
