"""Keeps the stored verdicts consistent with measurements, settings and decisions.

A change to a few lines updates their verdicts in the same transaction. A change that affects many, such as a new
baseline, only marks them as outdated; they are updated when they are next read, or by an idle worker.
"""

import json
import logging
import time
from collections.abc import Iterable, Sequence

from more_itertools import chunked

from curation.errors import TakeroomError
from curation.messages.message import Message
from curation.project.project import Project
from curation.project.settings import Settings
from curation.rules.emotions import NEUTRAL
from curation.scoring import pipeline, preference_store, sampling, stats_store, verdict_writer
from curation.scoring.snapshot import LineSnapshot, ScoringOptions, Snapshot, SpeakerSnapshot, TakeSnapshot
from curation.scoring.snapshot_loader import SampleLoader, load_competing_lines, load_snapshot
from db import decisions, jobs, lines, metadata, speakers, takes
from db.enums import LineState
from db.ledger import Session
from db.settings_state import VERDICT_INPUTS_KEY
from db.tables import Line

_LINES_PER_BATCH = 50
# An idle worker writes in short transactions with pauses between them, so that a decision seldom waits for the lock.
_LINES_PER_BACKGROUND_BATCH, _BACKGROUND_PAUSE_SECONDS = 5, 0.005
_MAX_LINES_FOR_INLINE_UPDATE = 1_000
_MAX_TAKES_FOR_IMMEDIATE_UPDATE = 32
# A pass over the outdated lines can outdate others: through drafts, shared audio, anchors, speaker statistics and the
# baseline, each of which depends only on the earlier ones. So without concurrent writes, six passes suffice.
_MAX_PASSES = 8
_LANGUAGE_KEY = "language"

logger = logging.getLogger(__name__)


def update_verdicts(session: Session, settings: Settings, line_ids: Iterable[int]) -> None:
    """Update any number of lines in the write transaction `session`.

    Lines that share audio with them are updated too, or only marked as outdated if they are many.
    """
    for batch in chunked(line_ids, _LINES_PER_BATCH):
        if 0 < len(affected_line_ids := _update_batch(session, settings, batch)) <= _LINES_PER_BATCH:
            _update_batch(session, settings, affected_line_ids)


def update_verdicts_for_new_takes(session: Session, settings: Settings, take_ids: Iterable[int]) -> None:
    """A line with many takes is only marked as outdated while some are pending, to avoid quadratic time."""
    line_ids = {take.line_id for take in takes.list_takes_by_ids(session, take_ids)}
    deferred_ids = {
        counts.line_id
        for counts in takes.count_takes_by_line(session, line_ids)
        if counts.take_count > _MAX_TAKES_FOR_IMMEDIATE_UPDATE
        and counts.pending_count
        and session.get_one(Line, counts.line_id).state != LineState.EMPTY
    }
    if deferred_ids:
        lines.mark_lines_outdated(session, deferred_ids)
    update_verdicts(session, settings, line_ids - deferred_ids)


def add_unscored_verdicts(session: Session, line_ids: Sequence[int]) -> None:
    """A fast `update_verdicts` for lines whose takes are all newly imported, with audio that no other take has.

    All such takes have the same verdict, so it is computed once, for a placeholder.
    """
    line = LineSnapshot(id=0, speaker_id=0, emotion="", text="", takes=[TakeSnapshot(0, "", "")])
    (speaker,) = pipeline.compute_verdicts(Snapshot(ScoringOptions("", ""), [SpeakerSnapshot(0)], [line])).speakers
    verdict_writer.write_identical_verdicts(session, line_ids, speaker.lines[0])


def update_outdated_verdicts_in_session(
    session: Session, settings: Settings, line_ids: Sequence[int] | None = None
) -> None:
    """Update those of `line_ids` that are outdated, by default of all lines, in the write transaction `session`."""
    pass_count = 0
    while outdated_ids := (
        lines.list_outdated_line_ids(session, NEUTRAL)
        if line_ids is None
        else lines.filter_outdated_line_ids(session, line_ids)
    ):
        if (pass_count := pass_count + 1) > _MAX_PASSES:
            raise TakeroomError(
                "scoring.not_converged",
                "The verdict of line {line_id} is still outdated after {pass_count} passes. This is a bug in Takeroom; "
                "please report it. Nothing was changed.",
                line_id=outdated_ids[0],
                pass_count=_MAX_PASSES,
            )
        update_verdicts(session, settings, outdated_ids)


def update_outdated_lines(project: Project, line_ids: Iterable[int]) -> None:
    """Update those of `line_ids` that are outdated. If none is, the write lock is not taken."""
    with project.ledger.read() as session:
        outdated_ids = lines.filter_outdated_line_ids(session, line_ids)
    if outdated_ids:
        with project.ledger.write() as session:
            update_outdated_verdicts_in_session(session, project.read_current_settings(), outdated_ids)


def update_outdated_verdicts(project: Project) -> None:
    """Update every outdated verdict; in memory, if the ledger cannot be written."""
    project.ledger.run_with_snapshot_fallback(lambda: _update_all_outdated(project))


def update_outdated_verdicts_if_few(project: Project) -> int:
    """Return 0 after updating them, or else the number of outdated lines, which a worker will update."""
    project.ledger.run_with_snapshot_fallback(lambda: invalidate_verdicts_if_settings_changed(project))
    if (outdated_count := len(_list_outdated_line_ids(project))) > _MAX_LINES_FOR_INLINE_UPDATE:
        return outdated_count
    update_outdated_verdicts(project)
    return 0


