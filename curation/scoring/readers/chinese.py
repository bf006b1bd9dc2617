"""Reads Chinese. A character stands for its pinyin, so that homophones and both character sets match."""

from collections.abc import Iterator
from functools import lru_cache

import regex
from rapidfuzz.distance import Levenshtein

from curation.rules.sound_patterns import Pattern, build_choice
from curation.scoring.readers.base import Reader, Token
from models.text import chinese
from models.text.notation import Notation

_RUN = regex.compile(r"(?V1)(?P<han>\p{Han}+)|[[\p{L}\p{M}\p{N}]--\p{Han}]+")
_VOWEL = r"[aeiouvüāáǎàēéěèīíǐìōóǒòūúǔùǖǘǚǜ]"
_SYLLABLE = rf"(?:[zcs]h|[b-df-hj-np-tw-z])?{_VOWEL}{{1,3}}+(?:(?:ng|n|r)(?!{_VOWEL}))?[1-5]?"
# A syllable in a run of letters that consists of syllables.
_PINYIN = regex.compile(rf"(?i)(?:(?<!\p{{Latin}})(?=(?:{_SYLLABLE}){{1,8}}(?!\p{{Latin}}))|\G(?!^)){_SYLLABLE}")
_CHILD = regex.compile("[女男婴幼胎孤少健宠育生]儿")  # Here 儿 is a syllable, not a suffix.
_TONES, _NEUTRAL_TONE = "12345", "5"
_PHONEMES_PER_SYLLABLE = 2.5


class ChineseReader(Reader):
    vocalisation = regex.compile("[哈呵嘿嘻呜嗚唉哎啊嗯哼哦噢呃哇呀]+")

    def find_notations(self, text: str) -> list[Notation]:
        return chinese.find_chinese_notations(text)

    def expand_text(self, text: str) -> str:
        return chinese.simplify_characters(super().expand_text(text))

    def split_tokens(self, text: str) -> Iterator[Token]:
        for run in _RUN.finditer(chinese.simplify_characters(text)):
            start = run.start()
            for word in chinese.segment_words(run[0]) if run["han"] else [run[0]]:
                yield Token(start, start + len(word), *(_read_word if run["han"] else _read_letters)(word))
                start += len(word)

    def read_pronunciation_guide(self, reading: str) -> list[Token]:
        """A `reading` may have homophonic characters, or pinyin with tone marks or tone numbers."""
        tokens = []
        for match in _PINYIN.finditer(reading):
            base, tone = chinese.parse_pinyin(match[0])
            pattern = build_choice([match[0].casefold(), *(base + number for number in tone or _TONES)])
            tokens.append(Token(match.start(), match.end(), pattern, base, _PHONEMES_PER_SYLLABLE))
        characters = _PINYIN.sub(lambda match: " " * len(match[0]), reading)
        return sorted([*tokens, *self.read_words(characters)], key=lambda token: token.start)

    def list_spellings(self, text: str, transcript_text: str) -> list[str]:
        """Retain the transcript's characters wherever they sound like the script's, so that only sounds differ."""
        text = "".join(text.split())
        syllables = [chinese.convert_to_pinyin(chinese.simplify_characters(side)) for side in (text, transcript_text)]
        homophones = "".join(
            transcript_text[opcode.dest_start : opcode.dest_end]
            if opcode.tag == "equal"
            else text[opcode.src_start : opcode.src_end]
            for opcode in Levenshtein.opcodes(*syllables)
        )
        spellings = chinese.simplify_characters(text), chinese.convert_to_traditional(text), homophones
        return list(dict.fromkeys(spellings))

    def spell_reading(self, reading: str) -> str:
        return "" if _PINYIN.search(reading) else reading


@lru_cache(maxsize=32768)
def _read_word(word: str) -> tuple[Pattern, str, float]:
    """Return the pattern, the spoken text and the phoneme count of `word`."""
    syllables = chinese.convert_to_pinyin(word)
    patterns: list[Pattern] = []
    for character, syllable, next_syllable in zip(word, syllables, [*syllables[1:], ""], strict=False):
        options, rare_options = [syllable], list(chinese.list_character_readings(character))
        if syllable.endswith("3") and next_syllable.endswith("3"):  # Tone sandhi.
            options.append(syllable[:-1] + "2")
        if syllable.endswith(_NEUTRAL_TONE):
            rare_options += [syllable[:-1] + tone for tone in _TONES]
        if character == "儿" and patterns and not _CHILD.search(word):  # The suffix is often spoken but not written.
            options.append("")
        patterns.append(build_choice(options, rare_options))
    spoken_text = " ".join(syllable.rstrip(_TONES) for syllable in syllables)
    return tuple(patterns), spoken_text, _PHONEMES_PER_SYLLABLE * len(word)


def _read_letters(word: str) -> tuple[Pattern, str, float]:
    letters = word.casefold()
    return letters, letters, len(letters)
