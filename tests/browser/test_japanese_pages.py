"""No English reaches the forms of the Japanese page."""

import re

import pytest
from playwright.sync_api import expect

from curation.ui.i18n import Translator
from tests.support.browser import open_tab

translate = Translator("ja").translate
READ_VISIBLE_TEXT = """panel => [
  panel.innerText,
  ...[...panel.querySelectorAll("textarea, input[type=text]")].filter(box => box.offsetParent)
    .flatMap(box => [box.value, box.placeholder]),
].join("\\n")"""
# Commands, users' text, names, and the operating system's error text.
UNTRANSLATED_TEXT = re.compile(
    r"`.*?`|「.*?」|\[(Errno|WinError) .*|takeroom (engine|serve --allow DIR)|Hugging Face \w+"
)
ENGLISH_PHRASE = re.compile(r"[A-Za-z]+ [a-z]{2,}")


@pytest.fixture
def page(browser):
    """Gradio's own labels, such as those of an upload area, follow the browser's locale."""
    with browser.new_context(locale="ja-JP", viewport={"width": 1366, "height": 768}) as context:
        yield context.new_page()


def click_button(panel, label, expected_text):
    panel.get_by_role("button", name=translate(label), exact=True).click()
    assert_japanese_result(panel, expected_text)


def assert_japanese_result(panel, expected_text):
    """Wait until the result box contains `expected_text`, then check every text in `panel`."""
    expect(panel.get_by_label(translate("Result"), exact=True)).to_have_value(re.compile(expected_text), timeout=60_000)
    assert ENGLISH_PHRASE.findall(UNTRANSLATED_TEXT.sub("", panel.evaluate(READ_VISIBLE_TEXT))) == []


def test_labels_results_and_errors_are_japanese(page, builder, start_server, serve):
    builder.import_takes("One.", "neutral", 0, 0.01)
    builder.import_takes("Two.", "joy", 0.5)
    builder.run_worker()
    rows = [{"text": "Three.", "emotion": "xq", "Who": "mio"}, {"text": "", "emotion": "joy", "Who": "mio"}]
    page.goto(start_server("serve", builder.project.directory, "--no-worker").url + "ja")

    panel = open_tab(page, translate("Import"))
    click_button(panel, "Preview", "パス")
    panel.locator("input[type=file]").first.set_input_files(builder.write_table(rows))
    expect(panel.get_by_label(translate("{label} becomes", label="xq"))).to_be_visible()
    assert_japanese_result(panel, "プレビュー")
    click_button(panel, "Import", "^取り込みました")

    panel = open_tab(page, translate("Engines"))
    expect(panel.get_by_label(translate("Engine"), exact=True)).to_have_value("irodori")
    panel.get_by_label(translate("Engine"), exact=True).click()
    page.get_by_role("option", name="openai").click()
    expect(panel.get_by_label(translate("Model"))).to_have_value("tts-1")
    panel.get_by_label(translate("Addresses")).fill("ftp://127.0.0.1")
    click_button(panel, "Connect", "変更")
    engine_server = serve("openai")
    panel.get_by_label(translate("Addresses")).fill(engine_server.url)
    click_button(panel, "Connect", "保存しました")
    click_button(panel, "Test engine", translate("The test passed."))
    engine_server.stop()
    click_button(panel, "Test engine", translate("The test failed."))

    panel = open_tab(page, translate("Speakers"))
    expect(panel.get_by_label(translate("Now"), exact=True)).to_have_value(re.compile("参照音声"))
    click_button(panel, "Save speaker", "保存しました")

    panel = open_tab(page, translate("Anchors"))
    panel.get_by_text(translate("Use an existing clip as an anchor")).click()
    expect(panel.get_by_label(translate("Speaker"), exact=True)).not_to_have_value("")  # The form has loaded.
    panel.get_by_label(translate("Take number")).fill("99")
    panel.get_by_label(translate("Emotion"), exact=True).fill("joy")
    click_button(panel, "Use as anchor", "99")

    panel = open_tab(page, translate("Worker"))
    click_button(panel, "Generate what is missing", "待ち行列のテイク")
    click_button(panel, "Cancel planned takes", "取り消しました")

    panel = open_tab(page, translate("Export"))
    click_button(panel, "Check", "承認")
    click_button(panel, "Approve the remaining picks, unheard", "取り消せます")
    click_button(panel, "Export as a ZIP", "書き出しました")
