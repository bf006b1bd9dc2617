"""Faults of the sound that can be measured exactly: clicks, a cut start, steady tones and drop-outs."""

import numpy as np
from scipy import signal
from scipy.ndimage import maximum_filter, maximum_filter1d, median_filter

from models.audio import MODEL_SAMPLE_RATE, Audio, Samples
from models.measure.contour import HOP_LENGTH, Contour, remove_rumble
from models.measure.result import Finding
from models.measure.signal_checks import find_runs

ABSENT_DB = -60.0  # The level that is reported if there is nothing to measure.

_BLOCK_LENGTH = MODEL_SAMPLE_RATE // 1_000  # Block indices are milliseconds.
_MAX_CLICK_MS, _CLICK_CONTEXTS_MS, _MIN_CLICK_CONTRASTS_DB = 10, (45, 200), (11, 22)
_DIGITAL_SILENCE_DB = -75
_TONE_WINDOW_SECONDS, _MIN_TONE_WINDOW_COUNT, _MAX_TONE_WINDOW_COUNT = 0.25, 5, 60
_MIN_TONE_HZ, _MAX_TONE_HZ, _MIN_TONE_PROMINENCE_DB = 45, 16_000, 7
_MAX_RUMBLE_HZ, _MIN_RUMBLE_RATIO, _MIN_MAINS_RATIO = 300, 60, 14
_MAINS_HZ = np.array([50, 60, 100, 120])
_MIN_GAP_MS, _MAX_GAP_MS, _GAP_EDGE_MS, _MIN_GAP_EDGE_DB = 15, 160, 3, -26


def find_click(samples: Samples) -> Finding:
    """Return the loudest brief sound before the speech or alone in a pause, in dB relative to the speech's peaks."""
    # Rumble can hide a click, and the filter removes a low pop.
    return max(_find_click(samples), _find_click(remove_rumble(samples)))


def _find_click(samples: Samples) -> Finding:
    peaks_db = 20 * np.log10(_split_blocks(np.abs(samples)).max(1) + 1e-7)
    peaks_db -= np.sort(peaks_db)[-3 * _MAX_CLICK_MS]

    def compute_contrast(context_ms: int) -> np.ndarray:
        distance = _MAX_CLICK_MS + context_ms // 2
        context_db = maximum_filter1d(np.pad(peaks_db, distance, constant_values=-200), context_ms)
        return peaks_db - np.maximum(context_db[: -2 * distance], context_db[2 * distance :])

    # Within speech, a plosive's burst can be as brief, but other sounds are near it.
    is_before_speech = np.cumsum(peaks_db > -12) <= 3 * _MAX_CLICK_MS
    contrast_db = np.where(is_before_speech, *map(compute_contrast, _CLICK_CONTEXTS_MS))
    # The context must be near the background, since a weak aspiration may follow a burst.
    background_db = np.percentile(maximum_filter1d(peaks_db, _CLICK_CONTEXTS_MS[0]), 5)
    click_db = np.where(
        contrast_db > (peaks_db - background_db - 10).clip(*_MIN_CLICK_CONTRASTS_DB), peaks_db, ABSENT_DB
    )
    index = int(click_db.argmax())
    return Finding(float(click_db[index]), max(0, index - _MAX_CLICK_MS) / 1_000, (index + _MAX_CLICK_MS) / 1_000)


def measure_start_level(samples: Samples, contour: Contour) -> Finding:
    """Return the level at which the sound begins, after any digital silence, relative to `contour.loud_db`."""
    power = np.square(_split_blocks(remove_rumble(samples))).mean(1) / 10 ** (contour.loud_db / 10)
    # The variance ignores the offset that centring gives to digital silence.
    is_audible = _split_blocks(samples).var(1) > 10 ** ((contour.loud_db + _DIGITAL_SILENCE_DB) / 10)
    start = min(int(is_audible.argmax()), len(power) - 40)
    # The first 4 ms of a file may be a fade, and a sound that stops within 40 ms is a click or a plosive's burst.
    powers = [power[start + 4 : start + 14].mean(), power[start + 14 : start + 40].mean()]
    if start > 4:  # An engine may begin a vowel within milliseconds of digital silence, but not at once.
        powers.append(power[start : start + 3].mean())
    level_db = 10 * np.log10(min(powers) + 1e-9)
    background_db = np.percentile(contour.level_db, 5) - contour.loud_db
    return Finding(float(level_db) if level_db > background_db + 9 else ABSENT_DB, start / 1_000, start / 1_000 + 0.15)


