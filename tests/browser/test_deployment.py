"""Starting and stopping the server, with TLS, an outbound proxy and a reverse proxy."""

import os
import re
import select
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil
import pytest
from playwright.sync_api import expect

from curation.ui import accounts
from curation.ui.assets import STATIC_DIRECTORY, get_audio_url
from curation.worker import status
from tests.support.browser import (
    PASSWORD,
    PLAYBACK_RECORDER_SCRIPT,
    assert_status_message,
    open_room,
    wait_for_line,
    wait_for_playback,
    wait_for_result_text,
)
from tests.support.certificates import create_certificate
from tests.support.network import find_free_port

ROOT = Path(__file__).parents[2]
PROXY_HOST = "takeroom.localhost"  # Chromium resolves it to loopback, and Takeroom treats it as any other site's name.
NGINX_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate {certificate_path};
        ssl_certificate_key {key_path};
        {location_block}
    }}
}}
"""


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return value


def is_listening(port):
    with socket.socket() as connection:
        return connection.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def run_server(project, *options, **popen_options):
    """Yield the process, with the `url` that it printed."""
    command = [sys.executable, ROOT / "app.py", "serve", project.directory, "--port", str(find_free_port()), *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **popen_options) as process:
        try:
            process.url = process.stdout.readline().split()[3]
            yield process
        finally:
            process.terminate()


@contextmanager
def run_nginx(directory, upstream_port):
    """Run the manual's `location` block with TLS, and yield the port."""
    executable = (
        shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin") or pytest.skip("nginx is not installed.")
    )
    location_block = re.search(r"```nginx\n(.*?)```", (ROOT / "docs" / "serving.md").read_text("utf-8"), re.DOTALL)[1]
    port, (certificate_path, key_path) = find_free_port(), create_certificate(directory)
    config = NGINX_CONFIG.format(
        port=port,
        certificate_path=certificate_path,
        key_path=key_path,
        location_block=location_block.replace("7860", str(upstream_port)),
    )
    (directory / "nginx.conf").write_text(config)
    with subprocess.Popen([executable, "-p", directory, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_until(lambda: is_listening(port))
            yield port
        finally:
            process.terminate()


def test_no_url_contains_a_file_system_path(page, builder, start_server):
    """Gradio's file route refuses the paths of a Windows share, so the page must not depend on it."""
    builder.import_takes("We won.", "joy", 0.2)
    builder.run_worker()
    server, urls = start_server("serve", builder.project.directory, "--no-worker"), []
    page.on("request", lambda request: urls.append(request.url))
    open_room(page, server)
    wait_for_playback(page, builder, 1)
    page.get_by_role("tab", name="Health").click()
    expect(page.locator(".tr-health")).to_have_attribute("data-state", "drawn")
    assert server.url + get_audio_url(Path(builder.list_field("audio")[0]))[1:] in urls
    path_markers = ("/file=", builder.project.directory.as_posix(), STATIC_DIRECTORY.as_posix())
    assert [url for url in urls if any(marker in url for marker in path_markers)] == []


@pytest.mark.parametrize(
    ("variable", "proxy_scheme", "scheme"),
    [("HTTP_PROXY", "http", "http"), ("https_proxy", "http", "https"), ("ALL_PROXY", "socks5", "http")],
)
def test_server_starts_without_contacting_an_outbound_proxy(builder, variable, proxy_scheme, scheme):
    certificate_path, key_path = create_certificate(builder.directory)
    tls_options = ["--certificate", certificate_path, "--key", key_path] if scheme == "https" else []
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        environment[variable] = f"{proxy_scheme}://127.0.0.1:{proxy.getsockname()[1]}"
        with run_server(builder.project, "--no-worker", *tls_options, env=environment) as server:
            assert server.url.startswith(f"{scheme}://")
            ssl_context = ssl.create_default_context(cafile=certificate_path)
            assert httpx.get(server.url, verify=ssl_context, trust_env=False).status_code == 200
        assert select.select([proxy], [], [], 0)[0] == []


def test_proxied_host_is_served_only_once_a_login_is_required(builder, start_server):
    server, headers = start_server("serve", builder.project.directory, "--no-worker"), {"Host": "voice.example"}
    response = httpx.get(server.url, headers=headers)
    assert (response.status_code, "takeroom reviewer" in response.text) == (403, True)

    accounts.set_password(builder.project, "mio", PASSWORD)
    wait_until(lambda: httpx.get(server.url, headers=headers).status_code == 401)
    login_url, credentials = f"{server.url}login", {"name": "mio", "password": PASSWORD}
    response = httpx.post(login_url, data=credentials, headers=headers | {"Origin": "https://voice.example"})
    assert "Secure" in response.headers["set-cookie"]
    headers["Cookie"] = response.headers["set-cookie"].partition(";")[0]
    assert httpx.get(server.url, headers=headers).status_code == 200
    assert httpx.get(server.url, headers=headers | {"Origin": "https://other.example"}).status_code == 403

    accounts.remove_reviewer(builder.project, "mio")
    wait_until(lambda: httpx.get(server.url, headers=headers).status_code == 401)


def test_review_and_upload_through_nginx(browser, builder, start_server, tmp_path_factory):
    builder.import_takes("We won.", "joy", 0.2)
    builder.run_worker()
    server = start_server("serve", builder.project.directory, "--no-worker")
    with (
        run_nginx(tmp_path_factory.mktemp("nginx"), server.port) as port,
        browser.new_context(ignore_https_errors=True) as context,
    ):
        context.add_init_script(PLAYBACK_RECORDER_SCRIPT)
        page, url = context.new_page(), f"https://{PROXY_HOST}:{port}/"
        assert page.goto(url).status == 403
        accounts.set_password(builder.project, "mio", PASSWORD)
        wait_until(lambda: page.goto(url).status == 401)
        page.get_by_label("Name").fill("mio")
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        wait_for_line(page, 1)
        page.keyboard.press("1")
        wait_for_playback(page, builder, 1)
        page.keyboard.press("x")
        assert_status_message(page, "rejected #1")

        page.get_by_role("tab", name="Import").click()
        clip_path = builder.directory / builder.write_clip("Larger than nginx's default limit.", seconds=40)
        assert clip_path.stat().st_size > 2**20
        page.locator("[role=tabpanel]:visible input[type=file]").first.set_input_files(clip_path)
        wait_for_result_text(page, "This is a preview")


def test_interrupt_stops_the_server_and_its_worker_without_a_traceback(builder):
    is_windows = sys.platform == "win32"
    group_options = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP} if is_windows else {"process_group": 0}
    with run_server(builder.project, stderr=subprocess.PIPE, **group_options) as server:
        children = wait_until(lambda: psutil.Process(server.pid).children(recursive=True))
        wait_until(lambda: status.get_status(builder.project).workers)
        if is_windows:
            server.send_signal(signal.CTRL_BREAK_EVENT)
        else:
            os.killpg(server.pid, signal.SIGINT)  # A terminal signals the whole process group.
        _, stderr = server.communicate(timeout=60)
    assert (server.returncode, "Traceback" in stderr) == (0, False)
    assert psutil.wait_procs(children, timeout=10)[1] == []
    assert status.get_status(builder.project).worker_error is None
