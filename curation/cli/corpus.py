"""Commands that list takes, record decisions and report on the corpus."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from curation.cli.terminal import (
    CommandError,
    ProjectDirectory,
    create_decision_context,
    open_project,
    print_lines,
    print_warnings,
)

app = typer.Typer()

_TAKE_COLUMN_WIDTHS = {
    "id": 6,
    "line": 6,
    "rank": 4,
    "gate": 9,
    "ratio": 5,
    "cosine": 6,
    "expression": 10,
    "decision": 8,
    "speaker": 10,
    "emotion": 10,
    "flags": 10,
    "text": 0,
}


@app.command("takes")
def list_takes(
    project_directory: ProjectDirectory,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object per line of output.")] = False,
) -> None:
    """List every take that has audio."""
    from curation.review import take_list

    with open_project(project_directory) as project:
        if not as_json:
            print(_format_take_row({column: column for column in _TAKE_COLUMN_WIDTHS}))
        for take in take_list.list_takes(project):
            print(json.dumps(take, ensure_ascii=False) if as_json else _format_take_row(take))


@app.command("report")
def print_report(
    project_directory: ProjectDirectory,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object.")] = False,
    target_percent: Annotated[
        float | None,
        typer.Option(
            "--fault-bound", metavar="PERCENT", help="Say how many more takes a spot check needs for this bound."
        ),
    ] = None,
) -> None:
    """Report on the corpus as it would be exported, and audit the gate's bias."""
    from curation.cli.report_text import format_report
    from curation.report.corpus_report import build_report

    if target_percent is not None and not 0.1 <= target_percent <= 100:
        raise CommandError(f"--fault-bound is {target_percent:g}, but must be a percentage from 0.1 to 100.")
    with open_project(project_directory) as project:
        report = build_report(project, target_percent)
    print(json.dumps(report, ensure_ascii=False) if as_json else "\n".join(format_report(report)))


@app.command("approve")
def approve_takes(
    project_directory: ProjectDirectory,
    take_ids: Annotated[list[int] | None, typer.Argument(metavar="TAKE_ID")] = None,
    all_picks: Annotated[
        bool, typer.Option("--picks", help="The pick of every undecided corpus line, unheard.")
    ] = False,
) -> None:
    """Approve takes. A take of an anchor line becomes the anchor."""
    from curation.review import bulk, decisions
    from db.enums import DecisionAction

    if bool(take_ids) == all_picks:
        raise CommandError("Give either take ids or --picks.")
    with open_project(project_directory) as project:
        context = create_decision_context()
        if take_ids:
            mismatches = decisions.decide_takes(
                project, take_ids, DecisionAction.APPROVE, context, accept_mismatch=True
            )
            print_warnings([f"{mismatch.describe()} It is approved for its line's text." for mismatch in mismatches])
            print(f"Takes approved: {len(take_ids)}.")
        else:
            result = bulk.approve_picks(project, context.reviewer)
            print_lines(f"Skipped: {reason}" for reason in result.skip_reasons)
            print_lines([result.summarise(), *result.offer_spot_check()])


@app.command("reject")
def reject_takes(
    project_directory: ProjectDirectory,
    take_ids: Annotated[list[int], typer.Argument(metavar="TAKE_ID")],
    reason: Annotated[str | None, typer.Option("--reason", help="Stored with the decision.")] = None,
) -> None:
    """Reject takes."""
    from curation.review import decisions
    from db.enums import DecisionAction

    with open_project(project_directory) as project:
        decisions.decide_takes(project, take_ids, DecisionAction.REJECT, create_decision_context(), reason=reason)
    print(f"Takes rejected: {len(take_ids)}.")


@app.command("text")
def set_line_text(
    project_directory: ProjectDirectory,
    line_id: Annotated[int | None, typer.Argument(metavar="LINE", help="The `line` of `takeroom takes`.")] = None,
    text: Annotated[str | None, typer.Argument(metavar="TEXT", help="Omit it to confirm a draft.")] = None,
    confirm_drafts: Annotated[bool, typer.Option("--confirm-drafts", help="Accept every draft, unheard.")] = False,
) -> None:
    """Correct a line's text, or confirm a draft."""
    from curation.review import decisions
    from curation.worker import status

    if (line_id is None) != confirm_drafts:
        raise CommandError("Give either a line or --confirm-drafts.")
    with open_project(project_directory) as project:
        context = create_decision_context()
        if line_id is None:
            print(f"Drafts confirmed: {decisions.confirm_drafts(project, context.reviewer)}.")
        else:
            has_lapsed = decisions.set_line_text(project, line_id, text, context)
            print("Saved." + (" The approved take does not say it, so the line is undecided." if has_lapsed else ""))
        if count := status.get_status(project).pending_completion_count:
            print(f"Takes that wait to be checked: {count}. A running worker does it; so does `takeroom run`.")


@app.command("undo")
def undo_last_step(project_directory: ProjectDirectory) -> None:
    """Undo your last step: a decision, an edit, or a change to a speaker or the settings."""
    from curation.review.undo import undo_step

    with open_project(project_directory) as project:
        result = undo_step(project, create_decision_context())
    print_warnings(result.skip_reasons)
    print(result.description or "")


@app.command("trained")
def measure_trained_voice(
    project_directory: ProjectDirectory,
    samples_directory: Annotated[
        Path | None, typer.Option("--samples", metavar="DIR", help="Clips, in one subdirectory per style.")
    ] = None,
    server_url: Annotated[
        str | None, typer.Option("--server", metavar="URL", help="A Style-Bert-VITS2 server.")
    ] = None,
    model_name: Annotated[
        str | None, typer.Option("--model", metavar="NAME", help="Which of the server's models.")
    ] = None,
    speaker_name: Annotated[
        str | None, typer.Option("--speaker", metavar="NAME", help="The speaker whose corpus it was trained on.")
    ] = None,
) -> None:
    """Measure each style of a trained voice against its neutral, beside the corpus's figures."""
    from curation.cli.report_text import format_trained_voice
    from curation.report import trained_voices
    from curation.report.corpus_report import build_report

    if bool(samples_directory) == bool(server_url):
        raise CommandError("Give either --samples DIR or --server URL.")
    with open_project(project_directory) as project:
        source = samples_directory or str(server_url)
        speaker_name = trained_voices.measure_trained_voice(project, speaker_name, source, model_name)
        report = build_report(project)
    for section in report["speakers"]:
        if section["speaker"] == speaker_name and (comparison := section["trained"]):
            print_lines([*format_trained_voice(comparison), *comparison["findings"]])


def _format_take_row(take: Mapping[str, object]) -> str:
    return " ".join(_format_cell(take[column]).ljust(width) for column, width in _TAKE_COLUMN_WIDTHS.items())


def _format_cell(value: object) -> str:
    if isinstance(value, list):
        return ",".join(value) or "-"
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
