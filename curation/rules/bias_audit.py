"""The bias audit: whether the gate fails expressive takes more often, and the effect of other selection rules."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from statistics import fmean
from typing import NamedTuple, TypedDict

import numpy as np

from curation.rules import gate
from curation.rules.emotions import needs_anchor

_STRICT_RATIO = 0.95
_MAX_PASS_RATE_GAP, _MIN_TAKES_PER_TERCILE = 0.05, 20
_NO_EXPRESSION = -1.0  # For a take to which expression does not apply.


class ExpressionTercile(StrEnum):
    LOW = "least expressive third"
    MIDDLE = "middle third"
    HIGH = "most expressive third"


class SelectionRule(StrEnum):
    TOP_RANKED = "gate, then rank"
    FIRST_PASS = "first take that passes"
    FIRST_STRICT_PASS = f"first take with ratio {_STRICT_RATIO} and no tail"


class GatedTake(NamedTuple):
    """A take that has a gate result."""

    id: int
    line_id: int
    emotion: str
    expression: float | None  # None without a baseline.
    passed: bool
    ratio: float
    tail: int
    rank: int | None
    decision: str | None
    is_silent: bool


class PassRate(TypedDict):
    takes: ExpressionTercile
    count: int
    passed: float  # A fraction of `count`.


class SelectionResult(TypedDict):
    recipe: SelectionRule
    lines: int  # With a take that satisfies the rule.
    lines_lost: int
    expression: float | None  # The mean over the selected takes.


class BiasAudit(TypedDict):
    """`bias_audit` in `report --json`."""

    pass_rate: list[PassRate]
    recipes: list[SelectionResult]


@dataclass(frozen=True)
class ThresholdEffect:
    """The effect of changing the gate's thresholds."""

    takes_lost: int
    takes_gained: int
    lines_lost: int  # Lines that would have no passing take.
    lines_gained: int
    approved_failing: int
    expression: tuple[float | None, float | None]  # The mean of each line's most expressive pass, before and after.


def audit_gate_bias(takes: Iterable[GatedTake]) -> BiasAudit | None:
    """Audit one speaker's emotional takes that have an expression score. `takes` are oldest first within each line."""
    scored_takes = [take for take in takes if needs_anchor(take.emotion) and take.expression is not None]
    if len(scored_takes) < len(ExpressionTercile):
        return None
    terciles = np.array_split(np.argsort(_list_expressions(scored_takes)), len(ExpressionTercile))
    takes_by_line: dict[int, list[GatedTake]] = defaultdict(list)
    for take in scored_takes:
        takes_by_line[take.line_id].append(take)

    def apply_rule(rule: SelectionRule, predicate: Callable[[GatedTake], bool]) -> SelectionResult:
        first_matches = (next(filter(predicate, line_takes), None) for line_takes in takes_by_line.values())
        selected_takes = [take for take in first_matches if take]
        return {
            "recipe": rule,
            "lines": len(selected_takes),
            "lines_lost": len(takes_by_line) - len(selected_takes),
            "expression": fmean(_list_expressions(selected_takes)) if selected_takes else None,
        }

    return {
        "pass_rate": [
            {
                "takes": tercile,
                "count": len(indices),
                "passed": fmean(scored_takes[index].passed for index in indices.tolist()),
            }
            for tercile, indices in zip(ExpressionTercile, terciles, strict=True)
        ],
        "recipes": [
            apply_rule(SelectionRule.TOP_RANKED, lambda take: take.rank == 1),
            apply_rule(SelectionRule.FIRST_PASS, lambda take: take.passed),
            apply_rule(
                SelectionRule.FIRST_STRICT_PASS,
                lambda take: take.passed and take.ratio >= _STRICT_RATIO and take.tail == 0,
            ),
        ],
    }


def detect_gate_bias(audit: BiasAudit | None) -> tuple[float, float] | None:
    """Return the pass rates of the least and the most expressive tercile, if the gate favours the first."""
    if audit is None:
        return None
    low, _, high = audit["pass_rate"]
    is_biased = low["count"] >= _MIN_TAKES_PER_TERCILE and low["passed"] - high["passed"] > _MAX_PASS_RATE_GAP
    return (low["passed"], high["passed"]) if is_biased else None


def compute_threshold_effect(
    takes: Iterable[GatedTake], old_thresholds: gate.Thresholds, new_thresholds: gate.Thresholds
) -> ThresholdEffect:
    @cache
    def apply_thresholds(ratio: float, tail: int, is_silent: bool) -> list[bool]:
        return [
            not gate.list_failure_reasons(ratio, tail, is_silent, thresholds)
            for thresholds in (old_thresholds, new_thresholds)
        ]

    # The highest expression of a passing take, by line id.
    old_maxima: dict[int, float] = {}
    new_maxima: dict[int, float] = {}
    lost_count = gained_count = approved_failing_count = 0
    for take in takes:
        if take.decision == "rejected":
            continue
        passed_before, passes_after = apply_thresholds(take.ratio, take.tail, take.is_silent)
        if passed_before != passes_after:
            lost_count += passed_before
            gained_count += passes_after
            approved_failing_count += passed_before and take.decision == "approved"
        expression = take.expression if take.expression is not None and needs_anchor(take.emotion) else _NO_EXPRESSION
        for maxima, passes in ((old_maxima, passed_before), (new_maxima, passes_after)):
            if passes and maxima.get(take.line_id, _NO_EXPRESSION - 1) < expression:
                maxima[take.line_id] = expression
    return ThresholdEffect(
        takes_lost=lost_count,
        takes_gained=gained_count,
        lines_lost=len(old_maxima.keys() - new_maxima),
        lines_gained=len(new_maxima.keys() - old_maxima),
        approved_failing=approved_failing_count,
        expression=(_compute_mean_expression(old_maxima.values()), _compute_mean_expression(new_maxima.values())),
    )


def _list_expressions(takes: Sequence[GatedTake]) -> list[float]:
    return [take.expression for take in takes if take.expression is not None]


def _compute_mean_expression(expressions: Iterable[float]) -> float | None:
    scores = [expression for expression in expressions if expression >= 0]
    return fmean(scores) if scores else None
