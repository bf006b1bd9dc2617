"""Modified copies of a training recording: other speakers made by resampling, excerpts, and damage."""

import zlib
from collections.abc import Iterator

import numpy as np
from scipy import signal

from benchmarks import damage
from benchmarks.common import Recording
from models.audio import MODEL_SAMPLE_RATE, Samples

MAX_SAMPLE_COUNT = 8 * MODEL_SAMPLE_RATE
# Resampling by these percentages moves pitch and formants together, as in a speaker of another size.
_RESAMPLING_PERCENTAGES = (88, 113)
_ACTED_RESAMPLING_PROBABILITY, _ACTED_DAMAGE_PROBABILITY = 0.2, 0.2
_EXCERPT_SECONDS = (0.9, 2.5)


def generate_variants(recording: Recording) -> Iterator[tuple[str, Samples]]:
    """Yield the name and the samples of each variant. The same recording always gives the same variants."""
    clip = recording.load_samples()[:MAX_SAMPLE_COUNT]
    random = np.random.default_rng(zlib.crc32(recording.path.name.encode()))
    is_acted = "heard_as" in recording.row  # Acted clips are plentiful.
    for percentage in _RESAMPLING_PERCENTAGES:
        if random.random() < (_ACTED_RESAMPLING_PROBABILITY if is_acted else 0.5):
            seed = zlib.crc32(f"{recording.row['speaker']} {percentage}".encode())
            resampled = signal.resample_poly(clip[: MAX_SAMPLE_COUNT // 2], percentage, 100)
            yield f"resampled{percentage}", damage.to_clip(damage.simulate_recording_chain(resampled, seed))
    if random.random() < (_ACTED_DAMAGE_PROBABILITY if is_acted else 0.4):
        yield "damaged", damage.to_clip(_add_damage(clip, random))
    if not is_acted:
        for index in range(len(clip) // (3 * MODEL_SAMPLE_RATE)):
            length = int(random.uniform(*_EXCERPT_SECONDS) * MODEL_SAMPLE_RATE)
            start = random.integers(len(clip) - length)
            yield f"excerpt{index}", clip[start : start + length]


def _add_damage(clip: Samples, random: np.random.Generator) -> np.ndarray:
    match random.integers(7):
        case 0:
            return damage.add_noise(clip, random.uniform(12, 30), random)
        case 1:
            return damage.add_babble(clip, random.uniform(12, 25), random)
        case 2:
            return damage.add_reverberation(clip, random.uniform(0.2, 0.8), random)
        case 3:
            return damage.add_roughness(clip, random.uniform(0.4, 1.3), random)
        case 4:
            return damage.apply_clipping(clip, random.uniform(4, 14), random)
        case 5:
            low_pass = signal.butter(6, random.uniform(2500, 5500), fs=MODEL_SAMPLE_RATE, output="sos")
            return signal.sosfilt(low_pass, clip)
        case _:
            phase = 2 * np.pi * np.exp(random.uniform(np.log(50), np.log(3000))) / MODEL_SAMPLE_RATE
            return clip + np.sin(phase * np.arange(len(clip))) * clip.std() * 10 ** (random.uniform(-25, -12) / 20)
