"""The origin check and the limits on served files."""

import http.server
import re
import threading
from pathlib import Path

import httpx

from curation.ui.assets import get_audio_url, get_static_url
from tests.support.browser import assert_status_message, open_room


def test_other_sites_and_other_files_are_refused(page, builder, start_server):
    builder.import_takes("We won.", "joy", 0.2)
    builder.run_worker()
    server = start_server("serve", builder.project.directory, "--no-worker")
    open_room(page, server)
    with page.expect_request(lambda request: "record_decision" in (request.post_data or "")) as request_info:
        page.keyboard.press("x")
    assert_status_message(page, "rejected #1")
    page.keyboard.press("u")
    assert_status_message(page, "undid")
    url = request_info.value.url
    body = re.sub(r'-\d+"', '-99"', request_info.value.post_data)  # A later step id of the same tab.

    class BlankPageHandler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), BlankPageHandler) as other_site:
        threading.Thread(target=other_site.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other_site.server_port}/")
        page.evaluate(
            "([url, body]) => fetch(url, {method: 'POST', mode: 'no-cors', body}).catch(() => 0)", [url, body]
        )
        other_site.shutdown()
    assert builder.list_takes(decision="rejected") == []
    assert httpx.post(url, content=body, headers={"Content-Type": "application/json"}).json() == '{"ok":true}'

    file_route = f"{server.url}gradio_api/file="
    audio_url = server.url + get_audio_url(Path(builder.list_field("audio")[0]))[1:]
    assert httpx.get(audio_url).status_code == 200
    for refused_url, headers in [
        (server.url, {"Host": "rebound.example"}),
        (audio_url, {"Host": "rebound.example"}),
        (server.url + get_static_url("icon.svg")[1:], {"Sec-Fetch-Site": "cross-site"}),
        (audio_url, {"Sec-Fetch-Site": "cross-site"}),
        (audio_url, {"Origin": "http://127.0.0.1:1"}),
        (file_route + server.url, {}),
        (f"{file_route}{builder.project.directory}/ledger.sqlite", {}),
        (f"{file_route}{builder.project.directory}/audio/%2E%2E/takeroom.toml", {}),
    ]:
        assert httpx.get(refused_url, headers=headers).status_code == 403
    assert httpx.get(f"{server.url}config").json()["analytics_enabled"] is False
