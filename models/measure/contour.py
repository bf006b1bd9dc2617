"""Pitch and level contours, and their summary statistics."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

from models.audio import MODEL_SAMPLE_RATE, Audio, Samples

HOP_LENGTH = 256
FRAME_SECONDS = HOP_LENGTH / MODEL_SAMPLE_RATE
SPEECH_RANGE_DB = 30  # Frames within this range of `Contour.loud_db` count as speech.
_NORMALISED_LEVEL_DB = -20.0
_RUMBLE_CUTOFF_HZ = 250
MIN_VOICED_FRAMES = 5
_MIN_MEASURED_SECONDS = 0.2
_PITCH_RANGE_HZ = 55, 1000
_PITCH_CHUNK_SAMPLES = 10 * MODEL_SAMPLE_RATE


@dataclass(frozen=True)
class Contour:
    """One value per frame: high-pass filtered level in dBFS, and pitch in Hz or 0 where unvoiced."""

    level_db: Samples
    pitch_hz: Samples

    @property
    def loud_db(self) -> float:
        """The level of the sixth-loudest frame, so that a single click does not determine it."""
        return float(np.sort(self.level_db)[-min(6, len(self.level_db))])

    @property
    def speech_mask(self) -> np.ndarray:
        """True for frames that are within `SPEECH_RANGE_DB` of `loud_db` and above the background."""
        background_threshold_db = min(float(np.percentile(self.level_db, 10)) + 6, self.loud_db - 15)
        return self.level_db > max(self.loud_db - SPEECH_RANGE_DB, background_threshold_db)

    @property
    def speech_span(self) -> slice:
        frames = np.flatnonzero(self.speech_mask)
        return slice(int(frames[0]), int(frames[-1]) + 1)

    @property
    def speech_seconds(self) -> tuple[float, float]:
        """The start and the end of speech."""
        span = self.speech_span
        return span.start * FRAME_SECONDS, span.stop * FRAME_SECONDS

    def to_bytes(self) -> bytes:
        return np.stack([self.level_db, self.pitch_hz]).astype("<f2").tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(*np.frombuffer(data, "<f2").astype(np.float32).reshape(2, -1))


@dataclass(frozen=True)
class PitchSummary:
    median_st: float  # Semitones above 100 Hz.
    range_st: float  # From the 10th to the 90th percentile.


def convert_to_semitones(hz: Samples) -> Samples:
    return 12 * np.log2(hz / 100)


def summarise_pitch(pitch_hz: Samples) -> PitchSummary | None:
    """Return None for whispers and noise, which have fewer than `MIN_VOICED_FRAMES` voiced frames."""
    voiced = pitch_hz[pitch_hz > 0]
    if len(voiced) < MIN_VOICED_FRAMES:
        return None
    low, median, high = np.percentile(convert_to_semitones(voiced), [10, 50, 90])
    return PitchSummary(float(median), float(high - low))


def normalise_level(samples: Samples, contour: Contour) -> Samples:
    """Remove the mean and normalise the level, so that a louder recording does not score as more expressive."""
    return (samples - samples.mean()) * np.float32(10 ** ((_NORMALISED_LEVEL_DB - contour.loud_db) / 20))


def remove_rumble(samples: Samples) -> Samples:
    """High-pass filter `samples`: barely audible traffic or ventilation can have the power of a quiet voice."""
    from scipy import signal

    return signal.sosfilt(
        signal.butter(4, _RUMBLE_CUTOFF_HZ, "highpass", fs=MODEL_SAMPLE_RATE, output="sos"), samples
    ).astype(np.float32)


def compute_levels(samples: Samples) -> Samples:
    import librosa

    rms = librosa.feature.rms(y=remove_rumble(samples), frame_length=2 * HOP_LENGTH, hop_length=HOP_LENGTH)[
        0, : len(samples) // HOP_LENGTH
    ]
    return librosa.amplitude_to_db(rms, amin=1e-6, top_db=None)


def pad_for_measurement(audio: Audio) -> Samples:
    """Return the samples at `MODEL_SAMPLE_RATE`, padded to at least `_MIN_MEASURED_SECONDS`."""
    return np.pad(audio.model_samples, (0, max(0, int((_MIN_MEASURED_SECONDS - audio.seconds) * MODEL_SAMPLE_RATE))))


def find_speech_span(audio: Audio) -> tuple[float, float]:
    """Return the same start and end of speech, in seconds, as a full measurement, without loading a model."""
    return compute_level_contour(pad_for_measurement(audio))[1].speech_seconds


def compute_level_contour(samples: Samples) -> tuple[Samples, Contour]:
    """Return the samples with zero mean, and their contour without pitch."""
    samples = np.pad(samples - samples.mean(), (0, max(0, 2 * HOP_LENGTH - len(samples))))
    level_db = compute_levels(samples)
    return samples, Contour(level_db, np.zeros_like(level_db))


def compute_contour(samples: Samples) -> Contour:
    """`samples` must be at `MODEL_SAMPLE_RATE`."""
    samples, level_contour = compute_level_contour(samples)
    pitch_hz, confidence = _track_pitch(normalise_level(samples, level_contour))
    voiced = (confidence >= 0.5) & level_contour.speech_mask
    return Contour(level_contour.level_db, np.where(voiced, pitch_hz, 0).astype(np.float32))


def _track_pitch(samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Return each frame's pitch and confidence. Chunked, as ONNX Runtime retains 11 MB per second of input."""
    if len(samples) <= _PITCH_CHUNK_SAMPLES:
        parts = [_load_pitch_tracker().detect(samples, MODEL_SAMPLE_RATE, *_PITCH_RANGE_HZ)]
    else:
        stream = _load_pitch_tracker().stream(*_PITCH_RANGE_HZ)
        starts = range(0, len(samples), _PITCH_CHUNK_SAMPLES)
        parts = [stream.push(samples[start : start + _PITCH_CHUNK_SAMPLES], MODEL_SAMPLE_RATE) for start in starts]
        parts.append(stream.flush())
    return np.concatenate([part.pitch_hz for part in parts]), np.concatenate([part.confidence for part in parts])


@cache
def _load_pitch_tracker() -> Any:
    import torch
    from swift_f0 import SwiftF0

    return SwiftF0(threads=torch.get_num_threads(), spin=False)  # A spinning pool would take a core from Whisper.
