"""Commands that create a project and configure its speakers."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curation.cli.engines import ENGINE_KINDS, EngineCommand, EngineUrls
from curation.cli.terminal import CommandError, ProjectDirectory, create_decision_context, open_project, print_warning

if TYPE_CHECKING:
    from curation.review.speakers import SpeakerProfile

app = typer.Typer()


@app.command("init")
def create_project(
    project_directory: ProjectDirectory,
    language: Annotated[
        str, typer.Option("--language", metavar="CODE", help="The script's language, such as en or ja.")
    ],
    whisper_model: Annotated[
        str | None,
        typer.Option("--whisper", metavar="NAME", help="Default: small, or large-v3-turbo where there is CUDA."),
    ] = None,
    engine_kind: Annotated[
        str, typer.Option("--engine", metavar="KIND", help=f"For scripts' speakers: {ENGINE_KINDS} or none.")
    ] = "none",
    urls: EngineUrls = None,
    command: EngineCommand = None,
) -> None:
    """Create a project."""
    from curation.project import engine_config, trust
    from curation.project.project import Project

    has_engine = engine_kind != "none" or urls or command
    engine_table = engine_config.build_engine_table(engine_kind, None, urls, command) if has_engine else {}
    with Project.create(project_directory, language, whisper_model, engine_kind, engine_table) as project:
        trust.grant_permissions(project, trust.list_permissions(project.settings))  # The user has just typed them.
        print(f"Made a project in {project.directory}. Next, import a script, a take list or a directory of audio.")


@app.command("speaker")
def configure_speaker(
    project_directory: ProjectDirectory,
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Omit it to list the speakers.")] = None,
    engine_name: Annotated[
        str | None, typer.Option("--engine", metavar="NAME", help="An engine of takeroom.toml, or none.")
    ] = None,
    voice: Annotated[
        str | None, typer.Option("--voice", help='One of the engine\'s voices; "" for its default.')
    ] = None,
    reference_path: Annotated[
        Path | None, typer.Option("--reference", metavar="FILE", help="The base reference.")
    ] = None,
    reference_text: Annotated[
        str | None, typer.Option("--reference-text", help="The transcript of the base reference.")
    ] = None,
    clear_reference: Annotated[bool, typer.Option("--clear-reference", help="Remove the base reference.")] = False,
) -> None:
    """Show speakers, or set one's engine and base reference."""
    from curation import scheduler
    from curation.review import speakers

    with open_project(project_directory) as project:
        if name is not None:
            context = create_decision_context()
            speakers.configure_speaker(
                project, context, name, engine_name, voice, reference_path, reference_text, clear_reference
            )
            if engine_name or voice is not None or reference_path or clear_reference:
                print_warning(scheduler.START_GENERATION_HINT)
        elif engine_name or voice or reference_path or reference_text or clear_reference:
            raise CommandError("Name the speaker to change: takeroom speaker DIR NAME ...")
        for profile in speakers.list_speaker_profiles(project):
            if name in (None, profile.name):
                print(_format_speaker(profile))
                for fault in profile.shared_faults:
                    print(f"  {fault.describe()}")


@app.command("accept-fault")
def accept_shared_fault(
    project_directory: ProjectDirectory,
    speaker_name: Annotated[str, typer.Argument(metavar="SPEAKER")],
    flag_name: Annotated[str, typer.Argument(metavar="FAULT", help="As `takeroom speaker` names it, such as hum.")],
    should_withdraw: Annotated[bool, typer.Option("--withdraw", help="Stop accepting it.")] = False,
) -> None:
    """Accept a fault that most of a speaker's takes share, so that they can be approved unheard."""
    from curation.review import fault_acceptance

    apply_step = fault_acceptance.withdraw_acceptance if should_withdraw else fault_acceptance.accept_fault
    with open_project(project_directory) as project:
        print(apply_step(project, create_decision_context(), speaker_name, flag_name))


@app.command("anchor")
def set_anchor(
    project_directory: ProjectDirectory,
    speaker_name: Annotated[str, typer.Argument(metavar="SPEAKER")],
    emotion: Annotated[str, typer.Argument(metavar="EMOTION")],
    audio_path: Annotated[
        Path | None, typer.Option("--audio", metavar="FILE", help="A clip to use, with --text.")
    ] = None,
    text: Annotated[str, typer.Option("--text", help="The transcript of the clip.")] = "",
    take_id: Annotated[int | None, typer.Option("--take", metavar="TAKE_ID", help="A take to use instead.")] = None,
) -> None:
    """Use an existing clip as an anchor."""
    from curation.project.decision_log import get_local_reviewer
    from curation.review import anchors

    with open_project(project_directory) as project:
        if audio_path and take_id is None:
            anchors.set_anchor_from_file(project, speaker_name, emotion, audio_path, text, get_local_reviewer())
        elif take_id is not None and not audio_path:
            mismatch = anchors.set_anchor_from_take(
                project, speaker_name, emotion, take_id, get_local_reviewer(), accept_mismatch=True
            )
            if mismatch:
                print_warning(mismatch.describe())
        else:
            raise CommandError("Give either --audio FILE with --text, or --take TAKE_ID.")
    print(f'It is now the anchor of "{speaker_name}" for {emotion}.')


@app.command("neutral")
def mark_takes_neutral(
    project_directory: ProjectDirectory,
    take_ids: Annotated[list[int], typer.Argument(metavar="TAKE_ID")],
    should_remove: Annotated[bool, typer.Option("--remove", help="Stop counting them.")] = False,
) -> None:
    """Count takes towards their speaker's neutral baseline."""
    from curation.review import speakers

    with open_project(project_directory) as project:
        speakers.mark_takes_neutral(project, take_ids, create_decision_context(), not should_remove)
    print(f"Takes {'no longer ' if should_remove else ''}named as neutral: {len(set(take_ids))}.")


def _format_speaker(profile: "SpeakerProfile") -> str:
    anchors = ", ".join(f"{emotion} (take {take_id})" for emotion, take_id in profile.anchor_ids.items())
    return (
        f"{profile.name}: engine {profile.engine or 'none'}, voice {profile.voice or 'default'}, "
        f"base reference {profile.reference_path or 'none'}, neutral takes {profile.neutral_take_count}, "
        f"anchors {anchors or 'none'}"
    )
