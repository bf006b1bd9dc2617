import pytest

from curation.rules.clip_names import format_clip_name, parse_clip_name


@pytest.mark.parametrize("line_id", [1, 123_456_789])
def test_formatted_name_is_parsed(line_id):
    assert parse_clip_name(format_clip_name(line_id, "0123abcd" * 8)) == (line_id, "0123abcd")


@pytest.mark.parametrize("name", ["001_0123abcd", "000001_0123abcd copy", "000001_recorded"])
def test_other_names_are_not_parsed(name):
    assert parse_clip_name(name) is None
