"""Input sequences in the listening room: repeated input, typing, and outdated views."""

import time
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from curation.project.decision_log import DecisionContext
from curation.review import decisions, line_view, thresholds
from tests.support.browser import (
    assert_accessible,
    assert_status_message,
    get_decisions,
    hold_server_calls,
    open_room,
    open_tab,
    press_keys,
    wait_for_line,
    wait_for_playback,
    wait_for_playback_end,
    wait_for_prefetch,
    wait_for_queued_actions,
    wait_out_repeat_interval,
)


@pytest.fixture
def server(builder, start_server):
    """Lines 1 to 6 in queue order. Line N has takes 3N-2 to 3N, best first."""
    for number in range(1, 7):
        builder.import_takes(f"This is line {number}.", "joy", 0.9, 0.6, 0.3)
    builder.import_takes("Plain.", "neutral", 0)
    builder.run_worker()
    return start_server("serve", builder.project.directory, "--no-worker")


def send_twice(page, method, event_types, delay_ms, **parameters):
    """The events carry their own timestamps, so their interval does not grow on a loaded machine."""
    devtools, start_time = page.context.new_cdp_session(page), time.time()
    for timestamp in (start_time, start_time + delay_ms / 1000):
        time.sleep(max(0, timestamp - time.time()))
        for event_type in event_types:
            devtools.send(method, {"type": event_type, "timestamp": timestamp, **parameters})


def click_twice(page, locator, delay_ms=250):
    box = locator.bounding_box()
    position = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
    event_types = "mousePressed", "mouseReleased"
    send_twice(page, "Input.dispatchMouseEvent", event_types, delay_ms, button="left", clickCount=1, **position)


def press_twice(page, key):
    text, key_code = ("\r", 13) if key == "Enter" else (key, ord(key.upper()))
    event_types = "keyDown", "keyUp"
    send_twice(page, "Input.dispatchKeyEvent", event_types, 200, key=key, text=text, windowsVirtualKeyCode=key_code)


def type_without_pause(page, text):
    """The keys share one timestamp, so a loaded machine adds no pause that would end the typing."""
    devtools, timestamp = page.context.new_cdp_session(page), time.time()
    for character in text:
        key = {"key": "Enter", "text": "\r"} if character == "\n" else {"key": character, "text": character}
        for event_type in ("keyDown", "keyUp"):
            devtools.send("Input.dispatchKeyEvent", {"type": event_type, "timestamp": timestamp, **key})


def hold_key(page, key):
    for _ in range(5):
        page.keyboard.down(key)
    page.keyboard.up(key)


def edit_text(page, text):
    press_keys(page, "e")
    page.get_by_label("Text", exact=True).fill(text)
    press_keys(page, "Enter")


def test_a_repeated_key_or_click_is_one_decision(page, builder, server):
    open_room(page, server, "?line=1")
    for line, delay_ms in [(1, 250), (2, 600)]:
        click_twice(page, page.locator(".tr-approve").first, delay_ms)
        assert_status_message(page, f"Saved: approved #{3 * line - 2}.")
        wait_out_repeat_interval(page, "click")
    press_twice(page, "Enter")
    assert_status_message(page, "Saved: approved #7.")
    wait_out_repeat_interval(page)
    hold_key(page, "Enter")
    assert_status_message(page, "Saved: approved #10.")
    wait_for_line(page, 5)
    press_twice(page, "x")
    assert_status_message(page, "Saved: rejected #13.")
    assert builder.list_field("id", decision="approved") == [1, 4, 7, 10]
    assert builder.list_field("id", decision="rejected") == [13]

    press_twice(page, "u")
    assert_status_message(page, "undid reject #13")
    click_twice(page, page.locator(".tr-history button").first)
    assert_status_message(page, "undid approve #10")
    wait_for_line(page, 4)
    press_keys(page, "2", "Enter")  # Any other key in between makes a quick decision deliberate.
    wait_for_line(page, 5)
    press_keys(page, "3", "Enter")
    assert_status_message(page, "Saved: approved #15.")
    assert builder.list_field("id", decision="approved") == [1, 4, 7, 11, 15]

    press_keys(page, "r")
    page.keyboard.type("noisy")
    press_twice(page, "Enter")  # The second one reaches the room.
    assert_status_message(page, "Saved: rejected #16.")
    expect(page.locator(".tr-history li").first).to_contain_text("reject #16")
    assert builder.list_field("id", decision="approved") == [1, 4, 7, 11, 15]


