import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.rules.features import AcousticFeatures, MeasuredTake
from curation.rules.speaker_stats import SpeakerStats
from curation.scoring import metrics
from tests.support.fake_cli import CLEAN_FEATURES
from tests.support.project_builder import build_vectors

SCRIPT = "The gate is open."
OTHER_VOICE, OWN_VOICE = (0, 1), (1, 0)


def build_take(take_id=99, emotion="joy", expression=0.0, voices=(OWN_VOICE,) * 3, pace=4.0, **features):
    vectors = build_vectors(expression, voices)
    return MeasuredTake(take_id, emotion, AcousticFeatures.from_measurement(CLEAN_FEATURES | features, vectors), pace)


def build_takes(count=6, first_id=0, **options):
    return [build_take(first_id + index, **options) for index in range(count)]


def detect_flags(measured_take, other_takes=(), script=SCRIPT, transcript=None, language="en", sibling_takes=()):
    transcript = script if transcript is None else transcript
    match = metrics.compute_match(script, None, transcript, measured_take.features, language)
    stats = SpeakerStats.from_takes([*other_takes, measured_take])
    return {flag.name: flag for flag in metrics.compute_flags(measured_take, match, stats, sibling_takes)}


@pytest.mark.parametrize(
    ("name", "features", "has_span"),
    [
        ("silent", {"loud_db": -90, "noisy": 9}, False),
        ("clipped", {"clipped_share": 0.05}, True),
        ("cut_off", {"end_db": -5}, True),
        ("elongated", {"held_seconds": 0.6}, True),
        ("extra_sound", {"last_sound": (1.2, 1.5), "heard_before_last_sound": SCRIPT}, True),
        ("noisy", {"noisy": 4}, False),
        ("room", {"room": 4}, False),
        ("rough", {"rough": 4}, False),
    ],
)
@pytest.mark.parametrize("other_count", [0, 6])
def test_each_fault_is_detected_with_and_without_speaker_stats(name, features, has_span, other_count):
    flags = detect_flags(build_take(**features), build_takes(other_count))
    assert list(flags) == [name]
    assert flags[name].value is not None
    assert (flags[name].span is not None) is has_span
    assert detect_flags(build_take(), build_takes(other_count)) == {}


@pytest.mark.parametrize(
    "features",
    [{"noisy": 1}, {"room": 1}, {"rough": 3}, {"end_db": -14}, {"held_seconds": 0.42}, {"clipped_share": 0.005}],
)
def test_mild_feature_of_all_takes_of_a_speaker_is_not_flagged(features):
    assert detect_flags(build_take(**features), build_takes(**features)) == {}


def test_roughness_shared_by_an_emotion_is_not_flagged():
    other_takes = build_takes(20, emotion="neutral") + build_takes(5, first_id=20, emotion="anger", rough=4)
    assert detect_flags(build_take(emotion="anger", rough=4), other_takes) == {}
    assert "rough" in detect_flags(build_take(emotion="neutral", rough=4), other_takes)


def test_slight_clipping_is_allowed_only_in_a_shout():
    assert list(detect_flags(build_take(clipped_share=0.004), build_takes())) == ["clipped"]
    assert detect_flags(build_take(clipped_share=0.004, pitch_st=17), build_takes()) == {}


def test_take_is_compared_with_its_sibling_takes():
    slow_options = {"held_seconds": 0.4, "pace": 2}
    assert list(detect_flags(build_take(**slow_options), build_takes())) == ["elongated", "pace"]
    assert detect_flags(build_take(**slow_options), build_takes(), sibling_takes=build_takes(2, **slow_options)) == {}
    assert list(
        detect_flags(build_take(held_seconds=0.7), build_takes(), sibling_takes=build_takes(2, held_seconds=0.7))
    ) == ["elongated"]


def test_other_voice_and_voice_drift():
    assert list(detect_flags(build_take(voices=(OTHER_VOICE,) * 3), build_takes())) == ["other_voice"]
    assert detect_flags(build_take(voices=(OTHER_VOICE,) * 3), build_takes(1)) == {}
    voices = (3, 1), OWN_VOICE, OTHER_VOICE
    assert detect_flags(build_take(voices=voices, speech=(0, 2)), build_takes())["voice_drift"].span == (1, 2)
    assert detect_flags(build_take(voices=voices, speech=(0, 0.7)), build_takes()) == {}


def test_pace():
    assert detect_flags(build_take(pace=6.2, speaking_seconds=0.8), build_takes()) == {}
    assert list(detect_flags(build_take(pace=6.2, speaking_seconds=2), build_takes())) == ["pace"]
    assert list(detect_flags(build_take(pace=8), build_takes())) == ["pace"]


def test_scripted_ending_is_not_flagged():
    assert detect_flags(build_take(held_seconds=0.7), script="やったー！", language="ja") == {}
    assert list(detect_flags(build_take(held_seconds=0.7), script="寂しい。", language="ja")) == ["elongated"]
    plosive_release = {"last_sound": (1, 1.2), "heard_before_last_sound": "At the dock."}
    assert detect_flags(build_take(**plosive_release, last_pause=0.15), script="At the dock.") == {}
    assert list(detect_flags(build_take(**plosive_release, last_pause=0.3), script="At the dock.")) == ["extra_sound"]
    assert detect_flags(build_take(last_sound=(1, 1.4), heard_before_last_sound="The gate is")) == {}


@given(
    st.text("あアーんぁふ駅五5 ah'-", max_size=20),
    st.text("あアーんぁふ駅五5 ah'-", max_size=20),
    st.sampled_from(["en", "ja", "de"]),
)
def test_any_texts_can_be_compared_and_a_text_matches_itself(script, transcript, language):
    assert set(detect_flags(build_take(), (), script, transcript, language)) <= {
        "wrong_words",
        "extra_sound",
        "elongated",
    }
    assert detect_flags(build_take(), (), script, script, language) == {}


def test_diff_shows_other_words_and_not_other_spellings():
    match = metrics.compute_match(
        "I packed eleven red boxes.", None, "I packed 11 red foxes.", build_take().features, "en"
    )
    assert [segment for segment in match.diff if segment[0] != "same"] == [("missing", "boxes."), ("added", "foxes.")]
