"""Derives the spans of words from their onsets and from the sounds between pauses."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from curation.rules.features import Span

TYPICAL_PHONEME_SECONDS = 0.08
_MAX_SNAP_SECONDS = 0.12  # An onset this close to the end of a pause is moved to it.
_MIN_WORD_SECONDS = 0.06
_MIN_FRACTION_OF_TYPICAL = 0.5  # A shorter word continues after a pause, as "911" or the "t" of "eight" may.


class WordOnsets(NamedTuple):
    first: float  # The onsets of its first and last tokens, in seconds.
    last: float
    phoneme_count: float


class Gap(NamedTuple):
    """Sound between two words that belongs to neither."""

    span: Span
    voiced_seconds: float


def compute_word_spans(words: Sequence[WordOnsets], sounds: Sequence[tuple[float, float, float]]) -> list[Span]:
    """`sounds` are ascending, each with its start, its end and its voiced duration."""
    starts: list[float] = []
    for index, word in enumerate(words):
        earliest = max(words[index - 1].last, starts[-1]) if index else -math.inf
        next_onset = words[index + 1].first if index + 1 < len(words) else math.inf
        starts.append(max(_find_start(word.first, earliest, next_onset, sounds), starts[-1] if starts else 0))
    limits = [*starts[1:], math.inf]
    return [
        (start, min(limit, _find_end(word, start, limit, sounds)))
        for word, start, limit in zip(words, starts, limits, strict=False)
    ]


def find_gap(start: float, end: float, sounds: Sequence[tuple[float, float, float]]) -> Gap | None:
    """Return the sound from `start` to `end`, if there is any."""
    parts = [
        (max(start, sound_start), min(end, sound_end), voiced_seconds / (sound_end - sound_start))
        for sound_start, sound_end, voiced_seconds in sounds
        if max(start, sound_start) < min(end, sound_end)
    ]
    if not parts:
        return None
    return Gap((parts[0][0], parts[-1][1]), sum((last - first) * fraction for first, last, fraction in parts))


def measure_sounding_seconds(span: Span, sounds: Sequence[tuple[float, float, float]]) -> float:
    return sum(max(0, min(span[1], end) - max(span[0], start)) for start, end, _ in sounds)


def divide_span(span: Span, weights: Sequence[float]) -> list[Span]:
    start, end = span
    spans, total = [], sum(weights)
    for weight in weights:
        spans.append((start, start := min(end, start + (end - span[0]) * weight / (total or 1))))
    return spans


def _find_start(onset: float, earliest: float, latest: float, sounds: Sequence[tuple[float, float, float]]) -> float:
    """Return the start of the sound that `onset` is near or in the pause before, if it is within the limits."""
    for start, end, _ in sounds:
        if end > onset + _MIN_WORD_SECONDS:
            is_before_next_word = start <= onset or start < latest - _MIN_WORD_SECONDS
            return start if start > max(earliest, onset - _MAX_SNAP_SECONDS) and is_before_next_word else onset
    return onset


def _find_end(word: WordOnsets, start: float, limit: float, sounds: Sequence[tuple[float, float, float]]) -> float:
    typical_seconds = TYPICAL_PHONEME_SECONDS * word.phoneme_count
    end, seconds = None, 0.0
    for sound_start, sound_end, _ in sounds:
        if sound_end > start and sound_start < limit:
            if sound_start > word.last + _MAX_SNAP_SECONDS and seconds >= _MIN_FRACTION_OF_TYPICAL * typical_seconds:
                break
            end, seconds = sound_end, seconds + sound_end - max(start, sound_start)
    return start + typical_seconds if end is None else end  # A quiet word may lie in no sound.
