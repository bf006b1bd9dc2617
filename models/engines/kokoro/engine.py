"""Adds seeds, emotions and references to Kokoro, which supports none of them.

A take's latent is the controls, followed by an offset to the prosody half of the voice's style vector.
The emotion or the anchor sets the mean latent, and the seed samples around it.
"""

import textwrap
import zlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

from models.audio import Audio, Samples, load_audio
from models.engines import Reference, Request, Speech
from models.engines.kokoro import controls, voices
from models.engines.kokoro.controls import CONTROL_NAMES, MIN_VOICED_HZ, Controls
from models.engines.kokoro.delivery import Delivery
from models.engines.kokoro.graph import MAX_PHONEMES, PITCH_FRAME_RATE, SAMPLE_RATE, KokoroGraph
from models.engines.kokoro.phonemes import phonemise_text
from models.measure.contour import FRAME_SECONDS, compute_contour, summarise_pitch

_CONTROL_COUNT = len(CONTROL_NAMES)
_PROSODY_SIZE = 128  # The second half of a style vector.
_STRENGTH_STD = 0.3  # The emotion's strength varies between seeds.
_TYPICAL_PHONEME_COUNT = 40


def _build_latent(control_values: Mapping[str, float]) -> np.ndarray:
    return np.array([control_values.get(name, 0.0) for name in CONTROL_NAMES] + [0.0] * _PROSODY_SIZE)


_LATENT_STD = _build_latent({"pitch": 0.5, "range": 0.08, "pace": 0.03})
_LATENT_STD[_CONTROL_COUNT:] = 0.08
# A larger offset from a reference degrades the voice.
_MAX_REFERENCE_OFFSET = _build_latent({"pitch": 7, "range": np.log(2), "pace": np.log(1.3)})


