"""The flags for the faults of a word check."""

from collections.abc import Sequence

from more_itertools import map_reduce

from curation.messages.message import Message, join_sentences
from curation.rules.flags.registry import Flag, FlagName
from curation.rules.word_check import WordFault, WordFaultKind

_MAX_LISTED_FAULTS = 3
_FLAG_NAMES = {
    WordFaultKind.MISREAD: FlagName.WRONG_WORDS,
    WordFaultKind.UNVERIFIED: FlagName.WRONG_WORDS,
    WordFaultKind.REPEAT: FlagName.WRONG_WORDS,
    WordFaultKind.EXTRA_WORDS: FlagName.EXTRA_SOUND,
    WordFaultKind.UNEXPLAINED_SPEECH: FlagName.EXTRA_SOUND,
    WordFaultKind.LONG_WORD: FlagName.ELONGATED,
    WordFaultKind.SLOW_SPEECH: FlagName.PACE,
    WordFaultKind.LONG_PAUSE: FlagName.LONG_PAUSE,
    WordFaultKind.GARBLED: FlagName.GARBLED,
}


def build_word_flags(faults: Sequence[WordFault]) -> list[Flag]:
    """A flag has the value and the span of its strongest fault."""
    flags = []
    for name, group in map_reduce(faults, lambda fault: _FLAG_NAMES[fault.kind]).items():
        strongest, *_ = ranked = sorted(group, key=lambda fault: -(fault.value or 0))
        messages = [_describe_fault(fault) for fault in group if fault in ranked[:_MAX_LISTED_FAULTS]]
        flags.append(Flag(name, join_sentences(messages[:_MAX_LISTED_FAULTS]), strongest.value, strongest.span))
    return flags


def _describe_fault(fault: WordFault) -> Message:
    expected, actual = fault.expected, fault.actual
    match fault.kind:
        case WordFaultKind.UNVERIFIED:
            return Message(
                "flag.words_unverified",
                "{difference} This has not been checked against the audio yet.",
                difference=_describe_difference(expected, actual),
            )
        case WordFaultKind.REPEAT:
            return Message("flag.word_repeated", 'All or part of "{word}" is said twice.', word=expected)
        case WordFaultKind.UNEXPLAINED_SPEECH:
            return Message("flag.unexplained_speech", "It has speech that belongs to no word of the script.")
        case WordFaultKind.LONG_WORD:
            return Message("flag.long_word", '"{word}" lasts {seconds:.1f} s.', word=expected, seconds=fault.value)
        case WordFaultKind.SLOW_SPEECH:
            return Message(
                "flag.slow_speech", "It lasts {factor:.1f} times as long as its text usually takes.", factor=fault.value
            )
        case WordFaultKind.LONG_PAUSE:
            return Message(
                "flag.long_pause", 'It pauses for {seconds:.1f} s after "{word}".', word=expected, seconds=fault.value
            )
        case WordFaultKind.GARBLED:
            return Message(
                "flag.garbled", '"{word}" is unclear, and sounds more like "{actual}".', word=expected, actual=actual
            )
    return _describe_difference(expected, actual)


def _describe_difference(expected: str, actual: str) -> Message:
    if not actual:
        return Message("flag.words_missing", '"{expected}" was not heard.', expected=expected)
    if not expected:
        return Message("flag.words_inserted", '"{actual}" was added.', actual=actual)
    return Message("flag.words_replaced", '"{expected}" was heard as "{actual}".', expected=expected, actual=actual)
