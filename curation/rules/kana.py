"""Kana conversion and vowel length, for the gate, the word alignment and the script checks."""

from functools import lru_cache

_KANA_BY_VOWEL = {
    "ア": "アカサタナハマヤラワガザダバパァャヮヵ",
    "イ": "イキシチニヒミリヰギジヂビピィ",
    "ウ": "ウクスツヌフムユルグズヅブプヴゥュ",
    "エ": "エケセテネヘメレヱゲゼデベペェヶ",
    "オ": "オコソトノホモヨロヲゴゾドボポォョ",
}
VOWEL_BY_KANA = {kana: vowel for vowel, characters in _KANA_BY_VOWEL.items() for kana in characters}
SMALL_VOWELS = "ァィゥェォ"
_TO_KATAKANA = {code: code + 0x60 for code in range(ord("ぁ"), ord("ゖ") + 1)}
_TO_HIRAGANA = {katakana: hiragana for hiragana, katakana in _TO_KATAKANA.items()}
HOMOPHONES = str.maketrans("ヲヅヂヰヱ", "オズジイエ")
_LOANWORD_SYLLABLES = {
    "ヴァ": "バ", "ヴィ": "ビ", "ヴェ": "ベ", "ヴォ": "ボ", "ヴ": "ブ", "ウィ": "ウイ", "ウェ": "ウエ", "ウォ": "ウオ",
}  # fmt: skip
_LONG_VOWEL_DIGRAPHS = {("オ", "ウ"), ("エ", "イ")}  # トウ is pronounced トー, and セイ is pronounced セー.


def to_katakana(text: str) -> str:
    return text.translate(_TO_KATAKANA)


def to_hiragana(text: str) -> str:
    return text.translate(_TO_HIRAGANA)


@lru_cache(maxsize=16384)
def normalise_sounds(katakana: str) -> str:
    """Give each sound one spelling, and retain vowel length: トウ and トー are both トオ."""
    for syllable, replacement in _LOANWORD_SYLLABLES.items():
        katakana = katakana.replace(syllable, replacement)
    sounds = ""
    for character in katakana.translate(HOMOPHONES):
        is_extension = sounds[-1:] in VOWEL_BY_KANA and is_vowel_extension(sounds[-1], character, by_spelling=True)
        sounds += VOWEL_BY_KANA[sounds[-1]] if is_extension else character
    return sounds


def is_vowel_extension(previous: str, character: str, by_spelling: bool) -> bool:
    """Whether `character` only lengthens the vowel of `previous`. With `by_spelling`, オウ and エイ count too."""
    if character == "ー":
        return True
    if character not in _KANA_BY_VOWEL and character not in SMALL_VOWELS:
        return False
    vowels = VOWEL_BY_KANA.get(previous), VOWEL_BY_KANA[character]
    if vowels[0] is None:
        return character in SMALL_VOWELS  # After a kanji, a small vowel is always an extension.
    return vowels[0] == vowels[1] or (by_spelling and character in _KANA_BY_VOWEL and vowels in _LONG_VOWEL_DIGRAPHS)


def strip_long_vowels(text: str, by_spelling: bool) -> tuple[str, int]:
    """Return `text` without vowel extensions, and the number of extensions that were removed from its end."""
    characters: list[str] = []
    trailing_count = 0
    for character in text:
        if characters and is_vowel_extension(characters[-1], character, by_spelling):
            trailing_count += 1
        else:
            characters.append(character)
            trailing_count = 0
    return "".join(characters), trailing_count
