"""A take's impression on 13 axes. Each axis is a weighted sum of seven acoustic measures; see docs/retakes.md."""

from collections.abc import Mapping
from itertools import combinations
from math import log

import numpy as np

from curation.rules.features import AcousticFeatures

AxisValues = dict[str, float]  # Steps along some of the axes. In a requested change, 0 holds an axis unchanged.

# For each measure: its value in an average adult voice, and the size of one clearly audible step.
MEASURES = {
    "pitch": (8.0, 2.2),  # Median, in semitones above 100 Hz.
    "range": (0.8, 0.25),  # ln(0.3 + mean semitones from the median).
    "pace": (1.6, 0.13),  # ln(syllables a second).
    "waver": (0.3, 0.2),  # Semitones of fast pitch modulation.
    "brightness": (-20.0, 3.0),  # dB.
    "roughness": (-3.0, 4.0),  # Log odds.
    "pauses": (0.05, 0.09),  # Fraction of the time.
}
# The weights of each axis, which is named after its upper end.
AXES = {
    "high": {"pitch": 1.0},
    "feminine": {"pitch": 0.9, "brightness": 0.35, "range": 0.2},
    "hoarse": {"roughness": 1.0, "brightness": -0.3},
    "restless": {"pace": 0.6, "waver": 0.5, "pitch": 0.5, "range": 0.3},
    "powerful": {"brightness": 0.8, "range": 0.55, "pitch": 0.15},
    "youthful": {"pitch": 0.7, "pace": 0.5, "brightness": 0.3, "waver": -0.3},
    "thick": {"pitch": -0.55, "brightness": -0.8},
    "tense": {"pitch": 0.55, "brightness": 0.6, "pace": 0.35, "range": -0.3, "waver": 0.2},
    "bright": {"pitch": 0.65, "range": 0.5, "brightness": 0.55},
    "warm": {"range": 0.55, "brightness": -0.65, "pace": -0.4},
    "fast": {"pace": 1.0},
    "hesitant": {"pauses": 0.8, "pace": -0.55, "waver": 0.15},
    "emotional": {"range": 0.95, "pitch": 0.25, "waver": 0.2},
}
AUDIBLE_STEPS = 0.45  # A semitone, or 6% in pace.

_MEANS, _STEP_SIZES = np.array([*MEASURES.values()]).T
_WEIGHTS = np.array([[weights.get(name, 0) for name in MEASURES] for weights in AXES.values()])
_WEIGHTS /= np.linalg.norm(_WEIGHTS, axis=1, keepdims=True)
_INVERSE_WEIGHTS = np.linalg.pinv(_WEIGHTS)
_AXIS_INDEX = {axis: index for index, axis in enumerate(AXES)}
# Measures that vary between any two readings get less weight in the size of a change.
_RELIABILITY = np.array(
    [{"range": 0.7, "waver": 0.4, "brightness": 0.9, "roughness": 0.5, "pauses": 0.6}.get(name, 1) for name in MEASURES]
)
# Residuals, as fractions of a change's magnitude.
_SUFFICIENT_RESIDUAL, _MIN_SECOND_AXIS_GAIN, _MAX_RESIDUAL, _RESIDUAL_TOLERANCE = 0.42, 0.15, 0.5, 0.12
_SIDE_EFFECT_WEIGHT = 0.35  # The cost of an unrequested change, relative to an error in a requested one.
_MAX_AXIS_COSINE = 0.62


def compute_impressions(features: AcousticFeatures, syllable_count: float) -> AxisValues:
    """Return steps from an average voice."""
    return _project_to_axes(_standardise_measures(features, syllable_count))


def compute_change(before: AcousticFeatures, after: AcousticFeatures) -> AxisValues:
    """`before` and `after` are readings of one text, so the syllable count cancels."""
    return _project_to_axes(_standardise_measures(after, 1) - _standardise_measures(before, 1))


def convert_to_units(values: Mapping[str, float]) -> dict[str, float]:
    """Return each measure's change in its own unit. `values` may have any subset of the axes."""
    return dict(zip(MEASURES, (_solve_measure_steps(values) * _STEP_SIZES).tolist(), strict=True))


