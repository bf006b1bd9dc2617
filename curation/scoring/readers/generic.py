"""Reads a language that has no pronunciation dictionary: a word stands for its letters."""

from collections.abc import Iterator

import regex

from curation.rules.sound_patterns import build_choice
from curation.scoring.readers.base import Reader, Token
from models.text.notation import Notation
from models.text.numerals import find_numeral_notations

# Thai, Lao, Khmer and Burmese have no spaces, and are split into approximate syllables: a consonant with its vowels,
# and the consonants after it that have none.
_CONSONANT, _VOWEL_SIGN = r"[\p{Line_Break=SA}--[\p{M}เ-ไເ-ໄ]]", r"(?:[\u17d2\u1039]\p{L}|[\p{M}ะาๅະາ])"
_SYLLABLE = rf"[เ-ไເ-ໄ]?{_CONSONANT}{_VOWEL_SIGN}*(?:{_CONSONANT}(?:[์်]|(?!{_VOWEL_SIGN}))){{0,2}}"
_TOKEN = regex.compile(
    rf"(?V1)(?P<unspaced>{_SYLLABLE}|\p{{Han}})|(?:-(?<!\w-)(?=\d))?[\p{{L}}\p{{N}}]"
    r"[[\p{L}\p{N}\p{M}\u00ad\u200c\u200d]--[\p{Han}\p{Line_Break=SA}]]*"
)
# Invisible characters, and the vowel points that Arabic and Hebrew usually omit.
_OPTIONAL_MARKS = regex.compile(r"[\u00ad\u200c\u200d\u0591-\u05c7\u0640\u064b-\u0652]")
_ROMAN_NUMERAL = regex.compile(r"l?x{0,3}(?:ix|iv|v?i{0,3})")
_WORD_JOINERS = {"", "-", "‐", "'", "’", ".", ",", ":", "/"}


class GenericReader(Reader):
    vocalisation = regex.compile(  # A laugh repeats one syllable, unlike the Spanish "hija".
        r"[aeiou]?([hj][aeiou])(?:-?\1)++[aeiou]*[hj]*|[ao]++h++|h++m++|m{3,}|(?:ха-?){2,}|[ао]х"
    )
    notation_padding = " "

    def __init__(self, language: str) -> None:
        self._language = language

    def find_notations(self, text: str) -> list[Notation]:
        return find_numeral_notations(text, self._language)

    def split_tokens(self, text: str) -> Iterator[Token]:
        for match in _TOKEN.finditer(text):
            letters = _OPTIONAL_MARKS.sub("", match[0]).casefold().replace("ё", "е").replace("i̇", "i")
            pattern = build_choice([letters, *list_unstretched_spellings(letters)])
            phoneme_count = sum(2.5 if "가" <= letter <= "힣" or letter.isdigit() else 1 for letter in letters)
            yield Token(match.start(), match.end(), pattern, letters, phoneme_count, not match["unspaced"])

    def is_same_word(self, gap: str, token: Token) -> bool:
        return token.continues_word and gap in _WORD_JOINERS


def list_unstretched_spellings(word: str) -> list[str]:
    """Return "no" and "noo" for "nooo". The gate's tail judges elongation, which does not make another word."""
    if _ROMAN_NUMERAL.fullmatch(word):  # VIII is not an elongated VII.
        return []
    return [regex.sub(r"(\p{L})\1{2,}", replacement, word) for replacement in (r"\1", r"\1\1")]
