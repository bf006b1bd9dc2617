"""The word check on constructed evidence. `test_words_with_real_models.py` has the audio."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.rules.flags.words import build_word_flags
from curation.scoring.text_alignment import split_words
from curation.scoring.words import check_words, list_comparisons
from tests.support.fake_recognition import build_word_evidence

SCRIPT = "The gate is open."


def check_take(script=SCRIPT, transcript=None, language="en", reading=None, is_misheard=False, **overrides):
    transcript = script if transcript is None else transcript
    comparisons = list_comparisons(script, reading, transcript, language)
    evidence = build_word_evidence(transcript, (0.2, 1.4), comparisons, lambda _: is_misheard) | overrides
    return check_words(script, reading, transcript, json.loads(json.dumps(evidence)), language)


def describe_flags(word_check):
    return [f"{flag.name}: {flag.message}" for flag in build_word_flags(word_check.faults)]


def list_doubtful_words(word_check):
    return [word.text for word in word_check.words if word.is_doubtful]


@pytest.mark.parametrize(
    ("language", "script", "transcript", "expected"),
    [
        ("en", "I can't come.", "I can come.", 'wrong_words: "can\'t" was heard as "can".'),
        ("en", "Take the jacket.", "Take a jacket.", 'wrong_words: "the" was heard as "a".'),
        ("en", "I will not go.", "I will go.", 'wrong_words: "not" was not heard.'),
        ("en", "Open the door.", "Open the red door.", 'wrong_words: "red" was added.'),
        ("en", SCRIPT, "The gate is open, yeah.", 'extra_sound: "yeah" was added.'),
        ("en", SCRIPT, "The gate is, um, open.", 'extra_sound: "um" was added.'),
        ("ja", "明日は行きません。", "明日は行きます。", 'wrong_words: "行きません" was heard as "行きます".'),
        ("zh", "我明天不去。", "我明天去。", 'wrong_words: "不去" was heard as "去".'),
        ("de", "Er ist dreiundzwanzig.", "Er ist 32.", 'wrong_words: "dreiundzwanzig" was heard as "32".'),
    ],
)
def test_difference_is_a_fault_only_if_the_audio_favours_the_transcript(language, script, transcript, expected):
    assert describe_flags(check_take(script, transcript, language)) == [expected]
    misheard = check_take(script, transcript, language, is_misheard=True)
    assert misheard.faults == []
    assert all(word.start < word.end for word in misheard.words)


@pytest.mark.parametrize(
    ("language", "script", "transcript"),
    [
        ("zh", "一共三百五十块", "一共350块"),
        ("zh", "这个问题很简单", "這個問題很簡單"),
        ("de", "Er ist dreiundzwanzig.", "Er ist 23."),
        ("ja", "ふふ、駅で待っています", "ふふふふっ、駅で待っています"),
    ],
)
def test_another_spelling_needs_no_comparison(language, script, transcript):
    assert list_comparisons(script, None, transcript, language) == []
    assert check_take(script, transcript, language).faults == []


def test_unscored_difference_is_a_fault_until_it_is_scored():
    word_check = check_take(transcript="The gate was open.", comparisons=[])
    assert not word_check.is_complete
    assert list_doubtful_words(word_check) == ["is"]
    assert "has not been checked" in describe_flags(word_check)[0]
    assert check_words(SCRIPT, None, SCRIPT, None, "en") == (None, [], False)


def test_omitted_word_is_an_instant_between_its_neighbours():
    before, omitted, after = check_take("Do not go.", "Do go.").words
    assert before.end == omitted.start == omitted.end == after.start
    assert omitted.confidence < 0.01 < 0.9 < after.confidence


def test_words_after_a_cry_stay_in_order_with_an_empty_transcript():
    cry, omitted = check_take("Ah, go.", "").words
    assert cry.start < cry.end == omitted.start == omitted.end


def test_reading_is_compared_where_the_transcript_repeats_the_kanji():
    arguments = "今日は暑い。", None, "ja", "こんにちは あつい"
    assert describe_flags(check_take(*arguments)) == ['wrong_words: "今日" was heard as "きょう".']
    assert check_take(*arguments, is_misheard=True).faults == []


@pytest.mark.parametrize(
    ("separator", "seconds", "is_flagged"),
    [(" ", 1.0, False), (" ", 1.5, True), (", ", 1.5, True), (". ", 1.5, False), ("… ", 2.5, False), (". ", 4, True)],
)
def test_long_pause_needs_a_stop_in_the_script(separator, seconds, is_flagged):
    tokens = [(0, 3, 0.5, 1), (4, 8, 0.7, 1), (9, 11, 1.05 + seconds, 1), (12, 16, 1.2 + seconds, 1)]
    sounds = [(0.5, 1.0, 0.4), (1 + seconds, 1.6 + seconds, 0.5)]
    flags = build_word_flags(check_take(f"The gate{separator}is open.", SCRIPT, tokens=tokens, sounds=sounds).faults)
    assert [(flag.name, flag.value, flag.span) for flag in flags] == [
        ("long_pause", seconds, (1, 1 + seconds))
    ] * is_flagged


def test_line_that_lasts_far_longer_than_its_text_is_flagged_unless_scripted():
    tokens = [(0, 3, 0.0, 1), (4, 8, 0.7, 1), (9, 11, 1.5, 1), (12, 16, 2.2, 1)]
    evidence = {"transcript": SCRIPT, "tokens": tokens, "sounds": [(0, 3.2, 3)]}
    assert [flag.name for flag in build_word_flags(check_take(**evidence).faults)] == ["pace"]
    assert (
        check_take("The gate is opennnnn!", SCRIPT, tokens=tokens, sounds=[(0, 3.2, 3)], is_misheard=True).faults == []
    )


def test_pause_belongs_to_no_word_and_voiced_sound_in_it_is_a_fault():
    tokens = [(0, 3, 0.0, 1), (4, 8, 0.7, 1), (9, 11, 2.25, 1), (12, 16, 2.4, 1)]
    sounds = [(0.5, 1.0, 0.4), (2.2, 2.8, 0.5)]
    word_check = check_take(tokens=tokens, sounds=sounds)
    assert [(word.start, word.end) for word in word_check.words] == [(0.5, 0.7), (0.7, 1.0), (2.2, 2.4), (2.4, 2.8)]
    breath, syllables = (check_take(tokens=tokens, sounds=sorted([*sounds, (1.5, 2, voiced)])) for voiced in (0, 0.4))
    assert word_check.faults == breath.faults == []
    assert [(fault.kind, fault.span) for fault in syllables.faults] == [("unexplained_speech", (1.5, 2))]


def test_long_word_is_a_fault_unless_the_script_draws_it_out():
    timing = {"tokens": [(0, 2, 0.2, 1), (7, 10, 2.2, 1)], "sounds": [(0.2, 2.6, 2)]}
    assert describe_flags(check_take("So,    far.", **timing))[0] == 'elongated: "So" lasts 2.0 s.'
    assert check_take("Soooo, far.", **timing).faults == []


@pytest.mark.parametrize(
    ("kind", "rival", "expected"),
    [
        ("repeat", "gate gate", 'wrong_words: All or part of "gate" is said twice.'),
        ("stutter", "ga-gate", 'wrong_words: All or part of "gate" is said twice.'),
        ("omission", "", 'wrong_words: "gate" was not heard.'),
        ("garble", "goat", 'garbled: "gate" is unclear, and sounds more like "goat".'),
    ],
)
def test_repair_is_a_fault_if_the_audio_has_it(kind, rival, expected):
    likely, unlikely = (check_take(repairs=[(kind, (4, 8, "gate", rival), (odds, -9, -2))]) for odds in (-1, -15))
    assert (describe_flags(likely), list_doubtful_words(likely)) == ([expected], ["gate"])
    assert (unlikely.faults, list_doubtful_words(unlikely)) == ([], [])


def test_copied_sound_is_a_repeat_unless_the_script_has_it():
    assert [fault.kind for fault in check_take(copies=[(0.5, 1.1, 0.95)]).faults] == ["repeat"]
    assert check_take("It is is open.", copies=[(0.5, 1.1, 0.95)]).faults == []


def test_scripted_cry_needs_time_but_no_transcript():
    def check_cry(first_onset):
        tokens = [(0, 1, first_onset, 1), (2, 5, first_onset + 0.1, 1)]
        return check_take("Oh, I see.", "I see.", tokens=tokens, sounds=[(0.2, first_onset + 0.5, 0.3)])

    assert check_cry(0.7).faults == []
    assert describe_flags(check_cry(0.2)) == ['wrong_words: "Oh" was not heard.']


texts = st.text("あアーんぁふ駅五5$ ah'-,", max_size=20)
times = st.lists(st.integers(0, 300), unique=True, max_size=8).map(lambda values: [v / 100 for v in sorted(values)])


@given(texts, texts, st.sampled_from(["en", "ja", "zh", "de"]), st.booleans(), times)
def test_every_script_word_is_timed_in_order(script, transcript, language, is_misheard, edges):
    sounds = [(start, end, 0.0) for start, end in zip(edges[::2], edges[1::2], strict=False)]
    word_check = check_take(script, transcript, language, is_misheard=is_misheard, sounds=sounds)
    assert word_check.is_complete
    assert [word.text for word in word_check.words] == [word.text for word in split_words(script, language)]
    boundaries = [seconds for word in word_check.words for seconds in (word.start, word.end)]
    assert boundaries == sorted(boundaries)
    assert all(0 <= word.confidence <= 1 for word in word_check.words)