def to_vector(values: Mapping[str, float]) -> list[float]:
    return [values.get(axis, 0.0) for axis in AXES] + _solve_measure_steps(values).tolist()


def compute_magnitude(change: Mapping[str, float]) -> float:
    return float(np.linalg.norm(_RELIABILITY * _solve_measure_steps(change)))


def compute_fit(change: AxisValues, requested_change: AxisValues) -> float:
    """Return 1 if `change` equals `requested_change`, 0 if nothing changed, and less if it has the opposite sign."""
    expected, actual = np.array([*requested_change.values()]), np.array([change[axis] for axis in requested_change])
    overshoot = (actual - expected) * np.sign(expected)
    # An overshoot costs half as much as an undershoot. On a held axis, any movement is an error.
    error = np.linalg.norm(np.where(overshoot > 0, overshoot / 2, actual - expected))
    side_effect = _compute_residual(change, *requested_change)
    return 1 - float(np.hypot(error, _SIDE_EFFECT_WEIGHT * side_effect) / (np.linalg.norm(expected) or 1))


def list_interpretations(change: AxisValues) -> list[AxisValues]:
    """Return the subsets of one or two axes that account for all of `change`, best first. Axes overlap."""
    magnitude = compute_magnitude(change)
    audible_axes = [axis for axis in AXES if abs(change[axis]) >= AUDIBLE_STEPS]
    residuals: dict[tuple[str, ...], float] = {
        (axis,): _compute_residual(change, axis) / magnitude for axis in audible_axes
    }
    for axes in combinations(audible_axes, 2):
        # A second axis must reduce the residual by more than the noise of the measures.
        residual = _compute_residual(change, *axes) / magnitude
        needs_both = min(residuals[axis,] for axis in axes) > max(
            _SUFFICIENT_RESIDUAL, residual + _MIN_SECOND_AXIS_GAIN
        )
        if needs_both and are_axes_distinct(dict.fromkeys(axes, 1)):
            residuals[axes] = residual
    limit = min(_MAX_RESIDUAL, min(residuals.values(), default=1) + _RESIDUAL_TOLERANCE)
    ranked_axes = sorted(residuals, key=residuals.__getitem__)
    return [{axis: change[axis] for axis in axes} for axes in ranked_axes if residuals[axes] <= limit]


def are_axes_distinct(values: AxisValues) -> bool:
    vectors = (_WEIGHTS[_AXIS_INDEX[axis]] for axis in values)
    return all(abs(first @ second) <= _MAX_AXIS_COSINE for first, second in combinations(vectors, 2))


def _compute_residual(change: AxisValues, *axes: str) -> float:
    """Return the magnitude of the part of `change` that its values on `axes` do not account for."""
    residual = _solve_measure_steps(change) - _solve_measure_steps({axis: change[axis] for axis in axes})
    return float(np.linalg.norm(_RELIABILITY * residual))


def _solve_measure_steps(values: Mapping[str, float]) -> np.ndarray:
    """Return the minimum-norm change in the measures that gives `values`. Opposed axes partly cancel."""
    if len(values) == len(AXES):
        return _INVERSE_WEIGHTS @ [values[axis] for axis in AXES]
    rows = _WEIGHTS[[_AXIS_INDEX[axis] for axis in values]]
    return np.linalg.pinv(rows, rcond=0.35) @ [*values.values()] if values else np.zeros(len(MEASURES))


def _standardise_measures(features: AcousticFeatures, syllable_count: float) -> np.ndarray:
    measures = [
        features.pitch_st,
        None if features.spread_st is None else log(0.3 + features.spread_st),
        log(max(syllable_count, 1) / features.speech_seconds),
        features.pitch_fluctuation_st,
        features.brightness_db,
        features.roughness_log_odds,
        1 - features.speaking_seconds / features.speech_seconds,
    ]
    return np.nan_to_num((np.array(measures, float) - _MEANS) / _STEP_SIZES)  # Unvoiced speech gets the mean pitch.


def _project_to_axes(measure_steps: np.ndarray) -> AxisValues:
    return dict(zip(AXES, (_WEIGHTS @ measure_steps).round(3).tolist(), strict=True))
