"""A reviewer's steps in a spot check, and what the listening room shows of it. A rejection is an ordinary decision."""

import hashlib
from collections.abc import Sequence
from itertools import islice
from typing import TypedDict

from curation.errors import TakeroomError
from curation.messages.message import Message, join_sentences
from curation.project.decision_log import DecisionContext, OutdatedViewError, record_decision, require_expected_version
from curation.project.lookup import find_take
from curation.project.project import Project
from curation.review.decisions import was_heard
from curation.rules.fault_bound import Outcome
from curation.rules.features import Span
from curation.rules.spot_check_summary import describe_bound, describe_details, describe_spot_checks
from curation.scoring import verdicts
from curation.scoring.metrics import has_matching_reading
from curation.scoring.spot_check_results import load_check_result, summarise_spot_checks
from db import decisions, spot_checks
from db.enums import DecisionAction

_MAX_OPEN_DRAWS = 12


class SpotCheckChoices(TypedDict):
    paragraphs: list[Message]
    open_numbers: list[int]  # The checks that can be continued, newest first.
    next_number: int
    unchecked_count: int  # The takes that a new check would draw from.


class Draw(TypedDict):
    take: int
    line: int


class SpotCheckView(TypedDict):
    bound: Message
    details: Message
    remaining_count: int  # The draws that the target still needs.
    open_draws: list[Draw]  # The next few of them.
    rejected_take_ids: list[int]  # Of the draws.


def list_choices(project: Project) -> SpotCheckChoices:
    verdicts.update_outdated_verdicts(project)
    language = project.settings.language
    with project.ledger.read() as session:
        summary, last_number = summarise_spot_checks(session, language), spot_checks.get_last_check_number(session)
        open_numbers = {check["number"] for check in summary["checks"] if check["still_unheard"]}
        undone_numbers = set(range(1, last_number + 1)) - set(spot_checks.list_started_check_numbers(session))
        open_numbers |= {n for n in undone_numbers if load_check_result(session, n, language).sample.covered_count}
        return {
            "paragraphs": describe_spot_checks(summary),
            "open_numbers": sorted(open_numbers, reverse=True),
            "next_number": last_number + 1,
            "unchecked_count": len(spot_checks.list_unchecked_takes(session)),
        }


def start_check(
    project: Project, context: DecisionContext, number: int, expected_take_count: int | None = None
) -> None:
    """Start the check `number`, unless it is started. A new check gets the unheard takes that were never in one."""
    verdicts.update_outdated_verdicts(project)
    with project.ledger.write() as session:
        if decisions.has_step(session, context.step_id) or number in spot_checks.list_started_check_numbers(session):
            return
        if number > (last_number := spot_checks.get_last_check_number(session)):
            verdicts.update_outdated_verdicts_in_session(session, project.settings)
            takes = spot_checks.list_unchecked_takes(session)
            if not takes or number != last_number + 1 or expected_take_count not in (None, len(takes)):
                raise OutdatedViewError(
                    "spotcheck.takes_changed",
                    "The takes that are approved unheard have changed: a new spot check would have {count:,}. "
                    "Nothing was started. Open the spot check again.",
                    count=len(takes),
                )
            # Keyed by the project's random id, so that restoring a backup does not give another order.
            takes.sort(key=lambda take: hashlib.sha256(f"{project.id} {take.digest}".encode()).digest())
            spot_checks.add_check(session, number, takes)
        record_decision(session, context, None, DecisionAction.SPOT_CHECK).detail = str(number)


def keep_take(project: Project, take_id: int, context: DecisionContext, played_ranges: Sequence[Span]) -> None:
    """Record that a take of a spot check was heard to its end, and has no fault."""
    with project.ledger.write() as session:
        if decisions.has_step(session, context.step_id):
            return
        take, settings = find_take(session, take_id), project.settings
        require_expected_version(session, take, context)
        initial_text = spot_checks.get_initial_text(session, take_id)
        if not has_matching_reading(take.line.reading or take.line.text, [initial_text], settings.language):
            raise TakeroomError(
                "spotcheck.not_drawn",
                "Take {take_id} is in no spot check with its current words, so it cannot be kept.",
                take_id=take_id,
            )
        if not was_heard(session, settings, take, played_ranges):
            raise TakeroomError(
                "spotcheck.not_heard",
                "Take {take_id} was not played to its end, so it cannot be kept.",
                take_id=take_id,
            )
        record_decision(session, context, take, DecisionAction.KEEP, heard=True)


def build_view(project: Project, number: int, target_percent: float) -> SpotCheckView | None:
    """Return None if the check is not started."""
    with project.ledger.read() as session:
        if number not in spot_checks.list_started_check_numbers(session):
            return None
        result = load_check_result(session, number, project.settings.language)
    summary, draw_count = result.summarise([target_percent]), result.sample.draw_count
    remaining_count = summary["more_to_hear"][0]["takes"]
    # Reviewers share the open draws. The window shrinks while the first is open, so that one of them takes it.
    window_size = max(1, _MAX_OPEN_DRAWS - result.outcomes[draw_count:].count(Outcome.KEPT))
    open_takes = (take for take, outcome in zip(result.takes, result.outcomes, strict=True) if outcome is Outcome.OPEN)
    return {
        "bound": describe_bound(summary),
        "details": join_sentences(describe_details(summary)),
        "remaining_count": remaining_count,
        "open_draws": [
            {"take": take.id, "line": take.line_id} for take in islice(open_takes, min(window_size, remaining_count))
        ],
        "rejected_take_ids": [take.id for take in result.takes[:draw_count] if take.has_rejection],
    }
