"""The readings of English notation: prices, units, times, dates, fractions, Roman numerals and abbreviations."""

from collections.abc import Iterator
from functools import cache
from itertools import product

import regex
import roman
from babel import Locale
from babel.numbers import get_currency_name
from num2words import num2words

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

_LOCALE = Locale("en")
_MONTHS = dict(_LOCALE.months["format"]["wide"])
_MONTH = rf"\b(?:{'|'.join(f'{name}|{name[:3]}' for name in _MONTHS.values())}|Sept)\b\.?"
_CALENDAR_NAMES = [*_MONTHS.values(), *_LOCALE.days["format"]["wide"].values()]
_SCALES = {"k": "thousand", "m": "million", "b": "billion", "bn": "billion"}
_SUBUNITS = {"$": ("cent", "cents"), "€": ("cent", "cents"), "£": ("penny", "pence")}
_DENOMINATORS = {2: ("half", "halves"), 4: ("quarter", "quarters")}
_COLLOQUIAL_UNITS = {
    "kg": ["kilos", "kilo"], "°C": ["degrees", "degrees centigrade", "Celsius", "degrees C"],
    "°F": ["degrees", "Fahrenheit", "degrees F"], "GB": ["gigs"], "m": ["million"], "t": ["tonnes"],
}  # fmt: skip
# A Roman numeral after one of these is a cardinal; after a name it is an ordinal.
_NUMBERED_NOUNS = regex.compile(r"(?i)act|book|bowl|chapter|class|episode|level|part|phase|scene|stage|type|volume|war")
_ABBREVIATIONS = {
    "mr": "mister", "mrs": "missus|misses", "ms": "Ms|miz|miss", "dr": "doctor|drive", "prof": "professor",
    "st": "street|saint", "mt": "mount|mountain", "ft": "feet|foot|featuring|fort", "jr": "junior", "sr": "senior",
    "ave": "avenue", "blvd": "boulevard", "rd": "road", "capt": "captain", "lt": "lieutenant", "sgt": "sergeant",
    "dept": "department", "inc": "Inc|incorporated", "ltd": "limited", "corp": "corp|corporation",
    "approx": "approximately", "vs": "versus", "etc": "et cetera", "ok": "okay",
    "e.g": "for example", "i.e": "that is",
}  # fmt: skip
# These are also words, so they are abbreviations only with their full stop.
_DOTTED_ABBREVIATIONS = {
    "Co": "company", "Col": "colonel", "Gen": "general", "Gov": "governor", "Rev": "reverend", "Sen": "senator",
    "Rep": "representative", "Hon": "honorable", "Fig": "figure", "Vol": "volume", "Apt": "apartment",
}  # fmt: skip
_SYMBOLS = {
    "&": "and", "+": "plus", "@": "at", "=": "equals|is|equal", "×": "times|by", "%": "percent",
    "÷": "divided by|over", "±": "plus or minus|plus minus",
}  # fmt: skip
_COMPARISONS = {
    "<": ["less than", "is less than", "under"],
    ">": ["greater than", "is greater than", "more than", "over"],
}


def find_english_notations(text: str) -> list[Notation]:
    return find_notations(text, _RULES)


def _read_price(match: regex.Match) -> Iterator[str]:
    symbol, amount, scale = match["symbol"], match["amount"], match["scale"]
    singular, plural = _get_currency_names(symbol)
    if scale:
        amount = f"{amount} {_SCALES.get(scale.lower(), scale)}"
    whole, _, cents = amount.partition(".")
    if scale or len(cents) != 2 or symbol not in _SUBUNITS:
        whole, cents = amount, ""
    names = [singular] if whole == "1" else [plural, singular]  # The singular is attributive: a $5 bill.
    numbers = [_group_digits(whole), regex.sub("^1(?= |$)", "a", whole)]
    if cents := cents.lstrip("0"):
        subunit = f"{cents} {_SUBUNITS[symbol][cents != '1']}"
        if whole == "0":
            yield subunit
        yield from map(" ".join, product(numbers, names, (f"and {subunit}", subunit, cents, f"and {cents}")))
        yield from (f"{whole} {amount[-2:]}", f"{amount} {plural}")
    else:
        yield from map(" ".join, product(numbers, names))
    if match.groupdict().get("range"):  # "$5 to $10" can be "five to ten dollars".
        yield from (amount, match["amount"])


@cache
def _get_currency_names(symbol: str) -> list[str]:
    """Return the singular and the plural, without the country: "dollar", not "US dollar"."""
    return [get_currency_name(CURRENCY_CODES[symbol], count, _LOCALE).split()[-1] for count in (1, 2)]


def _group_digits(number: str) -> str:
    """Insert a comma in a number of four digits, which would otherwise be read as a year."""
    return regex.sub(r"^([1-9])([0-9]{3})$", r"\1,\2", number)


def _read_unit(match: regex.Match) -> Iterator[str]:
    patterns = list_unit_patterns(match[0], _LOCALE)
    names = [patterns[category].format("").strip() for category in ("other", "one")]
    for name in reversed(names) if match["amount"] == "1" else names:
        yield from (name, name.replace(" per hour", " an hour"), regex.sub(r"(met|lit)er", r"\1re", name))
    yield from _COLLOQUIAL_UNITS.get(match[0], ())
    if match[0][0].isalpha():
        yield match[0]


