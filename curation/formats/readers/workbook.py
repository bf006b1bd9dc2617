"""Excel workbooks. Every visible sheet that has a header is read."""

import re
import zipfile
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from curation.errors import TakeroomError
from curation.formats.readers import table_rows, text_lines
from curation.formats.readers.archive import open_zip
from curation.formats.readers.columns import count_header_fields
from curation.formats.readers.entry import MAX_ROWS, ParseResult
from curation.formats.readers.locations import describe_location
from curation.formats.readers.options import ReadOptions
from curation.messages.message import Message
from curation.rules.sanitizing import escape_controls

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_MAX_UNCOMPRESSED_BYTES, _MAX_CELLS = 5 * text_lines.MAX_BYTES, 20 * MAX_ROWS
_FILLED_CELL = re.compile(rb"<(?:\w+:)?c [^>]*?\br=.([A-Z]{1,7})(\d{1,9})[^>]*(?<!/)>")
_NUMBER_FORMAT = re.compile(rb"<(?:\w+:)?xf [^>]*?numFmtId=.(?!0\D|49\D)")  # Other than General and Text.
# A formula without a cached result, as libraries write it. A result that is an empty string has t="str".
_UNCALCULATED_FORMULA = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


@dataclass
class _ScanResult:
    """The result of scanning the XML, before any cell is loaded."""

    has_formats: bool = False
    has_uncalculated_formulas: bool = False


def read_workbook(path: Path, source: str, options: ReadOptions) -> ParseResult:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    from curation.formats.readers.workbook_cells import read_cells

    text_lines.check_size(path)
    damage_message = Message(
        "reader.damaged_workbook",
        "{source} is damaged or has a password. Save it again as .xlsx or CSV.",
        source=source,
    )
    with open_zip(path, damage_message) as archive:
        scan = _scan_archive(archive, source)
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
            sheets = [sheet for name in names if (sheet := book.get_sheet_by_name(name, load_merged_cells=True)).start]
    except CalamineError as error:
        raise TakeroomError.from_message(damage_message) from error
    result, headerless_sheets = ParseResult(), {}
    for sheet in sheets:
        sheet_name = escape_controls(sheet.name) if len(sheets) > 1 else ""
        # An error would otherwise leave the file open, and Windows cannot delete an open file.
        with closing(read_cells(path, sheet, scan.has_formats, scan.has_uncalculated_formulas)) as rows:
            first_rows = list(islice(rows, table_rows.HEADER_SEARCH_ROW_COUNT))
            scores = [count_header_fields(cells, options.columns) for cells in first_rows]
            if not any(scores):
                headerless_sheets[sheet_name] = first_rows
                continue
            header_index = scores.index(max(scores))
            body = enumerate(chain(first_rows[header_index + 1 :], rows), header_index + 2)
            table_rows.read_rows(source, first_rows[header_index], body, options.columns, result, sheet_name)
    if sheets and len(headerless_sheets) == len(sheets):
        raise table_rows.build_missing_header_error(source, chain.from_iterable(headerless_sheets.values()))
    result.warnings += [
        Message(
            "reader.sheet_skipped",
            '{location} has no column headed "text", and was not read.',
            location=describe_location(source, sheet=sheet_name),
        )
        for sheet_name in headerless_sheets
    ]
    return result


def _scan_archive(archive: zipfile.ZipFile, source: str) -> _ScanResult:
    if sum(member.file_size for member in archive.infolist()) > _MAX_UNCOMPRESSED_BYTES:
        raise TakeroomError(
            "reader.workbook_too_large",
            "{source} decompresses to more than {limit} MB.",
            source=source,
            limit=_MAX_UNCOMPRESSED_BYTES // 10**6,
        )
    scan = _ScanResult()
    # Calamine loads a sheet as a dense grid, so one value in the last row and column would need hundreds of gigabytes.
    if any(_scan_member(archive, name, scan) > _MAX_CELLS for name in archive.namelist() if name.endswith(".xml")):
        raise TakeroomError(
            "reader.too_many_workbook_cells",
            "{source} spans more than {limit:,} cells. Delete any cells outside the table.",
            source=source,
            limit=_MAX_CELLS,
        )
    return scan


def _scan_member(archive: zipfile.ZipFile, name: str, scan: _ScanResult) -> int:
    """Update `scan`, and return the number of cells that the member spans."""
    row_count = column_count = 0
    with archive.open(name) as file:
        while chunk := file.read(10**7) + file.readline(1_000):
            scan.has_formats |= b"numFmtId" in chunk and bool(_NUMBER_FORMAT.search(chunk))
            scan.has_uncalculated_formulas |= b"</f>" in chunk and bool(_UNCALCULATED_FORMULA.search(chunk))
            if addresses := _FILLED_CELL.findall(chunk):
                column_names, row_numbers = zip(*addresses, strict=True)
                column_count = max(column_count, *map(_parse_column_name, set(column_names)))
                row_count = max(row_count, *map(int, set(row_numbers)))
    return row_count * column_count


def _parse_column_name(letters: bytes) -> int:
    """Return 1 for A and 27 for AA. openpyxl's parser raises for the out-of-range names that must be detected here."""
    return sum((code - 64) * 26**exponent for exponent, code in enumerate(reversed(letters)))
