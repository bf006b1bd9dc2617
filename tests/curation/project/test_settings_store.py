"""One settings snapshot for each operation, edits of the file, and capabilities in the ledger."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from curation.errors import TakeroomError
from curation.project import engine_config, trust
from curation.project.decision_log import DecisionContext
from curation.project.model_cache import ModelCache
from curation.project.project import Project
from curation.project.settings_store import SettingsStore
from curation.scoring import verdicts

DECLARING_PROGRAM = "print('takeroom ' + open('declaration.json').read()); input()"


@pytest.fixture
def command_project(builder):
    project = builder.project
    builder.import_rows({"text": "One."})
    (project.directory / "engine.py").write_text(DECLARING_PROGRAM, "utf-8")
    table = {"kind": "command", "command": [sys.executable, "engine.py"]}
    project.edit_settings({("engines", "custom"): table, ("engine",): "custom"})
    trust.grant_permissions(project, trust.list_permissions(project.settings))
    return project


def start_engine(project, declaration):
    (project.directory / "declaration.json").write_text(declaration, "utf-8")
    with closing(ModelCache(project)) as models:
        models.get_engine("custom", project.settings)


def get_capabilities(project):
    return project.settings.engines["custom"].can


def test_an_operation_reads_the_file_once_and_the_next_sees_an_edit(builder, monkeypatch):
    project, reads, read_file = builder.project, [], SettingsStore.read_file
    monkeypatch.setattr(SettingsStore, "read_file", lambda store: reads.append(store) or read_file(store))
    with project.pin_settings():
        assert project.settings.seeds == 4
        builder.edit_settings("seeds = 4", "seeds = 5")
        assert (project.settings.seeds, len(reads)) == (4, 1)
        with ThreadPoolExecutor() as pool:
            assert pool.submit(lambda: project.settings.seeds).result() == 5
    with project.pin_settings():
        assert project.settings.seeds == 5


def test_an_operation_sees_its_own_edit(builder):
    with builder.project.pin_settings():
        assert builder.project.settings.seeds == 4
        builder.project.edit_settings({("seeds",): 5})
        assert builder.project.settings.seeds == 5


def test_the_code_after_a_nested_operation_never_sees_older_settings(builder):
    with builder.project.pin_settings():
        assert builder.project.settings.seeds == 4
        builder.edit_settings("seeds = 4", "seeds = 5")
        with builder.project.pin_settings():
            assert builder.project.settings.seeds == 5
        assert builder.project.settings.seeds == 5


def test_verdicts_written_with_outdated_settings_are_rebuilt(builder):
    builder.import_rows({"text": "The gate is open.", "audio": builder.write_clip("The gate is often.")})
    builder.run_worker()
    with builder.project.pin_settings():
        pinned_settings = builder.project.settings
        with Project(builder.project.directory) as other_project:
            other_project.edit_settings({("gate", "ratio"): 1, ("gate", "ratio_without_tail"): 1})
            verdicts.update_outdated_verdicts(other_project)
        with builder.project.ledger.write() as session:
            verdicts.update_verdicts(session, pinned_settings, [1])
    assert builder.list_field("gate") == ["fail"]


def test_a_failed_transaction_restores_the_file(builder):
    project, original_data = builder.project, builder.project.read_settings_file()
    with project.pin_settings():
        with pytest.raises(RuntimeError), project.ledger.write() as session:
            project.edit_settings({("seeds",): 5}, session)
            raise RuntimeError
        assert (project.read_settings_file(), project.settings.seeds) == (original_data, 4)


def test_declared_capabilities_are_stored_in_the_ledger(command_project):
    original_data = command_project.read_settings_file()
    with command_project.pin_settings():
        assert get_capabilities(command_project) is None
        start_engine(command_project, '{"seed": true}')
        assert get_capabilities(command_project).seed
    assert command_project.read_settings_file() == original_data
    with Project(command_project.directory) as other_project:
        assert get_capabilities(other_project).seed


def test_capabilities_in_the_file_apply_until_the_engine_declares_others(command_project):
    command_project.edit_settings({("engines", "custom", "can"): {"instructions": True}})
    assert get_capabilities(command_project).instructions
    start_engine(command_project, '{"seed": true}')
    assert get_capabilities(command_project).seed and not get_capabilities(command_project).instructions
    command_project.edit_settings({("engines", "custom", "can"): {"reference": True}})
    assert get_capabilities(command_project).reference


def test_connecting_the_same_command_again_discards_its_declaration(command_project):
    start_engine(command_project, '{"seed": true}')
    command = f'"{sys.executable}" engine.py'
    engine_config.connect_engine(command_project, DecisionContext("tester"), "custom", command=command)
    assert get_capabilities(command_project) is None


def test_a_declaration_without_the_projects_language_can_be_corrected(command_project):
    with pytest.raises(TakeroomError, match="speaks ja, not en"):
        start_engine(command_project, '{"languages": ["ja"]}')
    start_engine(command_project, '{"languages": ["en"]}')
    assert get_capabilities(command_project).languages == ("en",)
