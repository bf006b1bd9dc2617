import errno
import threading

import pytest

from curation import scheduler
from curation.messages.message import wrap_text
from curation.worker import status
from curation.worker.job_queue import JobQueue
from models.errors import ModelUnavailableError


def import_script(builder, count):
    builder.import_rows(*({"text": f"Line number {number}."} for number in range(count)))


def test_requested_takes_run_before_bulk_takes(builder_with_engine):
    import_script(builder_with_engine, 8)
    queue = JobQueue(builder_with_engine.project)
    builder_with_engine.models.on_request = lambda _: (
        len(builder_with_engine.models.requests) == 2 and queue.request_takes(8)
    )
    builder_with_engine.run_worker()
    requests = [
        (request.text, builder_with_engine.models.get_attempt(request))
        for request in builder_with_engine.models.requests
    ]
    assert requests[2:5] == [("Line number 7.", seed) for seed in (1, 2, 3)]
    assert len(requests) == len(set(requests)) == 8 * 2 + 3


def test_second_run_generates_only_missing_takes(builder_with_engine):
    import_script(builder_with_engine, 2)
    for seeds, expected_request_count in [(2, 4), (2, 4), (3, 6)]:
        builder_with_engine.run_worker(seeds)
        assert len(builder_with_engine.models.requests) == expected_request_count


def test_two_workers_run_each_job_once(builder_with_engine):
    import_script(builder_with_engine, 6)
    scheduler.schedule_missing_takes(builder_with_engine.project, 2)
    barrier = threading.Barrier(2, timeout=30)
    builder_with_engine.models.on_request = lambda _: len(builder_with_engine.models.requests) <= 2 and barrier.wait()
    workers = [threading.Thread(target=builder_with_engine.drain_queue) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert len(builder_with_engine.models.requests) == len(builder_with_engine.list_takes(gate="pass")) == 12


def test_recogniser_error_fails_only_its_take(builder):
    transcripts = ["One.", RuntimeError("out of order"), "One."]
    builder.import_rows(*({"text": "One.", "audio": builder.write_clip(transcript)} for transcript in transcripts))
    builder.run_worker()
    assert builder.list_field("gate") == ["pass", "unchecked", "pass"]
    assert list(map(str, status.get_status(builder.project).failures)) == ["Take 2: RuntimeError: out of order"]


def test_transient_fault_is_retried(builder_with_engine):
    def fail_once(_):
        if len(builder_with_engine.models.requests) == 1:
            raise RuntimeError("transient")

    import_script(builder_with_engine, 1)
    builder_with_engine.models.on_request = fail_once
    builder_with_engine.run_worker()
    assert builder_with_engine.list_field("gate") == ["pass", "pass"]
    assert status.get_status(builder_with_engine.project).failures == []


@pytest.mark.parametrize(
    "fault",
    [ModelUnavailableError.from_message(wrap_text("no model")), KeyboardInterrupt(), OSError(errno.EROFS, "read-only")],
)
def test_interrupted_run_loses_and_fails_no_take(builder_with_engine, fault):
    def raise_on_second_take(request):
        if builder_with_engine.models.get_attempt(request) == 2:
            raise fault

    import_script(builder_with_engine, 1)
    builder_with_engine.models.on_request = raise_on_second_take
    for _ in range(4):
        with pytest.raises(type(fault)):
            builder_with_engine.run_worker()
    builder_with_engine.models.on_request = lambda _: None
    builder_with_engine.drain_queue()
    assert builder_with_engine.list_field("gate") == ["pass", "pass"]
