"""Signal features of a voice and its environment: spectrum, prosody, periodicity, jitter and shimmer."""

import librosa
import numpy as np
from scipy import signal
from scipy.ndimage import uniform_filter1d

from models.audio import MODEL_SAMPLE_RATE, Samples
from models.measure.contour import HOP_LENGTH, MIN_VOICED_FRAMES, Contour, convert_to_semitones

_LOUD_RANGE_DB = 15
_SPECTRUM_BAND_STARTS_HZ = [0, 120, 300, 600, 1200, 2400, 4800]
_PROSODY_FEATURE_COUNT = 9
_WAVER_FRAMES = 9  # About one period of a tremor.

_PERIODICITY_BANDS_HZ = ((60, 700), (700, 1800), (1800, 4000))
_PERIODICITY_FEATURE_COUNT = 6 * len(_PERIODICITY_BANDS_HZ)
_WINDOW_LENGTH = 4 * HOP_LENGTH
_LAG_COUNT = 601
_MAX_CHUNK_FRAMES = 1_000  # Autocorrelation takes about 50 kB per frame.

_IRREGULARITY_BANDS_HZ = ((70, 1000), (1000, 3500))
# Low percentiles are included because emotion makes some syllables rough, whereas a rough take has no smooth ones.
_IRREGULARITY_PERCENTILES = (15, 40, 70)
_IRREGULARITY_FEATURE_COUNT = 6 * len(_IRREGULARITY_BANDS_HZ) * len(_IRREGULARITY_PERCENTILES)
_MAX_IRREGULARITY_FRAMES = 160
_PERIOD_SEARCH_FRACTION = 0.14
_PADDING_FRAMES = 8


def compute_quality_features(samples: Samples, contour: Contour) -> Samples:
    """`samples` must be level-normalised. A feature that is undefined, such as a whisper's pitch, is NaN."""
    power, frequencies = _compute_power_spectrogram(samples, contour)
    band_db = 10 * np.log10(np.add.reduceat(power, np.searchsorted(frequencies, _SPECTRUM_BAND_STARTS_HZ)) + 1e-5)
    speech_db = band_db[:, _get_loud_mask(contour)].mean(1)
    snr_db = speech_db - np.percentile(band_db, 8, axis=1)
    span_db = band_db[:, contour.speech_span]
    decay_db = np.percentile(span_db - np.roll(span_db, 3, axis=1), 4, axis=1)  # Reverberation slows every decay.
    spectrum_features = [speech_db - speech_db.mean(), snr_db.clip(max=45), decay_db]
    return np.concatenate(
        [_compute_prosody_features(contour), *spectrum_features, _compute_periodicity(samples, contour)],
        dtype=np.float32,
    )


def measure_brightness(samples: Samples, contour: Contour) -> float:
    """Return the mean power ratio of 1.6–5 kHz to 0.1–1 kHz in the loud frames, in dB."""
    power, frequencies = _compute_power_spectrogram(samples, contour)
    loud_power = power[:, _get_loud_mask(contour)] + 1e-14
    high_power = loud_power[(frequencies > 1600) & (frequencies < 5000)].sum(0)
    low_power = loud_power[(frequencies > 100) & (frequencies < 1000)].sum(0)
    return float(np.mean(10 * np.log10(high_power / low_power)))


def measure_pitch_variation(contour: Contour) -> tuple[float, float] | tuple[None, None]:
    """Return the pitch's deviation from its median (spread) and from its moving average (waver), in semitones."""
    if len(pitch := convert_to_semitones(contour.pitch_hz[contour.pitch_hz > 0])) < MIN_VOICED_FRAMES:
        return None, None
    # Clipped, because creak and tracking errors drop by an octave and would dominate the mean.
    spread = np.mean(np.abs(pitch - np.median(pitch)).clip(max=5))
    waver = np.median(np.abs(pitch - uniform_filter1d(pitch, _WAVER_FRAMES)))
    return float(spread), float(waver)


