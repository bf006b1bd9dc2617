"""The real models, on a speaker who is not in their training data."""

import sys

import numpy as np
import pytest
from scipy import signal

from curation.rules.features import AcousticFeatures, MeasuredTake
from curation.rules.speaker_stats import Baseline, SpeakerStats
from curation.scoring import metrics
from models.audio import MODEL_SAMPLE_RATE, Audio
from models.errors import ModelUnavailableError
from models.measure.pipeline import MeasurementPipeline
from models.measure.speaker_embedding import load_speaker_encoder

pytestmark = pytest.mark.usefixtures("prevalidated_base_model")
NOISE = np.random.default_rng(0).standard_normal(10 * MODEL_SAMPLE_RATE)


def find_loudest_sample(clip):
    return int(np.argmax(np.convolve(clip**2, np.ones(800), "same")))


def add_noise(clip):
    return clip + NOISE[: len(clip)] * clip.std() / 5.6


def add_reverberation(clip):
    return signal.fftconvolve(clip, NOISE[:9600] * np.logspace(0, -3, 9600)) / 40


def add_roughness(clip):
    return clip * (1 + 0.6 * np.interp(np.arange(len(clip)) / 120, np.arange(2000), NOISE[:2000]))


def elongate_vowel(clip):
    vowel = np.tile(clip[find_loudest_sample(clip) :][:160], 70) * np.linspace(1, 0.5, 11_200)
    return np.concatenate(
        [clip[: find_loudest_sample(clip)], vowel, vowel[:2400] * np.logspace(-0.3, -3, 2400), clip[:1600]]
    )


def append_beep(clip):
    return np.concatenate([clip, clip[:2400], np.sin(np.arange(4800) / 3) * clip.std(), clip[:2400]])


def add_melody(clip):
    notes = np.repeat([262, 330, 392, 349, 294, 440] * 3, 4_000)[: len(clip)]
    phase = 2 * np.pi * np.cumsum(notes) / MODEL_SAMPLE_RATE
    melody = sum(np.sin(order * phase) / order for order in range(1, 6))
    return clip + melody * clip.std() / melody.std() / 5.6


def prepend_own_syllable(clip):
    syllable = clip[find_loudest_sample(clip) - 2_400 :][:4_800] * signal.windows.tukey(4_800, 0.2)
    return np.concatenate([syllable, clip])


def freeze_grain(clip):
    start = find_loudest_sample(clip)
    return np.concatenate([clip[:start], np.tile(clip[start : start + 110], 40), clip[start:]])


@pytest.fixture(scope="module")
def score_clip(feature_extractor, speech):
    pipeline = MeasurementPipeline("base", feature_extractor, "en", "cpu")

    def measure_take(take_id, samples, script):
        (result,) = pipeline.measure_clips(
            [Audio(samples.astype(np.float32), MODEL_SAMPLE_RATE)], [script], lambda *_: ()
        )
        features = AcousticFeatures.from_measurement(result.features, result.vectors)
        match = metrics.compute_match(script, None, result.transcript, features, "en")
        return MeasuredTake(take_id, "neutral", features, metrics.compute_pace(match, features)), match

    clean_takes = [
        measure_take(take_id, clip, script)[0] for take_id, (clip, script) in enumerate(zip(*speech, strict=True))
    ]

    def score_transformed_clip(transform):
        take, match = measure_take(9, transform(speech[0][0]), speech[1][0])
        stats = SpeakerStats.from_takes([*clean_takes[1:], take])
        baseline = Baseline.from_features([other.features for other in clean_takes[1:]])
        flag_names = [flag.name for flag in metrics.compute_flags(take, match, stats)]
        return flag_names, metrics.compare_with_baseline(take, stats, baseline).expression

    return score_transformed_clip


@pytest.mark.parametrize(
    ("flag", "transform"),
    [
        ("noisy", add_noise),
        ("room", add_reverberation),
        ("rough", add_roughness),
        ("elongated", elongate_vowel),
        ("extra_sound", append_beep),
        ("clipped", lambda clip: (clip / abs(clip).max() * 6).clip(-1, 1) / 2),
        ("cut_off", lambda clip: clip[: find_loudest_sample(clip)]),
        ("extra_sound", prepend_own_syllable),
        ("music", add_melody),
        ("muffled", lambda clip: signal.sosfilt(signal.butter(6, 3_000, fs=MODEL_SAMPLE_RATE, output="sos"), clip)),
        ("silent", lambda clip: clip * 0),
    ],
)
def test_synthetic_damage_is_flagged(score_clip, flag, transform):
    assert flag in score_clip(transform)[0]


def test_detector_locates_a_kind_of_fault_that_it_was_not_trained_on(feature_extractor, speech):
    clip = speech[0][0]
    clean, faulty = (
        feature_extractor.extract_features(Audio(samples, MODEL_SAMPLE_RATE)).features["sound"]["artefact"]
        for samples in (clip, freeze_grain(clip))
    )
    assert clean.value < 0 < 4 < faulty.value
    assert faulty.start < find_loudest_sample(clip) / MODEL_SAMPLE_RATE + 0.1 < faulty.end < faulty.start + 0.5


def test_expression_is_independent_of_level_and_not_raised_by_damage(score_clip):
    flags, expression = score_clip(lambda clip: clip)
    assert flags == []
    assert score_clip(lambda clip: clip / 20) == ([], pytest.approx(expression, abs=0.005))
    assert max(score_clip(add_noise)[1], score_clip(add_reverberation)[1]) < expression + 0.1


@pytest.mark.parametrize(
    "samples", [np.zeros(160), NOISE[:200] / 9, np.ones(8000), np.r_[np.zeros(8000), 1.0], NOISE[:9000] / 9]
)
def test_degenerate_clips_give_finite_measurements(feature_extractor, samples):
    result = feature_extractor.extract_features(Audio(samples.astype(np.float32), MODEL_SAMPLE_RATE))
    features = result.features | result.features["sound"] | {"sound": None}
    values = [value for value in features.values() if value is not None]
    assert all(np.isfinite(value).all() for value in [*values, *result.vectors.values()])
    assert result.features["speaking_seconds"] > 0


def test_missing_speaker_encoder_package_error_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "speechbrain", None)
    with pytest.raises(ModelUnavailableError, match=r"\[ecapa\]"):
        load_speaker_encoder("ecapa", "", "cpu")


def test_only_the_different_voice_is_flagged(feature_extractor, speech):
    segments = [segment for clip in speech[0] for segment in np.array_split(clip, 2)]
    other_voice = signal.resample_poly(speech[0][0], 3, 5).astype(np.float32)
    results = (
        feature_extractor.extract_features(Audio(samples, MODEL_SAMPLE_RATE)) for samples in [*segments, other_voice]
    )
    takes = [
        MeasuredTake(take_id, "neutral", AcousticFeatures.from_measurement(result.features, result.vectors), 4)
        for take_id, result in enumerate(results)
    ]
    match, speaker_stats = (
        metrics.compute_match("Same.", None, "Same.", takes[0].features, "en"),
        SpeakerStats.from_takes(takes),
    )
    is_flagged = [
        "other_voice" in [flag.name for flag in metrics.compute_flags(take, match, speaker_stats)] for take in takes
    ]
    assert is_flagged == [False] * len(segments) + [True]
