"""The worker's loops. A command runs until the queued work is done; the app's worker runs until it is stopped."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from types import TracebackType
from typing import Self

from curation import scheduler
from curation.messages.message import Message, decode_message
from curation.project.model_cache import ModelCache
from curation.project.project import Project
from curation.scoring import verdicts
from curation.worker.activity import Activity
from curation.worker.leases import MAX_ATTEMPTS, Lease
from curation.worker.pair_jobs import PairJobRunner
from curation.worker.retries import FAULT_TIMEOUT_SECONDS, Clock, FaultTracker
from curation.worker.take_jobs import TakeJobRunner
from db import jobs, takes
from db.enums import JobKind, JobStatus
from db.leases import TAKE_JOB_KINDS, WorkKey
from db.ledger import LedgerError, Session
from db.tables import Take

_QUEUE_POLL_SECONDS = 0.05
_LEDGER_POLL_SECONDS = 0.5
_CPU_BATCH_SIZE = 8
_ALL_WORK_KEY, _CAPABILITIES_KEY, _PAIRS_KEY = (), ("capabilities",), (JobKind.PAIR,)

ProgressCallback = Callable[[Message, int], None]  # The activity, and the number of pending takes or pairs.
WarningCallback = Callable[[Message], None]


def _ignore_message(*_: object) -> None:
    """The default callback."""


class Worker:
    def __init__(
        self,
        project: Project,
        on_progress: ProgressCallback = _ignore_message,
        models: ModelCache | None = None,
        clock: Clock | None = None,
        fault_timeout: float = FAULT_TIMEOUT_SECONDS,
    ) -> None:
        """All loops but `serve_forever` raise a fault that lasts `fault_timeout` seconds, and leave its jobs queued."""
        self._project, self._on_progress = project, on_progress
        self._clock, self._fault_timeout = clock or Clock(), fault_timeout
        self._on_warning: WarningCallback = _ignore_message  # That of the loop that is running.
        self._models = models or ModelCache(project, self._report_activity, lambda warning: self._on_warning(warning))
        self._lease = Lease(project, self._models.format_devices)
        self._take_runner = TakeJobRunner(project, self._models, self._lease, self._clock, self._report_activity)
        self._pair_runner = PairJobRunner(project, self._models, self._lease)
        self._settings_mtime: int | None = None

    def __enter__(self) -> Self:
        self._lease.start_heartbeat()
        return self

    def __exit__(
        self, error_type: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.shut_down()
        self._take_runner.close()

    def shut_down(self) -> None:
        self._lease.close()
        self._models.close()

    def schedule_takes(self, seeds: int | None, on_warning: WarningCallback = _ignore_message) -> None:
        def run_step(_: FaultTracker) -> None:
            self._models.load_engine_capabilities()
            scheduler.schedule_missing_takes(self._project, seeds)

        self._run_until_done(run_step, on_warning)

    def process_takes(self, take_ids: Sequence[int], on_warning: WarningCallback) -> list[Message]:
        """Run until none of `take_ids` is pending, and return the errors of those that failed."""

        def load_takes() -> Sequence[Take]:
            with self._project.ledger.read() as session:
                return takes.list_takes_by_ids(session, take_ids)

        self.drain_queue(on_warning, lambda: any(take.pending for take in load_takes()))
        return [decode_message(take.error) for take in load_takes() if take.error]

    def retry_take(self, take_id: int) -> None:
        """Make one more attempt at a failed take, and run no other job."""
        with self._project.ledger.write() as session:
            if (job := session.get_one(Take, take_id).job).status == JobStatus.RUNNING:
                return
            jobs.transition_jobs(session, jobs.JobEvent.RESET, jobs.match_jobs([job.id]))
            jobs.add_attempts(session, [job.id], MAX_ATTEMPTS - 1)
        with self._project.pin_settings():
            self._take_runner.run_single_take(FaultTracker(self._clock, _ignore_message, None), take_id)

    def drain_queue(
        self, on_warning: WarningCallback = _ignore_message, should_continue: Callable[[], bool] = lambda: True
    ) -> None:
        """Run until no take or completion job is pending, or `should_continue` returns False."""

        def has_work() -> bool:
            return bool(self._report_activity(Activity.WORKING)) and should_continue()

        def run_step(faults: FaultTracker) -> bool | None:
            if has_work():
                return self._take_runner.run_step(faults, should_poll_ledger=True, cpu_batch_size=_CPU_BATCH_SIZE)
            verdicts.update_outdated_verdicts(self._project)
            return has_work() or None  # The update may have queued completion jobs.

        self._run_until_done(run_step, on_warning)

    def process_pairs(self, on_warning: WarningCallback) -> None:
        def run_step(_: FaultTracker) -> bool | None:
            pending_count = self._report_activity(Activity.MAKING_PAIRS, jobs.count_pending_pairs)
            return self._pair_runner.run_next_job() if pending_count else None

        self._run_until_done(run_step, on_warning)

    def serve_forever(self, on_warning: WarningCallback) -> None:
        """An idle worker polls huey often, so that a reviewer's request starts quickly, and the ledger less often."""
        self._on_warning = on_warning
        faults, next_ledger_poll_at = FaultTracker(self._clock, on_warning, None), 0.0

        def run_step() -> bool:
            nonlocal next_ledger_poll_at
            if should_poll_ledger := self._clock.get_time() >= next_ledger_poll_at:
                self._run_unless_blocked(faults, _CAPABILITIES_KEY, self._models.load_engine_capabilities)
            has_scheduled = should_poll_ledger and scheduler.schedule_changed_lines(self._project)
            # A batch size of 1, so that a reviewer's request never waits for a long batch.
            has_worked = self._take_runner.run_step(faults, should_poll_ledger, cpu_batch_size=1) or has_scheduled
            if should_poll_ledger and not has_worked:
                has_worked = verdicts.update_next_outdated_batch(self._project) or bool(
                    self._run_unless_blocked(faults, _PAIRS_KEY, self._pair_runner.run_next_job)
                )
            if has_worked:
                next_ledger_poll_at = 0.0
            elif should_poll_ledger:
                next_ledger_poll_at = self._clock.get_time() + _LEDGER_POLL_SECONDS
                pending_count = self._report_activity(Activity.PAUSED if faults.list_blocked_keys() else Activity.READY)
                faults.discard_obsolete_faults(idle_kinds=() if pending_count else TAKE_JOB_KINDS)
            return has_worked

        while not self._lease.stop_event.is_set():
            self._retry_if_settings_changed(faults)
            if not self._run_unless_blocked(faults, _ALL_WORK_KEY, run_step):
                self._clock.sleep(_QUEUE_POLL_SECONDS)

    def _run_until_done(self, run_step: Callable[[FaultTracker], bool | None], on_warning: WarningCallback) -> None:
        """`run_step` returns whether it found work, or None when all work is done."""
        self._on_warning = on_warning
        faults, is_done = FaultTracker(self._clock, on_warning, self._fault_timeout), False

        def run_tracked_step() -> bool | None:
            nonlocal is_done
            is_done = (has_worked := run_step(faults)) is None
            return has_worked

        self._retry_if_settings_changed(faults)
        while not is_done:
            started_at = self._clock.get_time()
            if self._run_unless_blocked(faults, _ALL_WORK_KEY, run_tracked_step) or is_done:
                continue
            retry_at = faults.get_next_retry_time(after=started_at)
            with suppress(LedgerError):
                self._report_activity(Activity.WAITING if retry_at is None else Activity.PAUSED)
            resume_at = started_at + _LEDGER_POLL_SECONDS if retry_at is None else retry_at
            while (seconds := resume_at - self._clock.get_time()) > 0 and not self._retry_if_settings_changed(faults):
                self._clock.sleep(min(seconds, _LEDGER_POLL_SECONDS))
        self._lease.error = None

    def _run_unless_blocked(self, faults: FaultTracker, key: WorkKey, action: Callable[[], object]) -> object:
        """Return the result of `action`, or None if `key` is blocked or `action` raises."""
        result = None
        if not faults.is_blocked(key):
            try:
                with self._project.pin_settings():
                    result = action()
            except Exception as error:
                faults.record_failure(key, error)
                self._lease.activity = Activity.PAUSED
            else:
                faults.record_success(key)
        self._lease.error = faults.summarise_faults()
        return result

    def _retry_if_settings_changed(self, faults: FaultTracker) -> bool:
        previous_mtime = self._settings_mtime
        with suppress(OSError):  # An editor may be replacing the file.
            self._settings_mtime = self._project.settings_file.stat().st_mtime_ns
        if has_changed := self._settings_mtime != previous_mtime:
            faults.unblock_all_keys()
        return has_changed

    def _report_activity(
        self, activity: Message, count_pending: Callable[[Session], int] = jobs.count_pending_take_jobs
    ) -> int:
        """Return the result of `count_pending`."""
        self._lease.activity = activity
        with self._project.ledger.read() as session:
            pending_count = count_pending(session)
        self._on_progress(activity, pending_count)
        return pending_count
