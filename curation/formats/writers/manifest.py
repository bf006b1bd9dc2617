"""The manifest of an export, which proves that Takeroom wrote its files, and for which project."""

import hmac
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NotRequired

from pydantic import TypeAdapter, ValidationError
from typing_extensions import TypedDict  # Before Python 3.12, pydantic cannot validate `typing.TypedDict`.

from curation.errors import TakeroomError

MANIFEST_NAME = ".takeroom-files.json"
LegacyManifest = list[str]  # Takeroom 0.1.0 stored only the relative paths.


@dataclass(frozen=True)
class ExportIdentity:
    """Determines which earlier exports a new export may replace."""

    project_id: str
    format_name: str
    subsets: frozenset[str]  # The speakers, or the kinds of triplet, that it contains.
    selected_subset: str | None = None  # None if every subset was selected.

    def check_may_replace(self, format_name: str, subsets: set[str], location: Path) -> None:
        """Raise unless this export may replace the one at `location`, which has `format_name` and `subsets`."""
        if format_name != self.format_name:
            raise TakeroomError(
                "export.other_format",
                '"{location}" contains an export in the format "{existing_format}", not "{format_name}". '
                "Move it away, or export to another directory.",
                location=location,
                existing_format=format_name,
                format_name=self.format_name,
            )
        if self.selected_subset is not None and (other_subsets := sorted(subsets - {self.selected_subset})):
            raise TakeroomError(
                "export.other_subsets",
                '"{location}" contains an export of "{other_subsets}", which an export of "{subset}" would delete. '
                "Move it away, or export to another directory.",
                location=location,
                other_subsets=other_subsets,
                subset=self.selected_subset,
            )


@dataclass(frozen=True)
class Manifest:
    format_name: str
    subsets: Sequence[str]
    selected_subset: str | None
    # SHA-256 by relative path. While an export is being replaced, a file has its old and its new digest.
    file_digests: Mapping[str, list[str]]
    clip_fingerprints: Sequence[str]


class _StoredManifest(TypedDict):
    """The project's id is the key of both MACs. No export reveals it, so an edited manifest cannot be signed."""

    project: NotRequired[str]  # The MAC of a constant, which distinguishes another project from an edit.
    format_name: str
    subsets: list[str]
    selected_subset: str | None
    files: dict[str, list[str]]
    clip_fingerprints: NotRequired[list[str]]
    signature: NotRequired[str]  # The MAC of this record with an empty signature.


_SCHEMA: TypeAdapter[_StoredManifest | LegacyManifest] = TypeAdapter(_StoredManifest | LegacyManifest)


def encode_manifest(manifest: Manifest, project_id: str) -> bytes:
    return _SCHEMA.dump_json(_sign_manifest(manifest, project_id))


def decode_manifest(data: bytes, project_id: str, location: Path) -> Manifest | LegacyManifest:
    """Return a verified manifest, or the unverified paths of a legacy one."""
    invalid_error = TakeroomError(
        "export.invalid_manifest",
        '"{location}" contains an export whose {file_name} is damaged or was edited. '
        "Move it away, or export to another directory.",
        location=location,
        file_name=MANIFEST_NAME,
    )
    try:
        stored = _SCHEMA.validate_json(data)
    except ValidationError as error:
        raise invalid_error from error
    if isinstance(stored, list):
        if not all(map(_is_safe_relative_path, stored)):
            raise invalid_error
        return stored
    manifest = Manifest(
        format_name=stored["format_name"],
        subsets=stored["subsets"],
        selected_subset=stored["selected_subset"],
        file_digests=stored["files"],
        clip_fingerprints=stored.get("clip_fingerprints", []),
    )
    expected = _sign_manifest(manifest, project_id)
    if stored.get("project") != expected["project"]:
        raise TakeroomError(
            "export.other_project",
            '"{location}" contains an export of another project. Move it away, or export to another directory.',
            location=location,
        )
    if stored.get("signature") != expected["signature"] or not all(map(_is_safe_relative_path, stored["files"])):
        raise invalid_error
    return manifest


def _sign_manifest(manifest: Manifest, project_id: str) -> _StoredManifest:
    stored: _StoredManifest = {
        "project": _compute_mac(project_id, "project"),
        "format_name": manifest.format_name,
        "subsets": list(manifest.subsets),
        "selected_subset": manifest.selected_subset,
        "files": dict(manifest.file_digests),
        "clip_fingerprints": list(manifest.clip_fingerprints),
        "signature": "",
    }
    stored["signature"] = _compute_mac(project_id, json.dumps(stored, sort_keys=True))
    return stored


def _compute_mac(project_id: str, content: str) -> str:
    return hmac.new(project_id.encode(), content.encode(), "sha256").hexdigest()


def _is_safe_relative_path(name: str) -> bool:
    path = Path(name)
    return bool(path.parts) and not path.anchor and ".." not in path.parts and "\0" not in name
