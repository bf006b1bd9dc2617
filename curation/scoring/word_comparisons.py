"""The wordings that the decoder must score for a script and a transcript."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from curation.scoring.readers import get_reader
from curation.scoring.text_alignment import Stretch, StretchKind, TextWord, align_texts, list_rival_readings
from models.recogniser.result import Comparison

_MAX_CRY_PHONEMES = 6


class Question(NamedTuple):
    """Whether the audio has `actual` in a stretch where the script has `expected`."""

    stretch_index: int
    expected: str
    actual: str
    comparisons: Sequence[Comparison]  # One for each spelling.
    is_reading: bool = False  # The transcript has the script's spelling, which does not show the reading.


def list_questions(script: str, reading: str | None, transcript: str, language: str) -> list[Question]:
    stretches = align_texts(script, reading, transcript, language)
    return [
        *_list_differences(stretches, script, reading, transcript, language),
        *_list_reading_questions(stretches, script, reading, transcript, language),
    ]


def join_words(text: str, words: Sequence[TextWord]) -> str:
    """Return the part of `text` from the first of `words` to the last."""
    return text[words[0].start : words[-1].end] if words else ""


def _list_differences(
    stretches: Sequence[Stretch], script: str, reading: str | None, transcript: str, language: str
) -> Iterator[Question]:
    reader, previous_end = get_reader(language), 0
    for index, (kind, script_words, transcript_words) in enumerate(stretches):
        start = transcript_words[0].start if transcript_words else previous_end
        end = transcript_words[-1].end if transcript_words else previous_end
        if kind is StretchKind.DIFFERENT and not _respells_vocalisation(stretches, index):
            expected, actual = join_words(script, script_words), transcript[start:end]
            spoken = _apply_readings(script, reading, script_words, language) if expected else ""
            wordings = reader.list_spellings(spoken, actual) if spoken else [""]
            if not actual:
                space = reader.notation_padding
                wordings = [space + wording if start else wording + space for wording in wordings]
            elif not expected and previous_end:
                start = len(transcript[:start].rstrip())  # The space goes with the word.
            comparisons = [Comparison(start, end, wording, transcript[start:end]) for wording in wordings]
            yield Question(index, expected, actual, comparisons)
        previous_end = end


def _respells_vocalisation(stretches: Sequence[Stretch], index: int) -> bool:
    """Whether the transcript has a short word in place of a scripted cry, as いや for げっ."""
    _, script_words, transcript_words = stretches[index]
    is_short_insertion = not script_words and sum(word.phoneme_count for word in transcript_words) <= _MAX_CRY_PHONEMES
    return is_short_insertion and any(
        neighbour.kind is StretchKind.VOCALISATION and not neighbour.transcript_words
        for neighbour in stretches[max(0, index - 1) : index + 2]
    )


def _apply_readings(script: str, reading: str | None, words: Sequence[TextWord], language: str) -> str:
    """Return the text of `words`, with `reading` for each one whose spelling would also fit another reading."""
    start, end, text = words[0].start, words[-1].end, ""
    for word, word_reading, _ in list_rival_readings(script, reading, language):
        if start <= word.start and word.end <= end:
            text, start = text + script[start : word.start] + word_reading, word.end
    return text + script[start:end]


def _list_reading_questions(
    stretches: Sequence[Stretch], script: str, reading: str | None, transcript: str, language: str
) -> Iterator[Question]:
    for word, expected_reading, rivals in list_rival_readings(script, reading, language):
        for index, (kind, script_words, transcript_words) in enumerate(stretches):
            has_word = script_words and script_words[0].start <= word.start < script_words[-1].end
            offset = join_words(transcript, transcript_words).casefold().find(word.text.casefold()) if has_word else -1
            if kind is StretchKind.SAME and offset >= 0:
                start = transcript_words[0].start + offset
                for rival in rivals:
                    comparison = Comparison(start, start + len(word.text), expected_reading, rival)
                    yield Question(index, word.text, rival, [comparison], is_reading=True)
