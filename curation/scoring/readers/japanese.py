"""Reads Japanese. A word stands for its kana, with vowel length, in its context's reading or another of its own."""

from collections.abc import Iterator
from functools import lru_cache

import regex

from curation.rules import kana
from curation.rules.sound_patterns import Pattern, build_choice
from curation.scoring.readers.base import Reader, Token
from models.text import japanese
from models.text.japanese import Morpheme
from models.text.japanese_notation import find_japanese_notations
from models.text.notation import Notation
from models.text.numerals import spell_integer

_KANA = regex.compile(r"[ぁ-ゖァ-ヶー]+")
_KANJI = regex.compile(r"\p{Han}")
_COMPOUND_PART = regex.compile(r"[\p{Han}\p{Katakana}0-9]")
_WAVE_DASH = regex.compile(r"(?<=[ぁ-ヶー])[~〜]+")
# Emphasis rather than spelling: すごーい, ねぇ, あっ. In katakana, only a final mark is optional: ビール is not ビル.
_EMPHASIS = regex.compile(r"(?<![ァ-ヶー])[ーぁぃぅぇぉ]+|(?<=ー)ー+|(?<=[ァ-ヶー]{4})ー$")
_MODIFIERS = "ーっッぁぃぅぇぉゃゅょァィゥェォャュョ"
_INFLECTING_PARTS = ("動詞", "形容詞", "助動詞")
_CONJUNCTIVE_ENDINGS = ("て", "で", "ば", "たり", "だり", "ちゃ", "じゃ", "ながら", "つつ")
# Numerals that have several readings, which Sudachi lists only for kanji.
_NUMERAL_READINGS = {
    "ヨン": ("シ", "ヨ"),
    "ナナ": ("シチ",),
    "シチ": ("ナナ",),
    "キュー": ("ク",),
    "ゼロ": ("レー",),
    "レー": ("ゼロ",),
    "ジュッ": ("ジッ",),
    "ハチ": ("ハッ",),
    "ハッ": ("ハチ",),
    "セン": ("イッセン",),
}


class JapaneseReader(Reader):
    # Cries, laughs and sobs, except the words and particles that have the same kana.
    vocalisation = regex.compile(
        r"(?!(?:ウ?ウン|[ハヘワオ]|ウエ|アオ|ホン)$)"
        r"(?:[アウエオハフヘホワンッーァィゥェォ]|ヒャ|ヒイ*|[キギ]ャ|[クグ]ス|ク|(?:イ?ヤ|ゲ)[ーアァェッ]|イ[エェ]ーイ)++"
    )
    word_context = regex.compile(r"[あ-おはわくんア-オハワクン]{2}(?:[がをにのでだ言]|いう)")  # あんを, ああいう.

    def find_notations(self, text: str) -> list[Notation]:
        return find_japanese_notations(text)

    def split_tokens(self, text: str) -> Iterator[Token]:
        text = _WAVE_DASH.sub(lambda match: "ー" * len(match[0]), text)
        previous: Morpheme | None = None
        for morpheme in _list_spoken_morphemes(text):
            surface = text[morpheme.start : morpheme.end]
            if previous and previous.end != morpheme.start:
                previous = None
            pronunciation = morpheme.pronunciation
            previous_kana = previous.pronunciation if previous else ""
            previous_character, next_character = text[: morpheme.start][-1:], text[morpheme.end : morpheme.end + 1]
            pattern = _build_pattern(
                morpheme._replace(start=0, end=0),  # The offsets would defeat the cache.
                surface,
                kana.normalise_sounds(previous_kana)[-1:],
                ends_phrase=not next_character.isalnum(),
                is_in_compound=bool(_COMPOUND_PART.search(previous_character + next_character)),
            )
            continues_word = previous is not None and _continues_word(previous, morpheme, surface)
            yield Token(
                morpheme.start, morpheme.end, pattern, pronunciation, _count_phonemes(pronunciation), continues_word
            )
            previous = morpheme

    def is_vocalisation(self, word: str) -> bool:
        return super().is_vocalisation(kana.to_katakana(_WAVE_DASH.sub("ー", word)))

    def read_pronunciation_guide(self, reading: str) -> list[Token]:
        """Kana is split into morae, because a parser cannot find its word boundaries reliably."""
        tokens, previous_kana = [], ""
        for word in self.read_words(reading):
            if not _KANA.fullmatch(text := reading[word.start : word.end]):
                tokens.append(word)
                previous_kana = word.spoken_text
                continue
            for mora in regex.finditer(r".[ぁぃぅぇぉゃゅょァィゥェォャュョ]?", text):
                katakana = kana.to_katakana(mora[0])
                spellings = [katakana, {"は": "ワ", "へ": "エ"}.get(mora[0], katakana)]
                pattern = build_choice(_list_sounds(spellings, previous_kana))
                start, end = (word.start + offset for offset in mora.span())
                spoken_text = word.spoken_text if text == mora[0] else katakana
                tokens.append(Token(start, end, pattern, spoken_text, _count_phonemes(katakana)))
                previous_kana = previous_kana[-3:] + katakana
        return tokens

    def list_word_readings(self, word: str) -> list[str]:
        if not _KANJI.search(word):
            return []
        notation_readings = filter(_KANA.fullmatch, super().list_word_readings(word))
        readings = [self.spell_reading(word), *japanese.list_common_readings(word), *notation_readings]
        return list(map(kana.to_hiragana, readings))

    def respell_text(self, text: str) -> list[str]:
        return [self.spell_reading(text) or text]

    def spell_reading(self, reading: str) -> str:
        if _KANA.fullmatch(reading):
            return kana.to_hiragana(reading)
        return "".join(self._spell_morpheme(reading, morpheme) for morpheme in _list_spoken_morphemes(reading))

    @staticmethod
    def _spell_morpheme(text: str, morpheme: Morpheme) -> str:
        surface = text[morpheme.start : morpheme.end]
        return kana.to_hiragana(surface if _KANA.fullmatch(surface) else morpheme.spelling)