def update_next_outdated_batch(project: Project) -> bool:
    """For an idle worker. Return False if no line was outdated."""
    outdated_ids = _list_outdated_line_ids(project, _LINES_PER_BATCH)
    for batch in chunked(outdated_ids, _LINES_PER_BACKGROUND_BATCH):
        _update_batch_optimistically(project, batch)
        time.sleep(_BACKGROUND_PAUSE_SECONDS)
    return bool(outdated_ids)


def invalidate_verdicts_if_settings_changed(project: Project) -> None:
    """Mark all verdicts as outdated if they were computed with other settings or another `RULES_VERSION`."""
    settings = project.settings
    inputs = json.dumps([pipeline.RULES_VERSION, *settings.verdict_inputs])
    with project.ledger.read() as session:
        if metadata.get_value(session, VERDICT_INPUTS_KEY) == inputs:
            return
    with project.ledger.write() as session:
        _store_language(session, settings.language)
        # The speaker statistics need rebuilding only if the rules or the measurements differ. What other settings
        # change in a sample is detected take by take.
        previous_inputs = json.loads(metadata.get_value(session, VERDICT_INPUTS_KEY) or "[]")
        if previous_inputs[:2] != [pipeline.RULES_VERSION, settings.measured_with]:
            _rebuild_speaker_stats(session, settings.measured_with)
        metadata.set_value(session, VERDICT_INPUTS_KEY, inputs)
        preference_store.update_preference(session, settings)
        speakers.invalidate_all_verdicts(session)
        jobs.enqueue_unmeasured_takes(session, settings.measured_with)


def _update_all_outdated(project: Project) -> None:
    invalidate_verdicts_if_settings_changed(project)
    pass_count = 0
    while outdated_ids := _list_outdated_line_ids(project):
        if (pass_count := pass_count + 1) > _MAX_PASSES:
            # Finishing under the write lock could block the process that keeps writing for minutes.
            message = Message(
                "scoring.still_outdated",
                (
                    "The verdicts of {count} line are not up to date, because another process keeps changing them.",
                    "The verdicts of {count} lines are not up to date, because another process keeps changing them.",
                ),
                count=len(outdated_ids),
            )
            logger.warning("%s", message)
            return
        for batch in chunked(outdated_ids, _LINES_PER_BATCH):
            _update_batch_optimistically(project, batch)


def _list_outdated_line_ids(project: Project, limit: int | None = None) -> Sequence[int]:
    """Neutral lines come first, since a change to the baseline outdates the others."""
    with project.ledger.read() as session:
        return lines.list_outdated_line_ids(session, NEUTRAL, limit)


def _update_batch(session: Session, settings: Settings, line_ids: Iterable[int]) -> set[int]:
    """Return the other lines that shared audio has outdated."""
    loaded_lines = load_competing_lines(session, line_ids)
    snapshot = load_snapshot(session, settings, loaded_lines)
    verdicts = pipeline.compute_verdicts(snapshot, _create_sample_loader(session, snapshot))
    return verdict_writer.write_verdicts(session, loaded_lines, snapshot, verdicts)


def _update_batch_optimistically(project: Project, line_ids: Sequence[int]) -> None:
    """Compute without the write lock. Under the lock, compute again only if an input has changed meanwhile."""
    with project.ledger.read() as session:
        snapshot = load_snapshot(session, project.settings, load_competing_lines(session, line_ids))
        sample_loader = _create_sample_loader(session, snapshot)
        verdicts = pipeline.compute_verdicts(snapshot, sample_loader)
    with project.ledger.write() as session:
        loaded_lines = load_competing_lines(session, line_ids)
        current_snapshot = load_snapshot(session, project.settings, loaded_lines)
        if current_snapshot != snapshot or not sample_loader.is_current(session):
            snapshot = current_snapshot
            verdicts = pipeline.compute_verdicts(snapshot, _create_sample_loader(session, snapshot))
        verdict_writer.write_verdicts(session, loaded_lines, snapshot, verdicts)


def _create_sample_loader(session: Session, snapshot: Snapshot) -> SampleLoader:
    return SampleLoader(session, snapshot.options.measured_with, [line.id for line in snapshot.lines])


def _rebuild_speaker_stats(session: Session, measured_with: str) -> None:
    loader = SampleLoader(session, measured_with)
    for speaker in speakers.list_speakers(session):
        current_stats = stats_store.decode_stats(speaker, measured_with)
        stats = sampling.compute_stats(loader.load_stats_sample(speaker.id), current_stats)
        baseline = sampling.compute_baseline(loader.load_baseline_sample(speaker.id))
        verdict_writer.write_speaker_stats(speaker, stats, baseline, measured_with)


def _store_language(session: Session, language: str) -> None:
    """Imported takes can be measured again in another language, but approved or generated ones would be mislabelled."""
    stored_language = metadata.get_value(session, _LANGUAGE_KEY)
    if stored_language not in (None, language) and (
        decisions.has_approvals(session) or takes.has_generated_takes(session)
    ):
        raise TakeroomError(
            "scoring.language_changed",
            'takeroom.toml has language = "{language}", but the project has approved or generated takes in '
            '"{stored_language}". Set language = "{stored_language}" again, and use a new project for another '
            "language.",
            language=language,
            stored_language=stored_language,
        )
    metadata.set_value(session, _LANGUAGE_KEY, language)
