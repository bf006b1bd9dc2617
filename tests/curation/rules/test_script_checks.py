import pytest
from whisper.tokenizer import LANGUAGES

from curation import scheduler
from curation.rules import emotions, languages
from curation.rules.script_checks import check_script_text, remove_emoji
from models.text.japanese import parse_first_word


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("W-what is that?", '"What, what"'),
        ("I th-th-think so", '"think, think"'),
        ("だ、誰ですか", '"誰、誰"'),
        ("「ち、違うよ」", '"違う、違う"'),
        ("Oh, it is you.", 'interjection "Oh"'),
        ("えっ嘘でしょ。", 'interjection "えっ"'),
        ("ああ、そうか", 'interjection "ああ"'),
    ],
)
def test_stutters_and_interjections_are_reported(text, expected):
    (warning,) = check_script_text(text, parse_first_word)
    assert expected in str(warning)


@pytest.mark.parametrize(
    "text",
    [
        "Re-read the well-worn book.",
        "Ohio is far.",
        "What, what is it?",
        "あした会おう",
        "誰、誰ですか",
        "で、何の用？",
    ],
)
def test_ordinary_text_has_no_warning(text):
    assert list(check_script_text(text, parse_first_word)) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [("😮‍💨 Fine ⏸️ then", "Fine then"), ("やった😆！", "やった！"), ("少々 ①番 © ♪ #1 ‼", "少々 ①番 © ♪ #1 ‼")],
)
def test_only_emoji_are_removed(text, expected):
    assert remove_emoji(text) == expected


@pytest.mark.parametrize("language", ["en", "ja"])
def test_built_in_anchor_sentences_cover_twelve_emotions_and_have_no_warnings(language):
    sentences = scheduler.load_built_in_sentences()[language]
    assert set(sentences) == {*emotions._SYNONYMS_BY_FAMILY, "other"}
    assert len(sentences) == 12 + 2
    assert [
        warning
        for texts in sentences.values()
        for text in texts
        for warning in check_script_text(text, parse_first_word)
    ] == []


def test_emotion_names_are_canonicalised():
    assert {emotions.canonicalise_emotion(name) for name in ("中立", "通常", " Ｎeutral ")} == {"neutral"}
    assert emotions.canonicalise_emotion("喜び") == "喜び"
    assert emotions.get_emotion_family("喜び") == "joy"


def test_language_codes_equal_whisper_codes():
    assert set(LANGUAGES) == languages.LANGUAGE_CODES
    assert languages.parse_language_code("JA_jp") == "ja"
