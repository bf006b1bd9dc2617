"""A directory of audio, whose texts are in manifests, in sidecar files, or absent."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from curation.errors import TakeroomError
from curation.formats.readers import manifest
from curation.formats.readers.audio_files import AudioFinder, is_audio_name, normalise_file_name, should_search
from curation.formats.readers.directory_labels import Directory, DirectoryLevel, infer_labels
from curation.formats.readers.entry import MAX_ROWS, ColumnError, Entry, ParseResult, create_entry
from curation.formats.readers.options import ReadOptions
from curation.formats.readers.sidecar import find_sidecars, read_sidecar_text
from curation.messages.message import Message, to_message
from curation.rules.sanitizing import escape_controls, sanitize_text

_STANDARD_MANIFEST_NAME = re.compile(r"esd\.list|metadata\.(csv|jsonl)")
_CANDIDATE_MANIFEST_NAME = re.compile(
    r".*\.(csv|tsv|xlsx|jsonl|list)|.*(manifest|train|val).*\.json|.*(transcript|meta|list).*\.txt"
)


def may_be_manifest(name: str) -> bool:
    return bool(_CANDIDATE_MANIFEST_NAME.fullmatch(normalise_file_name(name)))


def list_children(directory: Path) -> list[Path]:
    """Return the children in natural order, without hidden files and Office lock files."""
    from natsort import natsort_keygen, ns  # Slow to import, and not needed for a script.

    get_natural_key = natsort_keygen(alg=ns.PATH)
    children = (child for child in directory.iterdir() if not child.name.startswith((".", "~$")))
    return sorted(children, key=lambda child: (get_natural_key(normalise_file_name(child.name)), child.name))


@dataclass
class DirectoryReader:
    root: Path
    options: ReadOptions
    allowed_root: Path | None = None  # A resolved path. No file outside it is read.
    result: ParseResult = field(default_factory=ParseResult)
    _entries_by_directory: dict[Directory, list[Entry]] = field(default_factory=lambda: defaultdict(list))
    _visited_directories: set[Path] = field(default_factory=set)

    def read_directory(self, directory: Path) -> None:
        if (real_path := directory.resolve()) in self._visited_directories or not self._is_allowed(directory):
            return
        self._visited_directories.add(real_path)
        children = list_children(directory)
        if self._read_manifests(directory, children):
            return
        sidecars = find_sidecars(children)
        for child in children:
            if child.is_dir():
                if should_search(child):
                    self.read_directory(child)
            elif is_audio_name(child.name):
                self.read_clip(child, sidecars.get(child, []))

    def read_clip(self, clip: Path, sidecars: Sequence[Path]) -> None:
        if len(self.result.entries) >= MAX_ROWS:
            raise TakeroomError(
                "reader.too_many_clips",
                '"{path}" has more than the limit of {limit:,} clips.',
                path=self.root,
                limit=MAX_ROWS,
            )
        source = self._get_source_name(clip)
        entry = create_entry(source, None, {"text": next(filter(None, map(self._read_sidecar, sidecars)), "")})
        entry.audio, entry.file, entry.is_separate_line = source, clip, True
        self._add_entries([entry], clip.parent, has_manifest=False)

    def apply_directory_labels(self, levels: Sequence[DirectoryLevel], explicit_speaker: str) -> None:
        """Call it after all reading. Speakers and emotions from a manifest take precedence."""
        labels = infer_labels(self._entries_by_directory, self.root.resolve().name, levels, explicit_speaker)
        for directory, entries in self._entries_by_directory.items():
            path = escape_controls("/".join(directory.parts))
            subject = Message("reader.field_directory_name", 'The name of the directory "{path}"', path=path)
            speaker = sanitize_text(_replace_surrogates(labels[directory].speaker), subject)
            emotion = sanitize_text(_replace_surrogates(labels[directory].emotion), subject)
            for entry in entries:
                entry.speaker, entry.emotion = entry.speaker or speaker, entry.emotion or emotion

    def _add_entries(self, entries: Sequence[Entry], directory: Path, has_manifest: bool) -> None:
        self.result.entries += entries
        self._entries_by_directory[Directory(directory.relative_to(self.root).parts, has_manifest)] += entries

    def _read_manifests(self, directory: Path, children: Sequence[Path]) -> bool:
        """Return whether any manifest among `children` lists audio."""
        paths = [child for child in children if may_be_manifest(child.name) and child.is_file()]
        if not paths:
            return False
        standard_paths = [path for path in paths if _STANDARD_MANIFEST_NAME.fullmatch(normalise_file_name(path.name))]
        clip_stems = {normalise_file_name(child.stem) for child in children if is_audio_name(child.name)}
        finder, listed_files = AudioFinder(directory, self.allowed_root), set[Path | None]()
        for path in standard_paths or [path for path in paths if normalise_file_name(path.stem) not in clip_stems]:
            source = self._get_source_name(path)
            try:
                manifest_result = manifest.read_manifest(path, source, self.options)
            except TakeroomError as error:
                if standard_paths:
                    raise
                self.result.warnings.append(
                    Message("reader.manifest_skipped", "{cause} The file was skipped.", cause=to_message(error))
                )
                if isinstance(error, ColumnError):
                    self._add_columns(ParseResult(ignored_columns=error.headings))
                continue
            self._add_columns(manifest_result)
            entries = manifest_result.entries
            if any(entry.audio for entry in entries) or manifest.has_audio_ids(entries, finder):
                manifest.resolve_audio_paths(entries, finder, is_corpus=bool(standard_paths) or not entries[0].audio)
                new_entries = [entry for entry in entries if entry.file not in listed_files]
                self._add_entries(new_entries, directory, has_manifest=True)
                listed_files.update(entry.file for entry in entries)
                self.result.skipped += manifest_result.skipped
                self.result.warnings += manifest_result.warnings
            else:
                self.result.warnings.append(
                    Message("reader.manifest_without_audio", "{source} lists no audio, and was skipped.", source=source)
                )
        if listed_files and (unlisted_files := finder.list_unlisted_files([file for file in listed_files if file])):
            self.result.warnings.append(
                Message(
                    "reader.unlisted_clips",
                    'Clips that are in no list were skipped: {count}, such as "{example}".',
                    count=len(unlisted_files),
                    example=self._get_source_name(directory / unlisted_files[0]),
                )
            )
        return bool(listed_files)

    def _add_columns(self, other: ParseResult) -> None:
        self.result.used_columns |= other.used_columns
        self.result.ignored_columns = list(dict.fromkeys([*self.result.ignored_columns, *other.ignored_columns]))

    def _read_sidecar(self, path: Path) -> str:
        if not self._is_allowed(path):
            return ""
        return read_sidecar_text(path, self._get_source_name(path), self.options, self.result.warnings)

    def _is_allowed(self, path: Path) -> bool:
        return not self.allowed_root or path.resolve().is_relative_to(self.allowed_root)

    def _get_source_name(self, path: Path) -> str:
        return escape_controls(_replace_surrogates(path.relative_to(self.root).as_posix()))


def _replace_surrogates(name: str) -> str:
    """A name that was extracted from a Japanese Windows archive may not be valid UTF-8."""
    return name.encode(errors="replace").decode()
