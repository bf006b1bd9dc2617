"""Splits delimited text into records, where a quote may be CSV syntax or a literal character of the text."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from curation.errors import TakeroomError
from curation.formats.readers.locations import describe_location
from curation.messages.message import Message

_QUOTED_CELL = r'"(?:[^"]|"")*"'


def unquote_cell(cell: str) -> str | None:
    """Return the content of a fully quoted `cell`, otherwise None."""
    return cell[1:-1].replace('""', '"') if re.fullmatch(_QUOTED_CELL, cell) else None


@dataclass
class RecordReader:
    source: str
    delimiter: str
    column_count: int
    warnings: list[Message]
    _pending_lines: deque[str] = field(default_factory=deque)  # Lookahead lines to parse again.
    _record_lines: list[str] = field(default_factory=list)

    def read_records(self, body: Iterable[str], first_row_number: int) -> Iterator[tuple[int, list[str]]]:
        """Yield each record with its row number, as in a spreadsheet."""
        lines, row_number = iter(body), first_row_number
        reader = self._create_reader(lines)
        while True:
            self._record_lines.clear()
            try:
                cells = next(reader)
                is_valid = len(self._record_lines) == 1 or not self._spans_rows(cells)
            except StopIteration:
                return
            except csv.Error:
                is_valid = False
            if is_valid and len(self._record_lines) > 1 and self._may_span_rows(cells):
                self.warnings.append(
                    Message(
                        "reader.multi_line_cell",
                        "{location}: a quoted cell has several lines, and was read as one text. "
                        "If they are rows, close the quote.",
                        location=describe_location(self.source, row_number),
                    )
                )
            if not is_valid or self.column_count == len(self._record_lines) == 1:
                cells = self._split_first_line(row_number, should_warn=not is_valid)
            if not is_valid:
                self._pending_lines.extendleft(reversed(self._record_lines[1:]))
                reader = self._create_reader(lines)
            yield row_number, cells
            row_number += 1

    def _create_reader(self, lines: Iterator[str]) -> Iterator[list[str]]:
        def feed_lines() -> Iterator[str]:
            while line := self._pending_lines.popleft() if self._pending_lines else next(lines, ""):
                self._record_lines.append(line)
                yield line

        return csv.reader(feed_lines(), delimiter=self.delimiter, skipinitialspace=True, strict=True)

    @property
    def _separator(self) -> str:
        """A pattern for the delimiter, except as punctuation: before a space, or as a thousands separator."""
        if self.delimiter in "\t|" or f'{self.delimiter} "' in self._record_lines[0]:
            return re.escape(self.delimiter)
        return rf"{self.delimiter}(?!\s|$|(?<=\d,)\d{{3}}(?:,\d{{3}})*(?!\d|,\S))"

    def _spans_rows(self, cells: Sequence[str]) -> bool:
        """Whether a quote that was never closed was paired with one in a later row, making a multi-line cell."""
        if self.column_count == 1:  # No delimiter distinguishes rows from the lines of a cell.
            return len(self._record_lines) > 2 or len(cells) > 1
        separator_count = max(len(re.findall(self._separator, cell)) for cell in cells if "\n" in cell)
        if separator_count == 0 or self.delimiter == "\t":
            return separator_count > 0 and self._record_lines[0].rstrip().count("\t") < self.column_count
        if any('"' in cell for cell in cells if "\n" in cell):  # Only a CSV writer escapes a quote.
            return False
        if "\n" not in cells[0] and re.search(r"\d", cells[0]):  # Then the next row starts with an id too.
            return bool(re.match(rf"[\w./\\-]*\d[\w./\\-]*{self._separator}", self._get_next_line()))
        return separator_count >= self.column_count - 1

    def _may_span_rows(self, cells: Sequence[str]) -> bool:
        """Whether a multi-line cell that was accepted has a later line that starts as a row does."""
        row_start = rf"\n[^\n{self.delimiter}]*{re.escape(self.delimiter)}\w"
        return self.column_count == 1 or any(re.search(row_start, cell) for cell in cells)

    def _get_next_line(self) -> str:
        return next(filter(str.strip, self._record_lines[1:]), "")

    def _split_first_line(self, row_number: int, should_warn: bool) -> list[str]:
        """Parse one line as a record, in which a quote is text unless it encloses a whole cell."""
        line, delimiter = self._record_lines[0].rstrip("\n"), re.escape(self.delimiter)
        if self.column_count == 1:  # A comma typed without quotes is still part of the text.
            raw_cells = [line.strip()]
        else:
            # A text such as `"Go," he said, twice` extends to the next delimiter that is not punctuation.
            quoted_text = rf'"(?:[^"\t]*" )?(?:(?!{self._separator}).)*'
            cell = rf"{_QUOTED_CELL} *(?={delimiter}|$)|{quoted_text}|[^{delimiter}]*"
            raw_cells = [raw_cell.strip() for raw_cell in re.findall(rf"{delimiter} *({cell})", self.delimiter + line)]
            if len(raw_cells) < self.column_count and raw_cells[-1].endswith(self.delimiter):  # The last cell is empty.
                raw_cells[-1:] = [raw_cells[-1][:-1], ""]
        has_unclosed_quote = any(cell.startswith('"') and cell.count('"') % 2 for cell in raw_cells)
        next_line = self._get_next_line()
        is_complete_row = self.delimiter == "\t" or len(raw_cells) >= self.column_count
        is_continued = self.column_count > 1 and next_line and not re.search(self._separator, next_line)
        if has_unclosed_quote and (is_continued or not is_complete_row):
            raise TakeroomError(
                "reader.unbalanced_quote",
                "{location}: a quote is unbalanced. "
                'Enclose the whole cell in quotes, and write a quote inside it as "".',
                location=describe_location(self.source, row_number),
            )
        if has_unclosed_quote and should_warn:
            self.warnings.append(
                Message(
                    "reader.unclosed_quote",
                    "{location}: a quote is never closed, and was kept in the text.",
                    location=describe_location(self.source, row_number),
                )
            )
        return [cell if (content := unquote_cell(cell)) is None else content for cell in raw_cells]
