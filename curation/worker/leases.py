"""A worker's lease on its jobs. It is renewed every second, so the jobs of a killed worker are soon queued again."""

import threading
import uuid
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress

from curation.messages.message import Message, encode_message
from curation.project.project import Project
from curation.scoring import verdicts
from curation.worker.activity import Activity
from db import jobs, leases
from db.enums import JobKind
from db.jobs import JobEvent
from db.leases import JobRow, RunningJob
from db.ledger import LedgerError, Session
from db.records import MessageRecord
from db.tables import Job, Take, Worker

LEASE_SECONDS = leases.MAX_LEASE_SECONDS
MAX_ATTEMPTS = 3
_CRASH_CODES = ("worker.job_crashed", "worker.take_crashed_in_isolation")


class Lease:
    def __init__(self, project: Project, get_device: Callable[[], str | None]) -> None:
        self.activity = Activity.STARTING  # The page shows `activity` and `error`.
        self.error: Message | None = None
        self.stop_event = threading.Event()
        self._project, self._get_device = project, get_device
        self._worker_id = uuid.uuid4().hex
        self._heartbeat_thread = threading.Thread(target=self._renew_until_stopped, daemon=True)

    def start_heartbeat(self) -> None:
        self.renew_lease()
        self._heartbeat_thread.start()

    def close(self) -> None:
        """Release all jobs, so that other workers need not wait for the lease to expire."""
        self.stop_event.set()
        self._heartbeat_thread.join()
        with suppress(LedgerError), self._project.ledger.write() as session:  # On an error, the lease expires.
            self._recover_jobs(session, is_active=lambda _: False)
            leases.remove_worker(session, self._worker_id)

    def renew_lease(self) -> None:
        with self._project.ledger.write() as session:
            self._write_worker_row(session)

    def acquire_jobs(self, list_candidates: Callable[[Session], Sequence[JobRow]]) -> list[JobRow]:
        """Lease the queued jobs that `list_candidates` returns, and return them as they were before the lease.

        A job with a failed attempt is leased alone, so that another crash is not counted against other jobs. After
        `MAX_ATTEMPTS` failed attempts it fails instead.
        """
        with self._project.ledger.write() as session:
            self._write_worker_row(session)
            candidates = list(list_candidates(session))
            if any(job.attempts for job in candidates):
                candidates = [job := candidates[0]]
                if job.attempts >= MAX_ATTEMPTS:
                    self._fail_job(session, job, job.error or encode_message(_describe_crashes(MAX_ATTEMPTS)))
                    return []
            if candidates:
                job_ids = [job.id for job in candidates]
                jobs.transition_jobs(session, JobEvent.LEASE, jobs.match_jobs(job_ids), worker_id=self._worker_id)
            return candidates

    def release_jobs(self, leased_jobs: Collection[JobRow]) -> None:
        """Queue the jobs again, without counting the attempt."""
        self._transition_leased_jobs(leased_jobs, JobEvent.RELEASE)

    def complete_job(self, job: JobRow) -> None:
        self._transition_leased_jobs([job], JobEvent.COMPLETE)

    def fail_attempt(self, job: JobRow, error: Message) -> None:
        """Queue the job again. The attempt counts towards `MAX_ATTEMPTS`."""
        self._transition_leased_jobs([job], JobEvent.FAIL_ATTEMPT, encode_message(error))

    def fail_job(self, job: JobRow, error: Message) -> None:
        with self._project.ledger.write() as session:
            if (stored_job := session.get(Job, job.id)) and stored_job.leased_by == self._worker_id:
                self._fail_job(session, job, encode_message(error))

    def recover_jobs(self, is_active: Callable[[RunningJob], bool]) -> None:
        """Queue the jobs of expired leases, and this worker's inactive jobs, which a ledger fault left leased."""
        with self._project.ledger.read() as session:
            has_orphans = any(self._list_orphaned_job_ids(session, is_active))
        if has_orphans:
            with self._project.ledger.write() as session:
                self._recover_jobs(session, is_active)

    @contextmanager
    def suspend_attempt_count(self, leased_jobs: Sequence[JobRow]) -> Iterator[bool]:
        """Yield whether a worker has crashed on these jobs. If so, a crash inside the block is not counted."""
        job_ids = [job.id for job in leased_jobs if job.attempts]
        self._add_attempts(job_ids, -1)
        try:
            yield bool(job_ids)
        finally:
            self._add_attempts(job_ids, 1)

    def _add_attempts(self, job_ids: Sequence[int], count: int) -> None:
        if job_ids:
            with self._project.ledger.write() as session:
                jobs.add_attempts(session, job_ids, count)

    def _transition_leased_jobs(
        self, leased_jobs: Collection[JobRow], event: JobEvent, error: MessageRecord | None = None
    ) -> None:
        with self._project.ledger.write() as session:
            condition = jobs.match_jobs([job.id for job in leased_jobs], leased_by=self._worker_id)
            jobs.transition_jobs(session, event, condition, error=error)

    def _fail_job(self, session: Session, job: JobRow, error: MessageRecord) -> None:
        jobs.transition_jobs(session, JobEvent.FAIL, jobs.match_jobs([job.id]), error=error)
        if job.kind != JobKind.PAIR:  # The error becomes the take's gate reason.
            line_id = session.get_one(Take, job.subject_id).line_id
            verdicts.update_verdicts(session, self._project.read_current_settings(), [line_id])

    def _list_orphaned_job_ids(
        self, session: Session, is_active: Callable[[RunningJob], bool]
    ) -> tuple[list[int], list[int]]:
        """Return the ids of this worker's inactive jobs, and those of other workers' expired leases."""
        running_jobs = leases.list_running_jobs(session)
        return (
            [job.id for job in running_jobs if job.leased_by == self._worker_id and not is_active(job)],
            [job.id for job in running_jobs if job.leased_by != self._worker_id and not job.is_lease_live],
        )

    def _recover_jobs(self, session: Session, is_active: Callable[[RunningJob], bool]) -> None:
        inactive_ids, expired_ids = self._list_orphaned_job_ids(session, is_active)
        for event, job_ids in ((JobEvent.RELEASE, inactive_ids), (JobEvent.FAIL_ATTEMPT, expired_ids)):
            if job_ids:
                jobs.transition_jobs(session, event, jobs.match_jobs(job_ids))

    def _renew_until_stopped(self) -> None:
        while not self.stop_event.wait(LEASE_SECONDS / 10):
            with suppress(LedgerError, OSError):  # The main thread gets the same error, and reports it.
                self.renew_lease()

    def _write_worker_row(self, session: Session) -> None:
        _write_worker_row(session, self._worker_id, self._get_device(), self.activity, self.error)


def list_crashed_take_ids(session: Session) -> list[int]:
    return [take.take_id for take in jobs.list_failed_takes(session) if take.error["code"] in _CRASH_CODES]


def record_worker_crash(project: Project, exit_status: int) -> None:
    """Tell the page why work has stopped, since a killed worker cannot."""
    error = Message(
        "worker.killed",
        "The worker was killed (exit status {exit_status}), perhaps for lack of memory. It is being restarted.",
        exit_status=exit_status,
    )
    with suppress(LedgerError, OSError), project.ledger.write() as session:
        _write_worker_row(session, "killed", None, Activity.PAUSED, error)


def _write_worker_row(
    session: Session, worker_id: str, device: str | None, activity: Message, error: Message | None
) -> None:
    stored_error = encode_message(error) if error else None
    worker = Worker(id=worker_id, device=device, activity=encode_message(activity), error=stored_error)
    leases.renew_lease(session, worker, LEASE_SECONDS)


def _describe_crashes(count: int) -> Message:
    return Message("worker.job_crashed", "The worker crashed {count} times while processing it.", count=count)
