"""The result of checking a take's words against its audio."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from curation.rules.features import Span


class Word(NamedTuple):
    """A word of the script. One that was not said has `start == end`."""

    text: str
    start: float
    end: float
    confidence: float  # From 0 to 1.
    is_doubtful: bool


class WordFaultKind(StrEnum):
    MISREAD = "misread"  # The audio favours `actual` over `expected`. Either may be empty.
    UNVERIFIED = "unverified"  # The transcript differs, and the difference has not been scored yet.
    EXTRA_WORDS = "extra_words"  # Words before or after the script's, or a vocalisation.
    REPEAT = "repeat"
    UNEXPLAINED_SPEECH = "unexplained_speech"
    LONG_WORD = "long_word"
    SLOW_SPEECH = "slow_speech"
    LONG_PAUSE = "long_pause"
    GARBLED = "garbled"


class WordFault(NamedTuple):
    kind: WordFaultKind
    expected: str  # The script's words at the fault.
    actual: str
    value: float | None
    span: Span | None


class WordCheck(NamedTuple):
    words: Sequence[Word] | None  # None if the measurement has no word evidence.
    faults: Sequence[WordFault]
    is_complete: bool  # False until the worker has stored all the evidence that the script needs.