def _read_height(match: regex.Match) -> Iterator[str]:
    for feet, inches in product(("foot", "feet", ""), ("", "inches")):
        yield f"{match[1]} {feet} {match[2]} {inches}"


def _read_time(match: regex.Match) -> Iterator[str]:
    hour, minute = int(match["hour"]), int(match["minute"])
    if match["separator"] == ".":  # Whisper also writes a time as 10.30.
        yield match[0]
    clock_hour, next_hour = (hour - 1) % 12 + 1, hour % 12 + 1
    for spoken_hour in (hour, clock_hour):
        if minute:
            yield f"{spoken_hour} {'oh ' * (minute < 10)}{minute}"
        elif match["suffix"]:
            yield from (f"{spoken_hour}", f"{spoken_hour} o'clock")
        else:
            yield from (f"{spoken_hour} o'clock", f"{spoken_hour}", f"{spoken_hour} hundred")
    for count, relation in ((minute, f"past {clock_hour}"), (60 - minute, f"to {next_hour}")):
        if 0 < count <= 30:
            names = {15: ["quarter", "a quarter"], 30: ["half"]}.get(count, [])
            yield from (f"{name} {relation}" for name in (*names, count, f"{count} minutes"))


def _read_date(match: regex.Match) -> Iterator[str]:
    first, second, year = int(match["first"]), int(match["second"]), match["year"]
    for month, day in ((first, second), (second, first)):
        if month in _MONTHS and 1 <= day <= 31:
            name = _MONTHS[month]
            dates = f"{name} {day}th", f"{name} the {day}th", f"the {day}th of {name}", f"{day}th {name}"
            yield from (f"{date}, {year}" for date in dates)
            yield f"{first} {second} {year}"


def _read_fraction(match: regex.Match) -> Iterator[str]:
    numerator, denominator = int(match["numerator"]), int(match["denominator"])
    if 0 < numerator < denominator:
        ordinal = num2words(denominator, to="ordinal")
        names = [_DENOMINATORS.get(denominator, (ordinal, f"{ordinal}s")), (ordinal, f"{ordinal}s")]
        counts = [numerator] if numerator > 1 else ["a", "one"] if match["whole"] else ["one", "a", "an", ""]
        for name, count, prefix in product(names, counts, ["and ", ""] if match["whole"] else [""]):
            yield f"{prefix}{count} {name[numerator > 1]}"
    yield from (f"{numerator} {word} {denominator}" for word in ("", "over", "out of", "slash"))
    if numerator in _MONTHS and 1 <= denominator <= 31:
        yield f"{_MONTHS[numerator]} {denominator}th"


def _read_decade(match: regex.Match) -> Iterator[str]:
    words = num2words(int(match[1]), to="year")
    yield regex.sub("y$", "ie", words) + "s"
    yield f"{match[1]} seconds"


def _read_roman_numeral(match: regex.Match) -> Iterator[str]:
    try:
        number = roman.fromRoman(match[0])
    except roman.InvalidRomanNumeralError:
        return
    previous_word = match["previous"] or ""
    if _NUMBERED_NOUNS.fullmatch(previous_word) and (match[0] != "I" or previous_word.istitle()):
        yield str(number)
    elif len(match[0]) > 1 and previous_word.istitle() and "L" not in match[0]:
        yield f"the {number}th"
    yield match[0]
    if match[0] != "I" or (previous_word.istitle() and not match["next"]):
        yield from (str(number), f"the {number}th", f"{number}th")


def _read_abbreviation(match: regex.Match) -> list[str]:
    abbreviation = match["word"].lower()
    readings = _ABBREVIATIONS[abbreviation].split("|")
    if match["word"].isupper() and len(abbreviation) == 2 and abbreviation not in ("mr", "dr", "ok", "vs"):
        return [match["word"], *readings]
    if abbreviation in ("st", "ft") and match["name"] and not match["street"]:  # St. John, Ft. Worth.
        readings.reverse()
    return [*readings, match["word"]]


def _read_calendar_name(match: regex.Match) -> list[str]:
    names = [name for name in _CALENDAR_NAMES if name.startswith(match[1])]
    return [*names, match[1]] if match["day"] else [match[1], *names]


