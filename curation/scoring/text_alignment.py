"""Aligns the words of a script and a transcript by their readings. No audio, no ledger, and no torch."""

import unicodedata
from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import lru_cache
from itertools import groupby, takewhile
from typing import NamedTuple

import regex

from curation.rules.sequence_alignment import Block, align_sequences
from curation.rules.sound_patterns import Choice, Pattern, PatternMatcher, can_sound_alike, remove_rare_options
from curation.rules.transcript_diff import DiffKind, DiffSegment
from curation.scoring.readers import get_reader
from curation.scoring.readers.base import Token

_MAX_RIVAL_COUNT = 3
_MAX_GUIDED_WORD_COUNT = 12  # A `reading` that contradicts more consecutive words is ignored there.
_CACHE_SIZE = 1024  # The takes of a line are scored together.
_WORD = regex.compile(r"\S+?(?=[.,]?(?:\s|$))|\S+")


class TextWord(NamedTuple):
    text: str  # Without the punctuation around it.
    start: int  # Character offsets in the original text.
    end: int
    phoneme_count: float  # Of its spoken form. An estimate, except in English and Japanese.


class StretchKind(StrEnum):
    SAME = "same"  # The two sides could be the same sounds.
    DIFFERENT = "different"
    VOCALISATION = "vocalisation"  # A laugh, sob or sigh of the script, which the transcript respells or omits.


class Stretch(NamedTuple):
    kind: StretchKind
    script_words: Sequence[TextWord]
    transcript_words: Sequence[TextWord]


class _Guide(NamedTuple):
    """The part of a line's `reading` that corresponds to a word."""

    text: str
    pattern: Pattern
    default_pattern: Pattern  # The word's own reading in its context.


class _Unit(NamedTuple):
    """A word, or several that are read together, as "$2 million" is."""

    words: tuple[TextWord, ...]
    key: str  # The spelling, without case or width.
    pattern: Pattern
    spoken_text: str
    is_vocalisation: bool
    guide: _Guide | None = None


_UnitStretch = tuple[StretchKind, Sequence[_Unit], Sequence[_Unit]]


def split_words(text: str, language: str) -> Sequence[TextWord]:
    """Return the units that a reader would use: 明日 / は / 行きません."""
    return _list_words(_read_units(text, language))


@lru_cache(maxsize=_CACHE_SIZE)
def align_texts(script: str, reading: str | None, transcript: str, language: str) -> Sequence[Stretch]:
    """Return minimal stretches that cover the words of both texts in order.

    `reading` is the user's own reading of `script`, if there is one. A transcript must then have that reading or the
    script's spelling.
    """
    return tuple(
        Stretch(kind, _list_words(script_units), _list_words(transcript_units))
        for kind, script_units, transcript_units in _align_units(script, reading, transcript, language)
    )


def is_vocalisation(text: str, language: str) -> bool:
    """Whether `text` spells a laugh, a sob, a sigh or a filler."""
    return get_reader(language).is_vocalisation(_build_key(text))


def diff_transcript(
    script: str, reading: str | None, transcript: str, language: str, has_tail: bool
) -> list[DiffSegment]:
    """Split `transcript` into segments, with the missing parts of `script` between them; none if no word differs.

    With `has_tail`, the last word counts as a difference, since its elongation is what the gate measured.
    """
    stretches = align_texts(script, reading, transcript, language)
    differences = [stretch.kind == StretchKind.DIFFERENT for stretch in stretches]
    if has_tail and stretches:
        differences[-1] = True
    if not any(differences):
        return []
    script_parts = _split_text(script, [stretch.script_words for stretch in stretches])
    transcript_parts = _split_text(transcript, [stretch.transcript_words for stretch in stretches])
    segments = []
    for is_different, group in groupby(range(len(stretches)), differences.__getitem__):
        indices = list(group)
        expected, actual = ("".join(parts[index] for index in indices) for parts in (script_parts, transcript_parts))
        if is_different:
            segments += [DiffSegment(DiffKind.MISSING, expected), DiffSegment(DiffKind.ADDED, actual)]
        else:
            segments.append(DiffSegment(DiffKind.SAME, actual))
    return [segment for segment in segments if segment.text]