def test_typing_never_becomes_a_decision(page, builder, server):
    open_room(page, server, "?line=1")
    press_keys(page, "c")
    page.keyboard.type("a click at ")
    page.locator(".tr-wave").nth(1).click()
    page.locator(".tr-heading h2").click()
    page.keyboard.type("six seconds\n")
    expect(page.locator(".tr-notes li")).to_have_text(["✎ a click at six seconds"])

    press_keys(page, "/")
    page.keyboard.type("This is")
    page.locator(".tr-wave").first.click()
    page.keyboard.type(" line")
    expect(page.get_by_role("searchbox")).to_have_value("This is line")
    press_keys(page, "Enter")
    wait_for_queued_actions(page)
    type_without_pause(page, "dexcited\n")  # This speaker has no engine, so D opens no dialog.
    assert_status_message(page, "has no engine")
    expect(page.get_by_role("dialog")).to_have_count(0)

    press_keys(page, "c")
    page.keyboard.type("keep")
    page.locator(".tr-approve").first.click()
    wait_for_line(page, 2)
    press_keys(page, "2", "x", "Enter")
    assert_status_message(page, "Saved: approved #4.")

    with hold_server_calls(page, "set_neutral"):
        press_keys(page, "n", "c")  # The note opens only after the server has answered N.
        page.keyboard.type("six")
    expect(page.locator(".tr-note:visible")).to_have_value("six")
    press_keys(page, "Enter")
    assert_status_message(page, "Saved: note")
    assert get_decisions(builder, "action", "line_id", "take_id", "detail") == [
        ("note", 1, None, "a click at six seconds"),
        ("note", 1, None, "keep"),
        ("approve", 1, 1, None),
        ("reject", 2, 5, None),
        ("approve", 2, 4, None),
        ("neutral", 3, 7, None),
        ("note", 3, None, "six"),
    ]
    press_keys(page, "u")
    assert_status_message(page, "undid note on line 3")
    page.get_by_role("button", name="Undo neutral mark of #7").click()
    assert_status_message(page, "undid neutral mark of #7")
    assert not any(take["named_neutral"] for take in line_view.build_line_view(builder.project, 3)["takes"])


def test_input_during_a_slow_search_runs_in_order(page, builder, server):
    open_room(page, server, "?line=1")
    with hold_server_calls(page, "get_queue"):
        press_keys(page, "/")
        page.keyboard.type("This is")
        press_keys(page, "Enter", "c")
        page.keyboard.type("keep")
        page.locator(".tr-approve").first.click()
    wait_for_line(page, 2)
    press_keys(page, "2", "x", "Enter")
    assert_status_message(page, "Saved: approved #4.")
    assert get_decisions(builder, "action", "detail")[:2] == [("note", "keep"), ("approve", None)]

    # In one task, so the search's debounce timer cannot fire before the arrow key.
    page.get_by_role("searchbox").evaluate("""box => {
      box.focus();
      box.value = "This is line";
      box.dispatchEvent(new Event("input"));
      box.blur();
      document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowDown", bubbles: true }));
    }""")
    wait_out_repeat_interval(page)
    wait_for_line(page, 4)


