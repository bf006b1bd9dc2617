"""Logins, file responses and ZIP downloads, against a running server."""

from pathlib import Path

import httpx
from playwright.sync_api import expect

from curation.ui import accounts
from curation.ui.assets import get_audio_url
from tests.support.browser import PASSWORD, wait_for_result_text
from tests.support.exports import add_approved_lines


def log_in(server):
    """Return the headers that authenticate a new login."""
    response = httpx.post(f"{server.url}login", data={"name": "mio", "password": PASSWORD})
    return {"Cookie": response.headers["set-cookie"].partition(";")[0]}


def test_logout_revokes_one_login_and_no_response_echoes_a_request_header(builder, start_server):
    add_approved_lines(builder, "One.")
    accounts.set_password(builder.project, "mio", PASSWORD)
    server = start_server("serve", builder.project.directory, "--no-worker")
    logins = [log_in(server), log_in(server)]
    audio_path = Path(builder.list_field("audio")[0])
    upload = {"files": ("clip.wav", audio_path.read_bytes())}
    (upload_path,) = httpx.post(f"{server.url}gradio_api/upload", files=upload, headers=logins[0]).json()

    for route in (get_audio_url(audio_path)[1:], f"gradio_api/file={upload_path}", f"gradio_api/file/{upload_path}"):
        assert httpx.get(server.url + route).status_code == 401
        for byte_range, expected_status in (("0-9", 206), ("5-", 206), ("0-1,5-9", 200)):
            headers = logins[0] | {"Range": f"bytes={byte_range}", "Authorization": "Basic eDp5", "X-Private": "1"}
            response = httpx.get(server.url + route, headers=headers)
            assert response.status_code == expected_status
            assert set(response.headers) & {*response.request.headers, "set-cookie"} == set()
            assert response.headers["cache-control"].startswith("private")

    httpx.post(f"{server.url}logout", headers=logins[0])
    assert [httpx.get(f"{server.url}config", headers=login).status_code for login in logins] == [401, 200]
    tokens = [login["Cookie"].partition("=")[2] for login in logins]
    assert [*map(accounts.read_active_logins(builder.project).get_reviewer, tokens)] == [None, "mio"]
    accounts.set_password(builder.project, "mio", PASSWORD)
    assert [*map(accounts.read_active_logins(builder.project).get_reviewer, tokens)] == [None, None]


def test_zip_with_a_rejected_take_cannot_be_downloaded(page, builder, start_server):
    add_approved_lines(builder, "One.", "Two.")
    server = start_server("serve", builder.project.directory, "--no-worker")
    page.goto(server.url)
    page.get_by_role("tab", name="Export").click()
    page.get_by_role("button", name="Export as a ZIP").click()
    wait_for_result_text(page, "Exported 2 takes")
    link = page.get_by_role("link", name="Download ljspeech.zip")
    for expected_name in ("ljspeech.zip", "ljspeech-out-of-date.zip"):
        with page.expect_download() as download:
            link.click()
        assert download.value.suggested_filename == expected_name
        add_approved_lines(builder, f"After {expected_name}.")

    builder.reject_takes(1)
    with page.context.expect_event("response", lambda response: response.status == 410) as response_info:
        link.click()
    assert "ljspeech.zip is out of date" in response_info.value.text()
    assert httpx.get(f"{server.url}gradio_api/file={builder.project.exports_directory}/ljspeech.zip").status_code == 403
    page.get_by_role("tab", name="Health").click()
    page.get_by_role("tab", name="Export").click()
    expect(page.get_by_text("ljspeech.zip is out of date")).to_be_visible()
    expect(link).to_have_count(0)
