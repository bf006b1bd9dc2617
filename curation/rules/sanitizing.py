"""Control and invisible characters in user-supplied text."""

import re
import unicodedata

import regex

from curation.errors import TakeroomError
from curation.messages.message import Message

# The `subject` of an error about a line's field.
FIELD_SUBJECTS = {
    "text": Message("script.field_text", "the text"),
    "reading": Message("script.field_reading", "the reading"),
    "speaker": Message("script.field_speaker", "the speaker"),
    "emotion": Message("script.field_emotion", "the emotion"),
    "role": Message("script.field_role", "the role"),
    "id": Message("script.field_id", "the id"),
    "audio": Message("script.field_audio", "the audio"),
    "seed": Message("script.field_seed", "the seed"),
    "language": Message("script.field_language", "the language"),
}

_LINE_BREAKS = regex.compile(r"\s*[\n\r\t\x0b\x0c\x85\xa0\u2028\u2029]\s*")
_FORBIDDEN = regex.compile(r"(?![\n\r\t\x0b\x0c\x85])[\p{Cc}\p{Cs}\u202d\u202e\ufffd]")
_PRINTABLE_BUT_INVISIBLE = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u3164\ufe00-\ufe0f\uffa0\ufffc\ufffd\U000e0100-\U000e01ef]"
)
_UNPRINTABLE = regex.compile(r"[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028\u2029]")
# In these scripts, ZWNJ and ZWJ select a letter's form and are part of a word's spelling.
_JOINING_SCRIPTS = "Arab Syrc Nkoo Mong Deva Beng Guru Gujr Orya Taml Telu Knda Mlym Sinh Tibt Mymr Khmr"
_JOINING = "[" + "".join(rf"\p{{Script_Extensions={code}}}" for code in _JOINING_SCRIPTS.split()) + "]"
_INVISIBLE = regex.compile(
    rf"""(?P<spelling>
          (?<={_JOINING}) [\u200c\u200d]+
        | (?<=[\p{{Extended_Pictographic}}\p{{Emoji_Modifier}}]\ufe0f?) \u200d (?=\p{{Extended_Pictographic}})
        | (?<=\p{{Extended_Pictographic}}) [\ufe0e\ufe0f]
        | \ufe0f (?=\u20e3)
        | (?<=\U0001f3f4) [\U000e0020-\U000e007f]+  # A regional flag.
        | (?<=\p{{Han}}) \p{{Variation_Selector}}  # The glyph of a personal or place name.
        | (?<=\p{{Mongolian}}) [\u180b-\u180f]+
    ) | [\p{{Default_Ignorable_Code_Point}}\ufffc]""",
    regex.VERBOSE,
)


def sanitize_text(text: str, subject: Message = FIELD_SUBJECTS["text"]) -> str:
    """Return `text` as it is stored: one line, in NFC, without invisible characters that its spelling does not need.

    Raise TakeroomError, naming `subject`, for a control character, a bidirectional override or U+FFFD.
    """
    if text.isprintable() and (text.isascii() or not _PRINTABLE_BUT_INVISIBLE.search(text)):  # The fast path.
        return unicodedata.normalize("NFC", text).strip()
    check_characters(text, subject)
    visible_text = _INVISIBLE.sub(lambda match: match["spelling"] or "", text)
    if visible_text != text:
        visible_text = re.sub(" {2,}", " ", visible_text)
    if not visible_text.isprintable():
        visible_text = _LINE_BREAKS.sub(" ", visible_text)
    return unicodedata.normalize("NFC", visible_text).strip()


def check_characters(text: str, subject: Message) -> None:
    """Raise TakeroomError if `text` contains a character that `sanitize_text` rejects."""
    if (match := _FORBIDDEN.search(text)) is None:
        return
    code_point, position = f"U+{ord(match[0]):04X}", match.start() + 1
    if match[0] == "\ufffd" or unicodedata.category(match[0]) == "Cs":
        raise TakeroomError(
            "script.undecodable_character",
            "{subject} contains the undecodable character {code_point} at position {position}. Retype that character.",
            subject=subject,
            code_point=code_point,
            position=position,
        )
    raise TakeroomError(
        "script.control_character",
        "{subject} contains the control character {code_point} at position {position}. Remove it.",
        subject=subject,
        code_point=code_point,
        position=position,
    )


def escape_controls(text: str) -> str:
    """Return `text` safe to print in a terminal, with each control character written as <U+001B>."""
    return _UNPRINTABLE.sub(lambda match: f"<U+{ord(match[0]):04X}>", text)
