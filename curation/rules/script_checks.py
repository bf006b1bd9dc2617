"""Checks for script texts that degrade generated takes: emoji, written stutters and opening interjections."""

import re
from collections.abc import Callable, Iterator

import emoji

from curation.messages.message import Message
from curation.rules import kana

# Returns the spelling and the katakana reading of the first word of a Japanese text.
FirstWordReader = Callable[[str], tuple[str, str]]

_PUNCTUATION_EMOJI = set("©®™‼⁉〰〽")  # Unicode lists these as emoji, but in a script they are text.
_EMOJI_CANDIDATE = re.compile("[\u20e3-\u2bff\u3297\u3299\ufe0f\U0001f000-\U0001faff]")  # A fast prefilter.
_ENGLISH_STUTTER = re.compile(r"(?<![\w-])(?!(?:re|co|de|un|pre)-)([a-z]{1,3})[-–—] ?(?:\1[-–—] ?)*(\1[a-z']+)", re.I)
_JAPANESE_STUTTER = re.compile(r"(?<!\w)([ぁ-ゖァ-ヶ][ゃゅょャュョ]?)[っッ]?[、,…‥]+(?:\1[っッ]?[、,…‥]+)*(?=\w)")
_INTERJECTION = re.compile(
    r"""[\s"'“‘「『(（…]*(
        (?:o+h+|a+h+|u+h+|u+m+|a+w+|hm+|hey|wow|ugh|whoa|huh|oops|yay|eek|ouch|phew|(?:ha)+)\b
        | (?:[あえお]|うわ|わ|ひ|きゃ|ぎゃ)[ぁぇぉー]*っ
        | (?:[あえおう]+|おい|おや|うわ|わあ|わ|へえ|へ|ほう|ふふ+|はは+
          |はあ|は|ひい|きゃ|ねえ|あら|あれ|まあ|うーん|ふん)
          [ぁぃぅぇぉー〜っ]*(?=[、。,!?！？…\s])
    )""",
    re.IGNORECASE | re.VERBOSE,
)


def remove_emoji(text: str) -> str:
    """Return the text to check and export. Emoji are cues for an engine, and are not spoken."""
    if not _EMOJI_CANDIDATE.search(text):
        return text
    stripped_text = emoji.replace_emoji(text, lambda symbol, _: symbol if symbol in _PUNCTUATION_EMOJI else "")
    return text if stripped_text == text else re.sub(" {2,}", " ", stripped_text).strip()


def check_script_text(text: str, read_first_word: FirstWordReader) -> Iterator[Message]:
    """Yield a warning for each written stutter in `text`; if there is none, for an opening interjection."""
    stutters = list(_find_stutters(text, read_first_word))
    for stutter, replacement in stutters:
        yield Message(
            "script.written_stutter",
            'The written stutter "{stutter}" sounds wrong when generated; repeat the word: "{replacement}".',
            stutter=stutter,
            replacement=replacement,
        )
    if not stutters and (match := _INTERJECTION.match(text)):
        yield Message(
            "script.opening_interjection",
            'The text opens with the interjection "{interjection}", so its takes can start in another voice.',
            interjection=match[1],
        )


def _find_stutters(text: str, read_first_word: FirstWordReader) -> Iterator[tuple[str, str]]:
    """Yield each stutter and its suggested replacement."""
    for match in _ENGLISH_STUTTER.finditer(text):
        yield match[0], f"{match[1]}{match[2][len(match[1]) :]}, {match[2]}"
    for match in _JAPANESE_STUTTER.finditer(text):
        word, reading = read_first_word(text[match.end() :])
        if reading.startswith(kana.to_katakana(match[1])):
            yield match[0] + word, f"{word}、{word}"
