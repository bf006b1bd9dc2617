"""Simulates effects and edits that have no check of their own. The fault detector must never be trained on them."""

import numpy as np
from numpy.random import Generator
from scipy import signal

from benchmarks.judgement.clips import Clip, Donors, FaultySamples, generate_shaped_noise


def add_slap_echo(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    delay = clip.count_samples(random.uniform(0.08, 0.22))
    echo = np.pad(clip.samples, (delay, 0)) * 10 ** (random.uniform(-10, -5) / 20)
    return FaultySamples(np.pad(clip.samples, (0, delay)) + echo)


def add_second_talker(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    stretch, talker = clip.draw_stretch(0.6, 1.2, random), donors.other_speaker
    speech = np.resize(talker.samples[talker.speech], stretch.stop - stretch.start)
    gain = clip.speech_rms / speech.std() * 10 ** (random.uniform(-10, -4) / 20)
    return clip.replace_stretch(stretch, clip.samples[stretch] + gain * speech, 0.03)


def reverse_stretch(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    stretch = clip.draw_stretch(0.3, 0.6, random)
    return clip.replace_stretch(stretch, clip.samples[stretch][::-1])


def apply_ring_modulation(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    stretch = clip.draw_stretch(0.6, 2.5, random)
    carrier = np.sin(2 * np.pi * random.uniform(30, 150) * np.arange(stretch.stop - stretch.start) / clip.rate)
    return clip.replace_stretch(stretch, np.sqrt(2) * carrier * clip.samples[stretch])


def shift_pitch_in_stretch(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    """The stretch starts at a syllable's peak, so that the jump is inside a vowel."""
    start = clip.syllables[random.integers(max(1, len(clip.syllables) - 1))].peak
    stretch = slice(start, min(start + clip.count_samples(random.uniform(0.3, 0.6)), len(clip.samples)))
    semitones = random.uniform(6, 11) if random.random() < 0.7 else -random.uniform(5, 8)
    return clip.replace_stretch(stretch, clip.resynthesise(semitones, 1)[stretch])


def crush_bits(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    step = np.abs(clip.samples).max() / 2 ** (random.integers(4, 6) - 1)
    return FaultySamples(np.round(clip.samples / step) * step)


def modulate_level(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    """A step inside the middle syllable, or pumping at 2 to 5 Hz, of 12 to 18 dB."""
    indices = np.arange(len(clip.samples))
    if random.random() < 0.5:
        is_after_step = indices >= clip.syllables[(len(clip.syllables) - 1) // 2].peak
        attenuation = (is_after_step == random.integers(2)).astype(float)
    else:
        attenuation = 1 - (indices / clip.rate * random.uniform(2, 5)) % 1
    window = signal.windows.hann(clip.count_samples(0.004))
    attenuation = np.convolve(attenuation, window / window.sum(), "same")
    return FaultySamples(clip.samples * 10 ** (-random.uniform(12, 18) * attenuation / 20))


def apply_flanger(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    indices = np.arange(len(clip.samples))
    sweep = (1 + np.sin(2 * np.pi * random.uniform(0.5, 2) * indices / clip.rate + random.uniform(0, 6))) / 2
    delay = clip.rate * (0.0005 + random.uniform(0.003, 0.007) * sweep)
    feedback = random.uniform(0.65, 0.85)
    taps = [feedback**order * np.interp(indices - order * delay, indices, clip.samples) for order in range(4)]
    return FaultySamples(np.sum(taps, axis=0) * clip.samples.std() / np.sum(taps, axis=0).std())


def freeze_grain(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    """Loop 4 to 20 ms of a vowel for 150 to 350 ms, after which the word continues."""
    start = clip.syllables[random.integers(len(clip.syllables))].peak
    grain = clip.samples[start : start + clip.count_samples(random.uniform(0.004, 0.02))]
    loop = np.tile(grain, clip.count_samples(random.uniform(0.15, 0.35)) // len(grain))
    return FaultySamples(np.insert(clip.samples, start, loop), slice(start, start + len(loop)))


def replace_with_noise(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    stretch = clip.draw_stretch(0.15, 0.35, random)
    noise = generate_shaped_noise(clip.samples[stretch], stretch.stop - stretch.start, random)
    return clip.replace_stretch(stretch, noise)


def add_beep(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    """A steady or swept tone of 80 to 250 ms, up to 6 dB under the speech."""
    stretch, start_hz = clip.draw_stretch(0.08, 0.25, random), random.uniform(600, 3000)
    times = np.arange(stretch.stop - stretch.start) / clip.rate
    beep = signal.chirp(times, start_hz, times[-1], start_hz * random.choice([1, 1, 0.5, 2]))
    gain = np.sqrt(2) * clip.speech_rms * 10 ** (random.uniform(-6, 0) / 20)
    return clip.replace_stretch(stretch, clip.samples[stretch] + gain * beep, 0.005)
