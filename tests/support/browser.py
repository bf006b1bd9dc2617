"""Actions and assertions that the browser tests share."""

from contextlib import contextmanager
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from sqlalchemy import select

from db.tables import Decision

PASSWORD = "correct horse"
# Records each started playback in `window.playbacks`, and counts the calls of `play`, which start one asynchronously.
PLAYBACK_RECORDER_SCRIPT = """
window.playbacks = [];
window.playCallCount = 0;
performance.setResourceTimingBufferSize(100_000);
let gainNode;
const originalPlay = HTMLMediaElement.prototype.play;
HTMLMediaElement.prototype.play = function () {
  playCallCount++;
  const fileName = this.src.split("/").pop();
  const playback = { audio: this, fileName, startSeconds: this.currentTime, gain: gainNode.gain.value };
  return originalPlay.call(this).then(() => void playbacks.push(playback));
};
const originalConnect = GainNode.prototype.connect;
GainNode.prototype.connect = function (destination) {
  gainNode ??= this;
  return originalConnect.call(this, destination);
};
"""
HOLD_CALLS_SCRIPT = """names => {
  const originalFetch = window.fetch;
  const { promise, resolve } = Promise.withResolvers();
  window.releaseCalls = resolve;
  window.fetch = async (url, options) => {
    if (String(url).includes("component_server") && names.includes(JSON.parse(options.body).fn_name)) await promise;
    return originalFetch(url, options);
  };
}"""


def log_in(page, server, name, query="", password=PASSWORD):
    page.goto(server.url + query)
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


def open_room(page, server, query=""):
    page.goto(server.url + query)
    expect(page.locator(".tr-take").first).to_be_visible()


def open_tab(page, name):
    """Return the tab's panel, once the frame in which the page observes the change has been drawn."""
    tab = page.get_by_role("tab", name=name, exact=True)
    tab.click()
    expect(tab).to_have_attribute("aria-selected", "true")
    page.evaluate("new Promise(resolve => requestAnimationFrame(() => requestAnimationFrame(resolve)))")
    return page.locator("[role=tabpanel]:visible")


def get_audio_name(builder, take_id):
    return Path(builder.list_takes(id=take_id)[0]["audio"]).name


def wait_for_playback(page, builder, *take_ids):
    """Wait until the latest playbacks are those of `take_ids`, and return the start time of the last."""
    page.wait_for_function(
        "names => playbacks.slice(-names.length).map(playback => playback.fileName).join() === names.join()",
        arg=[get_audio_name(builder, take_id) for take_id in take_ids],
    )
    playing_count = "new Set(playbacks.map(playback => playback.audio).filter(audio => !audio.paused)).size"
    assert page.evaluate(playing_count) <= 1
    return page.evaluate("playbacks.at(-1).startSeconds")


def wait_for_playback_end(page):
    page.wait_for_function("playbacks.at(-1).audio.ended")


def wait_for_queued_actions(page):
    expect(page.locator("[data-busy]")).to_have_count(0)


def assert_status_message(page, text):
    """Also wait for the action to finish: "Saved" can appear before the next line has opened."""
    expect(page.locator(".tr-message:visible")).to_contain_text(text)
    wait_for_queued_actions(page)


def wait_for_result_text(page, text):
    boxes = "[...document.querySelectorAll('textarea')].filter(box => box.offsetParent)"
    page.wait_for_function(f"text => {boxes}.some(box => box.value.includes(text))", arg=text)


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def wait_out_repeat_interval(page, input_type="key"):
    """The same key or click is a repeat until this interval has passed, which a slow action extends."""
    wait_for_queued_actions(page)
    page.evaluate("ms => new Promise(resolve => setTimeout(resolve, ms))", {"key": 550, "click": 1_050}[input_type])


def wait_for_poll(page, line_id):
    """The reply reports the reviewer's presence on the line, and confirms a line that was prefetched."""
    parameters = f'"line_id":{line_id},"nearby_line_ids"'
    page.wait_for_event("requestfinished", lambda request: parameters in (request.post_data or ""))


def wait_for_line(page, line_id):
    expect(page.locator(".tr-room:visible")).to_have_attribute("data-line", str(line_id))


def wait_for_prefetch(page, builder, take_id):
    page.wait_for_function(
        "name => performance.getEntriesByType('resource').some(entry => entry.name.endsWith(name))",
        arg=get_audio_name(builder, take_id),
    )


@contextmanager
def hold_server_calls(page, *function_names):
    """Delay the page's calls of these server functions until the block ends."""
    page.evaluate(HOLD_CALLS_SCRIPT, function_names)
    yield
    page.evaluate("releaseCalls()")


def get_decisions(builder, *column_names):
    with builder.project.ledger.read() as session:
        query = select(*(getattr(Decision, name) for name in column_names)).order_by(Decision.id)
        return [tuple(row) for row in session.execute(query)]


def list_visible_take_ids(page):
    return [int(row.get_attribute("data-take")) for row in page.locator(".tr-take:visible").all()]


def assert_accessible(page):
    violations = Axe().run(page, context=".tr").response["violations"]
    serious_violations = [violation for violation in violations if violation["impact"] in ("serious", "critical")]
    assert [(violation["id"], violation["nodes"][0]["html"]) for violation in serious_violations] == []
