"""Random degradations of 16 kHz speech, each strong enough to hear. All retain the length of the clip.

The kinds that `benchmarks.judgement` reports as left out of training must not be added here.
"""

import io
from collections.abc import Callable, Sequence
from typing import TypeVar

import av
import librosa
import numpy as np
import soxr
from numpy.random import Generator
from scipy import ndimage, signal

from benchmarks import damage
from models.audio import MODEL_SAMPLE_RATE

T = TypeVar("T")
Transform = Callable[[np.ndarray, Generator], np.ndarray]

_N_FFT, _HOP_LENGTH = 512, 128
# Each codec's sample rate, bit rate and container.
_LOW_BIT_RATE_CODECS = (
    ("libopus", 16_000, 6_000, "ogg"),
    ("libmp3lame", 16_000, 8_000, "mp3"),
    ("libmp3lame", 8_000, 8_000, "mp3"),
    ("aac", 16_000, 9_000, "adts"),
    ("g726", 8_000, 16_000, "wav"),
    ("mp2", 16_000, 16_000, "mp2"),
)


def draw_log_uniform(low: float, high: float, random: Generator) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def choose_item(items: Sequence[T], random: Generator) -> T:
    return items[int(random.integers(len(items)))]


def mix_at_snr(clip: np.ndarray, interference: np.ndarray, snr_db: float) -> np.ndarray:
    return clip + interference * (clip.std() / (interference.std() + 1e-9) * 10 ** (-snr_db / 20))


def apply_filter(clip: np.ndarray, cutoff_hz: float | list[float], kind: str, order: int) -> np.ndarray:
    return signal.sosfilt(signal.butter(order, cutoff_hz, kind, fs=MODEL_SAMPLE_RATE, output="sos"), clip)


def apply_equaliser(clip: np.ndarray, deviation_db: float, band_count: int, random: Generator) -> np.ndarray:
    frequencies = np.linspace(0, 1, len(clip) // 2 + 1) ** 0.5
    gain_db = np.interp(frequencies, np.linspace(0, 1, band_count), random.normal(0, deviation_db, band_count))
    return np.fft.irfft(np.fft.rfft(clip) * 10 ** (gain_db / 20), len(clip))


def transcode_clip(clip: np.ndarray, codec: str, rate: int, bit_rate: int, container: str) -> np.ndarray:
    """The codec's delay is removed."""
    buffer, samples = io.BytesIO(), soxr.resample(0.5 * clip / np.abs(clip).max(), MODEL_SAMPLE_RATE, rate)
    with av.open(buffer, "w", format=container) as output:
        stream = output.add_stream(codec, rate=rate, layout="mono", bit_rate=bit_rate)
        assert isinstance(stream, av.AudioStream)
        frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "flt", "mono")
        frame.sample_rate = rate
        output.mux([*stream.encode(frame), *stream.encode(None)])
    resampler = av.AudioResampler("flt", "mono", MODEL_SAMPLE_RATE)
    with av.open(
        io.BytesIO(buffer.getvalue()), "r", format=container.replace("adts", "aac").replace("mp2", "mp3")
    ) as file:
        parts = [part.to_ndarray()[0] for frame in file.decode(audio=0) for part in resampler.resample(frame)]
    decoded = np.pad(np.concatenate(parts), (0, len(clip)))
    delay = int(signal.correlate(decoded[: len(clip) + 3_000], clip, "valid", "fft").argmax())
    return decoded[delay : delay + len(clip)]


