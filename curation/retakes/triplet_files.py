"""Imports recorded pairs from a table, and exports triplets."""

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from curation.errors import TakeroomError
from curation.formats.readers.pair_list import PairRow, read_pairs
from curation.project.export_destination import write_triplet_files
from curation.project.project import Project
from curation.retakes.pair_records import encode_comparison
from curation.retakes.triplets import Triplet, TripletKind, list_triplets
from db import jobs, pairs
from db.pair_records import DirectionRecord
from db.tables import Clip, Pair
from models.audio import read_audio_bytes
from models.errors import BadAudioError


def import_pairs(project: Project, path: Path, encoding: str = "") -> int:
    """Return the number of new triplets. A worker measures their pairs."""
    language, new_count = project.settings.language, 0
    try:
        clips = _store_clips(project, rows := read_pairs(path, language, encoding))
    except TakeroomError as error:
        raise TakeroomError("retake.import_failed", "{cause} Nothing was imported.", cause=error) from error
    with project.ledger.write() as session:
        project.add_clips(session, clips.values())
        recorded_pairs = {
            (pair.before_digest, pair.after_digest): pair for pair in pairs.list_pairs(session) if pair.number is None
        }
        for row in rows:
            before, after = clips[row.before].digest, clips[row.after].digest
            pair = recorded_pairs.setdefault((before, after), Pair(before_digest=before, after_digest=after))
            session.add(pair)
            direction: DirectionRecord = {"text": row.direction, "language": language, "origin": "imported"}
            if direction not in (pair.directions or []):
                pair.directions = [*(pair.directions or []), direction]
                new_count += 1
        jobs.enqueue_new_pairs(session)
    return new_count


def export_triplets(
    project: Project,
    output_directory: Path,
    kinds: Sequence[TripletKind],
    track_progress: Callable[[Sequence[str]], Iterable[str]],
) -> int:
    """Write a Hugging Face audiofolder with two audio columns, and return the number of triplets."""
    if not (triplets := list_triplets(project, kinds)):
        raise TakeroomError(
            "retake.nothing_to_export", "There are no {kinds} triplets, so nothing was exported.", kinds="/".join(kinds)
        )
    paths = dict.fromkeys(path for triplet in triplets for path in (triplet.before, triplet.after))
    files: dict[str, bytes | Callable[[], bytes]] = {_get_export_name(path): path.read_bytes for path in paths}
    files["metadata.jsonl"] = "".join(map(_format_metadata_row, triplets)).encode()
    selected_kind = kinds[0] if len(kinds) == 1 else None
    exported_kinds = {triplet.kind for triplet in triplets}
    write_triplet_files(project, output_directory, files, exported_kinds, selected_kind, track_progress)
    return len(triplets)


def _store_clips(project: Project, rows: Sequence[PairRow]) -> dict[Path, Clip]:
    clips: dict[Path, Clip] = {}
    for row in rows:
        for path in (row.before, row.after):
            try:
                clips[path] = clips.get(path) or project.store_audio(read_audio_bytes(path))
            except BadAudioError as error:
                raise TakeroomError(
                    "retake.bad_audio", '{location}: "{path}": {cause}', location=row.location, path=path, cause=error
                ) from error
    return clips


def _get_export_name(path: Path) -> str:
    return f"audio/{path.name}"


def _format_metadata_row(triplet: Triplet) -> str:
    row: dict[str, object] = {
        "before_file_name": _get_export_name(triplet.before),
        "after_file_name": _get_export_name(triplet.after),
        "direction": triplet.direction,
        "language": triplet.language,
        "kind": triplet.kind,
        "origin": triplet.origin,
        "text": triplet.text,
        "voice": triplet.voice,
    }
    if triplet.comparison:
        row.update(encode_comparison(triplet.comparison))
    return json.dumps(row, ensure_ascii=False) + "\n"
