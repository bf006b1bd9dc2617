"""A ledger that was emptied or replaced blocks maintenance commands, and the orphan files of a crash do not."""

import os
import shutil
from pathlib import Path

import pytest

from curation.errors import TakeroomError
from curation.maintenance import integrity, reclaim
from curation.maintenance.backup import back_up_project
from curation.project.project import Project
from curation.ui import accounts
from db.ledger import LedgerError
from tests.support.project_builder import FakeClip, ProjectBuilder


@pytest.fixture
def builder(tmp_path):
    """A project whose ledger is SQLite, even with --postgres."""
    builder = ProjectBuilder(tmp_path)
    builder.import_takes("One.", "neutral", 0, 0.1)
    yield builder
    builder.project.ledger.close()


def copy_ledger(builder, name):
    builder.project.ledger.save_as(path := builder.directory / name)
    return path


def replace_ledger(builder, source):
    builder.project.ledger.close()
    shutil.copy(source, builder.project.ledger_file)
    builder.project = Project(builder.project.directory)


def read_files(*directories):
    return {path: path.read_bytes() for directory in directories for path in directory.rglob("*") if path.is_file()}


def backdate_files(directory):
    for path in directory.rglob("*"):
        os.utime(path, (1e9, 1e9))


def create_wav(builder):
    return builder.models.create_tone(FakeClip("Spare.")).to_wav()


@pytest.mark.parametrize(
    ("fault", "expected_error"),
    [
        ("emptied", "is empty"),
        ("deleted", "is missing"),
        ("re-created", "new or another project's"),
        ("foreign", "new or another project's"),
        ("older", "it has 1, and 2 were saved"),
        ("older without marks", "has no record of 1 of the audio files"),
    ],
)
def test_maintenance_fails_and_deletes_nothing(builder, takeroom, fault, expected_error):
    project, backup_directory = builder.project, builder.directory / "backup"
    builder.reject_takes(1)
    older_path = copy_ledger(builder, "older.sqlite")
    builder.import_takes("Two.", "neutral", 0)
    builder.approve_takes(3)
    back_up_project(project, backup_directory)
    project.ledger.close()
    project.ledger_file.unlink()
    if fault == "emptied":
        project.ledger_file.touch()
    elif fault.startswith("older"):
        shutil.copy(older_path, project.ledger_file)
    elif fault != "deleted":
        other_builder = ProjectBuilder(builder.directory / "other")
        if fault == "foreign":
            other_builder.import_rows({"text": "Other."})
        other_builder.project.ledger.save_as(project.ledger_file)
        other_builder.project.ledger.close()
    if fault.endswith("without marks"):
        shutil.rmtree(project.state_directory)
    backdate_files(project.directory)
    original_files = read_files(project.audio_directory, backup_directory)
    for command in (["check"], ["backup", backup_directory], ["backup", builder.directory / "new"], ["reclaim"]):
        exit_code, _, stderr = takeroom(command[0], project.directory, *command[1:])
        assert exit_code == 1 and (expected_error in stderr or "backup of another project" in stderr)
        assert command[0] == "backup" or (expected_error in stderr and "--accept-ledger" in stderr)
    assert read_files(project.audio_directory, backup_directory) == original_files

    audio_contents = sorted(read_files(project.audio_directory).values())
    assert takeroom("check", project.directory, "--accept-ledger")[0] == 0
    assert sorted(read_files(project.audio_directory, project.audio_store.unknown_directory).values()) == audio_contents
    assert takeroom("backup", project.directory, builder.directory / "new")[0] == 0
    assert takeroom("backup", project.directory, backup_directory)[0] == 1

    shutil.copy(backup_directory / "ledger.sqlite", project.ledger_file)  # The latest ledger is recovered.
    assert takeroom("check", project.directory, "--accept-ledger")[0] == 0
    assert sorted(read_files(project.audio_directory).values()) == audio_contents


@pytest.mark.parametrize("change", ["undo", "script", "reviewer"])
def test_an_older_ledger_that_records_all_audio_is_detected_even_after_writes(builder, caplog, change):
    builder.reject_takes(1)
    older_path = copy_ledger(builder, "older.sqlite")
    if change == "undo":
        builder.undo_step()
    elif change == "script":
        builder.import_rows({"text": "Two."})
    else:
        accounts.set_password(builder.project, "tester", "a long password")
    latest_path = copy_ledger(builder, "latest.sqlite")
    replace_ledger(builder, older_path)
    for _ in range(2):
        for action in (Project.require_current_ledger, lambda project: reclaim.reclaim_space(project, dry_run=False)):
            with pytest.raises(TakeroomError, match="It lacks"):
                action(builder.project)
        builder.approve_takes(2)
    assert caplog.text.count("not this project's latest ledger") == 1
    replace_ledger(builder, latest_path)
    with pytest.raises(TakeroomError, match="It lacks later decisions"):  # Now it lacks the approvals.
        builder.project.require_current_ledger()


def test_a_ledger_that_is_replaced_while_open_acknowledges_no_write(builder):
    copy_ledger(builder, "copy.sqlite").replace(builder.project.ledger_file)
    with pytest.raises(LedgerError, match="removed or replaced while in use"):
        builder.approve_takes(1)


def test_uncommitted_audio_is_not_a_fault_and_is_reclaimed_once_abandoned(builder):
    project = builder.project
    path = project.get_clip_path(project.store_audio(create_wav(builder)))
    with Project(project.directory) as other_project:
        assert integrity.find_audio_faults(other_project) == [] and back_up_project(
            other_project, builder.directory / "backup"
        ) == (
            2,
            [],
        )
        assert reclaim.reclaim_space(other_project, dry_run=False).megabytes == 0 and path.exists()
        backdate_files(project.directory)
        assert reclaim.reclaim_space(other_project, dry_run=False).megabytes > 0 and not path.exists()
    assert list(project.audio_store.pending_directory.iterdir()) == []


def test_discard_removes_only_what_the_caller_alone_created(builder):
    project = builder.project
    committed_data, new_data, shared_data, unknown_data = (create_wav(builder) for _ in range(4))
    (unknown_path := project.get_clip_path(project.store_audio(unknown_data, dry_run=True))).parent.mkdir(exist_ok=True)
    unknown_path.write_bytes(unknown_data)
    existing_data = Path(builder.list_field("audio")[0]).read_bytes()
    clips = [project.store_audio(data) for data in (committed_data, existing_data, unknown_data, shared_data, new_data)]
    with project.ledger.write() as session:
        project.add_clips(session, clips[:1])
    with Project(project.directory) as other_project:
        other_clip = other_project.store_audio(shared_data)
        project.discard_clips(clips)
        assert [project.get_clip_path(clip).exists() for clip in clips] == [True, True, True, True, False]
        other_project.discard_clips([other_clip])
    assert not project.get_clip_path(other_clip).exists()
    assert list(project.audio_store.pending_directory.iterdir()) == []


def test_a_new_project_ignores_the_hidden_files_of_a_deleted_one(builder):
    builder.approve_takes(1)
    builder.project.ledger.close()
    for path in builder.project.directory.glob("[!.]*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    with Project.create(builder.project.directory, "en", "tiny") as project:
        assert project.id != builder.project.id and integrity.find_audio_faults(project) == []