def convert_to_spoken_texts(script: str, reading: str | None, transcript: str, language: str) -> tuple[str, str]:
    """Return the spoken forms of `script` and `transcript`, which are equal wherever the two could sound the same."""
    script_parts: list[str] = []
    transcript_parts: list[str] = []
    for kind, script_units, transcript_units in _align_units(script, reading, transcript, language):
        script_parts += (unit.spoken_text for unit in script_units)
        transcript_parts += (
            unit.spoken_text for unit in (script_units if kind == StretchKind.SAME else transcript_units)
        )
    return " ".join(script_parts), " ".join(transcript_parts)


@lru_cache(maxsize=_CACHE_SIZE)
def list_rival_readings(
    script: str, reading: str | None, language: str
) -> Sequence[tuple[TextWord, str, Sequence[str]]]:
    """Return each script word that has several readings, with the one that `reading` gives and the likeliest others.

    A transcript that repeats such a word does not show which of them was spoken.
    """
    results = []
    for unit in _read_script_units(script, reading, language):
        if not unit.guide or _build_key(unit.guide.text) == unit.key:
            continue
        start, end = unit.words[0].start, unit.words[-1].end
        expected, rivals = _spell_readings(script[start:end], unit.guide, language)
        if expected and rivals:
            word = TextWord(script[start:end], start, end, sum(word.phoneme_count for word in unit.words))
            results.append((word, expected, tuple(rivals[:_MAX_RIVAL_COUNT])))
    return tuple(results)


def _spell_readings(word: str, guide: _Guide, language: str) -> tuple[str, list[str]]:
    """Return the reading that `guide` gives `word`, and its other readings, with the dictionary's default first."""
    reader = get_reader(language)
    expected = reader.spell_reading(guide.text)
    rivals: dict[str, Pattern] = {}
    for spelling in dict.fromkeys(reader.list_word_readings(unicodedata.normalize("NFKC", word))):
        pattern = tuple(remove_rare_options(token.pattern) for token in reader.read_pronunciation_guide(spelling))
        if not pattern or _build_key(spelling) == _build_key(word):
            continue
        if not can_sound_alike(pattern, guide.pattern):
            if not any(can_sound_alike(pattern, other) for other in rivals.values()):
                rivals[spelling] = pattern
        elif "ー" in expected:  # The dictionary knows which kana spells each long vowel.
            expected = spelling
    return expected, sorted(rivals, key=lambda rival: not can_sound_alike(rivals[rival], guide.default_pattern))


@lru_cache(maxsize=_CACHE_SIZE)
def _align_units(script: str, reading: str | None, transcript: str, language: str) -> Sequence[_UnitStretch]:
    script_units, transcript_units = _read_script_units(script, reading, language), _read_units(transcript, language)
    stretches: list[_UnitStretch] = []
    for block in _align_patterns(script_units, transcript_units):
        if block.is_match:
            stretches.append((StretchKind.SAME, script_units[block.first], transcript_units[block.second]))
        else:
            stretches += _separate_vocalisations(script_units, block.first, transcript_units[block.second])
    return stretches


def _align_patterns(first: Sequence[_Unit], second: Sequence[_Unit]) -> list[Block]:
    matcher = PatternMatcher([unit.pattern for unit in first], [unit.pattern for unit in second])
    return align_sequences([unit.key for unit in first], [unit.key for unit in second], matcher.find_match_ends)


def _separate_vocalisations(
    script_units: Sequence[_Unit], script_slice: slice, actual: Sequence[_Unit]
) -> Iterator[_UnitStretch]:
    """Split a difference into the vocalisations at its ends, where the script has one, and the rest."""
    expected = script_units[script_slice]

    def count_leading(units: Sequence[_Unit]) -> int:
        return len(list(takewhile(lambda unit: unit.is_vocalisation, units)))

    def count_pair(first: Sequence[_Unit], second: Sequence[_Unit], neighbour: Sequence[_Unit]) -> tuple[int, int]:
        first_count = count_leading(first)
        return first_count, count_leading(second) if first_count or count_leading(neighbour) else 0

    head = count_pair(expected, actual, script_units[max(0, script_slice.start - 1) : script_slice.start])
    tail = count_pair(
        expected[head[0] :][::-1], actual[head[1] :][::-1], script_units[script_slice.stop : script_slice.stop + 1]
    )
    expected_end, actual_end = len(expected) - tail[0], len(actual) - tail[1]
    stretches = [
        (StretchKind.VOCALISATION, expected[: head[0]], actual[: head[1]]),
        (StretchKind.DIFFERENT, expected[head[0] : expected_end], actual[head[1] : actual_end]),
        (StretchKind.VOCALISATION, expected[expected_end:], actual[actual_end:]),
    ]
    return (stretch for stretch in stretches if stretch[1] or stretch[2])


