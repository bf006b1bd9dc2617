"""A project from someone else runs no command and sends no key until the user allows it."""

import shutil
import sys

import pytest

from curation.project import engine_config, trust
from curation.project.decision_log import DecisionContext
from curation.project.model_cache import ModelCache
from curation.project.project import Project
from curation.worker import status

PROGRAM = "open('started', 'w'); print('takeroom {}'); input()"


@pytest.fixture
def untrusted_project(builder):
    builder.import_rows({"text": "One."})
    table = {"kind": "command", "command": [sys.executable, "-S", "-c", PROGRAM]}
    builder.project.edit_settings({("engines", "external"): table, ("engine",): "external"})
    return builder.project


def start_engine(project):
    models = ModelCache(project)
    models.get_engine(project.settings.engine, project.settings)
    models.close()


@pytest.mark.parametrize("command", ["run", "engine-test"])
def test_a_command_is_refused_without_a_terminal(untrusted_project, takeroom, command):
    exit_code, _, stderr = takeroom(command, untrusted_project.directory)
    assert exit_code == 1 and "takeroom trust" in stderr and sys.executable in stderr
    assert not (untrusted_project.directory / "started").exists()
    assert list(map(str, status.list_settings_notes(untrusted_project))) == [stderr.strip()]


def test_trust_is_for_one_command_in_one_directory(untrusted_project, takeroom, tmp_path):
    assert takeroom("trust", untrusted_project.directory)[0] == 0
    start_engine(untrusted_project)
    assert (untrusted_project.directory / "started").exists()
    with (
        Project(shutil.copytree(untrusted_project.directory, tmp_path / "copy")) as copy,
        pytest.raises(trust.UntrustedError),
    ):
        start_engine(copy)
    untrusted_project.edit_settings({("engines", "external", "command"): [sys.executable, "-c", "pass\x1b[2K"]})
    with pytest.raises(trust.UntrustedError, match=r"pass\\x1b"):
        start_engine(untrusted_project)
    assert takeroom("trust", untrusted_project.directory, "--revoke")[1] == "Permissions revoked: 1.\n"


@pytest.mark.parametrize("answer", [True, False])
def test_a_terminal_prompts_until_trust_is_granted(untrusted_project, takeroom, monkeypatch, answer):
    prompts = []
    for stream in (sys.stdin, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    monkeypatch.setattr("typer.confirm", lambda prompt, err: prompts.append(prompt) or answer)
    for _ in range(2):
        takeroom("engine-test", untrusted_project.directory)
    assert (len(prompts), (untrusted_project.directory / "started").exists()) == (1 if answer else 2, answer)


def test_a_key_is_sent_only_to_trusted_urls(builder, serve, takeroom, monkeypatch):
    monkeypatch.setenv("MY_SECRET", "secret")
    project, server = builder.project, serve("openai")
    project.edit_settings({("engines", "openai"): {"urls": [server.url], "key_env": "MY_SECRET"}})
    engine_config.connect_engine(project, DecisionContext("tester"), "openai", urls=[server.url], voice="nova")
    exit_code, _, stderr = takeroom("engine-test", project.directory)
    assert (exit_code, server.requests) == (1, []) and f"MY_SECRET to {server.url}" in stderr
    engine_config.connect_engine(project, DecisionContext("tester"), "openai", key_env="MY_SECRET")
    assert takeroom("engine-test", project.directory)[0] == 0
    project.edit_settings({("engines", "openai", "urls"): [serve("openai").url]})
    assert "takeroom trust" in takeroom("engine-test", project.directory)[2]


def test_the_llm_key_and_a_custom_voice_model_need_trust(builder):
    changes = {("triplets", "llm_url"): "http://127.0.0.1:1", ("triplets", "llm_key_env"): "MY_SECRET"}
    builder.project.edit_settings(changes | {("voice_model",): "ecapa", ("voice_model_source",): "./external"})
    assert [permission.kind for permission in trust.list_permissions(builder.project.settings)] == ["secret", "model"]
