"""The result of each spot check, which follows from its fixed order of takes and the decisions in force."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from curation.rules.fault_bound import CONFIDENCE, Outcome, Sample
from curation.rules.spot_check_summary import DEFAULT_TARGET_PERCENTS, CheckSummary, SpotCheckSummary
from curation.scoring.metrics import has_matching_reading
from db import spot_checks
from db.enums import DecisionAction
from db.ledger import Session
from db.spot_checks import CheckTake

_RATE_STEP_COUNT = 1_000  # A bound is stated in steps of 0.1%.


@dataclass(frozen=True)
class CheckResult:
    number: int
    takes: Sequence[CheckTake]  # In the order of the draws.
    outcomes: Sequence[Outcome]
    sample: Sample
    heard_count: int  # Of the draws.
    unheard_count: int  # Of the covered takes.

    def summarise(self, target_percents: Iterable[float]) -> CheckSummary:
        sample, max_faults = self.sample, self.sample.compute_max_faults()
        has_bound = max_faults < sample.covered_count
        return {
            "number": self.number,
            "population": len(self.takes),
            "covered": sample.covered_count,
            "still_unheard": self.unheard_count,
            "drawn": sample.draw_count,
            "heard": self.heard_count,
            "rejected": sum(take.has_rejection for take in self.takes[: sample.draw_count]),
            "faults": sample.fault_count,
            "max_faults": max_faults,
            "fault_rate_under": (_RATE_STEP_COUNT * max_faults // sample.covered_count + 1) / _RATE_STEP_COUNT
            if has_bound
            else None,
            "more_to_hear": [
                {"fault_rate_under": float(rate), "takes": sample.count_remaining_draws(rate)}
                for rate in (Fraction(str(percent)) / 100 for percent in target_percents)
            ],
        }


def summarise_spot_checks(
    session: Session,
    language: str,
    target_percents: Sequence[float] = DEFAULT_TARGET_PERCENTS,
    speaker_id: int | None = None,
    exported_ids: Collection[int] | None = None,
) -> SpotCheckSummary:
    """Summarise the started checks that cover a take. The verdicts must be up to date.

    With `speaker_id`, only that speaker's takes and draws count. `exported_ids` are the unheard takes of an export.
    """
    checks = [
        result.summarise(target_percents)
        for number in spot_checks.list_started_check_numbers(session)
        if (result := load_check_result(session, number, language, speaker_id, exported_ids)).sample.covered_count
    ]
    take_count = spot_checks.count_unheard_takes(session, speaker_id) if exported_ids is None else len(exported_ids)
    return {
        "confidence": CONFIDENCE,
        "approved_unheard": take_count,
        "not_covered": take_count - sum(check["covered"] for check in checks),
        "checks": checks,
    }


def load_check_result(
    session: Session,
    number: int,
    language: str,
    speaker_id: int | None = None,
    exported_ids: Collection[int] | None = None,
) -> CheckResult:
    takes = spot_checks.list_check_takes(session, number, speaker_id)
    kept_ids = spot_checks.get_heard_take_ids(session, DecisionAction.KEEP)
    heard_rejection_ids = spot_checks.get_heard_take_ids(session, DecisionAction.REJECT)
    outcomes, is_covered = [], []
    for take in takes:
        is_edited = take.spoken_text != take.initial_text and not has_matching_reading(
            take.spoken_text, [take.initial_text], language
        )
        is_kept = take.id in kept_ids
        # The words may have been edited because the take misread them, so such a take cannot be passed over.
        is_fault = take.has_rejection or (is_edited and not is_kept)
        outcomes.append(Outcome.FAULT if is_fault else Outcome.KEPT if is_kept else Outcome.OPEN)
        is_included = exported_ids is None or take.id in exported_ids
        is_covered.append(bool(take.is_approved_unheard) and is_included and not is_edited)
    sample = Sample(outcomes, is_covered)
    heard_count = sum(
        take.id in kept_ids or (take.has_rejection and take.id in heard_rejection_ids)
        for take in takes[: sample.draw_count]
    )
    unheard_count = sum(
        covered and outcome is Outcome.OPEN for covered, outcome in zip(is_covered, outcomes, strict=True)
    )
    return CheckResult(number, takes, outcomes, sample, heard_count, unheard_count)
