"""Measures takes, and stores the measurements."""

from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import suppress
from typing import TypeVar

import numpy as np
from more_itertools import constrained_batches

from curation.messages.message import Message, encode_message
from curation.project.model_cache import ModelCache
from curation.project.project import Project
from curation.project.settings import Settings
from curation.scoring import verdicts
from curation.worker.retries import InferenceError, wrap_inference_errors
from curation.worker.word_evidence import ClipScripts, store_recognitions
from db import generation, jobs, model_revisions, takes
from db.jobs import JobEvent
from db.ledger import Session
from db.tables import Clip, Measurement, Take
from models import audio
from models.errors import BadAudioError
from models.measure.result import MeasurementResult, encode_vectors
from models.recogniser.result import ComparisonLister

_MAX_BATCH_SECONDS = 240  # Audio decoded at one time. A longer clip is a batch of its own.
_MAX_PROBE_SECONDS = 15
_INCOMPLETE_EVIDENCE = Message(
    "worker.word_evidence_incomplete", "The recogniser could not check its words. Listen to it before approving it."
)

T = TypeVar("T")
_PipelineMethod = Callable[[Sequence[audio.Audio], Sequence[str], ComparisonLister], Sequence[T]]


def measure_takes(project: Project, models: ModelCache, settings: Settings, take_ids: Sequence[int]) -> None:
    """Measure the clips of `take_ids` that lack a measurement or a part of one, and end the takes' jobs."""
    with project.ledger.read() as session:
        all_takes = takes.list_takes_by_ids(session, take_ids)
    verdicts.update_outdated_lines(project, {take.line_id for take in all_takes if _needs_completion(take)})
    durations_ms = {take.id: round(1000 * take.clip.seconds) for take in all_takes if take.clip}
    max_batch_ms = round(1000 * _MAX_BATCH_SECONDS)
    for batch in constrained_batches(durations_ms, max_batch_ms, get_len=durations_ms.__getitem__, strict=False):
        _measure_batch(project, models, settings, batch)


def probe_measurement_pipeline(project: Project, models: ModelCache, settings: Settings) -> None:
    """Measure a previously measured clip, or else a tone. Store nothing."""
    with project.ledger.read() as session:
        measured_clip = generation.find_measured_clip(session, _MAX_PROBE_SECONDS)
    tone = 0.3 * np.sin(2 * np.pi * 140 * np.arange(audio.MODEL_SAMPLE_RATE) / audio.MODEL_SAMPLE_RATE)
    clip, script_text = audio.Audio(tone.astype(np.float32), audio.MODEL_SAMPLE_RATE), ""
    if measured_clip:
        with suppress(BadAudioError):
            clip, script_text = audio.load_audio(project.get_clip_path(measured_clip.clip)), measured_clip.transcript
    pipeline = models.get_measurement_pipeline(settings)
    try:
        with wrap_inference_errors():
            pipeline.measure_clips([clip], [script_text], lambda *_: [])
    except InferenceError:
        models.unload_measurement_models()
        raise


