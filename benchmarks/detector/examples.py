"""Draws training examples: a clip with random faults, and the label of each of its samples."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import librosa
import numpy as np
from numpy.random import Generator
from scipy import ndimage

from benchmarks.common import Recording
from benchmarks.detector import degradations
from benchmarks.detector.augmentation import augment_clip
from benchmarks.detector.degradations import choose_item, draw_log_uniform
from models.audio import MODEL_SAMPLE_RATE
from models.measure.fault_detector import DETECTED_FAULTS

_MAX_SECONDS = 4.0
_BLOCK_LENGTH = 160


@dataclass
class LabelledClip:
    samples: np.ndarray
    labels: np.ndarray  # Samples × `DETECTED_FAULTS`.
    kinds: list[str] = field(default_factory=list)

    def add_label(self, kind: str, span: slice, *faults: str) -> None:
        self.kinds.append(kind)
        for fault in faults:
            self.labels[span, DETECTED_FAULTS.index(fault)] = True

    def insert_samples(self, position: int, samples: np.ndarray) -> slice:
        self.samples = np.insert(self.samples, position, samples)
        self.labels = np.insert(self.labels, [position] * len(samples), False, axis=0)
        return slice(position, position + len(samples))


def draw_clean_example(recording: Recording, random: Generator) -> LabelledClip:
    samples = augment_clip(_crop_clip(recording.load_samples().astype(float), random), random)
    return LabelledClip(samples, np.zeros((len(samples), len(DETECTED_FAULTS)), bool))


def draw_model_fault_example(recording: Recording, random: Generator) -> LabelledClip:
    clip = draw_clean_example(recording, random)
    clip.add_label(recording.row["fault"], slice(None), "artefact", "garble")
    return clip


def draw_degraded_example(recording: Recording, others: Sequence[Recording], random: Generator) -> LabelledClip:
    """`others` are recordings of the same corpus."""
    clip, choice = draw_clean_example(recording, random), random.random()
    if choice < 0.09:
        same_voice = [other for other in others if other.row["speaker"] == recording.row["speaker"]]
        return _draw_leak_example(recording, choose_item(same_voice, random), random)
    if choice < 0.19:
        music = degradations.generate_music(len(clip.samples), random)
        clip.samples = degradations.mix_at_snr(clip.samples, music, random.uniform(6, 23))
        clip.add_label("music", slice(None), "artefact", "music")
    elif choice < 0.26:
        _add_dropouts(clip, random)
    elif choice < 0.3:
        _add_stutter(clip, random)
    elif choice < 0.36:
        _degrade_span(clip, slice(None), degradations.attenuate_high_band, random)
    elif choice < 0.39:
        _replace_segment(clip, choose_item(others, random).load_samples(), random)
    else:
        is_local = random.random() < 0.6
        span = _draw_speech_span(clip.samples, draw_log_uniform(0.15, 1, random), random) if is_local else slice(None)
        for _ in range(random.choice([1, 1, 1, 2])):
            degradation = choose_item(degradations.DEGRADATIONS, random)
            _degrade_span(clip, span, degradation, random)
    return clip


def _crop_clip(samples: np.ndarray, random: Generator) -> np.ndarray:
    """Cut a long clip at quiet points. Half of the excerpts retain the start."""
    block_count = int(_MAX_SECONDS * MODEL_SAMPLE_RATE / _BLOCK_LENGTH)
    if len(level := _compute_block_levels(samples)) <= block_count:
        return samples
    level, start = ndimage.uniform_filter1d(level, 7), 0
    if random.random() < 0.5:
        start = int(random.integers(len(level) - block_count + 1))
        start += int(level[start : start + 100].argmin())
    stop = start + block_count // 2
    stop += int(level[stop : start + block_count].argmin())
    return samples[start * _BLOCK_LENGTH : stop * _BLOCK_LENGTH]


def _compute_block_levels(samples: np.ndarray) -> np.ndarray:
    filtered = degradations.apply_filter(samples, 250, "highpass", 2)
    return librosa.feature.rms(y=filtered, frame_length=2 * _BLOCK_LENGTH, hop_length=_BLOCK_LENGTH)[0]


def _list_loud_positions(samples: np.ndarray, range_db: float) -> np.ndarray:
    level = _compute_block_levels(samples)
    return np.flatnonzero(level > level.max() * 10 ** (-range_db / 20)) * _BLOCK_LENGTH


def _draw_speech_span(samples: np.ndarray, seconds: float, random: Generator) -> slice:
    centre, half_length = random.choice(_list_loud_positions(samples, 12)), int(seconds * MODEL_SAMPLE_RATE / 2)
    return slice(max(0, centre - half_length), min(len(samples), centre + half_length))


def _crossfade_span(clip: LabelledClip, span: slice, replacement: np.ndarray, random: Generator) -> None:
    weights = np.zeros(len(clip.samples))
    weights[span] = 1
    weights = ndimage.uniform_filter1d(weights, random.choice([1, 32, 80, 320]))
    clip.samples = clip.samples * (1 - weights) + replacement * weights


def _degrade_span(clip: LabelledClip, span: slice, degradation: degradations.Transform, random: Generator) -> None:
    high_band_db = _measure_high_band(clip.samples[span])
    degraded = degradation(clip.samples, random)
    gain = clip.samples[span].std() / (degraded[span].std() + 1e-9) * random.uniform(0.8, 1.25)
    _crossfade_span(clip, span, gain * (degraded - degraded.mean()), random)
    clip.add_label(degradation.__name__.strip("_") + (" local" if span.stop else ""), span, "artefact")
    if degradation is degradations.attenuate_high_band or _measure_high_band(clip.samples[span]) < high_band_db - 15:
        clip.labels[span, DETECTED_FAULTS.index("muffling")] = True


def _measure_high_band(samples: np.ndarray) -> float:
    return float(20 * np.log10(degradations.apply_filter(samples, 4_500, "highpass", 10).std() + 1e-9))


def _add_dropouts(clip: LabelledClip, random: Generator) -> None:
    remainder = clip.samples * random.choice([0, 0, 0.01, 0.04])
    remainder += random.choice([0, 1]) * random.standard_normal(len(remainder)) * clip.samples.std() * 0.005
    for span in [
        _draw_speech_span(clip.samples, random.uniform(0.025, 0.13), random) for _ in range(random.integers(1, 4))
    ]:
        _crossfade_span(clip, span, remainder, random)
        clip.add_label("dropout", span, "artefact", "dropout")


def _add_stutter(clip: LabelledClip, random: Generator) -> None:
    span = _draw_speech_span(clip.samples, random.uniform(0.06, 0.22), random)
    copies = np.tile(clip.samples[span], random.integers(1, 4))
    clip.add_label("stutter", clip.insert_samples(span.stop, copies), "artefact")


def _replace_segment(clip: LabelledClip, other_samples: np.ndarray, random: Generator) -> None:
    span = _draw_speech_span(clip.samples, random.uniform(0.15, 0.6), random)
    offset = random.choice(_list_loud_positions(other_samples, 8)) - (span.start + span.stop) // 2
    replacement = np.resize(np.roll(other_samples, -offset), len(clip.samples))
    _crossfade_span(clip, span, replacement * clip.samples[span].std() / (replacement[span].std() + 1e-9), random)
    clip.add_label("foreign segment", span, "artefact")


def _draw_leak_example(recording: Recording, reference: Recording, random: Generator) -> LabelledClip:
    """A fragment of `reference`, usually its end, precedes the line."""
    samples, reference_samples = recording.load_samples().astype(float), reference.load_samples()
    onset = max(0, _list_loud_positions(samples, 28)[0] - int(random.uniform(0.02, 0.4) * MODEL_SAMPLE_RATE))
    positions = _list_loud_positions(reference_samples, random.uniform(12, 22))
    stop = positions[-1] if random.random() < 0.7 else random.choice(positions[len(positions) // 4 :])
    start = max(0, stop - int(random.uniform(0.15, 0.6) * MODEL_SAMPLE_RATE))
    fragment = reference_samples[start : stop + random.choice([0, 1_000])] * samples.std() / reference_samples.std()
    fragment *= ndimage.uniform_filter1d(np.ones(len(fragment)), random.choice([1, 160, 480]), mode="constant") ** 4
    lead_length = random.choice([0, 0, 800, 3_000])
    parts = [np.zeros(lead_length), fragment, np.zeros(random.choice([0, 0, 800, 2_400])), samples[onset:]]
    joined = np.concatenate(parts)[: int(_MAX_SECONDS * MODEL_SAMPLE_RATE)]
    augmented = augment_clip(joined, random, retains_timing=True)
    clip = LabelledClip(augmented, np.zeros((len(augmented), len(DETECTED_FAULTS)), bool))
    clip.add_label("leak", slice(lead_length, lead_length + len(fragment)), "leak")
    return clip
