"""Simulates kinds of fault that have no check of their own. The fault detector must never be trained on them."""

from collections.abc import Callable

import numpy as np
import parselmouth
import soxr
from numpy.random import Generator
from parselmouth.praat import call
from scipy import fft, ndimage, signal

from benchmarks.judgement.clips import Clip, Donors, FaultySamples

_HOP_SECONDS = 0.008
_HOPS_PER_FRAME = 4
_MAX_ENVELOPE_QUEFRENCY_SECONDS = 0.002  # Under the pitch period of a voice below 500 Hz.


def mislabel_sample_rate(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    """Play 16 kHz audio at 22.05 or 24 kHz, or the reverse, which scales the pace, pitch and formants together."""
    speed_factor = (random.choice([22050, 24000]) / 16000) ** random.choice([-1, 1])
    return FaultySamples(soxr.resample(clip.samples, clip.rate * speed_factor, clip.rate))


def rush_stretch(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    """A collapse of predicted durations: half of the speech, up to 1.5 s, is spoken 2.5 to 3.2 times as fast."""
    seconds = min(1.5, (clip.speech.stop - clip.speech.start) / clip.rate / 2)
    stretch, duration_factor = clip.draw_stretch(seconds, seconds, random), 1 / random.uniform(2.5, 3.2)
    start, stop = int(stretch.start * duration_factor), int(stretch.stop * duration_factor)
    rushed = clip.resynthesise(0, duration_factor)[start:stop]
    samples = _join_segments(clip, [clip.samples[: stretch.start], rushed, clip.samples[stretch.stop :]])
    return FaultySamples(samples, slice(stretch.start, stretch.start + len(rushed)))


def skip_chunks(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    """A stream loses 60 to 90 ms of every 220 to 300 ms of speech. The rest is joined without gaps."""
    chunk_length = clip.count_samples(random.uniform(0.06, 0.09))
    period = clip.count_samples(random.uniform(0.22, 0.3))
    starts = range(clip.speech.start + period // 2, clip.speech.stop - period // 2, period)
    bounds = [index for start in starts for index in (start, start + chunk_length)]
    return FaultySamples(_join_segments(clip, np.split(clip.samples, bounds)[::2]))


def flatten_pitch(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    """A collapse of the predicted pitch: every voiced frame has the clip's median pitch."""
    sound = parselmouth.Sound(clip.samples, clip.rate)
    median_hz = call(sound.to_pitch(0.01, 60, 600), "Get quantile", 0, 0, 0.5, "Hertz")
    manipulation = call(sound, "To Manipulation", 0.01, 60, 600)
    pitch_tier = call("Create PitchTier", "pitch", 0, clip.seconds)
    call(pitch_tier, "Add point", 0, median_hz)
    call([pitch_tier, manipulation], "Replace pitch tier")
    return FaultySamples(call(manipulation, "Get resynthesis (overlap-add)").values[0])


def devoice_stretch(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    """The voice turns into a whisper for 0.8 to 1.6 s. The formants, and so the words, remain."""
    stretch = clip.draw_stretch(0.8, 1.6, random)

    def replace_excitation(spectrogram: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
        excitation = random.standard_normal(spectrogram.shape) + 1j * random.standard_normal(spectrogram.shape)
        glottal_rolloff = np.minimum(1, (frequencies / 500) ** 2)  # A whisper has little energy under 500 Hz.
        devoiced = excitation * np.exp(_compute_log_envelope(spectrogram, clip.rate)) * glottal_rolloff
        return _match_frame_levels(devoiced, spectrogram)

    whisper = _transform_spectrogram(clip, replace_excitation)[stretch]
    return clip.replace_stretch(stretch, whisper * 0.6 * clip.samples[stretch].std() / whisper.std(), 0.04)


def smooth_articulation(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    """An over-smoothed acoustic model slurs: the spectral envelope's shape is averaged over 120 to 170 ms."""
    frame_count = round(random.uniform(0.12, 0.17) / _HOP_SECONDS)

    def smooth_envelope(spectrogram: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
        log_envelope, levels = _compute_log_envelope(spectrogram, clip.rate), np.linalg.norm(spectrogram, axis=0)
        # Weighted by `levels`, so that pauses do not contribute.
        weighted_mean = ndimage.uniform_filter1d(log_envelope * levels, frame_count)
        weighted_mean /= np.maximum(ndimage.uniform_filter1d(levels, frame_count), 1e-9)
        return _match_frame_levels(spectrogram * np.exp(weighted_mean - log_envelope), spectrogram)

    return FaultySamples(_transform_spectrogram(clip, smooth_envelope))


def boost_sibilants(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    """Amplify the fricatives above 3.5 kHz, until the loudest is 6 to 10 dB over the loudest 20 ms of the clip."""
    treble = signal.sosfiltfilt(signal.butter(4, 3500, "highpass", fs=clip.rate, output="sos"), clip.samples)
    levels = _compute_moving_rms(clip, clip.samples)
    # The floor keeps the room tone from counting as a fricative.
    treble_share = (_compute_moving_rms(clip, treble) / (levels + 0.05 * clip.speech_rms)) ** 2
    sibilants = treble * treble_share
    gain = levels.max() / _compute_moving_rms(clip, sibilants).max() * 10 ** (random.uniform(6, 10) / 20)
    return FaultySamples(clip.samples + gain * sibilants)


def apply_noise_gate(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    """Attenuate the quietest 30 to 40% of the speech, without its pauses, by 40 dB: weak consonants and decays."""
    levels = _compute_moving_rms(clip, clip.samples)
    speech_levels = levels[clip.speech]
    is_open = levels > np.quantile(speech_levels[speech_levels > 0.1 * clip.speech_rms], random.uniform(0.3, 0.4))
    gain = ndimage.uniform_filter1d(np.where(is_open, 1, 0.01), clip.count_samples(0.008))
    return FaultySamples(clip.samples * gain)


def omit_deemphasis(clip: Clip, donors: Donors, random: Generator) -> FaultySamples:
    """A vocoder's pre-emphasis of 0.95 to 0.98 is not inverted, which tilts the spectrum by 6 dB per octave."""
    samples = signal.lfilter([1, -random.uniform(0.95, 0.98)], 1, clip.samples)
    return FaultySamples(samples * clip.speech_rms / samples[clip.speech].std())


def _join_segments(clip: Clip, segments: list[np.ndarray]) -> np.ndarray:
    """Cross-fades over 4 ms, so that no click reveals the fault."""
    samples, *remaining_segments = segments
    for segment in remaining_segments:
        overlap = min(clip.count_samples(0.004), len(samples), len(segment))
        head, tail = np.split(samples, [len(samples) - overlap])
        cross_fade = tail + (segment[:overlap] - tail) * np.linspace(0, 1, overlap)
        samples = np.concatenate([head, cross_fade, segment[overlap:]])
    return samples


def _compute_moving_rms(clip: Clip, samples: np.ndarray) -> np.ndarray:
    """Over 20 ms, with one value for each sample."""
    return np.sqrt(np.abs(ndimage.uniform_filter1d(np.square(samples, dtype=float), clip.count_samples(0.02))))


def _transform_spectrogram(clip: Clip, transform: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
    """`transform` receives the complex spectrogram, with a row for each frequency, and those frequencies in Hz."""
    hop_length = clip.count_samples(_HOP_SECONDS)
    stft = signal.ShortTimeFFT(signal.windows.hann(_HOPS_PER_FRAME * hop_length, sym=False), hop_length, clip.rate)
    return stft.istft(transform(stft.stft(clip.samples), stft.f[:, np.newaxis]), k1=len(clip.samples))


def _match_frame_levels(spectrogram: np.ndarray, reference: np.ndarray) -> np.ndarray:
    return spectrogram * np.linalg.norm(reference, axis=0) / (np.linalg.norm(spectrogram, axis=0) + 1e-12)


def _compute_log_envelope(spectrogram: np.ndarray, sample_rate: int) -> np.ndarray:
    """Return the natural logarithm of each frame's spectral envelope, by cepstral liftering."""
    cepstrum = fft.dct(np.log(np.abs(spectrogram) + 1e-6), axis=0)
    cepstrum[round(_MAX_ENVELOPE_QUEFRENCY_SECONDS * sample_rate) :] = 0
    return fft.idct(cepstrum, axis=0)
