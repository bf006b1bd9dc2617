"""Faults of the engine, the measurement pipeline, the ledger and the queue. Time is simulated."""

import itertools
import random
import sqlite3
from contextlib import closing

import pytest

from curation import scheduler
from curation.scoring import verdicts
from curation.worker import measurement, status
from curation.worker.job_queue import JobQueue
from curation.worker.loop import Worker
from curation.worker.retries import FAULT_TIMEOUT_SECONDS
from db import jobs, leases, tables
from db.ledger import LedgerError
from models.errors import EngineFailedError, EngineUnavailableError, ModelUnavailableError, RequestRejectedError
from tests.support.fake_clock import SimulatedClock

OUT_OF_MEMORY = RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")


def build_error(error_type, text, **options):
    return error_type("common.verbatim", "{text}", text=text, **options)


@pytest.fixture
def clock():
    return SimulatedClock()


def schedule_lines(builder, line_count, seeds=1, **columns):
    builder.import_rows(*({"text": f"Line {number}.", **columns} for number in range(line_count)))
    scheduler.schedule_missing_takes(builder.project, seeds)


def drain_queue(builder, clock):
    """Return the worker's warnings."""
    messages = []
    with Worker(builder.project, models=builder.models, clock=clock) as worker:
        worker.drain_queue(messages.append)
    return list(map(str, messages))


def get_queue_state(builder):
    state = status.get_status(builder.project)
    return state.pending_take_count, list(map(str, state.failures))


def inject_engine_fault(builder, error, condition):
    def handle_request(request):
        if condition(request):
            raise error

    builder.models.on_request = handle_request


def inject_measurement_fault(builder, error, condition):
    original_function = builder.models.measure_clips

    def measure_clips(clips, scripts, list_comparisons):
        if condition(scripts):
            raise error
        return original_function(clips, scripts, list_comparisons)

    builder.models.measure_clips = measure_clips


@pytest.mark.parametrize("line_count", [1, 8])
@pytest.mark.parametrize(
    "error",
    [
        build_error(EngineFailedError, "HTTP 500."),
        build_error(EngineUnavailableError, "HTTP 503.", has_responded=True),
        MemoryError(),
    ],
)
def test_worker_resumes_after_engine_outage(builder_with_engine, clock, error, line_count):
    schedule_lines(builder_with_engine, line_count)
    inject_engine_fault(builder_with_engine, error, lambda _: clock.seconds < 120)
    (message,) = drain_queue(builder_with_engine, clock)
    assert str(error) in message and "resumes automatically" in message
    assert get_queue_state(builder_with_engine) == (0, []) and len(builder_with_engine.models.requests) < 30


@pytest.mark.parametrize("error", [build_error(EngineFailedError, "HTTP 500."), RuntimeError("broken")])
@pytest.mark.parametrize("inject", [inject_engine_fault, inject_measurement_fault])
def test_permanent_fault_ends_the_run_and_leaves_takes_queued(builder_with_engine, clock, inject, error):
    schedule_lines(builder_with_engine, 3)
    inject(builder_with_engine, error, lambda _: True)
    with pytest.raises(ModelUnavailableError, match=str(error)):
        drain_queue(builder_with_engine, clock)
    assert get_queue_state(builder_with_engine) == (3, [])
    assert FAULT_TIMEOUT_SECONDS <= clock.seconds < 2 * FAULT_TIMEOUT_SECONDS


@pytest.mark.parametrize("pattern", [[1, 0], [1, 0, 0], [1, 1, 0], random.Random(0).choices([0, 1], k=200)])
def test_intermittent_fault_fails_no_take(builder_with_engine, clock, pattern):
    schedule_lines(builder_with_engine, 6)
    failures = itertools.cycle(pattern)
    inject_engine_fault(builder_with_engine, build_error(EngineFailedError, "HTTP 500."), lambda _: next(failures))
    drain_queue(builder_with_engine, clock)
    assert get_queue_state(builder_with_engine) == (0, [])


