"""Commands that connect and test engines, and pin model revisions."""

import json
from contextlib import closing
from typing import Annotated

import typer

from curation.cli.terminal import ProjectDirectory, create_decision_context, get_message_language, open_project
from curation.cli.trust import prompt_for_trust

app = typer.Typer()

ENGINE_KINDS = "kokoro, irodori, vllm-omni, chatterbox, gpt-sovits, openai, command"
EngineUrls = Annotated[list[str] | None, typer.Option("--url", help="The server. Repeat it to share the load.")]
EngineCommand = Annotated[
    str | None, typer.Option("--command", help='Your own program, such as "env/bin/python speak.py".')
]
_RESULT_LABELS = {True: "works", False: "FAILS", None: "-"}


@app.command("engine")
def configure_engine(
    project_directory: ProjectDirectory,
    engine_name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="A kind, or a name of yours. Omit it to list the engines.")
    ] = None,
    kind: Annotated[str | None, typer.Option("--kind", help=f"One of: {ENGINE_KINDS}.")] = None,
    urls: EngineUrls = None,
    command: EngineCommand = None,
    model: Annotated[str | None, typer.Option("--model", help="The server's name for its model.")] = None,
    voice: Annotated[str | None, typer.Option("--voice", help="For speakers that have no voice set.")] = None,
    key_env: Annotated[
        str | None, typer.Option("--key-env", metavar="NAME", help="The environment variable that holds the API key.")
    ] = None,
) -> None:
    """Show engines, or connect one."""
    from curation.project import engine_config

    with open_project(project_directory) as project:
        options = {"model": model, "voice": voice, "key_env": key_env}
        if engine_name and engine_config.connect_engine(
            project, create_decision_context(), engine_name, kind, urls, command, None, **options
        ):
            print(f'Speakers that come from a script now use "{engine_name}". `takeroom run` starts generating.')
        for name, config in project.settings.engines.items():
            if engine_name in (None, name):
                location = " ".join(getattr(config, "urls", None) or getattr(config, "command", ["built in"]))
                capabilities = "; ".join(map(str, config.can.list_descriptions())) if config.can else "not started yet"
                print(f"{name} ({config.kind}, {location}): {capabilities}")


@app.command("engine-test")
def check_engine(
    project_directory: ProjectDirectory,
    engine_name: Annotated[str | None, typer.Argument(metavar="NAME", help="Default: the project's engine.")] = None,
    speaker_name: Annotated[
        str | None, typer.Option("--speaker", metavar="NAME", help="The speaker whose voice and reference to use.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object per line of output.")] = False,
) -> None:
    """Test whether an engine's seed, reference and instructions take effect."""
    from curation.errors import TakeroomError
    from curation.maintenance import engine_check
    from curation.messages.formatting import format_message
    from curation.project.model_cache import ModelCache

    suggested_settings = []
    with open_project(project_directory) as project, closing(ModelCache(project)) as models:
        prompt_for_trust(project)
        for finding in engine_check.check_engine(project, models, engine_name, speaker_name):
            text = format_message(finding.message, get_message_language())
            if as_json:
                print(json.dumps({**engine_check.encode_finding(finding), "sentence": text}), flush=True)
            else:
                print(f"{finding.feature:13}{_RESULT_LABELS[finding.works]:7}{text}", flush=True)
            if finding.works is False:
                suggested_settings.append(f"can.{finding.feature} = false")
    if suggested_settings:
        raise TakeroomError(
            "ui.engine_ignores_features",
            "The engine does less than it declares. Fix it, or put {settings} in its table.",
            settings=suggested_settings,
        )


@app.command("models")
def list_models(
    project_directory: ProjectDirectory,
    should_update: Annotated[
        bool, typer.Option("--update", help="Pin the current revisions; if the scorer's changed, score again.")
    ] = False,
) -> None:
    """Show the revision at which each model is pinned."""
    from curation.project import model_revisions
    from curation.scoring import verdicts

    with open_project(project_directory) as project:
        changed_names, is_rescoring = model_revisions.update_pins(project) if should_update else ([], False)
        if should_update:
            verdicts.update_outdated_verdicts(project)
        pins = model_revisions.list_pins(project)
    for spec, revision in pins:
        print(f"{spec.name} {revision}" + (" (updated)" if spec.name in changed_names else ""))
    if not pins:
        print("No model has been used yet.")
    if is_rescoring:
        print("Every take is queued to be scored again, by a running worker or by `takeroom run`. Decisions stay.")
