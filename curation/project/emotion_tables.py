"""Matches an engine's `[engines.NAME.emotions.EMOTION]` tables to the project's emotions."""

from collections.abc import Collection, Mapping
from typing import Any

from rapidfuzz.distance import OSA

from curation.messages.message import Message
from curation.project import recipes
from curation.project.settings import Settings
from curation.rules import emotions
from db import lines, speakers
from db.ledger import Session
from models.engines.settings import EngineSettings

# A name of at least these lengths may have one typo, and two. Shorter names are all one edit apart.
_MIN_LENGTH_FOR_ONE_TYPO, _MIN_LENGTH_FOR_TWO_TYPOS = 3, 7


def find_emotion_table(config: EngineSettings, emotion: str) -> str | None:
    """Return the table named `emotion`, else the one named after its family, else the family's only table."""
    family = emotions.get_emotion_family(emotion)
    if exact_name := next((name for name in (emotion, family) if name in config.emotions), None):
        return exact_name
    synonyms = [name for name in config.emotions if emotions.get_emotion_family(name) == family]
    return synonyms[0] if len(synonyms) == 1 else None


def get_emotion_options(config: EngineSettings, emotion: str) -> Mapping[str, Any]:
    """Return the options to send to the engine. Their names and types depend on the engine."""
    table_name = find_emotion_table(config, emotion) or emotion
    return config.get_emotion_options(table_name, emotions.get_emotion_family(emotion))


def get_emotion_blocker(session: Session, settings: Settings, engine: str, emotion: str) -> Message | None:
    """Return a reason not to generate `emotion` if it has no table, and an unused table has a similar name."""
    config = settings.engines[engine]
    if find_emotion_table(config, emotion):
        return None
    similar_tables = [name for name in config.emotions if _is_similar_name(name, emotion)]
    unused_tables = similar_tables and _list_unused_tables(config, lines.list_emotions(session), similar_tables)
    if not unused_tables:
        return None
    return Message(
        "project.emotion_table_misnamed",
        'Lines of "{emotion}" wait: [engines.{engine}.emotions.{table}] in takeroom.toml matches no emotion '
        'of this project. Rename that table to "{emotion}", or remove it.',
        emotion=emotion,
        engine=engine,
        table=unused_tables[0],
    )


def list_emotion_table_warnings(session: Session, settings: Settings) -> list[Message]:
    """Describe each table, of the engines in use, whose name is not exactly an emotion of the project."""
    used_engines = {recipes.get_engine_name(speaker, settings) for speaker in speakers.list_speakers(session)}
    engines = [name for name, config in settings.engines.items() if name in used_engines and config.emotions]
    project_emotions = lines.list_emotions(session) if engines else []
    return [
        warning for engine in engines for warning in _list_engine_warnings(session, settings, engine, project_emotions)
    ]


def _list_engine_warnings(
    session: Session, settings: Settings, engine: str, project_emotions: Collection[str]
) -> list[Message]:
    config = settings.engines[engine]
    blockers = {
        emotion: blocker
        for emotion in project_emotions
        if (blocker := get_emotion_blocker(session, settings, engine, emotion))
    }
    synonym_warnings = [
        Message(
            "project.emotion_table_synonym",
            '[engines.{engine}.emotions.{table}] is applied to its synonym "{emotion}".',
            engine=engine,
            table=table,
            emotion=emotion,
        )
        for emotion in project_emotions
        if (table := find_emotion_table(config, emotion)) not in (None, emotion, emotions.get_emotion_family(emotion))
    ]
    unused_table_warnings = [
        Message(
            "project.emotion_table_unused",
            "[engines.{engine}.emotions.{table}] is not used: it matches no emotion of this project.",
            engine=engine,
            table=unused_table,
        )
        for unused_table in _list_unused_tables(config, project_emotions, config.emotions)
        if not any(_is_similar_name(unused_table, emotion) for emotion in blockers)
    ]
    return [*blockers.values(), *synonym_warnings, *unused_table_warnings]


def _list_unused_tables(
    config: EngineSettings, project_emotions: Collection[str], tables: Collection[str]
) -> list[str]:
    # The neutral table is always used, for the baseline.
    used_tables = {find_emotion_table(config, emotion) for emotion in (*project_emotions, emotions.NEUTRAL)}
    return [name for name in tables if name not in used_tables]


def _is_similar_name(table: str, emotion: str) -> bool:
    if emotions.is_standard_emotion(table) and emotions.is_standard_emotion(emotion):
        return emotions.get_emotion_family(table) == emotions.get_emotion_family(emotion)
    return any(
        OSA.distance(table_key, emotion_key)
        <= (length >= _MIN_LENGTH_FOR_ONE_TYPO) + (length >= _MIN_LENGTH_FOR_TWO_TYPOS)
        for table_key in map(emotions.get_comparison_key, emotions.list_emotion_synonyms(table))
        for emotion_key in map(emotions.get_comparison_key, emotions.list_emotion_synonyms(emotion))
        if (length := max(len(table_key), len(emotion_key)))
    )
