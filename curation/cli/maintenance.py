"""Commands that check, back up, shrink and move a project, and manage its reviewers."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from curation.cli.terminal import CommandError, ProjectDirectory, create_progress_tracker, open_project, print_warnings
from curation.cli.trust import prompt_for_trust

app = typer.Typer()


@app.command("check")
def check_integrity(
    project_directory: ProjectDirectory,
    should_regenerate: Annotated[
        bool, typer.Option("--remake/--no-remake", help="Regenerate lost takes from their seeds.")
    ] = True,
    accept_ledger: Annotated[
        bool,
        typer.Option(
            "--accept-ledger",
            help="The latest ledger is lost: continue with this one. Unknown audio moves to backups/.",
        ),
    ] = False,
) -> None:
    """Verify the audio against the ledger, and regenerate lost takes that have a seed."""
    from curation.maintenance import integrity

    if accept_ledger:
        print(integrity.accept_ledger(project_directory))
    with open_project(project_directory) as project:
        unresolved_errors = [str(error) for error in project.ledger.list_integrity_errors()]
        faults = integrity.find_audio_faults(project, create_progress_tracker("Reading audio"))
        if faults and should_regenerate:
            prompt_for_trust(project)
            for is_repaired, message in integrity.repair_audio_faults(project, faults):
                if is_repaired:
                    print(message)
                else:
                    unresolved_errors.append(str(message))
        else:
            unresolved_errors += [str(fault.message) for fault in faults]
    if unresolved_errors:
        print_warnings(unresolved_errors)
        raise typer.Exit(1)
    print("All audio is as it was stored.")


@app.command("backup")
def back_up_project(
    project_directory: ProjectDirectory,
    backup_directory: Annotated[Path, typer.Argument(metavar="OUT", help="A new directory, or an earlier backup.")],
) -> None:
    """Copy the project, even while it is in use. Only new or damaged audio is copied again."""
    from curation.maintenance import backup

    with open_project(project_directory) as project:
        track_progress = create_progress_tracker("Copying audio")
        copied_count, failures = backup.back_up_project(project, backup_directory, track_progress)
    print(f"Backed up to {backup_directory}, with {copied_count} new clips. It opens as a project.")
    if failures:
        print_warnings([*failures, "`takeroom check` may regenerate them."])
        raise typer.Exit(1)


@app.command("reclaim")
def reclaim_space(
    project_directory: ProjectDirectory,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and remove nothing.")] = False,
) -> None:
    """Permanently delete the audio of rejected takes. Their rejections can then no longer be undone."""
    from curation.maintenance import reclaim

    with open_project(project_directory) as project:
        result = reclaim.reclaim_space(project, dry_run)
    print(f"{'Would free' if dry_run else 'Freed'} {result.megabytes:.1f} MB. Rejected takes: {result.take_count}.")
    print_warnings(result.warnings)


@app.command("move")
def move_ledger(
    project_directory: ProjectDirectory,
    destination: Annotated[
        str, typer.Argument(metavar="TO", help="postgresql://USER@HOST/DATABASE, or sqlite to move back.")
    ],
) -> None:
    """Move the ledger and the queue to an empty PostgreSQL database, so that several machines can share them."""
    from curation.maintenance import ledger_transfer

    with open_project(project_directory) as project:
        ledger_transfer.move_ledger(project, destination)
    print("Moved. Start the app and the workers again.")


@app.command("reviewer")
def configure_reviewer(
    project_directory: ProjectDirectory,
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Omit it to list the reviewers.")] = None,
    should_remove: Annotated[bool, typer.Option("--remove", help="End their logins. Their decisions stay.")] = False,
) -> None:
    """Add a reviewer, or change their password. It is prompted for, or read from a pipe."""
    from curation.ui import accounts

    with open_project(project_directory) as project:
        if should_remove and name is None:
            raise CommandError("Name the reviewer to remove.")
        if name is not None and should_remove:
            accounts.remove_reviewer(project, name)
        elif name is not None:
            accounts.set_password(project, name, _read_password())
        print(f"Reviewers: {', '.join(accounts.list_reviewer_names(project)) or 'none'}.")


def _read_password() -> str:
    if sys.stdin.isatty():
        return typer.prompt("Password", hide_input=True, confirmation_prompt=True)
    return sys.stdin.readline().rstrip("\r\n")
