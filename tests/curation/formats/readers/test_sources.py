import datetime
import io
import json
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from curation.errors import TakeroomError
from curation.formats.readers.source import read_source


def write_files(directory, files):
    """A name without content is a clip."""
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content or b"")


def read_fields(directory, files, field_names, language="en", is_directory=False, **options):
    write_files(directory, files)
    result = read_source(directory if is_directory else directory / next(iter(files)), language, **options)

    def format_field(entry, field_name):
        if field_name == "file":
            return entry.file.resolve().relative_to(directory).as_posix()
        return str(getattr(entry, field_name))

    return ["|".join(format_field(entry, field_name) for field_name in field_names.split()) for entry in result.entries]


def build_workbook(sheets, merge=None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        sheet.sheet_state = "hidden" if title == "old" else "visible"
    if merge:
        book.worksheets[0].merge_cells(merge)
    book.save(output := io.BytesIO())
    return output.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("s.tsv", "ID\t台詞\t感情\t話者名\n7\tはい、少々。\t喜び\tみお\n"),
        ("s.txt", "No.\tid\tセリフ（日本語）\tStyle\tSpeaker Name\n1\t7\tはい、少々。\t喜び\tみお\n".encode("utf-16")),
        ("s.jsonl", '\ufeff{"ID": 7, "Text": "はい、少々。", "emotion": "喜び", "speaker": "みお", "x": [1]}\r\n\r\n'),
        ("s.json", json.dumps([{"id": 7.0, "sentence": "はい、少々。", "style": "喜び", "spk": "みお"}], indent=1)),
        (
            "s.XLSX",
            build_workbook(
                {
                    "a": [
                        ["第1話"],
                        [],
                        [None, "id", "本文", "感情", "話者"],
                        [None, 7, "はい、少々。", "喜び", "みお"],
                    ],
                    "old": [["text"], ["x"]],
                }
            ),
        ),
    ],
)
def test_one_script_is_read_from_every_format(tmp_path, name, content):
    assert read_fields(tmp_path, {name: content}, "id text emotion speaker", "ja") == ["7|はい、少々。|喜び|みお"]


