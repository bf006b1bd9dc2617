import pytest

from curation.errors import TakeroomError
from curation.formats.readers.options import ReadOptions
from curation.formats.readers.sidecar import read_sidecar_text
from tests.support.readers import get_values, read_file

DOCUMENTS = {
    "srt": "\ufeff1\r\n00:00:01,000 --> 00:00:02,500\r\nHello.\r\n",
    "vtt": "WEBVTT\n\n00:01.000 --> 00:02.000 align:start\nHello.\n".encode("utf-16"),
    "ass": "[Events]\nFormat: Layer, Start, Style, Text\nDialogue: 0,0:00:01.00,Default,Hello.\n",
    "sbv": "0:00:01.000,0:00:02.000\nHello.\n",
    "sub": "{0}{25}Hello.\n",
    "lrc": "[ti:Song]\n[00:12.00]Hello.\n[00:14.00]Again.\n",
    "rtf": "{\\rtf1\\ansi Hello.\\par}",
    "html": "<!DOCTYPE html>\n<p>Hello.</p>",
    "xml": "<script>\n<line>Hello.</line>\n</script>\n",
    "ssml": "<speak>Hello.</speak>",
    "TextGrid": 'File type = "ooTextFile"\nObject class = "TextGrid"\n',
    "tex": "\\documentclass{article}\nHello.",
    "pdf": "%PDF-1.4\n1 0 obj\n",
    "docx": b"PK\x03\x04\x14\x00word/document.xml",
    "doc": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
}


@pytest.mark.parametrize("suffix", DOCUMENTS)
def test_document_is_rejected_under_any_name(tmp_path, suffix):
    for name in (f"a.{suffix}", "a.csv", "a.txt"):
        with pytest.raises(TakeroomError, match=f"^{name}: .* Save the lines as"):
            read_file(tmp_path / name, DOCUMENTS[suffix])
    with pytest.raises(TakeroomError, match=r"^joy/a\.txt: its content is"):
        read_sidecar_text(tmp_path / "a.txt", "joy/a.txt", ReadOptions("en"), [])


@pytest.mark.parametrize("text", ["<laugh> Oh, you.", "[sigh] At 10:30.", "10:30 --> lunch", "<3 you", "{name}, hi."])
def test_text_that_resembles_markup_is_read(tmp_path, text):
    assert get_values(read_file(tmp_path / "a.txt", text)) == [text]
    assert read_sidecar_text(tmp_path / "a.txt", "a.txt", ReadOptions("en"), []) == text


@pytest.mark.parametrize("content", ["0 100 sil\n", "0.5\t1.25\tHello there\n", "0 46797 She had your dark suit\n"])
def test_alignment_sidecar_is_not_read_as_text(tmp_path, content):
    (tmp_path / "a.txt").write_text(content)
    assert read_sidecar_text(tmp_path / "a.txt", "a.txt", ReadOptions("en"), warnings := []) == ""
    assert list(map(str, warnings)) == ["a.txt contains timings, not text, and was not read."]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("s.csv", "id,text\n1,Hi.\n2,Red \x1b[31m\n", "row 3: the text contains the control character U.001B"),
        ("s.csv", "id,text\n1,Hi\0.\n", "row 2: the text contains the control character U.0000"),
        ("s.tsv", "speaker\ttext\nm\u202eio\tHi.\n", "row 2: the speaker"),
        ("s.tsv", "role\ttext\n\x1b[2J\tHi.\n", "row 2: the"),
        ("s.txt", "Hi.\n\nH\x9bo.\n", "row 3: the text"),
        ("s.list", "a\x1b.wav|mio|EN|Hi.\n", "row 1: the audio"),
        ("s.jsonl", '{"text": "Hi.", "reading": "\\u0007"}', "row 1: the reading"),
        ("s.jsonl", '{"text": "Hi \\ud83d"}', "row 1: the text contains the undecodable"),
    ],
)
def test_control_characters_are_rejected_by_row(tmp_path, name, content, cause):
    with pytest.raises(TakeroomError, match=f"^{name}, {cause}") as error_info:
        read_file(tmp_path / name, content)
    assert str(error_info.value).isprintable()


def test_invisible_characters_are_removed_from_every_field(tmp_path):
    result = read_file(tmp_path / "s.csv", "id,speaker,te\u200bxt,role\n1\u200b,mi\u2060o,Won\xadderful.,\u200b\n")
    assert get_values(result, "id speaker text role") == ["1|mio|Wonderful.|corpus"]