@pytest.mark.parametrize(
    "error", [build_error(EngineFailedError, "HTTP 500."), build_error(RequestRejectedError, "HTTP 400.")]
)
@pytest.mark.parametrize(("line_count", "bad_count"), [(1, 1), (8, 6)])
def test_invalid_lines_fail_and_other_lines_are_generated(builder_with_engine, clock, error, line_count, bad_count):
    schedule_lines(builder_with_engine, line_count)
    bad_texts = [f"Line {number}." for number in range(bad_count)]
    inject_engine_fault(builder_with_engine, error, lambda request: request.text in bad_texts)
    drain_queue(builder_with_engine, clock)
    assert get_queue_state(builder_with_engine) == (0, [f"Take {number + 1}: {error}" for number in range(bad_count)])
    assert len(builder_with_engine.list_takes(gate="pass")) == line_count - bad_count


def test_lines_that_always_time_out_do_not_block_other_lines(builder_with_engine, clock):
    schedule_lines(builder_with_engine, 5, seeds=2)
    inject_engine_fault(
        builder_with_engine,
        build_error(EngineUnavailableError, "HTTP 504.", has_responded=True),
        lambda request: request.text < "Line 3.",
    )
    with pytest.raises(EngineUnavailableError):
        drain_queue(builder_with_engine, clock)
    assert get_queue_state(builder_with_engine) == (6, []) and len(builder_with_engine.list_takes(gate="pass")) == 4


def test_engine_that_has_succeeded_is_retried_after_any_error(builder_with_engine, clock):
    schedule_lines(builder_with_engine, 2)
    error = build_error(ModelUnavailableError, "HTTP 404 from the tunnel.")
    inject_engine_fault(
        builder_with_engine, error, lambda _: len(builder_with_engine.models.requests) > 1 and clock.seconds < 60
    )
    drain_queue(builder_with_engine, clock)
    assert get_queue_state(builder_with_engine) == (0, [])


def test_take_that_crashes_the_server_fails(builder_with_engine, clock):
    down_until = [0]

    def handle_request(request):
        if clock.seconds < down_until[0]:
            raise build_error(EngineUnavailableError, "Cannot be reached.", has_responded=True)
        if request.text == "Line 0.":
            down_until[0] = clock.seconds + 5
            raise build_error(EngineFailedError, "Dropped the connection.")

    schedule_lines(builder_with_engine, 3)
    builder_with_engine.models.on_request = handle_request
    drain_queue(builder_with_engine, clock)
    assert get_queue_state(builder_with_engine) == (0, ["Take 1: Dropped the connection."])


@pytest.mark.parametrize("error", [MemoryError(), OUT_OF_MEMORY])
def test_measurement_retries_with_a_smaller_batch(builder, clock, error):
    builder.import_takes("One.", "joy", *[0] * 8)
    inject_measurement_fault(builder, error, lambda scripts: len(scripts) > 2)
    assert (drain_queue(builder, clock), get_queue_state(builder), clock.seconds) == ([], (0, []), 0)


def test_a_clip_that_never_fits_in_memory_stays_queued(builder, clock):
    for text in ("Long.", "One.", "Two."):
        builder.import_takes(text, "joy", 0)
    inject_measurement_fault(builder, OUT_OF_MEMORY, lambda scripts: "Long." in scripts)
    with pytest.raises(ModelUnavailableError, match="Out of memory"):
        drain_queue(builder, clock)
    assert (builder.list_field("gate"), get_queue_state(builder)) == (["unchecked", "pass", "pass"], (1, []))


def test_measurement_batch_is_bounded_by_audio_seconds(builder, clock, monkeypatch):
    monkeypatch.setattr(measurement, "_MAX_BATCH_SECONDS", 2.5)
    builder.import_takes("One.", "joy", *[0] * 5)
    batch_sizes = []
    inject_measurement_fault(builder, None, lambda scripts: batch_sizes.append(len(scripts)))
    drain_queue(builder, clock)
    assert batch_sizes == [2, 2, 1]


@pytest.mark.parametrize(
    "target",
    [(verdicts, "update_verdicts_for_new_takes"), (leases, "list_queued_take_jobs"), (leases, "list_running_jobs")],
)
def test_ledger_fault_is_reported_and_retried(builder_with_engine, clock, monkeypatch, target):
    schedule_lines(builder_with_engine, 2)
    original_function = getattr(*target)

    def fail_for_a_minute(*arguments):
        if clock.seconds < 60:
            raise build_error(LedgerError, "database is locked.")
        return original_function(*arguments)

    monkeypatch.setattr(*target, fail_for_a_minute)
    assert drain_queue(builder_with_engine, clock) == [
        "database is locked. The work is paused, and resumes automatically."
    ]
    assert (builder_with_engine.list_field("gate"), get_queue_state(builder_with_engine)) == (["pass"] * 2, (0, []))


