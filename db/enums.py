"""The values of the ledger's closed-set columns."""

from enum import IntEnum, StrEnum


class LineRole(StrEnum):
    CORPUS = "corpus"
    ANCHOR = "anchor"


class LineState(StrEnum):
    EMPTY = "empty"  # No take has audio.
    OPEN = "open"
    APPROVED = "approved"


class GateResult(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    UNCHECKED = "unchecked"


class TakeDecision(StrEnum):
    APPROVED = "approved"
    REJECTED = "rejected"


class DecisionAction(StrEnum):
    APPROVE = "approve"
    REJECT = "reject"
    EDIT = "edit"
    NOTE = "note"
    NEUTRAL = "neutral"
    SPEAKER = "speaker"
    SETTINGS = "settings"
    SPOT_CHECK = "spot_check"  # The start of a spot check.
    KEEP = "keep"  # A spot check's take was heard and has no fault. Its approval is unchanged.
    ACCEPT_FAULT = "accept_fault"  # A fault that a speaker's takes share no longer blocks unheard approval.
    WITHDRAW_ACCEPTANCE = "withdraw_acceptance"
    UNDO = "undo"
    SKIP = "skip"  # An undo that could not revert its decision, and passed over it.


class JobKind(StrEnum):
    GENERATION = "generation"
    MEASUREMENT = "measurement"
    PAIR = "pair"


class JobStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


PENDING_STATUSES = (JobStatus.QUEUED, JobStatus.RUNNING)


class JobPriority(IntEnum):
    """Jobs with the lowest value run first."""

    REQUESTED = -4  # A reviewer is waiting for the take.
    WORD_CHECK = -3  # The take is measured, but its line has a text that the audio has not been compared with.
    BASELINE = -2  # No take can be ranked before its speaker has a baseline.
    ANCHOR = -1  # Corpus lines wait for an approved anchor.
    BULK = 0
    PAIR = 1  # Every pair job has this priority, and no other job does.
    BACKFILL = 2  # The take's measurement lacks word evidence or features, as in a project of an earlier version.


# Such a job completes a stored measurement. Its take already has a verdict, so it does not count as pending.
COMPLETION_PRIORITIES = (JobPriority.WORD_CHECK, JobPriority.BACKFILL)
