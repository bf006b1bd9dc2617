"""Checks for the damage flags, which rank a take below every undamaged one.

Shouting, trembling and sobbing express emotion, so most thresholds are relative to the speaker's statistics. Each was
chosen to flag a few percent of the training speakers' unmodified takes; docs/judgement.md has the results.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from curation.messages.message import Message
from curation.rules.features import AcousticFeatures, MeasuredTake
from curation.rules.flags.registry import Flag, FlagName
from curation.rules.speaker_stats import Medians, SpeakerStats, compute_sibling_median
from curation.rules.transcript_diff import Match

# A shout exceeds the speaker's median pitch, or its emotion's mean expression, by this much. Real shouts clip
# slightly, sustain their last vowel and vary in voice, so those thresholds are higher for them.
_SHOUT_SEMITONES, _SHOUT_EXPRESSION_DELTA = 6, 0.35
_SHOUT_EXTRA_HOLD_SECONDS = 0.04
_MAX_CLIPPED_FRACTION, _MAX_CLIPPED_FRACTION_IN_SHOUT = 0.001, 0.015

# Some corpora are trimmed tightly throughout, which raises the threshold, but no trimming ends near full level.
_MIN_END_THRESHOLD_DB, _MAX_END_THRESHOLD_DB, _END_MARGIN_DB = -18, -10, 6
_CUT_OFF_SPAN_SECONDS = 0.15

# The speaker's typical hold is clamped: a longer one is a fault even if every take has it.
_MIN_TYPICAL_HOLD_SECONDS, _DEFAULT_TYPICAL_HOLD_SECONDS, _MAX_TYPICAL_HOLD_SECONDS = 0.18, 0.28, 0.36
_HOLD_MARGIN_SECONDS, _MAX_SCRIPTED_HOLD_SECONDS = 0.16, 1.2

_MAX_PLOSIVE_CLOSURE_SECONDS = 0.2

_MEDIAN_LOG_ODDS_WEIGHT, _MIN_MEDIAN_LOG_ODDS, _MIN_LOG_ODDS_ABOVE_MEDIAN = 0.7, -6.0, 2.0


class _Detector(NamedTuple):
    """The decision rule for the log odds of a fitted fault detector."""

    flag_name: FlagName
    threshold: float  # For the log odds less `_MEDIAN_LOG_ODDS_WEIGHT` times the speaker's median.
    default_median: float  # For a speaker with no statistics.
    message: Message


_NOISE_DETECTOR = _Detector(
    FlagName.NOISY,
    2.6,
    -3.5,
    Message("flag.noisy", "There is more background noise than this speaker's takes usually have."),
)
_REVERBERATION_DETECTOR = _Detector(
    FlagName.ROOM,
    2.4,
    -3.0,
    Message("flag.room", "It echoes, as if recorded in another room than this speaker's other takes."),
)
_ROUGHNESS_DETECTOR = _Detector(
    FlagName.ROUGH,
    3.9,
    -3.0,
    Message("flag.rough", "The voice is hoarse or buzzing, and one such clip can make a whole style hoarse."),
)


def detect_damage(
    take: MeasuredTake,
    match: Match,
    stats: SpeakerStats,
    sibling_takes: Sequence[MeasuredTake],
    expression_delta: float,
) -> list[Flag]:
    """`expression_delta` is the expression of `take` relative to the mean of its emotion."""
    features, medians = take.features, stats.overall.medians if stats.overall else None
    is_shout = _is_shout(take, stats, expression_delta)
    return [
        *_detect_clipping(features, medians, is_shout),
        *_detect_cut_off(features, medians),
        *_detect_elongation(features, match, medians, sibling_takes, is_shout),
        *_detect_extra_sound(features, match),
        *_apply_detector(_NOISE_DETECTOR, features.noise_log_odds, medians.noisy if medians else None),
        *_apply_detector(_REVERBERATION_DETECTOR, features.reverberation_log_odds, medians.room if medians else None),
        *_detect_roughness(take, stats),
    ]


def _is_shout(take: MeasuredTake, stats: SpeakerStats, expression_delta: float) -> bool:
    pitch_delta = (take.features.pitch_st or 0) - stats.overall.medians.pitch_st if stats.overall else 0
    return pitch_delta > _SHOUT_SEMITONES or expression_delta > _SHOUT_EXPRESSION_DELTA


def _detect_clipping(features: AcousticFeatures, medians: Medians | None, is_shout: bool) -> Iterator[Flag]:
    threshold = _MAX_CLIPPED_FRACTION_IN_SHOUT
    if medians and not is_shout:
        threshold = min(threshold, max(_MAX_CLIPPED_FRACTION, 3 * medians.clipped_fraction))
    if (fraction := features.clipped_fraction) > threshold:
        message = Message("flag.clipped", "It distorts: {fraction:.1%} of the speech is clipped.", fraction=fraction)
        yield Flag(FlagName.CLIPPED, message, fraction, features.clipped_span)


def _detect_cut_off(features: AcousticFeatures, medians: Medians | None) -> Iterator[Flag]:
    threshold_db = _MIN_END_THRESHOLD_DB if medians is None else medians.end_db + _END_MARGIN_DB
    if features.end_db > min(max(_MIN_END_THRESHOLD_DB, threshold_db), _MAX_END_THRESHOLD_DB):
        span = max(0, features.end_seconds - _CUT_OFF_SPAN_SECONDS), features.end_seconds
        message = Message("flag.cut_off", "It stops while the voice is still sounding.")
        yield Flag(FlagName.CUT_OFF, message, features.end_db, span)


def _detect_elongation(
    features: AcousticFeatures,
    match: Match,
    medians: Medians | None,
    sibling_takes: Sequence[MeasuredTake],
    is_shout: bool,
) -> Iterator[Flag]:
    typical_seconds = max(
        _MIN_TYPICAL_HOLD_SECONDS,
        medians.held_seconds if medians else _DEFAULT_TYPICAL_HOLD_SECONDS,
        compute_sibling_median(sibling_takes, lambda sibling: sibling.features.held_seconds) or 0,
    )
    max_seconds = min(typical_seconds, _MAX_TYPICAL_HOLD_SECONDS) + _HOLD_MARGIN_SECONDS
    if match.is_long_ending_scripted:
        max_seconds = _MAX_SCRIPTED_HOLD_SECONDS
    if features.held_seconds > max_seconds + _SHOUT_EXTRA_HOLD_SECONDS * is_shout:
        message = Message(
            "flag.elongated",
            "The ending is held for {seconds:.1f} s, and a trained voice would learn that.",
            seconds=features.held_seconds,
        )
    elif match.tail:
        message = Message(
            "flag.elongated_in_transcript",
            "The ending is heard as drawn out, and a trained voice would learn that.",
        )
    else:
        return
    yield Flag(FlagName.ELONGATED, message, features.held_seconds, features.held_span)


def _detect_extra_sound(features: AcousticFeatures, match: Match) -> Iterator[Flag]:
    if (span := features.first_sound) and match.starts_after_first_sound:
        seconds = span[1] - span[0]
        message = Message(
            "flag.leading_sound",
            "A sound of {seconds:.1f} s precedes the first word. It may have leaked from the reference.",
            seconds=seconds,
        )
        yield Flag(FlagName.EXTRA_SOUND, message, seconds, span)
    # A plosive's closure is a silence inside a word, and Whisper completes the word without its release.
    is_inside_word = match.ends_with_plosive and features.last_pause < _MAX_PLOSIVE_CLOSURE_SECONDS
    if (span := features.last_sound) and match.ends_before_last_sound and not is_inside_word:
        seconds = span[1] - span[0]
        message = Message("flag.trailing_sound", "A sound of {seconds:.1f} s follows the last word.", seconds=seconds)
        yield Flag(FlagName.EXTRA_SOUND, message, seconds, span)


def _detect_roughness(take: MeasuredTake, stats: SpeakerStats) -> Iterator[Flag]:
    median = stats.overall.medians.rough if stats.overall else _ROUGHNESS_DETECTOR.default_median
    if emotion_stats := stats.get_emotion_stats(take, 4):
        median = max(median, emotion_stats.medians.rough)  # Roughness in most takes of an emotion is part of its style.
    return _apply_detector(_ROUGHNESS_DETECTOR, take.features.roughness_log_odds, median)


def _apply_detector(detector: _Detector, log_odds: float, median: float | None) -> Iterator[Flag]:
    median = detector.default_median if median is None else median
    relative_log_odds = log_odds - _MEDIAN_LOG_ODDS_WEIGHT * max(median, _MIN_MEDIAN_LOG_ODDS)
    if relative_log_odds > detector.threshold and log_odds - median > _MIN_LOG_ODDS_ABOVE_MEDIAN:
        yield Flag(detector.flag_name, detector.message, log_odds - median)
