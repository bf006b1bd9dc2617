"""A PostgreSQL server of our own, on loopback, for the tests and the benchmarks."""

import os
import shutil
import subprocess
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg

from tests.support.network import find_free_port


def find_program_directory() -> Path | None:
    initdb_path = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(initdb_path).resolve().parent if initdb_path else None


class PostgresServer:
    def __init__(self, directory: Path) -> None:
        self._data = directory / "data"
        self._port = find_free_port()
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(directory, self._user)
        self._run_program(
            "initdb", "--username=takeroom", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"
        )

    def start(self) -> None:
        options = f"-p {self._port} -c listen_addresses=127.0.0.1 -c unix_socket_directories="
        self._run_program("pg_ctl", "start", "--wait", "-o", options, "-l", str(self._data / "log"))

    def stop(self) -> None:
        self._run_program("pg_ctl", "stop", "--mode=immediate")

    def create_database(self) -> str:
        server, name = f"postgresql://takeroom@127.0.0.1:{self._port}", f"d{uuid.uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run_program(self, program: str, *arguments: str) -> None:
        command = [str((find_program_directory() or Path()) / program), *arguments, "-D", str(self._data)]
        subprocess.run(command, user=self._user, cwd=self._data.parent, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def run_postgres() -> Iterator[PostgresServer]:
    with tempfile.TemporaryDirectory() as directory:
        (server := PostgresServer(Path(directory))).start()
        try:
            yield server
        finally:
            server.stop()
