"""Runs a `takeroom` command in its own process, forked from one that has done the imports, which take seconds.

The deployment's tests and the wheel's check start a new interpreter.
"""

import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

_Main = Callable[[list[str]], None]

if sys.platform == "linux":  # Windows cannot fork, and the system libraries of macOS are not safe after a fork.
    _CONTEXT = multiprocessing.get_context("forkserver")
    _CONTEXT.set_forkserver_preload(["tests.support.preloaded_modules"])
else:
    _CONTEXT = multiprocessing.get_context("spawn")


class ForkedCommand:
    """On POSIX, the process leads its own group. The constructor returns once it has printed `first_line`."""

    def __init__(self, main: _Main, *arguments: object) -> None:
        self._directory = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        (output_path := Path(self._directory.name, "stdout")).touch()
        process_arguments = (main, [str(argument) for argument in arguments], dict(os.environ), output_path)
        self._process = _CONTEXT.Process(target=_run_main, args=process_arguments)
        self._process.start()
        self.pid, self.kill, self.terminate = self._process.pid or 0, self._process.kill, self._process.terminate
        while self._process.is_alive() and b"\n" not in output_path.read_bytes():
            time.sleep(0.01)
        self.first_line = output_path.read_text("utf-8").partition("\n")[0]

    def wait(self, timeout: float | None = None) -> int | None:
        """Return the exit status, or None if the process still runs after `timeout` seconds."""
        self._process.join(timeout)
        if self._process.exitcode is not None:
            self._directory.cleanup()
        return self._process.exitcode


def _run_main(main: _Main, arguments: list[str], environment: dict[str, str], output_path: Path) -> None:
    if sys.platform != "win32":
        os.setsid()
    os.environ.clear()
    os.environ.update(environment)
    with output_path.open("ab") as file:
        os.dup2(file.fileno(), 1)
    main(arguments)
