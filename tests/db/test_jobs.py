"""The job table's state machine."""

import itertools

import pytest
from sqlalchemy import func, select

from curation import scheduler
from curation.messages.message import encode_message, wrap_text
from curation.worker import status
from db import jobs, pairs
from db.enums import JobKind, JobStatus
from db.jobs import IllegalTransitionError, JobEvent
from db.tables import Job, Take

ERROR = encode_message(wrap_text("Invalid input."))
ARGUMENTS = {JobEvent.LEASE: {"worker_id": "worker"}, JobEvent.FAIL: {"error": ERROR}}
SETUP_EVENTS = {"queued": [], "running": [JobEvent.LEASE], "done": [JobEvent.COMPLETE], "failed": [JobEvent.FAIL]}
EXPECTED_STATUSES = {
    JobEvent.LEASE: {"queued": "running"},
    JobEvent.RELEASE: {"running": "queued"},
    JobEvent.FAIL_ATTEMPT: {"running": "queued"},
    JobEvent.STORE_AUDIO: {"queued": "queued", "running": "running"},
    JobEvent.COMPLETE: {"queued": "done", "running": "done"},
    JobEvent.FAIL: {"queued": "failed", "running": "failed"},
    JobEvent.RESET: {"queued": "queued", "done": "queued", "failed": "queued"},
    JobEvent.DISMISS: {"failed": "done"},
}


@pytest.fixture
def project(builder_with_engine):
    """Has two queued generation jobs."""
    builder_with_engine.import_rows({"text": "One."})
    scheduler.schedule_missing_takes(builder_with_engine.project, 2)
    return builder_with_engine.project


def apply_events(session, *events, take_id=1):
    for event in events:
        jobs.transition_jobs(session, event, Job.take_id == take_id, **ARGUMENTS.get(event, {}))
    return session.get_one(Take, take_id).job


def test_each_event_applies_only_to_its_source_statuses(project):
    for event, source in itertools.product(JobEvent, JobStatus):
        with project.ledger.write() as session:
            apply_events(session, *SETUP_EVENTS[source])
            if expected_status := EXPECTED_STATUSES[event].get(source):
                job = apply_events(session, event)
                assert (job.status, job.leased_by) == (expected_status, "worker" if job.status == "running" else None)
            else:
                with pytest.raises(IllegalTransitionError, match=f"{event.name} .* {source}"):
                    apply_events(session, event)
            session.rollback()


def test_illegal_transition_changes_none_of_the_selected_jobs(project):
    with project.ledger.write() as session:
        apply_events(session, JobEvent.FAIL, take_id=2)
        with pytest.raises(IllegalTransitionError):
            jobs.transition_jobs(session, JobEvent.LEASE, worker_id="worker")
        assert session.scalars(select(Job.status).order_by(Job.take_id)).all() == ["queued", "failed"]


@pytest.mark.parametrize("event", [JobEvent.LEASE, JobEvent.FAIL])
def test_event_without_its_argument_is_refused(project, event):
    with project.ledger.write() as session, pytest.raises(IllegalTransitionError):
        jobs.transition_jobs(session, event)


def test_generation_job_becomes_a_measurement_job_once(project):
    with project.ledger.write() as session:
        assert apply_events(session).kind == JobKind.GENERATION
        assert apply_events(session, JobEvent.LEASE, JobEvent.STORE_AUDIO).kind == JobKind.MEASUREMENT
        with pytest.raises(IllegalTransitionError):
            apply_events(session, JobEvent.STORE_AUDIO)


def test_only_a_failed_attempt_counts(project):
    with project.ledger.write() as session:
        assert apply_events(session, JobEvent.LEASE, JobEvent.RELEASE).attempts == 0
        assert apply_events(session, JobEvent.LEASE, JobEvent.FAIL_ATTEMPT).attempts == 1
        assert apply_events(session, JobEvent.RESET).attempts == 0


def test_loaded_take_reflects_a_transition(project):
    with project.ledger.write() as session:
        take = session.get_one(Take, 1)
        assert (take.pending, take.error) == (True, None)
        apply_events(session, JobEvent.FAIL)
        assert (take.pending, take.error) == (False, ERROR)


def test_takes_and_pairs_are_counted_separately_and_cancelling_deletes_their_jobs(project):
    with project.ledger.write() as session:
        pairs.insert_pairs(session, [{"number": number} for number in range(3)])
        assert (jobs.count_pending_takes(session), jobs.count_pending_pairs(session)) == (2, 3)
    assert status.cancel_planned_work(project) == 2
    with project.ledger.read() as session:
        assert session.scalar(select(func.count()).select_from(Job)) == 0
