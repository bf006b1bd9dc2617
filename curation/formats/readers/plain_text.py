"""Plain text with one script line a row: only the text, or `ID:text,reading` as in the ITA corpus."""

import re
from collections.abc import Iterable, Iterator

from curation.errors import TakeroomError
from curation.formats.readers.columns import build_column_labels
from curation.formats.readers.entry import ColumnError, Entry, ParseResult, create_entry
from curation.formats.readers.locations import describe_location
from curation.messages.message import Message

_ROW_WITH_ID = re.compile(r'"?([A-Za-z][A-Za-z0-9_-]*\d)\s*[:：]\s*(.*?)[,;\s]*')
# A spreadsheet may have quoted the text and the reading.
_TEXT_AND_READING = re.compile(r'(.*?)"?\s*[,，;\t]\s*"?([^\w,，"]*[ァ-ヶ](?:[ァ-ヶー]|[^\w,，"])*)"?')
_COLUMN_AFTER_READING = re.compile(r'[,;\t]"?[ァ-ヶー、]+[。？！]"?[,;\t]+[^,;\t]')
_NUMBER_COLUMN = re.compile(r"[\w-]*\d[,;]\S")
_RUBY = re.compile(r"(?<=[\u3400-\u9fff々〆ヶ\d])\([ぁ-ゖァ-ヶー]+\)")
_COMMENT_REASON = Message("reader.comment_row", "The row is a comment.")
_MISSING_ID_REASON = Message("reader.row_without_id", "The row does not start with an id, unlike the other rows.")


def read_plain_text(source: str, lines: Iterable[str]) -> ParseResult:
    row_count = id_count = numbered_count = 0
    has_reading = False
    for _, text in _enumerate_rows(lines):
        row_count += 1
        numbered_count += bool(_NUMBER_COLUMN.match(text))
        if match := _ROW_WITH_ID.fullmatch(text):
            id_count += 1
            has_reading = has_reading or bool(_TEXT_AND_READING.fullmatch(match[2]))
    has_ids, has_columns = 2 * id_count > row_count or has_reading, numbered_count == row_count > 1
    result = ParseResult()
    for row_number, text in _enumerate_rows(lines):
        if text.startswith("# "):
            result.skipped.append((Entry(source, row_number), _COMMENT_REASON))
        elif has_ids and (match := _ROW_WITH_ID.fullmatch(text)):
            result.entries.append(_parse_ita_row(source, row_number, match[1], match[2]))
        elif has_ids:
            result.skipped.append((Entry(source, row_number), _MISSING_ID_REASON))
        elif has_columns or "\t" in text:
            raise ColumnError(
                "reader.header_missing",
                '{location}: it has columns, so the first row must name them, one as "text".',
                headings=build_column_labels(text.split("\t")) if "\t" in text else [],
                location=describe_location(source, row_number),
            )
        else:
            result.entries.append(create_entry(source, row_number, {"text": text}))
    return result


def _parse_ita_row(source: str, row_number: int, script_id: str, content: str) -> Entry:
    if _COLUMN_AFTER_READING.search(content):
        raise TakeroomError(
            "reader.column_after_reading",
            "{location}: it has a column after ID:text,reading. Remove it.",
            location=describe_location(source, row_number),
        )
    text, reading = match.groups() if (match := _TEXT_AND_READING.fullmatch(content)) else (content, "")
    return create_entry(source, row_number, {"id": script_id, "text": _RUBY.sub("", text), "reading": reading})


def _enumerate_rows(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    return ((number, text) for number, line in enumerate(lines, 1) if (text := line.strip()))
