"""Pitch, level and timing by Praat, which the product itself does not use."""

import numpy as np
import parselmouth
from parselmouth.praat import call

from models.audio import MODEL_SAMPLE_RATE, Audio, Samples


def measure_prosody(clip: Audio) -> dict[str, float]:
    """Return, by axis: semitones, ln of the range in semitones, and ln of the rate."""
    sound, (start, stop) = (
        parselmouth.Sound(clip.model_samples, MODEL_SAMPLE_RATE),
        find_speech_span(clip.model_samples),
    )
    # A second pass, within limits set by the first, removes most octave errors.
    low, high = np.percentile(_extract_voiced_pitch(sound.extract_part(start, stop), 55, 700), [35, 65])
    semitones = 12 * np.log2(_extract_voiced_pitch(sound.extract_part(start, stop), 0.65 * low, 1.9 * high) / 100)
    low, median, high = np.percentile(semitones, [15, 50, 85])
    return {"high": median, "emotional": np.log(high - low + 0.1), "fast": -np.log(stop - start)}


def analyse_frames(clip: Samples) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Times, pitch and level."""
    sound = parselmouth.Sound(clip, MODEL_SAMPLE_RATE)
    level = call(sound, "Filter (stop Hann band)", 0, 250, 50).to_intensity(100, 0.01)  # Above the rumble.
    pitch = sound.to_pitch(0.01, 60, 600)
    return pitch.xs(), pitch.selected_array["frequency"], np.interp(pitch.xs(), level.xs(), level.values[0])


def find_speech_span(clip: Samples) -> tuple[float, float]:
    times, _, level = analyse_frames(clip)
    speech_times = times[level > max(level.max() - 30, min(np.percentile(level, 10) + 8, level.max() - 10))]
    return speech_times[0], speech_times[-1]


def _extract_voiced_pitch(sound: parselmouth.Sound, floor: float, ceiling: float) -> np.ndarray:
    hz = sound.to_pitch(0.01, floor, ceiling).selected_array["frequency"]
    return hz[hz > 0] if hz.any() else np.array([100.0])
