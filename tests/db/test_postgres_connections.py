"""A PostgreSQL URL with `options`, and a real PgBouncer in transaction mode."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest

from curation.errors import TakeroomError
from curation.maintenance.ledger_transfer import move_ledger
from curation.project.project import Project
from db.ledger import Ledger
from db.postgres import open_connection
from tests.support.network import find_free_port
from tests.support.project_builder import ProjectBuilder

SEARCH_PATH_OPTION = "?options=-csearch_path%3Dvoice"
PGBOUNCER_CONFIG = """
[databases]
* = host=127.0.0.1 port={server_port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = {directory}/users.txt
pool_mode = transaction
; Consecutive transactions of a client get different server connections.
server_round_robin = 1
"""


@pytest.fixture
def sqlite_builder(tmp_path):
    builder = ProjectBuilder(tmp_path, engine="kokoro")
    yield builder
    builder.project.ledger.close()


@pytest.fixture
def database_url(postgres):
    url = postgres.create_database()
    with psycopg.connect(url) as connection:
        connection.execute("CREATE SCHEMA voice")
    return url


@pytest.fixture
def pooled_url(database_url):
    if not (program := shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")):
        pytest.skip("PgBouncer is not installed.")
    server_port, port = urlsplit(database_url).port, find_free_port()
    url = database_url.replace(f":{server_port}/", f":{port}/")
    user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # PgBouncer refuses to run as root.
    with tempfile.TemporaryDirectory() as directory:
        config_path = Path(directory, "pgbouncer.ini")
        config_path.write_text(
            PGBOUNCER_CONFIG.format(server_port=server_port, port=port, directory=directory), "utf-8"
        )
        Path(directory, "users.txt").write_text('"takeroom" ""\n', "utf-8")
        if user:
            shutil.chown(directory, user)
        with subprocess.Popen([program, "--quiet", config_path], user=user) as process:
            try:
                wait_until_connectable(url, process)
                yield url
            finally:
                process.kill()


def wait_until_connectable(url, process):
    for _ in range(200):
        assert process.poll() is None
        try:
            return psycopg.connect(url).close()
        except psycopg.OperationalError:
            time.sleep(0.05)
    pytest.fail(f"Cannot connect to {url}.")


def move_and_reopen(builder, url):
    move_ledger(builder.project, url)
    builder.project = Project(builder.project.directory)


def generate_and_approve(builder):
    builder.import_rows(*({"text": f"Line {index}."} for index in range(4)))
    builder.run_worker()
    builder.approve_takes(1)
    assert builder.list_field("gate") == ["pass"] * 8 and builder.list_field("id", decision="approved") == [1]


def list_table_schemas(url):
    query = "SELECT tablename, schemaname FROM pg_tables WHERE tablename IN ('takes', 'huey_task') ORDER BY tablename"
    with psycopg.connect(url) as connection:
        return connection.execute(query).fetchall()


def test_url_options_apply_to_the_ledger_and_the_job_queue(sqlite_builder, database_url):
    move_and_reopen(sqlite_builder, database_url + SEARCH_PATH_OPTION)
    generate_and_approve(sqlite_builder)
    assert list_table_schemas(database_url) == [("huey_task", "voice"), ("takes", "voice")]


def test_a_ledger_in_the_default_schema_opens_despite_url_options(sqlite_builder, database_url):
    """This is the state that 0.1.0 left, since it ignored `options`."""
    sqlite_builder.import_takes("One.", "joy", 0.1)
    move_and_reopen(sqlite_builder, database_url)
    sqlite_builder.edit_settings(database_url, database_url + SEARCH_PATH_OPTION)
    sqlite_builder.project.ledger.close()
    shutil.rmtree(sqlite_builder.project.state_directory)
    for _ in range(2):  # The first write creates a mark, which the second attempt must accept.
        sqlite_builder.project = Project(sqlite_builder.project.directory)
        sqlite_builder.approve_takes(1)
        assert sqlite_builder.list_field("decision") == ["approved"]
        sqlite_builder.project.ledger.close()


def test_another_projects_ledger_in_the_default_schema_is_not_opened(sqlite_builder, database_url, tmp_path):
    with ProjectBuilder(tmp_path / "other").project as other_project:
        move_ledger(other_project, database_url)
    sqlite_builder.import_takes("One.", "joy", 0.1)
    sqlite_builder.edit_settings('ledger = ""', f'ledger = "{database_url}{SEARCH_PATH_OPTION}"')
    with pytest.raises(TakeroomError, match="holds no ledger"):
        Project(sqlite_builder.project.directory)


def test_a_project_works_through_pgbouncer(sqlite_builder, pooled_url, database_url):
    move_and_reopen(sqlite_builder, pooled_url)
    generate_and_approve(sqlite_builder)
    assert list_table_schemas(database_url) == [("huey_task", "public"), ("takes", "public")]


def test_settings_do_not_leak_to_other_clients_of_the_pool(pooled_url):
    with closing(Ledger(pooled_url)) as ledger:
        for open_transaction in (ledger.read, ledger.write):
            with open_transaction() as session:
                assert session.connection().exec_driver_sql("SHOW lock_timeout").scalar() == "1min"
            with psycopg.connect(pooled_url) as connection:
                assert connection.execute("SHOW lock_timeout").fetchone() == ("0",)


def test_statements_are_prepared_only_on_a_direct_connection(pooled_url, database_url):
    with open_connection(database_url) as direct_connection, open_connection(pooled_url) as pooled_connection:
        assert direct_connection.prepare_threshold is not None and pooled_connection.prepare_threshold is None


def test_a_direct_connection_has_the_settings_in_every_transaction(database_url):
    with closing(Ledger(database_url)) as ledger:
        for open_transaction in (ledger.read, ledger.write, ledger.read):
            with open_transaction() as session:
                query = "SELECT current_setting('lock_timeout'), current_setting('jit')"
                assert session.connection().exec_driver_sql(query).one() == ("1min", "off")
