"""Finds the faults in a take's words, from its transcript's differences and from what the transcript hides."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import regex
from rapidfuzz.distance import Postfix, Prefix

from curation.rules import gate, word_scores
from curation.rules.features import Span
from curation.rules.word_check import WordFault, WordFaultKind
from curation.rules.word_timing import TYPICAL_PHONEME_SECONDS, measure_sounding_seconds
from curation.scoring.readers import get_reader
from curation.scoring.text_alignment import Stretch, StretchKind, align_texts, is_vocalisation
from curation.scoring.word_comparisons import Question, join_words
from curation.scoring.word_spans import Timeline, list_script_spans
from models.recogniser.result import Comparison, ComparisonScore, WordEvidence

_MIN_COPY_SIMILARITY = 0.77
_MAX_UNEXPLAINED_VOICED_SECONDS = 0.3
# A word may last this many times its typical duration, plus a margin. Shouting and sorrow both draw words out.
_MAX_DURATION_FACTOR, _MARGIN_SECONDS, _LAST_WORD_MARGIN_SECONDS = 2.0, 0.5, 0.8
_MIN_VOCALISATION_SECONDS = 0.08
_MAX_PAUSE_SECONDS, _MAX_SCRIPTED_PAUSE_SECONDS = 1.4, 3.0
_SENTENCE_STOP = regex.compile(r"[\p{Sentence_Terminal}…‥—―:;\n]")
_REPEATED_SOUNDS = regex.compile(r"(\p{Katakana}+|\w{2,}) ?\1")
_REPAIR_FAULTS = {
    "repeat": WordFaultKind.REPEAT,
    "initial_repeat": WordFaultKind.REPEAT,
    "stutter": WordFaultKind.REPEAT,
    "omission": WordFaultKind.MISREAD,
    "garble": WordFaultKind.GARBLED,
}


class Suspicion(NamedTuple):
    """A possible fault. It is raised if its `value` is positive, or None."""

    stretch_index: int | None  # None for a fault between words.
    fault: WordFault


@dataclass(frozen=True)
class FaultFinder:
    script: str
    transcript: str
    language: str
    stretches: Sequence[Stretch]
    timeline: Timeline

    def answer_question(self, question: Question, scores: Mapping[Comparison, ComparisonScore]) -> Suspicion:
        index, expected, actual, comparisons, is_reading = question
        kind, score = WordFaultKind.MISREAD, None
        if not all(comparison in scores for comparison in comparisons):
            kind = WordFaultKind.UNVERIFIED
        elif is_reading:
            score = word_scores.score_reading(scores[comparisons[0]])
        else:
            odds = [scores[comparison] for comparison in comparisons]
            is_length_change, has_digits = self._is_length_change(expected, actual), any(map(str.isdecimal, actual))
            score = word_scores.score_difference(odds, is_length_change, has_digits, len(self.stretches), self.language)
            is_outside_script = index in (0, len(self.stretches) - 1)
            if not expected and (is_outside_script or is_vocalisation(actual, self.language)):
                kind = WordFaultKind.EXTRA_WORDS
        return Suspicion(index, WordFault(kind, expected, actual, score, self.timeline.stretches[index].span))

    def find_hidden_faults(self, evidence: WordEvidence) -> Iterator[Suspicion]:
        yield from self._find_repairs(evidence)
        yield from self._find_copies(evidence)
        yield from self._find_long_words(evidence)
        yield from self._find_slow_speech(evidence)
        yield from self._find_long_pauses(evidence)
        yield from self._find_missing_vocalisations()
        for next_index, gap in self.timeline.gaps:
            neighbours = self.stretches[max(0, next_index - 1) : next_index + 1]
            if not any(map(self._is_vocalisation, neighbours)):  # Whisper times a laugh's first syllable only.
                excess_seconds = gap.voiced_seconds - _MAX_UNEXPLAINED_VOICED_SECONDS
                yield Suspicion(None, WordFault(WordFaultKind.UNEXPLAINED_SPEECH, "", "", excess_seconds, gap.span))

    def _find_repairs(self, evidence: WordEvidence) -> Iterator[Suspicion]:
        for kind, (start, end, wording, rival), odds in evidence["repairs"]:
            for index, stretch in enumerate(self.stretches):
                words = stretch.transcript_words
                if not (words and words[0].start < end <= words[-1].end) or self._is_vocalisation(stretch):
                    continue
                if stretch.kind is StretchKind.DIFFERENT and kind in ("omission", "garble"):
                    continue  # The script's wording is compared instead.
                if kind == "garble" and self._sounds_same(wording, rival):
                    continue
                actual = self.transcript[words[0].start : start] + rival + self.transcript[end : words[-1].end]
                score = word_scores.score_repair(kind, odds)
                yield self._build_suspicion(_REPAIR_FAULTS[kind], index, score, actual=actual.strip())

    def _find_copies(self, evidence: WordEvidence) -> Iterator[Suspicion]:
        for start, end, similarity in evidence["copies"]:
            overlaps = {
                index: overlap
                for index, timed in enumerate(self.timeline.stretches)
                if (overlap := min(end, timed.span[1]) - max(start, timed.span[0])) > 0
            }
            stretches = [self.stretches[index] for index in overlaps]
            text = join_words(self.script, [word for stretch in stretches for word in stretch.script_words])
            is_scripted = _REPEATED_SOUNDS.search(self._get_spoken_text(text))
            # A laugh repeats itself, and the word after one may be timed from inside it.
            neighbours = self.stretches[max(0, min(overlaps, default=0) - 1) : max(overlaps, default=0) + 1]
            if stretches and not is_scripted and not any(map(self._is_vocalisation, neighbours)):
                index, score = max(overlaps, key=overlaps.__getitem__), 100 * (similarity - _MIN_COPY_SIMILARITY)
                yield self._build_suspicion(WordFaultKind.REPEAT, index, score, span=(start, end))

    def _find_long_words(self, evidence: WordEvidence) -> Iterator[Suspicion]:
        for index, (stretch, timed) in enumerate(zip(self.stretches, self.timeline.stretches, strict=True)):
            phoneme_count = max(sum(word.phoneme_count for word in words) for words in stretch[1:])
            margin_seconds = _LAST_WORD_MARGIN_SECONDS if index == len(self.stretches) - 1 else _MARGIN_SECONDS
            max_seconds = _MAX_DURATION_FACTOR * TYPICAL_PHONEME_SECONDS * phoneme_count + margin_seconds
            if timed.span[1] - timed.span[0] <= max_seconds or not stretch.script_words:
                continue
            if self._may_be_long(stretch):
                continue
            if (seconds := measure_sounding_seconds(timed.span, evidence["sounds"])) > max_seconds:
                yield self._build_suspicion(WordFaultKind.LONG_WORD, index, seconds)

    def _find_slow_speech(self, evidence: WordEvidence) -> Iterator[Suspicion]:
        """Only the text sets this limit, since all takes of a line, or of a speaker, may drone."""
        sounds = evidence["sounds"]
        phoneme_count = sum(word.phoneme_count for stretch in self.stretches for word in stretch.script_words)
        seconds, typical_seconds = sum(end - start for start, end, _ in sounds), TYPICAL_PHONEME_SECONDS * phoneme_count
        if not phoneme_count or seconds <= _MAX_DURATION_FACTOR * typical_seconds + _LAST_WORD_MARGIN_SECONDS:
            return
        if not any(map(self._may_be_long, self.stretches)):
            span = sounds[0][0], sounds[-1][1]
            yield Suspicion(None, WordFault(WordFaultKind.SLOW_SPEECH, "", "", seconds / typical_seconds, span))

    def _find_long_pauses(self, evidence: WordEvidence) -> Iterator[Suspicion]:
        for (_, start, _), (end, _, _) in pairwise(evidence["sounds"]):
            if end - start <= _MAX_PAUSE_SECONDS:
                continue
            timed_words = [
                (word, span)
                for stretch, timed in zip(self.stretches, self.timeline.stretches, strict=True)
                for word, span in zip(stretch.script_words, list_script_spans(stretch, timed), strict=True)
            ]
            index = sum(span[0] < (start + end) / 2 for _, span in timed_words)
            if not 0 < index < len(timed_words):
                continue  # A sound outside the script is a fault of its own.
            word, next_word = timed_words[index - 1][0], timed_words[index][0]
            has_stop = _SENTENCE_STOP.search(self.script[word.end : next_word.start])
            if not has_stop or end - start > _MAX_SCRIPTED_PAUSE_SECONDS:
                yield Suspicion(None, WordFault(WordFaultKind.LONG_PAUSE, word.text, "", end - start, (start, end)))

    def _find_missing_vocalisations(self) -> Iterator[Suspicion]:
        """Whisper often omits a cry, and then adds its time to a neighbour. Without that time, it was not said."""
        for index, stretch in enumerate(self.stretches):
            if stretch.kind is StretchKind.VOCALISATION and not stretch.transcript_words:
                window = slice(max(0, index - 1), index + 2)
                spans = [timed.span for timed in self.timeline.stretches[window]]
                phoneme_count = sum(
                    word.phoneme_count for other in self.stretches[window] for word in other.transcript_words
                )
                spare_seconds = spans[-1][1] - spans[0][0] - TYPICAL_PHONEME_SECONDS * phoneme_count
                if spare_seconds < _MIN_VOCALISATION_SECONDS:
                    yield self._build_suspicion(WordFaultKind.MISREAD, index, _MIN_VOCALISATION_SECONDS - spare_seconds)

    def _build_suspicion(
        self, kind: WordFaultKind, index: int, value: float, actual: str = "", span: Span | None = None
    ) -> Suspicion:
        stretch = self.stretches[index]
        text = join_words(self.script, stretch.script_words) or join_words(self.transcript, stretch.transcript_words)
        return Suspicion(index, WordFault(kind, text, actual, value, span or self.timeline.stretches[index].span))

    def _is_vocalisation(self, stretch: Stretch) -> bool:
        return stretch.kind is StretchKind.VOCALISATION or any(
            is_vocalisation(word.text, self.language) for word in stretch.script_words
        )

    def _may_be_long(self, stretch: Stretch) -> bool:
        return self._is_vocalisation(stretch) or gate.has_long_ending(join_words(self.script, stretch.script_words))

    def _is_length_change(self, expected: str, actual: str) -> bool:
        """Whether one text sounds like the other with one part removed."""
        first, second = (self._get_spoken_text(text).replace(" ", "") for text in (expected, actual))
        common_length = Prefix.similarity(first, second) + Postfix.similarity(first, second)
        return first != second and common_length >= min(len(first), len(second))

    def _sounds_same(self, first: str, second: str) -> bool:
        stretches = align_texts(first, None, second, self.language)
        return all(stretch.kind is not StretchKind.DIFFERENT for stretch in stretches)

    def _get_spoken_text(self, text: str) -> str:
        return " ".join(token.spoken_text for token in get_reader(self.language).read_words(text)).casefold()
