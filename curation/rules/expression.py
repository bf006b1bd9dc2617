"""Combines the evidence of how strongly a take expresses the emotion of its line. A gain is in log odds."""

import math
from collections.abc import Iterable

import numpy as np

from curation.rules.emotions import NEUTRAL
from curation.rules.features import AcousticFeatures, MeasuredTake
from curation.rules.flags.registry import Flag, FlagName
from curation.rules.speaker_stats import Baseline, SpeakerStats

# The fitted network suits actors, whose takes vary widely. The steadier a voice, the more the direction is trusted.
_STEADY_VARIANCE, _MIN_NETWORK_WEIGHT = 0.26, 0.4
_STRENGTH_WEIGHT, _STRENGTH_UNIT = 1.2, 3.0
_PRESENCE_WEIGHT, _PRESENCE_UNIT = 0.3, 2.0
_OWN_TAKE_WEIGHT = 0.1  # Relative to another take, in the direction of the emotion.
_PACE_WEIGHT, _MAX_LOG_PACE = 6.0, 0.15
_MAX_OTHER_EMOTION_DISCOUNT = 0.9
_OTHER_EMOTION_START, _OTHER_EMOTION_RAMP = 2.0, 3.0  # In the value of `off_emotion`; right takes seldom reach it.
# No gain remains at a fault detector's limit, or at its margin over the speaker's median if that is higher.
_DOUBT_LIMITS = {"noise": (1.0, 3.0), "reverberation": (1.0, 3.0), "artefact": (3.5, 8.0), "garble": (-2.5, 3.0)}
_DOUBT_RAMP = 1.0
# These change the timbre, which the network and the direction may both take for emotion.
_TIMBRE_FLAGS = frozenset({FlagName.HUM, FlagName.MUSIC, FlagName.MUFFLED, FlagName.ROUGH, FlagName.ARTEFACT})


def compute_gain(
    take: MeasuredTake, stats: SpeakerStats, baseline: Baseline, network_gain: float, line_pace: float
) -> float:
    """Return the gain over a neutral take. `line_pace` is the median pace of the takes of the line."""
    vector = take.features.emotion_vector
    if vector is None or baseline.emotion_vector is None:
        return network_gain
    steadiness = min(1.0, _STEADY_VARIANCE / stats.emotions.variance) ** 3
    gain = (1 - steadiness * (1 - _MIN_NETWORK_WEIGHT)) * network_gain
    if take.emotion == NEUTRAL:
        return gain
    progress = _project_on_emotion(take, vector, stats, baseline.emotion_vector)
    progress += _project_pace(take, stats, line_pace)
    # In an actor's takes the direction tells whether the emotion is present, but hardly how strong it is.
    presence, strength = math.tanh(progress / _PRESENCE_UNIT), math.asinh(progress / _STRENGTH_UNIT)
    return gain + (1 - steadiness) * _PRESENCE_WEIGHT * presence + steadiness * _STRENGTH_WEIGHT * strength


def discount_gain(gain: float, features: AcousticFeatures, stats: SpeakerStats, flags: Iterable[Flag]) -> float:
    """Remove the part of a positive `gain` that damage or another emotion may explain."""
    if gain <= 0:
        return gain
    for flag in flags:
        if flag.name in _TIMBRE_FLAGS:
            return 0.0
        if flag.name is FlagName.OFF_EMOTION and flag.value:
            gain *= 1 - _MAX_OTHER_EMOTION_DISCOUNT * min(
                1.0, max(0.0, flag.value - _OTHER_EMOTION_START) / _OTHER_EMOTION_RAMP
            )
    return gain * _compute_soundness(features, stats)


def to_probability(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(log_odds / 2)


def _project_on_emotion(take: MeasuredTake, vector: np.ndarray, stats: SpeakerStats, origin: np.ndarray) -> float:
    """Return how far `vector` is from `origin` towards the emotion's other takes, or in any direction without them."""
    change = vector - origin
    direction = np.zeros_like(change)
    if take.emotion and (mean := stats.emotions.compute_mean(take.emotion, take)):
        direction = mean.take_count * (mean.vector - origin)
    # The take's own part of the direction counts only beyond the usual variation, which any neutral take has too.
    excess = max(0.0, float(change @ change) - len(change) * stats.emotions.variance)
    norm = float(np.linalg.norm(direction + _OWN_TAKE_WEIGHT * change))
    return (float(change @ direction) + _OWN_TAKE_WEIGHT * excess) / (norm + 1e-6)


def _project_pace(take: MeasuredTake, stats: SpeakerStats, line_pace: float) -> float:
    """Pace depends on the words, so it counts only against the takes of the line, in the emotion's direction."""
    emotion, neutral = stats.get_emotion_stats(take, 2), stats.by_emotion.get(NEUTRAL)
    if not (emotion and neutral and emotion.medians.pace and neutral.medians.pace and take.pace and line_pace):
        return 0.0
    direction, change = (
        min(_MAX_LOG_PACE, max(-_MAX_LOG_PACE, math.log(ratio)))
        for ratio in (emotion.medians.pace / neutral.medians.pace, take.pace / line_pace)
    )
    return _PACE_WEIGHT * change * direction / _MAX_LOG_PACE


def _compute_soundness(features: AcousticFeatures, stats: SpeakerStats) -> float:
    """Return 1 if no fault detector doubts the take, and down to 0 otherwise."""
    scores = {"noise": features.noise_log_odds, "reverberation": features.reverberation_log_odds}
    if features.sound:
        scores |= {"artefact": features.sound.artefact.value, "garble": features.sound.garble.value}
    soundness = 1.0
    for key, score in scores.items():
        limit, margin = _DOUBT_LIMITS[key]
        if key in stats.fault_deciles:
            limit = max(limit, stats.get_fault_median(key) + margin)
        soundness = min(soundness, (limit - score) / _DOUBT_RAMP)
    return max(0.0, soundness)
