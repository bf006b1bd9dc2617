"""Reports the plan of an import, and writes it to the ledger. Decisions and reviewers' edits are preserved."""

from collections.abc import Sequence
from pathlib import Path

from more_itertools import sliced

from curation.ingest.plan import LinePlan, Row
from curation.ingest.result import ImportResult, RowResult, RowStatus, TextChange
from curation.messages.message import Message
from curation.project import generation_requests
from curation.project.decision_log import DecisionContext
from curation.project.project import Project
from curation.scoring import verdicts
from db import decisions, imports, jobs, shared_audio, speakers
from db.decision_values import encode_line_text
from db.enums import LineState
from db.ledger import Session
from db.tables import Speaker

_WRITE_BATCH_SIZE = 5_000


def report_plan(plans: Sequence[LinePlan], rows: Sequence[Row], result: ImportResult) -> None:
    """Add `plans` to `result`. Also set each row's `status`, and each plan's `is_changed`, which `write_plan` needs."""
    added, changed, kept = RowStatus.ADDED, RowStatus.CHANGED, RowStatus.KEPT
    for plan in plans:
        if line := plan.stored:
            plan.is_changed = plan.labels != line.labels or not line.has_same_text_columns(plan.compute_text_columns())
        line_status = added if line is None else changed if plan.is_changed else kept
        result.line_counts[line_status] += 1
        if line and line.text and plan.text != line.text:
            entry = next(row.entry for row in plan.rows if row.text == plan.text)
            is_approved = line.state == LineState.APPROVED
            result.text_changes.append(TextChange(entry, line.id, line.text, plan.text, is_approved))
        for row in plan.rows:
            row.entry.speaker, row.entry.emotion, row.entry.role = plan.labels  # Report the labels that are stored.
            if row.take is None:
                row.status = added if row.clip else line_status
            elif row.take.line is not line:
                row.status = changed
                result.add_row_warning(row.entry, _describe_move(row.take.id, plan.text))
            else:
                row.status = changed if row.has_new_label_text else line_status
            if row.clip:
                result.take_counts[kept if row.take else added] += 1
    skipped = RowStatus.SKIPPED
    result.rows.extend(RowResult(row.entry, row.status or kept) for row in rows if row.status is not skipped)


def write_plan(
    session: Session, project: Project, plans: Sequence[LinePlan], rows: Sequence[Row], context: DecisionContext
) -> None:
    for plan_batch in sliced(plans, _WRITE_BATCH_SIZE):
        decisions.add_edits(session, context.step_id, context.reviewer, [*filter(None, map(_build_edit, plan_batch))])
    line_ids: dict[Row, int] = {}  # For the rows that have audio.
    outdated_ids = _update_lines(session, plans, line_ids)  # First, since it may release a key that a new line uses.
    _insert_lines(session, [plan for plan in plans if plan.stored is None], line_ids)
    outdated_ids |= _update_takes(session, line_ids)
    new_rows = [row for row in rows if row.take is None and row in line_ids]
    project.add_clips(session, [row.clip for row in new_rows if row.clip])
    imports.insert_takes(session, [_build_take(row, line_ids[row]) for row in new_rows])
    if new_rows:
        jobs.enqueue_new_takes(session)

    # Most lines of a large import have only new, unmeasured audio, so their verdicts are written in bulk.
    extended_ids = {line_ids[row] for row in new_rows}
    unscored_ids = extended_ids - outdated_ids - {plan.stored.id for plan in plans if plan.stored and _has_audio(plan)}
    unscored_ids -= shared_audio.list_lines_with_shared_audio(session) if new_rows else set()
    verdicts.add_unscored_verdicts(session, sorted(unscored_ids))
    settings = project.settings
    verdicts.update_verdicts(session, settings, sorted((outdated_ids | extended_ids) - unscored_ids))
    generation_requests.drop_requests_without_engine(session, settings)


def _describe_move(take_id: int, text: str) -> Message:
    return Message(
        "import.take_moved",
        'Take {take_id} moves to a line with the text "{text}", since the takes of its line no longer share one text.',
        take_id=take_id,
        text=text,
    )