_AMOUNT = rf"(?<![\w.,])(?P<amount>{NUMBER})"
_RULES: list[Rule] = [
    (MINUS_SIGN, lambda _: ["minus", "negative"]),
    (
        rf"({CURRENCY_SYMBOL})({NUMBER})[-–]({NUMBER})( [mb]illion\b)?",
        lambda match: [f"{match[2]} to {match[3]}{match[4] or ''} {_get_currency_names(match[1])[1]}"],
    ),
    (r"(?<=[0-9])%(?=(?: (?:to|and|or) |[-–])[0-9.]+%)", lambda _: ["percent", ""]),
    (r"\b([1-9])['’] ?(1[01]|[0-9])\b[\"”]?", _read_height),
    (
        rf"(?P<symbol>{CURRENCY_SYMBOL}) ?(?P<amount>{NUMBER})"
        r"(?: (?P<scale>(?i:thousand|[mb]illion|trillion))\b|(?P<scale>(?i:[kmb]|bn))\b)?"
        rf"(?=(?P<range>(?: (?:to|and|or) |[-–]){CURRENCY_SYMBOL})?)",
        _read_price,
    ),
    (rf"{_AMOUNT} ?(?P<symbol>{CURRENCY_SYMBOL})(?P<scale>)", _read_price),
    (r"(?<=[0-9])¢", lambda _: ["cents", "cent"]),
    (r"\b(?P<year>[0-9]{4})[-/](?P<first>[01]?[0-9])[-/](?P<second>[0-3]?[0-9])\b", _read_date),
    (r"\b(?P<first>[0-3]?[0-9])/(?P<second>[0-3]?[0-9])/(?P<year>[0-9]{4}|[0-9]{2})\b", _read_date),
    (
        r"(?<![\w.,:])(?P<hour>[01]?[0-9]|2[0-4])(?P<separator>[:.])(?P<minute>[0-5][0-9])(?![.:]?[0-9])"
        r"(?=(?P<suffix> ?(?i:o['’]clock|[ap]\.?m\b))?)",
        _read_time,
    ),
    (r"(?<=(?P<whole>[0-9] )?)(?<![\w/.])(?P<numerator>[0-9]{1,3})[/⁄](?P<denominator>[0-9]{1,3})\b", _read_fraction),
    (r"(?<![\w.,])((?:1[0-9]|20)?[0-9]0)['’]?s\b", _read_decade),
    (rf"(?<={_AMOUNT}[ -]?){UNIT_SYMBOL}", _read_unit),
    (r"(?<=[0-9])[kKMB]\b", lambda match: [match[0], _SCALES[match[0].lower()]]),
    (r"(?<=[0-9] ?)x(?= ?[0-9]|\b)", lambda _: ["x", "times", "by"]),
    (
        r"(?<![\w-])[0-9]{3}(?:-[0-9]{3})?-[0-9]{4}\b",
        lambda match: [" ".join(regex.findall("[0-9]", match[0])), match[0]],
    ),
    (
        rf"(?<=[0-9%] ?)[-–~](?= ?{CURRENCY_SYMBOL}?[0-9])",
        lambda match: ["to", "", "through"] if match[0] != "-" else ["", "to", "through", "dash", "minus"],
    ),
    (r"(?<=[0-9]):(?=[0-9])", lambda _: ["", "to"]),
    (
        rf"(?<={_MONTH} )([1-3]?[0-9])(?:st|nd|rd|th)?\b(?![.,:][0-9])",
        lambda match: [f"{match[1]}th", f"the {match[1]}th", match[0]],
    ),
    (
        rf"(?<![\w.,])([1-3]?[0-9])(?:st|nd|rd|th)?(?= {_MONTH})",
        lambda match: [match[0], *(form.format(match[1]) for form in ("the {}th of", "{}th of", "{}th"))],
    ),
    (
        r"\b(Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec|Mon|Tues?|Wed|Thu(?:rs)?|Fri|Sat|Sun)"
        r"(?=\.|,? [0-9])(?:\.?(?=(?P<day> [0-9])))?",
        _read_calendar_name,
    ),
    (r"\bNo\.(?= ?[0-9])", lambda _: ["number", "no"]),
    (r"(?<=\b[A-G])#", lambda _: ["sharp"]),
    (r"(?<=[\w%] )[<>](?= \w)|(?<![\w<>])[<>](?=[0-9])", lambda match: _COMPARISONS[match[0]]),
    (r"(?<![\w.,])1(?= (?:hundred|thousand|[mb]illion|trillion)\b)", lambda _: ["1", "a"]),
    (r"#(?=[0-9])", lambda _: ["number", ""]),
    (r"(?<![\w.])\.(?=[0-9])[0-9]+", lambda match: ["0" + match[0]]),
    (r"(?<=\w)\.(?=(?:com|org|net|edu|gov|io)\b)", lambda _: ["dot"]),
    (r"(?<=(?:(?P<previous>\b\w+) )?)\b[IVXL]{1,8}\b(?!['’](?!s\b))(?=(?P<next> \w)?)", _read_roman_numeral),
    (
        rf"(?<=(?P<street>\w \p{{Lu}}\w+ |[0-9]\w* )?)(?<![\w'’])"
        rf"(?P<word>(?i:{'|'.join(map(regex.escape, _ABBREVIATIONS))}))\b"
        r"(?:(?<=(?i:mrs?|ms|dr|prof|st|mt|vs|capt|lt|sgt|e\.g|i\.e))\.(?= ))?(?=(?P<name> \p{Lu})?)",
        _read_abbreviation,
    ),
    (rf"\b(?:{'|'.join(_DOTTED_ABBREVIATIONS)})(?=\.)", lambda match: [match[0], _DOTTED_ABBREVIATIONS[match[0]]]),
    (f"[{''.join(_SYMBOLS)}]", lambda match: _SYMBOLS[match[0]].split("|")),
]
