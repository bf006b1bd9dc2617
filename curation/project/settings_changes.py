"""Records changes to `takeroom.toml` as decisions, which have a reviewer and can be undone."""

import tomllib
from collections.abc import Mapping
from typing import Any

from curation.project import generation_requests
from curation.project.decision_log import DecisionContext, OutdatedViewError, record_decision
from curation.project.project import Project
from curation.project.settings import parse_settings
from db import decisions
from db.decision_values import KeyPath, SettingsChanges, TomlValue, decode_settings_changes, encode_settings_changes
from db.enums import DecisionAction
from db.ledger import Session
from db.tables import Decision


def change_settings(
    project: Project, context: DecisionContext, changes: SettingsChanges, expected_values: SettingsChanges | None = None
) -> None:
    """Raise, and change nothing, if the result is invalid or a setting differs from its value in `expected_values`."""
    with project.ledger.write() as session:
        if decisions.has_step(session, context.step_id):
            return
        _require_expected_values(project, expected_values or {})
        document = read_settings_document(project)
        changed_values = {path: value for path, value in changes.items() if _get_value(document, path) != value}
        if not changed_values:
            return
        decision = record_decision(session, context, None, DecisionAction.SETTINGS)
        decision.detail = ", ".join(".".join(path) for path in changed_values)
        decision.before = encode_settings_changes(
            {_shorten_to_missing_table(document, path): _get_value(document, path) for path in changed_values}
        )
        decision.after = encode_settings_changes(changed_values)
        _write_settings(project, session, changes)


def revert_settings_decision(project: Project, session: Session, decision: Decision) -> bool:
    """Restore the values that `decision` replaced. Return False if a value that it set has changed since."""
    document, new_values = read_settings_document(project), decode_settings_changes(decision.after)
    if any(value is not None and _get_value(document, path) != value for path, value in new_values.items()):
        return False
    _write_settings(project, session, decode_settings_changes(decision.before))
    return True


def read_settings_document(project: Project) -> Mapping[str, Any]:
    """Return the file's keys and values as written, without defaults. Raise if they are invalid."""
    parse_settings(data := project.read_settings_file(), project.settings_file)
    return tomllib.loads(data.decode("utf-8-sig"))


def _require_expected_values(project: Project, expected_values: SettingsChanges) -> None:
    # A compare-and-set needs the values under the write lock, not those that the operation has pinned.
    current_values = project.read_current_settings().model_dump(mode="json")
    for path, expected_value in expected_values.items():
        if (current_value := _get_value(current_values, path)) != expected_value:
            raise OutdatedViewError(
                "project.setting_changed",
                "The setting {name} was changed elsewhere, from {expected_value} to {current_value}, "
                "so nothing was saved. Review it again.",
                name=".".join(path),
                expected_value=str(expected_value),
                current_value=str(current_value),
            )


def _write_settings(project: Project, session: Session, changes: SettingsChanges) -> None:
    generation_requests.drop_requests_without_engine(session, project.read_current_settings())
    project.edit_settings(changes, session)


def _get_value(document: Mapping[str, Any], path: KeyPath) -> "TomlValue | None":
    value: TomlValue | None = document
    for key in path:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def _shorten_to_missing_table(document: Mapping[str, Any], path: KeyPath) -> KeyPath:
    """Undo must remove a table that the step created, since an empty table may be invalid."""
    prefixes = (path[:length] for length in range(min(2, len(path)), len(path)))
    return next((prefix for prefix in prefixes if _get_value(document, prefix) is None), path)
