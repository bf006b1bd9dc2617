"""Simulates the faults that TTS users report. It shares no code with the fault detector's training data."""

import numpy as np
import soxr
from numpy.random import Generator
from scipy import signal

from benchmarks.judgement.clips import Clip, Donors, FaultySamples

_SCALE_SEMITONES = np.array([0, 2, 4, 5, 7, 9, 11, 12, 14, 16, 17])


def add_click(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    """1 to 6 ms near the speech's peak amplitude, in the leading silence, which is added if the clip has too little."""
    padding = max(0, clip.count_samples(random.uniform(0.15, 0.35)) - clip.speech.start)
    samples = np.concatenate([clip.generate_room_tone(padding + 2, random)[:padding], clip.samples])
    phase = np.linspace(0, 1, clip.count_samples(random.uniform(0.001, 0.006)))
    shapes = (
        random.standard_normal(len(phase)) * np.exp(-3 * phase),
        np.sin(2 * np.pi * random.uniform(1, 4) * phase) * np.exp(-3 * phase),
        np.exp(-5 * phase),
        np.sin(np.pi * phase),
    )
    click = shapes[random.integers(len(shapes))] * random.choice([-1, 1])
    start = random.integers(padding + clip.speech.start - clip.count_samples(0.06))
    span = slice(start, start + len(click))
    samples[span] += click / np.abs(click).max() * np.abs(clip.samples).max() * random.uniform(0.6, 1)
    return FaultySamples(samples, span)


def insert_pause(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    """1.5 to 2.5 s of zeros or room tone, at the quietest boundary between two syllables."""
    boundaries = [syllable.start for syllable in clip.syllables[1:]] or [clip.syllables[0].peak]
    margin = clip.count_samples(0.01)
    index = min(boundaries[1:-1] or boundaries, key=lambda index: clip.samples[index - margin : index + margin].std())
    pause = clip.generate_room_tone(clip.count_samples(random.uniform(1.5, 2.5)), random) * random.integers(2)
    before, after = (clip.apply_fades(part, 0.008) for part in np.split(clip.samples, [index]))
    return FaultySamples(np.concatenate([before, pause, after]), slice(index, index + len(pause)))


def prepend_leak(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    """The last one or two syllables of another take, with or without a fade-in and a pause."""
    reference = donors.same_speaker
    syllables = reference.syllables[-random.integers(1, 3) :]
    start = max(syllables[0].start, syllables[0].peak - clip.count_samples(0.15))
    leak = reference.samples[start : min(syllables[-1].stop, syllables[-1].peak + clip.count_samples(0.3))]
    leak = clip.apply_fades(leak, random.choice([0.003, 0.03])) * clip.speech_rms / reference.speech_rms
    leak *= 10 ** (random.uniform(-6, 0) / 20)
    pause_seconds = random.choice([0.01, random.uniform(0.05, 0.2), random.uniform(0.2, 0.5)])
    pause = clip.generate_room_tone(clip.count_samples(pause_seconds), random)
    speech = clip.samples[max(0, clip.speech.start - clip.count_samples(0.02)) :]
    return FaultySamples(np.concatenate([leak, pause, speech]), slice(0, len(leak)))


def cut_start(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    """Start within 30 ms of the first syllable's peak, with or without a fade-in of 5 ms."""
    start = max(
        clip.syllables[0].peak + clip.count_samples(random.uniform(-0.03, 0.03)),
        clip.speech.start + clip.count_samples(0.04),
    )
    samples = clip.apply_fades(clip.samples[start:], random.choice([0, 0, 0.005]))
    return FaultySamples(samples, slice(0, clip.count_samples(0.1)))


def add_hum(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    """Mains hum with a few harmonics."""
    return _add_harmonics(clip, random.choice([50, 60]), random.uniform(0.3, 1, 5) / np.arange(1, 6), random)


def add_buzz(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    amplitudes = random.uniform(0.3, 1, 40) / np.arange(1, 41) ** random.uniform(0.4, 1)
    return _add_harmonics(clip, random.choice([50, 60, 100, 120]), amplitudes, random)


def add_tone(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    """From 200 Hz to 90% of the Nyquist frequency."""
    return _add_harmonics(clip, np.exp(random.uniform(np.log(200), np.log(0.45 * clip.rate))), np.ones(1), random)


def add_music(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    """Sustained chords or a plucked melody over a bass, with or without drums, 13 to 17 dB under the speech."""
    times = np.arange(clip.count_samples(60 / random.uniform(70, 150))) / clip.rate
    tonic_hz, is_plucked, has_drums = 220 * 2 ** random.uniform(-0.5, 0.5), *random.integers(2, size=2)
    rolloff, beats = random.uniform(1, 2), []

    def synthesise_note(degree: int, octave: int) -> np.ndarray:
        phase = 2 * np.pi * tonic_hz * 2 ** (octave + _SCALE_SEMITONES[degree] / 12) * times
        note = np.sum([np.sin(harmonic * phase) / harmonic**rolloff for harmonic in range(1, 6)], axis=0)
        return clip.apply_fades(note * np.exp(-5 * is_plucked * times), 0.005 if is_plucked else 0.04)

    for beat_index in range(len(clip.samples) // len(times) + 2):
        if beat_index % 2 == 0:
            root = int(random.integers(6))
        degrees = [root + 2 * int(random.integers(3))] if is_plucked else [root, root + 2, root + 4]
        beat = 0.7 * synthesise_note(root, -1) + np.sum([synthesise_note(degree, is_plucked) for degree in degrees], 0)
        drum = random.standard_normal(len(times)) if beat_index % 2 else 2 * np.sin(2 * np.pi * 65 * times)
        beats.append(beat + has_drums * drum * np.exp(-25 * times))
    music = np.concatenate(beats)[random.integers(len(times)) :]
    return clip.mix_signal(music[: len(clip.samples)], random.uniform(-17, -13))


def muffle_voice(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    """A Butterworth low-pass filter, or a round trip through a low sample rate."""
    cutoff_hz = random.uniform(2400, 3200)
    if random.random() < 0.3:
        return FaultySamples(soxr.resample(clip.resample_to(rate := round(2 * cutoff_hz)), rate, clip.rate))
    sections = signal.butter(random.integers(5, 11), cutoff_hz, fs=clip.rate, output="sos")
    return FaultySamples(signal.sosfilt(sections, clip.samples))


def insert_dropouts(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    """One to three gaps of 30 to 100 ms in syllables, of zeros or room tone, with or without fades of 3 ms."""
    samples, has_room_tone, fade_seconds = clip.samples.copy(), random.integers(2), random.choice([0, 0.003])
    gaps = []
    for index in sorted(random.permutation(len(clip.syllables))[: random.integers(1, 4)]):
        length = clip.count_samples(random.uniform(0.03, 0.1))
        start = max(clip.syllables[index].peak - length // 2, clip.speech.start + clip.count_samples(0.03))
        gaps.append(gap := slice(start, min(start + length, len(samples))))
        filling = has_room_tone * clip.generate_room_tone(gap.stop - gap.start, random)
        samples[gap] += clip.apply_fades(filling - samples[gap], fade_seconds)
    return FaultySamples(samples, slice(gaps[0].start, gaps[-1].stop))


def repeat_syllables(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    """Say one or two syllables again, at another pitch, pace and level, with or without a pause."""
    first_index = random.integers(len(clip.syllables))
    syllables = clip.syllables[first_index : first_index + random.integers(1, 3)]
    start, stop, duration_factor = syllables[0].start, syllables[-1].stop, random.uniform(0.88, 1.12)
    copy = clip.resynthesise(random.uniform(-1.5, 1.5), duration_factor)
    copy = copy[int(start * duration_factor) : int(stop * duration_factor)] * 10 ** (random.uniform(-3, 1) / 20)
    pause = clip.generate_room_tone(clip.count_samples(random.choice([0.002, random.uniform(0.03, 0.15)])), random)
    parts = [clip.apply_fades(part, 0.005) for part in (clip.samples[:stop], pause, copy, clip.samples[stop:])]
    return FaultySamples(np.concatenate(parts), slice(start, stop + len(pause) + len(copy)))


def _add_harmonics(clip: Clip, fundamental_hz: float, amplitudes: np.ndarray, random: Generator) -> FaultySamples:
    """15 to 25 dB under the speech."""
    phase = 2 * np.pi * fundamental_hz * random.uniform(0.998, 1.002) * np.arange(len(clip.samples)) / clip.rate
    partials = [
        amplitude * np.sin(harmonic * phase + random.uniform(0, 2 * np.pi))
        for harmonic, amplitude in enumerate(amplitudes, 1)
    ]
    return clip.mix_signal(np.sum(partials, axis=0), random.uniform(-25, -15))
