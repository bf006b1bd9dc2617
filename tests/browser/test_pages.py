"""The pages other than the listening room."""

import zipfile

from playwright.sync_api import expect

from curation.worker import status
from tests.support.browser import (
    assert_accessible,
    assert_status_message,
    open_room,
    open_tab,
    press_keys,
    wait_for_playback,
    wait_for_result_text,
)
from tests.support.project_builder import write_silence


def upload_file(page, path):
    page.locator("[role=tabpanel]:visible input[type=file]").set_input_files(path)


def test_anchors_page_and_worker_page(page, builder_with_engine, start_server):
    builder_with_engine.import_rows(
        {"text": "Plain."}, {"text": "We won.", "emotion": "joy"}, {"text": "We lost.", "emotion": "sad"}
    )
    builder_with_engine.run_worker()
    anchor_id, replacement_id = builder_with_engine.list_field("id", emotion="joy", role="anchor", rank=1)
    builder_with_engine.approve_takes(anchor_id)
    builder_with_engine.run_worker()
    open_room(page, start_server("serve", builder_with_engine.project.directory, "--no-worker"))
    open_tab(page, "Anchors")
    cards = page.locator(".tr-cards li")
    expect(cards).to_have_text(["✓joyapproved", "●sad4 of 4 pass"])
    expect(page.locator("#room-anchor .tr-take")).to_have_count(4)
    assert_accessible(page)
    page.get_by_role("button", name="Settings").click()
    page.get_by_label("tremor").fill("9")
    press_keys(page, "Enter")
    expect(page.get_by_role("dialog")).to_contain_text("less than or equal to 3")
    page.get_by_label("tremor").fill("１.５")
    press_keys(page, "Enter")
    assert_status_message(page, "Takes asked for: 3")
    press_keys(page, "e")
    page.get_by_label("Text", exact=True).fill("All is lost!")
    press_keys(page, "Enter")
    assert_status_message(page, "Saved: text")
    expect(page.locator("#room-anchor h2").first).to_have_text("All is lost!")
    builder_with_engine.run_worker()
    assert builder_with_engine.models.requests[-1].settings["tremor"] == 1.5

    cards.first.click()
    wait_for_playback(page, builder_with_engine, anchor_id)
    page.locator(f"[data-take='{replacement_id}'] .tr-play").click()
    wait_for_playback(page, builder_with_engine, replacement_id)
    press_keys(page, "a")
    wait_for_playback(page, builder_with_engine, anchor_id)
    press_keys(page, "Enter")
    expect(page.get_by_role("dialog")).to_contain_text("2 takes on 1 lines were made from it and become stale")
    page.get_by_role("button", name="Only replace").click()
    assert_status_message(page, f"approved #{replacement_id}")
    assert ["stale" in flags for flags in builder_with_engine.list_field("flags", text="We won.")] == [True, True]

    open_tab(page, "Worker")
    wait_for_result_text(page, "Nothing is queued")
    page.get_by_role("button", name="Generate what is missing").click()
    wait_for_result_text(page, "Bulk · Generate: 4")
    page.get_by_role("button", name="Cancel planned takes").click()
    wait_for_result_text(page, "Planned takes cancelled")
    assert status.get_status(builder_with_engine.project).pending_take_count == 0


def test_health_page_plots_takes_and_applies_gate_thresholds(page, builder, start_server):
    builder.import_takes("Plain.", "neutral", 0, 0.01)
    for index in range(6):
        builder.import_takes(f"Flat {index}.", "<b>joy", 0.01)
    builder.import_rows(
        {"text": "Please do not go.", "emotion": "anger", "audio": builder.write_clip("Please do not come.", 0.9)}
    )
    builder.run_worker()
    open_room(page, start_server("serve", builder.project.directory, "--no-worker"))
    open_tab(page, "Health")
    expect(page.locator(".tr-findings li").first).to_contain_text("<b>joy is flat")
    expect(page.locator(".tr-health")).to_have_attribute("data-state", "drawn")
    expect(page.locator("[data-figure=cosine] .ytick")).to_have_text(["neutral", "<b>joy", "anger"])
    assert_accessible(page)
    page.locator("[data-figure=cosine] .point").last.click(force=True)
    wait_for_playback(page, builder, 9)
    expect(page.locator(".annotation", has_text="#9")).to_have_count(6)

    page.get_by_label("Match needed 0.7").fill("0.95")
    page.get_by_label("Match needed with").fill("0.95")
    expect(page.locator(".tr-gate")).to_contain_text("Lines: 1 would have no pass")
    assert builder.list_field("gate", id=9) == ["pass"]
    page.get_by_role("button", name="Apply").click()
    expect(page.locator(".tr-table")).not_to_contain_text("anger")
    page.get_by_role("button", name="Open the line").click()
    expect(page.locator(".tr-fail[aria-current=true]")).to_have_attribute("data-take", "9")


