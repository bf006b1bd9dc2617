import inspect
import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from typer.models import ArgumentInfo

from curation import cli
from curation.project import settings

ROOT = Path(__file__).parents[3]
PUBLIC_FIELDS = """id line speaker emotion text role audio source seed parent direction transcript ratio tail gate
    flags cosine expression rank decision"""


def test_takes_lists_unscored_takes_with_the_public_fields(builder, takeroom):
    builder.import_takes("日本語", "joy", 0)
    exit_code, stdout, _ = takeroom("takes", builder.project.directory, "--json")
    (take,) = map(json.loads, stdout.splitlines())
    assert (exit_code, take["gate"], take["text"]) == (0, "unchecked", "日本語")
    assert set(PUBLIC_FIELDS.split()) <= set(take)
    assert Path(take["audio"]).is_file()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("init {new} --language JP", 'use "ja"'),
        ("init {new} --language klingon", "not a language code"),
        ("init {new} --language de --engine kokoro", "speaks en, ja"),
        ("init {new} --language en --engine other", 'no engine "other"'),
        ("init {project} --language en", "a project already"),
        ("takes {new}", "not a project"),
        ("import {project} {new}", "not found"),
        ("approve {project}", "either take ids or --picks"),
        ("approve {project} 99999999999999999999", "no take"),
        ("run {project} --seeds 0", "1 to 64"),
        ("export {project} {new} --format wav", "choose from"),
        ("export {project} {new} --format ljspeech", "empty"),
        ("speaker {project} nobody --engine kokoro", "no speaker"),
        ("serve {project} --host 0.0.0.0", "needs a login"),
        ("serve {project} --share", "needs a login"),
        ("move {project} mysql://host/db", "must have the form postgresql://"),
        ("train-refiner {project} --data recorded", "no recorded triplets"),
    ],
)
def test_failures_are_one_line(builder, takeroom, arguments, cause):
    paths = {"new": builder.directory / "new", "project": builder.project.directory}
    exit_code, _, stderr = takeroom(*(word.format(**paths) for word in arguments.split()))
    assert (exit_code, stderr.count("\n")) == (1, 1)
    assert cause in stderr
    assert not paths["new"].exists()


@pytest.mark.parametrize(
    ("old_text", "new_text", "cause"),
    [
        ("seeds = 4", "seed = 4", "there is no setting seed"),
        ("ratio = 0.82", "ratio = 82", "gate.ratio: input should be less than or equal to 1"),
        ('device = "auto"', "device = auto", "line"),
        ("# [engines.kokoro.emotions.fear]\n# pitch", "[engines.kokoro.emotions.fear]\npich", "emotions.fear.pich"),
    ],
)
def test_settings_are_validated(builder, takeroom, old_text, new_text, cause):
    builder.edit_settings(old_text, new_text)
    exit_code, _, stderr = takeroom("takes", builder.project.directory)
    assert exit_code == 1
    assert "takeroom.toml" in stderr
    assert cause in stderr


def test_settings_file_shows_every_setting_at_its_default():
    text = settings.render_settings_template("en", "small", "none")
    assert set(tomllib.loads(text.decode())) == set(settings.Settings.model_fields)
    assert settings.parse_settings(text, "") == settings.Settings(
        language="en", whisper="small", engines={"kokoro": {}}
    )


def test_every_command_is_in_the_manual():
    manual = (ROOT / "docs" / "commands.md").read_text("utf-8")
    commands = [command for group in cli.app.registered_groups for command in group.typer_instance.registered_commands]
    assert [command.name for command in commands if f"takeroom {command.name}" not in manual] == []


def test_no_option_name_is_derived_from_a_python_name():
    for group in cli.app.registered_groups:
        for command in group.typer_instance.registered_commands:
            for name, parameter in inspect.signature(command.callback).parameters.items():
                (declaration,) = parameter.annotation.__metadata__
                # Inside `Annotated`, Typer stores an option's name in `default`.
                assert declaration.metavar if isinstance(declaration, ArgumentInfo) else declaration.default != ..., (
                    name
                )


def test_unavailable_model_is_named_and_its_takes_stay_queued(builder, takeroom, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    builder.import_takes("One.", "joy", 0)
    builder.edit_settings('whisper = "tiny"', 'whisper = "absent"')
    exit_code, _, stderr = takeroom("run", builder.project.directory)
    assert (exit_code, stderr.count("\n")) == (1, 1)
    assert "openai/whisper-absent" in stderr
    builder.run_worker()
    assert builder.list_field("gate") == ["pass"]


def test_check_names_lost_audio_and_importing_again_repairs_it(builder, takeroom):
    row = {"text": "One.", "audio": builder.write_clip("One.")}
    builder.import_rows(row)
    Path(builder.list_field("audio")[0]).write_bytes(b"other")
    exit_code, _, stderr = takeroom("check", builder.project.directory)
    assert exit_code == 1 and " was altered (take 1). No seed made it" in stderr
    builder.import_rows(row)
    assert takeroom("check", builder.project.directory)[0] == 0


def list_imported_modules(code):
    script = f"import sys\ntry:\n    {code}\nfinally:\n    print(*sys.modules, file=sys.stderr)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr.split()
    )


@pytest.mark.parametrize("command", ["--help", "takes"])
def test_quick_commands_import_no_slow_package(builder, command):
    builder.import_takes("One.", "joy", 0)
    modules = list_imported_modules(
        f"from curation.cli import main; main([{command!r}, {str(builder.project.directory)!r}])"
    )
    assert not modules & {"torch", "gradio", "alembic"}


def test_web_process_does_not_import_torch():
    assert "torch" not in list_imported_modules("import curation.ui.server, curation.cli.demo, curation.ui.app")
