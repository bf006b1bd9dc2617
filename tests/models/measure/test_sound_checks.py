import numpy as np
import pytest

from models.audio import MODEL_SAMPLE_RATE, Audio
from models.measure import sound_checks
from models.measure.contour import compute_level_contour
from models.measure.repetition import list_copied_sounds


def find_loudest_sample(clip):
    return int(np.argmax(np.convolve(clip**2, np.ones(800), "same")))


@pytest.fixture(params=range(3))
def clip(request, speech):
    return speech[0][request.param].copy()


@pytest.mark.parametrize("length", [2, 80])
def test_click_is_found_before_the_speech(clip, length):
    clip = np.pad(clip, (4_000, 0))
    assert sound_checks.find_click(clip).value < -20
    clip[1_600 : 1_600 + length] += 0.8 * np.abs(clip).max()
    value, start, end = sound_checks.find_click(clip)
    assert value > -3
    assert start < 0.1 < end


@pytest.mark.parametrize("silence_length", [0, 3_200])
def test_start_inside_a_syllable_has_a_high_level(clip, silence_length):
    cut_clip = np.pad(clip[find_loudest_sample(clip) :], (silence_length, 0))
    whole, cut = (sound_checks.measure_start_level(*compute_level_contour(samples)) for samples in (clip, cut_clip))
    assert whole.value < -25 < -10 < cut.value
    assert cut.start == pytest.approx(silence_length / MODEL_SAMPLE_RATE, abs=0.01)


@pytest.mark.parametrize(("hz", "rate"), [(100, 16_000), (1_000, 16_000), (10_000, 24_000)])
def test_tone_is_measured_at_the_clips_own_rate(clip, hz, rate):
    samples, contour = Audio(clip, MODEL_SAMPLE_RATE).resample_to(rate), compute_level_contour(clip)[1]
    assert sound_checks.find_steady_tones(Audio(samples, rate), contour)[0].value < -29
    samples = samples + 0.1 * np.sqrt(2) * samples.std() * np.sin(2 * np.pi * hz * np.arange(len(samples)) / rate)
    finding, tone_hz = sound_checks.find_steady_tones(Audio(samples, rate), contour)
    assert (finding.value, tone_hz) == (pytest.approx(-21, abs=3), pytest.approx(hz, abs=4))


@pytest.mark.parametrize("length", [480, 960])
def test_gap_inside_a_word_is_found(clip, length):
    assert sound_checks.find_gap(clip).value < 30
    start = find_loudest_sample(clip) - length // 2
    clip[start : start + length] = 0
    value, *span = sound_checks.find_gap(clip)
    assert value > 38
    assert span == pytest.approx([start / MODEL_SAMPLE_RATE, (start + length) / MODEL_SAMPLE_RATE], abs=0.01)


@pytest.mark.parametrize("pause_length", [0, 3_200])
def test_repeated_syllable_is_found_across_a_pause(clip, pause_length):
    end = find_loudest_sample(clip) + 2_000
    repeated = np.concatenate([clip[:end], np.zeros(pause_length, np.float32), 0.8 * clip[end - 4_000 :]])
    assert list_copied_sounds(*compute_level_contour(clip)) == []
    start, stop, similarity = max(list_copied_sounds(*compute_level_contour(repeated)), key=lambda copy: copy[2])
    assert start < end / MODEL_SAMPLE_RATE < stop
    assert similarity > 0.8
