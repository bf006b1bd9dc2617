"""The interface of a corpus format, and the row encodings that several formats share."""

import csv
import io
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from curation.errors import TakeroomError
from curation.messages.message import Message
from curation.rules.spreadsheet_formulas import contains_formula


@dataclass(frozen=True)
class Utterance:
    name: str  # Unique across speakers and emotions, and a valid file name on every platform.
    line_id: int
    text: str
    reading: str | None
    speaker: str
    emotion: str
    seconds: float


@dataclass(frozen=True)
class LayoutContext:
    directory: Path
    language_code: str  # As the trainer spells it.
    # These two cover both splits, so that train and validation have the same columns and directory names.
    speaker_count: int
    emotions: Collection[str]


@dataclass(frozen=True)
class Layout:
    audio_paths: list[str]  # One for each utterance, relative to `LayoutContext.directory`.
    rows_by_path: dict[str, list[str]]  # The text files.
    notes: list[Message] = field(default_factory=list)


@dataclass(frozen=True)
class CorpusFormat:
    title: str
    build_layout: Callable[[Sequence[Utterance], LayoutContext], Layout]
    sample_rate: int | None = None  # None leaves each clip at its stored rate.
    language_codes: Mapping[str, str] | None = None  # None accepts every language.
    duration_limits: tuple[float, float] | None = None  # In seconds. The trainer silently drops other clips.
    cache_paths: Sequence[str] = ()  # Files that the trainer derives in the directory, and reads again later.

    def get_language_code(self, language: str) -> str:
        if not self.language_codes:
            return language
        if language not in self.language_codes:
            raise TakeroomError(
                "export.unsupported_language",
                '{title} trains on {languages}, not "{language}".',
                title=self.title,
                languages=list(self.language_codes),
                language=language,
            )
        return self.language_codes[language]


def format_pipe_row(utterance: Utterance, *fields: str) -> str:
    """Join `fields` with "|". These formats have no quoting, so a field with a pipe or a line break is refused."""
    if invalid_field := next((value for value in fields if "|" in value or len(value.splitlines()) > 1), None):
        raise TakeroomError(
            "export.delimiter_in_field",
            'Line {line_id}: "{value}" contains a "|" or a line break, which this format cannot store. '
            "Change it, or export as audiofolder.",
            line_id=utterance.line_id,
            value=invalid_field,
        )
    return "|".join(fields)


def format_csv_row(utterance: Utterance, *fields: str) -> str:
    """Format a pipe row of a .csv file. A formula is refused, not escaped, since a trainer would learn the escape."""
    if formula := next(filter(contains_formula, fields), None):
        raise TakeroomError(
            "export.formula_in_field",
            'Line {line_id}: a spreadsheet would run "{value}" in metadata.csv as a formula. '
            "Change it, or export as audiofolder.",
            line_id=utterance.line_id,
            value=formula,
        )
    return format_pipe_row(utterance, *fields)


def format_quoted_csv_row(utterance: Utterance, *fields: str) -> str:
    """Format a row for a trainer that reads with `csv`. A pipe is still refused: its other tools ignore quoting."""
    format_csv_row(utterance, *fields)
    buffer = io.StringIO()
    csv.writer(buffer, delimiter="|", lineterminator="").writerow(fields)
    return buffer.getvalue()


def describe_mixed_speakers(title: str, speaker_count: int) -> list[Message]:
    """Return the note for a format that has no speaker column, if `speaker_count` is more than 1."""
    note = Message(
        "export.mixed_speakers",
        "{title} has no speaker column, and this export mixes {speaker_count} speakers. "
        "Export one speaker at a time to separate them.",
        title=title,
        speaker_count=speaker_count,
    )
    return [note] if speaker_count > 1 else []
