"""Fits a preference to a reviewer's choices, and tests it against the default ranking on held-out lines.

The model is a conditional logit: a take is chosen with a probability proportional to exp(weights · features).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from curation.rules.preference.features import FEATURES, FeatureValues, Weights, centre_values, to_matrix

MAX_TRAINING_CHOICES = 500  # The latest ones, so that a fit stays quick and follows a change of taste.
# A fit outdates every undecided line, and each fit is another chance for noise to pass the test, so fits are few.
_FIT_COUNTS, _LATER_FIT_INTERVAL = (20, 30, 40, 50, 60, 80, 100, 125, 150, 200, 250, 300, 400, 500), 250
_FOLD_COUNT = 10
_MIN_Z_SCORE = 2.0  # Of the held-out gain in log-likelihood, which shows a preference sooner than agreement does.
# The prior of a standardised weight is a Cauchy distribution, since a reviewer attends to few features.
_PRIOR_SCALE = 0.3
_DEFAULT_WEIGHT = 1.0  # The initial weight and prior mean of what the default ranking sorts by.
_TYPICAL_SPREAD_WEIGHT = 1  # As a number of takes.
_MAX_ITERATIONS, _TOLERANCE, _MAX_STEP = 30, 1e-2, 1.0
_STORED_DECIMALS = 4

_PRIOR_MEANS = np.array([_DEFAULT_WEIGHT * definition.is_default for definition in FEATURES.values()])
# The lower bounds of the weights, and the upper bounds.
_BOUNDS = np.array([(-math.inf, math.inf if definition.higher else 0) for definition in FEATURES.values()]).T
_DEFAULT_BOUNDS = np.array([(0, math.inf if definition.is_default else 0) for definition in FEATURES.values()]).T
_TYPICAL_SPREADS = np.array([definition.typical_spread for definition in FEATURES.values()])


@dataclass(frozen=True)
class Choice:
    """One approval: the unflagged takes of its line in the default order, and which of them was approved."""

    takes: Sequence[FeatureValues]
    approved_index: int


@dataclass(frozen=True)
class Preference:
    """A fit. Both agreements count the lines on which the ranking's first take was the approved one."""

    line_count: int = 0
    held_out_agreement_count: int = 0
    default_agreement_count: int = 0
    is_better: bool = False  # Whether it beats the default on held-out lines by more than chance.
    weights: Weights = field(default_factory=dict)
    # For one standard deviation within a line. 0 for a feature that never varied, whose weight is only its prior.
    standardised_weights: Weights = field(default_factory=dict)

    @property
    def active_weights(self) -> Weights:
        return self.weights if self.is_better else {}


def get_fit_counts(choice_count: int) -> tuple[int, int]:
    """Return the numbers of choices at which the current fit was due, or 0, and at which the next one is."""
    if choice_count >= _FIT_COUNTS[-1]:
        current_count = choice_count - (choice_count - _FIT_COUNTS[-1]) % _LATER_FIT_INTERVAL
        return current_count, current_count + _LATER_FIT_INTERVAL
    next_index = next(index for index, count in enumerate(_FIT_COUNTS) if count > choice_count)
    return _FIT_COUNTS[next_index - 1] if next_index else 0, _FIT_COUNTS[next_index]


