"""An exact upper confidence bound on the faults among takes, from draws without replacement.

A reviewer may stop or continue at any draw, so the bound must hold at all draws at once. The error probability is
therefore divided among the possible numbers of faults found, and each share gives one hypergeometric test. For a true
fault count, a test errs at some draw only if it errs at the first draw at which it can, so the shares add up.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from enum import Enum, auto
from fractions import Fraction
from itertools import accumulate

CONFIDENCE = 0.95
# Just above 0.95 ** 59, so that 59 draws without a fault exclude a rate of 5% in a population of any size.
_ERROR_PROBABILITY_WITHOUT_FAULTS = 0.0485


class Outcome(Enum):
    OPEN = auto()
    KEPT = auto()
    FAULT = auto()


class Sample:
    """All takes of a population, in a random order. The draws are the takes before the first open one.

    The bound is on the covered takes, which may be any subset without a known fault, chosen at any time.
    """

    def __init__(self, outcomes: Sequence[Outcome], is_covered: Sequence[bool]) -> None:
        self._outcomes = outcomes
        # Index n of each list describes the first n takes.
        self._fault_counts = [0, *accumulate(outcome is Outcome.FAULT for outcome in outcomes)]
        self._covered_counts = [0, *accumulate(is_covered)]
        self.covered_count = self._covered_counts[-1]
        self.draw_count = outcomes.index(Outcome.OPEN) if Outcome.OPEN in outcomes else len(outcomes)
        self.fault_count = self._fault_counts[self.draw_count]

    def compute_max_faults(self) -> int:
        """Return the upper bound on the number of covered takes that have a fault."""
        limits = range(self.covered_count + 1)
        return bisect_left(limits, True, key=lambda limit: self._is_bounded(limit, self.draw_count, self.fault_count))

    def count_remaining_draws(self, target_rate: Fraction) -> int:
        """Count the open takes that must be kept for the bound to be below `target_rate` of the covered takes."""
        limit = max(0, math.ceil(target_rate * self.covered_count) - 1)
        draw_count = self.draw_count
        # A take that was rejected before its turn becomes a draw when the order reaches it, which needs more draws.
        while not self._is_bounded(limit, draw_count, fault_count := self._fault_counts[draw_count]):
            draw_count = self._find_min_draw_count(limit, draw_count, fault_count)
        return self._outcomes[:draw_count].count(Outcome.OPEN)

    def _find_min_draw_count(self, limit: int, start: int, fault_count: int) -> int:
        draw_counts = range(len(self._outcomes) + 1)
        return bisect_left(draw_counts, True, start, key=lambda count: self._is_bounded(limit, count, fault_count))

    def _is_bounded(self, limit: int, draw_count: int, fault_count: int) -> bool:
        """Whether `fault_count` faults in `draw_count` draws exclude more than `limit` further covered faults."""
        if self.covered_count - self._covered_counts[draw_count] <= limit:
            return True
        probability = _compute_hypergeometric_cdf(fault_count, len(self._outcomes), fault_count + limit + 1, draw_count)
        return probability <= _get_error_probability(fault_count)


def _get_error_probability(fault_count: int) -> float:
    """The sum over all values of `fault_count` is `1 - CONFIDENCE`."""
    if fault_count == 0:
        return _ERROR_PROBABILITY_WITHOUT_FAULTS
    return (1 - CONFIDENCE - _ERROR_PROBABILITY_WITHOUT_FAULTS) / (fault_count * (fault_count + 1))


def _compute_hypergeometric_cdf(fault_count: int, take_count: int, total_fault_count: int, draw_count: int) -> float:
    """`scipy.stats` has this, but takes a second to import."""
    clean_count, log_total = take_count - total_fault_count, _compute_log_binomial(take_count, draw_count)
    return sum(
        math.exp(
            _compute_log_binomial(total_fault_count, count)
            + _compute_log_binomial(clean_count, draw_count - count)
            - log_total
        )
        for count in range(max(0, draw_count - clean_count), fault_count + 1)
    )


def _compute_log_binomial(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)
