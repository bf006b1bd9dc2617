"""The ZIP archives in a project's `exports/`, and whether each matches the current decisions."""

from enum import Enum, auto
from pathlib import Path

from curation.errors import TakeroomError
from curation.export.selection import select_takes
from curation.formats.writers.export_archive import open_archive
from curation.formats.writers.manifest import Manifest
from curation.project.project import Project


class ArchiveStatus(Enum):
    CURRENT = auto()
    INCOMPLETE = auto()  # Every clip is still approved, but more takes have been approved since.
    INVALID = auto()  # A clip has been withdrawn or edited, or that cannot be ruled out.


def list_archives(project: Project) -> list[Path]:
    return sorted(project.exports_directory.glob("*.zip"))


def get_archive_status(project: Project, path: Path) -> ArchiveStatus:
    try:
        with open_archive(path) as archive:
            manifest = archive.read_manifest(project.id)
        if not isinstance(manifest, Manifest):
            return ArchiveStatus.INVALID
        current_fingerprints = select_takes(project, manifest.format_name, manifest.selected_subset).takes.keys()
    except TakeroomError:
        return ArchiveStatus.INVALID
    exported_fingerprints = set(manifest.clip_fingerprints)
    if not current_fingerprints >= exported_fingerprints:
        return ArchiveStatus.INVALID
    return ArchiveStatus.CURRENT if current_fingerprints == exported_fingerprints else ArchiveStatus.INCOMPLETE
