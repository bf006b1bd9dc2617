"""Generates Kokoro takes in training voices, with each emotion's default delivery at three strengths."""

import csv
import tomllib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.common import CHECKOUT
from models.engines import Request
from models.engines.kokoro.delivery import get_default_delivery
from models.engines.kokoro.engine import KokoroEngine
from models.engines.kokoro.settings import KokoroSettings

_VOICES = ("af_heart", "am_michael", "jf_alpha", "bm_lewis")
_EMOTION_SETS = (("sadness", "anger"), ("anger", "fear", "sadness"), ("sadness", "joy"), ("tenderness", "disgust"))
_NEUTRAL_SENTENCE_COUNT, _LADDER_SENTENCE_COUNT, _STRENGTH_COUNT = 4, 2, 3
_VARIATION = 0.2


def generate_ladders(directory: Path) -> None:
    """Write the takes that `directory` lacks, and its `takes.csv`."""
    directory.mkdir(parents=True, exist_ok=True)
    engine, rows = KokoroEngine(KokoroSettings().model, "cpu", directory), []
    for index, (voice, language, text, emotion, intensity) in enumerate(_list_requests()):
        if not (path := directory / f"{index:03}-{voice}.flac").exists():
            delivery, strength = get_default_delivery(emotion), intensity / _STRENGTH_COUNT
            settings = {
                "pitch": delivery.pitch * strength,
                "range": delivery.range**strength,
                "pace": delivery.pace**strength,
                "tremor": delivery.tremor * strength,
                "variation": _VARIATION,
            }
            audio = engine.synthesise_speech(Request(text, language, emotion, index + 1, settings, voice)).audio
            soundfile.write(path, 0.7 * audio.samples / np.abs(audio.samples).max(), audio.rate)
        rows.append([path.name, text, voice, emotion, intensity or ""])
    with (directory / "takes.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["audio", "text", "speaker", "emotion", "intensity"], *rows])


def _list_requests() -> Iterator[tuple[str, str, str, str, int]]:
    banks = tomllib.loads((CHECKOUT / "curation" / "data" / "directions.toml").read_text("utf-8"))
    for voice_index, voice in enumerate(_VOICES):
        language = "ja" if voice.startswith("j") else "en"
        texts = banks[language]["sentences"][3 * voice_index :][:_NEUTRAL_SENTENCE_COUNT]
        for text in texts:
            yield voice, language, text, "neutral", 0
        for text in texts[:_LADDER_SENTENCE_COUNT]:
            for emotion in _EMOTION_SETS[voice_index]:
                for intensity in range(1, _STRENGTH_COUNT + 1):
                    yield voice, language, text, emotion, intensity
