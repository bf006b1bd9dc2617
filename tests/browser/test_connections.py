"""Requests to the server: polling, many tabs, timeouts, a lost connection and a change of login."""

import json

from playwright.sync_api import expect

from curation.project.decision_log import get_local_reviewer
from curation.review import line_view
from curation.ui import accounts
from curation.ui.rpc import get_project_key
from tests.support.browser import (
    PASSWORD,
    assert_status_message,
    get_decisions,
    log_in,
    open_room,
    press_keys,
    wait_for_line,
    wait_for_playback,
)

STORED_STEPS = "Object.keys(localStorage).filter(key => key.includes(' step '))"
# The first request for each of these steps reaches the server, but times out before its reply is read.
LOSE_FIRST_REPLIES = """
const names = new Set(["request_more_seeds", "record_decision", "undo_step"]);
const originalFetch = window.fetch;
window.fetch = async (url, options) => {
  const response = await originalFetch(url, options);
  if (!String(url).includes("component_server") || !names.delete(JSON.parse(options.body).fn_name)) return response;
  throw new DOMException("signal timed out", "TimeoutError");
};
"""
SERVER_CALLS = "**/component_server/"


def add_lines(builder, line_count):
    """Line N has take N. With no neutral take there is no plot, which costs each tab a second to load."""
    for number in range(1, line_count + 1):
        builder.import_takes(f"This is line {number}.", "joy", 0.5)
    builder.run_worker()


def wait_for_connection_loss(page):
    """Chromium applies a new route or the offline mode asynchronously, so an immediate key could bypass it."""
    expect(page.locator(".tr-alert")).to_contain_text("The server cannot be reached")


def test_seven_tabs_save_each_step_once(page, builder, start_server):
    add_lines(builder, 9)
    server = start_server("serve", builder.project.directory, "--no-worker")
    tabs = [page, *(page.context.new_page() for _ in range(6))]
    for line, tab in enumerate(tabs, 1):
        open_room(tab, server, f"?line={line}")
    press_keys(tabs[6], "Enter")
    assert_status_message(tabs[6], "Saved: approved #7")

    page.context.set_offline(True)
    for tab in tabs[:3]:
        wait_for_connection_loss(tab)
        press_keys(tab, "x")
        expect(tab.locator(".tr-alert")).to_contain_text("Decisions not saved yet")
    tabs[0].close()  # Its step is left to the other tabs.
    page.context.set_offline(False)
    tabs[1].wait_for_function(f"{STORED_STEPS}.length === 0")
    expected = [("approve", 7), ("reject", 1), ("reject", 2), ("reject", 3)]
    assert sorted(get_decisions(builder, "action", "take_id")) == expected


def test_only_the_current_long_clip_holds_a_connection(page, builder, start_server):
    builder.import_rows(
        *({"text": "A long one.", "audio": builder.write_clip("A long one.", seconds=30)} for _ in range(3))
    )
    open_room(page, start_server("serve", builder.project.directory, "--no-worker"))
    for take_id in (1, 2, 3):
        page.locator(f"[data-take='{take_id}'] .tr-wave").click(position={"x": 0, "y": 10})
        wait_for_playback(page, builder, take_id)
    loaded_count = "new Set(playbacks.map(playback => playback.audio).filter(audio => audio.readyState > 0)).size"
    assert page.evaluate(loaded_count) == 1


def test_a_call_that_times_out_is_reported_and_is_saved_once(page, builder_with_engine, start_server):
    builder_with_engine.import_rows({"text": "Plain."})
    builder_with_engine.run_worker()
    take_count = len(builder_with_engine.list_takes())
    page.add_init_script(LOSE_FIRST_REPLIES)
    open_room(page, start_server("serve", builder_with_engine.project.directory, "--no-worker"))
    press_keys(page, "g")
    assert_status_message(page, "Takes asked for: 3")
    press_keys(page, "x")
    assert_status_message(page, "Saved: rejected")
    press_keys(page, "u")
    assert_status_message(page, "undid reject")
    builder_with_engine.drain_queue()
    assert len(builder_with_engine.list_takes()) == take_count + 3
    assert get_decisions(builder_with_engine, "action") == [("reject",), ("undo",)]

    unanswered_routes = []
    page.route(SERVER_CALLS, lambda route: unanswered_routes.append(route))
    while not unanswered_routes:  # The route is in effect once it has caught a poll.
        page.wait_for_timeout(50)
    press_keys(page, "x")
    expect(page.locator(".tr-alert")).to_contain_text("timed out")
    expect(page.locator(".tr-alert")).to_contain_text("Decisions not saved yet: 1")
    for route in unanswered_routes:
        route.abort()
    page.unroute(SERVER_CALLS)
    assert_status_message(page, "Saved: rejected")


