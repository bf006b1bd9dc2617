import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.readers import get_values, read_file

LAYOUTS = ["id text", "text id", "id text emotion", "speaker emotion text", "speaker text", "id text role"]


def build_rows(layout, texts):
    cells = [
        {"id": f"a{index}", "text": text, "speaker": "mio", "emotion": "joy", "role": ""}
        for index, text in enumerate(texts)
    ]
    return [layout.split(), *([row[name] for name in layout.split()] for row in cells)]


@pytest.mark.parametrize("delimiter", ",\t;|")
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "texts",
    [
        ['"Never closed', "Second.", "Third."],
        ['"Never closed, she said', "Second.", 'He is 6 ft 2"', "Fourth."],
        ['"Never closed', 'Closed here."'],
        ['"Never closed', 'He said "hi" twice.', '"Again'],
        ['"はい、そうです', 'いいえ"'],
        ['"Go," he said.', '"No" and "yes"', "Third."],
    ],
)
def test_literal_quote_does_not_merge_rows(tmp_path, delimiter, layout, texts):
    content = "".join(delimiter.join(row) + "\n" for row in build_rows(layout, texts))
    result = read_file(tmp_path / "s.csv", content)
    assert [(entry.row, entry.text) for entry in result.entries] == list(enumerate(texts, 2))


def test_unclosed_quote_is_reported_and_later_cells_are_still_unquoted(tmp_path):
    result = read_file(tmp_path / "s.tsv", 'id\ttext\tseed\n1\t"Open\n\n2\t"Two\nlines, ""quoted"""\t7\n3\tEnd\n')
    assert get_values(result, "id text seed") == ['1|"Open|', '2|Two lines, "quoted"|7', "3|End|"]
    assert list(map(str, result.warnings)) == ["s.tsv, row 2: a quote is never closed, and was kept in the text."]


def test_one_column_has_cells_of_two_lines_and_unclosed_quotes(tmp_path):
    result = read_file(tmp_path / "s.csv", 'text\n"Two,\nlines."\n"Open\nMiddle.\nHe is 6 ft 2"\n')
    assert get_values(result) == ["Two, lines.", '"Open', "Middle.", 'He is 6 ft 2"']


_lines = st.sampled_from(["Well, yes, sir.", "1,500 of them", '"Go," he said.', "はい、そう。", "2, 3; 4", "Wait,"])


@given(
    st.lists(st.lists(_lines, min_size=1, max_size=3).map("\n".join), min_size=1, max_size=4),
    st.sampled_from(LAYOUTS),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_multi_line_cells_from_a_csv_writer_round_trip(tmp_path_factory, texts, layout, delimiter, quoting):
    csv.writer(output := io.StringIO(), delimiter=delimiter, quoting=quoting).writerows(build_rows(layout, texts))
    result = read_file(tmp_path_factory.mktemp("table") / "s.csv", output.getvalue())
    assert get_values(result) == [text.replace("\n", " ") for text in texts]


@pytest.mark.parametrize(
    ("content", "is_ambiguous"),
    [
        ('id,text\n1,"Open\nend,Shut"\n', True),
        ('id,text\n1,"Oh\nyes, sir"\n', False),
        ('id\ttext\n1\t"A\tB\nC"', False),
    ],
)
def test_multi_line_cell_that_could_be_rows_is_reported(tmp_path, content, is_ambiguous):
    result = read_file(tmp_path / "s.csv", content)
    assert (len(result.entries), len(result.warnings)) == (1, is_ambiguous)
