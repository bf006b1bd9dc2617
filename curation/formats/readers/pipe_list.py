"""Pipe-delimited manifests without a header: LJSpeech, Piper, Style-Bert-VITS2 and GPT-SoVITS."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from statistics import median

from rapidfuzz import fuzz

from curation.errors import TakeroomError
from curation.formats.readers.audio_files import is_audio_name
from curation.formats.readers.entry import Entry, ParseResult, create_entry
from curation.formats.readers.locations import describe_location
from curation.formats.readers.quoting import unquote_cell
from curation.messages.message import Message
from curation.rules.languages import parse_manifest_language

_CELL = re.compile(r'\| *("(?:[^"]|"")*" *(?=\||$)|[^|]*)')
_SPEAKER_NAME = re.compile(r"[\w -]{1,30}")
_SAMPLE_ROW_COUNT = 200
_TRAINER_LAYOUT = ["audio", "speaker", "language", "text"]
_DERIVED_FIELDS = ["phones", "tones", "word2ph"]  # Style-Bert-VITS2 appends them in train.list and val.list.
_TITLE_REASON = Message("reader.title_row", "The row is a title above the list.")


def is_pipe_list(lines: Iterable[str]) -> bool:
    rows = [line for line in islice(lines, _SAMPLE_ROW_COUNT) if line.strip()]
    return 2 * sum("|" in line for line in rows) >= len(rows) > 0


def read_pipe_list(source: str, lines: Iterable[str]) -> ParseResult:
    result, layout = ParseResult(), _detect_layout(source, lines)
    for row_number, cells in _split_rows(lines):
        if not result.entries and _is_title(cells):
            result.skipped.append((Entry(source, row_number), _TITLE_REASON))
            continue
        if any(cells[len(layout) :]) or len(cells) <= layout.index("text"):
            raise TakeroomError(
                "reader.pipe_field_count",
                (
                    '{location}: {count} field where the other rows have {layout}. A text must not contain "|".',
                    '{location}: {count} fields where the other rows have {layout}. A text must not contain "|".',
                ),
                location=describe_location(source, row_number),
                count=len(cells),
                layout="|".join(layout),
            )
        values = {name: cell for name, cell in zip(layout, cells, strict=False) if name not in _DERIVED_FIELDS}
        entry = create_entry(source, row_number, values)
        entry.is_separate_line, entry.reading = True, entry.reading if entry.reading != entry.text else ""
        result.entries.append(entry)
    return result


def _split_rows(lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    numbered_lines = enumerate(lines, 1)
    return ((number, _split_cells(line.strip())) for number, line in numbered_lines if line.strip("| \t\n\u3000"))


def _split_cells(line: str) -> list[str]:
    """Piper's CSV writer quotes every cell, or those that contain a quote or a pipe. Other quotes are text."""
    if '"' not in line:
        return [cell.strip() for cell in line.split("|")]
    cells = []
    for cell in map(str.strip, _CELL.findall("|" + line)):
        content = unquote_cell(cell)
        is_quoted = content is not None and (line.startswith('"') or re.search(r'["|]', content))
        cells.append((content or "").strip() if is_quoted else cell)
    return cells


def _is_title(cells: Sequence[str]) -> bool:
    """Trailing empty cells are not sufficient, since both a padded title and a clip without text have them."""
    is_prose = cells[0] == "sep=" or (" " in cells[0] and not is_audio_name(cells[0]))
    return len(cells) == 1 or (is_prose and not any(cells[1:]))


def _detect_layout(source: str, lines: Iterable[str]) -> list[str]:
    """Return the field name of each column."""
    rows = (cells for _, cells in _split_rows(lines) if not _is_title(cells))
    width_counts = Counter(max((number for number, cell in enumerate(cells, 1) if cell), default=0) for cells in rows)
    width = min(width_counts, key=lambda candidate: (-width_counts[candidate], candidate), default=0)
    sample_rows = list(islice((cells for _, cells in _split_rows(lines) if len(cells) >= width), _SAMPLE_ROW_COUNT))
    if width >= 4 and 2 * sum(bool(parse_manifest_language(cells[2])) for cells in sample_rows) > len(sample_rows):
        if width == 4:
            return _TRAINER_LAYOUT
        if width == 7 and any(re.fullmatch(r"[\d ]+", cells[5] + cells[6]) for cells in sample_rows):
            return _TRAINER_LAYOUT + _DERIVED_FIELDS
    if width == 3:
        are_similar = median(fuzz.ratio(cells[1].lower(), cells[2].lower()) for cells in sample_rows) > 50
        is_kana = all(re.fullmatch(r"[\Wぁ-ヿ]*", cells[2]) for cells in sample_rows)
        if are_similar or (is_kana and _is_text_column(sample_rows, 1)):
            return ["audio", "text", "reading"]
        for index, layout in ((1, ["audio", "speaker", "text"]), (2, ["audio", "text", "speaker"])):
            if all(_SPEAKER_NAME.fullmatch(cells[index]) for cells in sample_rows) and (
                len(sample_rows) < 4 or not _is_text_column(sample_rows, index)
            ):
                return layout
    if width <= 2:
        return ["audio", "text"]
    raise TakeroomError(
        "reader.pipe_layout_unknown",
        "{source}: the meaning of its {field_count} fields is ambiguous. Add a header row such as audio|speaker|text.",
        source=source,
        field_count=width,
    )


def _is_text_column(rows: Sequence[list[str]], index: int) -> bool:
    """Unlike speaker names, texts are mostly distinct, and some are long."""
    return 2 * len({cells[index] for cells in rows}) > len(rows) and any(len(cells[index]) > 6 for cells in rows)
