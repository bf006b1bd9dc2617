import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from curation.rules.flags.registry import Severity
from curation.rules.preference.features import Feature, describe_advantage, describe_weights
from curation.rules.preference.fitting import Choice, fit_preference, get_fit_counts
from curation.rules.ranking import Candidate, build_choice, rank_takes

FEATURE_VALUES = st.dictionaries(st.sampled_from(Feature), st.floats(-50, 50))
CANDIDATE_LISTS = st.lists(
    st.builds(
        Candidate,
        st.integers(1, 99),
        st.sampled_from(Severity),
        st.floats(0, 2),
        st.none(),
        st.just(""),
        FEATURE_VALUES,
    ),
    unique_by=lambda take: take.take_id,
    max_size=8,
)
SIMULATED_FEATURES = [Feature.EXPRESSION, Feature.PITCH, Feature.PACE, Feature.BRIGHTNESS, Feature.ROUGHNESS]


def simulate_choices(true_weights, seed, line_count=100):
    random, choices = np.random.default_rng(seed), []
    for values in random.standard_normal((line_count, 4, len(SIMULATED_FEATURES))):
        values = values[np.argsort(-values[:, 0])]
        utilities = values @ [true_weights.get(name, 0) for name in SIMULATED_FEATURES] + random.normal(0, 0.5, 4)
        takes = [dict(zip(SIMULATED_FEATURES, row, strict=True)) for row in values]
        choices.append(Choice(takes, int(utilities.argmax())))
    return choices


@given(CANDIDATE_LISTS, FEATURE_VALUES, st.randoms())
def test_weights_move_no_take_with_its_own_flag_and_ignore_the_input_order(takes, weights, random):
    ranked_takes = rank_takes(takes, False, weights)
    for take, default_take in zip(ranked_takes, rank_takes(takes, False), strict=True):
        assert take is default_take or take.severity == default_take.severity <= Severity.SHARED
    assert rank_takes(random.sample(takes, len(takes)), False, weights) == ranked_takes


@given(CANDIDATE_LISTS)
def test_a_choice_is_among_unflagged_takes_or_else_among_those_with_only_a_shared_fault(takes):
    severities = [take.severity for take in takes]
    severity = Severity.NONE if Severity.NONE in severities else Severity.SHARED
    for take in takes:
        choice = build_choice(rank_takes(takes, False), take.take_id)
        assert bool(choice) == (take.severity == severity and severities.count(severity) > 1)
        assert not choice or choice.takes[choice.approved_index] is take.feature_values


@settings(max_examples=15)
@given(st.lists(st.lists(FEATURE_VALUES, min_size=2, max_size=4), min_size=1, max_size=3))
def test_constant_missing_and_separable_features_give_finite_weights(lines):
    preference = fit_preference([Choice(takes, 1) for takes in lines] * 20)
    assert np.isfinite(list(preference.weights.values())).all()
    assert preference.weights[Feature.ROUGHNESS] <= 0


@pytest.mark.parametrize(
    ("true_weights", "expected"),
    [
        ({Feature.PACE: -1}, {"a slower pace"}),
        ({Feature.EXPRESSION: -1}, {"less expression"}),
        ({Feature.PITCH: 1, Feature.ROUGHNESS: -1}, {"higher pitch", "a smoother voice"}),
    ],
)
def test_a_consistent_preference_is_learned_and_named(true_weights, expected):
    preference = fit_preference(simulate_choices(true_weights, 0))
    assert preference.is_better
    assert preference.held_out_agreement_count > 1.5 * preference.default_agreement_count
    assert set(map(str, describe_weights(preference.standardised_weights))) == expected


@pytest.mark.parametrize("true_weights", [{}, {Feature.EXPRESSION: 1}, {Feature.ROUGHNESS: 1}])
def test_noise_and_a_taste_for_roughness_seldom_beat_the_default(true_weights):
    assert sum(fit_preference(simulate_choices(true_weights, seed, 40)).is_better for seed in range(15)) <= 1


def test_an_advantage_names_only_what_favours_the_take():
    weights = {Feature.PITCH: -1, Feature.EXPRESSION: 1, Feature.PACE: 1}
    take, other_take = {"pitch": 5, "expression": 0.2}, {"pitch": 7, "expression": 0.9, "pace": -9}
    assert list(map(str, describe_advantage(take, other_take, weights))) == ["lower pitch"]


@given(st.integers(0, 3_000))
def test_a_fit_lasts_until_the_next_is_due(choice_count):
    current_count, next_count = get_fit_counts(choice_count)
    assert current_count <= choice_count < next_count
    assert get_fit_counts(next_count - 1)[0] == current_count
    assert get_fit_counts(next_count)[0] == next_count
