"""The readings of digits, units and prices in any language, from CLDR's data."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache

import regex
from babel import Locale, UnknownLocaleError
from babel.numbers import get_currency_name, get_decimal_symbol, get_group_symbol
from unicode_rbnf import FormatPurpose, RbnfEngine
from unicode_rbnf.engine import RbnfError

from models.text.notation import (
    CURRENCY_CODES,
    CURRENCY_SYMBOL,
    UNIT_SYMBOL,
    Notation,
    Rule,
    find_notations,
    list_unit_patterns,
)

_MAX_DIGITS = 15
_CLDR_CODES = {"tl": "fil", "jw": "jv"}  # Where Whisper's code is not CLDR's.


@lru_cache(maxsize=4096)
def spell_integer(digits: str, language: str, purpose: FormatPurpose = FormatPurpose.CARDINAL) -> tuple[str, ...]:
    """Return the number in words, in each gender and case; none if CLDR has no rules for `language`."""
    engine = _load_engine(language)
    if engine and len(digits.lstrip("-")) <= _MAX_DIGITS:
        with suppress(RbnfError, ValueError):
            result = engine.format_number(int(digits), purpose)
            return tuple(dict.fromkeys([result.text, *result.text_by_ruleset.values()]))
    return ()


def find_numeral_notations(text: str, language: str) -> list[Notation]:
    return find_notations(text, _build_rules(language))


@cache
def _load_engine(language: str) -> RbnfEngine | None:
    code = _CLDR_CODES.get(language, language)
    return RbnfEngine.for_language(code) if code in RbnfEngine.get_supported_languages() else None


@cache
def _build_rules(language: str) -> list[Rule]:
    try:
        locale = Locale.parse(_CLDR_CODES.get(language, language))
    except (UnknownLocaleError, ValueError):
        locale = Locale("en")
    group = regex.sub(r"\s", " ", get_group_symbol(locale))
    decimal = regex.escape(get_decimal_symbol(locale))
    number = (
        rf"(?P<sign>(?<![\w%)-])[-−])?(?P<integer>\d{{1,3}}(?:{regex.escape(group)}\d{{3}})+(?!\d)|\d+)"
        rf"(?:{decimal}(?P<fraction>\d+))?"
    )

    def read_quantity(match: regex.Match) -> Iterator[str]:
        amounts = list(_read_number(match, language))
        patterns = ["{0}"]
        if match["currency"]:
            names = [get_currency_name(CURRENCY_CODES[match["currency"]], count, locale) for count in (5, 2, 1)]
            patterns = [f"{{0}} {part}" for name in names for part in (name, *regex.split(r"[ -]", name))]
        elif match["unit"]:
            patterns = [*list_unit_patterns(match["unit"], locale).values(), "{0} " + match["unit"]]
        yield from (pattern.replace("{0}", amount) for pattern in patterns for amount in amounts)

    currency = f"(?P<currency>{CURRENCY_SYMBOL})"
    return [(rf"(?:{currency} ?)?{number}(?: ?(?:{currency}|(?P<unit>{UNIT_SYMBOL})))?", read_quantity)]


def _read_number(match: regex.Match, language: str) -> Iterator[str]:
    digits = regex.sub(r"\D", "", match["integer"])
    integer = ("-" if match["sign"] else "") + digits
    cardinals = spell_integer(integer, language)
    if not cardinals:
        return
    if fraction := match["fraction"]:
        fractions = [_spell_digits(fraction, language), *spell_integer(fraction, language)[: fraction[0] != "0"]]
        separators = [_get_decimal_word(language), ""]
        yield from (f"{whole} {word} {part}" for whole in cardinals for word in separators for part in fractions)
        return
    if integer.startswith("0"):
        yield _spell_digits(digits, language)
    yield from cardinals
    if regex.fullmatch(r"1\d{2,3}", integer):  # Many languages may omit the "one" of a hundred or a thousand.
        yield from (cardinals[0].removeprefix(one) for one in spell_integer("1", language))
    yield from spell_integer(integer, language, FormatPurpose.YEAR)
    if not match["sign"]:
        if len(digits) > 2:
            yield _spell_digits(digits, language)
        if match.string[match.end() :].startswith((".", "º", "ª", "°", "-")):
            yield from spell_integer(integer, language, FormatPurpose.ORDINAL)


def _spell_digits(digits: str, language: str) -> str:
    return " ".join(word for digit in digits for word in spell_integer(digit, language)[:1])


@cache
def _get_decimal_word(language: str) -> str:
    """Return the word for the decimal separator, such as "Komma"."""
    engine = _load_engine(language)
    with suppress(RbnfError, ValueError):
        words = engine.format_number("7.7").text if engine else ""
        for seven in spell_integer("7", language):
            words = words.replace(seven, "")
        return words.strip()
    return ""
