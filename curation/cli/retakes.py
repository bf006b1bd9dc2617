"""Commands for directed retakes, triplets and the refiner."""

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from curation.cli.terminal import (
    MAX_ID,
    CommandError,
    ProjectDirectory,
    create_progress_tracker,
    open_project,
    print_lines,
    print_warning,
    print_warnings,
    show_worker_progress,
)
from curation.cli.trust import prompt_for_trust

if TYPE_CHECKING:
    from curation.project.project import Project
    from curation.retakes.directions import DirectionPreview
    from curation.retakes.triplets import TripletKind

app = typer.Typer()

TripletSelection = Annotated[Literal["pseudo", "recorded", "both"], typer.Option("--data", help="Which triplets.")]


@app.command("direct")
def direct_take(
    project_directory: ProjectDirectory,
    take_id: Annotated[int, typer.Argument(metavar="TAKE_ID")],
    direction: Annotated[str, typer.Argument(metavar="DIRECTION", help='Such as "a bit brighter, and slower".')],
    seed_count: Annotated[int | None, typer.Option("--seeds", metavar="N", help="Default: 4.")] = None,
    is_confirmed: Annotated[
        bool, typer.Option("--accept", help="Accept the possible reading of an ambiguous direction.")
    ] = False,
) -> None:
    """Generate and score directed retakes, then list them, best first."""
    from curation.retakes import directions, results
    from curation.worker.job_queue import JobQueue
    from curation.worker.loop import Worker

    with open_project(project_directory) as project:
        try:
            requested_change = directions.require_requested_change(project, take_id, direction, is_confirmed)
        except directions.UnsureDirectionError as error:
            raise CommandError("\n".join([str(error), *_list_remedies(project, direction, error.preview)])) from error
        print(results.describe_requested_change(requested_change), flush=True)
        prompt_for_trust(project)
        with show_worker_progress() as on_progress, Worker(project, on_progress) as worker:
            retake_ids = JobQueue(project).request_retakes(take_id, direction, seed_count, is_confirmed)
            failures = worker.process_takes([take_id, *retake_ids], print_warning)
        if failures:
            raise CommandError("\n".join(dict.fromkeys(map(str, failures))))
        if not (descriptions := results.describe_retakes(project, retake_ids)):
            raise CommandError(f"The retakes of take {take_id} were cancelled before they were made.")
    print_lines(descriptions[1:])  # The first is the requested change, which is printed above.


def _list_remedies(project: "Project", direction: str, preview: "DirectionPreview") -> list[str]:
    """Return the possible reading of an ambiguous `direction`, and how to accept or reword it."""
    from curation.project.model_cache import ModelCache
    from curation.retakes import directions
    from curation.rules.directions.descriptions import describe_axis_values
    from models.errors import ModelUnavailableError

    if preview.requested_change:
        reading = ", ".join(map(str, describe_axis_values(preview.requested_change)))
        return [f"Possible reading: {reading}.", "To accept it, run the command again with --accept. Or reword it."]
    remedies = ["To send it as written, run the command again with --accept."] if preview.can_confirm else []
    if preview.unknown_words:
        with suppress(ModelUnavailableError):  # The guess is optional.
            guess = directions.guess_requested_change(direction, ModelCache(project, print_warning), project.settings)
            if reading := ", ".join(map(str, describe_axis_values(guess))):
                remedies.insert(0, f'Possible reading: {reading}. To accept it, give "{reading}" as the direction.')
    return remedies


@app.command("impressions")
def print_impressions(
    project_directory: ProjectDirectory,
    take_ids: Annotated[list[int], typer.Argument(metavar="TAKE_ID", min=1, max=MAX_ID)],
) -> None:
    """Print the 13 axes of takes, as one JSON object per line."""
    from curation.retakes import results

    with open_project(project_directory) as project:
        impressions = results.get_take_impressions(project, take_ids)
    if missing_ids := [str(take_id) for take_id in take_ids if take_id not in impressions]:
        raise CommandError(f"There is no scored take {', '.join(missing_ids)}. `takeroom takes` lists them.")
    print_lines(json.dumps({"id": take_id} | impressions[take_id]) for take_id in take_ids)


@app.command("triplets")
def generate_triplets(
    project_directory: ProjectDirectory,
    pair_count: Annotated[int, typer.Option("--pairs", metavar="N", help="The total number of pseudo pairs.")] = 1_500,
) -> None:
    """Generate pseudo triplets with Kokoro. An interrupted run resumes."""
    from curation.retakes import pair_generation

    with open_project(project_directory) as project:
        prompt_for_trust(project)
        pair_generation.schedule_pairs(project, pair_count)
        _process_pairs(project)


@app.command("import-pairs")
def import_pairs(
    project_directory: ProjectDirectory,
    table_path: Annotated[Path, typer.Argument(metavar="TABLE", help="Columns: before, after, direction.")],
    encoding: Annotated[
        str, typer.Option("--encoding", metavar="NAME", help="For a table that is not Unicode, such as cp932.")
    ] = "",
) -> None:
    """Add recorded triplets from a table, and measure them."""
    from curation.retakes import triplet_files

    with open_project(project_directory) as project:
        print(f"Triplets added: {triplet_files.import_pairs(project, table_path, encoding)}.")
        _process_pairs(project)


@app.command("export-triplets")
def export_triplets(
    project_directory: ProjectDirectory,
    output_directory: Annotated[Path, typer.Argument(metavar="OUT", help="The output directory.")],
    selection: TripletSelection = "both",
) -> None:
    """Write the triplets as a Hugging Face audiofolder."""
    from curation.retakes import triplet_files

    with open_project(project_directory) as project:
        track_progress = create_progress_tracker("Writing audio")
        triplet_count = triplet_files.export_triplets(
            project, output_directory, _parse_kinds(selection), track_progress
        )
    print(f"Exported {triplet_count} triplets to {output_directory}.")


@app.command("train-refiner")
def train_refiner(
    project_directory: ProjectDirectory,
    selection: TripletSelection = "both",
    from_scratch: Annotated[
        bool, typer.Option("--fresh", help="Start from random weights, not from the shipped ones.")
    ] = False,
    output_path: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="Default: the project's refiner, which `D` uses.")
    ] = None,
) -> None:
    """Train the refiner on the project's triplets."""
    from curation.retakes import refiner_training

    with open_project(project_directory) as project:
        if output_path and output_path.suffix != ".safetensors":
            raise CommandError("Give --out a file name that ends in .safetensors.")
        output_path = output_path or project.refiner_file
        triplet_count = refiner_training.train_refiner(
            project, _parse_kinds(selection), from_scratch, output_path, create_progress_tracker("Training")
        )
    print(f"Trained on {triplet_count} triplets, and saved as {output_path}.")


def _parse_kinds(selection: str) -> list["TripletKind"]:
    from curation.retakes.triplets import TripletKind

    return list(TripletKind) if selection == "both" else [TripletKind(selection)]


def _process_pairs(project: "Project") -> None:
    from curation.retakes.triplets import summarise_triplets
    from curation.worker.loop import Worker

    with show_worker_progress() as on_progress, Worker(project, on_progress) as worker:
        worker.process_pairs(print_warning)
    summary, failures = summarise_triplets(project)
    print_lines(summary)
    if failures:
        print_warnings(failures)
        raise typer.Exit(1)
