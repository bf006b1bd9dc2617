"""Exports the approved takes. `plan_export` validates and changes nothing; `write_export` writes the planned files."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from curation.errors import TakeroomError
from curation.export import audio_processing, legacy_export, notes
from curation.export.audio_processing import ExportClip
from curation.export.data_card import DATA_CARD_FILE_NAME, render_data_card
from curation.export.format_registry import ANCHORS_FORMAT_NAME, FORMATS, SplitPrefix, build_corpus_layout
from curation.export.options import ExportOptions, validate_options
from curation.export.provenance import PROVENANCE_FILE_NAME, build_fault_record, build_provenance, encode_provenance
from curation.export.selection import Selection, select_takes
from curation.export.shared_faults import ExportedFault, list_exported_faults
from curation.export.split_assignment import SplitPlan, plan_split, store_split
from curation.formats.atomic_io import delete_file
from curation.formats.parallel import map_in_threads
from curation.formats.writers.manifest import ExportIdentity
from curation.formats.writers.output_directory import OutputDirectory, ProgressTracker
from curation.formats.writers.ownership import FileContent, OwnershipVerifier
from curation.messages.message import Message, join_sentences
from curation.project.export_destination import check_export_destination
from curation.project.lookup import find_speaker
from curation.project.project import Project
from curation.project.settings import Settings
from curation.rules.formatting import truncate_list
from curation.rules.spot_check_summary import SpotCheckSummary
from curation.scoring.spot_check_results import summarise_spot_checks
from db.exports import ApprovedTake
from db.reviewers import list_reviewers


@dataclass(frozen=True)
class ExportPlan:
    output: OutputDirectory
    options: ExportOptions
    settings: Settings
    selection: Selection
    split: SplitPlan | None
    clips: dict[str, ExportClip]  # By path in the export.
    text_files: dict[str, bytes]
    shared_faults: list[ExportedFault]
    notes: list[Message]

    @property
    def output_path(self) -> Path:
        return self.output.path

    def describe_result(self, dry_run: bool) -> Message:
        rate = FORMATS[self.options.format].sample_rate
        parameters = {
            "count": len(self.clips),
            "minutes": sum(clip.seconds for clip in self.clips.values()) / 60,
            "sample_rate": f"{rate:,} Hz" if rate else Message("export.stored_sample_rates", "their own rates"),
            "path": self.output_path,
        }
        if dry_run:
            return Message(
                "export.dry_run_summary",
                "Would export {count} takes ({minutes:.1f} min) at {sample_rate}, in {path}",
                **parameters,
            )
        return Message(
            "export.summary", "Exported {count} takes ({minutes:.1f} min) at {sample_rate}, in {path}", **parameters
        )


def plan_export(project: Project, output_directory: Path, options: ExportOptions) -> ExportPlan:
    with _report_nothing_exported():
        return _build_plan(project, output_directory.resolve(), options)


def write_export(
    project: Project, plan: ExportPlan, track_progress: ProgressTracker = iter, archive_path: Path | None = None
) -> list[Message]:
    """Write `plan`, and a ZIP of it if `archive_path` is given. Return the notes that are not in `plan.notes`."""

    def confirm_plan() -> None:
        _check_selection_unchanged(project, plan)
        write_notes.extend(store_split(project, plan.split) if plan.split else [])

    corpus_format = FORMATS[plan.options.format]
    with _report_nothing_exported():
        gains, write_notes = audio_processing.compute_gains(plan.clips, plan.options.loudness)
        files: dict[str, FileContent] = {
            path: partial(audio_processing.render_wav, clip, corpus_format.sample_rate, gains[path])
            for path, clip in plan.clips.items()
        }
        with project.ledger.read() as session:
            reviewer_names = {reviewer.name for reviewer in list_reviewers(session)}
        stale_count = len(plan.selection.lapsed_line_ids)
        provenance = build_provenance(plan.settings, plan.options, stale_count, plan.clips, gains, reviewer_names)
        if plan.shared_faults:
            provenance["shared_faults"] = [build_fault_record(fault, reviewer_names) for fault in plan.shared_faults]
        if plan.options.format != ANCHORS_FORMAT_NAME:
            provenance["spot_check"] = _summarise_exported_takes(project, plan)
        upsampling_note = join_sentences(notes.describe_upsampled_clips(corpus_format, plan.clips.values()))
        files[PROVENANCE_FILE_NAME] = encode_provenance(provenance)
        files[DATA_CARD_FILE_NAME] = render_data_card(provenance, corpus_format.title, str(upsampling_note))
        fingerprints = plan.selection.takes.keys()
        plan.output.write_files(files | plan.text_files, track_progress, confirm_plan, fingerprints, archive_path)
    return write_notes


def remove_superseded_archive(plan: ExportPlan, archive_path: Path) -> None:
    """Delete the ZIP of the export that `plan` replaced, if it is verified as unmodified."""
    with suppress(TakeroomError):
        plan.output.verifier.verify_archive(archive_path)
        delete_file(archive_path)


def _build_plan(project: Project, output_directory: Path, options: ExportOptions) -> ExportPlan:
    validate_options(options)
    corpus_format, settings = FORMATS[options.format], project.settings
    check_export_destination(project, output_directory, [])
    corpus_format.get_language_code(settings.language)  # Raises for an unsupported language.
    selection = select_takes(project, options.format, options.speaker)
    takes = list(selection.takes.values())
    if not takes:
        raise _make_empty_export_error(options, selection)

    clips = _build_clips(project, takes, options.trim)
    utterances = [clip.utterance for clip in clips]
    split = None
    if options.validation:
        split = plan_split(project, utterances, settings.language, options.validation, options.split_seed)
    utterances_by_split = split.utterances_by_split if split else {SplitPrefix.UNSPLIT: utterances}
    layout = build_corpus_layout(corpus_format, utterances_by_split, output_directory, settings.language)

    speaker_names = frozenset(take.speaker for take in takes)
    identity = ExportIdentity(project.id, options.format, speaker_names, selection.speaker_name)
    rebuild_legacy_export = partial(legacy_export.rebuild_export, project, identity, output_directory)
    output = OutputDirectory(output_directory, OwnershipVerifier(identity, rebuild_legacy_export))
    new_names = [*layout.utterances, *layout.text_files, PROVENANCE_FILE_NAME, DATA_CARD_FILE_NAME]
    check_export_destination(project, output_directory, new_names)
    old_names = output.verify_contents(new_names)
    shared_faults = list_exported_faults(project, takes)
    plan_notes = [
        *notes.describe_excluded_takes(selection),
        *notes.describe_unheard_misreadings(clips),
        *notes.describe_unheard_damage(clips),
        *notes.describe_incomplete_checks(clips),
        *(fault.describe() for fault in shared_faults),
        *(split.notes if split else []),
        *layout.notes,
        *notes.describe_dropped_clips(corpus_format, clips),
        *notes.describe_upsampled_clips(corpus_format, clips),
        *notes.describe_foreign_files(corpus_format, output, utterances_by_split, new_names, old_names),
    ]
    clips_by_name = {clip.utterance.name: clip for clip in clips}
    clips_by_path = {path: clips_by_name[utterance.name] for path, utterance in layout.utterances.items()}
    return ExportPlan(
        output, options, settings, selection, split, clips_by_path, layout.text_files, shared_faults, plan_notes
    )


def _build_clips(project: Project, takes: list[ApprovedTake], trim: bool) -> list[ExportClip]:
    def build_clip(take: ApprovedTake) -> ExportClip:
        return ExportClip.from_take(take, project.get_audio_path(take.digest, take.suffix), trim)

    # Threads are faster only if unmeasured clips must be decoded to find their speech.
    needs_decoding = trim and not all(take.speech_span for take in takes)
    return list(map_in_threads(build_clip, takes) if needs_decoding else map(build_clip, takes))


def _summarise_exported_takes(project: Project, plan: ExportPlan) -> SpotCheckSummary:
    unheard_ids = {clip.take.id for clip in plan.clips.values() if not clip.take.was_heard}
    with project.ledger.read() as session:
        speaker_id = find_speaker(session, plan.options.speaker).id if plan.options.speaker else None
        return summarise_spot_checks(session, plan.settings.language, speaker_id=speaker_id, exported_ids=unheard_ids)


def _check_selection_unchanged(project: Project, plan: ExportPlan) -> None:
    current_takes = select_takes(project, plan.options.format, plan.options.speaker).takes
    changed_ids = [take.id for fingerprint, take in plan.selection.takes.items() if fingerprint not in current_takes]
    if changed_ids:
        raise TakeroomError(
            "export.takes_changed",
            "Takes withdrawn or edited during the export: {take_ids}. Export again.",
            take_ids=truncate_list(changed_ids),
        )


def _make_empty_export_error(options: ExportOptions, selection: Selection) -> TakeroomError:
    if options.format == ANCHORS_FORMAT_NAME:
        cause = Message("export.no_anchors", "No anchor is approved, so the export would be empty.")
    else:
        cause = Message("export.no_takes", "No corpus take is approved, so the export would be empty.")
    return TakeroomError.from_message(join_sentences([cause, *notes.describe_excluded_takes(selection)]))


@contextmanager
def _report_nothing_exported() -> Iterator[None]:
    try:
        yield
    except TakeroomError as error:
        raise TakeroomError("export.aborted", "{cause} Nothing was exported.", cause=error) from error