def test_a_take_is_heard_only_if_its_own_speech_played_to_the_end(page, builder, start_server):
    for number in range(1, 5):
        text = f"This is line {number}."
        builder.import_rows(
            *({"text": text, "audio": builder.write_clip(text, seconds=seconds)} for seconds in (0.8, 30))
        )
    builder.run_worker()
    server = start_server("serve", builder.project.directory, "--no-worker")

    def play_to_end(take_id, *keys):
        page.locator(f"[data-take='{take_id}'] .tr-wave").click(position={"x": 0, "y": 10})
        wait_for_playback(page, builder, take_id)
        press_keys(page, *keys)
        wait_for_playback_end(page)

    def click_approve(take_id):
        page.locator(f"[data-take='{take_id}'] .tr-approve").click()
        assert_status_message(page, f"Saved: approved #{take_id}.")

    open_room(page, server, "?line=1")
    page.locator("[data-take='2'] .tr-wave").click(position={"x": 0, "y": 10})
    wait_for_playback(page, builder, 2)
    click_approve(2)
    for line, played_id, keys, approved_id in [(2, 4, "t", 4), (3, 5, "", 6), (4, 7, "", 7)]:
        page.locator(f".tr-queue [data-line='{line}']").click()
        play_to_end(played_id, *keys)
        click_approve(approved_id)
    assert get_decisions(builder, "take_id", "heard") == [(2, False), (4, False), (6, False), (7, True)]


def test_old_audio_is_approved_for_a_new_text_only_by_an_explicit_step(page, builder_with_engine, start_server):
    builder_with_engine.import_rows({"text": "She sent me flowers."})
    builder_with_engine.run_worker()
    old_take = builder_with_engine.list_field("id", rank=1, role="corpus")[0]
    builder_with_engine.approve_takes(old_take)
    open_room(page, start_server("serve", builder_with_engine.project.directory, "--no-worker"))
    press_keys(page, "2")
    edit_text(page, "She sent me roses.")
    assert_status_message(page, "Saved: text")
    expect(page.locator(".tr-heading:visible .tr-notice").first).to_contain_text(
        "the take that was approved does not say it"
    )
    expect(page.locator(".tr-take[aria-current=true]")).to_have_count(0)
    wait_out_repeat_interval(page)
    press_keys(page, "Enter")
    assert_status_message(page, "Choose a take first")

    dialog = page.get_by_role("dialog")
    press_keys(page, "1", "Enter")
    expect(dialog.get_by_role("definition")).to_have_text(["She sent me roses.", "She sent me flowers."])
    wait_out_repeat_interval(page)
    hold_key(page, "Enter")
    press_keys(page, "Space", "Enter", "y")
    assert_accessible(page)
    press_keys(page, "Escape")
    click_twice(page, page.locator(".tr-approve").first)
    dialog.get_by_role("button", name="Cancel").click()
    assert builder_with_engine.list_takes(decision="approved") == []

    count_before = len(builder_with_engine.list_takes(role="corpus"))
    press_twice(page, "g")
    assert_status_message(page, "Takes asked for: 3")
    builder_with_engine.drain_queue()
    wait_for_playback(page, builder_with_engine, builder_with_engine.list_field("id", rank=1, role="corpus")[0])
    assert len(builder_with_engine.list_takes(role="corpus")) == count_before + 3

    page.locator(f"[data-take='{old_take}'] .tr-approve").click()
    dialog.get_by_role("button", name="Approve anyway").click()
    assert_status_message(page, f"Saved: approved #{old_take}")


def test_a_prefetched_line_opens_on_its_current_pick(page, builder, server):
    open_room(page, server, "?line=1")
    wait_for_prefetch(page, builder, 4)
    builder.reject_takes(4)
    press_keys(page, "Enter")
    wait_for_playback(page, builder, 5)
    wait_for_prefetch(page, builder, 7)
    wait_out_repeat_interval(page)
    press_keys(page, "Enter")
    assert_status_message(page, "Saved: approved #5.")


