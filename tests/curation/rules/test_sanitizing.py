import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.errors import TakeroomError
from curation.rules.sanitizing import FIELD_SUBJECTS, escape_controls, sanitize_text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("won\xadder\u200bful\u2060 \ufeffday\u200e", "wonderful day"),
        ("a \u200b b", "a b"),
        ("Auf\u200clage, a\u200db", "Auflage, ab"),
        ("\u202bשלום\u202c", "שלום"),
        ("か\u200b\u3099\u3164", "が"),
        ("One,\r\n two\tthree\xa0four\n", "One, two three four"),
        ("Hi\U000e0041\ufe0f", "Hi"),
    ],
)
def test_invisible_characters_are_removed(text, expected):
    assert sanitize_text(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "می\u200cخواهم",
        "क्\u200dष",
        "ශ්\u200dරී",
        "അവന്\u200d",
        "葛\U000e0100城",
        "今日は\u3000晴れ",
        "👩🏽\u200d🚀 ❤\ufe0f\u200d🔥 1\ufe0f\u20e3",
        "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
    ],
)
def test_characters_that_the_spelling_needs_are_preserved(text):
    assert sanitize_text(text) == text


@pytest.mark.parametrize("character", "\0\a\b\x1b\x1f\x7f\x9b\u202d\u202e\ufffd\ud800", ids=ascii)
def test_control_characters_are_rejected_by_code_point(character):
    with pytest.raises(TakeroomError, match=rf"^the speaker contains .* U\+{ord(character):04X} at position 3") as info:
        sanitize_text(f"Hi{character}", FIELD_SUBJECTS["speaker"])
    assert str(info.value).isascii() and str(info.value).isprintable()


@given(st.text("a \n\xa0\xad\u200b\u200c\u200d\ufe0f\u0301می❤葛"))
def test_sanitizing_is_idempotent(text):
    assert sanitize_text(sanitize_text(text)) == sanitize_text(text)


def test_escape_controls():
    assert escape_controls("は\x1b[2J\u202e") == "は<U+001B>[2J<U+202E>"
