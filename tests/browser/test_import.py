"""Sequences on the import page."""

import zipfile

import httpx
from playwright.sync_api import expect

from db.tables import Line
from tests.support.browser import wait_for_result_text


def open_import_page(page, server):
    page.goto(server.url)
    page.get_by_role("tab", name="Import").click()


def upload_files(page, *paths):
    page.locator("[role=tabpanel]:visible input[type=file]").first.set_input_files(paths)
    wait_for_result_text(page, "This is a preview")


def get_import_button(page):
    return page.get_by_role("button", name="Import", exact=True)


def list_lines(builder):
    with builder.project.ledger.read() as session:
        return [(line.speaker.name, line.emotion, line.text) for line in session.query(Line).order_by(Line.id)]


def test_mapping_survives_a_restart_a_second_click_and_a_second_upload(page, builder, start_server):
    script = builder.write_table([{"text": "One.", "emotion": "xq"}, {"text": "Two.", "emotion": "NEU"}])
    server = start_server("serve", builder.project.directory, "--no-worker")
    assert (
        httpx.get(f"{server.url}config").json()["connect_heartbeat"] is False
    )  # Otherwise each tab holds a connection.
    open_import_page(page, server)
    upload_files(page, script)
    page.get_by_label("xq becomes").fill("joy")
    page.get_by_label("NEU becomes").fill("neutral")
    server.terminate()
    assert server.wait(timeout=30) is not None
    server = start_server("serve", builder.project.directory, "--no-worker", port=server.port)
    get_import_button(page).dblclick()
    wait_for_result_text(page, "Imported.")
    get_import_button(page).click()
    wait_for_result_text(page, "0 added, 0 changed, 2 kept")

    open_import_page(page, server)
    upload_files(page, script)
    wait_for_result_text(page, 'Remembered mapping: "xq" becomes "joy"')
    expect(page.get_by_label("NEU becomes")).to_have_value("neutral")
    get_import_button(page).click()
    wait_for_result_text(page, "Imported.")
    assert list_lines(builder) == [("default", "joy", "One."), ("default", "neutral", "Two.")]


def test_uploads_keep_their_names_and_an_outdated_preview_imports_nothing(page, builder, start_server):
    names = ["Stop!.wav", "Stop.wav"]
    clips = [(builder.directory / builder.write_clip(name)).rename(builder.directory / name) for name in names]
    table = builder.write_table([{"text": name[:-4], "audio": name, "Who": "mio"} for name in names])
    server = start_server("serve", builder.project.directory, "--no-worker")
    open_import_page(page, server)
    upload_files(page, table, *clips)
    wait_for_result_text(page, "Ignored columns: Who.")
    page.get_by_text("Columns, encoding and ids").click()
    page.get_by_placeholder("Actor=speaker").fill("Who=speaker")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("tabpanel").get_by_text("mio").last).to_be_visible()

    builder.import_rows({"text": "Halt!", "audio": names[0], "speaker": "mio"})
    get_import_button(page).click()
    wait_for_result_text(page, 'line 1 changes from "Halt!" to "Stop!"')
    assert list_lines(builder) == [("mio", "", "Halt!")]
    get_import_button(page).click()
    wait_for_result_text(page, "Imported.")
    assert [(take["source"], take["text"]) for take in builder.list_takes()] == [
        ("Stop!.wav", "Stop!"),
        ("Stop.wav", "Stop"),
    ]

    for speaker in ("alice", "bob"):
        with zipfile.ZipFile(builder.directory / f"{speaker}.zip", "w") as archive:
            archive.write(builder.directory / builder.write_clip(speaker), f"{speaker}/angry/001.wav")
        open_import_page(page, server)
        upload_files(page, builder.directory / f"{speaker}.zip")
        get_import_button(page).click()
        wait_for_result_text(page, "Imported.")
    assert builder.list_field("speaker", emotion="angry") == ["alice", "bob"]