def _measure_batch(project: Project, models: ModelCache, settings: Settings, take_ids: Sequence[int]) -> None:
    with project.ledger.read() as session:
        batch_takes = takes.list_takes_by_ids(session, take_ids)
        clips = {take.clip.digest: take.clip for take in batch_takes if take.clip}
        script_texts = {take.digest: take.text or ("" if take.line.draft else take.line.text) for take in batch_takes}
        measured_digests = set(takes.get_measurements(session, clips, settings.measured_with))
        incomplete_verdicts = [
            (take.digest, take.verdict)
            for take in batch_takes
            if take.verdict and take.digest in measured_digests and _needs_completion(take)
        ]
        unchecked_digests = {digest for digest, verdict in incomplete_verdicts if not verdict.is_word_check_complete}
        partial_digests = {digest for digest, verdict in incomplete_verdicts if not verdict.has_all_features}
        scripts = ClipScripts(session, clips, settings.language)
        initial_pins = model_revisions.get_pins(session, settings.measured_with)
    new_digests = clips.keys() - measured_digests
    audio_by_digest, errors_by_digest = _decode_clips(
        project, [clips[digest] for digest in sorted(new_digests | unchecked_digests | partial_digests)]
    )

    def run_pipeline(method: _PipelineMethod[T], requested_digests: Set[str]) -> dict[str, T]:
        if not (digests := sorted(audio_by_digest.keys() & requested_digests)):
            return {}
        with wrap_inference_errors():
            outputs = method(
                [audio_by_digest[digest] for digest in digests],
                [script_texts[digest] for digest in digests],
                lambda index, transcript: scripts.list_comparisons(digests[index], transcript),
            )
        return dict(zip(digests, outputs, strict=True))

    results, recognitions, extractions = {}, {}, {}
    if audio_by_digest:
        pipeline = models.get_measurement_pipeline(settings)
        results = run_pipeline(pipeline.measure_clips, new_digests)
        recognitions = run_pipeline(pipeline.recognise_clips, unchecked_digests)
        extractions = run_pipeline(lambda batch, *_: pipeline.extract_features(batch), partial_digests)
    for digest, recognition in recognitions.items():
        if not scripts.are_verified_by(digest, recognition):  # Otherwise the job would be queued again forever.
            errors_by_digest[digest] = _INCOMPLETE_EVIDENCE

    with project.ledger.write() as session:
        pins = model_revisions.get_pins(session, settings.measured_with)
        current_settings = project.read_current_settings()
        if current_settings.measured_with != settings.measured_with or not initial_pins.items() <= pins.items():
            return  # The models changed during measurement. The jobs stay pending for the new ones.
        for digest, result in results.items():
            session.merge(
                Measurement(
                    digest=digest,
                    measured_with=settings.measured_with,
                    transcript=result.transcript,
                    features=result.features,
                    vectors=encode_vectors(result.vectors),
                    contour=result.contour.to_bytes(),
                    revisions=pins or None,
                    word_evidence=result.word_evidence,
                )
            )
        _store_extractions(session, extractions, settings.measured_with)
        store_recognitions(session, recognitions, settings.measured_with)
        measured_takes = [take for take in takes.list_takes_by_ids(session, take_ids) if take.digest]
        _end_jobs(session, measured_takes, errors_by_digest)
        # Takes outside the batch may have the same clips. A text that changed meanwhile is queued by this update.
        affected_ids = {row.take_id for row in takes.list_clip_scripts(session, audio_by_digest)}
        affected_ids.update(take.id for take in measured_takes)
        verdicts.update_verdicts_for_new_takes(session, current_settings, affected_ids)


def _needs_completion(take: Take) -> bool:
    """Whether the take's verdict is of an incomplete measurement. A stale take is not worth a model's time."""
    verdict = take.verdict
    return bool(
        verdict and verdict.transcript is not None and not verdict.is_measurement_complete and not verdict.stale
    )


def _store_extractions(session: Session, extractions: Mapping[str, MeasurementResult], measured_with: str) -> None:
    """`extractions` are by digest. The features that only recognition writes are kept."""
    for digest, measurement in takes.get_measurements(session, extractions, measured_with).items():
        result = extractions[digest]
        assert "sound" in result.features, "without `sound`, the job would be queued again forever"
        measurement.features = {**measurement.features, **result.features}
        measurement.vectors, measurement.contour = encode_vectors(result.vectors), result.contour.to_bytes()


def _decode_clips(project: Project, clips: Sequence[Clip]) -> tuple[dict[str, audio.Audio], dict[str, Message]]:
    """Return the audio of the readable clips and the errors of the others, both by digest."""
    audio_by_digest, errors_by_digest = {}, {}
    for clip in clips:
        try:
            audio_by_digest[clip.digest] = audio.load_audio(path := project.get_clip_path(clip))
        except BadAudioError as error:
            cause = error.__cause__
            is_file_missing = isinstance(cause, FileNotFoundError) and project.audio_directory.is_dir()
            if isinstance(cause, OSError | MemoryError) and not is_file_missing:
                raise cause from None  # A fault of the disk, the share or memory, and not of this file.
            errors_by_digest[clip.digest] = Message(
                "worker.audio_unreadable", 'Audio file "{path}": {cause}', path=path, cause=error
            )
    return audio_by_digest, errors_by_digest


def _end_jobs(session: Session, measured_takes: Sequence[Take], errors_by_digest: dict[str, Message]) -> None:
    """Skip the jobs that another worker ended after this worker's lease expired."""
    pending_ids = jobs.filter_pending_take_ids(session, [take.id for take in measured_takes])
    errors = {take.id: errors_by_digest.get(str(take.digest)) for take in measured_takes if take.id in pending_ids}
    completed_ids = [take_id for take_id, error in errors.items() if error is None]
    jobs.transition_jobs(session, JobEvent.COMPLETE, jobs.match_takes(completed_ids))
    for take_id, error in errors.items():
        if error:
            jobs.transition_jobs(session, JobEvent.FAIL, jobs.match_takes([take_id]), error=encode_message(error))