class KokoroEngine:
    max_concurrency = 0

    def __init__(self, model_source: str, device: str, project_directory: Path) -> None:
        """The path of a voice file is relative to `project_directory`."""
        self._model_source, self._project_directory = model_source, project_directory
        self._graph = KokoroGraph(model_source, device)

    @property
    def device(self) -> str:
        return self._graph.device

    def synthesise_speech(self, request: Request) -> Speech:
        voice = self._load_voice(request)
        latent = np.array(request.latent) if request.latent else self._compute_latent(request, voice)
        control_values = dict(zip(CONTROL_NAMES, latent.tolist(), strict=False))
        phrase_chunks = [
            _split_phonemes(phrase, request.language)
            for phrase in controls.split_at_pauses(request.text, control_values)
        ]
        phrases = [
            np.concatenate([self._synthesise_chunk(chunk, voice, latent, control_values) for chunk in chunks])
            for chunks in phrase_chunks
        ]
        samples = controls.apply_timbre_controls(controls.join_phrases(phrases), control_values)
        return Speech(Audio(samples, SAMPLE_RATE), latent.tolist())

    def embed_reference(self, request: Request) -> Samples:
        voice = self._load_voice(request)
        voice_prosody = np.pad(voice[_TYPICAL_PHONEME_COUNT, _PROSODY_SIZE:], (_CONTROL_COUNT, 0))
        return (self._get_reference_latent(request, voice) + voice_prosody).astype(np.float32)

    def compute_shift(self, change: Mapping[str, float], seed: int | None = None) -> Samples:
        shift = _build_latent({name: value * controls.GAINS.get(name, 1) for name, value in change.items()})
        if seed is not None:
            components = _compute_prosody_components()
            shift[_CONTROL_COUNT:] = np.random.default_rng(seed).normal(size=len(components)) @ components
        return shift.astype(np.float32)

    def close(self) -> None:
        pass

    def _load_voice(self, request: Request) -> Samples:
        name = request.voice or voices.DEFAULT_VOICES[request.language]
        return voices.load_voice(
            str(self._project_directory / name) if name.endswith(".bin") else name, self._model_source
        )

    def _compute_latent(self, request: Request, voice: Samples) -> np.ndarray:
        """The result is rounded to the stored precision, so that the stored latent reproduces the audio."""
        if request.shift is None:
            latent = self._sample_latent(request, voice)
        else:
            latent = self._get_reference_latent(request, voice) + request.shift
        latent[:_CONTROL_COUNT] = latent[:_CONTROL_COUNT].clip(controls.MIN_VALUES, controls.MAX_VALUES)
        return latent.round(5)

    def _get_reference_latent(self, request: Request, voice: Samples) -> np.ndarray:
        if (reference := request.reference) is None:
            return _build_latent({})
        return np.array(reference.latent) if reference.latent else self._estimate_latent(reference, request, voice)

    def _sample_latent(self, request: Request, voice: Samples) -> np.ndarray:
        # The text is part of the seed, so that seed 1 gives a different latent on each line.
        generator = np.random.default_rng([request.seed or 1, zlib.crc32(f"{request.emotion}{request.text}".encode())])
        delivery = Delivery(**request.settings)
        strength = max(0.0, 1 + _STRENGTH_STD * delivery.variation * generator.normal())
        noise = delivery.variation * _LATENT_STD * generator.normal(size=len(_LATENT_STD))
        latent = self._get_reference_latent(request, voice) + noise
        if request.reference and request.reference.is_anchor:
            return latent
        emotion_controls = {
            "pitch": delivery.pitch,
            "range": np.log(delivery.range),
            "pace": np.log(delivery.pace),
            "waver": delivery.tremor * controls.WAVER_PER_TREMOR_SEMITONE,
        }
        return latent + strength * _build_latent(emotion_controls)

    def _estimate_latent(self, reference: Reference, request: Request, voice: Samples) -> np.ndarray:
        """Kokoro cannot clone a voice, so return how the prosody of `reference` differs from the unmodified output."""
        reference_contour = compute_contour(load_audio(reference.path).model_samples)
        chunks = _split_phonemes(reference.text or request.text, request.language)
        predictions = [self._graph.predict_prosody(chunk, _select_style(voice, chunk), speed=1) for chunk in chunks]
        default_contours = [np.where(prosody.pitch_hz > MIN_VOICED_HZ, prosody.pitch_hz, 0) for prosody in predictions]
        reference_pitch = summarise_pitch(reference_contour.pitch_hz)
        default_pitch = summarise_pitch(np.concatenate(default_contours))
        offsets = {}
        if reference_pitch and default_pitch:
            offsets["pitch"] = reference_pitch.median_st - default_pitch.median_st
            offsets["range"] = np.log((reference_pitch.range_st + 1) / (default_pitch.range_st + 1))
            if reference.text:
                default_seconds = sum(map(_count_span_frames, default_contours)) / PITCH_FRAME_RATE
                reference_seconds = _count_span_frames(reference_contour.pitch_hz) * FRAME_SECONDS
                offsets["pace"] = np.log(default_seconds / reference_seconds)
        return _build_latent(offsets).clip(-_MAX_REFERENCE_OFFSET, _MAX_REFERENCE_OFFSET)

    def _synthesise_chunk(self, phonemes: str, voice: Samples, latent: np.ndarray, control_values: Controls) -> Samples:
        style = _select_style(voice, phonemes).copy()
        style[_PROSODY_SIZE:] += latent[_CONTROL_COUNT:]
        prosody = self._graph.predict_prosody(phonemes, style, controls.compute_speed(control_values))
        return self._graph.decode_waveform(prosody, controls.apply_pitch_controls(prosody.pitch_hz, control_values))


@cache
def _compute_prosody_components() -> np.ndarray:
    """Return scaled principal components of the bundled voices' prosody, without the first two: sex and language."""
    prosody = np.array([styles[3, _PROSODY_SIZE:] for styles in voices.load_bundled_voices().values()])
    _, singular_values, components = np.linalg.svd(prosody - prosody.mean(0), full_matrices=False)
    return 0.15 * singular_values[2:8, None] / np.sqrt(len(prosody)) * components[2:8]


def _split_phonemes(text: str, language: str) -> list[str]:
    return textwrap.wrap(phonemise_text(text, language), MAX_PHONEMES)


def _select_style(voice: Samples, phonemes: str) -> Samples:
    """A voice has one style vector for each phoneme count."""
    return voice[min(len(phonemes), len(voice)) - 1]


def _count_span_frames(pitch_hz: Samples) -> int:
    """Count the frames from the first voiced frame to the last."""
    return len(np.trim_zeros(pitch_hz))
