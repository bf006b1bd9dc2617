"""Rebuilds an export of Takeroom 0.1.0, whose manifest has no checksums, to verify that its files are unmodified."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import soundfile

from curation.export import audio_processing
from curation.export.audio_processing import LEADING_MARGIN_SECONDS, TRAILING_MARGIN_SECONDS, Span
from curation.export.data_card import DATA_CARD_FILE_NAME, render_data_card
from curation.export.format_registry import FORMATS, SplitPrefix, build_corpus_layout
from curation.export.provenance import (
    PROVENANCE_FILE_NAME,
    TakeRecord,
    decode_legacy_provenance,
    encode_provenance,
    format_utc_time,
)
from curation.formats.writers.corpus_format import Utterance
from curation.formats.writers.manifest import ExportIdentity
from curation.formats.writers.ownership import FileContent, FileReader
from curation.project.project import Project
from curation.rules.clip_names import format_clip_name
from db.exports import PastApproval, list_past_approvals
from models.audio import Audio
from models.measure.contour import FRAME_SECONDS

_MALFORMED_PROVENANCE_ERRORS = (OSError, ValueError, LookupError, TypeError, AttributeError)


def rebuild_export(
    project: Project, identity: ExportIdentity, output_directory: Path, location: Path, read_file: FileReader
) -> dict[str, FileContent]:
    """Return the expected files of the export at `location`, which is `output_directory` or its ZIP.

    The result is empty unless its provenance is well formed and every take's approval is in this project's ledger.
    """
    approvals_by_take_id = defaultdict(list)
    with project.ledger.read() as session:
        for approval in list_past_approvals(session):
            approvals_by_take_id[approval.take_id].append(approval)
    try:
        provenance = decode_legacy_provenance(read_file(PROVENANCE_FILE_NAME))
        records = provenance["takes"]
        approvals = [_find_approval(record, approvals_by_take_id[record["take"]]) for record in records]
        if not records:
            return {}
        identity.check_may_replace(provenance["format"], {approval.speaker for approval in approvals}, location)
        corpus_format = FORMATS[provenance["format"]]
        files: dict[str, FileContent] = {}
        utterances_by_split: dict[SplitPrefix, list[Utterance]] = defaultdict(list)
        for record, approval in zip(records, approvals, strict=True):
            prefix = next(prefix for prefix in SplitPrefix if record["file"].startswith(prefix))
            utterances_by_split[prefix if provenance["validation"] else SplitPrefix.UNSPLIT].append(
                _make_utterance(record, approval)
            )
            files[record["file"]] = partial(
                _encode_clip,
                project.get_audio_path(approval.digest, approval.suffix),
                _recover_span(record["starts_at"], record["seconds"], approval.seconds),
                corpus_format.sample_rate,
                float(record["gain_db"]),
            )
        files[PROVENANCE_FILE_NAME] = encode_provenance(provenance)
        files[DATA_CARD_FILE_NAME] = render_data_card(provenance, corpus_format.title)
        layout = build_corpus_layout(corpus_format, utterances_by_split, output_directory, provenance["language"])
        return files | layout.text_files
    except _MALFORMED_PROVENANCE_ERRORS:
        return {}


def _find_approval(record: TakeRecord, approvals: Iterable[PastApproval]) -> PastApproval:
    for approval in approvals:
        if (
            record["line"] == approval.line_id
            and record["stored_sha256"] == approval.digest
            and record["speaker"] == approval.speaker
            and record["emotion"] == (approval.emotion or None)
            and record["approved_by"] == approval.reviewer
            and record["approved_at"] == format_utc_time(approval.approved_at)
            and record["text"] in (approval.text, approval.approved_text)
        ):
            return approval
    raise LookupError(f"No approval in the ledger matches take {record['take']}")


def _make_utterance(record: TakeRecord, approval: PastApproval) -> Utterance:
    return Utterance(
        name=format_clip_name(approval.line_id, approval.digest),
        line_id=approval.line_id,
        text=record["text"],
        reading=approval.reading,
        speaker=approval.speaker,
        emotion=approval.emotion,
        seconds=record["seconds"],
    )


def _recover_span(rounded_start: float, rounded_seconds: float, source_seconds: float) -> Span:
    """The provenance rounds to milliseconds. Speech starts and ends on frame boundaries, which gives the exact span."""
    edges = rounded_start + LEADING_MARGIN_SECONDS, rounded_start + rounded_seconds - TRAILING_MARGIN_SECONDS
    speech_start, speech_end = (round(edge / FRAME_SECONDS) * FRAME_SECONDS for edge in edges)
    start, end = audio_processing.add_margins((speech_start, speech_end), source_seconds)
    start = start if rounded_start else 0
    reaches_source_end = round(source_seconds - start, 3) == rounded_seconds
    return start, source_seconds if reaches_source_end else end


def _encode_clip(source_path: Path, span: Span, sample_rate: int | None, gain_db: float) -> bytes:
    """Decode with soundfile, as 0.1.0 did, since the current decoder returns different samples."""
    try:
        channels, source_rate = soundfile.read(source_path, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError:
        return b""
    source = Audio(channels.mean(axis=1), source_rate)
    return audio_processing.encode_wav(audio_processing.cut_audio(source, span, source.seconds), sample_rate, gain_db)