def test_a_step_is_saved_under_its_own_reviewer_or_not_at_all(page, builder, start_server):
    add_lines(builder, 3)
    for name in ("first", "second"):
        accounts.set_password(builder.project, name, PASSWORD)
    server = start_server("serve", builder.project.directory, "--no-worker")
    log_in(page, server, "first", "?line=1")
    wait_for_line(page, 1)
    page.route(SERVER_CALLS, lambda route: route.abort())
    wait_for_connection_loss(page)
    press_keys(page, "x")
    expect(page.locator(".tr-alert")).to_contain_text("Decisions not saved yet: 1")

    def switch_login(tab, name):
        tab.get_by_role("button", name="Log out").click()
        tab.wait_for_selector("[type=password]")
        log_in(tab, server, name, "?line=2")
        wait_for_line(tab, 2)

    other_tab = page.context.new_page()
    other_tab.route(
        SERVER_CALLS, lambda route: route.abort() if "record_decision" in route.request.post_data else route.continue_()
    )
    open_room(other_tab, server, "?line=2")
    switch_login(other_tab, "second")
    other_tab.unroute(SERVER_CALLS)
    page.unroute(SERVER_CALLS)
    expect(page.locator(".tr-alert")).to_contain_text("This tab belongs to first, but second is logged in now")
    press_keys(page, "1", "x", "1", "Enter")  # Whoever uses the stale tab now cannot act as its reviewer.
    press_keys(other_tab, "Enter")
    assert_status_message(other_tab, "Saved: approved #2")
    assert get_decisions(builder, "reviewer", "take_id") == [("second", 2)]

    page.close()
    switch_login(other_tab, "first")
    other_tab.wait_for_function(f"{STORED_STEPS}.length === 0")
    assert get_decisions(builder, "reviewer", "take_id") == [("second", 2), ("first", 1)]


def test_steps_stored_by_the_previous_version_are_sent_as_unheard(page, builder, start_server):
    add_lines(builder, 3)
    server = start_server("serve", builder.project.directory, "--no-worker")
    stored = {}
    for line, reviewer in [(1, get_local_reviewer()), (2, "someone else")]:
        step = f"oldtab0000-{line}"
        version = line_view.build_line_view(builder.project, line)["version"]
        data = {"take": line, "action": "approve", "heard": True, "seen": version, "step": step}
        entry = {"name": "decide", "data": data, "about": {"line": line, "what": "approved."}, "at": line}
        stored[f"takeroom {get_project_key(builder.project)} corpus {reviewer} step {step}"] = json.dumps(entry)
    stored[f"takeroom {get_project_key(builder.project)} corpus {get_local_reviewer()} step corrupt0-1"] = "{"
    page.add_init_script(f"Object.assign(localStorage, {json.dumps(stored)})")
    open_room(page, server, "?line=3")
    press_keys(page, "x")
    assert_status_message(page, "Saved: rejected #3")
    assert get_decisions(builder, "action", "take_id", "heard")[:-1] == [("approve", 1, False)]


def test_notes_rejections_and_preferences_stored_by_the_previous_version_are_read(page, builder, start_server):
    add_lines(builder, 3)
    prefix = f"takeroom {get_project_key(builder.project)} corpus {get_local_reviewer()}"
    version = line_view.build_line_view(builder.project, 1)["version"]
    stored = {prefix: json.dumps({"filters": {"search": "line 3"}, "blind": True, "line": 3})}
    for index, (name, data) in enumerate(
        [
            ("decide", {"take": 1, "action": "reject", "heard": True, "seen": version, "reason": "too flat"}),
            ("note", {"line": 1, "words": "Record it again."}),
        ]
    ):
        step_id = f"oldtab0000-{index}"
        entry = {"name": name, "data": data | {"step": step_id}, "about": {"line": 1, "what": "note."}, "at": index}
        stored[f"{prefix} step {step_id}"] = json.dumps(entry)
    page.add_init_script(f"Object.assign(localStorage, {json.dumps(stored)})")
    open_room(page, start_server("serve", builder.project.directory, "--no-worker"))
    page.wait_for_function(f"{STORED_STEPS}.length === 0")
    assert get_decisions(builder, "action", "detail") == [("reject", "too flat"), ("note", "Record it again.")]
    wait_for_line(page, 3)
    expect(page.get_by_role("searchbox")).to_have_value("line 3")
    expect(page.get_by_role("button", name="Blind")).to_have_attribute("aria-pressed", "true")


def test_idle_tab_receives_no_content_until_the_project_changes(page, builder, start_server):
    def is_reply_without_content(response):
        return "get_room_state" in (response.request.post_data or "") and json.loads(response.json())["content"] is None

    add_lines(builder, 3)
    open_room(page, start_server("serve", builder.project.directory, "--no-worker"), "?line=1")
    page.wait_for_event("response", is_reply_without_content)
    builder.reject_takes(1)
    expect(page.locator("[data-take='1']")).to_contain_text("rejected")
    page.wait_for_event("response", is_reply_without_content)
