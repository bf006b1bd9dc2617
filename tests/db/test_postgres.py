"""Tests on a real PostgreSQL server. `pytest --postgres` runs every other test on it too."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from curation import scheduler
from curation.maintenance import ledger_transfer
from curation.project.decision_log import DecisionContext
from curation.project.project import Project
from curation.report import corpus_report
from curation.review import bulk, decisions, line_view, review_queue
from curation.review.take_list import list_takes
from curation.worker import status
from db import postgres as postgres_driver
from db import schema_version
from db.ledger import Ledger, LedgerError
from db.review_queue import QueueFilters
from db.tables import Base
from tests.support.fake_cli import FAKE_CLI_COMMAND
from tests.support.project_builder import ProjectBuilder


@pytest.fixture
def sqlite_builder(tmp_path):
    builder = ProjectBuilder(tmp_path, engine="kokoro")
    yield builder
    builder.project.ledger.close()


def read_project_state(directory):
    with Project(directory) as project:
        takes = [take | {"audio": Path(take["audio"]).name} for take in list_takes(project)]
        notes = [line_view.build_line_view(project, line)["notes"] for line in (1, 2)]
        queue_lists = (
            review_queue.get_review_queue(project, QueueFilters(search="WE")),
            review_queue.list_anchor_entries(project),
            review_queue.list_history_entries(project, "tester"),
        )
        return takes, notes, queue_lists, corpus_report.build_report(project)


def test_a_project_moves_to_postgres_and_back_without_loss(sqlite_builder, postgres, takeroom):
    sqlite_builder.import_rows({"text": "Plain, 100%."}, {"text": "We won.", "emotion": "喜び", "speaker": "みお"})
    sqlite_builder.run_worker()
    sqlite_builder.approve_takes(1, sqlite_builder.list_field("id", role="anchor", emotion="喜び")[0])
    sqlite_builder.run_worker()
    sqlite_builder.reject_takes(2)
    sqlite_builder.undo_step()
    decisions.add_note(sqlite_builder.project, 1, "'); DROP TABLE takes; --", DecisionContext("tester"))
    directory, url = sqlite_builder.project.directory, postgres.create_database()
    original_state = read_project_state(directory)

    assert "no password" in takeroom("move", directory, url.replace("@", ":hunter2@"))[2]
    (user_copy := directory / "ledger.sqlite.bak").write_bytes(b"the user's own")
    assert takeroom("move", directory, url)[0] == 0 and user_copy.exists()
    assert read_project_state(directory) == original_state and not list(directory.glob("*.sqlite"))
    with pytest.raises(LedgerError):  # An app that was running must not write to the old ledger.
        sqlite_builder.approve_takes(2)

    project_id, sqlite_builder.project = sqlite_builder.project.id, Project(directory)
    assert sqlite_builder.project.id == project_id
    with sqlite_builder.project.ledger.read() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), Base.metadata) == []
    with psycopg.connect(url) as connection, pytest.raises(psycopg.IntegrityError, match="append-only"):
        connection.execute("DELETE FROM decisions")
    decisions.add_note(sqlite_builder.project, 2, "a\0b", DecisionContext("tester"))
    sqlite_builder.run_worker(3)
    assert bulk.approve_picks(sqlite_builder.project, "tester").approved_count == 1
    assert takeroom("backup", directory, sqlite_builder.directory / "backup")[0] == 0
    postgres_state = read_project_state(directory)
    assert "has tables in it" in takeroom("move", sqlite_builder.directory / "backup", url)[2]
    assert takeroom("move", directory, "sqlite")[0] == 0
    assert (
        read_project_state(directory)
        == read_project_state(sqlite_builder.directory / "backup")
        == postgres_state
        != original_state
    )
    assert takeroom("backup", directory, sqlite_builder.directory / "backup")[0] == takeroom("check", directory)[0] == 0


SUSPENDED_WRITER = """
import os, signal, sys
from db import ledger, postgres
postgres.IDLE_TIMEOUT_SECONDS = 5
with ledger.Ledger(sys.argv[1]).write():
    print(flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)
"""


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="It needs POSIX signals.")
def test_a_suspended_writer_is_named_and_loses_the_lock(postgres, monkeypatch, caplog):
    url = postgres.create_database()
    long_timeout_ledger = Ledger(url)
    monkeypatch.setattr("db.ledger._LOCK_TIMEOUT_SECONDS", 0.2)
    ledger = Ledger(url)
    command = [sys.executable, "-c", SUSPENDED_WRITER, url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8") as writer:
        try:
            writer.stdout.readline()
            with pytest.raises(LedgerError, match=f"held by .takeroom pid {writer.pid} on "), ledger.write():
                pass
            assert f"takeroom pid {writer.pid}" in caplog.text
            with long_timeout_ledger.write() as session:
                assert session.connection().exec_driver_sql("SHOW transaction_isolation").scalar() == "read committed"
        finally:
            writer.send_signal(signal.SIGCONT)
        assert "LedgerError" in writer.stderr.read()


def test_a_long_write_outlasts_the_idle_timeout(postgres, monkeypatch):
    monkeypatch.setattr(postgres_driver, "IDLE_TIMEOUT_SECONDS", 3.0)
    ledger = Ledger(postgres.create_database())
    with ledger.write() as session:
        time.sleep(3.5)
        schema_version.migrate_schema(session.connection(), "0001")
    assert ledger.get_schema_version() == "0001"


def test_three_workers_share_the_work_though_one_is_killed_and_the_database_restarts(sqlite_builder, postgres):
    sqlite_builder.import_rows(*({"text": f"Line {number}."} for number in range(15)))
    ledger_transfer.move_ledger(sqlite_builder.project, postgres.create_database())
    sqlite_builder.project, log_path = Project(sqlite_builder.project.directory), sqlite_builder.directory / "calls"
    environment = os.environ | {"FAKE_ENGINE_LOG": str(log_path), "FAKE_ENGINE_SECONDS": "0.3"}
    workers = [
        subprocess.Popen([*FAKE_CLI_COMMAND, "worker", sqlite_builder.project.directory], env=environment)
        for _ in range(3)
    ]

    def list_calls():
        return [row.split("\t", 1) for row in log_path.read_text("utf-8").splitlines()] if log_path.exists() else []

    def wait_until(condition):
        while not condition():
            assert workers[1].poll() is None and workers[2].poll() is None
            time.sleep(0.1)

    try:
        wait_until(lambda: len(status.get_status(sqlite_builder.project).workers) == 3)
        scheduler.schedule_missing_takes(sqlite_builder.project, 4)
        wait_until(lambda: len({pid for pid, _ in list_calls()}) == 3 and list_calls()[-1][0] == str(workers[0].pid))
        workers[0].kill()
        wait_until(lambda: not status.get_status(sqlite_builder.project).pending_take_count)
        assert sqlite_builder.list_field("gate") == ["pass"] * 60
        assert len(list_calls()) <= 62  # The killed worker's take is requested again, after one probe of the engine.

        postgres.stop()
        time.sleep(1)
        postgres.start()
        scheduler.schedule_missing_takes(sqlite_builder.project, 5)
        wait_until(lambda: not status.get_status(sqlite_builder.project).pending_take_count)
        assert sqlite_builder.list_field("gate") == ["pass"] * 75
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()
