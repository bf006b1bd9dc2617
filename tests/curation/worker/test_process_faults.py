"""Kills, full disks and oversized inputs, with the command in a subprocess."""

import os
import shutil
import subprocess
import threading

import numpy as np
import openpyxl
import pytest
import soundfile

from benchmarks import kills
from curation import scheduler
from curation.errors import TakeroomError
from curation.maintenance import integrity
from curation.project.lookup import find_line
from curation.worker import status
from curation.worker.job_queue import JobQueue
from tests.support.fake_cli import FAKE_CLI_COMMAND

resource = pytest.importorskip("resource", reason="The faults are injected with POSIX limits and signals.")


def run_command(*arguments, limit=None, prefix=()):
    result = subprocess.run(
        [*prefix, *FAKE_CLI_COMMAND, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        # Under a file size limit, Python can cache truncated bytecode, which breaks every later import.
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1", "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=limit and (lambda: resource.setrlimit(limit[0], (limit[1], limit[1]))),
    )
    return result.returncode, result.stderr


def test_kills_lose_nothing(tmp_path):
    kill_counts, _ = kills.run_kill_scenarios(tmp_path, kill_count=6, kills_per_command=1, seed=0)
    assert kill_counts.total() >= 6


def test_take_that_crashes_the_worker_fails_with_the_exit_status(builder_with_engine):
    builder_with_engine.import_rows({"text": "A SIGKILL line."}, {"text": "A harmless line."})
    outcomes = [run_command("run", builder_with_engine.project.directory, "--seeds", 1) for _ in range(5)]
    assert [exit_status for exit_status, _ in outcomes] == [-9, -9, -9, 1, 1]
    assert "Take 1: It crashes the worker, even in a separate process (exit status -9)." in outcomes[-1][1]
    assert builder_with_engine.list_field("gate") == ["unchecked", "pass"]


def test_take_that_was_leased_during_three_unrelated_kills_completes(builder_with_engine):
    builder_with_engine.import_rows({"text": "A harmless line."})
    scheduler.schedule_missing_takes(builder_with_engine.project, 1)
    with builder_with_engine.project.ledger.write() as session:
        find_line(session, 1).takes[0].job.attempts = 3
    assert run_command("run", builder_with_engine.project.directory, "--seeds", 1) == (0, "")
    assert builder_with_engine.list_field("gate") == ["pass"]


@pytest.mark.parametrize("max_file_size", [0, 40_000, 200_000])
def test_full_disk_is_reported_and_the_next_run_completes(builder_with_engine, max_file_size):
    builder_with_engine.import_rows(*({"text": f"Line {number}."} for number in range(6)))
    builder_with_engine.project.ledger.close()
    exit_status, stderr = run_command(
        "run", builder_with_engine.project.directory, "--fault-timeout", 0, limit=(resource.RLIMIT_FSIZE, max_file_size)
    )
    assert (
        (exit_status, stderr.count("\n")) == (1, 1)
        and str(builder_with_engine.project.directory) in stderr
        and "Unexpected" not in stderr
    )
    assert run_command("run", builder_with_engine.project.directory) == (0, "")
    assert (
        builder_with_engine.list_field("gate") == ["pass"] * 24
        and integrity.find_audio_faults(builder_with_engine.project) == []
    )


@pytest.mark.parametrize("subdirectory", ["", "audio"])
def test_read_only_directory_is_reported(builder_with_engine, subdirectory):
    if (is_root := os.geteuid() == 0) and not shutil.which("setpriv"):
        pytest.skip("Nothing is read-only to root.")
    builder_with_engine.import_rows({"text": "One."})
    builder_with_engine.project.ledger.close()
    (directory := builder_with_engine.project.directory / subdirectory).mkdir(exist_ok=True)
    directory.chmod(0o555)
    exit_status, stderr = run_command(
        "run", builder_with_engine.project.directory, prefix=["setpriv", "--bounding-set=-dac_override"] * is_root
    )
    directory.chmod(0o755)
    assert (exit_status, stderr.count("\n")) == (1, 1) and str(directory) in stderr
    assert ("Permission denied" if subdirectory else "must be writable") in stderr
    assert (
        run_command("run", builder_with_engine.project.directory) == (0, "")
        and status.get_status(builder_with_engine.project).failures == []
    )


def write_stray_cell(path):
    (workbook := openpyxl.Workbook()).active.append(["text"])
    workbook.active["XFD1048576"] = "stray"
    workbook.save(path)


def write_compressed_silence(path):
    with soundfile.SoundFile(path, "w", 192_000, 8) as file:
        for _ in range(80):
            file.write(np.zeros((192_000, 8), np.int16))


def write_sparse_file(path):
    with path.open("wb") as file:
        file.truncate(10**10)


@pytest.mark.parametrize(
    ("name", "write_file", "cause"),
    [
        ("huge.csv", write_sparse_file, "limit of 100 MB"),
        ("huge.wav", write_sparse_file, "limit of 500 MB"),
        ("rows.txt", lambda path: path.write_bytes(b"a\n" * 40_000_000), "limit of 1,000,000 rows"),
        ("rows.csv", lambda path: path.write_bytes(b"text\n" + b"a\n" * 1_000_001), "limit of 1,000,000 rows"),
        ("wide.csv", lambda path: path.write_bytes(b"text,id\n" + b"," * 50_000_000), "limit of 100,000 characters"),
        ("many.json", lambda path: path.write_bytes(b"[" + b"{}," * 15_000_000 + b"{}]"), "limit of 1,000,000 rows"),
        ("stray.xlsx", write_stray_cell, "20,000,000 cells"),
        ("long.flac", lambda path: soundfile.write(path, np.zeros(8000 * 601), 8000), "limit of 600 s"),
        ("dense.flac", write_compressed_silence, "120,000,000 samples"),
    ],
)
def test_oversized_input_is_refused_within_a_memory_limit(builder, name, write_file, cause):
    write_file(path := builder.directory / name)
    exit_status, stderr = run_command("import", builder.project.directory, path, limit=(resource.RLIMIT_AS, 10**9))
    path.unlink()
    assert exit_status == 1 and cause in stderr


def test_the_queue_has_a_limit(builder_with_engine, monkeypatch):
    builder_with_engine.import_rows({"text": "One."}, {"text": "Two."})
    monkeypatch.setattr(scheduler, "MAX_QUEUED_TAKES", 7)
    monkeypatch.setattr(scheduler, "MAX_REQUESTED_TAKES", 5)
    with pytest.raises(TakeroomError, match="limit of 7 takes"):
        scheduler.schedule_missing_takes(builder_with_engine.project, 4)
    JobQueue(builder_with_engine.project).request_takes(1, 3)
    with pytest.raises(TakeroomError, match="limit of 5 takes"):
        JobQueue(builder_with_engine.project).request_takes(1, 3)
    assert status.get_status(builder_with_engine.project).pending_take_count == 3


def test_large_import_concurrent_with_a_worker_and_two_reviewers_loses_no_decision(builder_with_engine):
    builder_with_engine.import_rows(
        *(
            {"text": f"Heard {number}.", "audio": builder_with_engine.write_clip(f"Heard {number}."), "speaker": "r"}
            for number in range(40)
        )
    )
    builder_with_engine.import_rows(*({"text": f"Made {number}."} for number in range(10)))
    scheduler.schedule_missing_takes(builder_with_engine.project, 2)
    script, outcomes = (
        builder_with_engine.write_table(
            [{"text": f"Line {number}.", "speaker": "new"} for number in range(5_000)], "large.csv"
        ),
        [],
    )
    tasks = [
        lambda: run_command("import", builder_with_engine.project.directory, script)[0],
        builder_with_engine.drain_queue,
    ]
    tasks += [
        lambda take_ids=range(first, 41, 2): [builder_with_engine.approve_takes(number) for number in take_ids] and None
        for first in (1, 2)
    ]
    threads = [threading.Thread(target=lambda task=task: outcomes.append(task() or 0)) for task in tasks]
    for thread_method in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            thread_method(thread)
    assert outcomes == [0] * 4
    assert status.get_status(builder_with_engine.project).line_counts | {"heard": 0, "agreed": 0} == {
        "empty": 5_000,
        "open": 10,
        "approved": 40,
        "heard": 0,
        "agreed": 0,
    }


def test_no_command_depends_on_the_locale(tmp_path):
    """Python itself reports each text file that is opened without an encoding."""
    environment = os.environ | {
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
        "PYTHONWARNDEFAULTENCODING": "1",
    }
    (tmp_path / "script.csv").write_bytes("台詞,話者\r\n髙橋さん、①番へどうぞ,みお\r\n".encode("cp932"))
    stdout, project = "", tmp_path / "project"
    for arguments in (
        ["init", project, "--language", "ja", "--whisper", "tiny", "--engine", "kokoro"],
        ["import", project, tmp_path / "script.csv"],
        *(["run", project, "--seeds", "1"], ["approve", project, "1"], ["report", project], ["takes", project]),
        ["export", project, tmp_path / "out", "--format", "ljspeech"],
        ["backup", project, tmp_path / "backup"],
    ):
        result = subprocess.run(
            [*FAKE_CLI_COMMAND, *arguments], env=environment, capture_output=True, encoding="utf-8", check=True
        )
        assert [
            line for line in result.stderr.splitlines() if "EncodingWarning" in line and "site-packages" not in line
        ] == []
        stdout += result.stdout
    assert "髙橋さん、①番へどうぞ" in stdout and "髙橋さん" in (tmp_path / "out" / "metadata.csv").read_text("utf-8")
