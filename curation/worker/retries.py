"""Infrastructure faults: which jobs each one blocks, when they are retried, and when a command times out."""

import errno
import math
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from curation.errors import TakeroomError
from curation.messages.message import Message, join_sentences, to_message
from curation.project.trust import UntrustedError
from db.leases import WorkKey
from db.ledger import LedgerError
from models.errors import (
    EngineFailedError,
    EngineUnavailableError,
    ModelUnavailableError,
    RequestRejectedError,
    is_out_of_memory,
    summarise_error,
)

FAULT_TIMEOUT_SECONDS = 180.0
_MISCONFIGURATION_TIMEOUT_SECONDS = 30.0  # For a component that has never worked, such as a wrong address.
_FIRST_BACKOFF_SECONDS, _MAX_BACKOFF_SECONDS = 1.0, 30.0
_CHEAP_CHECK_BACKOFF_SECONDS = 2.0
_CHILD_RETRY_DELAY_SECONDS = 0.5  # When a component is retried, takes that have not failed yet run first.
_MAX_FAULT_COUNT = 500  # Bounds the SQL filter during a long outage.
_MAX_SUMMARY_CAUSES = 3
_PERMANENT_ERRNOS = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EFBIG)
_INFRASTRUCTURE_ERRORS = (ModelUnavailableError, LedgerError, OSError, TakeroomError)


