"""Converts rows of cells under a header to entries, for both delimited text and workbooks."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from typing import Self

from curation.errors import TakeroomError
from curation.formats.readers.columns import (
    SAMPLE_ROW_COUNT,
    assign_columns,
    build_column_labels,
    find_heading_indexes,
    record_columns,
)
from curation.formats.readers.entry import ColumnError, ParseResult, create_entry
from curation.formats.readers.locations import describe_location
from curation.messages.message import Message
from curation.rules.formatting import truncate_list

HEADER_SEARCH_ROW_COUNT = 30  # A title or a note may precede the header.


class UnreadableCell(str):
    """A placeholder for a workbook cell whose text is unknown. It is an error only if its column is used."""

    address: str
    reason: Message

    def __new__(cls, address: str, reason: Message) -> Self:
        cell = super().__new__(cls, f"<{address}>")
        cell.address, cell.reason = address, reason
        return cell


def build_missing_header_error(source: str, first_rows: Iterable[Sequence[str]]) -> ColumnError:
    """Report the first of `first_rows` with the most non-empty cells as the header."""
    labels = build_column_labels(max(first_rows, key=lambda row: sum(map(bool, row)), default=[]))
    return _build_missing_text_error(source, labels, labels)


def read_rows(
    source: str,
    headings: Sequence[str],
    rows: Iterable[tuple[int, list[str]]],
    mapping: Mapping[str, str],
    result: ParseResult,
    sheet: str = "",
) -> None:
    """Add an entry to `result` for each of the numbered `rows`, and record which columns were used."""
    location = describe_location(source, sheet=sheet)
    # Concatenated files repeat their header.
    rows = (row for row in rows if any(row[1]) and (len(headings) == 1 or row[1] != headings))
    sample_rows = list(islice(rows, SAMPLE_ROW_COUNT))
    columns = assign_columns(location, headings, [cells for _, cells in sample_rows], mapping)
    labels, filled_indexes = build_column_labels(headings), {index for index, cell in enumerate(headings) if cell}
    unused_indexes = [index for index in range(len(headings)) if index not in columns.values()]
    # If one of these columns holds the texts, importing the audio as drafts would silently discard them.
    unmapped_indexes = set(unused_indexes).difference(*(find_heading_indexes(heading, labels) for heading in mapping))
    for row_number, cells in chain(sample_rows, rows):
        values = {field_name: cells[index] for field_name, index in columns.items() if index < len(cells)}
        for value in values.values():
            if isinstance(value, UnreadableCell):
                raise TakeroomError(
                    "reader.unreadable_cell",
                    "{source}, cell {address}: {reason}",
                    source=location,
                    address=value.address,
                    reason=value.reason,
                )
        if "text" not in columns and (
            "audio" not in columns
            or any(_is_sentence(cells[index]) for index in unmapped_indexes if index < len(cells))
        ):
            raise _build_missing_text_error(location, [labels[index] for index in unused_indexes], labels)
        filled_indexes.update(index for index in unused_indexes if index < len(cells) and cells[index])
        result.entries.append(create_entry(source, row_number, values, sheet))
    record_columns(result, labels, columns, filled_indexes | set(columns.values()))


def _build_missing_text_error(source: str | Message, candidates: Sequence[str], labels: Sequence[str]) -> ColumnError:
    if not candidates:
        return ColumnError(
            "reader.missing_text_column",
            '{source} has no column headed "text". Its first row must name the columns. '
            'Name one "text", or map it (--column HEADING=text).',
            headings=labels,
            source=source,
        )
    return ColumnError(
        "reader.unmapped_text_column",
        '{source} has no column headed "text", only {candidates}. Its first row must name the columns. '
        'Name one "text", or map it (--column HEADING=text).',
        headings=labels,
        source=source,
        candidates=truncate_list([f'"{label[:40]}"' for label in candidates]),
    )


def _is_sentence(cell: str) -> bool:
    return not isinstance(cell, UnreadableCell) and (" " in cell or not cell.isascii())
