"""Detects the format of one script or manifest, reads it, and resolves its audio paths."""

from contextlib import closing
from itertools import islice
from pathlib import Path

from curation.errors import TakeroomError
from curation.formats.readers import delimited, pipe_list, table_rows, unsupported_formats, workbook
from curation.formats.readers.audio_files import AudioFinder, normalise_file_name
from curation.formats.readers.columns import count_header_fields
from curation.formats.readers.entry import Entry, ParseResult, build_no_rows_error
from curation.formats.readers.json_lines import read_json_lines
from curation.formats.readers.locations import build_located_error
from curation.formats.readers.options import ReadOptions
from curation.formats.readers.plain_text import read_plain_text
from curation.formats.readers.text_lines import TextLines, read_lines
from curation.messages.message import Message, join_sentences
from curation.rules import emotions


def read_manifest(path: Path, source: str, options: ReadOptions) -> ParseResult:
    """`source` is the name of `path` in messages."""
    unsupported_formats.check_suffix(path, source)
    if path.suffix.lower() in workbook.WORKBOOK_SUFFIXES:
        result = workbook.read_workbook(path, source, options)
    else:
        with closing(read_lines(path, options, source)) as lines:
            result = _read_text(source, lines, options)
        result.warnings += lines.get_warnings(source)
    if not result.entries:
        raise build_no_rows_error(source)
    return result


def _read_text(source: str, lines: TextLines, options: ReadOptions) -> ParseResult:
    suffix, prefix = lines.path.suffix.lower(), "".join(lines.read_prefix().split())
    if suffix in (".json", ".jsonl", ".ndjson") or prefix.startswith(('{"', '[{"')):
        return read_json_lines(source, lines, options.columns)
    delimited.check_row_lengths(source, lines)
    is_table = suffix in (".csv", ".tsv")
    header = delimited.find_header(lines, lambda cells: count_header_fields(cells, options.columns))
    # A single heading such as "Script" may also be a title or a script line, unless it is the first non-empty line.
    if header and (header.score > 1 or not any(map(str.strip, islice(lines, header.line_index)))):
        return delimited.read_table(source, lines, header, options.columns)
    if pipe_list.is_pipe_list(lines) and not (header and header.delimiter == "|" and len(header.cells) > 1):
        return pipe_list.read_pipe_list(source, lines)
    if header and (is_table or (len(header.cells) > 1 and header.delimiter in "|\t")):
        return delimited.read_table(source, lines, header, options.columns)
    if is_table and prefix:
        first_rows = (cells for _, _, cells in delimited.split_first_lines(lines))
        raise table_rows.build_missing_header_error(source, first_rows)
    return read_plain_text(source, lines)


def resolve_audio_paths(entries: list[Entry], finder: AudioFinder, is_corpus: bool) -> None:
    """Set `file` of each entry with audio. With `is_corpus`, each file is a separate line, and an id may name it."""
    if is_corpus and not any(entry.audio for entry in entries) and has_audio_ids(entries, finder):
        for entry in entries:
            entry.audio = entry.id
    raw_paths_by_file: dict[Path, str] = {}
    for entry in (entry for entry in entries if entry.audio):
        try:
            entry.file = finder.find_file(entry.audio)
        except TakeroomError as error:
            raise build_located_error(entry.location, error) from error
        # The search by stem could resolve paths in two different directories to one file.
        first_path = raw_paths_by_file.setdefault(entry.file, entry.audio) if entry.file else ""
        if entry.file is None or _have_different_parents(first_path, entry.audio):
            raise _build_missing_audio_error(entry, finder.directory, is_first_path=not raw_paths_by_file)
        entry.is_separate_line |= is_corpus
        if entry.is_separate_line and not entry.emotion:
            entry.emotion = _infer_emotion(entry, entry.file)


def has_audio_ids(entries: list[Entry], finder: AudioFinder) -> bool:
    """Whether the ids of `entries` are the names of audio files."""
    return any(finder.find_file(entry.id) for entry in entries[:20] if entry.id)


def _build_missing_audio_error(entry: Entry, directory: Path, is_first_path: bool) -> TakeroomError:
    message = Message(
        "reader.audio_not_found",
        '{location}: audio file "{path}" not found (searched {directory}, and its wavs/ and raw/).',
        location=entry.location,
        path=entry.audio,
        directory=directory.resolve(),
    )
    if is_first_path:
        hint = Message("reader.id_column_hint", 'If that column only identifies the lines of a script, name it "id".')
        message = join_sentences([message, hint])
    return TakeroomError.from_message(message)


def _have_different_parents(first_path: str, second_path: str) -> bool:
    """A path without a directory is compatible with any other."""
    parent_names = {
        normalise_file_name(Path(path.replace("\\", "/")).parent.name) for path in (first_path, second_path)
    }
    return len(parent_names - {""}) > 1


def _infer_emotion(entry: Entry, file: Path) -> str:
    """Style-Bert-VITS2 has one directory for each style in raw/ and wavs/. Elsewhere, only standard emotions count."""
    parent_name = file.parent.name
    roots = ("raw", "wavs") if Path(entry.source).name.startswith(("esd.list", "train.list", "val.list")) else ("raw",)
    is_style = entry.language and file.parent.parent.name in roots and parent_name != entry.speaker
    return parent_name if is_style or emotions.is_standard_emotion(parent_name) else ""
