"""The labelled takes that the benchmark scores, and the cache of generated audio."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

import numpy as np
import soundfile

from curation.formats.atomic_io import open_for_atomic_write
from models.audio import Audio


class Source(StrEnum):
    CREMAD = "CREMA-D"
    LIBRISPEECH = "LibriSpeech"
    AISHELL = "AISHELL"
    KOKORO_ENGLISH = "Kokoro, English"
    KOKORO_JAPANESE = "Kokoro, Japanese"
    PIPER = "Piper"
    RAW_PIPER = "Piper, no leading silence"
    JVNV = "JVNV"
    HTS = "HTS"


SOURCES_USED_IN_TRAINING = (Source.JVNV, Source.HTS)  # One voice each, so only the sentences are unseen.


@dataclass(frozen=True)
class Take:
    path: Path
    text: str
    language: str
    source: Source
    speaker: str
    emotion: str = "neutral"
    # Ground truth, which scoring never reads.
    intensity: int = 0  # From 1 to 3, or 0 if unspecified.
    heard_as: str = ""  # The initial of the emotion that CREMA-D's raters chose.
    sex: str = field(default="", compare=False)

    @property
    def is_heard_as_intended(self) -> bool:
        return self.heard_as == self.emotion.replace("joy", "happiness")[0].upper()


# The clean takes of each speaker.
Speakers = Mapping[str, tuple[Take, ...]]


def cache_audio(path: Path, generate_audio: Callable[[], Audio]) -> Path:
    """Write the result of `generate_audio` to `path`, unless that exists."""
    if not path.exists():
        write_audio(path, generate_audio())
    return path


def write_audio(path: Path, audio: Audio) -> None:
    """Attenuates `audio` if it would otherwise clip."""
    with open_for_atomic_write(path) as file:
        soundfile.write(file, audio.samples / max(1, np.abs(audio.samples).max()), audio.rate, format="FLAC")
