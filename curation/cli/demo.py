"""The sample project."""

from importlib import resources
from pathlib import Path

from curation import scheduler
from curation.cli.terminal import CommandError
from curation.ingest import importer
from curation.project.project import Project
from curation.project.settings import SETTINGS_FILE_NAME

DEMO_LANGUAGES = ("en", "ja")


def open_demo_project(directory: Path | None, language: str | None) -> Project:
    """Create the sample project in `directory`, or open the project that is already there."""
    if language not in (None, *DEMO_LANGUAGES):
        raise CommandError(f'There is no demo in "{language}"; choose {" or ".join(DEMO_LANGUAGES)}.')
    directory = directory or Path(f"takeroom-demo-{language or 'en'}")
    if (directory / SETTINGS_FILE_NAME).exists():
        project = Project(directory)  # It may be a real project, so nothing is imported into it.
        if language not in (None, project.settings.language):
            raise CommandError(f'"{directory}" is a project in {project.settings.language}. Name another directory.')
        return project
    project = Project.create(directory, language or "en", engine="kokoro")
    script = resources.files("curation") / "data" / f"demo_{project.settings.language}.csv"
    with resources.as_file(script) as script_path:
        importer.import_source(project, script_path)
    scheduler.schedule_missing_takes(project)
    return project
