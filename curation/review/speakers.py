"""A speaker's engine, base reference and neutral takes."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from curation.errors import TakeroomError
from curation.messages.message import Message, to_message
from curation.project import generation_requests, recipes
from curation.project.decision_log import DecisionContext, OutdatedViewError, record_decision, require_expected_version
from curation.project.lookup import find_speaker, find_take
from curation.project.project import Project
from curation.rules.sanitizing import sanitize_text
from curation.scoring import verdicts
from curation.scoring.shared_faults import SpeakerFault, list_speaker_faults
from db import decisions, speakers
from db.decision_values import SpeakerChange, encode_neutral_mark, encode_speaker_change, get_speaker_voice
from db.enums import DecisionAction, GateResult
from db.tables import Clip, Speaker
from models import audio
from models.errors import BadAudioError


@dataclass(frozen=True)
class SpeakerProfile:
    id: int
    name: str
    engine: str | None
    voice: str | None
    reference_path: Path | None
    reference_text: str | None
    accepts_reference: bool
    neutral_take_count: int
    anchor_ids: dict[str, int]  # The anchor's take id, by emotion.
    shared_faults: Sequence[SpeakerFault]
    version: str  # For `DecisionContext.expected_version`.


def list_speaker_profiles(project: Project) -> list[SpeakerProfile]:
    with project.ledger.read() as session:
        settings, anchor_ids = project.settings, speakers.get_anchor_ids(session)
        all_speakers = speakers.list_speakers(session)
        faults = list_speaker_faults(session, all_speakers, settings.measured_with)
        return [
            SpeakerProfile(
                id=speaker.id,
                name=speaker.name,
                engine=recipes.get_engine_name(speaker, settings),
                voice=speaker.voice,
                reference_path=project.get_clip_path(speaker.reference) if speaker.reference else None,
                reference_text=speaker.reference_text,
                accepts_reference=recipes.uses_anchors(speaker, settings),
                neutral_take_count=speakers.count_baseline_takes(session, speaker.id),
                anchor_ids={
                    emotion: take_id
                    for (speaker_id, emotion), take_id in anchor_ids.items()
                    if speaker_id == speaker.id
                },
                shared_faults=[fault for fault in faults if fault.speaker_id == speaker.id],
                version=_get_speaker_version(speaker),
            )
            for speaker in all_speakers
        ]


def configure_speaker(
    project: Project,
    context: DecisionContext,
    name: str,
    engine: str | None = None,
    voice: str | None = None,
    reference: Path | None = None,
    reference_text: str | None = None,
    clear_reference: bool = False,
) -> None:
    """An argument that is None changes nothing. Unapproved takes in the speaker's previous voice become stale."""
    settings = project.settings
    if engine is not None and (problem := settings.find_engine_problem(engine)):
        raise TakeroomError("review.speaker_not_changed", "Nothing was changed. {cause}", cause=problem)
    with store_reference(project, reference) if reference else nullcontext() as clip, project.ledger.write() as session:
        speaker = find_speaker(session, name)
        if context.expected_version not in (None, _get_speaker_version(speaker)):
            raise OutdatedViewError(
                "review.speaker_changed",
                'The speaker "{name}" was changed elsewhere, so nothing was saved. Review it again.',
                name=name,
            )
        generation_requests.drop_requests_without_engine(session, settings)
        previous_voice = get_speaker_voice(speaker)
        if engine is not None:
            speaker.engine = engine
        if voice is not None:
            speaker.voice = voice.strip() or None
        if clip and reference:
            recipes.check_reference(clip.seconds, describe_file(reference), speaker, settings)
        elif engine and speaker.reference and not clear_reference and recipes.uses_anchors(speaker, settings):
            source = Message("review.base_reference", "The base reference")
            recipes.check_reference(speaker.reference.seconds, source, speaker, settings)
        if clip or clear_reference:
            project.add_clips(session, [clip] if clip else [])
            speaker.reference_digest, speaker.reference_text = clip.digest if clip else None, None
        if reference_text is not None:
            subject = Message("review.reference_text", "the reference text")
            speaker.reference_text = sanitize_text(reference_text, subject) or None
        if (new_voice := get_speaker_voice(speaker)) != previous_voice:
            decision = record_decision(session, context, None, DecisionAction.SPEAKER)
            decision.detail = name
            decision.before, decision.after = encode_speaker_change(
                SpeakerChange(speaker.id, previous_voice, new_voice)
            )
            speaker.revision += 1
    verdicts.update_outdated_verdicts(project)


def mark_takes_neutral(
    project: Project, take_ids: Sequence[int], context: DecisionContext, neutral: bool = True
) -> None:
    """Include `take_ids` in their speaker's baseline whatever their line's emotion, or remove that mark."""
    verdicts.invalidate_verdicts_if_settings_changed(project)
    with project.ledger.write() as session:
        if decisions.has_step(session, context.step_id):
            return
        selected_takes = [find_take(session, take_id) for take_id in take_ids]
        for take in selected_takes:
            require_expected_version(session, take, context)
            if take.named_neutral != neutral:
                decision = record_decision(session, context, take, DecisionAction.NEUTRAL)
                decision.before = encode_neutral_mark(take.named_neutral)
                take.named_neutral = neutral
        verdicts.update_verdicts(session, project.settings, {take.line_id for take in selected_takes})
        for take in selected_takes:
            if (
                neutral
                and take.verdict
                and take.verdict.gate != GateResult.UNCHECKED
                and not take.verdict.baseline_speaker_id
            ):
                raise TakeroomError(
                    "review.take_cannot_be_neutral",
                    "Take {take_id} cannot be neutral: it must pass, undamaged and not rejected.",
                    take_id=take.id,
                )


def describe_missing_baseline(name: str) -> Message:
    return Message(
        "review.baseline_missing",
        '"{name}" has no clean neutral take that passes, so there is no cosine or expression, and passes rank '
        "by their flags alone. Mark some (N in the listening room, or `takeroom neutral DIR TAKE_ID...`), import some, "
        "or give the speaker an engine to generate them.",
        name=name,
    )


def describe_file(path: Path) -> Message:
    """Name an audio file as the subject of a sentence."""
    return Message("review.file_name", '"{name}"', name=path.name)


@contextmanager
def store_reference(project: Project, path: Path) -> Iterator[Clip]:
    """Store the audio file `path`. The stored copy is deleted unless the block commits a row for it."""
    try:
        clip = project.store_audio(audio.read_audio_bytes(path))
    except BadAudioError as error:
        raise TakeroomError(
            "review.invalid_reference", '"{path}": {cause}', path=path, cause=to_message(error)
        ) from error
    try:
        yield clip
    finally:
        project.discard_clips([clip])


def _get_speaker_version(speaker: Speaker) -> str:
    return json.dumps(get_speaker_voice(speaker))
