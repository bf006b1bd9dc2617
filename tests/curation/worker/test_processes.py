"""A child process ends with its parent."""

import subprocess
import sys
from pathlib import Path

import pytest

from curation.worker import processes

ROOT = Path(__file__).parents[3]
CHILD_PROGRAM = "from curation.worker import processes; print(flush=True); processes.wait_for_parent()"
CHILD_COMMAND = [sys.executable, "-c", CHILD_PROGRAM]


def test_child_exits_when_its_standard_input_is_closed(monkeypatch):
    monkeypatch.chdir(ROOT)
    with processes.start_child_process(CHILD_COMMAND) as child:
        with pytest.raises(subprocess.TimeoutExpired):
            child.wait(1)
        child.communicate(timeout=60)
    assert child.returncode == 0


def test_child_exits_with_its_parent_while_its_standard_input_stays_open(monkeypatch):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as parent:
        monkeypatch.setenv("TAKEROOM_PARENT_PID", str(parent.pid))
        with subprocess.Popen(CHILD_COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=ROOT) as child:
            child.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(1)
            parent.kill()
            parent.wait()
            assert child.wait(60) == 0
