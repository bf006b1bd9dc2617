"""Every message has a code and Japanese, and survives storage."""

import json
import pickle
import re
from collections import Counter
from pathlib import Path
from string import Formatter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.errors import TakeroomError
from curation.messages.catalog import get_catalog_path
from curation.messages.formatting import LANGUAGES, format_message
from curation.messages.message import Message, decode_message, encode_message, join_sentences, to_message, wrap_text
from curation.rules.formatting import truncate_list
from tests.support import catalogs

ENTRIES = catalogs.extract_entries()
CATALOG_NAMES = sorted({*ENTRIES, *(path.stem for path in get_catalog_path("common").parent.glob("*.po"))})


def list_placeholders(template):
    texts = [template] if isinstance(template, str) else template
    return {name for text in texts for _, name, *_ in Formatter().parse(text) if name is not None}


@pytest.mark.parametrize("name", CATALOG_NAMES)
def test_catalog_has_japanese_for_exactly_the_messages_in_the_source(name):
    translations = catalogs.read_translations(name)
    assert set(translations) == ENTRIES[name], "Run `python -m tests.support.catalogs`."
    assert [entry for entry, japanese in translations.items() if not japanese] == []
    for (code, template), japanese in translations.items():
        assert list_placeholders(japanese) == list_placeholders(template), code or template
        has_sentence = re.search(r"[a-z]{2,} [a-z]{2,} [a-z]{2,}", re.sub(r"`.*?`|\{.*?\}", "", japanese))
        assert not has_sentence or re.search(r"[ぁ-ヶ一-龯]", japanese), code or template


def test_each_code_has_one_template():
    counts = Counter(code for entries in ENTRIES.values() for code, _ in entries if code)
    assert [code for code, count in counts.items() if count > 1] == []


def test_each_message_is_given_the_parameters_of_its_template():
    for path, function_name, call in catalogs.list_source_calls():
        if message := catalogs.get_declared_message(function_name, call):
            names = {keyword.arg for keyword in call.keywords}
            required_names = list_placeholders(message[1]) | ({"count"} if isinstance(message[1], tuple) else set())
            assert None in names or required_names <= names, f"{path}:{call.lineno}"


@given(st.lists(st.text(), min_size=1, max_size=20), st.sampled_from(LANGUAGES))
def test_stored_message_is_formatted_like_the_original_and_keeps_user_text(names, language):
    message = join_sentences([truncate_list(names), to_message(OSError(2, "Not found", Path("{a}.wav")))])
    restored = decode_message(json.loads(json.dumps(encode_message(message))))
    assert restored == message
    assert format_message(restored, language) == format_message(message, language)
    assert names[0] in format_message(restored, language)


def test_nested_messages_and_lists_follow_the_language():
    message = truncate_list(["a", wrap_text("{b}"), "c", "d"], 2)
    assert str(message) == "a, {b} and 2 more"
    assert format_message(message, "ja") == "a、{b}、ほか2件"


def test_plural_is_selected_by_count():
    template = ("{count} take", "{count} takes")
    assert [str(Message("common.test", template, count=count)) for count in (1, 2)] == ["1 take", "2 takes"]


def test_code_from_a_later_version_is_shown_with_its_parameters():
    assert str(decode_message({"code": "future.unknown", "parameters": {"take": 3}})) == "future.unknown take=3"


def test_error_survives_pickling():
    error = pickle.loads(pickle.dumps(TakeroomError.from_message(truncate_list(["a", "b"], 1))))
    assert str(error) == "a and 1 more"


def test_messages_with_equal_errors_as_parameters_are_duplicates():
    errors = [TakeroomError.from_message(wrap_text(text)) for text in ("Down.", "Down.", "Busy.")]
    assert len({join_sentences([error]) for error in errors}) == 2
