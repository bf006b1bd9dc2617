"""What a transcript shows about a take besides its words: the gate's measures, the ending, and a diff for display."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from rapidfuzz.distance import Indel

from curation.rules import gate, kana
from curation.rules.gate import TextWithReading, normalise_reading

_UNSPACED_CHARACTER = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
_MORA = re.compile(r".[ァィゥェォャュョヮ]?")
_FINAL_PLOSIVE = re.compile(r"([ptkbdf]|[cst]h|[cs]e)e?s?$|ッ.$")
_ENDING_LENGTH, _MIN_ENDING_SIMILARITY = 8, 0.7


class DiffKind(StrEnum):
    SAME = "same"
    MISSING = "missing"  # In the script only.
    ADDED = "added"  # In the transcript only.


class DiffSegment(NamedTuple):
    kind: DiffKind
    text: str


@dataclass(frozen=True)
class Match:
    ratio: float
    tail: int
    syllable_count: int  # Of the script; morae in Japanese.
    is_long_ending_scripted: bool
    starts_after_first_sound: bool  # The script is complete without the first sound.
    ends_before_last_sound: bool  # The script is complete before the sound that follows the last pause.
    ends_with_plosive: bool  # Or with a voiceless fricative, as "o'clock", "cloth" and 「なった」 do.
    diff: Sequence[DiffSegment] = ()  # For display; empty if there is no difference.


def compare_transcript(
    script: TextWithReading, transcript: TextWithReading, after_first_sound: str, before_last_sound: str
) -> Match:
    """The last two are the readings of the clip without its first sound and without its last, or empty."""
    script_reading = normalise_reading(script.reading)
    return Match(
        ratio=gate.compute_match_ratio(script, transcript),
        tail=gate.compute_tail(script, transcript),
        syllable_count=_count_syllables(script.reading),
        is_long_ending_scripted=gate.has_long_ending(script.raw),
        starts_after_first_sound=_reaches_script_end(script_reading[::-1], normalise_reading(after_first_sound)[::-1]),
        ends_before_last_sound=_reaches_script_end(script_reading, normalise_reading(before_last_sound)),
        ends_with_plosive=bool(_FINAL_PLOSIVE.search(script_reading)),
    )


def _reaches_script_end(script: str, partial_transcript: str) -> bool:
    """Whether the end of `partial_transcript` matches the end of `script` better than any earlier position."""
    if not partial_transcript:
        return False

    def compute_similarity(end_index: int) -> float:
        return Indel.normalized_similarity(script[:end_index][-_ENDING_LENGTH:], partial_transcript[-_ENDING_LENGTH:])

    similarity, earlier_indices = compute_similarity(len(script)), range(len(script))[-3 * _ENDING_LENGTH :]
    return similarity >= _MIN_ENDING_SIMILARITY and all(compute_similarity(end) < similarity for end in earlier_indices)


def _count_syllables(reading: str) -> int:
    if _UNSPACED_CHARACTER.search(reading):
        return len(_MORA.findall("".join(filter(str.isalnum, kana.to_katakana(reading)))))
    words = re.findall(r"[^\W\d_]+(?:'\w+)?", reading.lower())
    return sum(
        max(1, len(re.findall(r"[aeiouyà-ÿ]+", re.sub(r"(?<=[^l])e$|(?<=[^td])ed$", "", word)))) for word in words
    )
