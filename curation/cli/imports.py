"""The command that imports scripts and audio."""

import gc
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

import typer

from curation.cli.terminal import (
    CommandError,
    ProjectDirectory,
    create_progress_tracker,
    open_project,
    print_lines,
    print_warnings,
)

app = typer.Typer()


@app.command("import")
def import_source(
    project_directory: ProjectDirectory,
    source_path: Annotated[
        Path, typer.Argument(metavar="PATH", help="A script, a take list, a corpus or a directory of audio.")
    ],
    default_speaker: Annotated[
        str, typer.Option("--speaker", metavar="NAME", help='The speaker of rows that name none. Default: "default".')
    ] = "",
    default_emotion: Annotated[
        str, typer.Option("--emotion", metavar="NAME", help="The emotion of rows that name none.")
    ] = "",
    rename_specs: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="OLD=NEW", help="Rename an emotion or a directory, from now on. Repeatable."),
    ] = None,
    directory_levels: Annotated[
        str, typer.Option("--folders", metavar="LEVELS", help="What subdirectories are, such as speaker/emotion.")
    ] = "",
    group_by_text: Annotated[bool, typer.Option("--group", help="Files with one text are takes of one line.")] = False,
    encoding: Annotated[
        str, typer.Option("--encoding", metavar="NAME", help="For text that is not Unicode, such as cp1251.")
    ] = "",
    column_specs: Annotated[
        list[str] | None,
        typer.Option(
            "--column", metavar="HEADING=PART", help="What a column holds, such as Actor=speaker. Repeatable."
        ),
    ] = None,
    id_conflict: Annotated[
        Literal["auto", "edit", "add"],
        typer.Option(
            "--id-conflict",
            help="Whether a script row with an existing id and another text edits that line or adds one.",
        ),
    ] = "auto",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and change nothing.")] = False,
    list_rows: Annotated[bool, typer.Option("--rows", help="List every row.")] = False,
) -> None:
    """Add lines and takes. Every decision is kept, and your files are only read."""
    from curation.formats.readers.options import parse_column_mapping
    from curation.ingest import importer
    from curation.ingest.row_validation import ImportOptions
    from curation.ingest.script_ids import IdConflict

    # Every row stays in memory until the end, so full collections free nothing and cost a tenth of the time.
    gc.set_threshold(*gc.get_threshold()[:2], 1_000)
    options = ImportOptions(
        default_speaker,
        default_emotion,
        _parse_renames(rename_specs or []),
        tuple(filter(None, directory_levels.split("/"))),
        group_by_text,
        encoding,
        parse_column_mapping(column_specs or []),
        IdConflict(id_conflict),
    )
    with open_project(project_directory) as project:
        result = importer.import_source(
            project, source_path, options, dry_run, track_progress=create_progress_tracker("Reading audio")
        )
    for entry, status, reason in result.rows if list_rows else []:
        print(entry.location, status, entry.speaker, entry.emotion, reason or entry.text, sep="\t")
    print_warnings(result.skipped, prefix="Skipped ")
    print_warnings(result.warnings, prefix="Warning: ")
    print_lines(chain(result.describe_details(), result.describe_changes()))
    print(f"{result.describe_counts()}" + (" This was a dry run; nothing was changed." if dry_run else ""))


def _parse_renames(specs: list[str]) -> dict[str, str]:
    if invalid_specs := [spec for spec in specs if "=" not in spec]:
        raise CommandError(f'Write --map as OLD=NEW, not "{invalid_specs[0]}".')
    return {old_name: new_name for old_name, _, new_name in (spec.partition("=") for spec in specs)}
