"""A clip with its syllables, and the signal operations that the fault simulators share. Indices count samples."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import parselmouth
from numpy.random import Generator
from parselmouth.praat import call
from scipy import signal

from benchmarks.praat import analyse_frames, find_speech_span
from models.audio import Audio


class Syllable(NamedTuple):
    start: int
    peak: int
    stop: int


class Clip(Audio):
    def count_samples(self, seconds: float) -> int:
        return round(seconds * self.rate)

    @cached_property
    def speech(self) -> slice:
        return slice(*map(self.count_samples, find_speech_span(self.model_samples)))

    @cached_property
    def speech_rms(self) -> float:
        return float(self.samples[self.speech].std())

    @cached_property
    def syllables(self) -> list[Syllable]:
        """One for each voiced peak of the level, bounded by the minima between the peaks."""
        times, pitch, level = analyse_frames(self.model_samples)
        peaks = signal.find_peaks(np.pad(level, 1), level.max() - 18, distance=10, prominence=3)[0] - 1
        indices = (times * self.rate).astype(int)
        peaks = [peak for peak in peaks if pitch[peak] and self.speech.start <= indices[peak] <= self.speech.stop]
        peaks = peaks or [level.argmax()]
        minima = [indices[first + level[first:second].argmin()] for first, second in pairwise(peaks)]
        bounds = pairwise([self.speech.start, *minima, self.speech.stop])
        return [Syllable(start, indices[peak], stop) for peak, (start, stop) in zip(peaks, bounds, strict=True)]

    def draw_stretch(self, min_seconds: float, max_seconds: float, random: Generator) -> slice:
        """Return a stretch of the speech around a syllable's peak."""
        length = min(self.count_samples(random.uniform(min_seconds, max_seconds)), self.speech.stop - self.speech.start)
        peak = self.syllables[random.integers(len(self.syllables))].peak
        start = int(np.clip(peak - length // 2, self.speech.start, self.speech.stop - length))
        return slice(start, start + length)

    def generate_room_tone(self, length: int, random: Generator) -> np.ndarray:
        """Return noise with the spectrum and level of the quietest 50 ms."""
        parts = np.array_split(self.samples, len(self.samples) // self.count_samples(0.05))
        return generate_shaped_noise(min(parts, key=np.std), length, random)

    def apply_fades(self, samples: np.ndarray, seconds: float) -> np.ndarray:
        return samples * signal.windows.tukey(len(samples), min(1, 2 * self.count_samples(seconds) / len(samples)))

    def replace_stretch(self, stretch: slice, replacement: np.ndarray, fade_seconds: float = 0.01) -> "FaultySamples":
        """Cross-fades, so that no click reveals the fault."""
        samples = self.samples.copy()
        samples[stretch] += self.apply_fades(replacement - samples[stretch], fade_seconds)
        return FaultySamples(samples, stretch)

    def mix_signal(self, added_signal: np.ndarray, level_db: float) -> "FaultySamples":
        """`level_db` is relative to the speech."""
        gain = self.speech_rms / added_signal.std() * 10 ** (level_db / 20)
        return FaultySamples(self.samples + gain * added_signal)

    def resynthesise(self, semitones: float, duration_factor: float) -> np.ndarray:
        """Change the pitch and the duration by Praat's overlap-add."""
        manipulation = call(parselmouth.Sound(self.samples, self.rate), "To Manipulation", 0.01, 60, 600)
        pitch_tier = call(manipulation, "Extract pitch tier")
        call(pitch_tier, "Shift frequencies", 0, self.seconds, semitones, "semitones")
        call([pitch_tier, manipulation], "Replace pitch tier")
        if duration_factor != 1:
            duration_tier = call("Create DurationTier", "duration", 0, self.seconds)
            call(duration_tier, "Add point", 0, duration_factor)
            call([duration_tier, manipulation], "Replace duration tier")
        return call(manipulation, "Get resynthesis (overlap-add)").values[0]


class FaultySamples(NamedTuple):
    samples: np.ndarray
    span: slice | None = None  # None if the fault lasts throughout.


@dataclass(frozen=True)
class Donors:
    """Other clips that a fault may take speech from, at the sample rate of the faulty clip."""

    same_speaker: Clip
    other_speaker: Clip


Simulator = Callable[[Clip, Donors, Generator], FaultySamples]


def generate_shaped_noise(model: np.ndarray, length: int, random: Generator) -> np.ndarray:
    """Return noise with the spectral envelope and the level of `model`."""
    frequencies, power = signal.welch(model, nperseg=128)
    spectrum = np.fft.rfft(random.standard_normal(length))
    noise = np.fft.irfft(spectrum * np.interp(np.fft.rfftfreq(length), frequencies, np.sqrt(power)), length)
    return noise * model.std() / (noise.std() + 1e-12)
