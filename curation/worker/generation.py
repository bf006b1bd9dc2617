"""Builds the engine request for a planned take, and stores the generated audio."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from curation import scheduler
from curation.errors import TakeroomError
from curation.messages.message import Message, join_sentences
from curation.project import emotion_tables, recipes
from curation.project.model_cache import ModelCache
from curation.project.project import Project
from curation.project.settings import Settings
from curation.retakes import steering
from curation.rules import emotions
from curation.scoring import verdicts
from curation.worker.retries import wrap_inference_errors
from db import generation, jobs, speakers
from db.ledger import Session
from db.tables import Clip, Line, Speaker, Take
from models import audio
from models.engines import Engine, Reference, Request
from models.engines.settings import Capabilities

_FALLBACK_PROBE_TEXT = "1, 2, 3."


class _SuccessfulRequest(NamedTuple):
    request: Request
    settings: Settings
    voice_key: str | None


class TakeGenerator:
    def __init__(self, project: Project, models: ModelCache) -> None:
        self._project, self._models = project, models
        self._last_successes: dict[tuple[str | None, int], _SuccessfulRequest] = {}  # By engine and speaker id.

    def load_take(self, take_id: int) -> Take | None:
        """Return the take with its line loaded, or None if it was cancelled."""
        with self._project.ledger.read() as session:
            return generation.find_take_with_line(session, take_id)

    def validate_planned_take(self, take_id: int, settings: Settings) -> bool:
        """Return False if the take was cancelled or is obsolete. Raise `TakeroomError` if generation is blocked."""
        with self._project.ledger.read() as session:
            if (take := session.get(Take, take_id)) is None:
                return False
            if not _list_obsolete_takes(session, settings, take.line, [take]):
                blocker = recipes.get_generation_blocker(take.line.speaker, settings)
                if blocker := blocker or emotion_tables.get_emotion_blocker(
                    session, settings, str(take.engine), take.line.emotion
                ):
                    raise TakeroomError.from_message(blocker)
                return True
            line_id = take.line_id
        with self._project.ledger.write() as session:
            line, settings = session.get_one(Line, line_id), self._project.read_current_settings()
            engine_name = recipes.get_engine_name(line.speaker, settings)
            for take in _list_obsolete_takes(session, settings, line, generation.list_planned_takes(session, line_id)):
                line.needs_scheduling |= engine_name not in (None, take.engine)  # Schedule it again for the new engine.
                session.delete(take)
        return False

    def generate_take(self, engine: Engine, take_id: int, settings: Settings) -> None:
        """Commit the audio immediately, so that a failure during measurement does not lose it."""
        project = self._project
        with project.ledger.read() as session:
            if (take := session.get(Take, take_id)) is None:
                return
            line, seed = take.line, int(take.seed) if take.seed else None
            anchor = session.get(Take, take.anchor_id) if take.anchor_id else None
            reference = resolve_reference(project, line.speaker, anchor, settings)
            request = build_request(settings, str(take.engine), line, seed, reference, take.text)
            if take.parent_id:
                parent = session.get_one(Take, take.parent_id)
                request = steering.apply_direction(project, self._models, engine, request, take, parent)
            voice_key = recipes.get_voice_key(line.speaker, settings)
        with wrap_inference_errors():
            speech = engine.synthesise_speech(request)
            clip = project.store_audio(speech.audio.to_wav())
        self._last_successes[take.engine, line.speaker_id] = _SuccessfulRequest(request, settings, voice_key)
        with project.ledger.write() as session:
            take = session.get(Take, take_id)
            if take is None or take.digest or not take.pending:
                return  # It was cancelled, or the lease expired and another worker ended the job.
            project.add_clips(session, [clip])
            take.digest, take.voice = clip.digest, voice_key
            take.warning = str(join_sentences(speech.warnings)) or None
            overrides = {
                "text": request.text if request.text != take.text else None,
                "instructions": request.instructions,
            }
            take.settings = dict(request.settings) | {name: value for name, value in overrides.items() if value}
            take.latent = list(speech.latent) if speech.latent else None
            take.reference_digest = request.reference.path.stem if request.reference else None
            jobs.transition_jobs(session, jobs.JobEvent.STORE_AUDIO, jobs.match_takes([take_id]))
            verdicts.update_verdicts_for_new_takes(session, project.read_current_settings(), [take_id])

    def probe_engine(self, engine: Engine, take: Take, settings: Settings) -> None:
        """Repeat the last successful request for the take's voice, or request a neutral sentence. Store nothing."""
        success = self._last_successes.get((take.engine, take.line.speaker_id))
        with self._project.ledger.read() as session:
            speaker = session.get_one(Speaker, take.line.speaker_id)
            voice_key = recipes.get_voice_key(speaker, settings)
            if success and (success.settings, success.voice_key) == (settings, voice_key):
                request = success.request
            else:
                sentences = scheduler.list_built_in_sentences(emotions.NEUTRAL, settings.language, set())
                text = sentences[0] if sentences else _FALLBACK_PROBE_TEXT
                line = Line(text=text, emotion=emotions.NEUTRAL, speaker=Speaker(voice=speaker.voice))
                reference = resolve_reference(self._project, speaker, None, settings)
                request = build_request(settings, str(take.engine), line, 1, reference)
        with wrap_inference_errors():
            audio.decode_audio(engine.synthesise_speech(request).audio.to_wav())


