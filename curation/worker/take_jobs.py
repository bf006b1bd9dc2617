"""Runs generation and measurement jobs, and records their failures."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from curation.errors import TakeroomError
from curation.messages.message import Message, to_message
from curation.project.model_cache import ModelCache
from curation.project.project import Project
from curation.retakes import directions
from curation.worker import measurement
from curation.worker.activity import Activity
from curation.worker.failure_attribution import Attempt, FailureAttributor
from curation.worker.generation import TakeGenerator
from curation.worker.job_queue import JobQueue
from curation.worker.leases import Lease
from curation.worker.retries import Clock, FaultTracker, InferenceError
from curation.worker.threads import BackgroundTasks
from db import leases
from db.enums import JobKind
from db.leases import MEASUREMENT_KEY, JobRow, WorkKey
from models.errors import ModelUnavailableError

_GPU_BATCH_SIZE = 32
_BATCHES_BEFORE_GROWTH = 8  # Successful batches after which a reduced batch size is doubled.
_ENGINE_WAIT_SECONDS = 0.5


class TakeJobRunner:
    def __init__(
        self, project: Project, models: ModelCache, lease: Lease, clock: Clock, on_activity: Callable[[Message], object]
    ) -> None:
        self._project, self._models, self._lease, self._on_activity = project, models, lease, on_activity
        self._queue, self._generator = JobQueue(project), TakeGenerator(project, models)
        self._attributor = FailureAttributor(clock)
        self._requests: BackgroundTasks[tuple[JobRow, Attempt]] = BackgroundTasks()  # To remote engines.
        self._max_concurrency = 1
        self._max_batch_size, self._successful_batch_count = _GPU_BATCH_SIZE, 0

    def close(self) -> None:
        self._queue.close()

    def run_step(self, faults: FaultTracker, should_poll_ledger: bool, cpu_batch_size: int) -> bool:
        """Return False if there was no work. Requests to remote engines are sent first, to overlap measurement."""
        _ = self._project.settings  # An invalid settings file blocks all work.
        if should_poll_ledger:
            active_ids = {job.id for job, _ in self._requests.list_contexts()}
            self._lease.recover_jobs(is_active=lambda job: job.id in active_ids)
        responses, has_worked = self._requests.pop_completed_tasks(), False
        generated_jobs = [job for (job, attempt), error in responses if self._end_attempt(faults, job, attempt, error)]
        while (request_count := self._requests.running_count) < self._max_concurrency:
            if (take_ids := self._get_next_task(faults, should_poll_ledger, cpu_batch_size)) is None:
                break
            self._run_task(faults, take_ids)
            has_worked = True
            if self._requests.running_count == request_count:
                break
        if generated_jobs:
            self._run_measurement_jobs(faults, generated_jobs)
        elif not (has_worked or responses):
            self._requests.wait_for_any_task(_ENGINE_WAIT_SECONDS)
        return has_worked or bool(responses or self._requests.running_count)

    def run_single_take(self, faults: FaultTracker, take_id: int) -> None:
        self._run_task(faults, [take_id])
        self._max_concurrency = 0
        while self._requests.running_count:
            self.run_step(faults, should_poll_ledger=False, cpu_batch_size=1)

    def _get_next_task(self, faults: FaultTracker, should_poll_ledger: bool, cpu_batch_size: int) -> list[int] | None:
        if (take_ids := self._queue.dequeue_task()) is not None or not should_poll_ledger:
            return take_ids
        batch_size = cpu_batch_size if self._models.device in (None, "cpu") else _GPU_BATCH_SIZE
        self._queue.enqueue_pending_jobs(min(batch_size, self._max_batch_size), faults.list_blocked_keys())
        return self._queue.dequeue_task()

    def _run_task(self, faults: FaultTracker, take_ids: Sequence[int]) -> None:
        if not take_ids:
            return
        leased_jobs = self._lease.acquire_jobs(
            lambda session: leases.list_queued_take_jobs(session, take_ids, faults.list_blocked_keys())
        )
        if measurement_jobs := [
            job for job in leased_jobs if job.kind == JobKind.MEASUREMENT or self._run_generation_job(faults, job)
        ]:
            self._run_measurement_jobs(faults, measurement_jobs)

    def _run_generation_job(self, faults: FaultTracker, job: JobRow) -> bool:
        """Return False if the job failed or was cancelled, or if its request is still in flight."""
        if (take := self._generator.load_take(job.subject_id)) is None:
            return False
        key = leases.get_generation_key(take)
        attempt = self._begin_attempt(faults, job, key[: leases.SPEAKER_KEY_LENGTH], key)
        try:
            if not self._generator.validate_planned_take(take.id, self._project.settings):
                return False
            with self._lease.suspend_attempt_count([job]) as has_crashed:
                engine = self._models.get_engine(str(take.engine), self._project.settings)
                settings = self._project.settings  # The engine may just have declared other capabilities.
                probe = partial(self._generator.probe_engine, engine, take, settings)
                if has_crashed and not engine.max_concurrency:
                    _probe_for_crash(probe)
            is_unparsed = take.direction and take.requested_change is None
            if is_unparsed and not directions.parse_queued_direction(self._project, take):
                return False
            self._on_activity(Activity.GENERATING)
            self._max_concurrency = max(1, engine.max_concurrency)
            action = partial(self._generator.generate_take, engine, take.id, settings)
            if engine.max_concurrency:
                self._requests.submit_task((job, attempt), partial(attempt.run_with_probes, probe, action))
                return False
            attempt.run_with_probes(probe, action)
        except Exception as error:
            return self._end_attempt(faults, job, attempt, error)
        return self._end_attempt(faults, job, attempt, None)

    def _run_measurement_jobs(self, faults: FaultTracker, leased_jobs: Sequence[JobRow]) -> None:
        batch_size = 0 if faults.is_blocked(MEASUREMENT_KEY) else self._max_batch_size
        if postponed_jobs := leased_jobs[batch_size:]:
            self._lease.release_jobs(postponed_jobs)
        if not (batch := leased_jobs[:batch_size]):
            return
        take_ids = [job.subject_id for job in batch]
        attempt = self._begin_attempt(faults, batch[0], MEASUREMENT_KEY, (*MEASUREMENT_KEY, take_ids[0]))
        try:
            settings = self._project.settings
            probe = partial(measurement.probe_measurement_pipeline, self._project, self._models, settings)
            self._on_activity(Activity.MEASURING)
            with self._lease.suspend_attempt_count(batch) as has_crashed:
                if has_crashed:
                    _probe_for_crash(probe)
            action = partial(measurement.measure_takes, self._project, self._models, settings, take_ids)
            attempt.run_with_probes(probe, action)
        except Exception as error:
            if len(batch) == 1 or isinstance(error, ModelUnavailableError):
                self._end_attempt(faults, batch[0], attempt, error)
            else:  # A smaller batch avoids running out of memory, and isolates an invalid clip.
                self._max_batch_size, self._successful_batch_count = len(batch) // 2, 0
            self._lease.release_jobs(batch)
            return
        self._end_attempt(faults, batch[0], attempt, None)
        for take_id in take_ids[1:]:
            faults.record_success((*MEASUREMENT_KEY, take_id))
        self._successful_batch_count += 1
        if self._successful_batch_count % _BATCHES_BEFORE_GROWTH == 0:
            self._max_batch_size = min(_GPU_BATCH_SIZE, 2 * self._max_batch_size)

    def _begin_attempt(self, faults: FaultTracker, job: JobRow, component: WorkKey, key: WorkKey) -> Attempt:
        error = faults.get_repeated_error(component)
        is_failing = error is not None and not isinstance(error, ModelUnavailableError)
        probe_count = self._attributor.get_probe_count(component, job.subject_id, is_failing)
        return Attempt(job.subject_id, component, key, probe_count)

    def _end_attempt(self, faults: FaultTracker, job: JobRow, attempt: Attempt, error: BaseException | None) -> bool:
        """Record the outcome of `attempt`, and return whether it succeeded. If not, release or fail `job`."""
        if error is not None and not isinstance(error, Exception):
            raise error
        is_caused_by_take = self._attributor.record_outcome(attempt, error)
        if error is None or attempt.probes_passed:
            faults.mark_component_working(attempt.component)
            faults.record_success(attempt.key if error is None or is_caused_by_take else attempt.component)
        if error is None:
            return True
        if is_caused_by_take:
            self._lease.fail_job(job, to_message(error))
            return False
        if attempt.probes_passed and isinstance(error, InferenceError):
            faults.reset_backoff(attempt.key)
        if isinstance(error, ModelUnavailableError):
            faults.record_failure(attempt.component[: leases.ENGINE_KEY_LENGTH], error)
        elif isinstance(error, TakeroomError) and attempt.component != MEASUREMENT_KEY:
            faults.record_failure(attempt.key[: leases.EMOTION_KEY_LENGTH], error)  # Its anchor or its settings.
        else:
            faults.record_failure(attempt.component, error, tolerated_count=1)
        faults.record_failure(attempt.key, error)
        self._lease.release_jobs([job])
        return False


def _probe_for_crash(probe: Callable[[], None]) -> None:
    """A model that crashes on every input crashes here, while the attempt is not counted against a take."""
    with suppress(InferenceError):
        probe()
