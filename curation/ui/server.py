"""Runs the app and its worker until interrupted."""

import gc
import logging
import os
import signal
import sys
import threading
import time
import webbrowser
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path

from curation.errors import TakeroomError
from curation.ingest.upload_cache import open_upload_directory
from curation.project.project import Project
from curation.ui import accounts
from curation.ui.address import ServerAddress
from curation.ui.outbound_proxy import bypass_proxy
from curation.ui.tls import validate_tls_files
from curation.ui.worker_supervisor import supervise_worker


def run_server(
    project: Project,
    address: ServerAddress,
    with_worker: bool,
    open_browser: bool,
    import_directories: Sequence[Path] = (),
) -> None:
    if address.is_public and not accounts.list_reviewer_names(project):
        raise TakeroomError(
            "ui.reviewer_required",
            "Serving beyond this machine needs a login, and the project has no reviewer yet. "
            "Add one with `takeroom reviewer DIR NAME`.",
        )
    validate_tls_files(address.certificate_path, address.key_path)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.platform == "win32":
        signal.signal(signal.SIGBREAK, signal.default_int_handler)  # Ctrl+Break, which service managers send too.
        logging.getLogger("asyncio").addFilter(_is_not_client_disconnect)
    with (
        suppress(KeyboardInterrupt),
        supervise_worker(project) if with_worker else nullcontext(),
        open_upload_directory(project.directory) as upload_directory,
    ):
        # Gradio serves every file in this directory, and shares its default one with other apps.
        os.environ["GRADIO_TEMP_DIR"] = str(upload_directory)
        with bypass_proxy(address):  # Gradio also creates an HTTP client when it is imported.
            from curation.ui import app

            url = app.launch_app(project, address, import_directories)
        gc.freeze()  # Otherwise a full collection traverses all of Gradio's objects, and delays a key by 0.1 s.
        print(f"Takeroom is at {url} (Ctrl+C stops it)", flush=True)
        if address.is_public and not url.startswith("https"):
            print("Passwords and audio cross the network unencrypted. --certificate and --key serve HTTPS.", flush=True)
        if open_browser:
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        while True:
            time.sleep(1)  # On Windows, Ctrl+C interrupts a sleep but not a lock; Ctrl+Break is handled after it.


def _is_not_client_disconnect(record: logging.LogRecord) -> bool:
    """The Windows event loop logs a traceback whenever a browser resets a connection, as it does to abort audio."""
    return not (record.exc_info and isinstance(record.exc_info[1], ConnectionResetError))