def test_empty_project_reaches_an_export_through_the_pages_alone(page, builder, start_server, serve):
    with zipfile.ZipFile(builder.directory / "mio.zip", "w") as archive:
        for label, text in (("calm", "One."), ("up", "Two.")):
            archive.write(builder.directory / builder.write_clip(text, 0.5 * (label == "up")), f"mio/{label}/1.wav")
            archive.writestr(f"mio/{label}/1.txt", text)
    page.goto(start_server("serve", builder.project.directory, "--no-worker").url)
    page.get_by_role("button", name="Import").first.click()
    for path, expected_error in (
        (builder.directory / "mio.zip", "outside the allowed"),
        ("takeroom.toml", "own files"),
    ):
        page.get_by_label("Or a path").fill(str(path))
        press_keys(page, "Enter")
        wait_for_result_text(page, expected_error)
    page.get_by_label("Or a path").fill("")
    upload_file(page, builder.directory / "mio.zip")
    wait_for_result_text(page, "This is a preview")
    assert builder.list_takes() == []
    page.get_by_label("calm becomes").fill("neutral")
    page.get_by_role("button", name="Import", exact=True).click()
    wait_for_result_text(page, "Imported.")
    builder.run_worker()
    assert [(take["text"], take["emotion"]) for take in builder.list_takes()] == [("One.", "neutral"), ("Two.", "up")]

    open_tab(page, "Engines")
    expect(page.get_by_label("Engine", exact=True)).to_have_value("irodori")  # The form has loaded.
    page.get_by_label("Engine", exact=True).click()
    page.get_by_role("option", name="openai").click()
    expect(page.get_by_label("Model")).to_have_value("tts-1")
    page.get_by_label("Addresses").fill(serve("openai").url)
    page.get_by_role("button", name="Connect").click()
    wait_for_result_text(page, 'Saved "openai"')
    page.get_by_role("button", name="Test engine").click()
    wait_for_result_text(page, "The test passed")

    open_tab(page, "Anchors")
    page.get_by_text("Use an existing clip").click()
    expect(page.locator("[role=tabpanel]:visible").get_by_label("Speaker", exact=True)).not_to_have_value("")
    page.locator("[role=tabpanel]:visible").get_by_label("Emotion").fill("up")
    page.get_by_label("Take number").press_sequentially("x2")
    page.get_by_label("Take number").fill("2")
    page.get_by_role("button", name="Use as anchor").click()
    expect(page.locator("#room-anchor .tr-status")).to_contain_text("1 of 1 anchors approved")
    builder.run_worker()

    open_tab(page, "Speakers")
    wait_for_result_text(page, "Anchors: up. Neutral takes in the baseline: 1.")
    upload_file(page, write_silence(builder.directory / "ref.wav", 60))
    expect(page.locator(".file-preview:visible")).to_be_visible()
    page.get_by_role("button", name="Save speaker").click()
    wait_for_result_text(page, "at most 55 s")
    page.locator("[role=tabpanel]:visible").get_by_label("Engine", exact=True).click()
    page.get_by_role("option", name="openai").click()
    page.get_by_role("button", name="Save speaker").click()
    wait_for_result_text(page, "Saved")

    open_tab(page, "Export")
    page.get_by_role("button", name="Approve the remaining picks").click()
    wait_for_result_text(page, "Picks approved, unheard: 2")
    page.get_by_label("Style-Bert-VITS2").check()
    page.get_by_role("button", name="Check").click()
    wait_for_result_text(page, "Would export 2 takes")
    assert not (builder.project.directory / "exports").exists()
    page.get_by_role("button", name="Export corpus").click()
    wait_for_result_text(page, "Exported 2 takes")

    open_tab(page, "Listening room")
    expect(page.get_by_role("button", name="Direct")).to_be_enabled()
    page.locator(".tr-heading h2:visible").click()
    press_keys(page, "d")
    page.keyboard.type("slower")
    press_keys(page, "Enter")
    assert_status_message(page, "Takes asked for: 4")
    builder.drain_queue()
    expect(page.locator(".tr-change q", has_text="slower")).to_have_count(4)
    assert builder.models.requests[-1].instructions.endswith("slower")