def test_every_sheet_is_read_and_a_merged_cell_covers_its_rows(tmp_path):
    sheets = {"a": [["emotion", "text"], ["joy", "One."], [None, "Two."], [None, "Three."]], "b": [["text"], ["Four."]]}
    rows = read_fields(
        tmp_path, {"s.xlsx": build_workbook(sheets | {"notes": [["Bring tea"]]}, "A2:A3")}, "emotion text location"
    )
    assert rows[1:] == [
        'joy|Two.|s.xlsx, sheet "a", row 3',
        '|Three.|s.xlsx, sheet "a", row 4',
        '|Four.|s.xlsx, sheet "b", row 2',
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Yes, sir.\r\n\r\n# Act two\nScript\nNote: go.\n", ["|Yes, sir.|", "|Script|", "|Note: go.|"]),
        ('Title\nBy us\n"A_1:はい。","ハイ。",\n', ["A_1|はい。|ハイ。"]),
        ("EMOTION100_001:えっ嘘でしょ。,エッウソデショ。\n", ["EMOTION100_001|えっ嘘でしょ。|エッウソデショ。"]),
        (
            "A_1:嘘(うそ)でしょ(笑),ウソデショ\nA_2:One, two.\n".encode("cp932"),
            ["A_1|嘘でしょ(笑)|ウソデショ", "A_2|One, two.|"],
        ),
    ],
)
def test_plain_text_and_ita_are_read(tmp_path, content, expected):
    assert read_fields(tmp_path, {"s.txt": content}, "id text reading", "ja") == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"metadata.csv": 'a|"Go," he said.\n', "wavs/a.wav": 0}, 'wavs/a.wav|"Go," he said.|||'),
        (
            {"metadata.csv": "a|Dr. Lee is in.|Doctor Lee is in.\n", "wavs/a.wav": 0},
            "wavs/a.wav|Dr. Lee is in.|Doctor Lee is in.||",
        ),
        ({"metadata.csv": 'a.wav|mio|"""Go,"" he said."\n', "wav/A.WAV": 0}, 'wav/A.WAV|"Go," he said.||mio|'),
        ({"metadata.csv": 'a|"A ""b""."|"A ""bee""."\n', "a.wav": 0}, 'a.wav|A "b".|A "bee".||'),
        ({"metadata.csv": 'sep=|\nMy list|\n"a"|"Hi."\n', "a.wav": 0}, "a.wav|Hi.|||"),
        ({"metadata.csv": "```csv\na|Hi.\n```\n", "a.wav": 0}, "a.wav|Hi.|||"),
        ({"metadata.csv": 'id|text\na|"Go," he said.\n', "wavs/a.flac": 0}, 'wavs/a.flac|"Go," he said.|||'),
        ({"metadata.csv": "file_name,transcription\njoy/a.wav,Hi.\n", "joy/a.wav": 0}, "joy/a.wav|Hi.|||joy"),
        (
            {"esd.list": "\ufeffsly/a.wav|mio|EN|Hi.\r\n\r\n", "raw/sly/a.mp3": 0, "wavs/sly/a.wav": 0},
            "raw/sly/a.mp3|Hi.||mio|sly",
        ),
        ({"x.list": "output\\slices\\a.wav|mio|JA|おはよう\n", "a.wav": 0}, "a.wav|おはよう||mio|"),
        (
            {"output/asr/x.list": "output\\slices\\a.wav|mio|ja|Hi.\n", "output/slices/a.wav": 0},
            "output/slices/a.wav|Hi.||mio|",
        ),
        (
            {"m.json": '{"audio_filepath": "/mnt/x/wavs/が.wav", "text": "Hi.", "speaker": 3}', "wavs/か\u3099.wav": 0},
            "wavs/か\u3099.wav|Hi.||3|",
        ),
    ],
)
def test_corpus_formats_are_read(tmp_path, files, expected):
    assert read_fields(tmp_path, files, "file text reading speaker emotion") == [expected]
    assert read_source(tmp_path / next(iter(files)), "en").entries[0].is_separate_line


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"t.csv": "audio,text\njoy/1.wav,Hi.\n", "sad/1.wav": 0}, 'row 2: audio file "joy/1.wav" not found'),
        (
            {"t.csv": "audio,text\njoy/1.wav,Hi.\nsad/1.wav,Ho.\n", "1.wav": 0},
            'row 3: audio file "sad/1.wav" not found',
        ),
        ({"t.csv": "audio,text\n1.wav,Hi.\n", "wavs/joy/1.wav": 0, "wavs/sad/1.wav": 0}, "could be"),
        ({"t.csv": "audio,words\n1.wav,Hi there.\n", "1.wav": 0}, 'no column headed "text", only "words"'),
        ({"metadata.csv": "a|One.\nb|This | that.\nc|Two.\n"}, "row 2: 3 fields"),
        ({"metadata.csv": "a|One, two.|Something else.\n"}, "ambiguous"),
        ({"m.jsonl": '{"audio_filepath": "a.wav", "text": "Hi.", "offset": 3.5}'}, "offset"),
        ({"m.jsonl": '{"text": "Hi."}\n\n{"text": }\n'}, "row 3: it is not JSON"),
        ({"s.txt": "001\tHi.\n"}, "first row must name them"),
        ({"s.txt": "001,Hi.\n002,Ho.\n"}, "first row must name them"),
        ({"s.txt": "A_1:はい。,ハイ。,memo\n"}, "row 1: it has a column after"),
        ({"s.xlsx": "not a zip"}, "damaged"),
    ],
)
def test_ambiguous_input_error_names_the_cause(tmp_path, files, cause):
    with pytest.raises(TakeroomError, match=cause):
        read_fields(tmp_path, files, "text")


