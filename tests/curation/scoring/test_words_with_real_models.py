"""Misreadings and right readings, spoken by Kokoro and checked by whisper-small."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

from curation.rules.flags.words import build_word_flags
from curation.scoring import metrics
from curation.scoring.words import check_words, list_comparisons
from models.audio import Audio
from models.engines import Request
from models.engines.kokoro.settings import KokoroSettings
from models.measure.pipeline import MeasurementPipeline

LONG_LINE = "She walked to the end of the pier and looked back at the town."


@pytest.fixture(scope="module")
def synthesise():
    settings = KokoroSettings()
    engine, options = settings.load_engine("kokoro", Path(), "cpu"), settings.get_emotion_options("neutral", "neutral")
    return cache(lambda text, language: engine.synthesise_speech(Request(text, language, "neutral", 1, options)).audio)


@pytest.fixture(scope="module")
def check_audio():
    load_pipeline = cache(lambda language: MeasurementPipeline("small", None, language, "cpu"))

    def check_clip(clip, script, language="en", reading=None):
        ((transcript, evidence),) = load_pipeline(language).recognise_clips(
            [clip], [script], lambda _, text: list_comparisons(script, reading, text, language)
        )
        return transcript, check_words(script, reading, transcript, evidence, language)

    return check_clip


@pytest.mark.parametrize(
    ("language", "script", "reading", "spoken_text", "word"),
    [
        ("en", "I can't come tomorrow.", None, "I can come tomorrow.", "can't"),
        ("en", "That is impossible.", None, "That is possible.", "impossible"),
        ("en", "It weighs sixty tons.", None, "It weighs six tons.", "sixty"),
        ("en", "It cost two million.", None, "It cost two billion.", "million"),
        ("en", "It was -5 outside.", None, "It was five outside.", "-5"),
        ("en", "Open the door.", None, "Open the the door.", "the"),
        ("en", "The shop is closed.", None, "The the shop is closed.", "The"),
        ("en", LONG_LINE, None, LONG_LINE.replace(" at ", " "), "at"),
        ("ja", "明日は行きません。", None, "明日は行きます。", "行きません"),
        ("ja", "とても寒いですね。", None, "とてもとても寒いですね。", "とても"),
        ("ja", "市場を調べます。", "いちばをしらべます。", "シジョーを調べます。", "市場"),
    ],
)
def test_misreading_is_flagged_at_its_word(synthesise, check_audio, language, script, reading, spoken_text, word):
    _, word_check = check_audio(synthesise(spoken_text, language), script, language, reading)
    (flag,) = build_word_flags(word_check.faults)
    assert word in str(flag.message)
    assert any(
        candidate.text == word and candidate.start - 0.1 <= flag.span[1] and flag.span[0] <= candidate.end + 0.1
        for candidate in word_check.words
    )


@pytest.mark.parametrize(
    ("language", "script", "reading", "spoken_text"),
    [
        ("en", "Call nine one one.", None, "Call nine one one."),
        ("en", "It is $12.50.", None, "It is twelve dollars and fifty cents."),
        ("en", "They raised two million dollars.", None, "They raised two million dollars."),
        ("en", "Add 5 kg.", None, "Add five kilograms."),
        ("en", "Henry the Eighth", None, "Henry the Eighth"),
        ("ja", "市場を調べます。", "しじょうをしらべます。", "シジョーを調べます。"),
    ],
)
def test_right_reading_passes(synthesise, check_audio, language, script, reading, spoken_text):
    transcript, word_check = check_audio(synthesise(spoken_text, language), script, language, reading)
    assert word_check.faults == []
    assert metrics.compute_match_ratio(script, transcript, language) == 1
    assert metrics.compute_tail(script, transcript, language) == 0


def test_word_times_follow_inserted_silence_and_a_copied_syllable_is_found(synthesise, check_audio):
    script = "That is possible."
    clip = synthesise(script, "en")
    words = check_audio(clip, script)[1].words
    index, length = int(words[2].start * clip.rate), clip.rate // 6

    paused = Audio(np.insert(clip.samples, index, np.zeros(clip.rate, np.float32)), clip.rate)
    first, second, third = check_audio(paused, script)[1].words
    assert (first.start, second.end, third.start - 1, third.end - 1) == pytest.approx(
        (words[0].start, words[1].end, words[2].start, words[2].end), abs=0.12
    )
    stuttered = Audio(np.insert(clip.samples, index, clip.samples[index : index + length]), clip.rate)
    assert build_word_flags(check_audio(stuttered, script)[1].faults)
