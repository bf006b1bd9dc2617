"""Renders a cell's value with its number format. An uncommon format raises UnsupportedFormatError."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal

GENERAL_FORMAT = "General"
_TOKEN = re.compile(
    r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|general|am/pm|y+|m+|d+|h+|s+|[#0][#0,]*(?:\.[#0]*)?|.', re.IGNORECASE | re.DOTALL
)
_INVISIBLE_TOKEN = re.compile(r"\*.|\[(?:black|blue|cyan|green|magenta|red|white|yellow|color ?\d+)\]", re.IGNORECASE)
# A currency symbol with any locale, or the locale of US English or Japanese.
_LOCALE_TOKEN = re.compile(r"\[\$([^\]-]+)(?:-[\w-]+)?\]|\[\$-(?:0?409|0?411|en-US)\]")
_DIGITS_TOKEN = re.compile(r"(?:[#0,]*[#0])(?:\.[#0]*)?")
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_MAX_EXACT_NUMBER = 10**15  # Excel stores 15 significant digits.


class UnsupportedFormatError(Exception):
    pass


def format_cell(value: float | date | time | timedelta, number_format: str) -> str:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    if not isinstance(value, int | float):
        return _format_time(value, sections[0]).strip()
    if not abs(value) < _MAX_EXACT_NUMBER:
        raise UnsupportedFormatError
    # The sections are for positive numbers, negative numbers and zero.
    index = 1 if value < 0 else 2 if value == 0 else 0
    has_section = index < len(sections) and sections[index] != ["@"]
    sign = "-" if value < 0 and not has_section else ""
    return sign + _format_number(abs(Decimal(f"{value:.15g}")), sections[index if has_section else 0]).strip()


def _format_number(number: Decimal, tokens: Sequence[str]) -> str:
    number *= 100 ** tokens.count("%")
    if sum(token[0] in "#0" for token in tokens) > 1:  # As in a telephone number or a fraction.
        raise UnsupportedFormatError
    fragments = []
    for token in tokens:
        if token.lower() in ("general", "@"):
            fragments.append(f"{number:f}")
        elif _DIGITS_TOKEN.fullmatch(token):
            fragments.append(_format_digits(number, token))
        else:
            fragments.append(_format_literal(token))
    return "".join(fragments)


def _format_digits(number: Decimal, pattern: str) -> str:
    integer_pattern, point, fraction_pattern = pattern.partition(".")
    if len(pattern) > 12 and fraction_pattern:
        raise UnsupportedFormatError
    rounded = number.quantize(Decimal(10) ** -len(fraction_pattern), ROUND_HALF_UP)
    integer, _, fraction = f"{rounded:f}".partition(".")
    integer = integer.lstrip("0").zfill(integer_pattern.count("0"))
    if "," in integer_pattern:
        integer = re.sub(r"(?<=\d)(?=(?:\d{3})+$)", ",", integer)
    return integer + point + fraction.rstrip("0").ljust(fraction_pattern.count("0"), "0")


def _format_time(value: date | time | timedelta, tokens: Sequence[str]) -> str:
    codes = [token.lower() for token in tokens]
    fields = _get_time_fields(value, is_12_hour="am/pm" in codes)
    fragments = []
    for index, code in enumerate(codes):
        previous_unit, next_unit = (
            next((neighbour.strip("[")[0] for neighbour in neighbours if neighbour in fields), "")
            for neighbours in (reversed(codes[:index]), codes[index + 1 :])
        )
        if code in ("m", "mm") and (previous_unit == "h" or next_unit == "s"):
            code = code.replace("m", "n")  # Minutes, not months.
        fragments.append(fields[code] if code in fields else _format_literal(tokens[index]))
    return "".join(fragments)


def _get_time_fields(value: date | time | timedelta, is_12_hour: bool) -> dict[str, str]:
    numbers, fields = {}, {}
    if isinstance(value, date):
        numbers = {"m": value.month, "d": value.day}
        month = _MONTHS[value.month - 1]
        fields = {"yyyy": str(value.year), "yy": f"{value.year % 100:02}", "mmm": month[:3], "mmmm": month}
        value = value.time() if isinstance(value, datetime) else time()
    if isinstance(value, time):
        value = datetime.combine(date.min, value) - datetime.min
    if (seconds := round(value.total_seconds())) < 0:
        raise UnsupportedFormatError
    hour = seconds // 3600 % 24
    numbers |= {"h": (hour % 12 or 12) if is_12_hour else hour, "n": seconds // 60 % 60, "s": seconds % 60}
    for code, number in numbers.items():
        fields |= {code: str(number), code * 2: f"{number:02}"}
    return fields | {"am/pm": "AM" if hour < 12 else "PM", "[h]": str(seconds // 3600), "[hh]": f"{seconds // 3600:02}"}


def _format_literal(token: str) -> str:
    if token.startswith(('"', "\\")):
        return token[1:-1] if token[0] == '"' else token[1:]
    if token.startswith("_"):
        return " "
    if _INVISIBLE_TOKEN.fullmatch(token):
        return ""
    if match := _LOCALE_TOKEN.fullmatch(token):
        return match[1] or ""
    if len(token) > 1 or token == "?" or (token.isascii() and token.isalnum()):
        raise UnsupportedFormatError
    return token
