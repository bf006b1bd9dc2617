"""Simulates spot checks, to verify that the bound covers the true number of faults wherever a reviewer stops.

python -m benchmarks.spot_check
"""

from collections.abc import Callable
from fractions import Fraction
from functools import cache

import numpy as np
from scipy.stats import binom

from curation.rules.fault_bound import CONFIDENCE, Outcome, Sample

MAX_DRAW_COUNT = 400  # The simulated reviewer gives up here.
_TARGET_RATE = Fraction(5, 100)
# Pairs of a population and its faults. The bound is tightest at a rate of exactly the target.
_CASES = [(40, 2), (200, 10), (1_000, 10), (1_000, 50), (1_000, 100), (5_000, 250)]
_QUICK_CASES = [(40, 2), (200, 10), (1_000, 50)]

# Whether the final statement is true, given the population and the sorted positions of its faults.
Strategy = Callable[[int, np.ndarray], bool]


def follow_page(take_count: int, positions: np.ndarray) -> bool:
    """Hear the draws that the page offers for a target of 5%, and go on after a rejection."""
    draw_count = fault_count = 0
    while draw_count < MAX_DRAW_COUNT and (remaining_count := _evaluate_draws(take_count, draw_count, fault_count)[1]):
        draw_count = min(draw_count + remaining_count, MAX_DRAW_COUNT)
        fault_count = int(positions.searchsorted(draw_count))
    return _evaluate_draws(take_count, draw_count, fault_count)[0] >= len(positions) - fault_count


def stop_at_any_false_bound(take_count: int, positions: np.ndarray) -> bool:
    """The worst of all stopping rules. A bound is lowest just before a fault is drawn."""
    return all(
        _evaluate_draws(take_count, draw_count, fault_count)[0] >= len(positions) - fault_count
        for fault_count, draw_count in enumerate(np.minimum(positions, MAX_DRAW_COUNT).tolist())
        if not fault_count or positions[fault_count - 1] < MAX_DRAW_COUNT
    )


def stop_at_any_false_clopper_pearson_bound(take_count: int, positions: np.ndarray) -> bool:
    draw_counts = positions[positions <= MAX_DRAW_COUNT]
    probabilities = binom.cdf(np.arange(len(draw_counts)), draw_counts, len(positions) / take_count)
    return bool((probabilities > 1 - CONFIDENCE).all())


def simulate_coverage(strategy: Strategy, take_count: int, fault_count: int, trial_count: int) -> float:
    random = np.random.default_rng(0)
    trials = (np.sort(random.choice(take_count, fault_count, replace=False)) for _ in range(trial_count))
    return sum(strategy(take_count, positions) for positions in trials) / trial_count


def measure_coverage(trial_count: int = 20_000) -> list[tuple[str, str]]:
    """Return table rows. Each result is the lowest coverage over the cases."""
    strategies = {
        "Spot check: the bound is true, with the page's stopping rule": follow_page,
        "Spot check: the bound is true at every draw": stop_at_any_false_bound,
    }
    return [
        (label, f"{min(simulate_coverage(strategy, *case, trial_count) for case in _QUICK_CASES):.1%}")
        for label, strategy in strategies.items()
    ]


@cache
def _evaluate_draws(take_count: int, draw_count: int, fault_count: int) -> tuple[int, int]:
    """Return the bound and the remaining draws, as the page shows them."""
    outcomes = [Outcome.FAULT] * fault_count + [Outcome.KEPT] * (draw_count - fault_count)
    outcomes += [Outcome.OPEN] * (take_count - draw_count)
    sample = Sample(outcomes, [False] * fault_count + [True] * (take_count - fault_count))
    return sample.compute_max_faults(), sample.count_remaining_draws(_TARGET_RATE)


if __name__ == "__main__":
    print(
        "| Takes | Faults | The page's rule | The worst rule | Clopper-Pearson, the worst rule |\n" + "|---" * 5 + "|"
    )
    for case in _CASES:
        strategies = follow_page, stop_at_any_false_bound, stop_at_any_false_clopper_pearson_bound
        cells = [f"{simulate_coverage(strategy, *case, 20_000):.1%}" for strategy in strategies]
        print(f"| {case[0]:,} | {case[1]} | {' | '.join(cells)} |")
