"""The demo from start to export, with the real engine, the real Whisper and the real worker."""

import json
import re
import time

from playwright.sync_api import expect

from curation.formats.atomic_io import write_file_atomically
from curation.project.project import Project
from curation.worker import status
from db.enums import LineRole
from db.tables import Line
from tests.support.browser import assert_status_message, open_tab, wait_out_repeat_interval

MODEL_TIMEOUT_MS = 400_000  # The first run downloads the models.


def delete_unused_planned_takes(directory, kept_counts):
    """Each take costs seconds of CPU. Keep `kept_counts` takes of each line, by emotion, and set `seeds` to 1."""
    with Project(directory) as project:
        settings_text = project.settings_file.read_text("utf-8")
        settings_text, setting_count = re.subn(r"(?m)^((?:more_)?seeds) = \d+", r"\1 = 1", settings_text)
        assert setting_count == 2
        write_file_atomically(project.settings_file, settings_text.encode())
        with project.ledger.write() as session:
            for line in session.query(Line):
                is_anchor = line.role == LineRole.ANCHOR
                assert len(line.takes) == (4 if is_anchor or line.emotion == "neutral" else 0)
                for take in line.takes[kept_counts.get(line.emotion, 0) :]:
                    session.delete(take)


def start_demo_and_approve_a_line(page, start_server, directory, language, kept_counts):
    server = start_server("demo", directory, "--language", language, "--no-browser")
    delete_unused_planned_takes(directory, kept_counts)
    page.goto(server.url)
    room = page.locator("#room-corpus")
    expect(room.locator(".tr-queue li")).to_have_count(8)
    expect(room.locator(".tr-pass").first).to_be_visible(timeout=MODEL_TIMEOUT_MS)
    expect(room.locator(".tr-coming")).to_have_count(0, timeout=MODEL_TIMEOUT_MS)
    page.keyboard.press("1")
    wait_out_repeat_interval(page)
    page.keyboard.press("Enter")
    expect(room.locator(".tr-status")).to_contain_text("1 of 8 lines approved")
    return server


def export_corpus(page, directory):
    """Return the takes of the provenance."""
    page.get_by_role("tab", name="Export").click()
    page.get_by_label("Hugging Face audiofolder").check()
    page.get_by_role("button", name="Export corpus").click()
    expect(page.locator("[role=tabpanel]:visible").get_by_label("Result")).to_have_value(re.compile("Exported "))
    return json.loads((directory / "exports/audiofolder/provenance.json").read_bytes())["takes"]


def test_japanese_demo_runs_from_an_empty_directory_to_an_export(page, start_server, tmp_path):
    """`test_engines_with_real_models` has the anchor method in Japanese."""
    start_demo_and_approve_a_line(page, start_server, tmp_path / "demo", "ja", {"neutral": 1})
    (take,) = export_corpus(page, tmp_path / "demo")
    assert (take["gate"], take["engine"], take["text"][-1]) == ("pass", "kokoro", "。")


def test_demo_runs_from_an_empty_directory_through_an_anchor_to_an_export(page, start_server, tmp_path):
    server = start_demo_and_approve_a_line(page, start_server, tmp_path / "demo", "en", {"neutral": 2, "joy": 1})
    room, anchors = page.locator("#room-corpus"), page.locator("#room-anchor")
    open_tab(page, "Anchors")
    expect(anchors.locator(".tr-take:not(.tr-unchecked)")).to_have_count(2, timeout=MODEL_TIMEOUT_MS)
    expect(anchors.locator(".tr-badge-pick")).to_be_visible()
    page.keyboard.press("1")
    wait_out_repeat_interval(page)
    page.keyboard.press("Enter")
    expect(anchors.locator(".tr-status")).to_contain_text("1 of 3 anchors approved")

    open_tab(page, "Listening room")
    room.locator(".tr-queue button", has_text="joy").first.click()
    expect(room.locator(".tr-heading")).to_contain_text("joy")
    scored_takes = room.locator(".tr-take:not(.tr-unchecked)")
    expect(scored_takes).to_have_count(1, timeout=MODEL_TIMEOUT_MS)  # The anchor's approval requested it.
    page.keyboard.press("g")
    assert_status_message(page, "Takes asked for: 1")
    expect(scored_takes).to_have_count(2, timeout=MODEL_TIMEOUT_MS)
    expect(room.locator(".tr-plot .point")).to_have_count(2)
    wait_out_repeat_interval(page)  # A key is ignored just after the selection has moved to a new pick.
    page.keyboard.press("Enter")
    expect(room.locator(".tr-status")).to_contain_text("2 of 8 lines approved")

    neutral, joy = export_corpus(page, tmp_path / "demo")
    assert (neutral["emotion"], neutral["anchor"], joy["emotion"], joy["gate"]) == ("neutral", None, "joy", "pass")
    assert joy["anchor"] is not None
    assert joy["cosine"] < neutral["cosine"]

    server.kill()  # The worker must exit even when the server is killed.
    with Project(tmp_path / "demo") as project:
        deadline = time.monotonic() + 30
        while status.get_status(project).workers and time.monotonic() < deadline:
            time.sleep(0.2)
        assert status.get_status(project).workers == []
