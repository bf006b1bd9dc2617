"""Runs a worker process beside the app, and restarts it when it exits."""

import os
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from curation.project.project import Project
from curation.worker import leases, processes

_POLL_INTERVAL_SECONDS = 0.5
_RESTART_DELAY_SECONDS = 2
_STOP_TIMEOUT_SECONDS = 10
_STATUS_CONTROL_C_EXIT = 0xC000013A  # Windows: Ctrl+Break, or a Ctrl+C that the process did not handle.
# Success; an error that the worker has printed; and Ctrl+C, which the terminal sends to the worker too.
_ORDERLY_EXIT_STATUSES = (0, 1, 130, -signal.SIGINT, _STATUS_CONTROL_C_EXIT)


@contextmanager
def supervise_worker(project: Project) -> Iterator[None]:
    """The worker exits when this process does, so even SIGKILL leaves no orphan."""
    command = processes.build_takeroom_command("worker", str(project.directory), "--child")
    environment = dict(os.environ)  # A snapshot, since the app's launch temporarily overrides the proxy variables.
    stop_event = threading.Event()

    def restart_until_stopped() -> None:
        while not stop_event.is_set():
            with processes.start_child_process(command, environment) as process:
                while process.poll() is None and not stop_event.wait(_POLL_INTERVAL_SECONDS):
                    pass
                try:
                    process.communicate(timeout=_STOP_TIMEOUT_SECONDS)  # Closes its stdin, which asks it to exit.
                except subprocess.TimeoutExpired:
                    process.kill()
            if process.returncode not in _ORDERLY_EXIT_STATUSES and not stop_event.is_set():
                leases.record_worker_crash(project, process.returncode)
            stop_event.wait(_RESTART_DELAY_SECONDS)

    thread = threading.Thread(target=restart_until_stopped, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        while thread.is_alive():  # On Windows, a second Ctrl+C cannot interrupt a join that has no timeout.
            thread.join(_POLL_INTERVAL_SECONDS)
