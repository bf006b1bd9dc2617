"""The cells of a sheet as text. Calamine reads values quickly but has no number formats, which come from openpyxl."""

import warnings
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any

from openpyxl import load_workbook
from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE
from openpyxl.utils import get_column_letter
from python_calamine import CalamineSheet, CellError

from curation.formats.readers.cell_formats import GENERAL_FORMAT, UnsupportedFormatError, format_cell
from curation.formats.readers.table_rows import UnreadableCell
from curation.messages.message import Message

_EXCEL_ROW_COUNT = 1_048_576
# Excel shows these, and the built-in formats that openpyxl lacks, by the regional settings of the computer.
_REGIONAL_FORMAT_IDS = (14, 22)
_UNCALCULATED_REASON = Message(
    "reader.uncalculated_formula", "its formula has no saved result. Open the workbook and save it again."
)


def read_cells(
    path: Path, sheet: CalamineSheet, has_formats: bool, has_uncalculated_formulas: bool
) -> Generator[list[str]]:
    """Yield every row from A1. A cell that spans rows, as a speaker or an emotion often does, is repeated in each."""
    merged_ranges: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        merged_ranges.setdefault(top, []).append((left, bottom))
    spanning_cells: dict[int, tuple[int, str]] = {}
    padding = [""] * (sheet.start[1] if sheet.start else 0)  # iter_rows omits empty columns on the left.
    value_rows = ([*padding, *values] for values in sheet.iter_rows(preserve_errors=True))
    styled_rows = _read_styled_rows(path, sheet.name) if has_formats or has_uncalculated_formulas else iter(())
    for row_index, (values, styled_cells) in enumerate(zip_longest(value_rows, styled_rows, fillvalue=())):
        cells: list[str] = []
        text: str | Message
        for column_index, (value, styled_cell) in enumerate(zip_longest(values, styled_cells)):
            if value in ("", None) and has_uncalculated_formulas and styled_cell and styled_cell.data_type == "f":
                text = _UNCALCULATED_REASON
            else:
                text = _render_value(value, styled_cell, has_formats)
            if isinstance(text, Message):
                text = UnreadableCell(f"{get_column_letter(column_index + 1)}{row_index + 1}", text)
            cells.append(text)
        for left, (bottom, cell) in spanning_cells.items():
            if row_index <= bottom and left < len(cells) and any(cells):
                cells[left] = cell
        spanning_cells |= {
            left: (bottom, cells[left]) for left, bottom in merged_ranges.get(row_index, []) if left < len(cells)
        }
        yield cells


def _render_value(value: Any, styled_cell: Any, has_formats: bool) -> str | Message:
    """Return the displayed text of the cell, or the reason why it is unknown."""
    if value is None or isinstance(value, str):
        return (value or "").strip()
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, CellError):
        return Message("reader.cell_error", "it shows the error {error}. Correct its formula.", error=value.value)
    with suppress(UnsupportedFormatError):
        return format_cell(value, _get_number_format(styled_cell) if has_formats else GENERAL_FORMAT)
    return Message(
        "reader.unsupported_cell_format",
        "it is stored as the date or number {value}, in an unsupported display format. "
        "Format the cell as Text, and retype it.",
        value=str(value),
    )


def _get_number_format(styled_cell: Any) -> str:
    with suppress(AttributeError, IndexError):  # The cell or its style is missing from a damaged workbook.
        format_id = styled_cell.style_array.numFmtId
        if format_id >= BUILTIN_FORMATS_MAX_SIZE or format_id in BUILTIN_FORMATS.keys() - _REGIONAL_FORMAT_IDS:
            return styled_cell.number_format
    raise UnsupportedFormatError


def _read_styled_rows(path: Path, sheet_name: str) -> Iterator[Sequence[Any]]:
    """openpyxl raises any exception for styles that calamine ignores. The rows then end, and numbers are unreadable."""
    with suppress(Exception), path.open("rb") as file:
        with warnings.catch_warnings(action="ignore"):
            book = load_workbook(file, read_only=True, keep_links=False)
        with closing(book):
            book[sheet_name].reset_dimensions()  # Some writers declare a range that is too small.
            for _, row in zip(range(_EXCEL_ROW_COUNT), book[sheet_name].iter_rows(), strict=False):
                yield row
