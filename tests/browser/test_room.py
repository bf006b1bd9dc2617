"""The listening room, over a project that fake models scored."""

import json

import pytest
from playwright.sync_api import expect

from curation.project.decision_log import get_local_reviewer
from curation.review import review_queue
from tests.support.browser import (
    assert_accessible,
    assert_status_message,
    list_visible_take_ids,
    open_room,
    press_keys,
    wait_for_line,
    wait_for_playback,
    wait_for_playback_end,
    wait_for_poll,
    wait_out_repeat_interval,
)

MARKUP = '<img src=x onerror="throw 1"> ${1} {{a}}'


@pytest.fixture
def server(builder, start_server):
    """The queue is line 2 (a damaged pick), then 1 and 3."""
    builder.import_takes("We won the game.", "joy", 0.2, 0.6, 0.4)
    builder.import_rows(
        {
            "text": "Please do not go.",
            "emotion": "joy",
            "audio": builder.write_clip("Please do not gooo", 0.5, seconds=6),
        },
        {
            "text": "Please do not go.",
            "emotion": "joy",
            "audio": builder.write_clip("Peas are green.", 0.5, level=0.03),
        },
    )
    builder.import_takes(MARKUP, "neutral", 0, seed="9007199254740993")
    builder.run_worker()
    return start_server("serve", builder.project.directory, "--no-worker")


