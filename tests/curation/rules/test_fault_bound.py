from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import hypergeom

from benchmarks import spot_check
from curation.rules.fault_bound import Outcome, Sample

FIVE_PERCENT = Fraction(5, 100)


def build_sample(take_count, kept_count, fault_count=0):
    outcomes = [Outcome.FAULT] * fault_count + [Outcome.KEPT] * kept_count
    outcomes += [Outcome.OPEN] * (take_count - len(outcomes))
    return Sample(outcomes, [outcome is not Outcome.FAULT for outcome in outcomes])


@pytest.mark.parametrize(("take_count", "draw_count"), [(1, 1), (20, 20), (100, 45), (1_000, 58), (100_000, 59)])
def test_at_most_59_kept_draws_give_under_five_percent(take_count, draw_count):
    assert build_sample(take_count, 0).count_remaining_draws(FIVE_PERCENT) == draw_count
    assert build_sample(take_count, draw_count).compute_max_faults() < 0.05 * take_count
    assert build_sample(take_count, draw_count - 1).compute_max_faults() >= 0.05 * take_count


@pytest.mark.parametrize(("fault_count", "error_probability"), [(0, 0.0485), (1, 0.00075), (3, 0.000125)])
def test_the_bound_inverts_the_hypergeometric_test(fault_count, error_probability):
    total_count = build_sample(700, 150, fault_count).compute_max_faults() + fault_count
    inside, outside = hypergeom.cdf(fault_count, 700, [total_count, total_count + 1], 150 + fault_count)
    assert inside > error_probability >= outside


@pytest.mark.parametrize(("take_count", "total_fault_count"), [(21, 1), (40, 2), (60, 30), (120, 6), (120, 17)])
def test_the_exact_probability_that_any_bound_is_false_is_at_most_five_percent(take_count, total_fault_count):
    probabilities = np.zeros(total_fault_count + 1)  # By faults drawn, over the orders with no false bound so far.
    probabilities[0] = 1
    for draw_count in range(1, take_count + 1):
        drawn = probabilities * np.arange(total_fault_count, -1, -1) / (take_count - draw_count + 1)
        probabilities += np.roll(drawn, 1) - drawn
        for count in np.flatnonzero(probabilities > 1e-12).tolist():
            if build_sample(take_count, draw_count - count, count).compute_max_faults() < total_fault_count - count:
                probabilities[count] = 0
    assert probabilities.sum() >= 0.95


def test_simulated_reviewers_get_a_true_bound_where_clopper_pearson_does_not():
    coverages = [
        spot_check.simulate_coverage(strategy, 300, 15, trial_count=1_500)
        for strategy in (
            spot_check.follow_page,
            spot_check.stop_at_any_false_bound,
            spot_check.stop_at_any_false_clopper_pearson_bound,
        )
    ]
    margin = 0.011  # Two standard errors.
    assert 0.97 > coverages[0] >= coverages[1] >= 0.95 - margin > coverages[2]


@given(
    st.lists(st.tuples(st.sampled_from([*Outcome, *[Outcome.OPEN] * 8]), st.integers(0, 9)), min_size=1, max_size=80),
    st.integers(1, 100),
)
def test_the_remaining_draws_are_the_fewest_that_reach_the_target(takes, percent):
    outcomes = [outcome for outcome, _ in takes]
    is_covered = [outcome is not Outcome.FAULT and value > 0 for outcome, value in takes]
    remaining_count = Sample(outcomes, is_covered).count_remaining_draws(Fraction(percent, 100))
    kept_count = 0
    while 100 * Sample(outcomes, is_covered).compute_max_faults() >= max(1, percent * sum(is_covered)):
        outcomes[outcomes.index(Outcome.OPEN)] = Outcome.KEPT
        kept_count += 1
    assert remaining_count == kept_count
