"""Takeroom's subprocesses, which run the models that the web process never loads."""

import os
import select
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

_PARENT_PID_VARIABLE = "TAKEROOM_PARENT_PID"
_POLL_SECONDS = 0.1


def build_takeroom_command(*arguments: str) -> list[str]:
    # -P keeps an unrelated `models/` in the working directory off `sys.path`; the package root is passed explicitly.
    program = "import sys; sys.path.insert(0, sys.argv.pop(1)); from curation.cli import main; main()"
    return [sys.executable, "-P", "-c", program, str(Path(__file__).parents[2]), *arguments]


def start_child_process(command: list[str], environment: Mapping[str, str] = os.environ) -> "subprocess.Popen[bytes]":
    """Start a process that calls `wait_for_parent`. Closing its standard input asks it to stop."""
    # The pid is explicit because, in a virtual environment on Windows, the direct parent is a launcher.
    environment = {**environment, _PARENT_PID_VARIABLE: str(os.getpid())}
    return subprocess.Popen(command, stdin=subprocess.PIPE, env=environment)


def wait_for_parent() -> None:
    """Return when the parent process exits or closes this process's standard input.

    It never reads standard input: on Windows, a pending read deadlocks the import of SciPy (numpy issue 24290).
    """
    import psutil

    try:
        parent = psutil.Process(int(os.environ.get(_PARENT_PID_VARIABLE, os.getppid())))
    except psutil.NoSuchProcess:
        return
    while not _is_stdin_closed():
        try:
            parent.wait(_POLL_SECONDS)  # On Windows, this waits on the process handle.
        except psutil.TimeoutExpired:
            continue
        return


def _is_stdin_closed() -> bool:
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        try:
            _winapi.PeekNamedPipe(msvcrt.get_osfhandle(sys.stdin.fileno()))
        except OSError:
            return True
        return False
    # The parent writes nothing, so the pipe is readable only at its end.
    return bool(select.select([sys.stdin], [], [], 0)[0])
