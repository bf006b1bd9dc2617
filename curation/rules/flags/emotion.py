"""Checks that a take has the emotion of its line: `flat` and `off_emotion`."""

from collections.abc import Iterator, Sequence

import numpy as np

from curation.messages.message import Message
from curation.rules.emotion_match import OtherEmotion
from curation.rules.flags.registry import Flag, FlagName

# Most neutral takes of the training speakers are below it, and about 1% of those that raters heard as intended.
_FLAT_EXPRESSION = 0.32
_MAX_FLAT_SEMITONES = 2
_NEARLY_FLAT_EXPRESSION = 0.4
_NEUTRAL_BAND_MARGIN = 0.02
_DEFAULT_NEUTRAL_BAND = (0.85, 0.95)

FLAT_PICK_MESSAGE = Message(
    "flag.flat_pick", "Even the best take of this line sounds close to neutral. Try more seeds."
)


def detect_flat(
    expression: float, cosine: float, neutral_band: Sequence[float] | None, pitch_delta_st: float
) -> Flag | None:
    """All measures must agree, since a take that differs from neutral in any way is not flat."""
    if expression >= _FLAT_EXPRESSION or (neutral_band and cosine < neutral_band[0] - _NEUTRAL_BAND_MARGIN):
        return None
    if abs(pitch_delta_st) > _MAX_FLAT_SEMITONES:
        return None
    return Flag(FlagName.FLAT, Message("flag.flat", "It sounds close to neutral."), expression)


def compute_neutrality(expression: float, cosine: float, neutral_band: Sequence[float] | None) -> float:
    """Return a score that rises from 0 to 1 as both `expression` and `cosine` approach their neutral values."""
    lower_bound, upper_bound = neutral_band or _DEFAULT_NEUTRAL_BAND
    margin = 3 * _NEUTRAL_BAND_MARGIN
    scores = (
        (_NEARLY_FLAT_EXPRESSION - expression) / 0.15,
        (cosine - lower_bound + margin) / (upper_bound - lower_bound + margin),
    )
    return float(np.sqrt(np.clip(scores, 0, 1).prod()))


def detect_off_emotion(emotion: str, other_emotion: OtherEmotion | None) -> Iterator[Flag]:
    if other_emotion and other_emotion.score > 0:
        message = Message(
            "flag.off_emotion",
            "It sounds more like {nearest_emotion} than {emotion}.",
            nearest_emotion=other_emotion.name,
            emotion=emotion,
        )
        yield Flag(FlagName.OFF_EMOTION, message, other_emotion.score)
