"""A backup replaces an earlier one only if it supersedes everything in it."""

import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from curation import scheduler
from curation.errors import TakeroomError
from curation.ingest import importer
from curation.maintenance import integrity, reclaim
from curation.maintenance.backup import back_up_project
from curation.project.decision_log import DecisionContext
from curation.project.export_destination import BACKUP_MARKER_NAME
from curation.project.project import Project
from curation.review import decisions, speakers
from curation.review.take_list import list_takes
from curation.ui import accounts
from curation.worker.status import cancel_planned_work
from tests.support.project_builder import ProjectBuilder

FORMAT_0003_PROJECT = Path(__file__).parents[2] / "db" / "kept" / "format-0003.zip"
CHANGES = {
    "takes": lambda builder, project: import_row(
        builder, project, id="a", text="One.", audio=builder.write_clip("One.")
    ),
    "lines": lambda builder, project: import_row(builder, project, text="New."),
    "texts": lambda builder, project: import_row(builder, project, id="b", text="Corrected."),
    "decisions": lambda builder, project: decisions.add_note(project, 1, "Breath.", DecisionContext("tester")),
    "speaker": lambda builder, project: speakers.configure_speaker(
        project, DecisionContext("tester"), "default", voice="other"
    ),
    "reviewers": lambda builder, project: accounts.set_password(project, "tester", "a long password"),
    "settings": lambda builder, project: project.edit_settings({("seeds",): 7}),
}


def import_row(builder, project, **row):
    importer.import_source(project, builder.write_table([row]))


def read_state(directory):
    with Project(directory) as project:
        assert integrity.find_audio_faults(project) == []
        takes = [take | {"audio": Path(take["audio"]).name} for take in list_takes(project)]
        return project.id, takes, project.settings.seeds, accounts.list_reviewer_names(project)


@pytest.fixture
def backup_directory(builder):
    builder.import_rows({"id": "a", "text": "One.", "audio": builder.write_clip("One.")}, {"id": "b", "text": "Two."})
    back_up_project(builder.project, builder.directory / "backup")
    return builder.directory / "backup"


@pytest.mark.parametrize("change", CHANGES)
def test_modified_backup_is_not_replaced(builder, backup_directory, change):
    with Project(backup_directory) as project:
        CHANGES[change](builder, project)
    state = read_state(backup_directory)
    with pytest.raises(TakeroomError, match=r"holds .* that the project does not"):
        back_up_project(builder.project, backup_directory)
    assert read_state(backup_directory) == state


@pytest.mark.parametrize("change", [name for name in CHANGES if name != "settings"])
def test_older_project_copy_does_not_replace_a_newer_backup(builder, backup_directory, change):
    older_directory = shutil.copytree(backup_directory, builder.directory / "older")
    CHANGES[change](builder, builder.project)
    back_up_project(builder.project, backup_directory)
    with Project(older_directory) as project, pytest.raises(TakeroomError, match="that the project does not"):
        back_up_project(project, backup_directory)
    assert read_state(backup_directory) == read_state(builder.project.directory)


def test_decision_in_the_backup_during_the_copy_is_retained(builder, backup_directory):
    def decide_in_backup(clips):
        with Project(backup_directory) as project:
            CHANGES["decisions"](builder, project)
            with pytest.raises(TakeroomError, match="Another backup"):
                back_up_project(builder.project, backup_directory)
        return clips

    with pytest.raises(TakeroomError, match=r"holds decisions \(1\)"):
        back_up_project(builder.project, backup_directory, decide_in_backup)
    assert read_state(backup_directory) == read_state(builder.project.directory)


def test_reading_the_backup_and_reclaiming_or_cancelling_in_the_project_do_not_block_a_backup(
    builder_with_engine, takeroom
):
    builder_with_engine.import_rows({"text": "One."})
    builder_with_engine.run_worker(2)
    builder_with_engine.approve_takes(1)
    scheduler.schedule_missing_takes(builder_with_engine.project, 4)
    builder_with_engine.project.edit_settings({("gate", "ratio"): 0.5})  # The backup then has verdicts to update.
    back_up_project(builder_with_engine.project, backup_directory := builder_with_engine.directory / "backup")
    for command in (
        ["takes"],
        ["report"],
        ["check"],
        ["export", builder_with_engine.directory / "out", "--format", "ljspeech"],
    ):
        assert takeroom(command[0], backup_directory, *command[1:])[0] == 0
    cancel_planned_work(builder_with_engine.project)
    builder_with_engine.reject_takes(2)
    assert reclaim.reclaim_space(builder_with_engine.project, dry_run=False).take_count == 1
    builder_with_engine.project.edit_settings({("seeds",): 7})
    assert back_up_project(builder_with_engine.project, backup_directory) == (0, [])
    assert read_state(backup_directory) == read_state(builder_with_engine.project.directory)
    assert "seeds = 7" not in (backup_directory / "backups" / "takeroom.toml").read_text("utf-8")


