"""The word tier, and the misread words on the health page."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    assert_accessible,
    assert_status_message,
    get_decisions,
    open_room,
    open_tab,
    press_keys,
    wait_for_line,
    wait_for_playback,
)

MARGIN_SECONDS, CONTEXT_SECONDS = 0.03, 0.4
# Records the start and end of each span in `window.spans`.
SPAN_RECORDER_SCRIPT = """
window.spans = [];
const originalStart = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (time, offset, duration) {
  const span = { range: [offset, offset + duration], hasEnded: false };
  spans.push(span);
  this.addEventListener("ended", () => { span.hasEnded = true; });
  return originalStart.call(this, time, offset, duration);
};
"""
# The words that are clipped, or that lie outside their take's track or over another word.
LIST_ILLEGIBLE_WORDS_SCRIPT = """words => words.filter((word, index) => {
  const [box, track] = [word, word.closest(".tr-track")].map(element => element.getBoundingClientRect());
  const previous = words[index - 1]?.getBoundingClientRect();
  const overlaps = previous && box.top < previous.bottom - 1 && box.left < previous.right - 2;
  return overlaps || word.scrollWidth > word.clientWidth + 1 || box.right > track.right + 2;
}).map(word => word.textContent)"""


def import_take(builder, text, transcript, seconds):
    clip = builder.write_clip(transcript, seconds=seconds, speech=(0, seconds), end_seconds=seconds)
    builder.import_rows({"text": text, "emotion": "joy", "audio": clip})


def assert_plays_span(page, action, start, end):
    """Also wait for the span to end."""
    span_count = page.evaluate("spans.length")
    action()
    page.wait_for_function(f"spans[{span_count}]?.hasEnded")
    assert page.evaluate("spans.at(-1).range") == pytest.approx([start, end], abs=0.002)
    assert page.evaluate("playbacks.every(playback => playback.audio.paused)")


def test_words_and_flags_play_their_spans(page, builder, start_server):
    text = "We can't leave the north pier today."
    import_take(builder, text, text, 3)
    import_take(builder, text, "We can leave the pier today.", 3)
    builder.run_worker()
    words = builder.list_field("words", id=2)[0]
    page.add_init_script(SPAN_RECORDER_SCRIPT)
    open_room(page, start_server("serve", builder.project.directory, "--no-worker"))
    row = page.locator("[data-take='2']")
    buttons = row.locator(".tr-word")
    expect(buttons).to_have_text([word["text"] for word in words])
    expect(row.locator(".tr-word.tr-doubtful")).to_have_text(["can't", "north"])
    expect(row.locator(".tr-word-mark.tr-missing")).to_have_count(1)
    assert_accessible(page)

    def get_span(index, margin=MARGIN_SECONDS):
        return max(0, words[index]["start"] - margin), min(3, words[index]["end"] + margin)

    def assert_key_plays(key, start, end):
        assert_plays_span(page, lambda: press_keys(page, key), start, end)

    press_keys(page, "f")
    assert_status_message(page, "This take has no doubtful word.")
    assert_plays_span(page, buttons.nth(2).click, *get_span(2))
    expect(row).to_have_attribute("aria-current", "true")
    assert_key_plays("f", *get_span(4, CONTEXT_SECONDS + MARGIN_SECONDS))
    assert_status_message(page, "Word 5 of 7: north (not heard)")
    assert_key_plays("f", *get_span(1))
    expect(row.get_by_role("button", name="can't (doubtful)")).to_have_attribute("aria-current", "true")
    assert_key_plays("ArrowLeft", *get_span(0))
    assert_key_plays("ArrowLeft", *get_span(0))
    for index in range(1, len(words)):
        assert_key_plays("ArrowRight", *get_span(index, MARGIN_SECONDS + CONTEXT_SECONDS * (index == 4)))
    expect(row.locator(".tr-span").first).to_be_visible()
    assert_plays_span(page, row.get_by_role("button", name="⚑ wrong words").click, *get_span(1))

    press_keys(page, "1")
    wait_for_playback(page, builder, 1)
    page.evaluate("Object.assign(playbacks.at(-1).audio, { playbackRate: 0, currentTime: 0 }).play()")
    for word in builder.list_field("words", id=1)[0][::3]:
        page.evaluate("seconds => { playbacks.at(-1).audio.currentTime = seconds; }", word["start"] + 0.05)
        expect(page.locator("[data-sounding]")).to_have_text([word["text"]])
    press_keys(page, "Space")
    expect(page.locator("[data-sounding]")).to_have_count(0)

    row.get_by_role("button", name="Reject").click()  # Every word of it has been played, but only as spans.
    assert_status_message(page, "Saved: rejected #2")
    assert get_decisions(builder, "take_id", "heard") == [(2, False)]


def test_misread_words_link_to_lines_whose_words_stay_legible(page, builder, start_server):
    long_text = " ".join(["The ferry can't leave the northern pier until it is light."] * 6)
    texts = [
        long_text,
        "明日の朝は駅の前で待っています。" * 3,
        "السلام عليكم ورحمة الله",
        'Use <img/src/onerror="throw"> now.',
    ]
    for text in texts:
        import_take(builder, text, text.replace("can't", "can", 1), 8)
    builder.run_worker()
    page.set_viewport_size({"width": 1024, "height": 768})
    open_room(page, start_server("serve", builder.project.directory, "--no-worker"), "?line=1")
    for line_id in range(1, len(texts) + 1):
        page.locator(f".tr-queue [data-line='{line_id}']").click()
        wait_for_line(page, line_id)
        expect(page.locator(".tr-word")).to_have_text(
            [word["text"] for word in builder.list_field("words")[line_id - 1]]
        )
        assert page.locator(".tr-word").evaluate_all(LIST_ILLEGIBLE_WORDS_SCRIPT) == []
        assert page.locator(".tr-words").bounding_box()["width"] > 250

    open_tab(page, "Health")
    expect(page.locator(".tr-misread tr").last.locator("> *")).to_have_text(["can't", "1 / 1", "can ×1", "1"])
    expect(page.locator(".tr-health")).to_have_attribute("data-state", "drawn")
    assert_accessible(page)
    page.get_by_role("button", name="Open line 1").click()
    wait_for_line(page, 1)
    press_keys(page, "ArrowRight", "f")
    assert_status_message(page, "can't (doubtful)")
