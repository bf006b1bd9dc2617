"""The readings of the Japanese notation that OpenJTalk reads in only one of its ways, or not at all."""

from collections.abc import Iterator

import regex
import roman
from babel import Locale
from babel.numbers import get_currency_name

from models.text.notation import (
    CURRENCY_CODES,
    CURRENCY_SYMBOL,
    MINUS_SIGN,
    NUMBER,
    UNIT_SYMBOL,
    Notation,
    Rule,
    find_notations,
    list_unit_patterns,
)

_LOCALE = Locale("ja")
_DIGIT_NAMES = ("ゼロ", "イチ", "ニ", "サン", "ヨン", "ゴ", "ロク", "ナナ", "ハチ", "キュウ")
_DIGIT_NAME_VARIANTS = (("ニ", "ニー"), ("ゴ", "ゴー")), (("ゼロ", "レイ"),), (("ゼロ", "マル"),)
_AMOUNT = rf"(?<![0-9.,])(?P<amount>{NUMBER}[万億兆]?)"


def find_japanese_notations(text: str) -> list[Notation]:
    return find_notations(text, _RULES)


def _read_price(match: regex.Match) -> Iterator[str]:
    name = regex.sub(
        "^(?:米|英国|日本|インド ?|韓国 ?|ロシア ?)",
        "",
        get_currency_name(CURRENCY_CODES[match["symbol"]], locale=_LOCALE),
    )
    if match["symbol"] in "$€" and (parts := regex.fullmatch(r"(.+)\.([0-9]{2})", match["amount"])):
        yield f"{parts[1]}{name}{int(parts[2])}セント" if int(parts[2]) else parts[1] + name
    yield match["amount"] + name


def _read_quantity(match: regex.Match) -> Iterator[str]:
    amount, symbol = match["amount"], match["symbol"]
    pattern = {"°C": "{0}度", "%": "{0}パーセント"}.get(symbol) or list_unit_patterns(symbol, _LOCALE)["other"]
    reading = pattern.format(amount).replace(" ", "")
    if match["prefix"]:  # The text already has the 時速 or 摂氏 that the pattern starts with.
        reading = reading[reading.index(amount) :]
    short_reading = regex.sub("(?<=キロ|センチ|ミリ|メガ|ギガ|テラ)(?:メートル|グラム|リットル|バイト)", "", reading)
    yield from (reading, short_reading)
    if symbol == "km/h":
        yield from (
            amount + name for name in ("キロ", "キロメートル", "キロ毎時", "キロメートル毎時", "キロメートルパーアワー")
        )
    if symbol == "°C":
        yield from (f"摂氏{amount}度", f"{amount}度シー")
    if symbol.isalpha():
        yield amount + symbol


def _read_time(match: regex.Match) -> list[str]:
    hour, minute = int(match[1]), int(match[2])
    endings = {0: [""], 30: ["30分", "半"]}.get(minute, [f"{minute}分"])
    return [*(f"{hour}時{ending}" for ending in endings), f"{hour}対{minute}"]


def _read_digits(match: regex.Match) -> Iterator[str]:
    """Yield the readings of a number that may be a code or a telephone number."""
    yield match[0]
    readings = ["".join(_DIGIT_NAMES[int(digit)] if digit != "-" else digit for digit in match[0])]
    for replacements in (*_DIGIT_NAME_VARIANTS, (("-", "ノ"),)):
        for reading in list(readings):
            for name, variant in replacements:
                reading = reading.replace(name, variant)
            readings.append(reading)
    yield from readings


def _read_roman_numeral(match: regex.Match) -> list[str]:
    try:
        number = str(roman.fromRoman(match[0]))
    except roman.InvalidRomanNumeralError:
        return []
    return [number, match[0]] if len(match[0]) > 1 else [match[0], number]


_RULES: list[Rule] = [
    (MINUS_SIGN.replace("|−", "|(?<![0-9])−"), lambda _: ["マイナス", "氷点下", "零下"]),
    (rf"(?P<symbol>{CURRENCY_SYMBOL}) ?{_AMOUNT}", _read_price),
    (
        r"(?<![0-9])([0-9]{4})[-/]([01]?[0-9])[-/]([0-3]?[0-9])(?![0-9])",
        lambda match: [f"{match[1]}年{int(match[2])}月{int(match[3])}日"],
    ),
    (r"(?<![0-9:])([0-2]?[0-9]):([0-5][0-9])(?![0-9:])", _read_time),
    (r"(?<=[0-9]):(?=[0-9])", lambda _: ["対"]),
    (
        r"(?<![0-9/])([0-9]{1,3})[/⁄]([0-9]{1,3})(?![0-9/])",
        lambda match: [f"{match[2]}ぶんの{match[1]}", f"{match[1]}月{match[2]}日"],
    ),
    (rf"(?<=(?P<prefix>[時秒]速|[摂華]氏)?){_AMOUNT} ?(?P<symbol>{UNIT_SYMBOL})", _read_quantity),
    (r"(?<=[0-9]\p{L}{0,3})[~〜–](?=[0-9])", lambda _: ["から", "、"]),
    (r"(?<![0-9.,])(?:[0-9]{2,4}(?:-[0-9]{2,4}){1,2}|[0-9]{3,12})(?![0-9年円万億人個回]|[.,][0-9])", _read_digits),
    (r"(?<!\p{Latin})[IVX]{1,6}(?!\p{Latin})", _read_roman_numeral),
    (r"(?<![0-9十])[1一]日(?![間中目])", lambda match: [match[0], "ツイタチ", "イチニチ"]),
    (r"No\.(?= ?[0-9])", lambda _: ["ナンバー"]),
    (r"\+(?=[0-9])", lambda _: ["プラス", "たす"]),
]
