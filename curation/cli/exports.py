"""The command that exports a corpus."""

from pathlib import Path
from typing import Annotated

import typer

from curation.cli.terminal import ProjectDirectory, create_progress_tracker, open_project, print_warnings

app = typer.Typer()


@app.command("export")
def export_corpus(
    project_directory: ProjectDirectory,
    output_directory: Annotated[Path, typer.Argument(metavar="OUT", help="The output directory.")],
    format_name: Annotated[
        str,
        typer.Option("--format", help="ljspeech, style-bert-vits2, audiofolder, piper, gpt-sovits, f5-tts or anchors."),
    ],
    speaker_name: Annotated[str | None, typer.Option("--speaker", metavar="NAME", help="Only this speaker.")] = None,
    trim_silence: Annotated[bool, typer.Option("--trim", help="Cut the silence before and after the speech.")] = False,
    loudness_lufs: Annotated[
        float | None,
        typer.Option("--loudness", metavar="LUFS", help="Such as -23. Emotions keep their distance from neutral."),
    ] = None,
    validation_fraction: Annotated[
        float, typer.Option("--validation", metavar="FRACTION", help="Such as 0.05: writes train/ and validation/.")
    ] = 0,
    split_seed: Annotated[int, typer.Option("--split-seed", metavar="N")] = 0,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check, and write nothing.")] = False,
) -> None:
    """Write the approved takes as a training corpus."""
    from curation.export import exporter
    from curation.export.options import ExportOptions

    options = ExportOptions(format_name, speaker_name, trim_silence, loudness_lufs, validation_fraction, split_seed)
    with open_project(project_directory) as project:
        plan = exporter.plan_export(project, output_directory, options)
        print_warnings(plan.notes)
        if not dry_run:
            print_warnings(exporter.write_export(project, plan, create_progress_tracker("Writing audio")))
    print(plan.describe_result(dry_run))