def find_steady_tones(audio: Audio, contour: Contour) -> tuple[Finding, float]:
    """Return the power of the tones that last throughout, in dB relative to the speech, and the strongest's Hz."""
    window_length = int(_TONE_WINDOW_SECONDS * audio.rate)
    frames = np.flatnonzero(contour.level_db > contour.loud_db + _DIGITAL_SILENCE_DB)
    start, stop = ((int(frame) * HOP_LENGTH * audio.rate) // MODEL_SAMPLE_RATE for frame in (frames[0], frames[-1] + 1))
    samples, span = audio.samples[start:stop], (start / audio.rate, stop / audio.rate)
    if (window_count := 2 * len(samples) // window_length - 1) < _MIN_TONE_WINDOW_COUNT:
        return Finding(ABSENT_DB, *span), 0.0
    starts = np.linspace(0, len(samples) - window_length, min(window_count, _MAX_TONE_WINDOW_COUNT)).astype(int)
    windows = np.lib.stride_tricks.sliding_window_view(samples, window_length)[starts]
    frequencies, power = signal.periodogram(windows, audio.rate, "hann")
    steady_power = np.percentile(power, 12, axis=0)  # A voice leaves every frequency at some time.
    # A voice's harmonic moves, so its peak is broad.
    neighbour_power = maximum_filter(steady_power, footprint=np.abs(np.arange(-5, 6)) > 2)
    is_peak = steady_power > neighbour_power * 10 ** (_MIN_TONE_PROMINENCE_DB / 10)
    # A weak low tone is part of a room's rumble, less so at a frequency of the mains.
    is_mains = np.abs(frequencies[:, None] - _MAINS_HZ).min(1) < 2.5
    rumble_power = median_filter(steady_power, 25) * np.where(is_mains, _MIN_MAINS_RATIO, _MIN_RUMBLE_RATIO)
    is_peak &= (frequencies > _MAX_RUMBLE_HZ) | (steady_power > rumble_power)
    is_tone = maximum_filter1d(is_peak, 3)
    tone_power = steady_power * is_tone * (frequencies > _MIN_TONE_HZ) * (frequencies < _MAX_TONE_HZ)
    window_power = power.sum(1)
    speech_power = window_power[window_power >= 0.05 * window_power.max()].mean()
    # No frame is quieter than a tone. This bound excludes a monotonous voice. The periodogram is a density.
    floor_power = np.sort(np.square(_split_blocks(samples, audio.rate // 25)).mean(1))[1] * _TONE_WINDOW_SECONDS
    level_db = 10 * np.log10(min(tone_power.sum(), floor_power) / (speech_power + 1e-20) + 10 ** (ABSENT_DB / 10))
    return Finding(float(level_db), *span), float(frequencies[tone_power.argmax()])


def find_gap(samples: Samples) -> Finding:
    """Return the deepest brief gap with abrupt edges, in dB under the quieter edge. A plosive's closure fades in."""
    level_db = 20 * np.log10(_split_blocks(np.diff(samples, prepend=samples[0])).std(1) + 1e-7)
    level_db -= np.sort(level_db)[-50]
    level_db = level_db.clip(ABSENT_DB)
    gap = Finding(0.0, 0.0, 0.0)
    for threshold_db in (-55, -42):
        for start, stop in find_runs(level_db < threshold_db).tolist():
            if _MIN_GAP_MS <= stop - start <= _MAX_GAP_MS and start > _GAP_EDGE_MS and stop < len(level_db):
                edges_db = level_db[start - _GAP_EDGE_MS : start].max(), level_db[stop:][:_GAP_EDGE_MS].max()
                depth_db = float(min(edges_db) - np.median(level_db[start:stop]))
                if min(edges_db) > _MIN_GAP_EDGE_DB:
                    gap = max(gap, Finding(depth_db, start / 1_000, stop / 1_000))
    return gap


def _split_blocks(samples: Samples, length: int = _BLOCK_LENGTH) -> Samples:
    return samples[: len(samples) // length * length].reshape(-1, length)
