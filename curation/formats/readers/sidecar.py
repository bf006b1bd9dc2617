"""Sidecar files: the .txt or .lab file that has a clip's name and contains its text."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from curation.errors import TakeroomError
from curation.formats.readers.audio_files import is_audio_name, normalise_file_name
from curation.formats.readers.locations import build_located_error, describe_location
from curation.formats.readers.options import ReadOptions
from curation.formats.readers.text_lines import read_lines
from curation.messages.message import Message
from curation.rules.sanitizing import FIELD_SUBJECTS, check_characters

# A start time, an end time and a label. A label of several words requires times that no text would start with.
_ALIGNMENT_ROW = re.compile(r"[\d.]+\s+[\d.]+(\s+\S+)?|([\d.]+\t[\d.]+|\d+\.\d+ \d+\.\d+|0 \d{4,})\s.*")
# From the strictest comparison to the most lenient.
_NORMALISERS: Sequence[Callable[[str], str]] = (str, partial(unicodedata.normalize, "NFC"), normalise_file_name)


def find_sidecars(paths: Sequence[Path]) -> dict[Path, list[Path]]:
    """Return the sidecars of each clip in `paths`, by priority.

    A sidecar belongs to the clips that match it most strictly: a.txt belongs to A.wav only if there is no a.wav.
    """
    indexes: list[dict[str, list[Path]]] = [defaultdict(list) for _ in _NORMALISERS]
    for clip in (path for path in paths if is_audio_name(path.name)):
        for normalise, index in zip(_NORMALISERS, indexes, strict=True):
            index[normalise(clip.stem)].append(clip)
            index[normalise(clip.name)].append(clip)
    candidates_by_clip = defaultdict(list)
    for sidecar in (path for path in paths if path.suffix.lower() in (".txt", ".lab") and path.is_file()):
        matches = (index.get(normalise(sidecar.stem)) for normalise, index in zip(_NORMALISERS, indexes, strict=True))
        distance, clips = next(((rank, clips) for rank, clips in enumerate(matches) if clips), (0, []))
        for clip in clips:
            sort_key = distance, is_audio_name(sidecar.stem), sidecar.suffix.lower() != ".txt"
            candidates_by_clip[clip].append((sort_key, sidecar))
    return {clip: [sidecar for _, sidecar in sorted(candidates)] for clip, candidates in candidates_by_clip.items()}


def read_sidecar_text(path: Path, source: str, options: ReadOptions, warnings: list[Message]) -> str:
    """Return the file's rows as one text. For an alignment file, append to `warnings` and return ""."""
    lines, rows = read_lines(path, options, source), []
    for row_number, line in enumerate(list(lines), 1):  # The list closes the file before any error.
        try:
            check_characters(line, FIELD_SUBJECTS["text"])
        except TakeroomError as error:
            raise build_located_error(describe_location(source, row_number), error) from error
        if row := line.strip():
            rows.append(row)
    if re.match(r'\[?\s*\{\s*"', "".join(rows[:3])):
        raise TakeroomError(
            "reader.sidecar_is_json", "{source}: its content is JSON, not text. Save only the text.", source=source
        )
    if rows and all(map(_ALIGNMENT_ROW.fullmatch, rows)):
        warnings.append(
            Message(
                "reader.sidecar_is_alignment", "{source} contains timings, not text, and was not read.", source=source
            )
        )
        return ""
    # One warning for each encoding, since a corpus has thousands of sidecars.
    encoding = lines.decoding.encoding
    if lines.decoding.excerpt and not any(warning.parameters.get("encoding") == encoding for warning in warnings):
        warnings += lines.get_warnings(source)
    return ("" if options.language in ("ja", "zh", "yue") else " ").join(rows)
