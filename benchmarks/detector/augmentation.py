"""Changes that are no fault, so that the detector accepts voices, microphones and styles that its corpora lack."""

import librosa
import numpy as np
import soxr
from numpy.random import Generator

from benchmarks import damage
from benchmarks.detector import degradations
from models.audio import MODEL_SAMPLE_RATE

_TRANSPARENT_CODECS = (("libopus", 16_000, 32_000, "ogg"), ("libmp3lame", 24_000, 48_000, "mp3"))


def augment_clip(clip: np.ndarray, random: Generator, retains_timing: bool = False) -> np.ndarray:
    for probability, transform in (*(() if retains_timing else _TIMING_AUGMENTATIONS), *_AUGMENTATIONS):
        if random.random() < probability:
            clip = transform(clip, random)
    return clip


def _change_speaker_size(clip: np.ndarray, random: Generator) -> np.ndarray:
    return soxr.resample(clip, MODEL_SAMPLE_RATE * random.uniform(0.88, 1.16), MODEL_SAMPLE_RATE)


def _change_prosody(clip: np.ndarray, random: Generator) -> np.ndarray:
    return damage.modify_prosody(clip, random.uniform(-3, 7), random.uniform(0.5, 1.6), random.uniform(0.8, 1.15))


def _add_tremor(clip: np.ndarray, random: Generator) -> np.ndarray:
    wave = np.sin(2 * np.pi * random.uniform(4, 8) * np.arange(len(clip)) / MODEL_SAMPLE_RATE)
    return degradations.warp_time(clip, random.uniform(0.01, 0.05) * wave) * (1 + random.uniform(0, 0.25) * wave)


def _convert_to_whisper(clip: np.ndarray, random: Generator) -> np.ndarray:
    def transform(spectrogram: np.ndarray) -> np.ndarray:
        noise = random.standard_normal((*spectrogram.shape, 2)) @ [1, 1j]
        return degradations.compute_envelope(spectrogram) * noise

    whisper = degradations.transform_spectrogram(clip, transform)
    return degradations.apply_filter(whisper, random.uniform(400, 900), "highpass", 2)


def _remove_background(clip: np.ndarray, random: Generator) -> np.ndarray:
    return damage.simulate_recording_chain(clip, int(random.integers(2**31)))


def _change_microphone(clip: np.ndarray, random: Generator) -> np.ndarray:
    return degradations.apply_equaliser(clip, random.uniform(1, 5), int(random.integers(3, 10)), random)


def _add_small_room(clip: np.ndarray, random: Generator) -> np.ndarray:
    reverberant = damage.add_reverberation(clip, random.uniform(0.1, 0.35), random)[: len(clip)]
    return degradations.mix_at_snr(clip, reverberant, random.uniform(6, 20))


def _add_faint_noise(clip: np.ndarray, random: Generator) -> np.ndarray:
    return damage.add_noise(clip, random.uniform(27, 55), random)


def _compress_dynamics(clip: np.ndarray, random: Generator) -> np.ndarray:
    level = librosa.feature.rms(y=clip, frame_length=1_024, hop_length=64)[0]
    gain = np.maximum(level, 0.1 * level.max()) ** -random.uniform(0.2, 0.6)
    return clip * np.interp(np.arange(len(clip)) / 64, np.arange(len(gain)), gain)


def _trim_silence(clip: np.ndarray, random: Generator) -> np.ndarray:
    trimmed = librosa.effects.trim(clip, top_db=random.uniform(35, 50), frame_length=512, hop_length=128)[0]
    return np.pad(trimmed, random.choice([0, 3_000], 2))


def _reduce_bandwidth(clip: np.ndarray, random: Generator) -> np.ndarray:
    return degradations.apply_filter(clip, random.uniform(5_300, 7_600), "lowpass", 12)


def _apply_transparent_codec(clip: np.ndarray, random: Generator) -> np.ndarray:
    return degradations.transcode_clip(clip, *degradations.choose_item(_TRANSPARENT_CODECS, random))


# Each has its probability.
_TIMING_AUGMENTATIONS = ((0.6, _change_speaker_size), (0.05, _change_prosody), (0.2, _trim_silence))
_AUGMENTATIONS = (
    (0.05, _add_tremor),
    (0.015, _convert_to_whisper),
    (0.25, _remove_background),
    (0.5, _change_microphone),
    (0.12, _add_small_room),
    (0.25, _add_faint_noise),
    (0.12, _compress_dynamics),
    (0.08, _reduce_bandwidth),
    (0.1, _apply_transparent_codec),
)
