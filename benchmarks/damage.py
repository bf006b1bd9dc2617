"""Adds simulated damage to real clips. A function takes 16 kHz audio, a strength and a seeded generator."""

import librosa
import numpy as np
import parselmouth
from numpy.random import Generator
from parselmouth.praat import call
from scipy import signal

from benchmarks.praat import analyse_frames, find_speech_span
from models.audio import MODEL_SAMPLE_RATE, Samples
from models.measure.signal_checks import find_runs


def add_noise(clip: Samples, snr_db: float, random: Generator) -> np.ndarray:
    """From white to pink."""
    added_signal = _generate_coloured_noise(len(clip), random.uniform(0, 1), random)
    return clip + added_signal * clip.std() * 10 ** (-snr_db / 20)


def add_babble(clip: Samples, snr_db: float, random: Generator) -> np.ndarray:
    added_signal = np.sum([np.roll(clip[::-1], random.integers(len(clip))) for _ in range(6)], axis=0)
    return clip + added_signal / added_signal.std() * clip.std() * 10 ** (-snr_db / 20)


def add_reverberation(clip: Samples, rt60: float, random: Generator) -> np.ndarray:
    """The reverberation has from half to four times the energy of the direct sound."""
    time = np.arange(int(rt60 * MODEL_SAMPLE_RATE)) / MODEL_SAMPLE_RATE
    response = _generate_coloured_noise(len(time), random.uniform(0, 0.6), random) * 10 ** (-3 * time / rt60)
    response *= 10 ** (random.uniform(-3, 6) / 20) / np.linalg.norm(response)
    response[0] = 1
    return signal.fftconvolve(clip, response)[: len(clip) + len(time) // 2]


def add_roughness(clip: Samples, strength: float, random: Generator, mix: tuple[float, ...] = (1, 1, 1)) -> np.ndarray:
    """At strength 1: 3% jitter, 20% shimmer and a subharmonic at 35%. `mix` weighs the three."""
    times, pitch, _ = analyse_frames(clip)
    seconds = np.arange(len(clip)) / MODEL_SAMPLE_RATE
    voiced = np.interp(seconds, times, pitch > 0)
    cycles = np.cumsum(np.interp(seconds, times, np.where(pitch > 0, pitch, 150))) / MODEL_SAMPLE_RATE
    jitter, shimmer = random.standard_normal((2, int(cycles[-1]) + 2))
    drift = np.cumsum(0.03 * strength * mix[0] * jitter[cycles.astype(int)] * voiced)
    drift -= signal.fftconvolve(drift, np.full(1601, 1 / 1601), "same")  # So that the clip keeps its timing.
    warped = np.interp(
        4 * (np.arange(len(clip)) + drift * voiced), np.arange(4 * len(clip)), signal.resample_poly(clip, 4, 1)
    )
    modulation = 0.2 * mix[1] * np.interp(cycles, np.arange(len(shimmer)), shimmer) + 0.35 * mix[2] * np.sin(
        np.pi * cycles
    )
    return warped * (1 + strength * modulation * voiced)


def apply_clipping(clip: Samples, drive_db: float, random: Generator) -> np.ndarray:
    return np.clip(clip / np.abs(clip).max() * 10 ** (drive_db / 20), -1, 1) * random.uniform(0.3, 1)


def stretch_last_vowel(clip: Samples, seconds: float, random: Generator) -> np.ndarray:
    """Lengthens the middle half of the last vowel, by Praat's overlap-add."""
    start, end = _find_last_vowel(clip)
    start, end = start + (end - start) / 4, end - (end - start) / 4
    sound = parselmouth.Sound(np.pad(clip, (0, 2 * MODEL_SAMPLE_RATE)), MODEL_SAMPLE_RATE)
    manipulation = call(sound, "To Manipulation", 0.01, 60, 600)
    tier = call("Create DurationTier", "stretch", 0, sound.duration)
    factor = 1 + seconds / (end - start)
    for time, value in ((start - 0.001, 1), (start, factor), (end, factor), (end + 0.001, 1)):
        call(tier, "Add point", time, value)
    call([tier, manipulation], "Replace duration tier")
    return call(manipulation, "Get resynthesis (overlap-add)").values[0, : len(clip) + int(seconds * MODEL_SAMPLE_RATE)]


def cut_ending(clip: Samples, lost_fraction: float, random: Generator) -> np.ndarray:
    """Stops inside the last vowel; half the time, silence follows."""
    start, end = _find_last_vowel(clip)
    return np.pad(clip[: int((end - lost_fraction * (end - start)) * MODEL_SAMPLE_RATE)], (0, random.choice([0, 4000])))


def append_trailing_sound(clip: Samples, seconds: float, random: Generator) -> np.ndarray:
    """After a pause: a fragment of the voice, a beep or a burst of noise, some 6 dB under the speech."""
    length = int(seconds * MODEL_SAMPLE_RATE)
    loudest = int(np.argmax(signal.fftconvolve(clip**2, np.ones(length), "valid")))
    fragment, beep = clip[loudest : loudest + length], np.sin(np.arange(length) * random.uniform(0.1, 0.5))
    added_signal = [fragment, fragment[::-1], beep, _generate_coloured_noise(length, 1, random)][random.integers(4)]
    added_signal = (
        added_signal
        / added_signal.std()
        * fragment.std()
        * 10 ** (random.uniform(-9, -3) / 20)
        * signal.windows.tukey(length, 0.2)
    )
    start = int((find_speech_span(clip)[1] + random.uniform(0.2, 0.5)) * MODEL_SAMPLE_RATE)
    background = min(np.array_split(clip, max(1, len(clip) // 2400)), key=lambda part: np.diff(part).std())
    extended_clip = np.concatenate([clip, np.resize(background, max(0, start + length + 2400 - len(clip)))])
    extended_clip[start : start + length] += added_signal
    return extended_clip


def splice_other_voice(clip: Samples, other_clip: Samples) -> np.ndarray:
    """The first half of one reading, and the second half of another at the same level."""
    first, second = (int(np.mean(find_speech_span(samples)) * MODEL_SAMPLE_RATE) for samples in (clip, other_clip))
    other_clip, fade = other_clip * clip.std() / other_clip.std(), np.linspace(0, 1, 160)
    seam = clip[first : first + 160] * fade[::-1] + other_clip[second : second + 160] * fade
    return np.concatenate([clip[:first], seam, other_clip[second + 160 :]])


def simulate_recording_chain(clip: Samples, seed: int) -> np.ndarray:
    """Not damage: another microphone, and the quiet background of a good booth or a TTS model."""
    random = np.random.default_rng(seed)
    spectrum = librosa.stft(clip, n_fft=512)
    power = np.abs(spectrum) ** 2 + 1e-14
    floor = power[:, power.sum(0) <= np.percentile(power.sum(0), 15)].mean(1, keepdims=True)
    smooth = signal.fftconvolve(power, np.full((3, 3), 1 / 9), "same").clip(1e-14)
    gate = np.maximum(1 - 2 * floor / smooth, 10 ** (-random.uniform(10, 35) / 20))
    colour = np.interp(
        np.linspace(0, 5, 257) ** 0.5, np.linspace(0, 5**0.5, 6), random.normal(0, 4, 6) + np.linspace(0, 5, 6)
    )
    return librosa.istft(spectrum * gate * 10 ** (colour[:, None] / 20), length=len(clip))


def modify_prosody(clip: Samples, semitones: float, widening: float, pace: float) -> np.ndarray:
    """Not damage: another pitch contour in the same voice, which is all that some TTS models' emotions amount to."""
    pitch = analyse_frames(clip)[1]
    median = np.median(pitch[pitch > 0]) if pitch.any() else 100
    manipulation = call(parselmouth.Sound(clip, MODEL_SAMPLE_RATE), "To Manipulation", 0.01, 60, 600)
    pitch_tier = call(manipulation, "Extract pitch tier")
    call(pitch_tier, "Formula", f"max(55, min(700, {median * 2 ** (semitones / 12)} * (self / {median}) ^ {widening}))")
    duration_tier = call("Create DurationTier", "pace", 0, len(clip) / MODEL_SAMPLE_RATE)
    call(duration_tier, "Add point", 0, 1 / pace)
    call([pitch_tier, manipulation], "Replace pitch tier")
    call([duration_tier, manipulation], "Replace duration tier")
    return call(manipulation, "Get resynthesis (overlap-add)").values[0]


def to_clip(samples: np.ndarray) -> Samples:
    return (samples / max(1.0, np.abs(samples).max())).astype(np.float32)


def _generate_coloured_noise(length: int, slope: float, random: Generator) -> np.ndarray:
    spectrum = np.fft.rfft(random.standard_normal(length))
    samples = np.fft.irfft(
        spectrum / np.maximum(np.fft.rfftfreq(length, 1 / MODEL_SAMPLE_RATE), 50) ** (slope / 2), length
    )
    return samples / samples.std()


def _find_last_vowel(clip: Samples) -> tuple[float, float]:
    """The last 60 to 200 ms that are voiced and within 18 dB of the peak."""
    times, pitch, level = analyse_frames(clip)
    edges = find_runs((pitch > 0) & (level > level.max() - 18))
    start, end = next((run for run in edges[::-1] if run[1] - run[0] >= 6), (level.argmax() - 3, level.argmax() + 3))
    return times[max(start, end - 20)], times[min(end, len(times) - 1)]
