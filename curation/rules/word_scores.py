"""Turns the decoder's log odds into evidence for a fault. docs/words.md has the method and the results."""

import math
from collections.abc import Sequence

# A comparison's log odds of the rival on the audio, the same on noise, and the rival's log probability.
LogOdds = tuple[float, float, float]

_PRIOR_WEIGHT = 0.6
# On noise, the decoder may dislike a rival without limit. The limits stop nonsense from gaining by that.
_MIN_PRIOR_LOG_ODDS, _MIN_REPAIR_PRIOR_LOG_ODDS = -6.0, -10.0
_UNCERTAINTY_WEIGHT, _MIN_LOG_PROBABILITY = 2.0, -2.0  # Whisper is less sure of its slips than of a clear misreading.
_LINE_LENGTH_WEIGHT, _TYPICAL_WORD_COUNT = 1.5, 10  # A longer line gives Whisper more chances to slip.
_NUMBER_BONUS = 2.0  # Whisper divides a number's probability between digits and words.
_LENGTH_CHANGE_BONUS = 3.0  # Whisper's slips mostly exchange sounds, and seldom only add or drop some.
_MISREAD_THRESHOLD, _OTHER_READING_THRESHOLD = 4.5, 3.0
_LANGUAGE_MARGINS = {"zh": 3.0, "yue": 3.0}  # Whisper confuses tones and initials with high confidence.
_REPAIR_THRESHOLDS = {"repeat": -0.5, "initial_repeat": -3.0, "stutter": -3.0, "omission": 3.0, "garble": 3.2}
_CONFIDENCE_SCALE, _DOUBT_MARGIN = 1.5, 2.0


def score_difference(
    spellings: Sequence[LogOdds], is_length_change: bool, has_digits: bool, word_count: int, language: str
) -> float:
    """Return a positive score if the audio favours the transcript over the script.

    `spellings` has the odds against each spelling of the script's words, and `word_count` is the line's.
    """
    log_odds, prior_log_odds, log_probability = map(min, zip(*spellings, strict=True))
    return (
        _remove_prior((log_odds, prior_log_odds, log_probability), _MIN_PRIOR_LOG_ODDS)
        + _UNCERTAINTY_WEIGHT * max(log_probability, _MIN_LOG_PROBABILITY)
        + _LENGTH_CHANGE_BONUS * is_length_change
        + _NUMBER_BONUS * has_digits
        - _LINE_LENGTH_WEIGHT * math.log(max(word_count / _TYPICAL_WORD_COUNT, 0.5))
        - _LANGUAGE_MARGINS.get(language, 0)
        - _MISREAD_THRESHOLD
    )


def score_reading(odds: LogOdds) -> float:
    """Return a positive score if the audio favours the rival reading."""
    return _remove_prior(odds, _MIN_PRIOR_LOG_ODDS) - _OTHER_READING_THRESHOLD


def score_repair(kind: str, odds: LogOdds) -> float:
    """Return a positive score if the audio has what Whisper removed from its transcript."""
    return _remove_prior(odds, _MIN_REPAIR_PRIOR_LOG_ODDS) - _REPAIR_THRESHOLDS[kind]


def convert_to_confidence(score: float) -> float:
    """Return the confidence in a word whose fault has `score`. It falls below 0.5 before the fault is raised."""
    return 0.5 - 0.5 * math.tanh((score + _DOUBT_MARGIN) / (2 * _CONFIDENCE_SCALE))


def _remove_prior(odds: LogOdds, min_prior_log_odds: float) -> float:
    return odds[0] - _PRIOR_WEIGHT * max(odds[1], min_prior_log_odds)
