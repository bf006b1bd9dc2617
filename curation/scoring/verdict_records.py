"""Encodes and decodes the JSON columns of a verdict.

Decode only the verdict of a line that is up to date: an outdated one may be in the format of an earlier version.
"""

from collections.abc import Iterable

from curation.messages.message import Message, decode_message, encode_message
from curation.rules.flags.registry import Flag, FlagName
from curation.rules.transcript_diff import DiffKind, DiffSegment, Match
from curation.rules.word_check import Word, WordCheck, WordFault, WordFaultKind
from db.records import FlagRecord, MatchRecord, WordCheckRecord, WordFaultRecord, list_shared_names
from db.tables import Verdict


def encode_flag(flag: Flag) -> FlagRecord:
    record = FlagRecord(name=flag.name.value, message=encode_message(flag.message), value=flag.value, span=flag.span)
    if flag.shared_names:
        record["shared_names"] = [name.value for name in flag.shared_names]
    return record


def decode_flags(verdict: Verdict) -> list[Flag]:
    return [
        Flag(
            name=FlagName(record["name"]),
            message=decode_message(record["message"]),
            value=record["value"],
            span=record["span"] and (record["span"][0], record["span"][1]),
            shared_names=tuple(map(FlagName, list_shared_names([record]))),
        )
        for record in verdict.flags
    ]


def decode_gate_reasons(verdict: Verdict) -> list[Message]:
    return [decode_message(record) for record in verdict.reasons]


def decode_diff(verdict: Verdict) -> list[DiffSegment]:
    """Return the transcript in segments; a single segment if it does not differ from the script."""
    segments = decode_match(verdict.match).diff if verdict.match else ()
    return list(segments) or [DiffSegment(DiffKind.SAME, verdict.transcript or "")]


def encode_match(match: Match) -> MatchRecord:
    return {
        "ratio": match.ratio,
        "tail": match.tail,
        "syllables": match.syllable_count,
        "scripted_long_ending": match.is_long_ending_scripted,
        "diff": [[kind.value, text] for kind, text in match.diff],
        "starts_after_first_sound": match.starts_after_first_sound,
        "ends_before_last_sound": match.ends_before_last_sound,
        "ends_with_a_stop": match.ends_with_plosive,
    }


def decode_match(record: MatchRecord) -> Match:
    return Match(
        ratio=record["ratio"],
        tail=record["tail"],
        syllable_count=record["syllables"],
        is_long_ending_scripted=record["scripted_long_ending"],
        diff=[DiffSegment(DiffKind(kind), text) for kind, text in record["diff"]],
        starts_after_first_sound=record.get("starts_after_first_sound", False),
        ends_before_last_sound=record["ends_before_last_sound"],
        ends_with_plosive=record["ends_with_a_stop"],
    )


def encode_word_check(check: WordCheck) -> WordCheckRecord:
    """Round the words' numbers, which are most of a verdict's size."""
    words = [
        [word.text, round(word.start, 3), round(word.end, 3), round(word.confidence, 3), word.is_doubtful]
        for word in check.words or ()
    ]
    faults = [
        [fault.kind.value, fault.expected, fault.actual, fault.value, fault.span and list(fault.span)]
        for fault in check.faults
    ]
    return {"words": None if check.words is None else words, "faults": faults, "complete": check.is_complete}


def decode_word_check(record: WordCheckRecord) -> WordCheck:
    return WordCheck(decode_words(record), decode_word_faults(record["faults"]), record["complete"])


def decode_word_faults(records: Iterable[WordFaultRecord]) -> list[WordFault]:
    return [
        WordFault(WordFaultKind(kind), expected, actual, value, span and (span[0], span[1]))
        for kind, expected, actual, value, span in records
    ]


def decode_words(record: WordCheckRecord | None) -> list[Word] | None:
    """Return None for a take that has no measurement, or no word evidence."""
    return None if record is None or record["words"] is None else [*map(Word._make, record["words"])]
