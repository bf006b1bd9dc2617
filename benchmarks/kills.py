"""Kills Takeroom at random times in every phase of work, and compares the result with that of an uninterrupted run.

The engine and the models are fakes, so that hundreds of kills take minutes. It requires POSIX signals.
"""

import os
import random
import signal
import sqlite3
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
import typer

from benchmarks.common import print_table
from curation.maintenance import integrity
from curation.project.project import Project
from curation.review.take_list import list_takes
from db import schema_version
from db.ledger import Ledger
from models import audio
from tests.support.fake_cli import generate_noise, run_fake_cli
from tests.support.forked_command import ForkedCommand
from tests.support.network import find_free_port
from tests.support.rpc_client import RpcClient

PHASES = ("import", "scoring", "generation", "deciding", "export", "migration")
_LINE_COUNT = 12
_DECISION_KEY = "decision"
# The columns of `takes` in the first format that are now in `jobs`. Errors and leases are not converted.
_FIRST_FORMAT_JOB_COLUMNS = {
    "pending": "(SELECT status IN ('queued', 'running') FROM source.jobs WHERE take_id = takes.id)",
    "priority": "(SELECT priority FROM source.jobs WHERE take_id = takes.id)",
    "attempts": "0",
    "error": "NULL",
    "leased_by": "NULL",
}


class KillScenario:
    """One project, from its first import to a migration. A run with no kills measures `durations` for the others."""

    def __init__(
        self, directory: Path, seed: int, durations: dict[str, float] | None = None, kills_per_command: int = 0
    ) -> None:
        self._directory, self._project_directory = directory, directory / "project"
        self._random, self._kills_per_command = random.Random(seed), kills_per_command
        self.durations = durations or {}  # Seconds, by command.
        self.kill_counts: Counter[str] = Counter()
        self._acknowledged_step_ids: list[str] = []

    def run_phases(self) -> dict[str, object]:
        """Return the results that must not depend on the kills."""
        project_directory, output_directory = self._project_directory, self._directory / "out"
        takes_path, script_path = self._write_sources()
        Project.create(project_directory, "en", "tiny", "kokoro").ledger.close()
        self._run_command("import", "import", project_directory, takes_path)
        self._run_command("scoring", "run", project_directory)
        self._run_command("import", "import", project_directory, script_path)
        self._run_command("generation", "run", project_directory, "--seeds", "2", "--auto-anchors")
        self._send_decisions()
        self._run_command("generation", "run", project_directory, "--seeds", "3")
        self._run_command("export", "export", project_directory, output_directory, "--format", "ljspeech")
        self._run_command(None, "undo", project_directory)
        self._run_command("export", "export", project_directory, output_directory, "--format", "ljspeech", "--trim")
        downgrade_to_first_format(project_directory)
        self._run_command("migration", "takes", project_directory)
        with Project(project_directory) as project:
            takes = [{**take, "audio": Path(take["audio"]).name} for take in list_takes(project)]
        paths = [path for path in output_directory.rglob("*") if path.suffix in (".wav", ".csv")]
        return {
            "takes": takes,
            "export": {path.name: path.read_bytes() for path in paths},
            "decisions": self._run_query("SELECT take_id, action FROM decisions"),
        }

    def _write_sources(self) -> tuple[Path, Path]:
        self._directory.mkdir(parents=True)
        emotions, take_rows = ("neutral", "joy"), ["audio,text,emotion,speaker"]
        for number in range(3 * _LINE_COUNT):
            (self._directory / f"{number}.wav").write_bytes(generate_noise(str(number)).to_wav())
            take_rows.append(f"{number}.wav,Recorded line {number // 3}.,{emotions[number // 3 % 2]},recorded")
        script_rows = ["text,emotion", *(f"Scripted line {number}.,{emotions[number % 2]}" for number in range(6))]
        for name, rows in (("takes.csv", take_rows), ("script.csv", script_rows)):
            (self._directory / name).write_text("\n".join(rows), "utf-8")
        return self._directory / "takes.csv", self._directory / "script.csv"

    def _run_command(self, phase: str | None, *arguments: object) -> None:
        """Kill and repeat the command until it completes. With no `phase`, it is never killed."""
        name = " ".join(Path(str(argument)).name for argument in arguments)
        for remaining_kills in range(self._kills_per_command if phase else 0, -1, -1):
            with _start_process(*arguments) as process:
                started_at = time.monotonic()
                status = process.wait(self._random.uniform(0, self.durations[name]) if remaining_kills else None)
                if status is not None:
                    assert status == 0, f"`{name}` exited with status {status}"
                    self.durations.setdefault(name, 0.9 * (time.monotonic() - started_at))
                    return
            self._check_invariants(phase)

    def _send_decisions(self) -> None:
        """Reject one take and approve another on each line. Like the page, resend a step until it is acknowledged."""
        steps = [
            (3 * line_index + offset, action)
            for line_index in range(_LINE_COUNT)
            for offset, action in enumerate(("reject", "approve"), 1)
        ]
        self._run_command(None, "more", self._project_directory, _LINE_COUNT + 1, "--seeds", "8")  # Loads the worker.
        for remaining_kills in range(self._kills_per_command, -1, -1):
            with _start_process("serve", self._project_directory, "--port", find_free_port()) as process:
                client = RpcClient(process.first_line.split()[3])
                remaining_steps = steps[len(self._acknowledged_step_ids) :]
                seconds = self.durations.get(_DECISION_KEY, 0) * len(remaining_steps) / (remaining_kills + 1)
                kill_timer = threading.Timer(self._random.uniform(0, 1.5 * seconds), _kill_process_group, [process.pid])
                if remaining_kills:
                    kill_timer.start()
                started_at = time.monotonic()
                with suppress(httpx.TransportError):
                    for take_id, action in remaining_steps:
                        self._acknowledged_step_ids.append(_send_decision(client, take_id, action))
                    self.durations.setdefault(_DECISION_KEY, (time.monotonic() - started_at) / len(steps))
                if remaining_kills:
                    kill_timer.join()
            self._check_invariants("deciding" if remaining_kills else None)

    def _check_invariants(self, killed_phase: str | None) -> None:
        if killed_phase:
            self.kill_counts[killed_phase] += 1
        assert self._run_query("PRAGMA integrity_check") == [("ok",)]
        step_counts = Counter(step_id for (step_id,) in self._run_query("SELECT step FROM decisions"))
        assert all(step_counts[step_id] == 1 for step_id in self._acknowledged_step_ids), "lost or duplicate decision"
        duplicate_query = "SELECT 1 FROM takes GROUP BY line_id, seed, source HAVING count(*) > 1"
        assert not self._run_query(duplicate_query), "duplicate take"
        if killed_phase != "migration":  # Opening the project would complete the migration.
            with Project(self._project_directory) as project:
                assert not integrity.find_audio_faults(project), "partially written take"
        if (metadata_path := self._directory / "out" / "metadata.csv").exists():
            for row in metadata_path.read_text("utf-8").splitlines():
                audio.load_audio(metadata_path.parent / "wavs" / f"{row.partition('|')[0]}.wav")

    def _run_query(self, query: str) -> list[Any]:
        with closing(sqlite3.connect(self._project_directory / "ledger.sqlite")) as connection:
            return connection.execute(query).fetchall()