def _list_obsolete_takes(session: Session, settings: Settings, line: Line, planned_takes: Sequence[Take]) -> list[Take]:
    """Return the takes planned for another text, anchor or engine. A new voice does not make a take obsolete."""
    anchor_id = speakers.get_anchor_ids(session).get((line.speaker_id, line.emotion))
    recipe = recipes.get_current_recipe(line, anchor_id, settings)
    engine_name = recipes.get_engine_name(line.speaker, settings)
    return [
        take
        for take in planned_takes
        if (take.engine, take.text) != (engine_name, recipe.text) or take.anchor_id not in (None, recipe.anchor_id)
    ]


def build_request(
    settings: Settings,
    engine_name: str,
    line: Line,
    seed: int | None,
    reference: Reference | None,
    text: str | None = None,
) -> Request:
    """Omit the inputs that the engine does not support. `text` overrides the line's current text."""
    config, text = settings.engines[engine_name], text or line.text
    capabilities, options = config.can or Capabilities(), dict(emotion_tables.get_emotion_options(config, line.emotion))
    reference, instructions = reference if capabilities.reference else None, options.get("instructions")
    if instructions is None and reference is None and emotions.needs_anchor(line.emotion):
        # No other input would convey the emotion.
        instructions = f"Speak with strong {emotions.get_emotion_family(line.emotion)}."
    marked_text = line.marked_text if line.marked_text and text == line.text else text
    return Request(
        text=config.build_request_text(text, marked_text, options),
        language=settings.language,
        emotion=line.emotion,
        seed=seed if capabilities.seed else None,
        settings=options,
        voice=line.speaker.voice or config.voice or None,
        reference=reference,
        instructions=instructions or None if capabilities.instructions else None,
    )


def rebuild_original_request(project: Project, session: Session, take: Take) -> Request:
    """Return the request that generated `take`, regardless of later changes to its line or the engine's options."""
    settings, options, (_, voice, _) = project.settings, dict(take.settings or {}), json.loads(str(take.voice))
    text, instructions = options.pop("text", take.text), options.pop("instructions", None)
    reference = None
    if take.reference_digest:
        anchor = session.get(Take, take.anchor_id) if take.anchor_id else None
        path = project.get_clip_path(session.get_one(Clip, take.reference_digest))
        if not take.latent:
            _require_reference_file(path)
        reference_text = anchor.line.text if anchor else take.line.speaker.reference_text
        reference = Reference(path, reference_text, is_anchor=anchor is not None)
    voice = voice or settings.engines[str(take.engine)].voice or None
    language, seed = settings.language, int(str(take.seed))
    return Request(text, language, take.line.emotion, seed, options, voice, reference, instructions, latent=take.latent)


def resolve_reference(
    project: Project, speaker: Speaker, anchor: Take | None, settings: Settings | None = None
) -> Reference | None:
    """Return `anchor`, or else the speaker's base reference. Pass `settings` on a thread with no pinned settings."""
    settings, clip = settings or project.settings, anchor.clip if anchor else speaker.reference
    if clip is None or not recipes.uses_anchors(speaker, settings):
        return None
    recipes.check_reference(clip.seconds, Message("worker.reference_source", "The reference"), speaker, settings)
    _require_reference_file(path := project.get_clip_path(clip))
    if anchor is None:
        return Reference(path, speaker.reference_text, is_anchor=False)
    latent = anchor.latent if anchor.engine in (None, recipes.get_engine_name(speaker, settings)) else None
    return Reference(path, anchor.line.text, True, latent)


def _require_reference_file(path: Path) -> None:
    if not path.is_file():
        raise TakeroomError(
            "worker.reference_missing", 'Reference audio "{path}" not found. Restore it from a backup.', path=path
        )
