"""Times tokens by the cross-attention of Whisper's alignment heads."""

import base64
import gzip

import numpy as np
import whisper
from scipy.ndimage import gaussian_filter1d
from whisper.audio import TOKENS_PER_SECOND
from whisper.model import ModelDimensions

# By mel bins, encoder layers and decoder layers. A fine-tuned model retains the alignment heads of its size.
_SIZES = {
    (80, 4, 4): "tiny",
    (80, 6, 6): "base",
    (80, 12, 12): "small",
    (80, 24, 24): "medium",
    (80, 32, 32): "large-v2",
    (128, 32, 32): "large-v3",
    (128, 32, 4): "large-v3-turbo",
}
_MIN_MULTILINGUAL_VOCABULARY = 51_865
_ATTENTION_FLOOR = 1e-3
# A token's onset is this quantile of its attention, within these numbers of frames before and after the peak.
_ONSET_QUANTILE, _FRAMES_BEFORE_PEAK, _FRAMES_AFTER_PEAK = 0.25, 15, 8
_ATTENTION_LAG_SECONDS = 0.02


def list_alignment_heads(dims: ModelDimensions) -> list[list[int]]:
    """Return each decoder layer's heads that follow the audio; for an unknown size, all heads of the last half."""
    is_aligned = np.zeros((dims.n_text_layer, dims.n_text_head), bool)
    is_aligned[dims.n_text_layer // 2 :] = True
    if size := _SIZES.get((dims.n_mels, dims.n_audio_layer, dims.n_text_layer)):
        suffix = "" if dims.n_vocab >= _MIN_MULTILINGUAL_VOCABULARY else ".en"
        published = np.frombuffer(gzip.decompress(base64.b85decode(whisper._ALIGNMENT_HEADS[size + suffix])), bool)
        if published.size == is_aligned.size:
            is_aligned = published.reshape(is_aligned.shape)
    return [np.flatnonzero(layer).tolist() for layer in is_aligned]


def compute_onsets(attention: np.ndarray) -> np.ndarray:
    """Return each token's onset in seconds, in ascending order. `attention` is tokens × frames.

    A token's own attention locates it better than the boundary that dynamic time warping draws between two tokens,
    which falls at the start of a pause.
    """
    attention = attention / attention.sum(1, keepdims=True).clip(min=np.finfo(np.float32).tiny)
    peaks = _find_ordered_peaks(np.log(gaussian_filter1d(attention, 1.5, axis=1) + _ATTENTION_FLOOR))
    onsets = []
    for weights, peak, previous_peak in zip(attention, peaks, [0, *peaks], strict=False):
        start = max(previous_peak, peak - _FRAMES_BEFORE_PEAK)
        cumulative = np.cumsum(weights[start : peak + _FRAMES_AFTER_PEAK])
        onsets.append(start + np.searchsorted(cumulative, _ONSET_QUANTILE * cumulative[-1]))
    return (np.maximum.accumulate(onsets) / TOKENS_PER_SECOND - _ATTENTION_LAG_SECONDS).clip(min=0)


def _find_ordered_peaks(scores: np.ndarray) -> list[int]:
    """Return a frame for each row of `scores`, in ascending order and with the highest total, by Viterbi search."""
    totals = scores.copy()
    for row in range(1, len(totals)):
        totals[row] += np.maximum.accumulate(totals[row - 1])
    peaks = [totals.shape[1] - 1]
    for row_totals in totals[::-1]:
        peaks.append(int(row_totals[: peaks[-1] + 1].argmax()))
    return peaks[:0:-1]
