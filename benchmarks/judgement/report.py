"""The tables that a part of the benchmark returns."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from benchmarks.judgement.scoring import Outcome


class Table(NamedTuple):
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]


class SummaryRow(NamedTuple):
    label: str
    result: str
    target: str = ""


class Report(NamedTuple):
    summary_rows: Sequence[SummaryRow]
    tables: Sequence[Table] = ()


def format_rate(values: Iterable[bool]) -> str:
    results = list(values)
    return f"{sum(results) / len(results):.0%} ({sum(results)}/{len(results)})" if results else ""


def format_approval_rate(outcomes: Iterable[Outcome]) -> str:
    return format_rate(outcome.is_approved for outcome in outcomes)


def format_stop_reasons(outcomes: Iterable[Outcome]) -> str:
    counts = Counter(reason for outcome in outcomes for reason in outcome.stop_reasons)
    return ", ".join(f"{reason} {count}" for reason, count in counts.most_common())
