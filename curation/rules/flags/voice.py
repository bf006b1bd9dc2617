"""Checks that a take has the voice of its speaker: `other_voice` and `voice_drift`.

The thresholds were chosen by cross-validation over the training speakers.
"""

import math
from collections.abc import Iterator

from curation.messages.message import Message
from curation.rules.features import MeasuredTake
from curation.rules.flags.registry import Flag, FlagName
from curation.rules.voice_stats import VoiceStats, compute_half_distance

# The threshold is the lower of two. The second applies to a steady voice, such as a TTS model's.
_BASE_DISTANCE, _MEDIAN_WEIGHT = 0.58, 0.35
_STEADY_MARGIN = 0.2
_EXPRESSION_MARGIN = 0.17  # For each unit of expression above the mean of the take's emotion.
_NEW_EMOTION_MARGIN = 0.11  # If no other take has the same emotion.
_MAX_DRIFT = 0.61
_MIN_DRIFT_SECONDS = 1.1  # The halves of shorter speech have a syllable or two each, which differ as voices do.


def detect_voice_change(take: MeasuredTake, stats: VoiceStats | None, expression_delta: float) -> Iterator[Flag]:
    """`expression_delta` is the expression of `take` relative to the mean of its emotion."""
    other_voice_score, drift_score = compute_voice_outlier_scores(take, stats, expression_delta)
    if other_voice_score > 1:
        message = Message("flag.other_voice", "It does not sound like this speaker's other takes.")
        yield Flag(FlagName.OTHER_VOICE, message, other_voice_score)
    elif stats and drift_score > 1:
        start, end = take.features.speech_span
        _, first_half_distance, second_half_distance = stats.compute_distances(take)
        middle = (start + end) / 2
        span = (start, middle) if first_half_distance > second_half_distance else (middle, end)
        message = Message("flag.voice_drift", "The voice changes partway through.")
        yield Flag(FlagName.VOICE_DRIFT, message, drift_score, span)


def compute_voice_outlier_scores(
    take: MeasuredTake, stats: VoiceStats | None, expression_delta: float
) -> tuple[float, float]:
    """Return the scores for `other_voice` and `voice_drift`. 0 is the speaker's median, and 1 is the threshold."""
    if stats is None or (identity := take.features.identity) is None:
        return 0.0, 0.0
    distance, *half_distances = stats.compute_distances(take)
    threshold = _compute_threshold(take, stats, expression_delta)
    other_voice_score = (distance - stats.distance) / max(0.1, threshold - stats.distance)
    if take.features.speech_seconds < _MIN_DRIFT_SECONDS:
        return other_voice_score, 0.0
    # One half is far from the speaker, the other is not, and they differ more than usual.
    drift = max(half_distances) - 0.58 * min(half_distances)
    drift += 0.19 * (compute_half_distance(identity) - stats.half_distance)
    typical_drift = min(0.5 * stats.distance, 0.7 * _MAX_DRIFT)
    return other_voice_score, (drift - typical_drift) / (_MAX_DRIFT - typical_drift)


def _compute_threshold(take: MeasuredTake, stats: VoiceStats, expression_delta: float) -> float:
    """Short speech is further from any mean voice, and the median distance of few takes is an overestimate."""
    shortness = max(1.0, stats.seconds / max(0.1, take.features.speech_seconds))
    few_takes_correction = min(0.1, 0.5 / len(stats.overall.take_ids))
    threshold = min(
        _BASE_DISTANCE + _MEDIAN_WEIGHT * stats.distance + 0.08 * math.log(shortness) - few_takes_correction,
        _STEADY_MARGIN + stats.distance * shortness**0.7,
    )
    emotion_margin = _NEW_EMOTION_MARGIN / (1 + stats.count_other_takes(take))
    return threshold + emotion_margin + _EXPRESSION_MARGIN * max(0, expression_delta)
