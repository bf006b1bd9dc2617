"""The marker file of a backup, which identifies its project and the files that the backup wrote."""

import json
from dataclasses import dataclass
from typing import NotRequired

from pydantic import TypeAdapter, ValidationError
from typing_extensions import TypedDict  # Before Python 3.12, pydantic cannot validate `typing.TypedDict`.


@dataclass(frozen=True)
class BackupManifest:
    project_id: str
    # The SHA-256 of each settings or model file, by name. A file that is being replaced has two.
    file_digests: dict[str, list[str]]


@dataclass(frozen=True)
class LegacyBackupManifest:
    """Takeroom 0.1.0 stored only the path of the project."""

    project_path: bytes


class _StoredManifest(TypedDict):
    project_id: str
    file_digests: NotRequired[dict[str, list[str]]]


_SCHEMA = TypeAdapter(_StoredManifest)


def encode_backup_manifest(manifest: BackupManifest) -> bytes:
    stored: _StoredManifest = {"project_id": manifest.project_id, "file_digests": manifest.file_digests}
    return json.dumps(stored, indent=1).encode()


def decode_backup_manifest(data: bytes) -> BackupManifest | LegacyBackupManifest:
    try:
        stored = _SCHEMA.validate_json(data)
    except ValidationError:
        return LegacyBackupManifest(project_path=data)
    return BackupManifest(project_id=stored["project_id"], file_digests=stored.get("file_digests", {}))
