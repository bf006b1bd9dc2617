"""Finds notation, such as a price or a unit symbol, whose spoken form is not that of its characters in order."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple, TypeAlias

import regex
from babel import Locale

# A pattern, and a function from its match to the readings, the most common first. No reading rejects the match.
Rule: TypeAlias = tuple[str, Callable[[regex.Match], Iterable[str]]]

NUMBER = r"(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?"
MINUS_SIGN = r"(?:(?<![0-9A-Za-z%°)\-])-|−)(?=\p{Sc}?\.?[0-9])"
CURRENCY_CODES = {"$": "USD", "£": "GBP", "€": "EUR", "¥": "JPY", "₹": "INR", "₩": "KRW", "₽": "RUB"}
CURRENCY_SYMBOL = f"[{''.join(CURRENCY_CODES)}]"
# CLDR's identifier for each symbol. Its own symbols vary by locale, and many are also words.
_UNIT_IDENTIFIERS = {
    "mm": "length-millimeter", "cm": "length-centimeter", "m": "length-meter", "km": "length-kilometer",
    "nm": "length-nanometer", "ft": "length-foot", "yd": "length-yard", "mi": "length-mile",
    "mg": "mass-milligram", "g": "mass-gram", "kg": "mass-kilogram", "oz": "mass-ounce", "lb": "mass-pound",
    "lbs": "mass-pound", "t": "mass-ton", "ml": "volume-milliliter", "mL": "volume-milliliter", "l": "volume-liter",
    "L": "volume-liter", "gal": "volume-gallon", "tsp": "volume-teaspoon", "tbsp": "volume-tablespoon",
    "m2": "area-square-meter", "km2": "area-square-kilometer", "cm2": "area-square-centimeter", "ha": "area-hectare",
    "sq ft": "area-square-foot", "m3": "volume-cubic-meter", "cm3": "volume-cubic-centimeter",
    "km/h": "speed-kilometer-per-hour", "kph": "speed-kilometer-per-hour", "mph": "speed-mile-per-hour",
    "m/s": "speed-meter-per-second", "°C": "temperature-celsius", "°F": "temperature-fahrenheit", "°": "angle-degree",
    "ms": "duration-millisecond", "s": "duration-second", "sec": "duration-second", "min": "duration-minute",
    "mins": "duration-minute", "h": "duration-hour", "hr": "duration-hour", "hrs": "duration-hour",
    "KB": "digital-kilobyte", "kB": "digital-kilobyte", "MB": "digital-megabyte", "GB": "digital-gigabyte",
    "TB": "digital-terabyte", "Hz": "frequency-hertz", "kHz": "frequency-kilohertz", "MHz": "frequency-megahertz",
    "GHz": "frequency-gigahertz", "V": "electric-volt", "W": "power-watt", "kW": "power-kilowatt",
    "MW": "power-megawatt", "kWh": "energy-kilowatt-hour", "cal": "energy-calorie", "kcal": "energy-kilocalorie",
    "hPa": "pressure-hectopascal", "hp": "power-horsepower", "%": "concentr-percent",
}  # fmt: skip
_UNIT_SYMBOLS = "|".join(sorted(map(regex.escape, _UNIT_IDENTIFIERS), key=len, reverse=True))
UNIT_SYMBOL = rf"(?:{_UNIT_SYMBOLS})(?![\p{{Latin}}0-9]|['’]\p{{Latin}})"


class Notation(NamedTuple):
    start: int
    end: int
    readings: Sequence[str]  # The most common first. They may contain digits.


def find_notations(text: str, rules: Iterable[Rule]) -> list[Notation]:
    """Return the matches of `rules` in text order. Of two that overlap, the one from the earlier rule is retained."""
    notations, is_covered = [], bytearray(len(text))
    for pattern, list_rule_readings in rules:
        for match in _compile_rule(pattern).finditer(text):
            start, end = match.span()
            if not any(is_covered[start:end]) and (readings := list(dict.fromkeys(list_rule_readings(match)))):
                notations.append(Notation(start, end, readings))
                is_covered[start:end] = b"\1" * (end - start)
    return sorted(notations)


def expand_notations(text: str, notations: Sequence[Notation], padding: str = "") -> str:
    """Replace each of `notations` with its most common reading, with `padding` on both sides."""
    for start, end, readings in reversed(notations):
        text = f"{text[:start]}{padding}{readings[0]}{padding}{text[end:]}"
    return text


def list_unit_patterns(symbol: str, locale: Locale) -> dict[str, str]:
    """Return CLDR's pattern for the unit, such as "{0} kilograms", by plural category."""
    return dict(locale._data["unit_patterns"].get(_UNIT_IDENTIFIERS[symbol], {}).get("long", {}))


_compile_rule = cache(regex.compile)
