"""Expression, `flat`, `off_emotion` and `other_voice`, on simulated speakers whose styles have arbitrary directions."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from curation.rules.features import AcousticFeatures, MeasuredTake
from curation.rules.flags.emotion import detect_flat
from curation.rules.speaker_stats import Baseline, SpeakerStats
from curation.scoring import metrics
from models.measure.delivery import CLASSIFIED_FAMILIES, DeliveryProjector, TensorName
from tests.support.fake_cli import CLEAN_FEATURES
from tests.support.project_builder import build_sound, build_vectors

STYLE_SIZE, STRENGTH = 40, 8
MATCH = metrics.compute_match(
    "Go.", None, "Go.", AcousticFeatures.from_measurement(CLEAN_FEATURES, build_vectors()), "en"
)
seeds, quick = st.integers(0, 999), settings(max_examples=15, derandomize=True, deadline=None)


class Speaker:
    """Has six neutral takes. Each style, and the voice, has a random direction."""

    def __init__(self, seed, voice_noise=0.3):
        self.random, self.ids, self.voice_noise = np.random.default_rng(seed), count(), voice_noise
        rotation = np.linalg.qr(self.random.normal(size=(STYLE_SIZE, STYLE_SIZE)))[0]
        self.directions = dict(zip(["pout", "whisper", "voice", "other voice"], rotation, strict=False))
        self.takes = []
        self.baseline = Baseline.from_features([self.add_take("neutral", strength=0).features for _ in range(6)])

    def add_take(self, emotion, style=None, strength=1.0, voice=None, pace=4.0, **features):
        noise, voice_noise = self.random.normal(size=(2, STYLE_SIZE))
        vector = 0.3 * noise + STRENGTH * strength * self.directions.get(style or emotion, 0)
        voice = self.directions["voice"] if voice is None else voice
        vectors = build_vectors(0, [voice + self.voice_noise * voice_noise / STYLE_SIZE**0.5] * 3, vector)
        features = AcousticFeatures.from_measurement(CLEAN_FEATURES | features, vectors)
        self.takes.append(MeasuredTake(next(self.ids), emotion, features, pace))
        return self.takes[-1]

    def compare_take(self, take, line_pace=0.0):
        stats, flags = SpeakerStats.from_takes(self.takes), list(self.get_flags(take).values())
        return metrics.compare_with_baseline(take, stats, self.baseline, line_pace=line_pace, flags=flags)

    def get_flags(self, take):
        return {flag.name: flag for flag in metrics.compute_flags(take, MATCH, SpeakerStats.from_takes(self.takes))}


@quick
@given(seeds)
def test_one_line_of_an_unknown_emotion_is_ordered_by_strength(seed):
    speaker = Speaker(seed)
    takes = [speaker.add_take("pout", strength=strength) for strength in (0, 0.4, 0.8, 1.2)]
    results = [speaker.compare_take(take) for take in takes]
    expressions = [result.expression for result in results]
    assert expressions == sorted(expressions)
    assert expressions[0] == pytest.approx(0.27, abs=0.08)
    assert expressions[-1] < 1
    assert not any(result.flat_flag for result in results[1:])


def test_only_take_of_an_emotion_is_flat_only_if_it_is_near_neutral():
    speaker = Speaker(0)
    whisper, pout = speaker.add_take("whisper"), speaker.add_take("pout", strength=0)
    assert not speaker.compare_take(whisper).flat_flag
    assert speaker.compare_take(pout).flat_flag


@quick
@given(seeds)
def test_stronger_wrong_style_loses_and_is_flagged_although_a_third_of_the_takes_have_it(seed):
    speaker = Speaker(seed)
    for _ in range(4):
        speaker.add_take("whisper")
    right_takes = [speaker.add_take("pout", strength=0.6) for _ in range(6)]
    wrong_takes = [speaker.add_take("pout", "whisper", 1.5) for _ in range(3)]
    assert speaker.compare_take(wrong_takes[0]).expression < speaker.compare_take(right_takes[0]).expression
    assert "whisper than pout" in str(speaker.get_flags(wrong_takes[0])["off_emotion"].message)
    assert speaker.get_flags(right_takes[0]) == {}


@pytest.mark.parametrize(("emotion", "is_flagged"), [("悲しみ", True), ("angry", False), ("pout", False)])
def test_classifier_finds_strong_anger_although_the_speaker_has_no_other_emotion(emotion, is_flagged):
    weights = DeliveryProjector.load_bundled().weights
    anger, sadness = (
        weights[TensorName.FAMILY_MEANS][CLASSIFIED_FAMILIES.index(name)] for name in ("anger", "sadness")
    )
    features = Speaker(0).takes[0].features
    vectors = [2.5 * anger, *[anger if emotion == "angry" else sadness] * 3]
    takes = [
        MeasuredTake(index, emotion, replace(features, emotion_vector=vector), 4)
        for index, vector in enumerate(vectors)
    ]
    flags = metrics.compute_flags(takes[0], MATCH, SpeakerStats.from_takes(takes))
    assert [flag.name for flag in flags] == ["off_emotion"] * is_flagged


@pytest.mark.parametrize("features", [{"noisy": 3}, {"room": 3}, {"sound": build_sound(garble=3)}])
def test_doubtful_take_gains_nothing_unless_all_takes_are_doubtful(features):
    speaker = Speaker(0)
    clean_take, doubtful_take = speaker.add_take("pout", strength=0.3), speaker.add_take("pout", **features)
    result = speaker.compare_take(doubtful_take)
    assert result.expression == pytest.approx(0.27, abs=0.01)
    assert result.expression < speaker.compare_take(clean_take).expression
    assert not result.flat_flag
    for _ in range(12):
        speaker.add_take("pout", **features)
    assert speaker.compare_take(doubtful_take).expression > 0.5


def test_slower_take_of_a_line_gains_only_in_a_slow_emotion_and_within_a_limit():
    speaker = Speaker(0)
    for emotion, pace in [("pout", 3.0), ("whisper", 5.0)] * 3:
        speaker.add_take(emotion, pace=pace)
    for take, is_slow in zip(speaker.takes[-2:], (True, False), strict=True):
        usual, slower, much_slower, slowest = (
            speaker.compare_take(take, factor * take.pace).expression for factor in (1, 1.1, 1.5, 3)
        )
        assert (slower > usual) is is_slow
        assert slowest == much_slower


@quick
@given(seeds)
def test_similar_voice_is_flagged_only_among_steady_takes(seed):
    for voice_noise, is_flagged in ((0.3, True), (1.0, False)):
        speaker = Speaker(seed, voice_noise)
        for _ in range(12):
            speaker.add_take("neutral")
        voice = 0.55 * speaker.directions["voice"] + 0.84 * speaker.directions["other voice"]
        speaker.voice_noise = 0
        takes = [speaker.add_take("neutral", voice=voice) for _ in range(3)]
        assert ("other_voice" in speaker.get_flags(takes[0])) is is_flagged
        assert "other_voice" not in speaker.get_flags(speaker.takes[0])


def test_takes_of_an_earlier_version_are_scored_beside_complete_ones():
    speaker = Speaker(0)
    take = speaker.add_take("pout")
    speaker.takes[-1] = take = replace(take, features=replace(take.features, identity=None, emotion_vector=None))
    assert speaker.get_flags(take) == {}
    assert speaker.compare_take(take).expression == pytest.approx(0.27, abs=0.01)


def test_flat_needs_all_measures():
    assert detect_flat(0.2, 0.93, [0.92, 0.95], 1)
    assert not detect_flat(0.6, 0.93, [0.92, 0.95], 1)
    assert not detect_flat(0.2, 0.8, [0.92, 0.95], 1)
    assert not detect_flat(0.2, 0.93, [0.92, 0.95], -3)
