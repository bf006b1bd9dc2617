from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from curation.rules.features import AcousticFeatures, MeasuredTake
from curation.rules.speaker_stats import Baseline, SpeakerStats
from curation.scoring import metrics
from models.audio import MODEL_SAMPLE_RATE, Audio
from models.engines import LocalEngine, Reference, Request
from models.engines.kokoro import graph
from models.engines.kokoro.phonemes import phonemise_text
from models.engines.kokoro.settings import KokoroSettings
from models.engines.kokoro.voices import load_voice
from models.errors import RequestRejectedError
from models.measure import contour
from models.measure.pipeline import MeasurementPipeline

pytestmark = pytest.mark.usefixtures("prevalidated_base_model")
SETTINGS = KokoroSettings()


@pytest.fixture(scope="module")
def engine():
    return SETTINGS.load_engine("kokoro", Path(), "cpu")


@pytest.fixture(scope="module")
def synthesise(engine):
    def synthesise_text(emotion="neutral", seed=1, text="Open the gate now.", language="en", **request_fields):
        return engine.synthesise_speech(
            Request(text, language, emotion, seed, SETTINGS.get_emotion_options(emotion, emotion), **request_fields)
        )

    return synthesise_text


def measure_pitch(speech):
    return contour.summarise_pitch(contour.compute_contour(speech.audio.resample_to(MODEL_SAMPLE_RATE)).pitch_hz)


def test_audio_is_deterministic_and_depends_on_the_seed(synthesise):
    assert (
        synthesise("joy").audio.to_wav() == synthesise("joy").audio.to_wav() != synthesise("joy", seed=2).audio.to_wav()
    )


def test_emotion_changes_prosody(synthesise):
    joy, sadness = synthesise("joy"), synthesise("sadness")
    assert measure_pitch(joy).median_st > measure_pitch(sadness).median_st + 2
    assert measure_pitch(joy).range_st > measure_pitch(sadness).range_st
    assert joy.audio.seconds < sadness.audio.seconds


def test_anchor_sets_the_mean_latent(synthesise, tmp_path):
    anchor = synthesise("boredom")
    anchored = synthesise("joy", reference=Reference(tmp_path, None, True, anchor.latent))
    assert abs(measure_pitch(anchored).median_st - measure_pitch(anchor).median_st) < abs(
        measure_pitch(anchored).median_st - measure_pitch(synthesise("joy")).median_st
    )


def test_recorded_reference_shifts_the_pitch(synthesise, speech, tmp_path):
    (tmp_path / "low.wav").write_bytes(Audio(speech[0][0], MODEL_SAMPLE_RATE).to_wav())
    shifted = synthesise(reference=Reference(tmp_path / "low.wav", speech[1][0], False))
    assert measure_pitch(shifted).median_st < measure_pitch(synthesise()).median_st - 4


@pytest.mark.parametrize(
    ("language", "text"), [("en", "Dr. Hale packed 42 boxes."), ("ja", "庭の花が今年も咲きました。")]
)
def test_speech_is_intelligible_and_excitement_raises_expression(synthesise, feature_extractor, language, text):
    clips = [
        synthesise(emotion, seed, text, language).audio
        for emotion, seed in [("neutral", 1), ("neutral", 2), ("excitement", 1)]
    ]
    results = MeasurementPipeline("base", feature_extractor, language, "cpu").measure_clips(
        clips, [text] * 3, lambda *_: ()
    )
    neutral, second_neutral, excited = (
        AcousticFeatures.from_measurement(result.features, result.vectors) for result in results
    )
    assert metrics.compute_match(text, None, results[0].transcript, neutral, language).ratio >= 0.9
    takes = [MeasuredTake(index, "excitement", item, 4) for index, item in enumerate([second_neutral, excited])]
    stats, baseline = SpeakerStats.from_takes(takes), Baseline.from_features([neutral])
    for ranking in ("learned", "cosine", "prosody"):
        weaker, stronger = (metrics.compare_with_baseline(take, stats, baseline, ranking) for take in takes)
        assert stronger.expression > weaker.expression


def test_quiet_sadness_is_more_expressive_than_neutral(synthesise, feature_extractor):
    takes = []
    for index, emotion in enumerate(["neutral", "neutral", "sadness", "sadness"]):
        result = feature_extractor.extract_features(synthesise(emotion, index + 1, "He is gone.").audio)
        features = AcousticFeatures.from_measurement(result.features, result.vectors)
        takes.append(MeasuredTake(index, "sadness" if index else "neutral", features, 4))
    stats, baseline = SpeakerStats.from_takes(takes), Baseline.from_features([takes[0].features])
    neutral, *sad_results = (metrics.compare_with_baseline(take, stats, baseline) for take in takes[1:])
    assert all(result.expression > neutral.expression and not result.flat_flag for result in sad_results)


def test_voice_loads_from_a_file(synthesise, tmp_path):
    load_voice("jf_alpha:2+am_adam", "").tofile(tmp_path / "other.bin")
    assert not np.array_equal(synthesise(voice=str(tmp_path / "other.bin")).audio.samples, synthesise().audio.samples)


def test_unknown_words_use_letter_to_sound_rules_and_non_latin_words_are_rejected():
    assert phonemise_text("Kazumi, that's TV", "en") == "kˈɑzumi, ðæts tˈivˈi"
    with pytest.raises(RequestRejectedError, match="東京"):
        phonemise_text("Welcome to 東京", "en")


@pytest.mark.parametrize(
    ("language", "written", "spoken"),
    [
        ("en", "It is $12.50, not $2 million.", "It is twelve dollars and fifty cents, not two million dollars."),
        ("en", "Add 1 kg at -5°C.", "Add one kilogram at minus five degrees Celsius."),
        ("en", "Henry VIII left St. Ives in the 1540s.", "Henry the eighth left saint Ives in the fifteen forties."),
        ("ja", "10:30に-5℃", "10時30分にマイナス5度"),
    ],
)
def test_notation_is_read_aloud(language, written, spoken):
    assert phonemise_text(written, language) == phonemise_text(spoken, language)


def test_device_is_the_provider_in_use_and_not_the_requested_one(engine, monkeypatch):
    monkeypatch.setattr(engine._graph, "_requested_device", "cuda")
    assert isinstance(engine, LocalEngine)
    assert engine.device == "cpu"
    for session in (engine._graph._predictor, engine._graph._decoder):
        monkeypatch.setattr(session, "get_providers", lambda: ["CUDAExecutionProvider", "CPUExecutionProvider"])
    assert engine.device == "cuda"


def test_cuda_provider_is_requested_with_tf32_disabled(monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *_, providers: providers)
    assert graph._create_session(Path(), "cuda:1")[0] == ("CUDAExecutionProvider", {"device_id": 1, "use_tf32": 0})