def _build_edit(plan: LinePlan) -> decisions.LineEdit | None:
    """Return the decision from which undo restores the text of a stored line; None if its text and reading stay."""
    if not (plan.is_changed and (line := plan.stored)):
        return None
    if (plan.text, reading := plan.compute_text_columns().reading) == (line.text, line.reading):
        return None
    label_texts = [(row.take.id, row.take.label_text) for row in plan.rows if row.take and row.has_new_label_text]
    return decisions.LineEdit(line.id, plan.text, reading or "", encode_line_text(line, label_texts=label_texts))


def _has_audio(plan: LinePlan) -> bool:
    return plan.stored is not None and plan.stored.state != LineState.EMPTY


def _update_lines(session: Session, plans: Sequence[LinePlan], line_ids: dict[Row, int]) -> set[int]:
    """Add the rows of stored lines to `line_ids`. Return the ids of the changed lines that have verdicts."""
    outdated_ids = set()
    for batch in sliced(plans, _WRITE_BATCH_SIZE):
        updates = []
        for plan in batch:
            if line := plan.stored:
                for row in plan.rows:
                    if row.clip:
                        line_ids[row] = line.id
                if plan.is_changed:
                    _, emotion, _ = plan.labels
                    updates.append(imports.LineUpdate(line.id, emotion, plan.key, plan.compute_text_columns()))
                    if _has_audio(plan):
                        outdated_ids.add(line.id)
        imports.update_lines(session, updates)
    return outdated_ids


def _insert_lines(session: Session, plans: Sequence[LinePlan], line_ids: dict[Row, int]) -> None:
    """Add the rows of the new lines to `line_ids`."""
    speaker_ids = _add_speakers(session, plans)
    for batch in sliced(plans, _WRITE_BATCH_SIZE):
        audio_plans = [plan for plan in batch if any(row.clip for row in plan.rows)]
        new_lines = [_build_line(plan, speaker_ids) for plan in batch]
        new_ids = imports.insert_lines(session, new_lines, return_ids=bool(audio_plans))
        for plan in audio_plans:
            speaker, emotion, role = plan.labels
            line_id = new_ids[speaker_ids[speaker], emotion, role, plan.key]
            line_ids.update((row, line_id) for row in plan.rows if row.clip)


def _build_line(plan: LinePlan, speaker_ids: dict[str, int]) -> imports.NewLine:
    (speaker, emotion, role), entry = plan.labels, plan.rows[0].entry
    script_id = entry.id or (Path(entry.audio.replace("\\", "/")).stem if entry.is_separate_line else None)
    return imports.NewLine(speaker_ids[speaker], emotion, role, plan.key, script_id, plan.compute_text_columns())


def _add_speakers(session: Session, plans: Sequence[LinePlan]) -> dict[str, int]:
    """Insert the speakers of `plans` that are new. Return the id of every speaker by name."""
    recorded_names = {row.entry.speaker for plan in plans for row in plan.rows if row.entry.audio}
    speakers_by_name = {speaker.name: speaker for speaker in speakers.list_speakers(session)}
    for name in dict.fromkeys(plan.labels[0] for plan in plans):
        if name not in speakers_by_name:
            speakers_by_name[name] = Speaker(name=name, scripted=name not in recorded_names)
            session.add(speakers_by_name[name])
    session.flush()
    return {name: speaker.id for name, speaker in speakers_by_name.items()}


def _update_takes(session: Session, line_ids: dict[Row, int]) -> set[int]:
    """Store new label texts and move takes to their new lines. Return the ids of the affected lines."""
    updates, outdated_ids = [], set()
    for row, line_id in line_ids.items():
        if row.take and (row.has_new_label_text or line_id != row.take.line.id):
            updates.append(imports.TakeUpdate(row.take.id, line_id, row.text))
            outdated_ids |= {line_id, row.take.line.id}
    imports.update_takes(session, updates)
    return outdated_ids


def _build_take(row: Row, line_id: int) -> imports.NewTake:
    assert row.clip
    return imports.NewTake(line_id, row.clip.digest, row.entry.audio, row.entry.seed or None, row.text or None)
