"""Verifies the stored audio against the ledger, and regenerates a lost take from its seed."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from curation.errors import TakeroomError
from curation.formats.atomic_io import delete_file, save_backup_copy
from curation.formats.parallel import map_in_threads
from curation.messages.message import Message, join_sentences, to_message
from curation.project.audio_store import find_unknown_audio, matches_digest
from curation.project.ledger_marks import create_mark
from curation.project.model_cache import ModelCache
from curation.project.project import LEDGER_FILE_NAME, Project
from curation.rules.formatting import truncate_list
from curation.scoring import verdicts
from curation.worker import generation
from db import clips, sqlite, takes
from db.tables import Clip
from models import audio
from models.errors import EngineFailedError, ModelUnavailableError, RequestRejectedError
from models.measure import contour

_MAX_MEAN_LEVEL_DIFFERENCE_DB, _MAX_MEDIAN_PITCH_DIFFERENCE_HZ = 0.3, 1.0  # Over the frames with speech.


@dataclass(frozen=True)
class AudioFault:
    clip: Clip
    message: Message
    take_ids: list[int]


class RepairResult(NamedTuple):
    is_repaired: bool
    message: Message


def find_audio_faults(
    project: Project, track_progress: Callable[[Sequence[Clip]], Iterable[Clip]] = iter
) -> list[AudioFault]:
    """Sorted by take id, so that an anchor is regenerated before the takes that use it as their reference."""
    project.require_complete_ledger()
    faults = []
    with project.ledger.read() as session:
        all_clips = clips.list_clips(session)
        results = map_in_threads(lambda clip: _compute_file_digest(project.get_clip_path(clip)), all_clips)
        for clip, result in zip(track_progress(all_clips), results, strict=True):
            if result != clip.digest:
                take_ids = [take.id for take in clips.list_takes_with_digest(session, clip.digest)]
                error = result if isinstance(result, OSError) else None
                faults.append(AudioFault(clip, _describe_fault(project.get_clip_path(clip), error, take_ids), take_ids))
    return sorted(faults, key=lambda fault: fault.take_ids)


def repair_audio_faults(
    project: Project, faults: Sequence[AudioFault], models: ModelCache | None = None
) -> Iterator[RepairResult]:
    """Yield one result for each of `faults`."""
    with closing(models or ModelCache(project)) as model_cache:
        for fault in faults:
            is_repaired, outcome = _repair_fault(project, model_cache, fault)
            yield RepairResult(is_repaired, join_sentences([fault.message, outcome]))


def accept_ledger(project_directory: Path) -> Message:
    """Continue with the existing ledger, or a new one, after the latest was lost. Return a summary."""
    ledger_file, wal_file = project_directory / LEDGER_FILE_NAME, project_directory / f"{LEDGER_FILE_NAME}-wal"
    if sqlite.has_data(wal_file) and not sqlite.has_data(ledger_file):  # SQLite deletes an empty database's WAL.
        save_backup_copy(wal_file, project_directory / "backups")
    with Project(project_directory, allow_empty_ledger=True) as project:
        store, marks = project.audio_store, project.ledger_marks.read_marks()
        with project.ledger.read() as session:
            if lost_marks := [mark for mark in marks if not mark.is_in_ledger(session)]:
                project.ledger_marks.replace_marks(lost_marks, [create_mark(session)])
        store.move_to_backups(unknown_paths := find_unknown_audio(store, project.ledger))
    if unknown_paths:
        return Message(
            "maintenance.ledger_accepted_with_unknown_audio",
            "The ledger is accepted. Unknown audio files ({count}) were moved to {directory}.",
            count=len(unknown_paths),
            directory=store.unknown_directory,
        )
    if lost_marks:
        return Message("maintenance.ledger_accepted", "The ledger is accepted.")
    return Message("maintenance.ledger_complete", "The ledger lacks nothing.")


def _compute_file_digest(path: Path) -> str | OSError:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        return error


def _describe_fault(path: Path, read_error: OSError | None, take_ids: Sequence[int]) -> Message:
    users = [Message("maintenance.used_by_take", "take {take_id}", take_id=take_id) for take_id in take_ids]
    users = users or [Message("maintenance.used_by_reference", "a reference or a pair")]
    if read_error is None:
        return Message("maintenance.audio_altered", "{path} was altered ({users}).", path=path, users=users)
    if isinstance(read_error, FileNotFoundError):
        return Message("maintenance.audio_missing", "{path} is missing ({users}).", path=path, users=users)
    return Message(
        "maintenance.audio_unreadable",
        "{path} cannot be read: {reason} ({users}).",
        path=path,
        reason=read_error.strerror,
        users=users,
    )


def _repair_fault(project: Project, models: ModelCache, fault: AudioFault) -> RepairResult:
    # `accept_ledger` moves unknown audio here, and the ledger that refers to it may have been restored since.
    directory = project.audio_store.unknown_directory
    if matches_digest(path := directory / project.get_clip_path(fault.clip).name):
        project.audio_store.restore_clip(fault.clip, path.read_bytes())
        message = Message("maintenance.audio_restored", "It was restored from {directory}.", directory=directory)
        return RepairResult(True, message)
    try:
        _regenerate_clip(project, models, fault)
    except (TakeroomError, ModelUnavailableError, EngineFailedError, RequestRejectedError) as error:
        return RepairResult(False, to_message(error))
    return RepairResult(True, Message("maintenance.audio_regenerated", "It was made again from its seed."))


def _regenerate_clip(project: Project, models: ModelCache, fault: AudioFault) -> None:
    old_clip, settings = fault.clip, project.settings
    with project.ledger.read() as session:
        candidates = takes.list_takes_by_ids(session, fault.take_ids)
        if (take := next((take for take in candidates if take.engine and take.seed), None)) is None:
            raise TakeroomError(
                "maintenance.no_seed", "No seed made it: import the same file again, or copy it from a backup."
            )
        take_id, seed, engine = take.id, take.seed, models.get_engine(str(take.engine), settings)
        request = generation.rebuild_original_request(project, session, take)
        measurements = takes.get_measurements(session, [old_clip.digest], settings.measured_with).values()
    data = engine.synthesise_speech(request).audio.to_wav()
    new_clip = project.store_audio(data, dry_run=True)
    has_same_digest = new_clip.digest == old_clip.digest
    has_same_samples = has_same_digest or new_clip.sample_digest == old_clip.sample_digest
    if not has_same_samples and not any(_matches_contour(data, measurement.contour) for measurement in measurements):
        raise TakeroomError(
            "maintenance.different_audio",
            "Cannot regenerate take {take_id}: seed {seed} produced different audio. The file was not replaced; "
            "restore it from a backup.",
            take_id=take_id,
            seed=seed,
        )
    with project.ledger.write() as session:
        if not has_same_samples and (approved_ids := clips.list_approved_take_ids(session, old_clip.digest)):
            raise TakeroomError(
                "maintenance.similar_audio_not_approved",
                "Seed {seed} produced similar audio, but not the audio that was approved (take {take_ids}). Restore it "
                "from a backup; or reject the take, run `takeroom check` again, and listen to the new audio.",
                seed=seed,
                take_ids=truncate_list(approved_ids),
            )
        project.add_clips(session, [project.store_audio(data)])
        if not has_same_digest:
            changed_takes = clips.replace_clip(session, old_clip.digest, new_clip.digest)
            verdicts.update_verdicts(session, settings, {take.line_id for take in changed_takes})
    if not has_same_digest and (old_path := project.get_clip_path(old_clip)).exists():
        save_backup_copy(old_path, project.audio_store.altered_directory)  # The alteration may have been intentional.
        delete_file(old_path)


def _matches_contour(wav_data: bytes, stored_contour: bytes) -> bool:
    """Compare level and pitch, since rounding differs between processors and so one seed can give different bytes."""
    expected = contour.Contour.from_bytes(stored_contour)
    actual = contour.compute_contour(audio.decode_audio(wav_data)[0].model_samples)
    if len(expected.level_db) != len(actual.level_db):
        return False
    level_differences = np.abs(expected.level_db - actual.level_db)[expected.speech_mask]
    pitch_differences = np.abs(expected.pitch_hz - actual.pitch_hz)[expected.speech_mask]
    return bool(
        level_differences.mean() < _MAX_MEAN_LEVEL_DIFFERENCE_DB
        and np.median(pitch_differences) < _MAX_MEDIAN_PITCH_DIFFERENCE_HZ
    )
