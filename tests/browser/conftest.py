import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from curation import cli
from tests.support.browser import PLAYBACK_RECORDER_SCRIPT
from tests.support.forked_command import ForkedCommand
from tests.support.network import find_free_port

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def browser():
    executable_path = (
        os.environ.get("TAKEROOM_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    )
    arguments = [
        "--autoplay-policy=no-user-gesture-required",
        "--disable-background-networking",
        "--disable-component-update",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable_path, args=arguments)


@pytest.fixture
def page(browser):
    """Fail the test if the page throws an error or requests a non-local URL."""
    errors = []
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        context.add_init_script(PLAYBACK_RECORDER_SCRIPT)
        context.on("weberror", lambda error: errors.append(error.error))
        local_prefixes = ("http://127.0.0.1", "http://localhost", "data:", "blob:")
        context.on("request", lambda request: request.url.startswith(local_prefixes) or errors.append(request.url))
        yield context.new_page()
    assert errors == []


@pytest.fixture
def start_server():
    """Return a function that starts `takeroom ...` on a free port, and returns the process with `url` and `port`."""
    processes = []

    def start_app(*arguments, port=None):
        port = port or find_free_port()
        processes.append(process := ForkedCommand(cli.main, *arguments, "--port", port))
        process.port, process.url = port, f"http://127.0.0.1:{port}/"
        assert process.url in process.first_line
        return process

    yield start_app
    for process in processes:
        process.terminate()
    is_stopped = all(process.wait(timeout=30) is not None for process in processes)
    for process in processes:
        process.kill()
    assert is_stopped
