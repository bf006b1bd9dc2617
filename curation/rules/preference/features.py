"""The features that a preference can weigh, and how a take is scored and described with them.

The match ratio is deliberately not one of them: ASR is most accurate on flat speech, so it would favour flat takes.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from curation.messages.message import Message
from curation.rules.emotions import NEUTRAL
from curation.rules.features import MeasuredTake

FeatureValues = Mapping[str, float]  # By `Feature`. A value that could not be measured is absent.
Weights = Mapping[str, float]  # By `Feature`, for one unit of its value. Empty for the default ranking.

_STORED_DECIMALS = 5
_MAX_DESCRIBED_FEATURES = 3
_MIN_DESCRIBED_FRACTION = 0.35  # Of the largest effect.


class Feature(StrEnum):
    """The values are stored in decisions, so they never change."""

    EXPRESSION = "expression"
    COSINE = "cosine"
    NEUTRAL_COSINE = "neutral_cosine"  # Replaces the two above on neutral lines, which rank in the opposite direction.
    PITCH = "pitch"
    PITCH_RANGE = "pitch_range"
    PACE = "pace"
    BRIGHTNESS = "brightness"
    LEVEL_VARIATION = "level_variation"
    ROUGHNESS = "roughness"


@dataclass(frozen=True)
class FeatureDefinition:
    typical_spread: float  # Roughly its standard deviation within a line. The project's own replaces it.
    lower: Message
    higher: Message | None  # None if a higher value is nearer to damage, and is never favoured.
    is_default: bool = False  # Whether the default ranking sorts by it.


FEATURES: dict[Feature, FeatureDefinition] = {
    Feature.EXPRESSION: FeatureDefinition(
        0.1,
        Message("preference.less_expression", "less expression"),
        Message("preference.more_expression", "more expression"),
        is_default=True,
    ),
    Feature.COSINE: FeatureDefinition(
        0.03,
        Message("preference.farther_voice", "a voice farther from neutral"),
        Message("preference.nearer_voice", "a voice nearer to neutral"),
    ),
    Feature.NEUTRAL_COSINE: FeatureDefinition(
        0.02,
        Message("preference.less_typical_neutral", "a less typical neutral"),
        Message("preference.more_typical_neutral", "a more typical neutral"),
        is_default=True,
    ),
    Feature.PITCH: FeatureDefinition(
        1.0, Message("preference.lower_pitch", "lower pitch"), Message("preference.higher_pitch", "higher pitch")
    ),
    Feature.PITCH_RANGE: FeatureDefinition(
        2.0,
        Message("preference.narrower_range", "a narrower pitch range"),
        Message("preference.wider_range", "a wider pitch range"),
    ),
    Feature.PACE: FeatureDefinition(
        0.1, Message("preference.slower_pace", "a slower pace"), Message("preference.faster_pace", "a faster pace")
    ),
    Feature.BRIGHTNESS: FeatureDefinition(
        2.0,
        Message("preference.darker_timbre", "a darker timbre"),
        Message("preference.brighter_timbre", "a brighter timbre"),
    ),
    Feature.LEVEL_VARIATION: FeatureDefinition(
        0.03,
        Message("preference.steadier_level", "a steadier level"),
        Message("preference.more_varied_level", "a more varied level"),
    ),
    Feature.ROUGHNESS: FeatureDefinition(1.0, Message("preference.smoother_voice", "a smoother voice"), None),
}


def compute_feature_values(take: MeasuredTake, expression: float | None, cosine: float | None) -> dict[str, float]:
    """`expression` and `cosine` are None without a baseline."""
    is_neutral, features = take.emotion == NEUTRAL, take.features
    values = {
        Feature.EXPRESSION: None if is_neutral else expression,
        Feature.NEUTRAL_COSINE if is_neutral else Feature.COSINE: cosine,
        Feature.PITCH: features.pitch_st,
        Feature.PITCH_RANGE: features.range_st,
        Feature.PACE: math.log(take.pace) if take.pace > 0 else None,
        Feature.BRIGHTNESS: features.brightness_db,
        Feature.LEVEL_VARIATION: features.amplitude_deviation,
        Feature.ROUGHNESS: features.roughness_log_odds,
    }
    return {
        feature.value: round(float(value), _STORED_DECIMALS)
        for feature, value in values.items()
        if value is not None and math.isfinite(value)
    }


def to_matrix(takes: Sequence[FeatureValues]) -> np.ndarray:
    """Return a row for each take and a column for each of `FEATURES`. An absent value is NaN."""
    return np.array([[values.get(feature, math.nan) for feature in FEATURES] for values in takes], float)


def centre_values(values: np.ndarray) -> np.ndarray:
    """Subtract each line's mean from `values`, whose last two axes are takes and features. NaN becomes 0."""
    present_counts = (~np.isnan(values)).sum(-2, keepdims=True)
    return np.nan_to_num(values - np.nansum(values, -2, keepdims=True) / np.maximum(present_counts, 1))


def compute_contributions(takes: Sequence[FeatureValues], weights: Weights) -> np.ndarray:
    """Return what each feature adds to the score of each of one line's `takes`, in the shape of `to_matrix`."""
    return centre_values(to_matrix(takes)) * [weights.get(feature, 0.0) for feature in FEATURES]


def describe_weights(standardised_weights: Weights) -> list[Message]:
    """Name what the largest weights favour."""
    return _describe_effects([abs(standardised_weights.get(feature, 0)) for feature in FEATURES], standardised_weights)


def describe_advantage(take: FeatureValues, other_take: FeatureValues, weights: Weights) -> list[Message]:
    """Name the main reasons why `weights` score `take` above `other_take`."""
    contributions = compute_contributions([take, other_take], weights)
    return _describe_effects((contributions[0] - contributions[1]).tolist(), weights)


def _describe_effects(effects: Sequence[float], weights: Weights) -> list[Message]:
    largest_effects = sorted(zip(effects, FEATURES, strict=True), reverse=True)[:_MAX_DESCRIBED_FEATURES]
    descriptions = (
        FEATURES[feature].higher if weights[feature] > 0 else FEATURES[feature].lower
        for effect, feature in largest_effects
        if effect > 0 and effect >= _MIN_DESCRIBED_FRACTION * max(effects)
    )
    return [description for description in descriptions if description]