def test_no_take_of_a_replaced_anchor_is_played(page, builder_with_engine, start_server):
    builder_with_engine.import_rows({"text": "Plain."}, {"text": "We won.", "emotion": "joy"})
    builder_with_engine.run_worker()
    first_anchor, second_anchor = builder_with_engine.list_field("id", emotion="joy", role="anchor")[:2]
    builder_with_engine.approve_takes(first_anchor)
    builder_with_engine.run_worker()
    old_takes = builder_with_engine.list_takes(text="We won.")
    open_room(
        page,
        start_server("serve", builder_with_engine.project.directory, "--no-worker"),
        f"?line={builder_with_engine.list_field('line', text='Plain.')[0]}",
    )
    wait_for_prefetch(page, builder_with_engine, old_takes[0]["id"])
    page.get_by_role("tab", name="Anchors").click()
    page.locator(f"[data-take='{second_anchor}'] .tr-approve").click()
    page.get_by_role("button", name="Replace, and make them again").click()
    assert_status_message(page, f"Saved: approved #{second_anchor}")
    builder_with_engine.run_worker()
    open_tab(page, "Listening room")
    expect(page.locator("#room-corpus .tr-take").first).to_be_visible()
    press_keys(page, "Enter")
    wait_for_playback(page, builder_with_engine, builder_with_engine.list_field("id", text="We won.", rank=1)[0])
    played_files = page.evaluate("playbacks.map(playback => playback.fileName)")
    assert not any(take["audio"].endswith(tuple(played_files)) for take in old_takes)


def test_a_colleagues_text_and_limits_are_shown_before_they_are_replaced(page, builder, server):
    open_room(page, server, "?line=1")
    press_keys(page, "e")
    decisions.set_line_text(builder.project, 1, "Their text.", DecisionContext("colleague"))
    page.get_by_label("Text", exact=True).fill("My text.")
    press_keys(page, "Enter")
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("definition")).to_have_text("Their text.")
    expect(dialog.get_by_label("Your text")).to_have_value("My text.")
    wait_out_repeat_interval(page)
    press_keys(page, "Enter")
    assert_accessible(page)
    assert builder.list_field("text", id=1) == ["Their text."]
    dialog.get_by_role("button", name="Replace it").click()
    expect(page.locator(".tr-heading h2")).to_have_text("My text.")

    page.get_by_role("tab", name="Health").click()
    expect(page.locator(".tr-health")).to_have_attribute("data-state", "drawn")
    original_limits = builder.project.settings.thresholds
    colleague_limits = replace(original_limits, tail=1, ratio=0.9)
    thresholds.apply_thresholds(builder.project, colleague_limits, DecisionContext("colleague"), original_limits)
    page.get_by_label("Most stretch allowed").fill("5")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator(".tr-gate")).to_contain_text("Most stretch allowed: now 1, yours 5")
    assert builder.project.settings.thresholds == colleague_limits
    wait_out_repeat_interval(page, "click")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator(".tr-gate")).to_contain_text("Move a slider")
    assert builder.project.settings.thresholds == replace(colleague_limits, tail=5)
    page.get_by_role("tab", name="Listening room").click()
    expect(page.locator(".tr-history li").first).to_contain_text("change to the gate's limits")
    press_keys(page, "u")
    assert_status_message(page, "undid change to the gate's limits")
    assert builder.project.settings.thresholds == colleague_limits


def test_unsure_direction_requires_confirmation(page, builder_with_engine, start_server):
    builder_with_engine.import_rows({"text": "Plain."})
    builder_with_engine.run_worker()
    open_room(page, start_server("serve", builder_with_engine.project.directory, "--no-worker"))
    press_keys(page, "d")
    page.keyboard.type("slower, like a zorblax\n")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("No take was made")
    expect(dialog.get_by_role("status")).to_contain_text("Possible reading: slower")
    expect(dialog.get_by_role("status")).to_contain_text("zorblax")  # The preview is of the whole text.
    assert_accessible(page)
    click_twice(page, dialog.get_by_role("button", name="Use this reading"))
    assert_status_message(page, "Takes asked for: 4")
    builder_with_engine.drain_queue()
    assert len(builder_with_engine.list_takes(direction="slower, like a zorblax")) == 4
