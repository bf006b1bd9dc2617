"""Reads English. A word stands for its letters and for its phonemes, so that homophones match."""

import unicodedata
from collections.abc import Iterator
from functools import lru_cache

import regex

from curation.rules.sound_patterns import Pattern, build_choice
from curation.scoring.readers.base import Reader, Token
from curation.scoring.readers.generic import list_unstretched_spellings
from models.text import english, english_lexicon
from models.text.english_notation import find_english_notations
from models.text.notation import NUMBER, Notation

_TOKEN = regex.compile(
    rf"(?P<number>[0-9]{{1,9}}(?:st|nd|rd|th)\b|{NUMBER})|\p{{L}}[\p{{L}}\p{{M}}]*(?:['’]\p{{L}}+)*|\p{{N}}+"
)
_WORD_JOINERS = {"", "-", "‐", "'", "’", ".", ":", "/"}
_DIGIT_NAME = r"\b(?:one|two|three|four|five|six|seven|eight|nine)\b"
_MAX_WORD_LENGTH = 40
# Stress is dropped, and the lexicon's reduced vowels are merged.
_PHONEME_FOLDING = str.maketrans({"ˈ": None, "ˌ": None, "ᵊ": "ə", "ᵻ": "ɪ", "ɐ": "ə"})
_RESPELLINGS = [
    (regex.compile(pattern), replacement)
    for pattern, replacement in {
        "'": "", "ph": "f", "c(?=[eiy])": "s", "ck|c(?!h)": "k", "x": "ks", r"([^aeiou])\1": r"\1",
        r"(?<=\w[^aeiou])(?:ie|ey|ee|y)$|(?<=[^aeiou])y(?![aeiou])": "i", "ea": "ee", "ay": "ai", "(?<=[aeiou])h$": "",
    }.items()
]  # fmt: skip
_PRIVATE_USE_OFFSET = 0xF0000  # Keeps phonemes apart from letters, many of which are the same characters.


class EnglishReader(Reader):
    vocalisation = regex.compile(
        r"(?!(?:uh+-?(?:h?uh|oh)|m+-?hm+|mm-mm)$)"  # These mean yes, no and alarm.
        r"(?:(?:mw|bw)?[aeou]*+(?:h++[aeou]++-?){2,}h*|aha"
        r"|(?:(?:[aeou]++r?g?h+|h*m{2,}|hm|u+m+|ha+h*|h[eu]+h+|aw+)-?)++)"
    )
    word_context = regex.compile(rf"(?i)oh (?:[0-9]|{_DIGIT_NAME})|(?<=(?:[0-9]|{_DIGIT_NAME}) )oh")  # Zero.
    notation_padding = " "

    def find_notations(self, text: str) -> list[Notation]:
        return find_english_notations(text)

    def split_tokens(self, text: str) -> Iterator[Token]:
        for match in _TOKEN.finditer(text):
            yield Token(match.start(), match.end(), *(_read_number if match["number"] else _read_word)(match[0]))

    def list_word_readings(self, word: str) -> list[str]:
        if regex.fullmatch(NUMBER, word):
            return english.list_number_readings(word)
        return super().list_word_readings(word) or english_lexicon.respell_heteronym(word)

    def is_same_word(self, gap: str, token: Token) -> bool:
        return gap in _WORD_JOINERS


@lru_cache(maxsize=4096)
def _read_number(number: str) -> tuple[Pattern, str, float]:
    readings = english.list_number_readings(number)
    words = [[_read_word(word) for word in regex.findall(r"\w+", reading)] for reading in readings]
    common, *others = (tuple(word[0] for word in reading) for reading in words)
    return build_choice([common], others), readings[0], sum(word[2] for word in words[0])


@lru_cache(maxsize=32768)
def _read_word(word: str) -> tuple[Pattern, str, float]:
    """Return the pattern, the spoken text and the phoneme count of `word`."""
    word = regex.sub(r"(?<=\p{Latin})\p{M}+", "", unicodedata.normalize("NFD", word.replace("’", "'")))
    letters = word.casefold()
    if len(word) > _MAX_WORD_LENGTH:
        return build_choice([letters, *list_unstretched_spellings(letters)]), letters, len(letters)
    if (american_spelling := english_lexicon.get_american_spelling(letters)) != letters:
        word = american_spelling
    spellings = dict.fromkeys([letters, american_spelling, *list_unstretched_spellings(letters)])
    pronunciations = english_lexicon.list_pronunciations(word)
    options: list[Pattern] = [*spellings, *map(_encode_phonemes, pronunciations)]
    respelling = _respell_word(letters)
    if not pronunciations:
        options.append(respelling)
        if letters.endswith("in"):  # As in nothin'.
            options.append(letters + "g")
    for expansion in english.list_contraction_expansions(letters):
        options.append(tuple(_read_word(part)[0] for part in expansion.split()))
    phonemes = english_lexicon.phonemise_word(word, ends_phrase=False).translate(_PHONEME_FOLDING)
    # The respelling is a rare option of a known word, so that the lexicon alone decides between two known words.
    return build_choice(options, [respelling]), letters, len(phonemes)


def _respell_word(letters: str) -> str:
    """Give each sound one spelling, so that Beenie and Beanie are equal. Upper case keeps it apart from `letters`."""
    for pattern, replacement in _RESPELLINGS:
        letters = pattern.sub(replacement, letters)
    return letters.upper()


def _encode_phonemes(phonemes: str) -> str:
    return "".join(chr(_PRIVATE_USE_OFFSET + ord(phoneme)) for phoneme in phonemes.translate(_PHONEME_FOLDING))
