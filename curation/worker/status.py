"""The status of the job queue, the workers and the review, and the commands that act on the queue."""

from dataclasses import dataclass
from typing import NamedTuple

from curation.messages.message import Message, decode_message
from curation.project import emotion_tables, trust
from curation.project.project import Project
from curation.worker.activity import Activity
from curation.worker.leases import list_crashed_take_ids
from db import generation, jobs, leases, lines, pairs
from db.enums import JobKind, JobPriority
from db.tables import Worker

_PRIORITY_NAMES = {
    JobPriority.REQUESTED: Message("worker.priority_requested", "Asked for"),
    JobPriority.WORD_CHECK: Message("worker.priority_word_check", "Words of changed texts"),
    JobPriority.BASELINE: Message("worker.priority_baseline", "Baseline"),
    JobPriority.ANCHOR: Message("worker.priority_anchor", "Anchors and doubtful lines"),
    JobPriority.BULK: Message("worker.priority_bulk", "Bulk"),
    JobPriority.BACKFILL: Message("worker.priority_backfill", "New checks of earlier takes"),
}
_KIND_NAMES = {
    JobKind.GENERATION: Message("worker.kind_generation", "Generate"),
    JobKind.MEASUREMENT: Message("worker.kind_measurement", "Score"),
}


@dataclass(frozen=True)
class ProjectStatus:
    take_count: int
    pending_take_count: int
    pending_completion_count: int
    failures: list[Message]
    workers: list[Message]  # The activity of each live worker.
    worker_error: Message | None
    line_counts: dict[str, int]  # Corpus lines by state.


class QueueSummary(NamedTuple):
    priority: Message
    kind: Message
    take_count: int


def get_status(project: Project) -> ProjectStatus:
    with project.ledger.read() as session:
        workers = leases.list_live_workers(session)
        return ProjectStatus(
            take_count=generation.count_takes(session),
            pending_take_count=jobs.count_pending_takes(session),
            pending_completion_count=jobs.count_pending_completions(session),
            failures=[
                Message("worker.take_failed", "Take {take_id}: {cause}", take_id=take_id, cause=decode_message(error))
                for take_id, error in jobs.list_failed_takes(session)
            ],
            workers=[_describe_worker(worker) for worker in workers],
            worker_error=next((decode_message(worker.error) for worker in workers if worker.error), None),
            line_counts=lines.count_corpus_lines(session),
        )


def _describe_worker(worker: Worker) -> Message:
    activity = decode_message(worker.activity) if worker.activity else Activity.STARTING
    if not worker.device:
        return activity
    return Message("worker.activity_on_device", "{activity} on {device}", activity=activity, device=worker.device)


def retry_failed_takes(project: Project, include_crashed: bool = True) -> None:
    """`run` passes `include_crashed=False`: no process would restart it, so it retries those takes in isolation."""
    with project.ledger.write() as session:
        jobs.retry_failed_takes(session, [] if include_crashed else list_crashed_take_ids(session))


def list_engine_warnings(project: Project) -> list[Message]:
    with project.ledger.read() as session:
        return [
            Message(
                "worker.engine_warning",
                ("The engine warned, on {count} take: {warning}", "The engine warned, on {count} takes: {warning}"),
                count=warning.take_count,
                warning=warning.text,
            )
            for warning in generation.list_engine_warnings(session)
        ]


def list_emotion_table_notes(project: Project) -> list[Message]:
    with project.ledger.read() as session:
        return emotion_tables.list_emotion_table_warnings(session, project.settings)


def list_settings_notes(project: Project) -> list[Message]:
    """Return the warnings about the settings that the page shows even when no worker is running."""
    missing_permissions = trust.find_missing_permissions(project, trust.list_permissions(project.settings))
    notes = [trust.describe_missing_permission(project, permission) for permission in missing_permissions]
    return notes + list_emotion_table_notes(project)


def summarise_queue(project: Project) -> list[QueueSummary]:
    """Count the pending takes by priority and job kind, highest priority first."""
    with project.ledger.read() as session:
        rows = jobs.count_pending_by_priority(session)
    return [QueueSummary(_PRIORITY_NAMES[row.priority], _KIND_NAMES[row.kind], row.take_count) for row in rows]


def cancel_planned_work(project: Project) -> int:
    """Delete the takes and pairs that have no audio yet, and return the number of takes. Measurement continues."""
    with project.ledger.write() as session:
        pairs.delete_planned_pairs(session)
        return generation.delete_planned_takes(session)
