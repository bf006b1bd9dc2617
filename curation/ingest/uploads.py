"""Assembles uploaded files and archives into directories. No file overwrites another.

Each archive has a separate directory, unless it continues another archive or an uploaded manifest describes it.
"""

import filecmp
import re
import shutil
import sys
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from curation.errors import TakeroomError
from curation.formats.readers.archive import decode_member_names, open_zip
from curation.formats.readers.audio_files import is_audio_name, normalise_file_name
from curation.formats.readers.directory import may_be_manifest
from curation.formats.readers.directory_labels import ARCHIVE_SUFFIX
from curation.formats.readers.options import ReadOptions
from curation.messages.message import Message
from curation.rules.sanitizing import escape_controls

_MAX_BYTES, _MAX_FILES = 20 * 10**9, 200_000
_AUXILIARY_FILE_NAME = re.compile(r"(readme|licen[cs]e)(\.(txt|md|pdf|html))?|thumbs\.db|desktop\.ini", re.I)
_DEFAULT_DIRECTORY_NAME = "upload"
_IS_WINDOWS = sys.platform == "win32"


@dataclass
class _Tree:
    """A directory, and the keys of the paths in it."""

    directory: Path
    path_keys: set[str]
    accepts_any: bool  # It has unarchived files or only texts, which may describe any archive.
    has_audio: bool

    def can_merge(self, path_keys: set[str]) -> bool:
        is_continued = not _get_top_names(path_keys).isdisjoint(_get_top_names(self.path_keys))
        return (self.accepts_any or is_continued) and self.path_keys.isdisjoint(path_keys)


@dataclass
class _Archive:
    path: Path
    name: str  # Without its suffix.
    members: list[zipfile.ZipInfo]

    @property
    def member_names(self) -> list[str]:
        return [member.filename for member in self.members]


def assemble_upload(
    files: Sequence[Path], output_directory: Path, options: ReadOptions | str, names: Sequence[str] = ()
) -> Path:
    """Return the path to import: the only script if there is no audio, otherwise a directory in `output_directory`.

    `names` are the files' original names, since Gradio removes characters such as "!" from an upload's name.
    """
    options = ReadOptions(options) if isinstance(options, str) else options
    archives: list[_Archive] = []
    unarchived_files = []
    for file, name in zip(files, names or [file.name for file in files], strict=True):
        if file.suffix.lower() != ARCHIVE_SUFFIX:
            unarchived_files.append((file, _sanitize_file_name(name) or file.name))
        elif not any(filecmp.cmp(file, archive.path, shallow=False) for archive in archives):
            archives.append(_read_archive(file, options))
    trees = [_copy_unarchived_files(unarchived_files, output_directory)] if unarchived_files else []
    for archive in sorted(archives, key=lambda archive: any(map(is_audio_name, archive.member_names))):
        _extract_archive(archive, _select_tree(archive, trees, output_directory), output_directory)
    return _select_source(output_directory)


def _sanitize_file_name(name: str) -> str:
    """The name comes from the browser, so it is not trusted to be a single path component."""
    name = Path(escape_controls(name).replace("\\", "/")).name
    return "" if name == ".." else name


def _copy_unarchived_files(files: Sequence[tuple[Path, str]], output_directory: Path) -> _Tree:
    directory, names = _create_unique_directory(output_directory, _DEFAULT_DIRECTORY_NAME), [name for _, name in files]
    for file, name in files:
        if not (directory / name).exists():
            shutil.copyfile(file, directory / name)
        elif not filecmp.cmp(file, directory / name, shallow=False):
            raise TakeroomError(
                "import.duplicate_upload_name",
                'Two files are named "{name}". Upload a ZIP, which preserves their directories.',
                name=name,
            )
    return _Tree(directory, _get_path_keys(names), True, any(map(is_audio_name, names)))


def _open_archive(path: Path) -> AbstractContextManager[zipfile.ZipFile]:
    return open_zip(
        path, Message("import.damaged_archive", "{archive} is damaged or has a password.", archive=path.name)
    )


def _read_archive(path: Path, options: ReadOptions) -> _Archive:
    with _open_archive(path) as archive:
        members = archive.infolist()
    if len(members) > _MAX_FILES or sum(member.file_size for member in members) > _MAX_BYTES:
        raise TakeroomError(
            "import.archive_too_large",
            "{archive} contains more than {file_limit:,} files or {size_limit} GB.",
            archive=path.name,
            file_limit=_MAX_FILES,
            size_limit=_MAX_BYTES // 10**9,
        )
    distinct_members = {}
    for member, name in zip(members, decode_member_names(members, options), strict=True):
        name = name.replace("\\", "/")  # As PowerShell's Compress-Archive writes them.
        parts = [part for part in name.split("/") if part not in ("", ".", "..")]
        is_hidden = any(part.startswith((".", "__MACOSX")) for part in parts)
        if parts and not (name.endswith("/") or is_hidden):
            member.filename = "/".join(map(_replace_reserved_characters, parts))
            # Equal sidecars are all extracted, and are paired with the clips in order.
            content = (member.CRC, member.file_size) if is_audio_name(name) else member.header_offset
            distinct_members[member.filename, content] = member
    return _Archive(path, path.stem.lstrip("."), list(distinct_members.values()))