def test_playback_shortcuts(page, builder, server):
    open_room(page, server)
    wait_for_playback(page, builder, 4)
    expect(page.locator("[data-take='4']")).to_contain_text("elongated")
    expect(page.locator("[data-take='4'] ins")).to_have_text("gooo")
    expect(page.locator("[data-take='4'] .tr-span")).to_have_count(1)
    expect(page.locator("[data-take='5']")).to_contain_text("The words match the script at")
    page.evaluate("playbacks.at(-1).audio.loop = true")  # Only Space can stop it, however late that arrives.
    press_keys(page, "t")
    page.wait_for_function("playbacks.at(-1).startSeconds === 5")
    press_keys(page, "Space")
    page.wait_for_function("playbacks.at(-1).audio.paused")
    wave = page.locator("[data-take='4'] .tr-wave")
    wave.click(position={"x": wave.bounding_box()["width"] * 5 / 6, "y": 10})
    page.wait_for_function("!playbacks.at(-1).audio.paused && Math.abs(playbacks.at(-1).startSeconds - 5) < 0.05")
    press_keys(page, "2")
    wait_for_playback(page, builder, 5)
    assert page.evaluate("playbacks.at(-1).gain / playbacks.at(-2).gain") == pytest.approx(10, rel=0.15)
    page.wait_for_function("playbacks.at(-1).audio.ended && playbacks.at(-1).audio.currentTime === 1")
    assert builder.list_field("decision") == [None] * 6

    press_keys(page, "ArrowDown")
    wait_for_playback(page, builder, 2)
    expect(page.locator(".tr-take").first).to_contain_text("Most expressive clean pass")
    expect(page.locator(".tr-plot:not(.tr-outdated) .point")).to_have_count(3)
    assert list_visible_take_ids(page) == [2, 3, 1]
    for key, take_ids in [("3", [1]), ("0", [6]), ("1", [2]), ("v", [2, 6, 2])]:
        press_keys(page, key)
        wait_for_playback(page, builder, *take_ids)
    press_keys(page, "s")
    page.wait_for_function(
        "document.querySelector('[data-take=\"2\"] .tr-spectrogram').style.maskImage.includes('png')"
    )
    assert_accessible(page)
    for key, expected_message in [
        ("a", "has no anchor"),
        ("g", "has no engine"),
        ("y", "not a draft"),
        ("d", "has no engine"),
    ]:
        press_keys(page, key)
        assert_status_message(page, expected_message)
    press_keys(page, "ArrowDown")
    expect(page.locator(".tr-heading h2")).to_have_text(MARKUP)
    expect(page.locator(".tr-take")).to_contain_text("seed 9007199254740993")
    press_keys(page, "ArrowUp", "?")
    page.wait_for_url("**/?line=1")
    expect(page.locator(".tr-help")).to_be_visible()
    assert_accessible(page)

    page.goto(server.url + "?__theme=dark")
    expect(page.locator(".tr-heading h2")).to_have_text("We won the game.")  # The last open line is restored.
    press_keys(page, "ArrowUp")
    expect(page.locator(".tr-fail")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("button", name="日本語").click()
    expect(page.locator("[data-take='5']")).to_contain_text("台本との一致は")
    expect(page.get_by_role("tab", name="試聴室")).to_be_visible()


def test_decision_shortcuts(page, builder, server):
    open_room(page, server, "?line=1")
    wait_for_playback(page, builder, 2)
    press_keys(page, "x")
    wait_for_playback(page, builder, 3)
    press_keys(page, "r")
    page.keyboard.type("3 too <b>flat")
    press_keys(page, "Enter")
    expect(page.locator("[data-take='3']")).to_contain_text("Rejected as: 3 too <b>flat")
    wait_for_playback(page, builder, 1)
    wait_for_playback_end(page)  # Only a take that was heard counts towards the agreement.
    wait_out_repeat_interval(page)
    press_keys(page, "Enter")
    assert_status_message(page, "Saved: approved #1")
    assert builder.list_field("decision", line=1) == ["approved", "rejected", "rejected"]
    expect(page.locator(".tr-status")).to_contain_text("Agreed with the pick on 0 of 1")
    press_keys(page, "u")
    assert_status_message(page, "undid approve #1")
    page.get_by_role("button", name="Undo reject #2").click()
    assert_status_message(page, "undid reject #2")
    assert builder.list_field("decision", line=1) == [None, None, "rejected"]
    press_keys(page, "n")
    assert_status_message(page, "counts as neutral")

    press_keys(page, "ArrowUp")
    wait_for_line(page, 2)
    press_keys(page, "x", "Enter")
    assert_status_message(page, "press its number")
    press_keys(page, "2", "Enter")
    page.get_by_role("dialog").get_by_role("button", name="Approve anyway").click()
    assert_status_message(page, "approved #5")  # The gate failed it.
    open_room(page, server, "?line=2")
    press_keys(page, "e")
    page.get_by_label("Text", exact=True).fill("Peas are green.")
    press_keys(page, "Enter")
    assert_status_message(page, "Saved: text")
    expect(page.locator("[data-take='5']")).to_contain_text("✓ pass")

    press_keys(page, "c")
    count = page.evaluate("playCallCount")
    page.keyboard.type("1 xg")
    page.locator(".tr-note:visible").dispatch_event("keydown", {"key": "Enter", "isComposing": True, "bubbles": True})
    page.locator("body").dispatch_event("keydown", {"key": "x", "isComposing": True, "bubbles": True})
    assert page.evaluate("playCallCount") == count
    page.locator(".tr-queue [data-line='3']").click()
    assert_status_message(page, "Saved: note")
    server.kill()
    assert [step["action"] for step in review_queue.list_history_entries(builder.project, get_local_reviewer())][
        :3
    ] == [
        "note",
        "edit",
        "approve",
    ]


def test_saved_is_shown_only_after_the_commit_and_unsent_decisions_persist(page, builder, server, start_server):
    open_room(page, server)
    wait_for_playback(page, builder, 4)
    server.kill()
    server.wait()
    press_keys(page, "Enter")
    expect(page.get_by_role("alert").first).to_contain_text("Decisions not saved yet")
    assert "Saved" not in page.locator(".tr-message:visible").inner_text()
    context = page.context
    page.close()
    server = start_server("serve", builder.project.directory, "--no-worker", port=server.port)
    open_room(page := context.new_page(), server, "?line=3")  # On line 2, a late commit would replace the message.
    assert_status_message(page, "Saved: approved")
    assert 4 in builder.list_field("id", decision="approved")

    other_tab = context.new_page()
    open_room(other_tab, server, "?line=3")
    press_keys(other_tab, "x")
    assert_status_message(other_tab, "rejected #6")
    assert_status_message(page, "has just decided on this line, elsewhere")
    press_keys(page, "1", "Enter")
    expect(page.locator(".tr-alert")).to_contain_text("Not saved: approved #6")
    assert builder.list_field("decision", line=3) == ["rejected"]


def test_queue_filters_blind_mode_and_new_takes(page, builder, start_server):
    for number in range(12):
        builder.import_takes(
            f"Line 10% number {number}.", "joy", *([0.0] if number == 9 else [0.5, 0.8]), speaker="ab"[number % 2]
        )
    for speaker in "ab":
        builder.import_takes("Plain.", "neutral", 0, speaker=speaker)
    builder.run_worker()
    builder.import_rows({"audio": builder.write_clip("A draft.", 0.5), "emotion": "anger", "speaker": "a"})
    builder.run_worker()
    open_room(page, start_server("serve", builder.project.directory, "--no-worker"))
    entries = page.locator(".tr-queue li")
    expect(entries.nth(1)).to_contain_text("flat")
    press_keys(page, "y")
    assert_status_message(page, "Saved: text")
    assert builder.list_field("gate", text="A draft.") == ["pass"]

    for label, value, count in [
        ("Speaker", "b", 7),
        ("Emotion", "joy", 6),
        ("Flag", "flat", 1),
        ("State", "approved", 0),
    ]:
        page.get_by_role("combobox", name=label).select_option(label=value)
        expect(entries).to_have_count(count)
    page.get_by_role("button", name="Clear the filters").click()
    expect(entries).to_have_count(15)
    press_keys(page, "/")
    page.keyboard.type("0% NUMBER")
    expect(entries).to_have_count(12)
    press_keys(page, "Enter", "ArrowDown")
    wait_for_playback(page, builder, 2)
    wait_for_poll(page, 1)  # A line that changes before it is confirmed is reopened on its new pick.

    builder.import_takes("Line 10% number 0.", "joy", 1.0, speaker="a")
    builder.run_worker()
    expect(page.locator("[data-take='27']")).to_contain_text("pick")
    assert list_visible_take_ids(page) == [2, 1, 27]
    wait_out_repeat_interval(page)
    press_keys(page, "Enter")
    assert_status_message(page, "approved #2")

    def press_and_wait_for_playback(key):
        wait_out_repeat_interval(page)
        count_before = page.evaluate("playbacks.length")
        press_keys(page, key)
        page.wait_for_function(f"playbacks.length > {count_before}")

    wait_for_playback(page, builder, 4)
    press_and_wait_for_playback("b")
    expect(page.locator(".tr-badge-pick")).to_have_count(0)
    assert not any(word in page.locator(".tr-takes:visible").inner_text() for word in ("expression", "rank", "#"))
    press_and_wait_for_playback("Enter")
    assert_status_message(page, "It was")
    press_and_wait_for_playback("b")
    for count in range(3, 6):  # Each pick plays on arrival.
        press_and_wait_for_playback("Enter")
        expect(page.locator(".tr-status")).to_contain_text(f"{count} of 15")

    page.get_by_role("button", name="Approve the rest").click()
    expect(page.get_by_role("dialog")).to_contain_text("Approve 6 picks")
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_contain_text(["its pick is flagged flat"])
    press_keys(page, "Enter")
    expect(page.locator(".tr-status")).to_contain_text("11 of 15")
    page.get_by_role("combobox", name="State").select_option(label="approved, unheard")
    approvals = [decision for decision in builder.list_decisions() if decision.action == "approve"]
    assert [approval.heard for approval in approvals[-6:]] == [False] * 6
    expect(entries).to_have_count(sum(not approval.heard for approval in approvals))  # Some were approved mid-clip.
    page.locator(".tr-heading h2").click()
    press_keys(page, "u")
    assert_status_message(page, "undid approve ×6")
    assert len(builder.list_takes(decision="approved")) == 5


def test_long_session_leaks_no_nodes_audio_elements_or_stored_steps(page, builder, start_server):
    for batch in range(3):
        builder.import_rows(
            *({"text": f"Line {batch} {index}.", "audio": builder.write_clip("", seconds=0.2)} for index in range(60))
        )
    open_room(page, start_server("serve", builder.project.directory, "--no-worker"))
    devtools = page.context.new_cdp_session(page)

    def count_nodes_after_lines(first_line, last_line):
        for number in range(first_line, last_line):
            press_keys(page, "ArrowDown")
            expect(page.locator(".tr-room").first).to_have_attribute("data-line", str(number + 1))
        devtools.send("HeapProfiler.collectGarbage")
        return devtools.send("Memory.getDOMCounters")["nodes"]

    assert abs(count_nodes_after_lines(1, 60) - count_nodes_after_lines(60, 140)) < 400
    assert page.evaluate("new Set(playbacks.map(playback => playback.audio)).size") <= 40
    assert (
        json.loads(page.evaluate("JSON.stringify(Object.keys(localStorage).filter(key => key.includes('step')))")) == []
    )


def test_directed_retakes_follow_their_parent_with_the_best_selected(page, builder_with_engine, start_server):
    builder_with_engine.import_rows({"text": "We won.", "emotion": "joy", "role": "anchor"}, {"text": "Plain."})
    builder_with_engine.run_worker()
    open_room(page, start_server("serve", builder_with_engine.project.directory, "--no-worker"))
    page.get_by_role("tab", name="Anchors").click()
    expect(page.locator(".tr-room:visible h2")).to_have_text("We won.")
    parent_id, sibling_id = list_visible_take_ids(page)

    press_keys(page, "1", "d")
    dialog = page.get_by_role("dialog")
    page.keyboard.type("<b>bananas</b>\n")
    expect(dialog).to_contain_text("No take was made")
    expect(dialog.get_by_role("status")).to_contain_text("Not understood")
    dialog.get_by_role("textbox").fill("a little higher")
    expect(dialog.get_by_role("status")).to_contain_text("Understood as: slightly higher")
    assert builder_with_engine.list_takes(direction="a little higher") == []
    press_keys(page, "Enter")
    assert_status_message(page, "Takes asked for: 4")
    expect(dialog).to_have_count(0)  # The selection does not move while a dialog is open.
    builder_with_engine.drain_queue()
    assert_status_message(page, "fits best is selected")
    retake_ids = builder_with_engine.list_field("id", direction="a little higher")
    assert list_visible_take_ids(page) == [
        parent_id,
        retake_ids[1],
        retake_ids[0],
        retake_ids[2],
        retake_ids[3],
        sibling_id,
    ]
    wait_for_playback(page, builder_with_engine, retake_ids[1])
    expect(page.locator('.tr-take[aria-current="true"]:visible .tr-change')).to_contain_text("higher 0.9")
    assert_accessible(page)
    wait_out_repeat_interval(page)
    press_keys(page, "Enter")
    assert_status_message(page, f"approved #{retake_ids[1]}")
