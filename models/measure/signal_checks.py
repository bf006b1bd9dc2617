"""Defects that signal processing detects without a model: clipping, and the way in which a clip ends."""

import librosa
import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from models.audio import MODEL_SAMPLE_RATE, Audio, Samples
from models.measure.contour import FRAME_SECONDS, HOP_LENGTH, Contour, remove_rumble
from models.measure.predictors import normalise_vectors
from models.measure.result import Finding, Span

_PEAK_TOLERANCE = 0.002
_LEVEL_COEFFICIENT_WEIGHT = 1.4
# Two frames belong to one sustained sound within this cepstral distance, or above this cosine of Whisper's frames.
_MAX_CEPSTRAL_DISTANCE_DB = 35.0
_MIN_PHONE_SIMILARITY = 0.35
_FINAL_REGION_SECONDS = 0.8  # A sustained sound is final if it stops this close to the end of speech.
_MIN_PAUSE_SECONDS = 0.14  # Longer than the closure of a final "t" or "k".
_MAX_FIRST_SOUND_SECONDS, _MIN_LEAK_LOG_ODDS = 0.9, -2.0
_MIN_SOUND_SECONDS, _MAX_ISOLATED_SOUND_SECONDS = 0.09, 1.3


def measure_clipping(audio: Audio, contour: Contour) -> tuple[float, Span]:
    """Return the fraction of the speech's samples that lie on a flat peak, at any level, and their span."""
    magnitudes = audio.samples + np.float32(audio.removed_offset)  # Clipping occurred before the offset was removed.
    np.abs(magnitudes, out=magnitudes)
    is_at_peak = magnitudes >= magnitudes.max() * (1 - _PEAK_TOLERANCE)
    clipped_indices = np.flatnonzero(is_at_peak[1:] & is_at_peak[:-1])
    if not len(clipped_indices):
        return 0.0, (0.0, 0.0)
    fraction = len(clipped_indices) / (int(contour.speech_mask.sum()) * FRAME_SECONDS * audio.rate)
    return fraction, (int(clipped_indices[0]) / audio.rate, int(clipped_indices[-1]) / audio.rate)


def measure_end_level(samples: Samples, contour: Contour) -> tuple[float, float]:
    """Return the level at which the sound stops, in dB relative to `contour.loud_db`, and that time in seconds."""
    block_length = MODEL_SAMPLE_RATE // 100
    blocks = remove_rumble(samples)[len(samples) % block_length :].reshape(-1, block_length)
    level_db = 20 * np.log10(blocks.std(1) + 1e-7) - contour.loud_db
    background_db = np.percentile(contour.level_db, 5) - contour.loud_db
    last_nonsilent = int(np.flatnonzero(level_db > min(-55, level_db.max() - 1))[-1])
    # A cut may be followed by silence or by room noise. In both cases the level drops abruptly.
    last_audible = int(np.flatnonzero(level_db >= min(max(background_db + 8, -40), level_db.max()))[-1])
    preceding_db = level_db[max(0, last_audible - 6) : max(1, last_audible - 1)].min()
    following_db = level_db[last_audible + 1 : last_audible + 3].max(initial=-99)
    stop = last_audible if preceding_db > -22 and following_db < preceding_db - 30 else last_nonsilent
    end_db = float(level_db[max(0, stop - 2) : max(1, stop)].mean())  # Excludes the last 10 ms, which may be a fade.
    return end_db if end_db > background_db + 9 else -60.0, (stop + 1) / 100


def measure_final_elongation(samples: Samples, contour: Contour, phone_frames: Samples) -> tuple[float, Span]:
    """Return the duration in seconds, and the span, of the longest sustained voiced sound at the end.

    The duration is the mean of two estimates with different errors: one from the cepstrum, in which all of "meeting"
    is one sound, and one from `phone_frames`, which has a row for each frame of `contour`.
    """
    # A clip may consist of one vowel, with no frame of background.
    background_db = min(float(np.percentile(contour.level_db, 10)), contour.loud_db - 8)
    is_audible = contour.level_db > max(contour.loud_db - 24, background_db + 6)
    end = int(max((stop for start, stop in find_runs(is_audible) if stop - start >= 6), default=len(is_audible)))
    region = slice(max(0, end - int(3 / FRAME_SECONDS)), min(len(is_audible), end + 16))
    mel = librosa.feature.melspectrogram(
        y=samples, sr=MODEL_SAMPLE_RATE, n_fft=2 * HOP_LENGTH, hop_length=HOP_LENGTH, n_mels=20, fmin=250, fmax=6000
    )
    spectrum = librosa.power_to_db(uniform_filter1d(mel, 3)[:, region], top_db=60)
    cepstrum = librosa.feature.mfcc(S=spectrum, n_mfcc=7).T * [_LEVEL_COEFFICIENT_WEIGHT, *[1] * 6]
    distances = np.linalg.norm(cepstrum[None] - uniform_filter1d(cepstrum, 5, axis=0)[:, None], axis=2)
    phone_frames = normalise_vectors(uniform_filter1d(phone_frames[region], 3, axis=0))

    # A frame near a voiced one counts as voiced, since the pitch of a creaky vowel has gaps.
    is_voiced, is_near_voiced = (maximum_filter1d(contour.pitch_hz, size) > 0 for size in (7, 21))
    change_matrices = [
        (distances >= _MAX_CEPSTRAL_DISTANCE_DB) | ~(is_audible & is_voiced)[region],
        (phone_frames @ phone_frames.T < _MIN_PHONE_SIMILARITY) | ~(contour.speech_mask & is_near_voiced)[region],
    ]
    spans = np.array([_find_longest_steady_span(matrix, end - region.start) for matrix in change_matrices])
    start, stop = (region.start + spans[np.diff(spans).argmax()]) * FRAME_SECONDS
    return float(np.diff(spans).mean()) * FRAME_SECONDS, (float(start), float(stop))


