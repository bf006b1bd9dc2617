"""What spot checks establish: its JSON in the report and the provenance, and its wording everywhere."""

from typing import TypedDict

from curation.messages.message import Message, join_sentences

DEFAULT_TARGET_PERCENTS = (10, 5, 2, 1)


class RemainingDraws(TypedDict):
    fault_rate_under: float
    takes: int  # Provided that none of them is rejected.


class CheckSummary(TypedDict):
    number: int
    population: int  # The takes that were approved unheard when the check started.
    covered: int  # Those of them that still are, for the same words. The bound is on these.
    still_unheard: int  # The covered takes that were not kept in the check.
    drawn: int
    heard: int
    rejected: int
    faults: int  # The draws that were rejected, or whose words were edited.
    max_faults: int
    fault_rate_under: float | None  # None while every covered take may have a fault.
    more_to_hear: list[RemainingDraws]


class SpotCheckSummary(TypedDict):
    confidence: float  # Of each check's bound by itself.
    approved_unheard: int
    not_covered: int
    checks: list[CheckSummary]


def describe_spot_checks(summary: SpotCheckSummary) -> list[Message]:
    """Return one paragraph for each check, and one for the takes that none covers."""
    paragraphs = [
        Message(
            "spotcheck.check",
            "Spot check {number}: {result}",
            number=check["number"],
            result=join_sentences([describe_bound(check), *describe_details(check)]),
        )
        for check in summary["checks"]
    ]
    if summary["not_covered"]:
        paragraphs.append(
            Message(
                "spotcheck.not_covered",
                "Takes approved unheard that no spot check covers: {count:,} of {total_count:,}. "
                "Their fault rate is unknown.",
                count=summary["not_covered"],
                total_count=summary["approved_unheard"],
            )
        )
    return paragraphs


def describe_bound(check: CheckSummary) -> Message:
    counts = {"heard_count": check["heard"], "rejected_count": check["rejected"]}
    if (rate := check["fault_rate_under"]) is None:
        return Message("spotcheck.no_bound", "{heard_count} heard, {rejected_count} rejected: no bound yet.", **counts)
    if not check["still_unheard"]:
        return Message(
            "spotcheck.all_heard", "{heard_count} heard, {rejected_count} rejected: none is left unheard.", **counts
        )
    return Message(
        "spotcheck.bound",
        "{heard_count} heard, {rejected_count} rejected: under {percent:g}%.",
        percent=100 * rate,
        **counts,
    )


def describe_details(check: CheckSummary) -> list[Message]:
    """Say which takes the bound is on, and how many more draws each target needs."""
    sentences = [
        Message(
            "spotcheck.coverage",
            "Takes approved unheard that it covers: {covered_count:,}, of which {unheard_count:,} remain unheard.",
            covered_count=check["covered"],
            unheard_count=check["still_unheard"],
        )
    ]
    if check["fault_rate_under"] is not None and check["still_unheard"]:
        sentences.append(
            Message(
                "spotcheck.max_faults",
                "With 95% confidence, at most {max_count:,} of the {covered_count:,} have a fault.",
                max_count=check["max_faults"],
                covered_count=check["covered"],
            )
        )
    if edited_count := check["faults"] - check["rejected"]:
        sentences.append(
            Message(
                "spotcheck.edited_draws",
                "Drawn takes whose words were edited also count as faults: {count}.",
                count=edited_count,
            )
        )
    targets = [
        Message(
            "spotcheck.target",
            "{count:,} for under {percent:g}%",
            count=target["takes"],
            percent=100 * target["fault_rate_under"],
        )
        for target in check["more_to_hear"]
        if target["takes"]
    ]
    if targets:
        sentences.append(
            Message("spotcheck.more_to_hear", "More to hear, if none is rejected: {targets}.", targets=targets)
        )
    return sentences
