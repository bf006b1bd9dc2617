"""The speakers that may be fitted on, and their clips in every condition that the fitted models must know."""

import pickle
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from benchmarks import damage
from benchmarks.common import Recording, load_recordings
from models.audio import MODEL_SAMPLE_RATE, Samples
from models.measure import contour
from models.measure.encoder_features import EncoderFeatureExtractor, EncoderFeatures
from models.measure.speaker_embedding import GE2E

T = TypeVar("T")
_MAX_SECONDS = 8


@dataclass(frozen=True)
class Example:
    row: dict[str, str]
    chain_index: int  # 0 as recorded; 1 through `damage.simulate_recording_chain`.
    fault: str  # Empty for none.
    features: EncoderFeatures


def split_speakers(speech: Path, corpus: str) -> tuple[list[Recording], list[Recording]]:
    """Return the training recordings and the test recordings. Every third speaker is held out for testing."""
    recordings = load_recordings(speech, corpus)
    test_speakers = sorted({recording.row["speaker"] for recording in recordings})[2::3]
    training_recordings = [recording for recording in recordings if recording.row["speaker"] not in test_speakers]
    return training_recordings, [recording for recording in recordings if recording.row["speaker"] in test_speakers]


@dataclass(frozen=True)
class ProsodyVariant:
    """A neutral clip with modified prosody."""

    row: dict[str, str]
    chain_index: int
    strength: float  # At 1, about 5 semitones up and half as wide again; at 0, resynthesised only.
    features: EncoderFeatures


def load_training_examples(speech: Path, cache_directory: Path) -> tuple[list[Example], list[ProsodyVariant]]:
    recordings = split_speakers(speech, "cremad")[0] + split_speakers(speech, "librispeech")[0]
    neutral = [recording for recording in recordings if recording.row["emotion"] == "neutral"]
    examples = _load_or_build(_build_examples, recordings, cache_directory / "fault_examples.pickle")
    return examples, _load_or_build(_build_prosody_variants, neutral, cache_directory / "prosody_variants.pickle")


def _load_or_build(
    build_examples: Callable[[Recording], Sequence[T]], recordings: Sequence[Recording], cache_path: Path
) -> list[T]:
    if not cache_path.exists():
        with ProcessPoolExecutor(
            mp_context=get_context("spawn"), initializer=torch.set_num_threads, initargs=(1,)
        ) as pool:
            examples = [example for group in pool.map(build_examples, recordings, chunksize=8) for example in group]
        cache_path.parent.mkdir(parents=True, exist_ok=True)
        cache_path.write_bytes(pickle.dumps(examples))
    return pickle.loads(cache_path.read_bytes())


def _apply_recording_chains(recording: Recording) -> tuple[list[Samples], np.random.Generator]:
    clip = recording.load_samples()[: _MAX_SECONDS * MODEL_SAMPLE_RATE]
    chain_clips = [
        clip,
        damage.to_clip(damage.simulate_recording_chain(clip, zlib.crc32(recording.row["speaker"].encode()))),
    ]
    return chain_clips, np.random.default_rng(zlib.crc32(recording.path.name.encode()))


def _build_prosody_variants(recording: Recording) -> Sequence[ProsodyVariant]:
    (chain_clips, random), variants = _apply_recording_chains(recording), []
    for strength in (0, *random.uniform(0.4, 1.4, 2)):
        chain_index, (pitch_shift, range_exponent) = int(random.integers(2)), strength * random.uniform(0.5, 1.5, 2)
        is_subdued = random.random() < 0.3
        changes = (
            (-2.5 * pitch_shift, 0.45**range_exponent, 0.82**strength)
            if is_subdued
            else (5 * pitch_shift, 1.5**range_exponent, 1.08**strength)
        )
        samples = damage.to_clip(damage.modify_prosody(chain_clips[chain_index], *changes))
        variants.append(
            ProsodyVariant(recording.row, chain_index, strength * (0.7 if is_subdued else 1), extract_features(samples))
        )
    return variants


def _build_examples(recording: Recording) -> Sequence[Example]:
    chain_clips, random = _apply_recording_chains(recording)
    versions = [(chain_index, "", samples) for chain_index, samples in enumerate(chain_clips)]
    # Read speech is scarce here and the only varied text, so it is damaged more often.
    for chain_index in random.integers(2, size=1 if "intensity" in recording.row else 3):
        versions += [
            (int(chain_index), fault, samples)
            for fault, samples in _generate_damaged_clips(chain_clips[chain_index], random)
        ]
    return [
        Example(recording.row, chain_index, fault, extract_features(samples))
        for chain_index, fault, samples in versions
    ]


def _generate_damaged_clips(clip: Samples, random: np.random.Generator) -> Iterator[tuple[str, Samples]]:
    match random.integers(3):
        case 0:
            add_interference = damage.add_babble if random.random() < 0.2 else damage.add_noise
            yield "noisy", damage.to_clip(add_interference(clip, random.uniform(5, 22), random))
        case 1:
            yield "room", damage.to_clip(damage.add_reverberation(clip, random.uniform(0.35, 1.0), random))
        case _:
            mix = tuple(3 * random.dirichlet([2, 2, 2]))
            yield "rough", damage.to_clip(damage.add_roughness(clip, random.uniform(0.5, 1.7), random, mix))


def extract_features(samples: Samples) -> EncoderFeatures:
    features = _load_extractor().extract_features(samples, contour.compute_contour(samples))
    return replace(features, phone_frames=None, frames=None)  # Too large to cache.


@cache
def _load_extractor() -> EncoderFeatureExtractor:
    return EncoderFeatureExtractor("base", GE2E("cpu"), "cpu")
