"""The first values of a Kokoro latent, which modify the text, pitch contour and waveform outside the frozen graph."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

import librosa
import numpy as np
from scipy import ndimage, signal

from models.audio import Samples
from models.engines.kokoro.graph import PITCH_FRAME_RATE, SAMPLE_RATE
from models.measure.contour import convert_to_semitones

# Each control has the name and the unit of the measure that it changes. Stored latents depend on this order.
CONTROL_NAMES = ("pitch", "range", "pace", "waver", "brightness", "roughness", "pauses")
MIN_VALUES = np.array([-12, np.log(0.1), np.log(0.5), -0.5, -12, -8, -0.2])
MAX_VALUES = np.array([12, np.log(3), np.log(2), 1.5, 12, 16, 0.3])
MIN_VOICED_HZ = 60
GAINS = {"range": 1.35}  # Tracked pitch is noisier than the graph's pitch, so its measured range changes less.
WAVER_PER_TREMOR_SEMITONE = 0.45

_TREMOR_HZ = 6.5
_UNMODIFIED_WAVER = 0.3
_SHELF_HZ = 1_250
_PAUSE_SECONDS = 0.34
_FRACTION_PER_PAUSE = 0.09  # What one pause adds to the measure "pauses".
_LOG_RATE_PER_PAUSE = 0.2  # What one pause subtracts from ln(rate), including the lengthened word before it.
_WORD_BOUNDARY_PATTERN = re.compile(r"(?<=\w\w)(?= \w)|(?<=[はがをにでともてら])(?=[一-龯ァ-ヶ])")

Controls = Mapping[str, float]


def split_at_pauses(text: str, controls: Controls) -> list[str]:
    """Return phrases to synthesise separately, since Kokoro ignores most punctuation inside a sentence."""
    pause_count = _count_pauses(controls)
    if pause_count < 0:
        return [re.sub(r"(?<!\d),|、|(…|\.{3})(?=.*\w)", "" if "、" in text else " ", text)]
    boundaries = np.array([match.start() for match in _WORD_BOUNDARY_PATTERN.finditer(text)])
    groups = np.array_split(boundaries, pause_count) if pause_count else []
    offsets = [group[len(group) // 2] for group in groups if len(group)]
    return [text[start:stop] + "…" * (stop is not None) for start, stop in pairwise([0, *offsets, None])]


def join_phrases(phrases: Sequence[Samples]) -> Samples:
    """Trim the silence between `phrases`, almost a second on each side, to `_PAUSE_SECONDS`."""
    spans = [list(librosa.effects.trim(phrase, top_db=28, frame_length=512, hop_length=128)[1]) for phrase in phrases]
    spans[0][0], spans[-1][1] = 0, len(phrases[-1])
    margin = int(_PAUSE_SECONDS / 2 * SAMPLE_RATE)
    return np.concatenate(
        [phrase[max(0, start - margin) : stop + margin] for phrase, (start, stop) in zip(phrases, spans, strict=True)]
    )


def compute_speed(controls: Controls) -> float:
    """Return Kokoro's speed input. It compensates for added pauses, so that the overall rate equals "pace"."""
    return float(np.exp(controls["pace"] + _LOG_RATE_PER_PAUSE * max(0, _count_pauses(controls))))


def apply_pitch_controls(pitch_hz: Samples, controls: Controls) -> Samples:
    pitch_hz = pitch_hz.copy()
    if (voiced_frames := np.flatnonzero(pitch_hz > MIN_VOICED_HZ)).size:
        semitones = convert_to_semitones(pitch_hz[voiced_frames])
        if (waver := controls["waver"]) < 0:
            smoothed = ndimage.uniform_filter1d(semitones, round(PITCH_FRAME_RATE / _TREMOR_HZ))
            semitones += min(0.8, -waver / _UNMODIFIED_WAVER) * (smoothed - semitones).clip(-1.5, 1.5)
        # Clipped, so that the glides at voicing boundaries are not amplified.
        deviations = (semitones - np.median(semitones)).clip(-4, 6)
        semitones += (np.exp(controls["range"]) - 1) * deviations + controls["pitch"]
        tremor = np.sin(2 * np.pi * _TREMOR_HZ * voiced_frames / PITCH_FRAME_RATE)
        semitones += max(0, waver) / WAVER_PER_TREMOR_SEMITONE * tremor
        pitch_hz[voiced_frames] = np.maximum(MIN_VOICED_HZ, 100 * 2 ** (semitones / 12))
    return pitch_hz


def apply_timbre_controls(samples: Samples, controls: Controls) -> Samples:
    """Apply brightness and roughness, and restore the RMS level of `samples`."""
    output = samples.astype(np.float64)
    if gain_db := controls["brightness"]:
        low_band = signal.sosfiltfilt(signal.butter(2, _SHELF_HZ, fs=SAMPLE_RATE, output="sos"), output)
        output = low_band + 10 ** (gain_db / 20) * (output - low_band)
    if (depth := 0.03 * (controls["roughness"] - 0.7)) > 0:  # Slight roughness would only sound like a defect.
        noise = np.random.default_rng(0).normal(size=len(output))
        modulation = signal.sosfilt(signal.butter(2, (40, 120), "bandpass", fs=SAMPLE_RATE, output="sos"), noise)
        output *= 1 + min(depth, 0.5) * modulation / modulation.std()
    return (output * samples.std() / (output.std() + 1e-12)).astype(np.float32)


def _count_pauses(controls: Controls) -> int:
    """Return the number of pauses to add. A negative number removes the text's own pauses."""
    return round(controls["pauses"] / _FRACTION_PER_PAUSE)
