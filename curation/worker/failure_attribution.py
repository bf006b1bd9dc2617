"""Decides whether a take is the cause of its failures.

A probe is a request that a healthy engine or measurement pipeline can process. A failure counts against a take only
if it directly follows successful probes. Each round sends one more probe, so a periodic fault cannot implicate a take.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from curation.worker.retries import Clock, InferenceError
from db.leases import WorkKey

_REQUIRED_FAILURE_COUNT = 3
_UNSTABLE_SECONDS = 30.0  # After a fault that no take caused, failures are not counted for this long.


@dataclass
class Attempt:
    """One attempt at a take's job. `run_with_probes` may be called on another thread."""

    take_id: int
    component: WorkKey
    key: WorkKey
    probe_count: int
    probes_passed: bool | None = None  # None if no probe was completed.

    def run_with_probes(self, probe: Callable[[], object], action: Callable[[], object]) -> None:
        try:
            for _ in range(self.probe_count):
                probe()
        except InferenceError:
            self.probes_passed = False  # `action` still runs, since the probe itself may be unsuitable.
        else:
            self.probes_passed = True if self.probe_count else None
        action()


class FailureAttributor:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._failure_counts: dict[WorkKey, dict[int, int]] = defaultdict(dict)  # By component and suspect take.
        self._unstable_until: dict[WorkKey, float] = {}

    def get_probe_count(self, component: WorkKey, take_id: int, is_component_failing: bool) -> int:
        failure_counts = self._failure_counts[component]
        is_stable = self._clock.get_time() >= self._unstable_until.get(component, 0.0)
        return (
            failure_counts.get(take_id, 0) + 1
            if is_stable and (take_id in failure_counts or is_component_failing)
            else 0
        )

    def record_outcome(self, attempt: Attempt, error: Exception | None) -> bool:
        """Return whether the take is now shown to be the cause of `error`."""
        failure_counts = self._failure_counts[attempt.component]
        if attempt.probes_passed is False or (error is None and attempt.take_id in failure_counts):
            failure_counts.clear()
            self._unstable_until[attempt.component] = self._clock.get_time() + _UNSTABLE_SECONDS
        if not isinstance(error, InferenceError):
            if attempt.probes_passed:  # The probes themselves may have exceeded a rate limit.
                failure_counts.pop(attempt.take_id, None)
            return False
        failure_counts[attempt.take_id] = failure_counts.get(attempt.take_id, 0) + bool(attempt.probes_passed)
        if failure_counts[attempt.take_id] < (1 if error.is_rejection else _REQUIRED_FAILURE_COUNT):
            return False
        del failure_counts[attempt.take_id]
        return True
