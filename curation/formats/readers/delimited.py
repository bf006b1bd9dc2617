"""Delimited text with a header row: CSV, TSV, and tables with semicolons or pipes."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from curation.errors import TakeroomError
from curation.formats.readers import table_rows
from curation.formats.readers.entry import ParseResult
from curation.formats.readers.locations import describe_location
from curation.formats.readers.quoting import RecordReader
from curation.messages.message import Message

_DELIMITERS = ",\t;|"
_MAX_ROW_LENGTH = 100_000


@dataclass(frozen=True)
class Header:
    score: int
    line_index: int
    delimiter: str
    cells: list[str]


def check_row_lengths(source: str, lines: Iterable[str]) -> None:
    if row_number := next((number for number, line in enumerate(lines, 1) if len(line) > _MAX_ROW_LENGTH), None):
        raise TakeroomError(
            "reader.row_too_long",
            "{location}: it is longer than the limit of {limit:,} characters.",
            location=describe_location(source, row_number),
            limit=_MAX_ROW_LENGTH,
        )


def find_header(lines: Iterable[str], score_cells: Callable[[list[str]], int]) -> Header | None:
    """Return the line and the delimiter with the highest `score_cells`, or None if every score is 0."""
    headers = (
        Header(score_cells(cells), index, delimiter, cells) for index, delimiter, cells in split_first_lines(lines)
    )
    # "Line<tab>Text" is also a recognised heading as one cell, so a tie goes to the delimiter that gives more cells.
    return max(
        (header for header in headers if header.score),
        key=lambda header: (header.score, -header.line_index, len(header.cells)),
        default=None,
    )


def split_first_lines(lines: Iterable[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Yield the index, a delimiter and the cells of each line that could be the header, for every delimiter."""
    for index, line in enumerate(islice(lines, table_rows.HEADER_SEARCH_ROW_COUNT)):
        for delimiter in _DELIMITERS:
            row = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
            yield index, delimiter, [cell.strip() for cell in row]


def read_table(source: str, lines: Iterable[str], header: Header, mapping: Mapping[str, str]) -> ParseResult:
    result = ParseResult()
    table_rows.read_rows(source, header.cells, read_records(source, lines, header, result.warnings), mapping, result)
    return result


def read_records(
    source: str, lines: Iterable[str], header: Header, warnings: list[Message]
) -> Iterator[tuple[int, list[str]]]:
    """Yield the row number and the stripped cells of each record below `header`. `lines` must be re-iterable."""
    body_index, column_count = header.line_index + 1, len(header.cells)
    body = islice(lines, body_index, None)
    rows: Iterable[tuple[int, list[str]]]
    # Most pipe-delimited files use no quoting, so a leading quote is part of the text.
    if header.delimiter == "|" and not any(map(_has_csv_quoting, islice(lines, body_index, None))):
        rows = enumerate((line.split("|") for line in body), body_index + 1)
    else:
        rows = RecordReader(source, header.delimiter, column_count, warnings).read_records(body, body_index + 1)
    for row_number, cells in rows:
        if any(map(str.strip, cells[column_count:])):
            raise TakeroomError(
                "reader.too_many_cells",
                (
                    "{location}: {cell_count} cells under {count} heading. Quote a text that contains {delimiter!r}.",
                    "{location}: {cell_count} cells under {count} headings. Quote a text that contains {delimiter!r}.",
                ),
                location=describe_location(source, row_number),
                cell_count=len(cells),
                count=column_count,
                delimiter=header.delimiter,
            )
        yield row_number, [cell.strip() for cell in cells]


def _has_csv_quoting(pipe_line: str) -> bool:
    """A CSV writer quotes either every cell, or those that contain a quote or the delimiter."""
    return pipe_line.startswith('"') or re.search(r'\|"[^"]*(""|\|)(?:[^"]|"")*"\s*(\||$)', pipe_line) is not None
