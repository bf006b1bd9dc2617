"""Maps the timed tokens of a transcript to the stretches of its script."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Container, Sequence
from operator import attrgetter
from typing import NamedTuple

from curation.rules.features import Span
from curation.rules.word_timing import Gap, WordOnsets, compute_word_spans, divide_span, find_gap
from curation.scoring.text_alignment import Stretch, TextWord
from models.recogniser.result import TimedToken, WordEvidence

_MAX_CHARACTER_SECONDS = 0.15


class TimedStretch(NamedTuple):
    """A stretch that the transcript omits spans the sound between its neighbours, or else an instant."""

    span: Span
    transcript_spans: Sequence[Span]  # One for each word of the transcript.
    probability: float  # Of its least likely token.


class Timeline(NamedTuple):
    stretches: Sequence[TimedStretch]
    gaps: Sequence[tuple[int, Gap]]  # Sound that belongs to no stretch, with the index of the next stretch.


def build_timeline(stretches: Sequence[Stretch], evidence: WordEvidence) -> Timeline:
    tokens, sounds = [TimedToken(*token) for token in evidence["tokens"]], evidence["sounds"]
    words = [word for stretch in stretches for word in stretch.transcript_words]
    spans = compute_word_spans([_find_onsets(word, tokens) for word in words], sounds)
    next_starts = [*(start for start, _ in spans), sounds[-1][1] if sounds else 0]
    timed_stretches, gaps, word_index, end = [], [], 0, 0.0
    for index, stretch in enumerate(stretches):
        word_spans = spans[word_index : word_index + len(stretch.transcript_words)]
        gap = find_gap(end, next_starts[word_index], sounds)
        if word_spans:
            gaps += [(index, gap)] if gap else []
            span = word_spans[0][0], word_spans[-1][1]
        elif gap:
            span = gap.span
        else:
            instant = spans[0][0] if spans and not word_index else end
            span = instant, instant
        probabilities = (token.probability for word in stretch.transcript_words for token in _find_tokens(word, tokens))
        timed_stretches.append(TimedStretch(span, word_spans, min(probabilities, default=0.0)))
        word_index, end = word_index + len(word_spans), span[1]
    if gap := find_gap(end, next_starts[-1], sounds):
        gaps.append((len(stretches), gap))
    return Timeline(timed_stretches, gaps)


def time_omitted_stretches(
    stretches: Sequence[Stretch], timeline: Timeline, faulty_indices: Container[int | None]
) -> list[TimedStretch]:
    """Give the words that were said, but are not in the transcript, a share of a neighbour's time."""
    timed = list(timeline.stretches)
    for index, stretch in enumerate(stretches):
        if stretch.transcript_words or index in faulty_indices or timed[index].span[0] < timed[index].span[1]:
            continue
        pair = [max(0, index - 1), max(1, index)][: len(timed)]
        weights = [sum(word.phoneme_count for word in stretches[other].script_words) for other in pair]
        spans = divide_span((timed[pair[0]].span[0], timed[pair[-1]].span[1]), weights)
        for other, span in zip(pair, spans, strict=True):
            timed[other] = timed[other]._replace(span=span, transcript_spans=())
    return timed


def list_script_spans(stretch: Stretch, timed: TimedStretch) -> Sequence[Span]:
    """Return a span for each script word. Words that the transcript divides otherwise share the time by phonemes."""
    if len(stretch.script_words) == len(timed.transcript_spans):
        return timed.transcript_spans
    return divide_span(timed.span, [word.phoneme_count for word in stretch.script_words])


def _find_tokens(word: TextWord, tokens: Sequence[TimedToken]) -> Sequence[TimedToken]:
    first_index = bisect_right(tokens, word.start, key=attrgetter("end"))
    return tokens[first_index : bisect_left(tokens, word.end, key=attrgetter("start"))]


def _find_onsets(word: TextWord, tokens: Sequence[TimedToken]) -> WordOnsets:
    if not tokens:
        return WordOnsets(0, 0, word.phoneme_count)
    index = min(bisect_right(tokens, word.start, key=attrgetter("end")), len(tokens) - 1)
    token = tokens[index]
    onset = token.onset_seconds
    if token.start < word.start < token.end:  # A token such as のは has several words.
        next_onset = tokens[index + 1].onset_seconds if index + 1 < len(tokens) else math.inf
        character_seconds = min((next_onset - onset) / (token.end - token.start), _MAX_CHARACTER_SECONDS)
        onset += character_seconds * (word.start - token.start)
    last_onset = max((token.onset_seconds for token in _find_tokens(word, tokens)), default=onset)
    return WordOnsets(onset, max(onset, last_onset), word.phoneme_count)
