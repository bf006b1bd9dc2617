"""Checks that an export's directory is outside the files of projects and backups."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from curation.errors import TakeroomError
from curation.formats.writers.manifest import ExportIdentity
from curation.formats.writers.output_directory import OutputDirectory, ProgressTracker
from curation.formats.writers.ownership import FileContent, OwnershipVerifier, list_subdirectories
from curation.project.project import Project
from curation.project.settings import SETTINGS_FILE_NAME

BACKUP_MARKER_NAME = ".takeroom-backup"


def check_export_destination(project: Project, output_directory: Path, relative_paths: Iterable[str]) -> None:
    """`output_directory` must be resolved. The directories of `relative_paths`, the export's files, are checked too."""
    subdirectories = [output_directory / name for name in list_subdirectories(relative_paths)]
    for directory in (output_directory, *subdirectories):
        if project.owns_path(directory):
            raise TakeroomError(
                "project.destination_has_project_files",
                '"{directory}" holds the project\'s own files. Choose another directory.',
                directory=directory,
            )
    # This project may be nested in another, which does not prevent an export inside this project.
    is_inside_project = output_directory.is_relative_to(project.directory)
    ancestors = [
        parent
        for parent in output_directory.parents
        if not (is_inside_project and project.directory.is_relative_to(parent))
    ]
    for directory in (output_directory, *ancestors, *subdirectories):
        if any((directory / name).is_file() for name in (SETTINGS_FILE_NAME, BACKUP_MARKER_NAME)):
            raise TakeroomError(
                "project.destination_in_other_project",
                '"{directory}" is another project or a backup. Export to a directory outside it.',
                directory=directory,
            )


def write_triplet_files(
    project: Project,
    output_directory: Path,
    files: Mapping[str, FileContent],
    kinds: Collection[str],
    selected_kind: str | None,
    track_progress: ProgressTracker,
) -> None:
    """`kinds` are the triplet kinds in `files`. An export of 0.1.0 is replaced only by identical files."""
    output_directory = output_directory.resolve()
    check_export_destination(project, output_directory, files)
    identity = ExportIdentity(project.id, "triplets", frozenset(kinds), selected_kind)
    verifier = OwnershipVerifier(identity, lambda *_: dict(files))
    OutputDirectory(output_directory, verifier).write_files(files, track_progress)