def test_serving_worker_reports_a_fault_and_resumes(builder_with_engine, clock):
    schedule_lines(builder_with_engine, 2)
    inject_engine_fault(
        builder_with_engine,
        build_error(EngineFailedError, "HTTP 500."),
        lambda _: clock.seconds < 2 * FAULT_TIMEOUT_SECONDS,
    )
    worker_errors = set()

    def sleep(_):
        clock.seconds += 10
        worker._lease.renew_lease()
        state = status.get_status(builder_with_engine.project)
        worker_errors.add(state.worker_error and str(state.worker_error))
        if not (state.pending_take_count or state.worker_error):
            worker.shut_down()

    clock.sleep = sleep
    with Worker(builder_with_engine.project, models=builder_with_engine.models, clock=clock) as worker:
        worker.serve_forever(lambda _: None)
    assert (worker_errors, get_queue_state(builder_with_engine)) == ({"HTTP 500.", None}, (0, []))


def test_probe_after_a_crash_does_not_count_as_an_attempt(builder, clock):
    def record_attempt_count(_):
        with builder.project.ledger.read() as session:
            attempt_counts.append(session.get_one(tables.Take, 1).job.attempts)

    builder.import_takes("One.", "joy", 0)
    with builder.project.ledger.write() as session:
        session.get_one(tables.Take, 1).job.attempts = 1
    attempt_counts = []
    inject_measurement_fault(builder, None, record_attempt_count)
    drain_queue(builder, clock)
    assert attempt_counts == [1, 2]


def test_lease_from_before_a_clock_rollback_is_expired(builder_with_engine, clock):
    schedule_lines(builder_with_engine, 1)
    with builder_with_engine.project.ledger.write() as session:
        leases.renew_lease(session, tables.Worker(id="killed"), 3600 + leases.MAX_LEASE_SECONDS)
        jobs.transition_jobs(session, jobs.JobEvent.LEASE, worker_id="killed")
    assert status.get_status(builder_with_engine.project).workers == []
    drain_queue(builder_with_engine, clock)
    assert (builder_with_engine.list_field("gate"), clock.seconds) == (["pass"], 0)


def run_sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute(statement)


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda path: path.write_bytes(b"garbage" * 999),
        lambda path: path.write_bytes(path.read_bytes()[:5000]),
        lambda path: run_sql(path, "ALTER TABLE task DROP COLUMN data"),
        lambda path: run_sql(path, "UPDATE task SET data = x'80ff'"),
        lambda path: run_sql(path, "UPDATE task SET data = CAST(replace(data, 'process', 'other') AS BLOB)"),
    ],
)
@pytest.mark.parametrize("requests_before_run", [False, True])
def test_a_corrupt_queue_is_rebuilt(builder_with_engine, clock, request, corrupt, requests_before_run):
    if request.config.getoption("postgres"):
        pytest.skip("The queue is in PostgreSQL.")
    schedule_lines(builder_with_engine, 1)
    with closing(JobQueue(builder_with_engine.project)) as queue:
        queue.request_takes(1, 1)
    corrupt(builder_with_engine.project.directory / "queue.sqlite")
    if requests_before_run:
        JobQueue(builder_with_engine.project).request_takes(1, 1)
    assert (drain_queue(builder_with_engine, clock), builder_with_engine.list_field("gate")) == (
        [],
        ["pass"] * (2 + requests_before_run),
    )


def test_task_queued_by_the_first_release_is_discarded(builder_with_engine, clock, request):
    if request.config.getoption("postgres"):
        pytest.skip("The queue is in PostgreSQL.")
    schedule_lines(builder_with_engine, 1)
    with closing(JobQueue(builder_with_engine.project)) as queue:
        queue.request_takes(1, 1)
    path = builder_with_engine.project.directory / "queue.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        assert b'"takeroom.process_takes"' in connection.execute("SELECT data FROM task").fetchone()[0]
    run_sql(path, "UPDATE task SET data = CAST(replace(data, 'takeroom.process', 'curation.jobs.finish') AS BLOB)")
    assert drain_queue(builder_with_engine, clock) == []
    assert builder_with_engine.list_field("gate") == ["pass", "pass"]
