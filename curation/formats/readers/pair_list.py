"""A table of recorded pairs: the audio before a direction, the direction, and the audio after it."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from curation.errors import TakeroomError
from curation.formats.readers import delimited
from curation.formats.readers.audio_files import AudioFinder
from curation.formats.readers.columns import get_heading_key
from curation.formats.readers.entry import build_no_rows_error
from curation.formats.readers.locations import build_located_error, describe_location
from curation.formats.readers.options import ReadOptions
from curation.formats.readers.text_lines import TextLines, read_lines
from curation.messages.message import Message
from curation.rules.directions.parser import MAX_DIRECTION_LENGTH
from curation.rules.sanitizing import FIELD_SUBJECTS, check_characters, sanitize_text

_HEADINGS_BY_FIELD = {
    "before": "before beforefilename 前 変更前 指示前",
    "after": "after afterfilename 後 変更後 指示後",
    "direction": "direction instruction 指示 演技指示 ディレクション",
}
_FIELDS_BY_HEADING = {heading: name for name, headings in _HEADINGS_BY_FIELD.items() for heading in headings.split()}


@dataclass(frozen=True)
class PairRow:
    location: Message
    before: Path
    after: Path
    direction: str


def read_pairs(path: Path, language: str, encoding: str = "") -> list[PairRow]:
    with closing(read_lines(path, ReadOptions(language, encoding))) as lines:
        return _parse_table(path.name, lines)


def _parse_table(source: str, lines: TextLines) -> list[PairRow]:
    delimited.check_row_lengths(source, lines)
    header = delimited.find_header(lines, lambda cells: set(_get_field_names(cells)) >= _HEADINGS_BY_FIELD.keys())
    if header is None:
        raise TakeroomError(
            "reader.pair_header_missing",
            "{source} needs a header with the columns before, after and direction, in CSV or TSV.",
            source=source,
        )
    field_names, finder, rows = _get_field_names(header.cells), AudioFinder(lines.path.parent), []
    if duplicate_field := next((name for name in _HEADINGS_BY_FIELD if field_names.count(name) > 1), None):
        raise TakeroomError(
            "reader.pair_duplicate_column",
            '{source} has more than one column for "{field}". Keep one.',
            source=source,
            field=duplicate_field,
        )
    for row_number, cells in delimited.read_records(source, lines, header, warnings=[]):
        if any(cells) and cells != header.cells:
            location = describe_location(source, row_number)
            try:
                rows.append(_parse_row(location, dict(zip(field_names, cells, strict=False)), finder))
            except TakeroomError as error:
                raise build_located_error(location, error) from error
    if not rows:
        raise build_no_rows_error(source)
    return rows


def _parse_row(location: Message, cells: Mapping[str, str], finder: AudioFinder) -> PairRow:
    if not all(map(cells.get, _HEADINGS_BY_FIELD)) or len(cells["direction"]) > MAX_DIRECTION_LENGTH:
        raise TakeroomError(
            "reader.pair_incomplete",
            "it needs two files, and a direction of at most {limit} characters.",
            limit=MAX_DIRECTION_LENGTH,
        )
    before, after = _resolve_audio_path(cells["before"], finder), _resolve_audio_path(cells["after"], finder)
    direction = sanitize_text(cells["direction"], Message("reader.field_direction", "the direction"))
    return PairRow(location, before, after, direction)


def _resolve_audio_path(raw_path: str, finder: AudioFinder) -> Path:
    check_characters(raw_path, FIELD_SUBJECTS["audio"])
    if (file := finder.find_file(raw_path)) is None:
        raise TakeroomError(
            "reader.pair_audio_not_found",
            'audio file "{path}" not found (searched {directory}).',
            path=raw_path,
            directory=finder.directory.resolve(),
        )
    return file


def _get_field_names(cells: Sequence[str]) -> list[str]:
    return [_FIELDS_BY_HEADING.get(get_heading_key(cell), "") for cell in cells]