def test_directory_with_sidecars_is_read(tmp_path):
    files = {"Joy/10.wav": 0, "Joy/10.lab": "Ten.", "Joy/2.FLAC": 0, "Joy/2.TXT": "Two\r\nlines.\r\n", "Joy/._2.wav": 0}
    files |= {
        "mio/wavs/sad/a.mp3": 0,
        "mio/wavs/sad/a.lab": "0 100 sil\n",
        "sly/b.ogg": 0,
        "c.wav": 0,
        "README.txt": "Hi",
    }
    assert read_fields(tmp_path, files, "file text speaker emotion", is_directory=True) == [
        "c.wav|||",
        "Joy/2.FLAC|Two lines.||Joy",
        "Joy/10.wav|Ten.||Joy",
        "mio/wavs/sad/a.mp3||mio|sad",
        "sly/b.ogg|||sly",
    ]
    assert read_fields(tmp_path, {}, "speaker emotion", is_directory=True, levels=["speaker"])[-1] == "sly|"


def test_directory_manifest_is_used_and_unlisted_clips_are_reported(tmp_path):
    write_files(tmp_path, {"transcript_utf8.txt": "B_1:はい\n", "wav/B_1.wav": 0, "wav/B_2.wav": 0})
    result = read_source(tmp_path, "ja")
    assert [entry.text for entry in result.entries] == ["はい"]
    assert "B_2.wav" in str(result.warnings[0])


def test_empty_directory_is_rejected(tmp_path):
    with pytest.raises(TakeroomError, match=tmp_path.name):
        read_source(tmp_path, "en")


def test_audio_outside_allowed_root_is_not_found(tmp_path):
    soundfile.write(tmp_path / "private.wav", np.zeros(800), 8000)
    for raw_path in ("../private.wav", str(tmp_path / "private.wav")):
        with pytest.raises(TakeroomError, match="not found"):
            read_fields(tmp_path, {"up/t.csv": f"audio,text\n{raw_path},Hi.\n"}, "file", allowed_root=tmp_path / "up")


def test_clips_are_read_in_natural_order(tmp_path):
    expected = ["take.wav", "Take2.wav", "take10.wav", "v1.2/a.wav", "v1.10/a.wav"]
    assert read_fields(tmp_path, dict.fromkeys(reversed(expected)), "file", is_directory=True) == expected


@pytest.mark.parametrize(
    "files",
    [
        {"s.csv": "text\n" + "Hi.\n" * 1_100 + "Red\a\nHo.\n"},
        {"s.txt": "Red\a\nHi.\n"},
        {"a.wav": 0, "a.txt": "Red\a\nHi.\n"},
        {"s.xlsx": build_workbook({"a": [["text"], *[[datetime.date(2024, 3, 4)], ["#REF!"]] * 600]})},
    ],
)
def test_no_file_remains_open_after_an_error(tmp_path, monkeypatch, files):
    """Windows cannot delete an upload's temporary directory while a traceback references an open file in it."""
    opened_files, open_path = [], Path.open

    def open_and_record(*arguments, **options):
        opened_files.append(open_path(*arguments, **options))
        return opened_files[-1]

    monkeypatch.setattr(Path, "open", open_and_record)
    with pytest.raises(TakeroomError) as error_info:
        read_fields(tmp_path, files, "text")
    assert error_info.traceback and all(file.closed for file in opened_files)


_FRAGMENTS = ["text", "audio", "id", "a.wav", "JP", "A_1:", *'|,;\t"\n\r{}[]:\\/. 1ア\0', '{"text":', '"x"']


@given(st.lists(st.sampled_from(_FRAGMENTS), max_size=25), st.sampled_from(["s.csv", "s.txt", "s.list", "s.jsonl"]))
def test_any_file_is_read_or_rejected_with_a_message(tmp_path_factory, fragments, name):
    try:
        rows = read_fields(tmp_path_factory.mktemp("any"), {name: "".join(fragments), "a.wav": 0}, "text")
    except TakeroomError as error:
        assert name in str(error)
    else:
        assert rows and not any("\n" in row for row in rows)
