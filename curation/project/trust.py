"""Permissions that a project's settings need: to run a program, send an environment variable or load model code.

A project may come from someone else, so grants are stored outside it, for one user and one project directory.
"""

import hashlib
import json
import os
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from platformdirs import user_config_path

from curation.formats.atomic_io import write_file_atomically
from curation.messages.message import Message, to_message
from curation.project.project import Project
from curation.project.settings import Settings
from models.engines.command.settings import CommandSettings
from models.engines.http.settings import HttpSettings
from models.engines.settings import EngineSettings
from models.errors import ModelUnavailableError


class UntrustedError(ModelUnavailableError):
    """The settings need a permission that the user has not granted."""


class PermissionKind(StrEnum):
    COMMAND = "command"
    SECRET = "secret"
    MODEL = "model"


@dataclass(frozen=True)
class Permission:
    kind: PermissionKind
    arguments: tuple[str, ...]  # By kind: the command line; the variable and the URL; or the model's source.

    def describe(self) -> Message:
        # Control characters are escaped, since they could hide part of the command in a terminal.
        text = "".join(
            character if character.isprintable() else ascii(character)[1:-1] for character in shlex.join(self.arguments)
        )
        if self.kind == PermissionKind.COMMAND:
            return Message(
                "project.command_permission", "This project's engine runs the command: {command}", command=text
            )
        if self.kind == PermissionKind.MODEL:
            return Message(
                "project.model_permission",
                "This project loads a voice model that can contain code: {source}",
                source=text,
            )
        variable, url = text.split(" ", 1)
        return Message(
            "project.secret_permission",
            "This project sends the environment variable {variable} to {url}",
            variable=variable,
            url=url,
        )


def list_engine_permissions(config: EngineSettings) -> list[Permission]:
    if isinstance(config, CommandSettings):
        return [Permission(PermissionKind.COMMAND, tuple(config.command))]
    if isinstance(config, HttpSettings) and config.key_env:
        return [Permission(PermissionKind.SECRET, (config.key_env, url)) for url in config.urls]
    return []


def list_llm_permissions(settings: Settings) -> list[Permission]:
    arguments = settings.triplets.llm_key_env, settings.triplets.llm_url
    return [Permission(PermissionKind.SECRET, arguments)] if all(arguments) else []


def list_voice_model_permissions(settings: Settings) -> list[Permission]:
    """SpeechBrain's YAML and pyannote's pickled checkpoints execute code when they are loaded."""
    is_custom = settings.voice_model != "ge2e" and settings.voice_model_source
    return [Permission(PermissionKind.MODEL, (settings.voice_model_source,))] if is_custom else []


def list_permissions(settings: Settings) -> list[Permission]:
    engine_permissions = [
        permission for config in settings.engines.values() for permission in list_engine_permissions(config)
    ]
    return list(
        dict.fromkeys([*engine_permissions, *list_llm_permissions(settings), *list_voice_model_permissions(settings)])
    )


def find_missing_permissions(project: Project, permissions: Iterable[Permission]) -> list[Permission]:
    return [permission for permission in permissions if not _get_grant_path(project, permission).is_file()]


def require_permissions(project: Project, permissions: Iterable[Permission]) -> None:
    if missing_permissions := find_missing_permissions(project, permissions):
        raise _create_untrusted_error(project, missing_permissions[0])


def describe_missing_permission(project: Project, permission: Permission) -> Message:
    return to_message(_create_untrusted_error(project, permission))


def grant_permissions(project: Project, permissions: Iterable[Permission]) -> None:
    for permission in permissions:
        write_file_atomically(_get_grant_path(project, permission), _encode_grant(project, permission))


def revoke_all_permissions(project: Project) -> int:
    """Return the number of grants that were removed."""
    paths = list(_get_grant_directory(project).glob("*.json"))
    for path in paths:
        path.unlink()
    return len(paths)


def _create_untrusted_error(project: Project, permission: Permission) -> UntrustedError:
    return UntrustedError(
        "project.permission_missing",
        '{permission} (not trusted yet). To allow it, run `takeroom trust "{directory}"`.',
        permission=permission.describe(),
        directory=project.directory,
    )


def _encode_grant(project: Project, permission: Permission) -> bytes:
    return json.dumps({"project": str(project.directory), permission.kind: permission.arguments}).encode()


def _get_grant_directory(project: Project) -> Path:
    root = Path(os.environ.get("TAKEROOM_CONFIG_DIR") or user_config_path("takeroom", appauthor=False))
    return root / "trusted" / hashlib.sha256(bytes(project.directory)).hexdigest()[:32]


def _get_grant_path(project: Project, permission: Permission) -> Path:
    """One file per grant, so that concurrent processes need no lock."""
    return _get_grant_directory(project) / f"{hashlib.sha256(_encode_grant(project, permission)).hexdigest()}.json"
