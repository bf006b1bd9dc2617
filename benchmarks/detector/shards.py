"""Extracts the detector's inputs for seeded examples, and caches them in shards."""

import pickle
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from benchmarks import damage
from benchmarks.common import Recording
from benchmarks.detector import examples, sources
from benchmarks.detector.degradations import choose_item
from models.measure.contour import compute_level_contour
from models.measure.encoder_features import EncoderFeatureExtractor
from models.measure.fault_detector import FRAME_LENGTH
from models.measure.speaker_embedding import GE2E

_EXAMPLES_PER_SHARD = 250
_CLEAN_FRACTION, _MODEL_FAULT_FRACTION = 0.34, 0.08
# The inputs are layer-normalised, so 8 bits of this step hold all but their largest outliers.
QUANTISATION_STEP = 1 / 12


class Example(NamedTuple):
    layers: np.ndarray  # In multiples of `QUANTISATION_STEP`.
    speech: np.ndarray
    labels: np.ndarray  # Frames × `DETECTED_FAULTS`.
    kinds: Sequence[str]  # Empty if it is clean.
    source: str
    recording: Recording


def build_shard(speech_directory: Path, cache_directory: Path, shard_index: int) -> Path:
    path = cache_directory / "shards" / f"{shard_index:03}.pickle"
    if not path.exists():
        groups = sources.list_clean_sources(speech_directory, cache_directory)
        model_faults = sources.list_model_faults(cache_directory)
        shard = [
            _draw_example(groups, model_faults, np.random.default_rng([shard_index, index]))
            for index in range(_EXAMPLES_PER_SHARD)
        ]
        path.parent.mkdir(exist_ok=True)
        path.with_suffix(".partial").write_bytes(pickle.dumps(shard))
        path.with_suffix(".partial").replace(path)
    return path


def _draw_example(
    groups: Sequence[sources.SourceGroup], model_faults: Sequence[Recording], random: np.random.Generator
) -> Example:
    source, _, recordings = groups[random.choice(len(groups), p=[group.probability for group in groups])]
    recording, choice = choose_item(recordings, random), random.random()
    if choice < _MODEL_FAULT_FRACTION:
        source, recording = "model faults", choose_item(model_faults, random)
        clip = examples.draw_model_fault_example(recording, random)
    elif choice < _MODEL_FAULT_FRACTION + _CLEAN_FRACTION:
        clip = examples.draw_clean_example(recording, random)
    else:
        clip = examples.draw_degraded_example(recording, recordings, random)
    samples = damage.to_clip(clip.samples)
    frames = _load_extractor().extract_frames(samples, compute_level_contour(samples)[1])
    positions = frames.start_sample + FRAME_LENGTH * np.arange(frames.layers.shape[1])
    labels = maximum_filter1d(clip.labels, FRAME_LENGTH, axis=0)[positions.clip(max=len(samples) - 1)]
    layers = (frames.layers / QUANTISATION_STEP).round().clip(-127, 127).astype(np.int8)
    return Example(layers, frames.speech.astype(np.float16), labels, clip.kinds, source, recording)


@cache
def _load_extractor() -> EncoderFeatureExtractor:
    return EncoderFeatureExtractor("base", GE2E("cpu"), "cpu")
