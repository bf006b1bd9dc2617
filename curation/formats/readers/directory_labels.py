"""Infers speakers and emotions from the directories that contain clips.

All directories are classified together, level by level, so that a speaker named Joy is not read as the emotion.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from enum import StrEnum
from itertools import takewhile
from typing import NamedTuple

from curation.errors import TakeroomError
from curation.formats.readers.audio_files import CONTAINER_NAMES
from curation.rules import emotions
from curation.rules.sanitizing import escape_controls

# An upload is extracted into a directory with this suffix. An archive's top directory may be a speaker, unlike the
# directory that is passed to the command.
ARCHIVE_SUFFIX = ".zip"
_SPLIT_NAMES = ("train", "validation", "valid", "val", "dev", "test")
_GENERIC_NAME = re.compile(r"(corpus|corpora|dataset|export|recording|take|sample|voice|output|upload)s?", re.I)
_BATCH_NAME = re.compile(r"(take|session|batch|part|day|run|seed|line)[\W_]*\d+", re.I)
_AMBIGUOUS_NAME = "joy"  # The only standard emotion that is also a common personal name.

Names = tuple[str, ...]


class DirectoryLevel(StrEnum):
    """The meaning of the directory names at one depth."""

    SPEAKER = "speaker"
    EMOTION = "emotion"
    IGNORED = "-"


class Directory(NamedTuple):
    parts: Names  # Relative to the root of the import.
    has_manifest: bool  # If so, a single level with a non-standard name is a speaker, not an emotion.


class DirectoryLabels(NamedTuple):
    speaker: str = ""
    emotion: str = ""
    is_speaker_guessed: bool = False  # For example from an archive's top directory. An explicit speaker overrides it.


def parse_levels(names: Sequence[str]) -> list[DirectoryLevel]:
    try:
        return [DirectoryLevel(name) for name in names]
    except ValueError as error:
        raise TakeroomError(
            "reader.invalid_directory_level",
            'Invalid directory levels "{value}". Each level is one of {levels}, as in "speaker/emotion".',
            value=escape_controls("/".join(names)),
            levels=list(DirectoryLevel),
        ) from error


def infer_labels(
    directories: Collection[Directory], root_name: str, levels: Sequence[DirectoryLevel], explicit_speaker: str
) -> dict[Directory, DirectoryLabels]:
    """Empty `levels` are inferred. `explicit_speaker` overrides an inferred speaker, unless there are several."""
    trees: dict[Names, dict[Directory, Names]] = defaultdict(dict)
    for directory in directories:
        path = (root_name, *directory.parts)
        depth = 2 if len(path) > 1 and path[1].endswith(ARCHIVE_SUFFIX) else 1
        trees[path[:depth]][directory] = path[depth:]
    labels: dict[Directory, DirectoryLabels] = {}
    for root, tree in trees.items():
        labels |= _apply_levels(tree, root[-1], levels) if levels else _infer_tree(tree, root[-1])
    if explicit_speaker:
        has_single_speaker = not levels and len({label.speaker for label in labels.values()} - {""}) == 1
        for directory, inferred in labels.items():
            if has_single_speaker or inferred.is_speaker_guessed:
                labels[directory] = DirectoryLabels(emotion=inferred.emotion)
    return labels


def _apply_levels(
    tree: dict[Directory, Names], root_name: str, levels: Sequence[DirectoryLevel]
) -> dict[Directory, DirectoryLabels]:
    offset = 0
    if root_name.endswith(ARCHIVE_SUFFIX):
        tree = {directory: _drop_containers(names) for directory, names in tree.items()}
        offset = min(_count_common_levels(tree), max(0, max(map(len, tree.values())) - len(levels)))
        first_names = [names[offset] for names in tree.values() if len(names) > offset]
        if offset and levels[0] == DirectoryLevel.SPEAKER and all(map(_is_unambiguous_emotion, first_names)):
            offset -= 1
    labels = {}
    for directory, names in tree.items():
        names_by_level = dict(zip(levels, names[offset:], strict=False))
        top_name = names[offset - 1] if offset and tuple(levels) == (DirectoryLevel.EMOTION,) else ""
        top_name = "" if _GENERIC_NAME.fullmatch(top_name) else top_name
        speaker = names_by_level.get(DirectoryLevel.SPEAKER, top_name)
        labels[directory] = DirectoryLabels(speaker, names_by_level.get(DirectoryLevel.EMOTION, ""), bool(top_name))
    return labels


def _infer_tree(tree: dict[Directory, Names], root_name: str) -> dict[Directory, DirectoryLabels]:
    is_archive = root_name.endswith(ARCHIVE_SUFFIX)
    tree = {directory: _filter_label_names(names, is_archive) for directory, names in tree.items()}
    top_depth = _count_common_levels(tree) if is_archive else 0
    paths_by_depth = defaultdict(set)
    for names in tree.values():
        paths_by_depth[len(names)].add(names)
    emotion_levels = {depth: _find_emotion_level(paths) for depth, paths in paths_by_depth.items()}
    labels = {}
    for directory, names in tree.items():
        level = emotion_levels[len(names)]
        if level is not None and not emotions.is_standard_emotion(names[level]):
            level = next((index for index, name in enumerate(names) if _is_unambiguous_emotion(name)), level)
        if level is not None:
            labels[directory] = _label_by_emotion_level(names, level, top_depth)
        elif emotions.is_standard_emotion(root_name) and not (names and root_name == _AMBIGUOUS_NAME.title()):
            labels[directory] = _label_by_emotion_level(_filter_label_names((root_name, *names), False), 0, 0)
        else:
            labels[directory] = _label_by_position(names, top_depth, directory.has_manifest)
    return labels


def _find_emotion_level(paths: Collection[Names]) -> int | None:
    """Return the level with the most standard emotion names; in a tie, the deepest."""
    levels = [set(names) for names in zip(*paths, strict=True)]
    scores = []
    for index, names in enumerate(levels):
        score: float = sum(map(_is_unambiguous_emotion, names))
        if _AMBIGUOUS_NAME in map(emotions.get_comparison_key, names) and (
            index == len(levels) - 1 or names == {_AMBIGUOUS_NAME}
        ):
            score += 0.5
        scores.append((score, index))
    score, index = max(scores, default=(0, 0))
    return index if score else None


def _label_by_emotion_level(names: Names, level: int, top_depth: int) -> DirectoryLabels:
    if level > top_depth:
        return DirectoryLabels(names[level - 1], names[level])
    speakers = names[level + 1 : level + 2] or names[:level] or ("",)
    return DirectoryLabels(speakers[-1], names[level], is_speaker_guessed=True)


def _label_by_position(names: Names, top_depth: int, has_manifest: bool) -> DirectoryLabels:
    offset = max(0, min(top_depth, len(names) - (1 if has_manifest else 2)))
    names = names[offset:]
    if len(names) == 1 and not (has_manifest or top_depth):
        return DirectoryLabels(emotion=names[0])
    speaker, emotion, *_ = (*names, "", "")
    return DirectoryLabels(speaker, emotion, is_speaker_guessed=offset < top_depth)


def _filter_label_names(names: Names, is_archive: bool) -> Names:
    names = _drop_containers(names)
    while is_archive and names and _GENERIC_NAME.fullmatch(names[0]):
        names = names[1:]
    while names and _BATCH_NAME.fullmatch(names[-1]) and any(map(emotions.is_standard_emotion, names)):
        names = names[:-1]
    return names


def _drop_containers(names: Names) -> Names:
    return tuple(name for name in names if name.lower() not in CONTAINER_NAMES + _SPLIT_NAMES)


def _count_common_levels(tree: dict[Directory, Names]) -> int:
    levels = zip(*tree.values(), strict=False)
    return len(list(takewhile(lambda names: len(set(names)) == 1, levels)))


def _is_unambiguous_emotion(name: str) -> bool:
    return emotions.is_standard_emotion(name) and emotions.get_comparison_key(name) != _AMBIGUOUS_NAME
