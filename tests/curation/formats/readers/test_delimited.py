import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.errors import TakeroomError
from curation.formats.readers import text_lines
from curation.formats.readers.source import read_source


def read_csv(directory, data, language="en"):
    path = directory / "lines.csv"
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return [(entry.id, entry.text) for entry in read_source(path, language).entries]


@pytest.mark.parametrize(
    "data",
    [
        'id,text\n01,"Café, please."\n',
        '\ufeffid,text\r\n01,"Café, please."\r\n,\r\n\r\n',
        'ID , Text \r01, "Café, please."',
        "id;text\n01;Café, please.\n",
        "id;text\n01.0;Café,\xa0please.\n",
        "text\tid\tnotes\nCafé, please.\t01\tx\n",
        'Episode 1,,\n\nid,text,\n\n01,"Café, please.",\n',
        "sep=;\nid;text\n01;Café, please.\nid;text\n",
        'id,text\n01,"Cafe\u0301,\nplease."\n',
        'id,text\n01,"Café, please."\n'.encode("cp1252"),
        "id\ttext\r\n01\tCafé, please.\r\n".encode("utf-16"),
    ],
)
def test_common_csv_variants_are_read(tmp_path, data):
    assert read_csv(tmp_path, data) == [("01", "Café, please.")]


@pytest.mark.parametrize("encoding", ["cp932", "utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["髙橋さん、①番へどうぞ", "はい", "少々お待ちください。"])
def test_japanese_excel_encodings_are_read(tmp_path, encoding, text):
    assert read_csv(tmp_path, f"id,text\r\n1,{text}\r\n".encode(encoding), "ja") == [("1", text)]


def test_one_column_keeps_commas_and_quotes(tmp_path):
    assert read_csv(tmp_path, 'text\nYes, sir.\n"No, sir."\n"Go," he said.\n') == [
        ("", "Yes, sir."),
        ("", "No, sir."),
        ("", '"Go," he said.'),
    ]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("id,words\n1,Hi\n", 'no column headed "text"'),
        ("id,text\n", "no rows"),
        ("id,text\n1,Hi\n2,Yes, sir\n", "row 3: 3 cells under 2 headings"),
        ('id,text\n1,Hi\n2,"Two lines,\nnever closed\n3,Lost\n', "row 3: a quote is unbalanced"),
        ("text,Text\na,b\n", "more than one column"),
        ("text,role\nHi,hero\nHo,anchor\n", 'row 2: the role is "hero"'),
        (b"PK\x03\x04\x14\x00\x00\x00\x08\x00\x81\x8d", "not text"),
        ("id,text\n1," + "a" * 5001, "limit"),
    ],
)
def test_malformed_table_error_names_the_cause(tmp_path, data, cause):
    with pytest.raises(TakeroomError, match=cause):
        read_csv(tmp_path, data)


def test_oversized_file_is_rejected_before_reading(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(text_lines.MAX_BYTES + 1)
    with pytest.raises(TakeroomError, match="limit"):
        read_source(tmp_path / "big.csv", "en")


@given(st.lists(st.text("ab \"',;|日本é", min_size=1).map(str.strip).filter(bool), min_size=1), st.sampled_from(",;\t"))
def test_csv_writer_output_round_trips(tmp_path_factory, texts, delimiter):
    rows = [(str(number), text) for number, text in enumerate(texts)]
    output = io.StringIO()
    csv.writer(output, delimiter=delimiter).writerows([("id", "text"), *rows])
    assert read_csv(tmp_path_factory.mktemp("table"), output.getvalue(), "ja") == rows
