"""Chinese words, pinyin and notation, for Simplified and Traditional characters."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import product

import opencc
import regex
import rjieba
from babel import Locale
from pypinyin import Style, lazy_pinyin, pinyin
from pypinyin.constants import PHRASES_DICT
from pypinyin.contrib.tone_convert import to_tone3

from models.text.notation import MINUS_SIGN, NUMBER, UNIT_SYMBOL, Notation, Rule, find_notations, list_unit_patterns
from models.text.numerals import spell_integer

_LOCALE = Locale("zh")
_DIGIT_NAMES = str.maketrans("0123456789", "零一二三四五六七八九")
_CURRENCY_NAMES = {"¥": ["元", "块", "块钱", "日元"], "$": ["美元", "美金"], "€": ["欧元"], "£": ["英镑"]}
_COLLOQUIAL_UNITS = {"kg": ["公斤"], "km": ["千米"], "°C": ["度"], "cm": ["公分"]}
_NUMBER_VARIANTS = (
    ("(?<![十点])二(?=[百千万亿])|^二$", "两"),
    ("(?<![十点])二(?=[千万亿])", "两"),
    ("(?<=[百千万][一二两三四五六七八九])[十百千]$", ""),  # 三百五 is 350.
    ("^十", "一十"),
)
_MIN_READING_SHARE = 0.1
_AMOUNT = rf"(?<![0-9.])(?P<amount>{NUMBER})"


def simplify_characters(text: str) -> str:
    """Return `text` in Simplified characters, with the same offsets."""

    def convert_run(match: regex.Match) -> str:
        converted = _load_converter("t2s").convert(match[0])
        return converted if len(converted) == len(match[0]) else match[0]

    return regex.sub(r"\p{Han}+", convert_run, text)


def convert_to_traditional(text: str) -> str:
    return _load_converter("s2tw").convert(text)


def segment_words(characters: str) -> list[str]:
    return rjieba.cut(characters)


@lru_cache(maxsize=16384)
def convert_to_pinyin(word: str) -> tuple[str, ...]:
    """Return a syllable such as "hang2" for each character. The neutral tone is 5."""
    return tuple(lazy_pinyin(word, Style.TONE3, errors=list, neutral_tone_with_five=True))


@lru_cache(maxsize=16384)
def list_character_readings(character: str) -> tuple[str, ...]:
    """Omit the readings that few words have, such as qi1 for 吃, unless they have the neutral tone."""
    counts = _count_readings_in_words().get(character, Counter())
    readings = pinyin(character, Style.TONE, heteronym=True)[0]
    numbered = {reading: to_tone3(reading, neutral_tone_with_five=True) for reading in readings}
    return tuple(
        syllable
        for reading, syllable in numbered.items()
        if syllable.endswith("5") or counts[reading] >= _MIN_READING_SHARE * counts.total()
    )


@cache
def _count_readings_in_words() -> dict[str, Counter[str]]:
    """Return, by character, the number of dictionary words that have each of its readings."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for word, readings in PHRASES_DICT.items():
        for character, (reading, *_) in zip(word, readings, strict=False):
            counts[character][reading] += 1
    return counts


def parse_pinyin(syllable: str) -> tuple[str, str]:
    """Return the letters and the tone number of "háng" or "hang2". The tone is empty if there is none."""
    numbered = syllable.lower() if syllable[-1].isdigit() else to_tone3(syllable.lower())
    letters = numbered.rstrip("12345")
    return letters.replace("ü", "v"), numbered[len(letters) :]


def find_chinese_notations(text: str) -> list[Notation]:
    return find_notations(text, _RULES)


@cache
def _load_converter(conversion: str) -> opencc.OpenCC:
    return opencc.OpenCC(conversion)


def _read_number(number: str) -> list[str]:
    integer, _, fraction = number.replace(",", "").partition(".")
    digits = integer.translate(_DIGIT_NAMES)
    readings = [reading.replace("〇", "零") for reading in spell_integer(integer, "zh")[:1]] or [digits]
    if integer.startswith("0"):
        readings.insert(0, digits)
    for pattern, replacement in _NUMBER_VARIANTS:
        readings += [regex.sub(pattern, replacement, reading) for reading in readings]
    if fraction:
        return [f"{reading}点{fraction.translate(_DIGIT_NAMES)}" for reading in dict.fromkeys(readings)]
    return list(dict.fromkeys([*readings, digits, digits.replace("一", "幺") if len(digits) > 2 else digits]))


def _format_numbers(patterns: list[str], *numbers: str) -> list[str]:
    """Fill each of `patterns` with each combination of the readings of `numbers`."""
    return [pattern.format(*readings) for pattern in patterns for readings in product(*map(_read_number, numbers))]


def _read_percentage(match: regex.Match) -> Iterator[str]:
    if match["limit"]:
        patterns = ["百分之{}到{}", "百分之{}至{}", "百分之{}到百分之{}", "百分之{}至百分之{}"]
        yield from _format_numbers(patterns, match["amount"], match["limit"])
    else:
        yield from _format_numbers(["百分之{}"], match["amount"])
        if match["amount"] == "100":
            yield "百分之百"


def _read_quantity(match: regex.Match) -> list[str]:
    symbol = match["symbol"]
    patterns = [
        list_unit_patterns(symbol, _LOCALE)["other"],
        *("{0}" + name for name in _COLLOQUIAL_UNITS.get(symbol, ())),
    ]
    return _format_numbers([*patterns, "{0}" + symbol] if symbol.isalpha() else patterns, match["amount"])


def _read_time(match: regex.Match) -> list[str]:
    endings = {"00": ["", "整"], "30": ["{1}分", "{1}", "半"]}.get(match[2], ["{1}分", "{1}"])
    return _format_numbers([*("{0}点" + ending for ending in endings), "{0}比{1}"], match[1], match[2])


_RULES: list[Rule] = [
    (MINUS_SIGN, lambda _: ["负", "零下"]),
    (
        rf"(?P<symbol>[{''.join(_CURRENCY_NAMES)}]){_AMOUNT}(?P<scale>[万亿萬億]?)",
        lambda match: _format_numbers(
            [f"{{}}{match['scale']}{name}" for name in _CURRENCY_NAMES[match["symbol"]]], match["amount"]
        ),
    ),
    (rf"{_AMOUNT}(?:%?[-~到至](?P<limit>{NUMBER}))?%", _read_percentage),
    (rf"{_AMOUNT} ?(?P<symbol>{UNIT_SYMBOL})", _read_quantity),
    (r"(?<![0-9])([0-2]?[0-9]):([0-5][0-9])(?![0-9])", _read_time),
    (
        r"(?<![0-9])([0-9]+)[/⁄]([0-9]+)",
        lambda match: _format_numbers(["{1}分之{0}", "{0}月{1}日"], match[1], match[2]),
    ),
    (
        r"(?<![0-9.])([0-9]+)\.([1-9])[万萬]",
        lambda match: _format_numbers(["{}点{}万", "{}万{}千", "{}万{}"], match[1], match[2]),
    ),
    (r"(?<![0-9.])[0-9]{4}(?=年)", lambda match: [match[0].translate(_DIGIT_NAMES), *_read_number(match[0])]),
    (r"(?<=[0-9])[-~–:](?=[0-9])", lambda match: ["比"] if match[0] == ":" else ["到", "至", "比", ""]),
    (NUMBER, lambda match: _read_number(match[0])),
]
