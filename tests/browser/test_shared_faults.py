"""A speaker's shared fault, from its report to its acceptance and the undo."""

from playwright.sync_api import expect

from curation.project.decision_log import get_local_reviewer
from tests.support.browser import (
    assert_status_message,
    get_decisions,
    open_room,
    open_tab,
    press_keys,
    wait_for_result_text,
    wait_out_repeat_interval,
)
from tests.support.project_builder import build_sound


def test_a_shared_fault_is_reported_once_and_accepted_by_an_undoable_step(page, builder, start_server):
    for number in range(4):
        clip = builder.write_clip(text := f"This is line {number}.", sound=build_sound(tone=-20))
        builder.import_rows({"text": text, "audio": clip, "speaker": "mio", "emotion": "neutral"})
    builder.run_worker()
    open_room(page, start_server("serve", builder.project.directory, "--no-worker"))
    bulk_button, dialog = page.get_by_role("button", name="Approve the rest"), page.get_by_role("dialog")
    bulk_button.click()
    expect(dialog.get_by_role("listitem")).to_have_count(1)
    expect(dialog).to_contain_text('Speaker "mio", 4 lines')
    press_keys(page, "Escape")
    expect(open_tab(page, "Health").get_by_text("the same fault: hum")).to_have_count(1)

    panel = open_tab(page, "Speakers")
    wait_for_result_text(page, "the same fault: hum")
    panel.get_by_role("radio", name="hum").check()
    panel.get_by_role("button", name="Accept this fault").click()
    wait_for_result_text(page, f"{get_local_reviewer()} accepted it")
    panel.get_by_role("button", name="Withdraw its acceptance").click()  # The step has cleared the choice.
    wait_for_result_text(page, "Choose the fault first")

    open_tab(page, "Listening room")
    wait_out_repeat_interval(page, "click")
    bulk_button.click()
    expect(dialog).to_contain_text("Approve 4 picks")
    press_keys(page, "Escape")
    expect(dialog).to_have_count(0)
    press_keys(page, "u")
    assert_status_message(page, "acceptance of a fault of mio")
    assert get_decisions(builder, "action") == [("accept_fault",), ("undo",)]
