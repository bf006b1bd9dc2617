"""The gate, which compares a transcript with its script. It never orders takes: flat speech is easiest to recognise."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from rapidfuzz.distance import Indel

from curation.messages.message import Message
from curation.rules import kana

_UNSPOKEN_CHARACTER = re.compile(r"""[\s!?;"“”„‘«»()\[\]「」『』、。・—–¡¿।؟،]|[.,:-](?!\d)|(?<!\w)'|'(?!\w)""")
_ROMAN_NUMERAL = re.compile(r"(?<![A-Za-z])L?X{0,3}(?:IX|IV|V?I{0,3})(?<=[IVXL])(?![A-Za-z])")
_EXTENSION_MARKS = "ー" + kana.SMALL_VOWELS


@dataclass(frozen=True)
class Thresholds:
    """A take passes at `ratio` with a tail of at most `tail`, or at `ratio_without_tail` with no tail."""

    ratio: float = 0.82
    tail: int = 2
    ratio_without_tail: float = 0.70


@dataclass(frozen=True)
class TextWithReading:
    """A script or a transcript, with the reading of it that is closest to the other."""

    raw: str
    reading: str


def list_failure_reasons(ratio: float, tail: int, is_silent: bool, thresholds: Thresholds) -> list[Message]:
    """Return an empty list if the take passes."""
    if is_silent:
        return [Message("gate.silent", "The take is silent.")]
    min_ratio = thresholds.ratio if tail else min(thresholds.ratio, thresholds.ratio_without_tail)
    reasons = []
    if ratio < min_ratio:
        reasons.append(_describe_low_ratio(ratio, min_ratio, has_tail=bool(tail)))
    if tail > thresholds.tail:
        reasons.append(
            Message(
                "gate.long_tail",
                "The ending is stretched by {tail}; at most {max_tail} is allowed.",
                tail=tail,
                max_tail=thresholds.tail,
            )
        )
    return reasons


def _describe_low_ratio(ratio: float, min_ratio: float, has_tail: bool) -> Message:
    if has_tail:
        return Message(
            "gate.low_ratio_with_tail",
            "The words match the script at {ratio:.2f}; {min_ratio:.2f} is needed when the ending is stretched.",
            ratio=ratio,
            min_ratio=min_ratio,
        )
    return Message(
        "gate.low_ratio",
        "The words match the script at {ratio:.2f}; {min_ratio:.2f} is needed.",
        ratio=ratio,
        min_ratio=min_ratio,
    )


def compute_match_ratio(script: TextWithReading, transcript: TextWithReading) -> float:
    """Return the similarity of the two readings, from 0 to 1."""
    script_reading, transcript_reading = normalise_reading(script.reading), normalise_reading(transcript.reading)
    return Indel.normalized_similarity(script_reading, transcript_reading) if script_reading else 0.0


@lru_cache(maxsize=256)
def normalise_reading(reading: str) -> str:
    """Remove the distinctions that are inaudible, and vowel length, which `compute_tail` measures."""
    return kana.strip_long_vowels(_extract_letters(reading).translate(kana.HOMOPHONES), by_spelling=True)[0]


def normalise_spoken_text(reading: str) -> str:
    """Remove case, spaces and the punctuation between words.

    Unlike `normalise_reading`, it retains vowel length, symbols, apostrophes and the punctuation in numbers, each of
    which can distinguish two words.
    """
    text = kana.to_katakana(unicodedata.normalize("NFKC", reading).casefold()).replace("’", "'")
    return _UNSPOKEN_CHARACTER.sub("", text).translate(kana.HOMOPHONES)


def compute_tail(script: TextWithReading, transcript: TextWithReading) -> int:
    """Count the elongation characters at the end of the raw transcript that the script does not have."""
    extra_letter_count = max(0, _count_repeated_letters(transcript.raw) - _count_repeated_letters(script.raw))
    return extra_letter_count + _count_extra_vowel_extensions(script, transcript.raw)


def has_long_ending(script: str) -> bool:
    """Whether `script` asks for an elongated ending, as やったー and "nooo" do, and 寂しい does not."""
    ending = _normalise_ending(script)
    extension_count = kana.strip_long_vowels(ending, by_spelling=False)[1]
    has_mark = extension_count > 0 and ending[-1] in _EXTENSION_MARKS
    return has_mark or extension_count > 1 or _count_repeated_letters(script) > 0


def _count_extra_vowel_extensions(script: TextWithReading, transcript: str) -> int:
    transcript_ending = _normalise_ending(transcript)
    script_stem, allowed_count = kana.strip_long_vowels(_normalise_ending(script.raw), by_spelling=False)
    transcript_stem, actual_count = kana.strip_long_vowels(transcript_ending, by_spelling=False)
    extensions = transcript_ending[len(transcript_ending) - actual_count :]
    if not (all(mark in _EXTENSION_MARKS for mark in extensions) and script_stem[-1:] == transcript_stem[-1:]):
        # In another spelling, the script's long vowel can appear as a mark: 最高 transcribed as サイコー.
        reading_count = kana.strip_long_vowels(_extract_letters(script.reading), by_spelling=True)[1]
        allowed_count = max(allowed_count, reading_count)
    return max(0, actual_count - allowed_count)


def _count_repeated_letters(text: str) -> int:
    """Count the extra letters in a last word such as "nooo". No standard spelling has a letter three times in a row."""
    text = _ROMAN_NUMERAL.sub("i", unicodedata.normalize("NFKC", text))
    words = re.findall(r"[a-zà-ÿа-я]+", text.casefold())
    return sum(len(run[0]) - 1 for run in re.finditer(r"(.)\1{2,}", words[-1])) if words else 0


def _normalise_ending(text: str) -> str:
    # A final ッ is a glottal stop: やったーっ is as long as やったー.
    return _extract_letters(re.sub("[~〜～]", "ー", text)).rstrip("ッ")


def _extract_letters(text: str) -> str:
    """Retain letters, digits and combining marks, which are the vowels of scripts such as Devanagari."""
    text = kana.to_katakana(unicodedata.normalize("NFKC", text).casefold())
    return "".join(character for character in text if unicodedata.category(character)[0] in "LNM")
