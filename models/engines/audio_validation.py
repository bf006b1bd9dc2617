"""Validates audio from an external engine, which may report success and still send unusable audio."""

import numpy as np

from models.audio import Audio, decode_audio
from models.errors import BadAudioError, EngineFailedError

_MIN_PEAK_TO_PEAK = 10 ** (-60 / 20)
_MAX_CHARACTERS_PER_SECOND = 50  # Twice the fastest speech.


def decode_engine_audio(data: bytes, text: str) -> Audio:
    """Raise `EngineFailedError` if `data` is undecodable, silent, or too short for `text`."""
    try:
        audio = decode_audio(data)[0]
    except BadAudioError as error:
        raise EngineFailedError("engine.bad_audio", "The engine's audio is unusable. {cause}", cause=error) from error
    if np.ptp(audio.samples) < _MIN_PEAK_TO_PEAK:
        raise EngineFailedError("engine.silent_audio", "The engine responded with silence.")
    if sum(map(str.isalnum, text)) > _MAX_CHARACTERS_PER_SECOND * audio.seconds:
        raise EngineFailedError(
            "engine.audio_too_short",
            "The engine's audio is cut short: {seconds:.2f} s cannot hold the text.",
            seconds=audio.seconds,
        )
    return audio