def _list_spoken_morphemes(text: str) -> list[Morpheme]:
    """Drop punctuation, and merge the morphemes that share characters, as those of 350 do."""
    morphemes: list[Morpheme] = []
    for morpheme in japanese.parse_morphemes(text):
        surface = text[morpheme.start : morpheme.end]
        previous = morphemes[-1] if morphemes else None
        if previous and (not surface or morpheme.start < previous.end or _continues_digits(previous, morpheme, text)):
            morphemes[-1] = previous._replace(
                end=max(previous.end, morpheme.end),
                spelling=previous.spelling + morpheme.spelling,
                pronunciation=previous.pronunciation + morpheme.pronunciation,
            )
        elif surface.strip() and (morpheme.pronunciation or any(map(str.isalnum, surface))):
            letters = kana.to_katakana(surface.casefold())
            morphemes.append(morpheme._replace(pronunciation=morpheme.pronunciation or letters))
    return morphemes


def _continues_digits(previous: Morpheme, morpheme: Morpheme, text: str) -> bool:
    is_adjacent = text[previous.end : morpheme.start] in ("", ",", ".")
    return is_adjacent and bool(regex.fullmatch(r"[0-9][0-9,.]*", text[previous.start : morpheme.end]))


@lru_cache(maxsize=16384)
def _build_pattern(
    morpheme: Morpheme, surface: str, previous_kana: str, ends_phrase: bool, is_in_compound: bool
) -> Pattern:
    spellings, rare_spellings = [morpheme.pronunciation], []
    if _KANA.fullmatch(surface):
        # The parser can mistake a word in kana for a particle, or the reverse.
        spellings += [kana.to_katakana(surface), kana.to_katakana(_EMPHASIS.sub("", surface))]
        rare_spellings.append(kana.to_katakana(regex.sub("^は|は$", "わ", surface)))
        if ends_phrase:
            spellings += [spelling.rstrip("ッ") for spelling in spellings]
        if surface.endswith("う") and morpheme.part_of_speech == "助動詞":  # だろう is also written だろ.
            spellings.append(kana.to_katakana(surface[:-1]))
    else:
        spellings.append(morpheme.spelling or morpheme.pronunciation)
        is_lone_kanji = len(surface) == 1 and not is_in_compound  # 犬 is ケン only in a compound.
        list_readings = japanese.list_common_readings if is_lone_kanji else japanese.list_dictionary_readings
        rare_spellings += list_readings(surface)
    if morpheme.spelling.endswith("イウ"):  # 言う is pronounced ユウ.
        spellings.append(morpheme.spelling.removesuffix("イウ") + "ユウ")
    if morpheme.subcategory == "数":
        for ending, variants in _NUMERAL_READINGS.items():
            if morpheme.pronunciation.endswith(ending):
                rare_spellings += [morpheme.pronunciation.removesuffix(ending) + variant for variant in variants]
    literal = [] if _KANA.fullmatch(surface) else [surface.casefold()]
    if regex.fullmatch("[1-9][0-9,]*", surface):  # The parser can misread a kanji numeral: 八百 as ヤオ.
        literal += spell_integer(surface.replace(",", ""), "ja")
    return build_choice(
        [*_list_sounds(spellings, previous_kana), *literal], _list_sounds(rare_spellings, previous_kana)
    )


def _list_sounds(spellings: list[str], previous_kana: str) -> list[str]:
    """Return each spelling's sounds alone, and after `previous_kana`, whose last vowel it may lengthen."""
    context = kana.normalise_sounds(previous_kana)[-1:]
    return [
        sounds
        for spelling in spellings
        for sounds in (kana.normalise_sounds(spelling), kana.normalise_sounds(context + spelling)[len(context) :])
    ]


def _continues_word(previous: Morpheme, morpheme: Morpheme, surface: str) -> bool:
    part, subcategory = morpheme.part_of_speech, morpheme.subcategory
    if surface[0] in _MODIFIERS and part != "助詞":
        return True
    if previous.part_of_speech == "接頭詞" or subcategory == "接尾" or previous.subcategory == subcategory == "数":
        return True
    if previous.part_of_speech in _INFLECTING_PARTS:
        is_ending = part == "助詞" and surface in _CONJUNCTIVE_ENDINGS
        return part == "助動詞" or is_ending or (subcategory == "非自立" and part != "名詞")
    if previous.subcategory == "接続助詞":
        return subcategory == "非自立" and part != "名詞"
    return previous.subcategory == "サ変接続" and morpheme.base_form in ("する", "できる")


def _count_phonemes(katakana: str) -> float:
    """A long vowel counts twice, since it lasts for two morae."""
    return sum(
        1 if character in "アイウエオヲンッーャュョ" else 0 if character in kana.SMALL_VOWELS else 2
        for character in katakana
    )
