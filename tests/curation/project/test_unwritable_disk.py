"""Projects on a real full or read-only file system: a tmpfs, in a private mount namespace."""

import os
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from curation.maintenance import integrity, reclaim
from curation.project.project import Project
from db.ledger import LedgerUnwritableError
from tests.support.project_builder import ProjectBuilder

NAMESPACE_VARIABLE = "TAKEROOM_TEST_MOUNT_NAMESPACE"
UNSHARE = ["unshare", "--map-root-user", "--mount"]
FORMAT_0003_PROJECT = Path(__file__).parents[2] / "db" / "kept" / "format-0003.zip"
needs_namespace = pytest.mark.skipif(NAMESPACE_VARIABLE not in os.environ, reason="Run by test_in_a_mount_namespace.")


@pytest.mark.skipif(NAMESPACE_VARIABLE in os.environ, reason="This process is already in the namespace.")
def test_in_a_mount_namespace(tmp_path):
    probe = [*UNSHARE, "mount", "-t", "tmpfs", "none", tmp_path]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("Mount namespaces are not available.")
    command = [*UNSHARE, sys.executable, "-m", "pytest", "-q", f"--basetemp={tmp_path}", __file__]
    result = subprocess.run(command, env=os.environ | {NAMESPACE_VARIABLE: "1"}, capture_output=True, encoding="utf-8")
    assert result.returncode == 0 and " passed" in result.stdout, result.stdout


@pytest.fixture
def disk(tmp_path):
    (directory := tmp_path / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "none", directory], check=True)
    yield directory
    subprocess.run(["umount", "--lazy", directory], check=True)


@contextmanager
def make_unwritable(disk, fault):
    if fault == "read-only":
        subprocess.run(["mount", "-o", "remount,bind,ro", disk], check=True)
        yield
        subprocess.run(["mount", "-o", "remount,bind,rw", disk], check=True)
    else:
        with suppress(OSError):
            (disk / "filler").write_bytes(bytes(8 * 2**20))
        yield
        (disk / "filler").unlink()


def copy_project(builder, disk, sidecar_suffixes):
    """With its sidecar files, the copy is in the state after a crash. Its verdicts are outdated."""
    builder.project.edit_settings({("gate", "ratio"): 0.5})
    if not sidecar_suffixes:
        builder.project.ledger.close()
    ignored_patterns = [f"*{suffix}" for suffix in ("-wal", "-shm") if suffix not in sidecar_suffixes]
    # In another process, since closing a file would drop this one's SQLite locks on it.
    subprocess.run(["cp", "-r", builder.project.directory, disk], check=True)
    for path in [path for pattern in ignored_patterns for path in (disk / "project").glob(pattern)]:
        path.unlink()
    return disk / "project"


@pytest.fixture
def builder(tmp_path):
    builder = ProjectBuilder(tmp_path)
    builder.import_takes("One.", "neutral", 0, 0.1, 0.2)
    builder.drain_queue()
    builder.approve_takes(1)
    builder.reject_takes(2)
    yield builder
    builder.project.ledger.close()


@needs_namespace
@pytest.mark.parametrize("fault", ["read-only", "full"])
@pytest.mark.parametrize("state", ["closed", "-wal", "-wal -shm", "format 0003"])
def test_reading_commands_work_and_writes_are_refused(builder, disk, takeroom, fault, state):
    if state == "format 0003":
        zipfile.ZipFile(FORMAT_0003_PROJECT).extractall(disk)
        directory = disk / "project"
    else:
        directory = copy_project(builder, disk, [] if state == "closed" else state.split())
    backup_directory, output_directory = builder.directory / "backup", builder.directory / "out"
    with make_unwritable(disk, fault):
        exit_code, listing, stderr = takeroom("takes", directory, "--json")
        assert (exit_code, stderr) == (0, "") and '"approved"' in listing
        for command in (
            ["report"],
            ["check"],
            *[["backup", backup_directory]] * 2,
            ["export", output_directory, "--format", "ljspeech"],
        ):
            exit_code, _, stderr = takeroom(command[0], directory, *command[1:])
            assert exit_code == 0, stderr
        exit_code, _, stderr = takeroom("reject", directory, 1)
        assert exit_code == 1 and str(directory) in stderr and "Unexpected" not in stderr
        if fault == "read-only" and state != "format 0003":
            assert takeroom("reclaim", directory)[0] == 1
    assert takeroom("takes", directory, "--json")[1] == listing
    assert takeroom("takes", backup_directory, "--json")[1] == listing.replace(str(directory), str(backup_directory))
    assert takeroom("backup", directory, backup_directory)[0] == takeroom("check", directory)[0] == 0


@needs_namespace
@pytest.mark.parametrize("state", ["closed", "-wal -shm", "no inodes"])
def test_reclaim_frees_space_on_a_full_disk(builder, disk, state):
    directory = copy_project(builder, disk, state.split() if "-wal" in state else [])
    rejected_path = directory / Path(builder.list_field("audio", id=2)[0]).relative_to(builder.project.directory)
    if state == "no inodes":
        inode_count = os.statvfs(disk).f_files - os.statvfs(disk).f_ffree + 1  # One more for the filler.
        subprocess.run(["mount", "-o", f"remount,nr_inodes={inode_count}", disk], check=True)
    with make_unwritable(disk, "full"), Project(directory) as project:
        assert reclaim.reclaim_space(project, dry_run=True).take_count == 1 and rejected_path.exists()
        assert reclaim.reclaim_space(project, dry_run=False).take_count == 1 and not rejected_path.exists()
    if state == "no inodes":
        subprocess.run(["mount", "-o", "remount,nr_inodes=1000", disk], check=True)
        with Project(directory) as project:
            reclaim.reclaim_space(project, dry_run=False)
    builder.project.ledger.close()
    builder.project = Project(directory)
    assert "reclaimed" in str(builder.undo_step().skip_reasons[0])
    assert sorted(builder.list_field("id")) == [1, 3] and integrity.find_audio_faults(builder.project) == []


@needs_namespace
@pytest.mark.parametrize("fault", ["read-only", "full"])
def test_an_open_project_writes_again_once_the_disk_allows_it(builder, disk, fault):
    directory = copy_project(builder, disk, [])
    with make_unwritable(disk, fault):
        builder.project = Project(directory)
        assert builder.list_field("id", decision="approved") == [1] and builder.project.ledger.is_snapshot
        with pytest.raises(LedgerUnwritableError):
            builder.approve_takes(3)
    builder.approve_takes(3)
    assert builder.list_field("id", decision="approved") == [3] and not builder.project.ledger.is_snapshot
    with closing(sqlite3.connect(directory / "ledger.sqlite")) as connection:
        assert connection.execute("SELECT take_id FROM decisions ORDER BY id").fetchall() == [(1,), (2,), (3,)]