def transform_spectrogram(clip: np.ndarray, transform: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    spectrogram = librosa.stft(clip, n_fft=_N_FFT, hop_length=_HOP_LENGTH)
    return librosa.istft(transform(spectrogram), hop_length=_HOP_LENGTH, length=len(clip))


def compute_envelope(spectrogram: np.ndarray) -> np.ndarray:
    return np.sqrt(ndimage.gaussian_filter1d(np.abs(spectrogram) ** 2, 4, axis=0)) + 1e-7


def warp_time(clip: np.ndarray, rate_deviation: np.ndarray) -> np.ndarray:
    """`rate_deviation` is the relative change of the playback rate at each sample."""
    positions = np.arange(len(clip)) + np.cumsum(rate_deviation - rate_deviation.mean())
    return np.interp(4 * positions, np.arange(4 * len(clip)), signal.resample_poly(clip, 4, 1))


def _draw_curve(length: int, rate_hz: float, random: Generator) -> np.ndarray:
    points = random.standard_normal(int(length / MODEL_SAMPLE_RATE * rate_hz) + 2)
    return np.interp(np.linspace(0, len(points) - 1, length), np.arange(len(points)), points)


def _add_noise(clip: np.ndarray, random: Generator) -> np.ndarray:
    noise = apply_equaliser(
        random.standard_normal(len(clip)), random.uniform(0, 14), int(random.integers(3, 14)), random
    )
    noise *= np.exp(random.choice([0, 0.5, 1]) * _draw_curve(len(clip), draw_log_uniform(1, 30, random), random))
    return mix_at_snr(clip, apply_filter(noise, 200, "highpass", 2), random.uniform(-3, 13))


def _add_babble(clip: np.ndarray, random: Generator) -> np.ndarray:
    return damage.add_babble(clip, random.uniform(2, 15), random)


def _add_crackle(clip: np.ndarray, random: Generator) -> np.ndarray:
    is_impulse = random.random(len(clip)) < draw_log_uniform(15, 300, random) / MODEL_SAMPLE_RATE
    crackle = apply_equaliser(is_impulse * random.standard_normal(len(clip)), 5, 4, random)
    return mix_at_snr(clip, crackle, random.uniform(3, 20))


def _add_impacts(clip: np.ndarray, random: Generator) -> np.ndarray:
    """Decaying resonances, as of a knock or a glass."""
    impulses, time = np.zeros(len(clip)), np.arange(4_000) / MODEL_SAMPLE_RATE
    impulses[:: int(random.uniform(0.08, 0.25) * MODEL_SAMPLE_RATE)] = 1
    modes = [np.sin(2 * np.pi * draw_log_uniform(150, 7_000, random) * time) for _ in range(random.integers(1, 12))]
    response = np.sum(modes, 0) * np.exp(-time / draw_log_uniform(0.015, 0.2, random))
    return mix_at_snr(clip, signal.fftconvolve(impulses, response)[: len(clip)], random.uniform(-3, 13))


def _add_whine(clip: np.ndarray, random: Generator) -> np.ndarray:
    """A motor or a vocoder's residual harmonics."""
    drift = random.uniform(0, 0.1) * _draw_curve(len(clip), draw_log_uniform(0.5, 8, random), random)
    phase = 2 * np.pi * np.cumsum((pitch_hz := draw_log_uniform(50, 3_000, random)) * np.exp(drift)) / MODEL_SAMPLE_RATE
    orders = range(1, min(30, int(7_500 / pitch_hz)) + 1)
    whine = np.sum([random.random() ** 2 * np.sin(order * phase + random.uniform(0, 7)) for order in orders], 0)
    return mix_at_snr(clip, whine, random.uniform(2, 20))


def _add_reverberation(clip: np.ndarray, random: Generator) -> np.ndarray:
    return damage.add_reverberation(clip, random.uniform(0.6, 1.8), random)[: len(clip)]


def _add_resonances(clip: np.ndarray, random: Generator) -> np.ndarray:
    """A metallic ring."""
    resonances = [
        signal.lfilter(*signal.iirpeak(frequency, frequency / random.uniform(4, 30), MODEL_SAMPLE_RATE), clip)
        for frequency in np.exp(random.uniform(np.log(400), np.log(6_000), random.integers(2, 12)))
    ]
    return mix_at_snr(clip, np.sum([part / part.std() for part in resonances], 0), random.uniform(-6, 5))


def _convolve_with_noise(clip: np.ndarray, random: Generator) -> np.ndarray:
    """A dense, short response, as of a pipe."""
    length = int(draw_log_uniform(0.02, 0.12, random) * MODEL_SAMPLE_RATE)
    response = random.standard_normal(length) * (random.random(length) < draw_log_uniform(0.01, 1, random))
    response[0] = 1
    return signal.fftconvolve(clip, response)[: len(clip)]


def attenuate_high_band(clip: np.ndarray, random: Generator) -> np.ndarray:
    order = random.choice([3, 4, 4, 6, 8, 16])
    filtered = apply_filter(clip, random.uniform(2_000, 3_000 if order < 6 else 3_700), "lowpass", order)
    return filtered + random.choice([0, 0, 0.05]) * clip


def _limit_band(clip: np.ndarray, random: Generator) -> np.ndarray:
    filters: list[tuple[float | list[float], str]] = [
        (random.uniform(700, 2_500), "lowpass"),
        (random.uniform(700, 1_800), "highpass"),
        ([random.uniform(350, 700), random.uniform(2_000, 3_200)], "bandpass"),
        ([random.uniform(400, 900), random.uniform(2_200, 3_500)], "bandstop"),
    ]
    cutoff_hz, kind = choose_item(filters, random)
    return apply_filter(clip, cutoff_hz, kind, int(random.integers(4, 10)))


def _distort_waveform(clip: np.ndarray, random: Generator) -> np.ndarray:
    clip = clip / np.percentile(np.abs(clip), 99)
    drive = random.uniform(4, 15)
    return [
        np.tanh(drive * clip),
        np.sin(drive / 2 * clip),
        np.abs(clip) + random.uniform(0, 0.5) * clip,
        clip * (np.abs(clip) > drive / 40),
        np.where(np.abs(clip) > random.uniform(0.5, 0.9), -clip, clip),
        clip * (1 + drive / 10 * random.standard_normal(len(clip))),
    ][random.integers(6)]


def _alias_spectrum(clip: np.ndarray, random: Generator) -> np.ndarray:
    step = random.integers(3, 9)
    return np.repeat(clip[::step], step)[: len(clip)]


def _apply_codec(clip: np.ndarray, random: Generator) -> np.ndarray:
    return transcode_clip(clip, *choose_item(_LOW_BIT_RATE_CODECS, random))


def _apply_griffin_lim(clip: np.ndarray, random: Generator) -> np.ndarray:
    n_fft = int(random.choice([512, 1_024]))
    filters = librosa.filters.mel(sr=MODEL_SAMPLE_RATE, n_fft=n_fft, n_mels=int(random.integers(24, 80)))
    magnitude = (np.linalg.pinv(filters) @ (filters @ np.abs(librosa.stft(clip, n_fft=n_fft)))).clip(0)
    return librosa.griffinlim(magnitude, n_iter=int(random.integers(1, 4)), length=len(clip), random_state=0)


def _apply_pulse_vocoder(clip: np.ndarray, random: Generator) -> np.ndarray:
    """Every sound, voiceless ones too, gets one constant pitch."""
    pulses = np.zeros(len(clip))
    pulses[:: int(MODEL_SAMPLE_RATE / draw_log_uniform(45, 300, random))] = 1
    excitation = librosa.stft(pulses, n_fft=_N_FFT, hop_length=_HOP_LENGTH)
    return transform_spectrogram(clip, lambda spectrogram: compute_envelope(spectrogram) * excitation)


def _apply_phase_vocoder(clip: np.ndarray, random: Generator) -> np.ndarray:
    stretched = librosa.effects.time_stretch(clip, rate=random.uniform(1.4, 2.5), n_fft=random.choice([512, 1_024]))
    return librosa.util.fix_length(
        librosa.effects.time_stretch(stretched, rate=len(stretched) / len(clip)), size=len(clip)
    )


def _perturb_spectrogram(clip: np.ndarray, random: Generator) -> np.ndarray:
    """A random field scales or removes parts of the spectrogram, as a failing decoder or denoiser does."""

    def transform(spectrogram: np.ndarray) -> np.ndarray:
        scales = draw_log_uniform(0.7, 15, random), draw_log_uniform(0.7, 4, random)
        field = ndimage.gaussian_filter(random.standard_normal(spectrogram.shape), scales)
        field /= field.std()
        if random.random() < 0.4:
            return spectrogram * (field > random.uniform(0, 0.7))
        return spectrogram * 10 ** (field.clip(-2, 2) * random.uniform(9, 15) / 20)

    return transform_spectrogram(clip, transform)


def _warp_formants(clip: np.ndarray, random: Generator) -> np.ndarray:
    def transform(spectrogram: np.ndarray) -> np.ndarray:
        bins, frames = np.meshgrid(*map(np.arange, spectrogram.shape), indexing="ij")
        curve = _draw_curve(len(clip) + _HOP_LENGTH, random.uniform(12, 40), random)[::_HOP_LENGTH]
        factors = np.exp(random.uniform(0.2, 0.4) * curve[: frames.shape[1]])
        envelope = compute_envelope(spectrogram)
        warped = ndimage.map_coordinates(envelope, [bins * factors, frames], order=1, mode="nearest")
        return spectrogram * warped / envelope

    return transform_spectrogram(clip, transform)


def _shift_frequencies(clip: np.ndarray, random: Generator) -> np.ndarray:
    shift_hz = random.choice([-1, 1]) * draw_log_uniform(60, 700, random)
    return (signal.hilbert(clip) * np.exp(2j * np.pi * shift_hz * np.arange(len(clip)) / MODEL_SAMPLE_RATE)).real


def _add_flutter(clip: np.ndarray, random: Generator) -> np.ndarray:
    """Faster and deeper than a trembling voice."""
    return warp_time(
        clip, random.uniform(0.08, 0.2) * _draw_curve(len(clip), draw_log_uniform(18, 150, random), random)
    )


def _double_voice(clip: np.ndarray, random: Generator) -> np.ndarray:
    semitones = random.choice([-1, 1]) * random.uniform(1, 9)
    copy = librosa.effects.pitch_shift(clip, sr=MODEL_SAMPLE_RATE, n_steps=semitones, n_fft=_N_FFT)
    return mix_at_snr(clip, copy, random.uniform(-1, 8))


def _displace_grains(clip: np.ndarray, random: Generator) -> np.ndarray:
    """Each grain is read from a nearby time."""
    length = int(draw_log_uniform(0.025, 0.1, random) * MODEL_SAMPLE_RATE)
    fade_length = random.choice([2, length // 4, length])
    window = signal.windows.tukey(length + fade_length, 2 * fade_length / (length + fade_length))
    max_offset = int(random.uniform(0.06, 0.25) * MODEL_SAMPLE_RATE)
    padded, output = np.pad(clip, (max_offset, max_offset + 2 * length)), np.zeros(len(clip) + 2 * length)
    for start in range(0, len(clip), length):
        output[start : start + len(window)] += window * padded[start + random.integers(2 * max_offset) :][: len(window)]
    return output[: len(clip)]


def generate_music(length: int, random: Generator) -> np.ndarray:
    """Return one to four instruments, each with a random timbre and envelope, and perhaps drums."""
    music, beat_length = np.zeros(length + 3 * MODEL_SAMPLE_RATE), int(random.uniform(0.12, 0.35) * MODEL_SAMPLE_RATE)
    root_note = random.uniform(40, 62)
    for _ in range(random.integers(1, 5)):
        step = beat_length * random.choice([1, 1, 2, 4, 8])
        time = np.arange(min(int(step * random.uniform(0.9, 2)), 3 * MODEL_SAMPLE_RATE)) / MODEL_SAMPLE_RATE
        envelope = np.exp(-time * random.choice([0, 2, 5, 10])) * (time / draw_log_uniform(0.003, 0.2, random)).clip(
            0, 1
        )
        envelope *= random.uniform(0.4, 1) * ((time[-1] - time) / 0.02).clip(0, 1)
        orders = np.arange(1, random.integers(2, 12))
        amplitudes = random.uniform(0.3, 1, len(orders)) / orders ** random.uniform(0.5, 2)
        vibrato = random.choice([0, 0, 2e-4]) * np.sin(2 * np.pi * 5.5 * time)
        lowest_note, chord_size = root_note + 12 * random.integers(-1, 3), random.choice([1, 1, 3, 4])
        for start in range(0, length, step):
            for note in lowest_note + random.choice([0, 2, 4, 5, 7, 9, 11, 12, 16], chord_size, replace=False):
                frequencies = librosa.midi_to_hz(note) * orders
                partials = np.sin(2 * np.pi * np.outer(time + vibrato, frequencies).astype(np.float32))
                music[start : start + len(time)] += envelope * (partials @ (amplitudes * (frequencies < 7_800)))
    if random.random() < 0.4:
        hits = np.exp(-(np.arange(len(music)) % (2 * beat_length)) / random.uniform(200, 1_500))
        drums = hits * apply_equaliser(random.standard_normal(len(music)), 8, 5, random)
        music = mix_at_snr(music, drums, random.uniform(0, 12))
    if random.random() < 0.4:
        music = damage.add_reverberation(music.astype(np.float32), random.uniform(0.4, 1.5), random)
    return music[:length]


# Each applies to a whole clip or to a part of it.
DEGRADATIONS: tuple[Transform, ...] = (
    _add_noise,
    _add_babble,
    _add_crackle,
    _add_impacts,
    _add_whine,
    _add_reverberation,
    _add_resonances,
    _convolve_with_noise,
    _limit_band,
    _distort_waveform,
    _alias_spectrum,
    _apply_codec,
    _apply_griffin_lim,
    _apply_pulse_vocoder,
    _apply_phase_vocoder,
    _perturb_spectrogram,
    _warp_formants,
    _shift_frequencies,
    _add_flutter,
    _double_voice,
    _displace_grains,
)