def measure_cycle_irregularity(samples: Samples, contour: Contour) -> Samples:
    """Return log percentiles of jitter, shimmer and subharmonics in two bands, or NaN for unvoiced `samples`."""
    frames = _list_loud_voiced_frames(contour)
    if len(frames) < MIN_VOICED_FRAMES:
        return np.full(_IRREGULARITY_FEATURE_COUNT, np.nan, np.float32)
    frames = frames[:: 1 + len(frames) // _MAX_IRREGULARITY_FRAMES]
    band_features = []
    for band_hz in _IRREGULARITY_BANDS_HZ:
        band_filter = signal.butter(2, band_hz, "bandpass", fs=MODEL_SAMPLE_RATE, output="sos")
        waveform = np.pad(signal.sosfilt(band_filter, samples), _PADDING_FRAMES * HOP_LENGTH)
        rows = [
            _measure_cycles(
                waveform, (frame + _PADDING_FRAMES) * HOP_LENGTH, MODEL_SAMPLE_RATE / contour.pitch_hz[frame]
            )
            for frame in frames.tolist()
        ]
        band_features.append(np.log(np.percentile(rows, _IRREGULARITY_PERCENTILES, axis=0) + 1e-4))
    return np.ravel(band_features).astype(np.float32)


def _compute_power_spectrogram(samples: Samples, contour: Contour) -> tuple[np.ndarray, np.ndarray]:
    """Return the power, with a column for each frame of `contour`, and each row's frequency in Hz."""
    power = np.abs(librosa.stft(samples, n_fft=2 * HOP_LENGTH, hop_length=HOP_LENGTH))[:, : len(contour.level_db)] ** 2
    return power, librosa.fft_frequencies(sr=MODEL_SAMPLE_RATE, n_fft=2 * HOP_LENGTH)


def _get_loud_mask(contour: Contour) -> np.ndarray:
    return contour.level_db > contour.loud_db - _LOUD_RANGE_DB


def _list_loud_voiced_frames(contour: Contour) -> np.ndarray:
    return np.flatnonzero(_get_loud_mask(contour) & (contour.pitch_hz > 0))


def _compute_prosody_features(contour: Contour) -> np.ndarray:
    is_voiced = contour.pitch_hz > 0
    if is_voiced.sum() < MIN_VOICED_FRAMES:
        return np.full(_PROSODY_FEATURE_COUNT, np.nan)
    pitch = convert_to_semitones(contour.pitch_hz[is_voiced])
    low, median, high = np.percentile(pitch, [10, 50, 90])
    level_db = contour.level_db[is_voiced] - contour.loud_db
    mean_step = np.abs(np.diff(pitch)).clip(max=2).mean()
    voiced_fraction = is_voiced[contour.speech_span].mean()
    return np.array(
        [median, high, low, high - low, pitch.std(), mean_step, level_db.std(), level_db.mean(), voiced_fraction]
    )


def _compute_periodicity(samples: Samples, contour: Contour) -> np.ndarray:
    """Return, for each band, percentiles of the autocorrelation at one period, and of its increase at two periods."""
    frames = _list_loud_voiced_frames(contour)
    if len(frames) < MIN_VOICED_FRAMES:
        return np.full(_PERIODICITY_FEATURE_COUNT, np.nan)
    padded_samples = np.pad(samples, _WINDOW_LENGTH // 2)
    windows = librosa.util.frame(padded_samples, frame_length=_WINDOW_LENGTH, hop_length=HOP_LENGTH, axis=0)
    chunks = np.array_split(frames, -(-len(frames) // _MAX_CHUNK_FRAMES))
    peaks = np.concatenate(
        [_find_autocorrelation_peaks(windows[chunk], contour.pitch_hz[chunk]) for chunk in chunks], 2
    )
    features = []
    for first_peak, second_peak in peaks:
        features += [*np.percentile(first_peak, [25, 50, 85]), *np.percentile(second_peak - first_peak, [15, 50, 85])]
    return np.array(features)


def _find_autocorrelation_peaks(windows: Samples, pitch_hz: Samples) -> np.ndarray:
    """Return bands × 2 × frames: the peak autocorrelation near a lag of one period, and of two."""
    taper = np.hanning(_WINDOW_LENGTH)
    power = np.abs(np.fft.rfft(windows * taper, 2 * _WINDOW_LENGTH)) ** 2
    frequencies = np.fft.rfftfreq(2 * _WINDOW_LENGTH, 1 / MODEL_SAMPLE_RATE)
    taper_correlation = np.correlate(taper, taper, "full")[_WINDOW_LENGTH - 1 :][:_LAG_COUNT] / (taper @ taper)
    lag_periods = np.arange(_LAG_COUNT) * pitch_hz[:, None] / MODEL_SAMPLE_RATE
    band_peaks = []
    for low_hz, high_hz in _PERIODICITY_BANDS_HZ:
        correlation = np.fft.irfft(power * ((frequencies >= low_hz) & (frequencies < high_hz)))[:, :_LAG_COUNT]
        correlation = correlation / (correlation[:, :1] + 1e-12) / taper_correlation
        band_peaks.append(
            [np.where(np.abs(lag_periods - count) < 0.12 * count, correlation, -1).max(1) for count in (1, 2)]
        )
    return np.array(band_peaks)


def _measure_cycles(waveform: np.ndarray, centre: int, period: float) -> list[float]:
    """Compare five pitch cycles around the sample `centre`. Second differences exclude a steady glide or crescendo."""
    length, search_radius = round(period), max(2, round(_PERIOD_SEARCH_FRACTION * period))
    start = centre - 3 * length
    start += int(np.argmax(np.abs(waveform[start : start + length]))) - length // 4  # One whole pulse in each cycle.
    periods, similarities, cycles = [], [], [waveform[start : start + length]]
    for _ in range(4):
        search_region = waveform[start + length - search_radius : start + 2 * length + search_radius]
        energy = np.convolve(search_region**2, np.ones(length), "valid") * (cycles[-1] @ cycles[-1])
        correlation = np.correlate(search_region, cycles[-1]) / np.sqrt(energy + 1e-18)
        peak_index = 1 + int(np.argmax(correlation[1:-1]))
        before, peak, after = correlation[peak_index - 1 : peak_index + 2]
        offset = min(0.5, max(-0.5, 0.5 * (after - before) / max(1e-9, 2 * peak - before - after)))  # Parabolic fit.
        periods.append((length - search_radius + peak_index + offset) / period)
        similarities.append(peak + 0.25 * (after - before) * offset)
        start += length - search_radius + peak_index
        cycles.append(waveform[start : start + length])
    log_amplitudes = 0.5 * np.log(np.square(cycles).sum(1) + 1e-12)
    return [
        np.abs(np.diff(periods)).mean(),
        np.abs(np.diff(periods, 2)).mean(),
        np.abs(np.diff(log_amplitudes, 2)).mean(),
        abs(np.diff(log_amplitudes, 4)[0]),
        max(0, 1 - min(similarities)),
        max(0, 1 - max(similarities)),
    ]
