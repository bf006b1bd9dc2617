"""Runs pair jobs."""

from functools import partial

from curation.errors import TakeroomError
from curation.project.model_cache import ModelCache
from curation.project.project import Project
from curation.retakes.pair_generation import PairGenerator
from curation.worker.activity import Activity
from curation.worker.leases import Lease
from curation.worker.retries import InferenceError, describe_fault, wrap_inference_errors
from db import leases
from db.enums import JobKind
from db.tables import Pair


class PairJobRunner:
    def __init__(self, project: Project, models: ModelCache, lease: Lease) -> None:
        self._project, self._lease, self._generator = project, lease, PairGenerator(project, models)

    def run_next_job(self) -> bool:
        """Return False if no job is queued. An infrastructure fault is raised, and does not count as an attempt."""
        self._lease.recover_jobs(is_active=lambda job: job.kind != JobKind.PAIR)
        list_candidates = partial(leases.list_next_pair_job, preferred_numbers=self._generator.cached_pair_numbers)
        with self._project.ledger.read() as session:  # An idle worker must not take the write lock.
            if not list_candidates(session):
                return False
        for job in self._lease.acquire_jobs(list_candidates):
            self._lease.activity = Activity.MAKING_PAIRS
            try:
                with self._project.ledger.read() as session:
                    pair = session.get_one(Pair, job.subject_id)
                with wrap_inference_errors():
                    self._generator.complete_pair(pair)
            except (InferenceError, TakeroomError) as error:
                self._lease.fail_attempt(job, describe_fault(error))
            except BaseException:
                self._lease.release_jobs([job])
                raise
            else:
                self._lease.complete_job(job)
        return True
