"""A clip's waveform outline, pitch curve and spectrogram, for the page."""

import io
from typing import TypedDict

import numpy as np

from models.audio import Audio
from models.measure.contour import Contour, convert_to_semitones

_BAR_COUNT = 140
_WINDOW_LENGTH, _MAX_COLUMN_COUNT, _DYNAMIC_RANGE_DB = 512, 900, 65


class WaveformPreview(TypedDict):
    waveform: list[int]  # Bar heights, from 0 to 100.
    pitch: list[int]  # Tenths of a semitone above 50 Hz; 0 where unvoiced.


def compute_outline(contour: Contour) -> WaveformPreview:
    heights = (10 ** ((contour.level_db - contour.level_db.max()) / 20)) ** 0.7 * (contour.level_db > -80)
    starts = np.arange(_BAR_COUNT) * len(heights) // _BAR_COUNT
    pitch = 10 * (convert_to_semitones(contour.pitch_hz[starts].clip(min=50)) + 12)
    return {
        "waveform": (100 * np.maximum.reduceat(heights, starts)).astype(int).tolist(),
        "pitch": pitch.astype(int).tolist(),
    }


def render_spectrogram(audio: Audio) -> bytes:
    """Return a PNG of 0 to 8 kHz. The level is its alpha channel, so that the page can set the colour."""
    from PIL import Image

    samples = np.pad(np.diff(audio.model_samples), _WINDOW_LENGTH // 2)  # The first difference is a pre-emphasis.
    hop_length = max(32, len(samples) // _MAX_COLUMN_COUNT)
    frames = np.lib.stride_tricks.sliding_window_view(samples, _WINDOW_LENGTH)[::hop_length]
    level_db = 20 * np.log10(np.abs(np.fft.rfft(frames * np.hanning(_WINDOW_LENGTH))).T[::-1] + 1e-9)
    alpha = (255 * (1 + (level_db - max(level_db.max(), -40)) / _DYNAMIC_RANGE_DB).clip(0, 1) ** 1.6).astype(np.uint8)
    Image.fromarray(np.dstack([np.zeros_like(alpha), alpha])).save(output := io.BytesIO(), "PNG", compress_level=1)
    return output.getvalue()