def _find_longest_steady_span(has_changed: np.ndarray, end_frame: int) -> tuple[int, int]:
    """`has_changed` is frames × frames. Only a span that stops near `end_frame` counts."""
    frames = np.arange(len(has_changed))
    starts = np.where(has_changed & (frames <= frames[:, None]), frames, -1).max(1) + 1
    stops = np.where(has_changed & (frames >= frames[:, None]), frames, len(frames)).min(1)
    lengths = (stops - starts).clip(0) * (stops >= end_frame - _FINAL_REGION_SECONDS / FRAME_SECONDS)
    return int(stops[lengths.argmax()] - lengths.max()), int(stops[lengths.argmax()])


def find_isolated_last_sound(contour: Contour) -> tuple[Span | None, float]:
    """Return the span of a short last sound that follows a pause, and the pause in seconds. It may be a word."""
    *earlier_spans, (start, stop) = _find_sounds(contour)
    if not earlier_spans or stop - start > _MAX_ISOLATED_SOUND_SECONDS:
        return None, 0.0
    return (start, stop), start - earlier_spans[-1][1]


def find_suspect_first_sound(contour: Contour, leak: Finding) -> Span | None:
    """Return the span of a voiced first sound that the detector suspects, or that is short and precedes a pause."""
    sounds = _find_sounds(contour)
    is_isolated = len(sounds) > 1 and sounds[0][1] - sounds[0][0] <= _MAX_FIRST_SOUND_SECONDS
    is_suspected = leak.value > _MIN_LEAK_LOG_ODDS and leak.end < min(sounds[0][0] + 1.5, sounds[-1][1] - 0.2)
    if not is_suspected and not is_isolated:
        return None
    start, end = (leak.start, leak.end) if is_suspected else sounds[0]
    voiced_frame_count = np.count_nonzero(contour.pitch_hz[int(start / FRAME_SECONDS) : int(end / FRAME_SECONDS)])
    return (start, end) if voiced_frame_count >= 3 or leak.value > 0 else None  # A breath is no fault.


def measure_speaking_seconds(contour: Contour) -> float:
    """Return the time from the first sound to the last, excluding long pauses."""
    spans = np.array(_find_sounds(contour))
    gaps = spans[1:, 0] - spans[:-1, 1]
    return float(spans[-1, 1] - spans[0, 0] - gaps[gaps > 2 * _MIN_PAUSE_SECONDS].sum())


def list_voiced_sounds(contour: Contour) -> list[tuple[float, float, float]]:
    """Return the start, the end and the voiced duration of each audible span between pauses, in seconds."""
    voiced_times = np.flatnonzero(contour.pitch_hz) * FRAME_SECONDS
    return [
        (round(start, 3), round(end, 3), round(int(np.ptp(voiced_times.searchsorted([start, end]))) * FRAME_SECONDS, 3))
        for start, end in _find_sounds(contour)
    ]


def _find_sounds(contour: Contour) -> list[Span]:
    """Return the audible spans between pauses, or the whole clip if there is none."""
    level_db, background_db = contour.level_db, float(np.percentile(contour.level_db, 10))
    snr_db = contour.loud_db - background_db  # The thresholds are lower for a quiet voice in a noisy room.
    runs = find_runs(level_db > max(contour.loud_db - 28, background_db + min(6, 0.35 * snr_db)))
    runs = runs[runs[:, 1] - runs[:, 0] > 2]  # Excludes clicks.
    is_audible = level_db > max(contour.loud_db - 17, background_db + min(7.5, 0.45 * snr_db))
    pause_indices = np.flatnonzero(runs[1:, 0] - runs[:-1, 1] >= _MIN_PAUSE_SECONDS / FRAME_SECONDS)
    spans = [(int(group[0, 0]), int(group[-1, 1])) for group in np.split(runs, pause_indices + 1) if len(group)]
    spans = [span for span in spans if is_audible[slice(*span)].sum() * FRAME_SECONDS >= _MIN_SOUND_SECONDS]
    return [(start * FRAME_SECONDS, stop * FRAME_SECONDS) for start, stop in spans or [(0, len(level_db))]]


def find_runs(mask: np.ndarray) -> np.ndarray:
    """Return a row of start and stop for each run of True in `mask`."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
