"""A spot check from the offer to the report, with a reviewer's slips."""

from playwright.sync_api import expect

from db import spot_checks
from tests.support.browser import (
    assert_accessible,
    assert_status_message,
    get_decisions,
    list_visible_take_ids,
    open_room,
    open_tab,
    press_keys,
    wait_for_playback,
    wait_for_playback_end,
    wait_out_repeat_interval,
)


def test_a_spot_check_with_slips(page, builder, start_server):
    texts = [f"This is line {number}." for number in range(8)]
    builder.import_rows(
        *({"text": text, "emotion": "neutral", "audio": builder.write_clip(text)} for text in texts for _ in range(2))
    )
    builder.run_worker()
    open_room(page, start_server("serve", builder.project.directory, "--no-worker"))
    bound = page.locator(".tr-bound")

    def hear_take(take_id):
        wait_for_playback(page, builder, take_id)
        wait_for_playback_end(page)
        assert list_visible_take_ids(page) == [take_id]

    page.get_by_role("button", name="Approve the rest…").click()
    page.get_by_role("dialog").get_by_role("button", name="Approve").click()
    page.get_by_role("button", name="Start a spot check…").click()
    page.get_by_role("button", name="Start a new check (population: 8)").click()
    expect(bound).to_have_text("0 heard, 0 rejected: no bound yet.")
    with builder.project.ledger.read() as session:
        order = [take.id for take in spot_checks.list_check_takes(session, 1)]
    hear_take(order[0])
    press_keys(page, "ArrowDown")
    expect(page.locator(".tr-hint:visible")).to_contain_text("cannot be skipped")
    press_keys(page, "Enter", "Enter")
    expect(bound).to_have_text("1 heard, 0 rejected: under 87.6%.")

    page.reload()  # The same draw comes again, and has not been heard.
    wait_for_playback(page, builder, order[1])
    page.evaluate("playbacks.at(-1).audio.src += ''")  # Resets the played ranges, however slow the test is.
    press_keys(page, "Enter")
    assert_status_message(page, "Hear all of this take")
    press_keys(page, "1")
    wait_for_playback_end(page)
    press_keys(page, "x")
    wait_for_playback(page, builder, order[2])
    expect(bound).to_contain_text("2 heard, 1 rejected")
    press_keys(page, "u")
    expect(bound).to_contain_text("1 heard, 0 rejected")
    hear_take(order[1])
    press_keys(page, "x")
    expect(page.get_by_role("list", name=f"Unheard takes most like #{order[1]}").get_by_role("button")).to_have_count(6)
    assert_accessible(page)

    last_text = builder.list_takes(id=order[-1])[0]["text"]
    page.get_by_role("button", name=last_text).click()
    hear_take(order[-1])
    press_keys(page, "x")
    assert_status_message(page, f"Saved: rejected #{order[-1]}")
    expect(page.locator(".tr-spot-check")).to_contain_text("it covers: 6")
    expect(bound).to_contain_text("2 heard, 1 rejected")  # It was no random draw.
    page.get_by_role("button", name="Leave the spot check").click()
    expect(page.locator(".tr-take:visible")).to_have_count(2)

    health_page = open_tab(page, "Health")
    expect(health_page).to_contain_text("Spot check 1: 2 heard, 1 rejected")
    health_page.get_by_role("button", name="Spot check…").click()
    page.evaluate("playbacks.length = 0")
    page.get_by_role("button", name="Continue check 1").click()
    for take_id in order[2:-1]:
        hear_take(take_id)
        wait_out_repeat_interval(page)
        press_keys(page, "Enter")
    expect(page.locator(".tr-empty:visible")).to_contain_text("8 heard, 2 rejected: none is left unheard.")
    actions = [action for (action,) in get_decisions(builder, "action")[8:]]
    assert actions == ["spot_check", "keep", "reject", "undo", "reject", "reject", *["keep"] * 5]
