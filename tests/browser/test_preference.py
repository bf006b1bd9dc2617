"""The learned preference in the listening room and on the health page."""

from playwright.sync_api import expect

from curation.rules.preference.fitting import get_fit_counts
from tests.support.browser import (
    assert_status_message,
    get_decisions,
    open_room,
    open_tab,
    press_keys,
    wait_for_line,
    wait_for_playback,
    wait_for_poll,
    wait_for_prefetch,
    wait_out_repeat_interval,
)
from tests.support.preference import approve_low_pitch, get_take_ids, import_lines


def test_a_fit_changes_later_picks_but_not_the_open_line_and_can_be_switched_off(page, builder, start_server):
    fit_count = get_fit_counts(0)[1]
    import_lines(builder, fit_count + 2)
    approve_low_pitch(builder, range(1, fit_count))
    server = start_server("serve", builder.project.directory, "--no-worker")
    open_room(page, server, f"?line={fit_count}")
    shown_pick_id = get_take_ids(fit_count + 1)[0]
    wait_for_prefetch(page, builder, shown_pick_id)

    # This approval makes the first fit due, while the next line opens from the prefetch cache.
    press_keys(page, "2", "Enter")
    assert_status_message(page, "Saved")
    wait_for_poll(page, fit_count + 1)
    wait_out_repeat_interval(page)
    assert builder.list_field("id", line=fit_count + 1, rank=1) == [shown_pick_id + 1]
    expect(page.locator(".tr-take[aria-current=true] .tr-badge-pick")).to_be_visible()
    expect(page.locator(".tr-take[aria-current=true]")).to_have_attribute("data-take", str(shown_pick_id))
    high_id, low_id, _ = get_take_ids(fit_count + 2)
    wait_for_prefetch(page, builder, low_id)
    press_keys(page, "Enter")
    assert_status_message(page, f"Saved: approved #{shown_pick_id}")
    assert get_decisions(builder, "take_id", "was_pick")[-1] == (shown_pick_id, True)

    wait_for_line(page, fit_count + 2)
    wait_for_playback(page, builder, low_id)
    expect(page.locator(f"[data-take='{low_id}'] .tr-preference")).to_contain_text([f"#{high_id}"])
    expect(page.locator(".tr-preference")).to_contain_text("lower pitch")

    card = open_tab(page, "Health").locator(".tr-preference-card")
    expect(card).to_contain_text(f"in {fit_count} of {fit_count}")
    card.get_by_role("button", name="Switch off").click()
    expect(card).to_contain_text("Switched off")
    open_tab(page, "Listening room")
    expect(page.locator(f"[data-take='{high_id}'] .tr-badge-pick")).to_be_visible()
    press_keys(page, "u")
    expect(page.locator(f"[data-take='{low_id}'] .tr-preference")).to_be_visible()
