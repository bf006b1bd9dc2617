"""The entry point of the readers: reads a script, a manifest, an audio file or a directory."""

from collections.abc import Sequence
from pathlib import Path

from curation.errors import TakeroomError
from curation.formats.readers import manifest
from curation.formats.readers.audio_files import AudioFinder, is_audio_name
from curation.formats.readers.columns import find_unmatched_headings
from curation.formats.readers.directory import DirectoryReader, list_children
from curation.formats.readers.directory_labels import DirectoryLevel, parse_levels
from curation.formats.readers.entry import ParseResult
from curation.formats.readers.options import ReadOptions
from curation.formats.readers.sidecar import find_sidecars
from curation.messages.message import Message
from curation.rules.formatting import truncate_list
from curation.rules.sanitizing import escape_controls


def read_source(
    path: Path,
    options: ReadOptions | str,
    levels: Sequence[str] = (),
    allowed_root: Path | None = None,
    explicit_speaker: str = "",
) -> ParseResult:
    """`options` may be only the project's language. No audio outside `allowed_root` is read."""
    options = ReadOptions(options) if isinstance(options, str) else options
    result = _read_path(path, options, parse_levels(levels), allowed_root, explicit_speaker)
    if unmatched_headings := find_unmatched_headings(result, options.columns):
        headings = [*result.used_columns, *result.ignored_columns]
        raise TakeroomError(
            "reader.mapped_column_not_found",
            'No table has the mapped column "{heading}". Correct the mapping. Columns: {headings}.',
            heading=escape_controls(unmatched_headings[0]),
            headings=truncate_list(headings, 30) if headings else Message("reader.no_columns", "none"),
        )
    return result


def _read_path(
    path: Path, options: ReadOptions, levels: Sequence[DirectoryLevel], allowed_root: Path | None, explicit_speaker: str
) -> ParseResult:
    reader = DirectoryReader(path if path.is_dir() else path.parent, options, allowed_root and allowed_root.resolve())
    if path.is_dir():
        reader.read_directory(path)
        if not (reader.result.entries or reader.result.skipped):
            raise TakeroomError("reader.no_audio_files", 'The directory "{path}" contains no audio file.', path=path)
    elif not path.is_file():
        raise TakeroomError("reader.path_not_found", '"{path}" not found.', path=path)
    elif is_audio_name(path.name):
        reader.read_clip(path, find_sidecars(list_children(path.parent)).get(path, []))
    else:
        result = manifest.read_manifest(path, escape_controls(path.name), options)
        finder = AudioFinder(path.parent, allowed_root)
        manifest.resolve_audio_paths(result.entries, finder, is_corpus=path.stem.lower() == "metadata")
        return result
    reader.apply_directory_labels(levels, explicit_speaker)
    return reader.result
