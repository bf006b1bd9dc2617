"""Deletes the audio of rejected takes. Their rows, seeds and decisions are retained."""

import errno
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from curation.errors import TakeroomError
from curation.formats.atomic_io import delete_file, touch_file
from curation.formats.parallel import map_in_threads
from curation.messages.message import Message
from curation.project.audio_store import matches_digest
from curation.project.playback_copies import sync_playback_copies
from curation.project.project import Project
from curation.scoring import verdicts
from db import clips
from db.ledger import LedgerReadOnlyError, LedgerUnwritableError, Session


@dataclass(frozen=True)
class ReclaimResult:
    take_count: int
    megabytes: float
    warnings: list[Message]


def reclaim_space(project: Project, dry_run: bool) -> ReclaimResult:
    """Delete the audio of rejected takes, and orphan files, unless `dry_run`.

    The ledger commits before files are deleted, so a crash leaves orphan files, never a take with a missing file.
    """
    project.require_complete_ledger()
    if integrity_errors := project.ledger.list_integrity_errors():
        raise TakeroomError("maintenance.reclaim_aborted", "{cause} Nothing was deleted.", cause=integrity_errors[0])
    verdicts.update_outdated_verdicts(project)
    with project.ledger.read() as session:
        takes = clips.list_reclaimable_takes(session)
        take_paths = [project.get_clip_path(take.clip) for take in takes if take.clip]
        candidate_paths = sorted({*take_paths, *_find_orphan_files(project, session)})
    digest_matches = dict(zip(candidate_paths, map_in_threads(matches_digest, candidate_paths), strict=True))
    altered_paths = {path for path in candidate_paths if not digest_matches[path] and path.exists()}
    warnings = [
        Message("maintenance.altered_file_kept", "{path} was altered after Takeroom wrote it, and is kept.", path=path)
        for path in sorted(altered_paths)
    ]
    take_paths = [path for path in take_paths if path not in altered_paths]
    sizes = {path: _get_file_size(path) for path in candidate_paths if path not in altered_paths}
    sizes |= {path: _get_file_size(path) for path in project.audio_store.find_abandoned_partial_files()}
    if dry_run:
        return ReclaimResult(len(take_paths), sum(sizes.values()) / 1e6, warnings)

    try:
        with project.ledger.write() as session:
            take_count = clips.mark_reclaimed(session, {path.stem for path in take_paths})
        with project.ledger.write() as session:
            deleted_paths = _delete_unreferenced_files(project, session, sizes)
    except LedgerReadOnlyError:
        raise
    except LedgerUnwritableError:
        take_count, deleted_paths = len(take_paths), _delete_on_full_disk(project, set(take_paths), sizes)
    sync_playback_copies(project.ledger, project.audio_store)
    verdicts.update_outdated_verdicts(project)
    return ReclaimResult(take_count, sum(sizes[path] for path in deleted_paths) / 1e6, warnings)


def _find_orphan_files(project: Project, session: Session) -> list[Path]:
    """List the files that an interrupted import, worker or reclaim left without a row."""
    used_digests, reclaimed_digests = clips.get_used_digests(session), clips.get_reclaimed_digests(session)
    paths = project.audio_store.find_unheld_files()
    paths += [path for path in project.audio_store.list_files() if path.stem in reclaimed_digests]
    return [path for path in paths if path.stem not in used_digests]


def _delete_unreferenced_files(project: Project, session: Session, paths: Iterable[Path]) -> list[Path]:
    stored_digests, held_names = set(clips.list_digests(session)), project.audio_store.get_held_names()
    unreferenced_paths = [path for path in paths if path.stem not in stored_digests and path.name not in held_names]
    project.audio_store.delete_files(unreferenced_paths)
    return unreferenced_paths


def _delete_on_full_disk(project: Project, take_paths: Collection[Path], paths: Collection[Path]) -> list[Path]:
    """A commit needs disk space, so record the reclaim in empty marker files, which the next write applies."""
    project.ledger.refresh_snapshot()
    with project.ledger.read() as session:
        deleted_paths = _delete_unreferenced_files(project, session, paths)
        reclaimable_digests = {take.digest for take in clips.list_reclaimable_takes(session)}
    take_paths, unmarked_paths = [path for path in take_paths if path.stem in reclaimable_digests], []
    for path in take_paths:
        unmarked_paths.append(path)
        try:
            while unmarked_paths:
                touch_file(project.reclaim_marker_directory / unmarked_paths[-1].stem)
                unmarked_paths.pop()
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            delete_file(path)  # There is no space even for an empty marker, so free some first.
    project.audio_store.delete_files(take_paths)
    for path in unmarked_paths:
        with suppress(OSError):  # The next reclaim finds a rejected take without audio, and records it.
            touch_file(project.reclaim_marker_directory / path.stem)
    project.apply_reclaim_markers()
    return [*{*deleted_paths, *take_paths}]


def _get_file_size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
