"""Generates training takes with Kokoro and Piper: clean ones in many voices, and each model's own faults."""

import csv
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from numpy.random import Generator
from piper_tts import SynthesisConfig
from rapidfuzz.distance import Levenshtein
from rapidfuzz.utils import default_process

from benchmarks.words.cases import list_cases
from benchmarks.words.ctc import transcribe_samples
from benchmarks.words.synthesis import load_kokoro_graph, load_piper_voice
from models.audio import Audio
from models.engines.kokoro import controls, voices
from models.engines.kokoro.delivery import get_default_delivery
from models.engines.kokoro.graph import PITCH_FRAME_RATE, SAMPLE_RATE
from models.engines.kokoro.phonemes import phonemise_text

_TEST_VOICES = ("af_bella", "af_kore", "am_fenrir", "am_eric", "bm_george", "jf_gongitsune", "jf_tebukuro", "jm_kumo")
_CLEAN_TAKES_PER_KOKORO_VOICE, _FAR_TAKES_PER_KOKORO_VOICE = 4, 2
_MAX_FAR_SECONDS = 4.5  # Some styles give a minute of audio.
_MIN_FAR_CHARACTER_ERROR_RATE = 0.1
_EMOTIONS = ("neutral", "joy", "sadness", "anger", "fear", "surprise", "disgust", "boredom")
_PIPER_ROUNDS = {"en_US-john-medium": 44, "en_GB-cori-high": 14}
# Ranges of noise_scale, noise_w_scale and length_scale. Settings between these are neither clean nor clearly faulty.
_PIPER_SETTINGS = (
    ("", (0.3, 0.7), (0.5, 0.9), (0.8, 1.3)),
    ("", (0.65, 0.9), (0.7, 1.0), (0.85, 1.2)),
    ("garbled", (1.3, 1.6), (0.6, 1.1), (0.85, 1.2)),
    ("garbled", (1.5, 2.2), (0.6, 1.1), (0.85, 1.2)),
    ("slurred", (0.6, 1.2), (0.8, 1.4), (0.35, 0.55)),
)


def generate_training_takes(directory: Path) -> None:
    """Add the takes that `directory` lacks to its `takes.csv`. A take's `fault` follows from its settings."""
    directory.mkdir(parents=True, exist_ok=True)
    table_path = directory / "takes.csv"
    if not table_path.exists():
        table_path.write_text("audio,text,speaker,emotion,language,fault\n", "utf-8")
    texts = {
        language: sorted(
            {case.spoken_text for case in list_cases("train") if case.language == language}, key=_get_length_key
        )
        for language in ("en", "ja")
    }
    for index, (voice, emotion, language, fault, synthesise) in enumerate(_list_requests()):
        if (path := directory / f"{index:03}-{voice}.flac").exists():
            continue
        random = np.random.default_rng(index)
        text = texts[language][int(random.random() ** 2 * len(texts[language]))]  # Short texts cost less.
        audio = synthesise(text, random)
        if fault == "far_style" and _measure_character_error_rate(audio, text) < _MIN_FAR_CHARACTER_ERROR_RATE:
            fault = "unconfirmed"
        soundfile.write(path, 0.7 * audio.samples / np.abs(audio.samples).max(), audio.rate)
        with table_path.open("a", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerow([path.name, text, voice, emotion, language, fault])


def _measure_character_error_rate(audio: Audio, text: str) -> float:
    transcript = transcribe_samples(audio.model_samples)
    return Levenshtein.normalized_distance(default_process(text), default_process(transcript))


def _get_length_key(text: str) -> tuple[int, str]:
    return len(text), text


def _list_requests() -> Iterator[tuple[str, str, str, str, partial[Audio]]]:
    for voice, round_count in _PIPER_ROUNDS.items():
        for fault, *ranges in _PIPER_SETTINGS * round_count:
            yield voice, "neutral", "en", fault, partial(_synthesise_with_piper, voice, ranges)
    training_voices = [voice for voice in voices.load_bundled_voices() if voice not in _TEST_VOICES]
    training_voices += [voice for voice in training_voices if voice.startswith("j")] * 2  # There are only two.
    for take_index in range(_CLEAN_TAKES_PER_KOKORO_VOICE + _FAR_TAKES_PER_KOKORO_VOICE):
        for voice_index, voice in enumerate(training_voices):
            is_far = take_index >= _CLEAN_TAKES_PER_KOKORO_VOICE
            emotion = _EMOTIONS[(take_index + voice_index) % len(_EMOTIONS) if take_index % 2 else 0]
            language = "ja" if take_index == 1 or (voice.startswith("j") and not is_far) else "en"
            synthesise = partial(_synthesise_with_kokoro, voice, emotion, language, is_far)
            yield voice, emotion, language, "far_style" if is_far else "", synthesise


def _synthesise_with_piper(voice: str, ranges: list[tuple[float, float]], text: str, random: Generator) -> Audio:
    noise_scale, noise_w_scale, length_scale = (random.uniform(*limits) for limits in ranges)
    config = SynthesisConfig(
        noise_scale=noise_scale, noise_w_scale=noise_w_scale, length_scale=length_scale, normalize_audio=False
    )
    chunks = list(load_piper_voice(voice).synthesize(text, config))
    return Audio(np.concatenate([chunk.audio_float_array for chunk in chunks]), chunks[0].sample_rate)


def _synthesise_with_kokoro(
    voice: str, emotion: str, language: str, is_far: bool, text: str, random: Generator
) -> Audio:
    graph, delivery, phonemes = load_kokoro_graph(), get_default_delivery(emotion), phonemise_text(text, language)
    style = voices.load_voice(voice, "")[len(phonemes) - 1]
    if is_far:
        styles = np.array([rows[2] for rows in voices.load_bundled_voices().values()])
        offset = random.uniform(0, 2) * (style - styles.mean(0))
        style = style + offset + random.uniform(1, 2.5) * styles.std(0) * random.standard_normal(len(style))
    prosody = graph.predict_prosody(phonemes, style.astype(np.float32), random.uniform(0.92, 1.15) * delivery.pace)
    if len(prosody.pitch_hz) > _MAX_FAR_SECONDS * PITCH_FRAME_RATE and is_far:
        return _synthesise_with_kokoro(voice, emotion, language, is_far, text, random)
    control_values = {
        "pitch": delivery.pitch,
        "range": np.log(delivery.range),
        "waver": delivery.tremor * controls.WAVER_PER_TREMOR_SEMITONE,
    }
    pitch_hz = controls.apply_pitch_controls(prosody.pitch_hz, control_values)
    return Audio(graph.decode_waveform(prosody, pitch_hz), SAMPLE_RATE)