class Clock:
    """Monotonic time. Tests substitute a simulated one."""

    def get_time(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


class InferenceError(EngineFailedError):
    """A model failed on one input. Probes determine whether the model or the input is the cause."""

    def __init__(self, cause: Exception) -> None:
        summary = summarise_error(cause)
        super().__init__(summary.code, summary.template, **summary.parameters)
        self.is_rejection = isinstance(cause, RequestRejectedError)


@contextmanager
def wrap_inference_errors() -> Iterator[None]:
    """Only errors from inside this block can count against a take."""
    try:
        yield
    except Exception as error:
        if isinstance(error, _INFRASTRUCTURE_ERRORS) or is_out_of_memory(error):
            raise
        raise InferenceError(error) from error


def describe_fault(error: Exception) -> Message:
    """Return the cause as a complete sentence. Text from a library or an engine may lack the full stop."""
    has_message = isinstance(error, TakeroomError | LedgerError) or (isinstance(error, OSError) and error.filename)
    message = to_message(error if has_message else summarise_error(error))
    if str(message).removesuffix('"').endswith((".", "?", "!")):
        return message
    return Message("worker.terminated_sentence", "{cause}.", cause=message)


@dataclass
class _Fault:
    error: Exception
    first_failure_at: float
    failure_count: int = 0
    retry_at: float = 0.0  # Infinite once the timeout has passed.


class FaultTracker:
    """The retry schedule of all jobs. A fault blocks all work whose key starts with the fault's key."""

    def __init__(self, clock: Clock, on_warning: Callable[[Message], None], timeout: float | None) -> None:
        """With no `timeout`, faults are retried forever."""
        self._clock, self._on_warning, self._timeout = clock, on_warning, timeout
        self._faults: dict[WorkKey, _Fault] = {}  # Oldest failure first.
        self._working_keys: set[WorkKey] = set()
        self._reported_messages: set[Message] = set()

    def record_failure(self, key: WorkKey, error: Exception, tolerated_count: int = 0) -> None:
        """The first `tolerated_count` consecutive failures block nothing."""
        now = self._clock.get_time()
        fault = self._faults[key] = self._faults.pop(key, _Fault(error, now))
        fault.error, fault.failure_count = error, fault.failure_count + 1
        if len(self._faults) > _MAX_FAULT_COUNT:
            del self._faults[next(iter(self._faults))]
        if (retry_count := fault.failure_count - tolerated_count) < 1:
            return
        if now - fault.first_failure_at >= self._get_timeout(key, error):
            fault.retry_at = math.inf
            return
        is_cheap = isinstance(error, TakeroomError | UntrustedError)
        max_backoff = _CHEAP_CHECK_BACKOFF_SECONDS if is_cheap else _MAX_BACKOFF_SECONDS
        fault.retry_at = now + min(max_backoff, _FIRST_BACKOFF_SECONDS * 2 ** min(retry_count - 1, 10))
        self._report_faults()

    def record_success(self, key: WorkKey) -> None:
        """Clear the faults of `key` and of the components that contain it."""
        for prefix in (key[:length] for length in range(min(1, len(key)), len(key) + 1)):
            self._faults.pop(prefix, None)
        if key:
            self._report_faults()  # A timed-out fault is raised only after the unblocked work ends, so report it now.
        if not self._faults:
            self._reported_messages.clear()

    def mark_component_working(self, key: WorkKey) -> None:
        """A component that has worked once is configured correctly, so it gets the full timeout."""
        self._working_keys.add(key)

    def reset_backoff(self, key: WorkKey) -> None:
        if fault := self._faults.get(key):
            fault.failure_count = 0

    def unblock_all_keys(self) -> None:
        for fault in self._faults.values():
            fault.retry_at = 0.0

    def discard_obsolete_faults(self, idle_kinds: Collection[str]) -> None:
        """For an idle worker: drop faults whose takes were cancelled, or were finished by another worker."""
        overdue_at = self._clock.get_time() - _MAX_BACKOFF_SECONDS
        for key in list(self._faults):
            if key and (key[0] in idle_kinds or 0 < self._get_due_time(key) < overdue_at):
                del self._faults[key]

    def get_repeated_error(self, key: WorkKey) -> Exception | None:
        fault = self._faults.get(key)
        return fault.error if fault and fault.failure_count > 1 else None

    def summarise_faults(self) -> Message | None:
        """Return the latest causes in a stable order, so that the page does not alternate between them."""
        messages = list(dict.fromkeys(describe_fault(fault.error) for fault in reversed(self._faults.values())))
        return join_sentences(sorted(messages[:_MAX_SUMMARY_CAUSES], key=str)) if messages else None

    def is_blocked(self, key: WorkKey) -> bool:
        return key in self._faults and self._get_due_time(key) > self._clock.get_time()

    def list_blocked_keys(self) -> list[WorkKey]:
        return [key for key in self._faults if self.is_blocked(key)]

    def get_next_retry_time(self, after: float) -> float | None:
        """Return the first retry time later than `after`, if any. Raise the fault if all blocked work has timed out."""
        due_time = min((due_at for due_at in map(self._get_due_time, self._faults) if due_at > after), default=None)
        if due_time != math.inf:
            return due_time
        fault = next(fault for fault in reversed(self._faults.values()) if fault.retry_at == math.inf)
        self._reported_messages.add(message := describe_fault(fault.error))
        self._report_faults()
        error = fault.error
        if not isinstance(error, _INFRASTRUCTURE_ERRORS):
            error = ModelUnavailableError("common.verbatim", "{text}", text=message)
        if (seconds := self._clock.get_time() - fault.first_failure_at) >= 1 and fault.failure_count > 1:
            note = Message(
                "worker.retries_timed_out",
                "Stopped retrying after {seconds:.0f} s. Unfinished work stays queued for the next run.",
                seconds=seconds,
            )
            error.add_note(str(note))  # Only a command times out, and it prints the notes.
        raise error

    def _get_due_time(self, key: WorkKey) -> float:
        parents = (self._faults.get(key[:length]) for length in range(1, len(key)))
        parent_times = (parent.retry_at + _CHILD_RETRY_DELAY_SECONDS for parent in parents if parent)
        return max([self._faults[key].retry_at, *parent_times])

    def _get_timeout(self, key: WorkKey, error: Exception) -> float:
        if self._timeout is None:
            return math.inf
        has_worked = bool(key) and any(key[: len(other)] == other[: len(key)] for other in self._working_keys)
        if isinstance(error, TakeroomError | UntrustedError) or getattr(error, "errno", None) in _PERMANENT_ERRNOS:
            return 0.0
        if isinstance(error, EngineUnavailableError):
            is_misconfigured = not (error.has_responded or has_worked)
        elif isinstance(error, ModelUnavailableError) and not has_worked:
            return 0.0
        else:
            is_misconfigured = isinstance(error, InferenceError) and error.is_rejection and not has_worked
        return min(self._timeout, _MISCONFIGURATION_TIMEOUT_SECONDS) if is_misconfigured else self._timeout

    def _report_faults(self) -> None:
        for fault in self._faults.values():
            if (message := describe_fault(fault.error)) not in self._reported_messages:
                self._reported_messages.add(message)
                if fault.retry_at == math.inf:
                    outcome = Message("worker.work_stays_queued", "The work stays queued.")
                else:
                    outcome = Message("worker.work_paused", "The work is paused, and resumes automatically.")
                self._on_warning(join_sentences([message, outcome]))