def test_clip_corrupted_at_the_same_size_is_copied_again_or_reported(builder, backup_directory):
    source_path = Path(builder.list_field("audio")[0])
    copy_path, damaged_data = (
        backup_directory / source_path.relative_to(builder.project.directory),
        bytes(source_path.stat().st_size),
    )
    copy_path.write_bytes(damaged_data)
    assert (
        back_up_project(builder.project, backup_directory) == (1, [])
        and copy_path.read_bytes() == source_path.read_bytes()
    )
    for path in (source_path, copy_path):
        path.write_bytes(damaged_data)
    assert "is not in the backup" in str(back_up_project(builder.project, backup_directory).failures[0])


def test_project_is_identified_by_id_not_path(builder, backup_directory):
    builder.project.ledger.close()
    moved_directory = builder.project.directory.rename(builder.directory / "moved")
    with Project(moved_directory) as project:
        assert back_up_project(project, backup_directory) == (0, [])
    with (
        ProjectBuilder(builder.directory).project as other_project,
        pytest.raises(TakeroomError, match="another project"),
    ):
        back_up_project(other_project, backup_directory)
    with Project(shutil.copytree(backup_directory, builder.directory / "restored")) as restored_project:
        CHANGES["takes"](builder, restored_project)
        assert back_up_project(restored_project, backup_directory) == (1, [])


def test_interrupted_backup_leaves_the_earlier_backup_valid(builder, backup_directory):
    state = read_state(backup_directory)
    builder.import_takes("Three.", "joy", 0, 0.1)

    def interrupt_copy(clips):
        yield clips[0]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        back_up_project(builder.project, backup_directory, interrupt_copy)
    assert read_state(backup_directory) == state
    back_up_project(builder.project, backup_directory)
    assert read_state(backup_directory) == read_state(builder.project.directory)


@pytest.mark.parametrize("case", ["unchanged", "opened", "decided", "configured", "foreign"])
def test_legacy_backup_is_replaced_only_if_the_project_supersedes_it(tmp_path, builder, takeroom, case):
    zipfile.ZipFile(FORMAT_0003_PROJECT).extractall(tmp_path / "old")
    directory = tmp_path / "old" / "project"
    backup_directory = shutil.copytree(directory, tmp_path / "backup")
    (backup_directory / BACKUP_MARKER_NAME).write_bytes(b"/where/the/project/was")
    if case == "opened":
        read_state(backup_directory)
    elif case == "decided":
        with closing(sqlite3.connect(backup_directory / "ledger.sqlite")) as connection, connection:
            connection.execute(
                "INSERT INTO decisions (step, line_id, action, text, heard, was_pick, reviewer, at) "
                "VALUES ('later', 1, 'note', '', 0, 0, 'tester', '2030-01-01 00:00:00')"
            )
    elif case == "configured":
        with (backup_directory / "takeroom.toml").open("a", encoding="utf-8") as file:
            file.write("# Edited.\n")
    exit_status, _, message = takeroom(
        "backup", builder.project.directory if case == "foreign" else directory, backup_directory
    )
    expected_errors = {
        "decided": "decisions (1)",
        "configured": "changes to takeroom.toml",
        "foreign": "another project",
    }
    if case in expected_errors:
        assert exit_status == 1 and expected_errors[case] in message
    else:
        assert exit_status == 0 and read_state(backup_directory) == read_state(directory)
        assert takeroom("backup", directory, backup_directory)[0] == 0


def test_backup_never_opens_its_ledger_in_wal_mode(builder, backup_directory):
    """WAL needs a shared-memory file, which a network drive cannot provide."""

    def check_no_wal_files(clips):
        assert not [*backup_directory.glob("*-wal"), *backup_directory.glob("*-shm")]
        return clips

    back_up_project(builder.project, backup_directory, check_no_wal_files)
    with closing(sqlite3.connect(backup_directory / "ledger.sqlite")) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("delete",)
    assert read_state(backup_directory) == read_state(builder.project.directory)
