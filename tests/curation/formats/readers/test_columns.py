import pytest

from curation.errors import TakeroomError
from curation.formats.readers.columns import find_unmatched_headings
from curation.formats.readers.entry import ColumnError
from curation.formats.readers.options import ReadOptions, parse_column_mapping
from tests.support.readers import get_values, read_file


@pytest.mark.parametrize(
    ("content", "expected", "ignored"),
    [
        ("Actor,Feeling,Line,Notes\nMio,joy,Hi.,loud\n", "Mio|joy|Hi.|corpus", ["Notes"]),
        ("Role,Line\nMio,Hi.\n", "Mio||Hi.|corpus", []),
        ("Line,Role,Text\n12,Anchor,Hi.\n", "||Hi.|anchor", ["Line"]),
        ("Character,Actor,Role,text\nMio,Ann,lead,Hi.\n", "Mio||Hi.|corpus", ["Actor", "Role"]),
        ("Line\tText\n12\tHi.\n", "||Hi.|corpus", ["Line"]),
        ("Text (EN);Notes (FR)\nHi.;Fort\n", "||Hi.|corpus", ["Notes (FR)"]),
        ("line,audio\nL01,a.wav\n", "|||corpus", ["line"]),
        ("text,,\nHi.,,loud\n", "||Hi.|corpus", ["column 3"]),
        ("text,no\x1b[2Jtes\nHi.,x\n", "||Hi.|corpus", ["no<U+001B>[2Jtes"]),
        ('{"Role": "Mio", "Line": "Hi.", "duration": 1}', "Mio||Hi.|corpus", ["duration"]),
    ],
)
def test_headings_are_recognised_or_reported_as_ignored(tmp_path, content, expected, ignored):
    result = read_file(tmp_path / "s.csv", content)
    assert (get_values(result, "speaker emotion text role"), result.ignored_columns) == ([expected], ignored)


@pytest.mark.parametrize("content", ["text,role\nHi.,ancor\n", "text,role\nHi.,reference\nHo.,\nHe.,\n"])
def test_invalid_role_is_not_read_as_a_speaker(tmp_path, content):
    with pytest.raises(TakeroomError, match="row 2: the role is"):
        read_file(tmp_path / "s.csv", content)


@pytest.mark.parametrize(
    "content",
    [
        "Episode 1\nWho;Text (EN);Text (FR);Style\nMio;Hi.;Salut.;bold\n",
        '{"Who": "Mio", "Text (EN)": "Hi.", "Text (FR)": "Salut.", "Style": "bold"}',
    ],
)
def test_mapping_overrides_the_headings(tmp_path, content):
    mapping = parse_column_mapping(["who = Speaker", "text (fr)=text", "Style=-", "Typo=id"])
    result = read_file(tmp_path / "s.txt", content, columns=mapping)
    assert get_values(result, "speaker emotion text") == ["Mio||Salut."]
    assert result.used_columns == {"Who": "speaker", "Text (FR)": "text"}
    assert result.ignored_columns == ["Text (EN)", "Style"]
    assert find_unmatched_headings(result, mapping) == ["Typo"]


@pytest.mark.parametrize(
    ("name", "content", "mapping"),
    [
        ("s.csv", "Title\nWho;Words\nMio;Hi, you.\n", {}),
        ("s.txt", "Who\tWords\nMio\tHi, you.\n", {}),
        ("s.csv", "Who,Words\nMio,Hi.\n", {"Who": "text", "Words": "text"}),
        ("s.jsonl", '{"Who": "Mio", "Words": "Hi."}', {}),
    ],
)
def test_column_error_has_the_headings_of_the_table(tmp_path, name, content, mapping):
    with pytest.raises(ColumnError) as error_info:
        read_file(tmp_path / name, content, columns=mapping)
    assert error_info.value.headings == ["Who", "Words"]


def test_invalid_options_are_rejected():
    with pytest.raises(TakeroomError, match="HEADING=PART"):
        parse_column_mapping(["Actor"])
    with pytest.raises(TakeroomError, match='cannot be read as "voice"'):
        ReadOptions("en", columns={"Actor": "voice"})
    for encoding in ("klingon", "base64"):
        with pytest.raises(TakeroomError, match="not a known encoding"):
            ReadOptions("en", encoding)