def _replace_reserved_characters(name: str) -> str:
    """`ZipFile.extract` does the same on Windows, but only after the check for an existing file."""
    return re.sub(r'[:<>|"?*]', "_", name).rstrip(". ") if _IS_WINDOWS else name


def _select_tree(archive: _Archive, trees: list[_Tree], output_directory: Path) -> Path:
    path_keys, has_audio = _get_path_keys(archive.member_names), any(map(is_audio_name, archive.member_names))
    if tree := next((tree for tree in trees if tree.can_merge(path_keys)), None):
        tree.path_keys |= path_keys
        return tree.directory
    if tree := next((tree for tree in trees if tree.path_keys and not tree.has_audio), None):
        name = escape_controls(min(tree.path_keys & path_keys))
        raise TakeroomError(
            "import.conflicting_archives",
            '{archive} and another upload both contain "{name}", so their texts cannot be assigned. '
            "Import each archive separately, with its list.",
            archive=archive.path.name,
            name=name,
        )
    trees.append(_Tree(_create_unique_directory(output_directory, archive.name), path_keys, not has_audio, has_audio))
    return trees[-1].directory


def _extract_archive(archive: _Archive, directory: Path, output_directory: Path) -> None:
    """Extract a clip whose name already exists on the file system to an additional directory, with its sidecars."""
    members_by_stem = defaultdict(list)
    for member in archive.members:
        stem = member.filename.rpartition(".")[0]
        members_by_stem[stem.rpartition(".")[0] if is_audio_name(stem) else stem].append(member)  # As in a.wav.txt.
    directories = [directory]
    with _open_archive(archive.path) as zip_file:
        for members in members_by_stem.values():
            if all(_is_auxiliary_file(member.filename) for member in members):
                continue
            index = 0
            while members:
                if index == len(directories):
                    _check_no_manifest(archive, members[0].filename)
                    directories.append(_create_unique_directory(output_directory, archive.name))
                if not any((directories[index] / member.filename).exists() for member in members):
                    first_members = {member.filename: member for member in reversed(members)}
                    for member in first_members.values():
                        zip_file.extract(member, directories[index])  # It cannot escape or create links.
                    members = [member for member in members if first_members[member.filename] is not member]
                index += 1


def _check_no_manifest(archive: _Archive, repeated_name: str) -> None:
    if any(may_be_manifest(name.rpartition("/")[2]) for name in archive.member_names):
        raise TakeroomError(
            "import.duplicate_archive_member",
            '{archive} contains "{name}" more than once, so its list is ambiguous. Rename one of the files.',
            archive=archive.path.name,
            name=escape_controls(repeated_name),
        )


def _select_source(output_directory: Path) -> Path:
    files = [path for path in output_directory.rglob("*") if path.is_file()]
    if any(is_audio_name(path.name) for path in files):
        directories = list(output_directory.iterdir())
        return directories[0] if len(directories) == 1 else output_directory
    if not files:
        raise TakeroomError("import.empty_upload", "The upload contains no files.")
    scripts = [path for path in files if not _is_auxiliary_file(path.name)] or files
    if len(scripts) > 1:
        raise TakeroomError("import.several_scripts", "Upload one script at a time.")
    return scripts[0]


def _create_unique_directory(output_directory: Path, name: str) -> Path:
    directory, count = output_directory / f"{name or _DEFAULT_DIRECTORY_NAME}{ARCHIVE_SUFFIX}", 1
    while directory.exists():
        count += 1
        directory = output_directory / f"{name} ({count}){ARCHIVE_SUFFIX}"
    directory.mkdir()
    return directory


def _get_path_keys(names: Sequence[str]) -> set[str]:
    """Two clips whose names differ only in case or suffix would share a text file, so they count as one name."""
    paths = (normalise_file_name(name) for name in names if not _is_auxiliary_file(name))
    return {path.rpartition(".")[0] + ".*" if is_audio_name(path) else path for path in paths}


def _get_top_names(path_keys: set[str]) -> set[str]:
    return {path_key.partition("/")[0] for path_key in path_keys}


def _is_auxiliary_file(path: str) -> bool:
    return bool(_AUXILIARY_FILE_NAME.fullmatch(path.rpartition("/")[2]))
