"""Generates takes with real engines: clean ones, ladders of emotion strength, and ones at faulty settings."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from piper_tts import SynthesisConfig

from benchmarks.judgement.takes import Source, Speakers, Take, cache_audio
from benchmarks.words.cases import PIPER_FAULTS, list_cases
from benchmarks.words.synthesis import load_piper_voice
from models.audio import Audio, Samples
from models.engines import Request
from models.engines.kokoro import voices
from models.engines.kokoro.delivery import Delivery, get_default_delivery
from models.engines.kokoro.engine import KokoroEngine
from models.engines.kokoro.settings import KokoroSettings

_PIPER_VOICE = "en_US-ljspeech-medium"
_RAW_PIPER_SPEAKER = f"{_PIPER_VOICE} raw"
_RAW_PIPER_TAKE_COUNT, _PADDED_PIPER_TAKE_COUNT = 27, 12
_PADDING_SECONDS = 0.2
_KOKORO_VOICES = {
    "en": ("af_bella", "af_kore", "am_fenrir", "bm_george"),
    "ja": ("jf_gongitsune", "jf_tebukuro", "jm_kumo"),
}
_NEUTRAL_TAKES_PER_VOICE, _EMOTIONAL_TAKES_PER_VOICE = 7, 3
_REPEAT_COUNTS = {"en": 8, "ja": 4}
# noise_scale, noise_w_scale and length_scale.
_CLEAN_PIPER_SETTINGS = 0.667, 0.8, 1.0
_FAULTY_PIPER_SETTINGS = (
    *PIPER_FAULTS.values(),
    (1.35, 1.5, 1.0),
    (2.0, 0.8, 1.0),
    (0.667, 1.8, 1.0),
    (0.667, 0.8, 2.4),
)
_TAKES_PER_PIPER_SETTING = 9
# By voice: the style's offset, in standard deviations of the bundled voices, for its timbre and its prosody half.
_STYLE_OFFSETS = {"af_bella": (5, 0), "am_fenrir": (0, 5), "bm_george": (4, 4)}
_LADDER_VOICES = ("af_kore", "bm_george", "jf_tebukuro", "jm_kumo")
_EMOTIONS = ("joy", "sadness", "anger", "fear")
_PEAK_AMPLITUDE = 0.7

# Each faulty take, with a clean take of its sentence by its voice.
TakePairs = list[tuple[Take, Take]]


def generate_clean_takes(cache_directory: Path) -> Iterator[Take]:
    """Piper's output starts at the first sample. One speaker has it so, as users import it, and one has it padded."""
    directory = cache_directory / "audio" / "clean"
    for index, text in enumerate(_list_sentences("en")[-_RAW_PIPER_TAKE_COUNT - _PADDED_PIPER_TAKE_COUNT :]):
        is_padded = index < _PADDED_PIPER_TAKE_COUNT
        source, speaker = (Source.PIPER, _PIPER_VOICE) if is_padded else (Source.RAW_PIPER, _RAW_PIPER_SPEAKER)
        synthesise = partial(_synthesise_with_piper, text, *_CLEAN_PIPER_SETTINGS, is_padded * _PADDING_SECONDS)
        yield Take(cache_audio(directory / f"piper-{index}.flac", synthesise), text, "en", source, speaker, sex="F")
    for language, source in (("en", Source.KOKORO_ENGLISH), ("ja", Source.KOKORO_JAPANESE)):
        texts, emotions = iter(_list_sentences(language)), cycle(_EMOTIONS)
        for voice in _KOKORO_VOICES[language]:
            voice_emotions = ["neutral"] * _NEUTRAL_TAKES_PER_VOICE + list(islice(emotions, _EMOTIONAL_TAKES_PER_VOICE))
            for index, emotion in enumerate(voice_emotions):
                path = directory / f"{voice}-{index}.flac"
                take = Take(path, next(texts), language, source, voice, emotion, sex=voice[1].upper())
                cache_audio(path, partial(_synthesise_with_kokoro, take, voice, get_default_delivery(emotion)))
                yield take


def generate_spoken_repeats(speakers: Speakers, cache_directory: Path) -> Iterator[Take]:
    """The engine itself says a word or a syllable twice: Piper in English, and Kokoro in Japanese."""
    for language, take_count in _REPEAT_COUNTS.items():
        cases = [case for case in list_cases("test") if case.language == language and "repeat" in case.kind]
        speaker_names = cycle([_RAW_PIPER_SPEAKER] if language == "en" else _KOKORO_VOICES[language])
        for index, (case, speaker) in enumerate(zip(cases[:take_count], speaker_names, strict=False)):
            path = cache_directory / "audio" / "repeats" / f"{language}-{index}.flac"
            take = replace(speakers[speaker][0], path=path, text=case.spoken_text)
            if language == "en":
                cache_audio(path, partial(_synthesise_with_piper, take.text, *_CLEAN_PIPER_SETTINGS))
            else:
                cache_audio(path, partial(_synthesise_with_kokoro, take, speaker, Delivery(variation=0)))
            yield replace(take, text=case.script)