def _send_decision(client: RpcClient, take_id: int, action: str) -> str:
    """Return the id of the acknowledged step."""
    version = client.call_function("get_line", line_id=(take_id + 2) // 3)["line_view"]["version"]
    step_id = f"harness0-{take_id}"
    reply = client.call_function(
        "record_decision", take_id=take_id, action=action, expected_version=version, step_id=step_id
    )
    assert reply["ok"], reply
    return step_id


@contextmanager
def _start_process(*arguments: object) -> Iterator[ForkedCommand]:
    """Kill the process group on exit."""
    process = ForkedCommand(run_fake_cli, *arguments)
    try:
        yield process
    finally:
        _kill_process_group(process.pid)
        process.wait()


def _kill_process_group(group_id: int) -> None:
    if sys.platform == "win32":
        raise OSError("This benchmark requires POSIX process groups.")
    with suppress(ProcessLookupError):
        os.killpg(group_id, signal.SIGKILL)


def downgrade_to_first_format(project_directory: Path) -> None:
    """Rewrite the project's ledger in the first format."""
    ledger_path, downgraded_path = project_directory / "ledger.sqlite", project_directory / "old.sqlite"
    with closing(Ledger(downgraded_path)) as ledger, ledger.write() as session:
        schema_version.migrate_schema(session.connection(), schema_version.list_schema_versions()[0])
    with closing(sqlite3.connect(downgraded_path, isolation_level=None)) as connection:
        connection.execute("ATTACH ? AS source", [str(ledger_path)])
        tables = {name for (name,) in connection.execute("SELECT name FROM main.sqlite_master WHERE type = 'table'")}
        for table in tables - {"alembic_version", "sqlite_sequence"}:
            values = {row[1]: f'"{row[1]}"' for row in connection.execute(f"PRAGMA main.table_info({table})")}
            columns = ", ".join(values.values())
            values |= _FIRST_FORMAT_JOB_COLUMNS if table == "takes" else {}
            expressions = ", ".join(values.values())
            connection.execute(f"INSERT INTO main.{table} ({columns}) SELECT {expressions} FROM source.{table}")
    downgraded_path.replace(ledger_path)


def run_kill_scenarios(directory: Path, kill_count: int, kills_per_command: int, seed: int) -> tuple[Counter[str], int]:
    """Return the number of kills by phase, and the number of runs. Raise `AssertionError` on any data loss."""
    reference, kill_counts, run_count = KillScenario(directory / "reference", seed), Counter[str](), 0
    expected = reference.run_phases()
    while kill_counts.total() < kill_count:
        run_count += 1
        scenario = KillScenario(directory / str(run_count), seed + run_count, reference.durations, kills_per_command)
        actual = scenario.run_phases()
        differences = [name for name in expected if actual[name] != expected[name]]
        assert not differences, f"run {run_count} differs in {differences}"
        kill_counts += Counter({phase: scenario.kill_counts[phase] for phase in PHASES})
    return kill_counts, run_count


def main(kills: int = 200, seed: int = 0) -> None:
    with tempfile.TemporaryDirectory() as directory:
        kill_counts, run_count = run_kill_scenarios(Path(directory), kills, 4, seed)
    print_table(["Killed during", "Times"], [*kill_counts.items(), ("all", kill_counts.total())])
    print(f"\nEach of the {run_count} runs ended with the takes, decisions and export of the uninterrupted run.")


if __name__ == "__main__":
    typer.run(main)
