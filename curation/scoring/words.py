"""Checks a script against a take's word evidence. It runs no model."""

from collections.abc import Sequence

from more_itertools import map_reduce

from curation.rules.word_check import Word, WordCheck, WordFault
from curation.rules.word_scores import convert_to_confidence
from curation.scoring.text_alignment import Stretch, StretchKind, align_texts
from curation.scoring.word_comparisons import list_questions
from curation.scoring.word_faults import FaultFinder
from curation.scoring.word_spans import TimedStretch, build_timeline, list_script_spans, time_omitted_stretches
from models.recogniser.result import Comparison, WordEvidence, create_word_evidence, get_comparison_scores

_MIN_CONFIDENCE = 0.5


def list_comparisons(script: str, reading: str | None, transcript: str, language: str) -> list[Comparison]:
    """Return the comparisons that `check_words` needs the scores of."""
    questions = list_questions(script, reading, transcript, language)
    return list(dict.fromkeys(comparison for question in questions for comparison in question.comparisons))


def check_words(
    script: str, reading: str | None, transcript: str, evidence: WordEvidence | None, language: str
) -> WordCheck:
    stretches, known_evidence = align_texts(script, reading, transcript, language), evidence or create_word_evidence()
    timeline, scores = build_timeline(stretches, known_evidence), get_comparison_scores(known_evidence)
    finder = FaultFinder(script, transcript, language, stretches, timeline)
    questions = list_questions(script, reading, transcript, language)
    answers = [finder.answer_question(question, scores) for question in questions]
    is_complete = evidence is not None and all(answer.fault.value is not None for answer in answers)
    # An unscored reading is no sign of a fault, unlike an unscored difference.
    suspicions = [
        answer
        for answer, question in zip(answers, questions, strict=True)
        if answer.fault.value is not None or not question.is_reading
    ]
    if evidence is None:
        return WordCheck(None, [suspicion.fault._replace(span=None) for suspicion in suspicions], is_complete)
    suspicions += finder.find_hidden_faults(evidence)

    by_stretch = map_reduce(suspicions, lambda suspicion: suspicion.stretch_index, lambda suspicion: suspicion.fault)
    faulty_indices = {index for index, faults in by_stretch.items() if any(map(_is_raised, faults))}
    timed_stretches = time_omitted_stretches(stretches, timeline, faulty_indices)
    words = [
        word
        for index, (stretch, timed) in enumerate(zip(stretches, timed_stretches, strict=True))
        for word in _build_words(stretch, timed, by_stretch.get(index, []))
    ]
    # A stretch may have several rivals. Only the likeliest of each kind is reported.
    raised = sorted(filter(lambda item: _is_raised(item.fault), suspicions), key=lambda item: item.fault.value or 0)
    faults = {(index, fault.kind, index is None and fault.span): fault for index, fault in raised}.values()
    return WordCheck(words, sorted(map(_round_fault, faults), key=lambda fault: fault.span or ()), is_complete)


def _is_raised(fault: WordFault) -> bool:
    return fault.value is None or fault.value > 0


def _round_fault(fault: WordFault) -> WordFault:
    span = fault.span and (round(fault.span[0], 3), round(fault.span[1], 3))
    return fault._replace(value=fault.value and round(fault.value, 2), span=span)


def _build_words(stretch: Stretch, timed: TimedStretch, faults: Sequence[WordFault]) -> list[Word]:
    confidences = [0.0 if fault.value is None else convert_to_confidence(fault.value) for fault in faults]
    is_doubtful = any(value < _MIN_CONFIDENCE for value in confidences)
    if stretch.kind is StretchKind.SAME:
        confidences.append(timed.probability)
    confidence = min(confidences, default=_MIN_CONFIDENCE)  # A laugh's spelling cannot be checked.
    return [
        Word(word.text, round(start, 3), round(end, 3), round(confidence, 3), is_doubtful)
        for word, (start, end) in zip(stretch.script_words, list_script_spans(stretch, timed), strict=True)
    ]
