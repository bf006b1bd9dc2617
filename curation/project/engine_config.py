"""Adds engines and sets their options for each emotion, by editing their tables in `takeroom.toml`."""

import os
import re
import shlex
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypedDict

from curation.errors import TakeroomError
from curation.messages.message import Message, to_message
from curation.project import emotion_tables, recipes, trust
from curation.project.decision_log import DecisionContext
from curation.project.lookup import find_line
from curation.project.project import Project
from curation.project.settings import NO_ENGINE
from curation.project.settings_changes import change_settings, read_settings_document
from curation.rules.emotions import canonicalise_emotion
from db.decision_values import KeyPath, SettingsChanges, TomlValue
from models.engines.registry import ENGINE_KINDS
from models.engines.settings import EngineSettings


class EmotionOption(TypedDict):
    name: str
    value: float | str | None  # None for the engine's default.
    about: Message | None


def build_engine_table(
    name: str, kind: str | None, urls: Sequence[str] | None, command: str | None, **other_values: str | None
) -> dict[str, TomlValue]:
    """Return the table `[engines.NAME]`, without the values that are None."""
    kind = kind or ("command" if command else name)
    if kind not in ENGINE_KINDS or name == NO_ENGINE or not re.fullmatch(r"[\w-]{1,40}", name):
        raise TakeroomError(
            "project.unknown_engine_kind",
            'There is no engine "{name}". Its kind must be one of: {kinds}.',
            name=name,
            kinds=list(ENGINE_KINDS),
        )
    table = {"kind": kind, "urls": list(urls or []) or None, "command": command and _parse_command(command)}
    return {key: value for key, value in (table | other_values).items() if value is not None}


def connect_engine(
    project: Project,
    context: DecisionContext,
    name: str,
    kind: str | None = None,
    urls: Sequence[str] | None = None,
    command: str | None = None,
    expected_values: "Mapping[str, TomlValue | None] | None" = None,
    **other_values: str | None,
) -> bool:
    """Add or change an engine, as one undoable step. Return True if it became the default, since there was none.

    `expected_values` are the engine's settings as the reviewer loaded them. No take is generated.
    """
    settings = project.settings
    old_config = settings.engines.get(name)
    kind = kind or (old_config.kind if old_config and not command else None)
    table = build_engine_table(name, kind, urls, command, **other_values)
    changes: dict[KeyPath, TomlValue | None] = {("engines", name, key): value for key, value in table.items()}
    if urls:
        changes["engines", name, "url"] = None  # An alias of `urls`.
    if command:
        changes["engines", name, "can"] = None  # The new command declares its own capabilities.
    if becomes_default := settings.engine == NO_ENGINE:
        changes["engine",] = name
    expected_settings: SettingsChanges = {
        ("engines", name, key): value for key, value in (expected_values or {}).items()
    }
    change_settings(project, context, changes, expected_settings)
    if command:
        project.settings_store.delete_declaration(name)
    # Values that the user typed are trusted. Values that came with the project are not.
    was_key_trusted = old_config is not None and not trust.find_missing_permissions(
        project, trust.list_engine_permissions(old_config)
    )
    is_trusted = {
        trust.PermissionKind.COMMAND: bool(command),
        trust.PermissionKind.SECRET: bool(other_values.get("key_env") or (urls and was_key_trusted)),
    }
    permissions = trust.list_engine_permissions(project.settings.engines[name])
    trust.grant_permissions(project, [permission for permission in permissions if is_trusted[permission.kind]])
    return becomes_default


def list_emotion_options(project: Project, line_id: int) -> list[EmotionOption]:
    """List the scalar options that the engine of line `line_id` has for that line's emotion."""
    _, config, emotion = _find_line_engine(project, line_id)
    return _list_options(config, emotion)


def set_emotion_options(
    project: Project,
    line_id: int,
    values: Mapping[str, str],
    context: DecisionContext,
    expected_values: "Mapping[str, TomlValue | None] | None" = None,
) -> None:
    """`values` are raw input, where empty restores the default. `expected_values` are from `list_emotion_options`."""
    name, config, emotion = _find_line_engine(project, line_id)
    current_values = {option["name"]: option["value"] for option in _list_options(config, emotion)}
    raw_table_names = read_settings_document(project)["engines"][name].get("emotions", {})
    applied_table_name = emotion_tables.find_emotion_table(config, emotion)
    table_name = next((key for key in raw_table_names if canonicalise_emotion(key) == applied_table_name), emotion)
    path = "engines", name, "emotions", table_name
    changes: dict[KeyPath, TomlValue | None] = {
        (*path, key): _parse_option_value(value) for key, value in values.items() if key in current_values
    }
    if (*path, "instructions") in changes:
        changes[*path, "caption"] = None  # An alias of `instructions`.
    # An expected value may be a default that the table lacks, so only those that differ now are compared with it.
    outdated_values: SettingsChanges = {
        (*path, key): value for key, value in (expected_values or {}).items() if current_values.get(key) != value
    }
    change_settings(project, context, changes, outdated_values)


def _list_options(config: EngineSettings, emotion: str) -> list[EmotionOption]:
    values, descriptions = emotion_tables.get_emotion_options(config, emotion), config.list_option_descriptions()
    hidden_names = {"extra"} | (set() if config.can and config.can.instructions else {"instructions"})
    return [
        EmotionOption(name=name, value=value, about=to_message(descriptions[name]) if name in descriptions else None)
        for name in {**type(config.options).model_fields, **values}
        if name not in hidden_names
        and isinstance(value := values.get(name), int | float | str | None)
        and not isinstance(value, bool)
    ]


def _find_line_engine(project: Project, line_id: int) -> tuple[str, EngineSettings, str]:
    """Return the name and settings of the line's engine, and the line's emotion."""
    with project.ledger.read() as session:
        line, settings = find_line(session, line_id), project.settings
        if (name := recipes.get_engine_name(line.speaker, settings)) not in settings.engines:
            blocker = recipes.get_generation_blocker(line.speaker, settings)
            assert blocker, "a speaker without an engine cannot generate"
            raise TakeroomError.from_message(blocker)
        return name, settings.engines[name], line.emotion


def _parse_command(command: str) -> list[str]:
    """Split `command` and make its file arguments absolute, since it will run in the project directory."""
    try:
        arguments = [argument.strip('"') for argument in shlex.split(command, posix=os.name != "nt")]
    except ValueError as error:
        raise TakeroomError(
            "project.invalid_command", "The command cannot be parsed: {reason}.", reason=str(error)
        ) from error
    # Symbolic links stay unresolved, since a virtual environment's Python is one.
    return [
        str(Path(argument).absolute()) if os.path.isfile(argument) else argument  # noqa: PTH113
        for argument in arguments
    ]


def _parse_option_value(raw_value: str) -> float | str | None:
    normalised_value = unicodedata.normalize("NFKC", raw_value.strip())
    if re.fullmatch(r"[+-]?\d+", normalised_value):
        return int(normalised_value)
    return float(normalised_value) if re.fullmatch(r"[+-]?\d*\.\d+", normalised_value) else raw_value.strip() or None
