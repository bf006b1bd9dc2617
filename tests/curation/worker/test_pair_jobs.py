"""Pair jobs use the same leases and attempt counts as the jobs of takes."""

import pytest

from curation.messages.message import decode_message
from curation.retakes import pair_generation
from curation.worker.leases import MAX_ATTEMPTS
from curation.worker.loop import Worker
from db import jobs, pairs
from tests.support.fake_clock import SimulatedClock


def process_pairs(builder, monkeypatch, complete_pair):
    """Return each pair's job status and error."""
    monkeypatch.setattr(pair_generation.PairGenerator, "complete_pair", lambda _, pair: complete_pair(pair))
    with Worker(builder.project, models=builder.models, clock=SimulatedClock()) as worker:
        worker.process_pairs(lambda _: None)
    with builder.project.ledger.read() as session:
        return [(pair.job.status, pair.error and str(decode_message(pair.error))) for pair in pairs.list_pairs(session)]


@pytest.mark.parametrize(
    ("error", "expected_count", "expected_result"),
    [(ValueError("invalid"), MAX_ATTEMPTS, ("failed", "ValueError: invalid.")), (MemoryError(), 5, ("done", None))],
)
def test_only_a_pairs_own_errors_count_as_attempts(builder, monkeypatch, error, expected_count, expected_result):
    def fail_first_pair_four_times(pair):
        numbers.append(pair.number)
        if pair.number == 0 and numbers.count(0) <= 4:
            raise error

    numbers = []
    pair_generation.schedule_pairs(builder.project, 2)
    assert process_pairs(builder, monkeypatch, fail_first_pair_four_times) == [expected_result, ("done", None)]
    assert numbers == [0] * expected_count + [1]


def test_pair_fails_after_repeated_worker_crashes(builder, monkeypatch):
    pair_generation.schedule_pairs(builder.project, 2)
    with builder.project.ledger.write() as session:
        jobs.transition_jobs(session, jobs.JobEvent.LEASE, worker_id="killed")
        jobs.add_attempts(session, [pairs.list_pairs(session)[0].job.id], MAX_ATTEMPTS - 1)
    assert process_pairs(builder, monkeypatch, lambda _: None) == [
        ("failed", "The worker crashed 3 times while processing it."),
        ("done", None),
    ]