def generate_model_faults(speakers: Speakers, cache_directory: Path) -> dict[str, TakePairs]:
    """Return the takes by a description of their setting."""
    pairs: dict[str, TakePairs] = {}
    for setting_index, settings in enumerate(_FAULTY_PIPER_SETTINGS):
        name = "Piper at " + ", ".join(f"{value:g}" for value in settings)
        originals = (speakers[_RAW_PIPER_SPEAKER] * 3)[setting_index * _TAKES_PER_PIPER_SETTING :]
        for original in originals[:_TAKES_PER_PIPER_SETTING]:
            path = cache_directory / "audio" / "piper" / f"{original.path.stem}-{'-'.join(map(str, settings))}.flac"
            cache_audio(path, partial(_synthesise_with_piper, original.text, *settings))
            pairs.setdefault(name, []).append((replace(original, path=path), original))
    for voice, (timbre_offset, prosody_offset) in _STYLE_OFFSETS.items():
        name = f"Kokoro, timbre {timbre_offset} and prosody {prosody_offset} SD from {voice}"
        directory = cache_directory / "audio" / "styles" / f"{voice}-{timbre_offset}-{prosody_offset}"
        directory.mkdir(parents=True, exist_ok=True)
        _build_distant_style(voice, timbre_offset, prosody_offset).tofile(style_path := directory / "style.bin")
        for original in speakers[voice][:_NEUTRAL_TAKES_PER_VOICE]:
            path = directory / original.path.name
            cache_audio(
                path, partial(_synthesise_with_kokoro, original, str(style_path.resolve()), Delivery(variation=0))
            )
            pairs.setdefault(name, []).append((replace(original, path=path), original))
    return pairs


def generate_ladders(speakers: Speakers, cache_directory: Path) -> Iterator[Take]:
    """Each voice says one sentence in each emotion, at a third, two thirds and all of its default delivery."""
    for voice in _LADDER_VOICES:
        original = min(speakers[voice][:_NEUTRAL_TAKES_PER_VOICE], key=lambda take: len(take.text))
        for emotion in _EMOTIONS:
            for intensity in (1, 2, 3):
                path = cache_directory / "audio" / "ladders" / f"{voice}-{emotion}-{intensity}.flac"
                take = replace(original, path=path, emotion=emotion, intensity=intensity)
                cache_audio(
                    path, partial(_synthesise_with_kokoro, take, voice, _scale_delivery(emotion, intensity / 3))
                )
                yield take


def _list_sentences(language: str) -> list[str]:
    """Return the test sentences that have no digits, which wav2vec2 cannot write."""
    texts = [case.script for case in list_cases("test") if (case.language, case.kind) == (language, "plain")]
    return [text for text in texts if not any(map(str.isdigit, text))]


def _scale_delivery(emotion: str, strength: float) -> Delivery:
    default = get_default_delivery(emotion)
    return Delivery(
        pitch=default.pitch * strength,
        range=default.range**strength,
        pace=default.pace**strength,
        tremor=default.tremor * strength,
        variation=0,
    )


def _build_distant_style(voice: str, timbre_offset: float, prosody_offset: float) -> Samples:
    deviations = np.std([styles[3] for styles in voices.load_bundled_voices().values()], axis=0)
    scales = deviations * np.repeat([timbre_offset, prosody_offset], len(deviations) // 2)
    offset = scales * np.random.default_rng(list(voice.encode())).standard_normal(len(scales))
    return (voices.load_voice(voice, KokoroSettings().model) + offset).astype("<f4")


def _synthesise_with_piper(
    text: str, noise_scale: float, noise_w_scale: float, length_scale: float, padding_seconds: float = 0
) -> Audio:
    config = SynthesisConfig(
        noise_scale=noise_scale, noise_w_scale=noise_w_scale, length_scale=length_scale, normalize_audio=False
    )
    chunks = list(load_piper_voice(_PIPER_VOICE).synthesize(text, config))
    samples, rate = np.concatenate([chunk.audio_float_array for chunk in chunks]), chunks[0].sample_rate
    return _normalise_peak(Audio(np.pad(samples, round(padding_seconds * rate)), rate))


def _synthesise_with_kokoro(take: Take, voice: str, delivery: Delivery) -> Audio:
    request = Request(take.text, take.language, take.emotion, 1, delivery.model_dump(), voice)
    return _normalise_peak(_load_kokoro_engine().synthesise_speech(request).audio)


def _normalise_peak(audio: Audio) -> Audio:
    return Audio(audio.samples * (_PEAK_AMPLITUDE / np.abs(audio.samples).max()), audio.rate)


@cache
def _load_kokoro_engine() -> KokoroEngine:
    return KokoroEngine(KokoroSettings().model, "cpu", Path())
