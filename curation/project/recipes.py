"""The inputs of generation for a speaker: engine, voice and reference, and whether they are usable."""

import json

from curation.errors import TakeroomError
from curation.messages.message import Message
from curation.project.settings import NO_ENGINE, Settings
from curation.rules.staleness import Recipe
from db.enums import LineRole
from db.tables import Line, Speaker, Take
from models.engines.settings import Capabilities


def get_engine_name(speaker: Speaker, settings: Settings) -> str | None:
    """The default engine applies only to speakers from scripts, so a recorded corpus gets no generated takes."""
    name = speaker.engine or (settings.engine if speaker.scripted else NO_ENGINE)
    return None if name == NO_ENGINE else name


def get_voice_key(speaker: Speaker, settings: Settings) -> str | None:
    engine = get_engine_name(speaker, settings)
    return json.dumps([engine, speaker.voice, speaker.reference_digest]) if engine else None


def get_take_recipe(take: Take) -> Recipe:
    return Recipe(take.text, take.anchor_id, take.voice)


def get_current_recipe(line: Line, anchor_id: int | None, settings: Settings) -> Recipe:
    """`anchor_id` is the anchor of the line's speaker and emotion. Only corpus lines are generated from it."""
    return Recipe(line.text, anchor_id if line.role == LineRole.CORPUS else None, get_voice_key(line.speaker, settings))


def get_capabilities(speaker: Speaker, settings: Settings) -> Capabilities | None:
    config = settings.engines.get(get_engine_name(speaker, settings) or "")
    return config.can if config else None


def uses_anchors(speaker: Speaker, settings: Settings) -> bool:
    capabilities = get_capabilities(speaker, settings)
    return capabilities is None or capabilities.reference


def get_generation_blocker(speaker: Speaker, settings: Settings) -> Message | None:
    """Return why no take can be generated for `speaker`, or None if one can."""
    if (engine_name := get_engine_name(speaker, settings)) is None:
        return Message(
            "project.speaker_has_no_engine",
            'The speaker "{speaker}" has no engine, so nothing is generated for it. '
            "Set one on the Speakers page, or with `takeroom speaker DIR NAME --engine kokoro`.",
            speaker=speaker.name,
        )
    if problem := settings.find_engine_problem(engine_name):
        return Message(
            "project.speaker_engine_unusable",
            'Nothing is generated for "{speaker}". {cause}',
            speaker=speaker.name,
            cause=problem,
        )
    config = settings.engines[engine_name]
    if config.can is None:
        return Message(
            "project.capabilities_undeclared",
            'The engine "{engine}" has not declared its capabilities yet. A worker will start it and read them.',
            engine=engine_name,
        )
    required_inputs = config.required_speaker_inputs
    inputs = {"reference": speaker.reference_digest, "voice": speaker.voice or config.voice}
    if not required_inputs or any(inputs[name] for name in required_inputs):
        return None
    if "voice" in required_inputs:
        return Message(
            "project.voice_or_reference_required",
            'The engine "{engine}" needs a reference or a voice for the speaker "{speaker}". Set one on '
            "the Speakers page, or with `takeroom speaker DIR NAME --reference FILE --reference-text TEXT`.",
            engine=engine_name,
            speaker=speaker.name,
        )
    return Message(
        "project.reference_required",
        'The engine "{engine}" needs a reference for the speaker "{speaker}". Set one on '
        "the Speakers page, or with `takeroom speaker DIR NAME --reference FILE --reference-text TEXT`.",
        engine=engine_name,
        speaker=speaker.name,
    )


def find_reference_problem(seconds: float, source: Message, speaker: Speaker, settings: Settings) -> Message | None:
    """Return why a clip that is `seconds` long cannot be a reference for `speaker`. `source` names the clip."""
    capabilities = get_capabilities(speaker, settings) or Capabilities(reference=True)
    engine_name = get_engine_name(speaker, settings)
    min_seconds, max_seconds = capabilities.reference_seconds
    if not capabilities.reference:
        return Message(
            "project.reference_unsupported",
            '{source} cannot be used: the engine "{engine}" takes no reference.',
            source=source,
            engine=engine_name,
        )
    if seconds > settings.max_reference_seconds:
        return Message(
            "project.reference_too_long",
            "{source} is {seconds:.1f} s long; a reference may be at most {max_seconds:g} s. "
            "Use a shorter clip, or raise max_reference_seconds in takeroom.toml.",
            source=source,
            seconds=seconds,
            max_seconds=settings.max_reference_seconds,
        )
    if not min_seconds <= seconds <= max_seconds:
        return Message(
            "project.reference_out_of_range",
            '{source} is {seconds:.2f} s long, and the engine "{engine}" takes references of '
            "{min_seconds:g}–{max_seconds:g} s.",
            source=source,
            seconds=seconds,
            engine=engine_name,
            min_seconds=min_seconds,
            max_seconds=max_seconds,
        )
    return None


def check_reference(seconds: float, source: Message, speaker: Speaker, settings: Settings) -> None:
    """Raise the result of `find_reference_problem`, if any."""
    if problem := find_reference_problem(seconds, source, speaker, settings):
        raise TakeroomError.from_message(problem)
