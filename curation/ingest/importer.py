"""The entry point of an import. Source files are never modified."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import cast

from curation.errors import TakeroomError
from curation.formats.parallel import map_in_threads
from curation.formats.readers.entry import Entry, ParseResult
from curation.formats.readers.options import ReadOptions
from curation.formats.readers.source import read_source
from curation.ingest import fingerprints, line_matching, merge
from curation.ingest.exported_clips import drop_exported_clips
from curation.ingest.mappings import EmotionMappings
from curation.ingest.plan import Row
from curation.ingest.result import Fingerprint, ImportResult, RowResult, RowStatus
from curation.ingest.row_validation import ImportOptions, validate_entries
from curation.messages.formatting import Translatable
from curation.messages.message import Message, to_message
from curation.project.decision_log import DecisionContext, get_local_reviewer
from curation.project.project import Project
from db import lines, speakers
from db.tables import Clip
from models import audio
from models.errors import BadAudioError

ProgressTracker = Callable[[Sequence[Path]], Iterable[Path]]


def import_source(
    project: Project,
    path: Path,
    options: ImportOptions | None = None,
    dry_run: bool = False,
    allowed_root: Path | None = None,
    track_progress: ProgressTracker = iter,
    expected_fingerprint: Fingerprint | None = None,
    reviewer: str | None = None,
) -> ImportResult:
    """Import `path` atomically, audio files included.

    No audio outside `allowed_root` is read. `track_progress` wraps the audio files as they are read. An import that
    does not match `expected_fingerprint`, from a preview, raises OutdatedPreviewError. Changes to stored texts are one
    undoable step of `reviewer`, by default the local user.
    """
    options, settings = options or ImportOptions(), project.settings
    stored_clips: list[Clip] = []

    def store_file(file: Path) -> Clip:
        # Appended in the worker thread, so that a clip that is in flight during a failure is discarded too.
        stored_clips.append(clip := project.store_audio(audio.read_audio_bytes(file), dry_run))
        return clip

    try:
        read_options = ReadOptions(settings.language, options.encoding, options.columns)
        source = read_source(path, read_options, options.directory_levels, allowed_root, options.speaker)
        entries_digest = fingerprints.digest_entries(source.entries) if dry_run or expected_fingerprint else None
        result, script_name = _create_result(source), _get_script_name(source.entries)
        with project.ledger.read() as session:
            speaker_names = [speaker.name for speaker in speakers.list_speakers(session)]
            emotion_names = lines.list_emotions(session)
            is_script = not all(entry.audio for entry in source.entries)
            mappings = EmotionMappings(session, options.emotion_mapping, script_name if is_script else None)
        rows = list(
            validate_entries(source.entries, options, settings.language, speaker_names, emotion_names, mappings, result)
        )
        rows = _read_audio(rows, store_file, result, track_progress)
        with project.ledger.read() as session:
            rows = drop_exported_clips(session, rows, result)
        if not rows:
            raise _build_all_skipped_error(result.skipped)
        with project.ledger.read() if dry_run else project.ledger.write() as session:
            plans = line_matching.plan_lines(session, rows, script_name, options.id_conflict, result)
            merge.report_plan(plans, rows, result)
            if entries_digest:
                result.fingerprint = fingerprints.compute_fingerprint(entries_digest, rows, result)
            if expected_fingerprint:
                fingerprints.check_preview(expected_fingerprint, result)
            if not dry_run:
                merge.write_plan(session, project, plans, rows, DecisionContext(reviewer or get_local_reviewer()))
                mappings.save_applied_mappings(session)
        return result
    except TakeroomError as error:
        # Modified in place, since a subclass carries data for the caller.
        message = Message("import.nothing_imported", "{cause} Nothing was imported.", cause=to_message(error))
        error.code, error.template, error.parameters = message.code, message.template, message.parameters
        raise
    finally:
        project.discard_clips(stored_clips)  # Only those that no take references.


def _create_result(source: ParseResult) -> ImportResult:
    return ImportResult(
        [RowResult(entry, RowStatus.SKIPPED, reason) for entry, reason in source.skipped],
        warnings=[*source.warnings],
        used_columns=source.used_columns,
        ignored_columns=source.ignored_columns,
    )


def _get_script_name(entries: Sequence[Entry]) -> str:
    """Return the name that line keys and emotion mappings store. It is a stored format, not a message."""
    if not entries:
        return ""
    file_name, sheet = entries[0].source.rpartition("/")[2], entries[0].sheet
    return f'{file_name}, sheet "{sheet}"' if sheet else file_name


def _build_all_skipped_error(reasons: Sequence[Translatable]) -> TakeroomError:
    if len(reasons) == 1:
        return TakeroomError.from_message(reasons[0])
    return TakeroomError(
        "import.all_rows_skipped",
        ("{reason} ({count} more row cannot be used.)", "{reason} ({count} more rows cannot be used.)"),
        reason=reasons[0],
        count=len(reasons) - 1,
    )


def _read_audio(
    rows: list[Row], store_file: Callable[[Path], Clip], result: ImportResult, track_progress: ProgressTracker
) -> list[Row]:
    """Set each row's `clip`, and return the rows that have readable audio or need none."""

    def read_clip(file: Path) -> Clip | Message:
        try:
            return store_file(file)
        except BadAudioError as error:
            return to_message(error)

    files = list(dict.fromkeys(row.entry.file for row in rows if row.entry.file))
    # Closing the generator joins its threads, so that none stores a clip after the cleanup.
    with closing(cast("Generator[Clip | Message]", map_in_threads(read_clip, files))) as outcomes:
        outcomes_by_file = dict(zip(track_progress(files), outcomes, strict=True))
    for row in rows:
        if (entry := row.entry).file is None:
            continue
        if not isinstance(outcome := outcomes_by_file[entry.file], Message):
            row.clip = outcome
        elif entry.row:
            result.skip_row(entry, Message("import.bad_audio", '"{path}": {cause}', path=entry.audio, cause=outcome))
        else:  # The entry's location is the audio file.
            result.skip_row(entry, outcome)
    return [row for row in rows if row.clip or not row.entry.file]
