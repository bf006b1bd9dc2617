import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from benchmarks.kills import downgrade_to_first_format
from curation.project.project import Project
from curation.retakes import triplets
from curation.review import line_view, speakers
from curation.ui import accounts
from db import schema_version
from db.ledger import Ledger, LedgerError
from db.tables import Base

ARCHIVES = sorted(Path(__file__).with_name("kept").glob("format-*.zip"))
COMPARED_FIELDS = "id line speaker emotion text role source seed parent direction decision"


def test_migrations_match_the_table_definitions(builder):
    with builder.project.ledger.read() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), Base.metadata) == []


def test_a_newer_ledger_is_refused_with_its_version(builder):
    with builder.project.ledger.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(LedgerError, match=r"newer Takeroom \(format 9999; this one reads up to"):
        Project(builder.project.directory)


def test_the_error_for_a_corrupt_ledger_has_its_path(tmp_path):
    (tmp_path / "ledger.sqlite").write_bytes(b"not a database at all" * 100)
    with pytest.raises(LedgerError, match=r"ledger\.sqlite: file is not a database"):
        Ledger(tmp_path / "ledger.sqlite").get_schema_version()


def test_the_ledger_is_backed_up_before_a_migration(builder):
    builder.import_takes("One.", "joy", 0)
    builder.approve_takes(1)
    builder.project.ledger.close()
    downgrade_to_first_format(builder.project.directory)
    builder.project = Project(builder.project.directory)
    assert (builder.project.ledger.get_schema_version(), builder.list_field("decision")) == (
        schema_version.list_schema_versions()[-1],
        ["approved"],
    )
    with closing(sqlite3.connect(builder.project.backups_directory / "ledger-format-0001.sqlite")) as backup:
        assert backup.execute("SELECT version_num, action FROM alembic_version, decisions").fetchall() == [
            ("0001", "approve")
        ]


def test_the_current_schema_has_an_archived_project():
    assert ARCHIVES[-1].stem == f"format-{schema_version.list_schema_versions()[-1]}", (
        "Create one with `python -m tests.db.keep`."
    )


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.stem)
def test_an_archived_project_opens_without_loss(archive, tmp_path, takeroom):
    zipfile.ZipFile(archive).extractall(tmp_path)
    directory, expected = tmp_path / "project", json.loads((tmp_path / "expected.json").read_bytes())
    actual_takes = map(json.loads, takeroom("takes", directory, "--json")[1].splitlines())
    assert [{name: take[name] for name in COMPARED_FIELDS.split()} for take in actual_takes] == expected["takes"]
    assert takeroom("check", directory, "--no-remake")[0] == 0
    assert takeroom("export", directory, tmp_path / "out", "--format", "ljspeech")[0] == 0
    assert (tmp_path / "out" / "metadata.csv").read_text("utf-8") == expected["export"]
    with Project(directory) as project:
        assert [note["text"] for note in line_view.build_line_view(project, 1)["notes"]] == ["息が気になる"]
        assert [profile.anchor_ids for profile in speakers.list_speaker_profiles(project)] == expected["anchors"]
        assert [triplet.direction for triplet in triplets.list_triplets(project)] == ["higher"]
        assert accounts.log_in(project, "tester", "a kept password")