@lru_cache(maxsize=_CACHE_SIZE)
def _read_units(text: str, language: str) -> Sequence[_Unit]:
    return _build_units(text, get_reader(language).read_words(text), language)


def _build_units(text: str, tokens: Sequence[Token], language: str) -> Sequence[_Unit]:
    units = []
    for token in tokens:
        matches = list(_WORD.finditer(text, token.start, token.end))
        matches = [match for match in matches if match[0] not in ".,"] or matches
        words = tuple(
            TextWord(match[0], match.start(), match.end(), token.phoneme_count / len(matches)) for match in matches
        )
        if words:
            key = _build_key(text[token.start : token.end])
            is_cry = get_reader(language).is_vocalisation_at(text, token.start, token.end)
            units.append(_Unit(words, key, Choice((token.pattern, key)), token.spoken_text, is_cry))
    return tuple(units)


@lru_cache(maxsize=_CACHE_SIZE)
def _read_script_units(script: str, reading: str | None, language: str) -> Sequence[_Unit]:
    """Return the units of `script`, each restricted to its spelling and to the sounds that `reading` gives it."""
    script_units = _read_units(script, language)
    if not reading or reading == script or not script_units:
        return script_units
    guide_units = _build_units(reading, get_reader(language).read_pronunciation_guide(reading), language)
    guide_units = [unit._replace(pattern=remove_rare_options(unit.pattern)) for unit in guide_units]
    if not guide_units:
        return script_units
    groups: list[tuple[list[_Unit], list[_Unit]]] = []
    for block in _align_patterns(script_units, guide_units):
        expected, given = script_units[block.first], guide_units[block.second]
        if not groups or (expected and given and all(groups[-1])):  # A block with an empty side joins its neighbour.
            groups.append(([], []))
        groups[-1][0].extend(expected)
        groups[-1][1].extend(given)
    return tuple(
        unit
        for units, given in groups
        for unit in ([_apply_reading(units, given, reading)] if len(units) <= _MAX_GUIDED_WORD_COUNT else units)
    )


def _apply_reading(units: Sequence[_Unit], guide_units: Sequence[_Unit], reading: str) -> _Unit:
    words, guide_words = _list_words(units), _list_words(guide_units)
    scale = sum(word.phoneme_count for word in guide_words) / (sum(word.phoneme_count for word in words) or 1)
    key, given_pattern = "".join(unit.key for unit in units), tuple(unit.pattern for unit in guide_units)
    return _Unit(
        tuple(word._replace(phoneme_count=word.phoneme_count * scale) for word in words),
        key,
        Choice((given_pattern, key)),
        " ".join(unit.spoken_text for unit in guide_units),
        all(unit.is_vocalisation for unit in units),
        _Guide(
            reading[guide_words[0].start : guide_words[-1].end],
            given_pattern,
            tuple(remove_rare_options(unit.pattern) for unit in units),
        ),
    )


def _split_text(text: str, word_groups: Sequence[Sequence[TextWord]]) -> list[str]:
    """Return the part of `text` for each group of its words, with the punctuation and space that follow."""
    offsets = iter([*[words[0].start for words in word_groups if words][1:], len(text)])
    parts, start = [], 0
    for words in word_groups:
        end = next(offsets) if words else start
        parts.append(text[start:end])
        start = end
    return parts


def _build_key(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _list_words(units: Sequence[_Unit]) -> tuple[TextWord, ...]:
    return tuple(word for unit in units for word in unit.words)
