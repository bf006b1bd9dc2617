"""Expands English numbers, symbols, abbreviations and contractions to words.

num2words supplies every number word. This module only splits decimals, times and prices into integers, because
num2words drops a decimal's trailing zeros, has no times, and reads $5 as "five dollars, zero cents".
"""

import re

from num2words import num2words

_NUMBER_PATTERN = r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?"
_MAX_CARDINAL_DIGITS = 15
_CURRENCIES = {"$": "dollar", "£": "pound", "€": "euro"}
_ABBREVIATIONS = {
    r"%": " percent",
    r"&": " and ",
    r"\+": " plus ",
    r"@": " at ",
    r"\bmr\b\.?": "mister",
    r"\bmrs\b\.?": "missus",
    r"\bdr\b\.?": "doctor",
    r"\bprof\b\.?": "professor",
    r"\bvs\b\.?": "versus",
    r"\betc\b": "et cetera",
    r"\bok\b": "okay",
}
_NUMBER_VARIANTS = (
    (r" and (?!a half)", " "),
    (r"^one (?=hundred|thousand|\w+illion)", "a "),
    (r"^one (?=hundred|thousand)", ""),
    (r"\bzero\b", "oh"),
    (r"^zero\b", "nought"),
)
_CONTRACTIONS = {
    r"\bcan't\b": "can not",
    r"\bwon't\b": "will not",
    r"\blet's\b": "let us",
    r"\bgonna\b": "going to",
    r"\bwanna\b": "want to",
    r"\balright\b": "all right",
    r"n't\b": " not",
    r"'re\b": " are",
    r"'m\b": " am",
    r"'ll\b": " will",
    r"'ve\b": " have",
    r"'d\b": " would",
    r"\b(it|he|she|that|there|here|what|who|where|how)'s\b": r"\1 is",
}


def list_english_readings(text: str) -> tuple[str, ...]:
    """Return both readings of a number such as 1500 or 105, each with contractions unchanged and expanded."""
    readings = [verbalise_text(text), verbalise_text(text, detect_years=False).replace("hundred and ", "hundred ")]
    return tuple(dict.fromkeys([*readings, *(_replace_patterns(reading, _CONTRACTIONS) for reading in readings)]))


def list_number_readings(number: str) -> list[str]:
    """Return the readings of an unsigned number or an ordinal such as "3rd", the most common first."""
    if not number[-1].isdigit():
        readings = [verbalise_text(number)]
    else:
        readings = [_verbalise_number(number, detect_years) for detect_years in (True, False)]
        integer, _, fraction = number.replace(",", "").partition(".")
        if not fraction and "," not in number:
            if len(integer) > 2:  # "Two three" is a score or a range more often than it is 23.
                readings.append(_verbalise_digits(integer))
            if len(integer) in (3, 4):  # In pairs, as a year, a room or a time is read.
                last_pair = "hundred" if integer.endswith("00") else _verbalise_number(integer[-2:], False)
                readings.append(f"{_verbalise_number(integer[:-2], False)} {last_pair}")
        if re.fullmatch(r"[1-9]{2}\d\d", integer) and not fraction:
            remainder = f" and {num2words(int(integer[2:]))}" if int(integer[2:]) else ""
            readings.append(f"{num2words(int(integer[:2]))} hundred{remainder}")
        if fraction == "5":
            readings.append("half" if integer == "0" else f"{_verbalise_number(integer, False)} and a half")
        if fraction and integer == "0":
            readings.append(f"point {_verbalise_digits(fraction)}")
        if len(fraction) == 2:
            readings += [
                f"{_verbalise_number(integer, False)} {word}{_verbalise_number(fraction, False)}"
                for word in ("point ", "")
            ]
    for pattern, replacement in _NUMBER_VARIANTS:
        readings += [re.sub(pattern, replacement, reading) for reading in readings]
    return list(dict.fromkeys(readings))


def list_contraction_expansions(word: str) -> list[str]:
    """Return the full forms of the lower-case `word`; none if it is not a contraction."""
    expansion = _replace_patterns(word, _CONTRACTIONS)
    if expansion == word:
        return []
    return [expansion, re.sub(" is$", " has", re.sub(" would$", " had", expansion))]


def verbalise_text(text: str, detect_years: bool = True) -> str:
    text = text.replace("’", "'")
    text = re.sub(r"\b(\d{1,2}):(\d\d)\b(?: o'clock)?", _expand_time, text)
    text = re.sub(rf"([$£€])({_NUMBER_PATTERN})", _expand_price, text)
    text = re.sub(r"\b(\d{1,9})(?:st|nd|rd|th)\b", lambda match: num2words(match[1], to="ordinal"), text)
    text = re.sub(_NUMBER_PATTERN, lambda match: f" {_verbalise_number(match[0], detect_years)} ", text)
    return " ".join(_replace_patterns(text, _ABBREVIATIONS).split())


def _replace_patterns(text: str, replacements: dict[str, str]) -> str:
    for pattern, replacement in replacements.items():
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    return text


def _verbalise_number(number: str, detect_years: bool) -> str:
    if detect_years and re.fullmatch(r"1[1-9]\d\d|20[1-9]\d", number):
        return num2words(int(number), to="year")
    integer, _, fraction = number.replace(",", "").partition(".")
    is_digit_string = len(integer) > _MAX_CARDINAL_DIGITS or (len(integer) > 1 and integer.startswith("0"))
    integer_words = _verbalise_digits(integer) if is_digit_string else num2words(int(integer)).replace(",", "")
    return f"{integer_words} point {_verbalise_digits(fraction)}" if fraction else integer_words


def _verbalise_digits(digits: str) -> str:
    return " ".join(num2words(int(digit)) for digit in digits)


def _expand_time(match: re.Match[str]) -> str:
    minutes = int(match[2])
    return f"{int(match[1])} " + ("o'clock" if minutes == 0 else f"oh {minutes}" if minutes < 10 else match[2])


def _expand_price(match: re.Match[str]) -> str:
    amount, cents = match[2], ""
    if re.search(r"\.\d\d$", amount):
        amount, cents = amount[:-3], amount[-2:].lstrip("0")
    return f"{amount} {_CURRENCIES[match[1]]}{'' if amount == '1' else 's'} {cents}"