def fit_preference(choices: Sequence[Choice]) -> Preference:
    """`choices` are of distinct lines."""
    if len(choices) < _FIT_COUNTS[0]:
        return Preference()
    take_counts = np.array([len(choice.takes) for choice in choices])
    is_take = np.arange(take_counts.max()) < take_counts[:, None]
    values = np.full((*is_take.shape, len(FEATURES)), math.nan)
    values[is_take] = to_matrix([take for choice in choices for take in choice.takes])
    deviations = centre_values(values)
    squared_sums = (deviations**2).sum((0, 1)) + _TYPICAL_SPREAD_WEIGHT * _TYPICAL_SPREADS**2
    spreads = np.sqrt(squared_sums / ((~np.isnan(values)).sum((0, 1)) + _TYPICAL_SPREAD_WEIGHT))
    lines = _Lines(deviations / spreads, is_take, np.array([choice.approved_index for choice in choices]))

    # The default ranking is the same model with only its own weights, none negative.
    scores, default_scores = _cross_validate(lines, _BOUNDS), _cross_validate(lines, _DEFAULT_BOUNDS)
    gains = lines.select_approved(_to_log_probabilities(scores))
    gains -= lines.select_approved(_to_log_probabilities(default_scores))
    is_significant = gains.mean() > _MIN_Z_SCORE * gains.std() / math.sqrt(len(gains))
    agreement_count = int((scores.argmax(1) == lines.approved_indices).sum())
    default_agreement_count, weights = int((lines.approved_indices == 0).sum()), _fit_weights(lines, _BOUNDS)
    return Preference(
        line_count=len(choices),
        held_out_agreement_count=agreement_count,
        default_agreement_count=default_agreement_count,
        is_better=bool(is_significant) and agreement_count > default_agreement_count,
        weights=_to_weights(weights / spreads),
        standardised_weights=_to_weights(weights * deviations.any((0, 1))),
    )


@dataclass(frozen=True)
class _Lines:
    values: np.ndarray  # Standardised, by line, take and feature.
    is_take: np.ndarray  # False for the padding of a line with fewer takes.
    approved_indices: np.ndarray

    def select_lines(self, mask: np.ndarray) -> "_Lines":
        return _Lines(self.values[mask], self.is_take[mask], self.approved_indices[mask])

    def select_approved(self, values: np.ndarray) -> np.ndarray:
        """`values` is by line and take."""
        return values[np.arange(len(values)), self.approved_indices]

    def compute_scores(self, weights: np.ndarray) -> np.ndarray:
        return np.where(self.is_take, self.values @ weights, -math.inf)


def _cross_validate(lines: _Lines, bounds: np.ndarray) -> np.ndarray:
    """Return the scores of each line's takes from a fit without that line."""
    folds, scores = np.arange(len(lines.values)) % _FOLD_COUNT, np.zeros(lines.is_take.shape)
    for is_held_out in (folds == fold for fold in range(_FOLD_COUNT)):
        weights = _fit_weights(lines.select_lines(~is_held_out), bounds)
        scores[is_held_out] = lines.select_lines(is_held_out).compute_scores(weights)
    return scores


def _fit_weights(lines: _Lines, bounds: np.ndarray) -> np.ndarray:
    """Maximise the posterior by projected Newton steps. The prior is a ridge that is reweighted at each step.

    `scipy.optimize` is not used, since importing it would delay a decision by longer than all fits take.
    """
    weights, (lower_bounds, upper_bounds) = _PRIOR_MEANS, bounds
    rows, approved_sum = lines.values.reshape(-1, len(FEATURES)), lines.select_approved(lines.values).sum(0)
    for _ in range(_MAX_ITERATIONS):
        probabilities = np.exp(_to_log_probabilities(lines.compute_scores(weights)))
        means, offsets = np.einsum("lt,ltf->lf", probabilities, lines.values), weights - _PRIOR_MEANS
        precisions = 2 / (_PRIOR_SCALE**2 + offsets**2)
        gradient = approved_sum - means.sum(0) - precisions * offsets
        hessian = (rows.T * probabilities.ravel()) @ rows - means.T @ means + np.diag(precisions)
        is_free, step = np.where(gradient > 0, weights < upper_bounds, weights > lower_bounds), np.zeros(len(FEATURES))
        step[is_free] = np.linalg.solve(hessian[np.ix_(is_free, is_free)], gradient[is_free])
        step_size = np.abs(step).max()
        weights = np.clip(weights + step / max(1, step_size / _MAX_STEP), lower_bounds, upper_bounds)
        if step_size < _TOLERANCE:
            break
    return weights


def _to_log_probabilities(scores: np.ndarray) -> np.ndarray:
    return scores - np.logaddexp.reduce(scores, 1, keepdims=True)


def _to_weights(vector: np.ndarray) -> dict[str, float]:
    return {
        feature.value: round(weight, _STORED_DECIMALS)
        for feature, weight in zip(FEATURES, vector.tolist(), strict=True)
    }
