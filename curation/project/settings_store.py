"""Reads and writes a project's settings, and keeps one snapshot of them for each operation.

The effective settings are `takeroom.toml`, overlaid with the capabilities that command engines have declared. The
ledger stores those, so that a worker never writes to the user's file.
"""

import hashlib
import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from curation.errors import TakeroomError
from curation.formats.atomic_io import retry_on_sharing_violation, sync_directories, write_file_atomically
from curation.messages.message import to_message
from curation.project.settings import Settings, apply_settings_changes, parse_settings
from db import settings_state
from db.decision_values import SettingsChanges
from db.ledger import Ledger, Session, call_after_rollback
from models.engines.command.settings import CommandSettings
from models.engines.settings import Capabilities


class _ParsedFile(NamedTuple):
    data: bytes
    settings: Settings


class _Overlay(NamedTuple):
    file_settings: Settings
    declarations: dict[str, str]
    effective_settings: Settings


class _Operation(threading.local):
    """A thread's current operation. Its settings are loaded at their first use."""

    depth = 0
    file_settings: Settings | None = None
    effective_settings: Settings | None = None

    def reset_settings(self, file_settings: Settings | None = None) -> None:
        self.file_settings, self.effective_settings = file_settings if self.depth else None, None


class SettingsStore:
    def __init__(self, path: Path, get_ledger: Callable[[], Ledger]) -> None:
        """`get_ledger` is called late, since the file names the ledger's location."""
        self._path, self._get_ledger = path, get_ledger
        self._operation = _Operation()
        self._last_parsed: _ParsedFile | None = None
        self._last_overlay: _Overlay | None = None

    @contextmanager
    def pin_settings(self) -> Iterator[None]:
        """A nested call ends the enclosing operation, so the code after it never sees older settings."""
        self._operation.depth += 1
        self._operation.reset_settings()
        try:
            yield
        finally:
            self._operation.depth -= 1
            self._operation.reset_settings()

    def get_settings(self) -> Settings:
        if not (operation := self._operation).depth:
            return self.read_current_settings()
        if operation.effective_settings is None:
            operation.file_settings = operation.file_settings or self.parse_file()
            operation.effective_settings = self._apply_declarations(operation.file_settings)
        return operation.effective_settings

    def read_current_settings(self) -> Settings:
        return self._apply_declarations(self.parse_file())

    def read_file(self) -> bytes:
        return retry_on_sharing_violation(self._path.read_bytes)

    def parse_file(self) -> Settings:
        """Return the file's current settings, without declared capabilities."""
        data, parsed = self.read_file(), self._last_parsed
        if parsed is None or parsed.data != data:
            self._last_parsed = parsed = _ParsedFile(data, parse_settings(data, self._path))
        return parsed.settings

    def parse_file_or_last_valid(self) -> Settings:
        with suppress(TakeroomError):  # Operations that need the settings report the error.
            return self.parse_file()
        assert self._last_parsed, "a project with invalid settings cannot be opened"
        return self._last_parsed.settings

    def has_outdated_verdict_inputs(self, session: Session, file_settings: Settings) -> bool:
        """Return whether the pinned settings would give other verdicts than the current `file_settings`."""
        if (pinned_settings := self._operation.effective_settings) is None:
            return False
        return pinned_settings.verdict_inputs != self._apply_declarations(file_settings, session).verdict_inputs

    def edit_file(self, session: Session, changes: SettingsChanges) -> None:
        """Write the file if the result is valid, and restore it if `session` fails. The operation sees its own edit."""
        original_data = self.read_file()
        edited_data = apply_settings_changes(original_data, changes)
        try:
            edited_settings = parse_settings(edited_data)
        except TakeroomError as error:
            raise TakeroomError(
                "project.settings_not_changed", "Nothing was changed. {cause}", cause=to_message(error)
            ) from error
        session.flush()
        write_file_atomically(self._path, edited_data)
        call_after_rollback(session, lambda: self._restore_file(original_data))
        sync_directories([self._path.parent])
        self._operation.reset_settings(edited_settings)

    def save_declaration(self, engine_name: str, capabilities: Capabilities) -> None:
        """Store what the command engine `engine_name` declared at start-up. The operation sees the result."""
        file_settings = self._operation.file_settings or self.parse_file()
        if not isinstance(config := file_settings.engines.get(engine_name), CommandSettings):
            return
        # A stored mismatch would stop the engine from starting, and so from declaring a corrected value.
        new_settings = _replace_capabilities(file_settings, {engine_name: capabilities})
        if engine_name == new_settings.engine and (problem := new_settings.find_engine_problem(engine_name)):
            raise TakeroomError.from_message(problem)
        with self._get_ledger().write() as session:
            settings_state.set_declaration(session, _get_declaration_key(config), capabilities.model_dump_json())
        self._operation.reset_settings(file_settings)

    def delete_declaration(self, engine_name: str) -> None:
        """Make a worker start the command engine `engine_name` and read its capabilities again."""
        file_settings = self._operation.file_settings or self.parse_file()
        if isinstance(config := file_settings.engines.get(engine_name), CommandSettings):
            with self._get_ledger().write() as session:
                settings_state.delete_declaration(session, _get_declaration_key(config))
            self._operation.reset_settings(file_settings)

    def _restore_file(self, data: bytes) -> None:
        self._operation.reset_settings()
        write_file_atomically(self._path, data)
        sync_directories([self._path.parent])

    def _apply_declarations(self, file_settings: Settings, session: Session | None = None) -> Settings:
        keys = {
            name: _get_declaration_key(config)
            for name, config in file_settings.engines.items()
            if isinstance(config, CommandSettings)
        }
        if not keys:
            return file_settings
        with nullcontext(session) if session else self._get_ledger().read() as read_session:
            declarations = settings_state.get_engine_capabilities(read_session, keys.values())
        overlay = self._last_overlay
        if overlay is None or overlay.file_settings is not file_settings or overlay.declarations != declarations:
            capabilities = {
                name: Capabilities.model_validate_json(declarations[key])
                for name, key in keys.items()
                if key in declarations
            }
            overlay = _Overlay(file_settings, declarations, _replace_capabilities(file_settings, capabilities))
            self._last_overlay = overlay
        return overlay.effective_settings


def _get_declaration_key(config: CommandSettings) -> str:
    """After an edit of `command` or `can`, the file's `can` applies until the engine starts again."""
    file_capabilities = config.can.model_dump(mode="json", exclude_defaults=True) if config.can else None
    return hashlib.sha256(json.dumps([config.command, file_capabilities], sort_keys=True).encode()).hexdigest()[:32]


def _replace_capabilities(settings: Settings, capabilities: dict[str, Capabilities]) -> Settings:
    engines = {
        name: config.model_copy(update={"can": capabilities[name]}) if name in capabilities else config
        for name, config in settings.engines.items()
    }
    # Unlike `model_copy`, this does not copy the values of cached properties.
    fields = {name: getattr(settings, name) for name in Settings.model_fields} | {"engines": engines}
    return Settings.model_construct(settings.model_fields_set, **fields)
