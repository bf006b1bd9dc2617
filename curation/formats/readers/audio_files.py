"""Resolves the audio paths in a manifest, which may have been written on another machine."""

import os
import re
import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from curation.errors import TakeroomError
from models.audio_formats import AUDIO_SUFFIXES

# Directory names that carry no label, by priority: Style-Bert-VITS2 derives wavs/ from raw/.
CONTAINER_NAMES = ("raw", "wavs", "wav", "audio", "audios", "clips", "flac", "mp3", "data", "音声")
_MAX_SEARCH_DEPTH = 4


def is_audio_name(name: str) -> bool:
    return name.lower().endswith(AUDIO_SUFFIXES) and not name.startswith(".")


def should_search(directory: Path) -> bool:
    """False for a hidden directory or a project."""
    return not directory.name.startswith((".", "__MACOSX")) and not (directory / "takeroom.toml").exists()


class AudioFinder:
    def __init__(self, directory: Path, allowed_root: Path | None = None) -> None:
        """`directory` contains the manifest. No file outside `allowed_root` is returned."""
        self.directory = directory
        self._allowed_root = allowed_root and allowed_root.resolve()

    def find_file(self, raw_path: str) -> Path | None:
        path = raw_path.replace("\\", "/")
        # GPT-SoVITS writes paths relative to its root, which is two levels above the manifest.
        ancestors = list(self.directory.resolve().parents)[:2] if "/" in path else []
        if exact_match := self._find_first_file([self.directory / raw_path, self.directory / path]):
            return exact_match
        return self._search_by_stem(path) or self._find_first_file([ancestor / path for ancestor in ancestors])

    def list_unlisted_files(self, listed_files: list[Path]) -> list[Path]:
        """Return the relative paths of the audio files whose stem is not that of any of `listed_files`."""
        listed_stems = {_get_stem(normalise_file_name(file.name)) for file in listed_files}
        return [file for stem, files in self._files_by_stem.items() if stem not in listed_stems for file in files]

    def _find_first_file(self, paths: list[Path]) -> Path | None:
        root = self._allowed_root
        files = (path for path in paths if os.path.isfile(path))  # noqa: PTH113 (Path.is_file raises for a long name)
        return next((file for file in files if not root or file.resolve().is_relative_to(root)), None)

    def _search_by_stem(self, path: str) -> Path | None:
        """A file's directories must match the end of those in `path`, so that sad/1.wav never resolves to joy/1.wav."""
        *listed_parts, name = normalise_file_name(path).split("/")
        expected_labels = [part for part in listed_parts if part not in (*CONTAINER_NAMES, ".")]
        candidates = []
        for file in self._files_by_stem.get(_get_stem(name), []):
            parts = [normalise_file_name(part) for part in file.parts[:-1]]
            labels = [part for part in parts if part not in CONTAINER_NAMES]
            container_index = CONTAINER_NAMES.index(parts[0]) if parts and parts[0] in CONTAINER_NAMES else -1
            is_suffix = expected_labels[len(expected_labels) - len(labels) :] == labels
            if is_suffix or (not expected_labels and container_index >= 0):
                specificity = len(labels) if expected_labels else -len(labels)
                score = specificity, -container_index, normalise_file_name(file.name) == name, file.suffix == ".wav"
                candidates.append((score, file))
        candidates.sort(reverse=True)
        if len(candidates) > 1 and candidates[0][0] == candidates[1][0]:
            raise TakeroomError(
                "reader.ambiguous_audio",
                '"{path}" could be {first_file} or {second_file}. Add its directory to the path.',
                path=path,
                first_file=candidates[1][1],
                second_file=candidates[0][1],
            )
        return self._find_first_file([self.directory / file for _, file in candidates[:1]])

    @cached_property
    def _files_by_stem(self) -> dict[str, list[Path]]:
        files_by_stem = defaultdict(list)
        for parent, directory_names, file_names in os.walk(self.directory, followlinks=True):
            relative_parent = Path(parent).relative_to(self.directory)
            can_descend = len(relative_parent.parts) < _MAX_SEARCH_DEPTH
            directory_names[:] = [name for name in directory_names if can_descend and should_search(Path(parent, name))]
            for name in filter(is_audio_name, file_names):
                files_by_stem[_get_stem(normalise_file_name(name))].append(relative_parent / name)
        return files_by_stem


def normalise_file_name(name: str) -> str:
    """Return the form in which file names are compared: Windows ignores case, and macOS decomposes が."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", name).casefold())


def _get_stem(name: str) -> str:
    return re.sub(r"\.\w+$", "", name) if is_audio_name(name) else name
