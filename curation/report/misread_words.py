"""The words that each engine, or each speaker of imported takes, misreads most often."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate

from more_itertools import map_reduce

from curation.project.project import Project
from curation.report.schema import MisreadWord, MisreadWordGroup
from curation.rules.flags.registry import FlagName
from curation.rules.word_check import WordFaultKind
from curation.scoring.verdict_records import decode_word_faults, decode_words
from db import report as queries
from db.ledger import Session
from db.report import CheckedText, TakeSource

_MIN_MATCH_RATIO = 0.6  # A take below it says another text, which is no fault of any one word.
_MAX_WORDS, _MAX_LINES, _MAX_HEARD_TEXTS = 20, 20, 5
_OUTER_PUNCTUATION = re.compile(r"(?<!\w)\W|\W(?!\w)")  # "we'll" and "well" are different words.


@dataclass
class _Misreadings:
    word: str  # As its first line spells it.
    take_ids: set[int] = field(default_factory=set)
    line_ids: set[int] = field(default_factory=set)
    heard_counts: Counter[str] = field(default_factory=Counter)


def list_misread_words(project: Project) -> list[MisreadWordGroup]:
    """The verdicts must be up to date. Engines come first, then speakers, each by name."""
    with project.ledger.read() as session:
        if not (misreadings := _collect_misreadings(session)):
            return []
        texts = map_reduce(queries.list_checked_texts(session, _MIN_MATCH_RATIO), lambda text: text.source)
        return [
            {
                "engine": source.engine,
                "speaker": source.speaker,
                "words": _summarise_words(session, misreadings[source], texts[source]),
            }
            for source in sorted(misreadings, key=lambda source: (source.speaker or "", source.engine or ""))
        ]


def _collect_misreadings(session: Session) -> dict[TakeSource, dict[str, _Misreadings]]:
    """Return them by source and word key. An inserted word is no misreading of a script's word."""
    misreadings: dict[TakeSource, dict[str, _Misreadings]] = defaultdict(dict)
    for take in queries.list_word_faults(session, FlagName.WRONG_WORDS, _MIN_MATCH_RATIO):
        for fault in decode_word_faults(take.faults):
            if fault.kind is WordFaultKind.MISREAD and (key := _get_word_key(fault.expected)):
                entry = misreadings[take.source].setdefault(key, _Misreadings(fault.expected))
                entry.take_ids.add(take.id)
                entry.line_ids.add(take.line_id)
                entry.heard_counts[fault.actual] += 1
    return misreadings


def _summarise_words(
    session: Session, misreadings: dict[str, _Misreadings], texts: Sequence[CheckedText]
) -> list[MisreadWord]:
    keys = sorted(misreadings, key=lambda key: (-len(misreadings[key].take_ids), key))[:_MAX_WORDS]
    take_counts = _count_takes_with_words(session, keys, texts)
    return [
        {
            "word": (entry := misreadings[key]).word,
            "misread_takes": len(entry.take_ids),
            "takes": max(take_counts[key], len(entry.take_ids)),  # A fault may cover only part of a word.
            "heard": dict(entry.heard_counts.most_common(_MAX_HEARD_TEXTS)),
            "lines": sorted(entry.line_ids)[:_MAX_LINES],
        }
        for key in keys
    ]


def _count_takes_with_words(session: Session, keys: Sequence[str], texts: Iterable[CheckedText]) -> Counter[str]:
    """A substring search selects the texts. Their stored words then exclude matches such as "can" in "scan"."""
    candidates = {}
    for text in texts:
        text_key = _get_word_key(text.text)
        if matching_keys := [key for key in keys if key in text_key]:
            candidates[text.first_take_id] = text.take_count, matching_keys
    take_counts: Counter[str] = Counter()
    for take_id, record in queries.iterate_word_checks(session, candidates):
        take_count, matching_keys = candidates[take_id]
        word_keys = [_get_word_key(word.text) for word in decode_words(record) or ()]
        take_counts.update({key: take_count for key in matching_keys if _has_phrase(word_keys, key)})
    return take_counts


def _has_phrase(word_keys: Sequence[str], key: str) -> bool:
    """Whether `key` is one of `word_keys`, or several consecutive ones."""
    joined_keys, boundaries = "".join(word_keys), set(accumulate(map(len, word_keys), initial=0))
    return any(joined_keys.startswith(key, start) and start + len(key) in boundaries for start in boundaries)


@lru_cache(maxsize=50_000)
def _get_word_key(text: str) -> str:
    return "".join(_OUTER_PUNCTUATION.sub("", part) for part in text.casefold().replace("\u2019", "'").split())
