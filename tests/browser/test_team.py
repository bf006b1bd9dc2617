"""Several reviewers behind the login."""

import io
import re
import zipfile
from pathlib import Path

import httpx
from playwright.sync_api import expect

from curation.review import line_view
from curation.ui import accounts
from curation.ui.assets import get_audio_url
from tests.support.browser import (
    PASSWORD,
    PLAYBACK_RECORDER_SCRIPT,
    assert_accessible,
    assert_status_message,
    log_in,
    open_room,
    wait_for_poll,
    wait_for_result_text,
)

MARKUP = '<img src=x onerror="throw 1">'


def get_open_line_id(page):
    expect(page.locator(".tr-take").first).to_be_visible()
    return int(page.locator(".tr-room:visible").get_attribute("data-line"))


def test_every_route_requires_the_login_and_conflicting_decisions_are_refused(page, browser, builder, start_server):
    for number in range(5):
        builder.import_takes(f"Line {number}.", "neutral", 0, 0.1)
    builder.run_worker()
    for name in ("みお", MARKUP):
        accounts.set_password(builder.project, name, PASSWORD)
    server = start_server("serve", builder.project.directory, "--no-worker")

    log_in(page, server, "みお", password="a wrong guess")
    expect(page.get_by_role("alert")).to_contain_text("Wrong name or password")
    assert_accessible(page)
    log_in(page, server, "みお", "?line=1")
    assert get_open_line_id(page) == 1
    wait_for_poll(page, 1)

    with browser.new_context() as context:
        context.add_init_script(PLAYBACK_RECORDER_SCRIPT)
        log_in(other_page := context.new_page(), server, MARKUP)
        assert get_open_line_id(other_page) == 3  # The second of two reviewers gets odd ids, and line 1 is in use.
        open_room(other_page, server, "?line=1")
        expect(page.locator(".tr-about")).to_contain_text(f"{MARKUP} is here too")
        other_page.keyboard.press("2")
        with other_page.expect_request(
            lambda request: "record_decision" in (request.post_data or "")
        ) as decision_request:
            other_page.keyboard.press("Enter")
        assert_status_message(other_page, "Saved")
    page.keyboard.press("Enter")
    expect(page.locator(".tr-alert")).to_contain_text(f"changed elsewhere by {MARKUP}")
    assert builder.list_field("rank", decision="approved") == [2]
    assert line_view.build_line_view(builder.project, 1)["last_step"]["reviewer"] == MARKUP

    page.get_by_role("tab", name="Export").click()
    page.get_by_role("button", name="Approve the remaining picks").last.click()
    wait_for_result_text(page, "Picks approved")
    assert line_view.build_line_view(builder.project, 5)["last_step"]["reviewer"] == "みお"
    page.get_by_role("button", name="Export as a ZIP").click()
    link = page.get_by_role("link", name="Download ljspeech.zip").get_attribute("href")
    assert (
        "ljspeech/metadata.csv"
        in zipfile.ZipFile(io.BytesIO(page.request.get(server.url + link[1:]).body())).namelist()
    )

    for url in (
        server.url + link[1:],
        server.url + get_audio_url(Path(builder.list_field("audio")[0]))[1:],
        *(server.url + path for path in ("config", "gradio_api/info", "ja")),
    ):
        assert (page.request.get(url).status, httpx.get(url).status_code) == (200, 401)
    for url in (decision_request.value.url, f"{server.url}gradio_api/upload", f"{server.url}gradio_api/queue/join"):
        assert httpx.post(url, content=re.sub(r'-\d+"', '-99"', decision_request.value.post_data)).status_code == 401
    assert page.request.get(f"{server.url}gradio_api/file={builder.project.ledger_file}").status == 403
    assert page.request.post(decision_request.value.url, data="x" * 1_100_000).status == 413

    page.get_by_role("tab", name="Listening room").click()
    for name in ("みお", MARKUP):
        accounts.remove_reviewer(builder.project, name)
    expect(page.locator(".tr-alert").first).to_contain_text("Your login has ended")
    assert httpx.get(server.url).status_code == 401
