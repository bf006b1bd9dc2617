"""The clips that the detector is trained on, in groups that are drawn with fixed probabilities."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import Recording, load_recordings
from benchmarks.training_data import split_speakers

_HTS_TRAINING_SENTENCE_COUNT = 4
_VALIDATION_VOICES = ("af_sky", "af_nova", "am_adam", "am_puck", "bf_lily")


class SourceGroup(NamedTuple):
    name: str
    probability: float
    recordings: Sequence[Recording]


def list_clean_sources(speech_directory: Path, cache_directory: Path) -> list[SourceGroup]:
    hts = load_recordings(speech_directory, "hts")
    hts_texts = list(dict.fromkeys(recording.text for recording in hts))[:_HTS_TRAINING_SENTENCE_COUNT]
    synthetic = [recording for recording in load_recordings(cache_directory, "speech") if not recording.row["fault"]]
    piper = [recording for recording in synthetic if recording.row["speaker"].startswith("en_")]
    kokoro = [recording for recording in synthetic if recording not in piper]
    return [
        SourceGroup("cremad", 0.3, split_speakers(speech_directory, "cremad")[0]),
        SourceGroup("librispeech", 0.13, split_speakers(speech_directory, "librispeech")[0]),
        SourceGroup("jvnv", 0.12, load_recordings(speech_directory, "jvnv")[::2]),  # The only laughter and sobbing.
        SourceGroup("hts", 0.06, [recording for recording in hts if recording.text in hts_texts]),
        SourceGroup("piper", 0.14, piper),
        SourceGroup("kokoro en", 0.18, [recording for recording in kokoro if recording.row["language"] == "en"]),
        SourceGroup("kokoro ja", 0.07, [recording for recording in kokoro if recording.row["language"] == "ja"]),
    ]


def list_validation_speakers(speech_directory: Path) -> set[str]:
    """Return the speakers that the detector is not trained on, so that its thresholds can be set on them."""
    speakers = set(_VALIDATION_VOICES)
    for corpus in ("cremad", "librispeech"):
        training_recordings = split_speakers(speech_directory, corpus)[0]
        speakers.update(sorted({recording.row["speaker"] for recording in training_recordings})[::6])
    return speakers


def list_model_faults(cache_directory: Path) -> list[Recording]:
    takes = load_recordings(cache_directory, "speech")
    return [recording for recording in takes if recording.row["fault"] not in ("", "unconfirmed")]
