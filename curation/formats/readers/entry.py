"""`Entry`, one row of any source, and the validation of its cells."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from curation.errors import TakeroomError
from curation.formats.readers.locations import build_located_error, describe_location
from curation.messages.catalog import Template
from curation.messages.message import Message
from curation.rules.sanitizing import FIELD_SUBJECTS, check_characters, sanitize_text
from db.enums import LineRole

MAX_TEXT_CHARACTERS = 5_000
MAX_ROWS = 1_000_000
_LOW_CARDINALITY_FIELDS = ("speaker", "emotion", "role", "language")


@dataclass(slots=True)
class Entry:
    """A field that the row omits is empty."""

    source: str  # The file's display name.
    row: int | None  # Numbered as in a spreadsheet. None for an audio file that no manifest lists.
    sheet: str = ""  # Set only in a workbook with several sheets.
    text: str = ""
    id: str = ""
    emotion: str = ""
    speaker: str = ""
    reading: str = ""
    role: LineRole = LineRole.CORPUS
    audio: str = ""  # The path as the source spells it.
    seed: str = ""
    language: str = ""
    file: Path | None = None  # The file that `audio` resolves to.
    is_separate_line: bool = False  # In a corpus or a directory, two files with one text are two lines.

    @property
    def location(self) -> Message:
        return describe_location(self.source, self.row, self.sheet)


@dataclass
class ParseResult:
    entries: list[Entry] = field(default_factory=list)
    skipped: list[tuple[Entry, Message]] = field(default_factory=list)  # With the reason.
    warnings: list[Message] = field(default_factory=list)
    used_columns: dict[str, str] = field(default_factory=dict)  # The field of each heading.
    ignored_columns: list[str] = field(default_factory=list)


class ColumnError(TakeroomError):
    """A table needs a column mapping. `headings` are the cells of its most probable header row."""

    def __init__(
        self, code: str, template: Template | None, /, headings: Sequence[str] = (), **parameters: object
    ) -> None:
        super().__init__(code, template, **parameters)
        self.headings = list(headings)


def create_entry(source: str, row: int | None, cells: Mapping[str, str], sheet: str = "") -> Entry:
    """`cells` are keyed by field name. Raise TakeroomError, naming the row, for an invalid cell."""
    entry = Entry(source, row, sheet)
    try:
        for field_name, cell in cells.items():
            if len(cell) > MAX_TEXT_CHARACTERS:
                raise TakeroomError(
                    "reader.cell_too_long",
                    "a cell is longer than the limit of {limit:,} characters.",
                    limit=MAX_TEXT_CHARACTERS,
                )
            if field_name == "offset":
                if cell.strip("0."):
                    raise TakeroomError(
                        "reader.offset_unsupported",
                        "it refers to a segment of a file (offset {offset!r}). Cut the file into clips first.",
                        offset=cell,
                    )
            elif cell:
                parse = _parse_cached_cell if field_name in _LOW_CARDINALITY_FIELDS else _parse_cell
                setattr(entry, field_name, parse(field_name, cell))
    except TakeroomError as error:
        raise build_located_error(entry.location, error) from error
    if (row or 0) > MAX_ROWS + 1:  # One row is the header.
        raise build_row_limit_error(describe_location(source, sheet=sheet))
    return entry


def build_row_limit_error(source: str | Message) -> TakeroomError:
    return TakeroomError(
        "reader.too_many_rows", "{source} has more than the limit of {limit:,} rows.", source=source, limit=MAX_ROWS
    )


def build_no_rows_error(source: str) -> TakeroomError:
    return TakeroomError("reader.no_rows", "{source} has no rows to read.", source=source)


def _parse_cell(field_name: str, cell: str) -> str:
    if field_name == "audio":
        check_characters(cell, FIELD_SUBJECTS["audio"])
        return cell  # Not converted to NFC, since a file system may distinguish normal forms.
    cell = sanitize_text(cell, FIELD_SUBJECTS[field_name])
    if field_name == "role":
        return _parse_role(cell)
    if field_name in ("id", "seed", "speaker") and re.fullmatch(r"\d+\.0", cell):
        return cell[:-2]  # pandas saves an integer column with missing values as floats.
    return cell


def _parse_role(cell: str) -> LineRole:
    name = unicodedata.normalize("NFKC", cell).lower()
    try:
        return LineRole(name or LineRole.CORPUS)
    except ValueError as error:
        raise TakeroomError(
            "reader.invalid_role",
            'the role is "{role}"; it must be "corpus", "anchor" or empty. '
            "If that column names characters, map it (--column Role=speaker).",
            role=name,
        ) from error


_parse_cached_cell = lru_cache(4096)(_parse_cell)  # Rows then share one string for each speaker and emotion.
