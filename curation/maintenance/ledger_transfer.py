"""Moves a project's ledger to PostgreSQL, or back to SQLite."""

from contextlib import suppress
from pathlib import Path

from curation.errors import TakeroomError
from curation.formats.atomic_io import save_backup_copy, sync_directories, write_file_atomically
from curation.project import settings
from curation.project.project import Project
from db.ledger import Ledger

SQLITE_DESTINATION = "sqlite"


def move_ledger(project: Project, destination: str) -> None:
    """`destination` is a PostgreSQL URL or `SQLITE_DESTINATION`.

    The settings are written last, under the old ledger's lock, so that a kill or a concurrent write loses nothing.
    """
    try:
        url = "" if destination == SQLITE_DESTINATION else settings.normalise_postgres_url(destination)
    except TakeroomError as error:
        raise TakeroomError("maintenance.move_aborted", "{cause} Nothing was moved.", cause=error) from error
    if url == project.settings.ledger:
        raise TakeroomError("maintenance.ledger_already_there", "The ledger is there already.")
    with project.ledger.write():
        new_settings = settings.apply_settings_changes(project.read_settings_file(), {("ledger",): url})
        if url:
            project.ledger.copy_into(Ledger(url))
        else:
            if project.ledger_file.exists():  # From before the move to PostgreSQL, or copied in by the user.
                for path in filter(Path.exists, _list_database_files(project.ledger_file)):
                    save_backup_copy(path, project.backups_directory)
            project.ledger.save_as(project.ledger_file)
            sync_directories([project.directory])
        write_file_atomically(project.settings_file, new_settings)
        sync_directories([project.directory])
    if url and project.ledger.location == project.ledger_file:
        project.ledger.save_numbered_copy(project.backups_directory / "ledger-before-move.sqlite")
        project.ledger.close()
        for database_file in (project.ledger_file, project.directory / "queue.sqlite"):
            for path in _list_database_files(database_file):
                with suppress(PermissionError):  # Windows cannot delete a file that a running app has open.
                    path.unlink(missing_ok=True)


def _list_database_files(database_file: Path) -> list[Path]:
    return [database_file.with_name(database_file.name + suffix) for suffix in ("", "-wal", "-shm")]
