import io
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest

from curation.errors import TakeroomError
from tests.support.readers import get_values, read_file


def build_workbook(heading, value, number_format="General"):
    """The value is in C3."""
    sheet = (book := openpyxl.Workbook()).active
    sheet["B2"], sheet["C2"], sheet["B3"], sheet["C3"] = "sentence", heading, "Hi.", value
    if isinstance(number_format, int):
        sheet["C3"].number_format = "0"
        sheet["C3"]._style.numFmtId = number_format
    else:
        sheet["C3"].number_format = number_format
    book.save(output := io.BytesIO())
    return output.getvalue()


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (time(10, 30), "h:mm", "10:30"),
        (time(22, 5), "[$-409]h:mm\\ AM/PM;@", "10:05 PM"),
        (time(0, 1, 5), "mm:ss", "01:05"),
        (timedelta(hours=25, minutes=30), "[h]:mm:ss", "25:30:00"),
        (date(2024, 3, 4), "d-mmm", "4-Mar"),
        (date(2024, 3, 4), 'yyyy"年"m"月"d"日"', "2024年3月4日"),
        (datetime(2024, 3, 4, 9, 7), "yyyy-mm-dd hh:mm", "2024-03-04 09:07"),
        (0.5, "0%", "50%"),
        (0.1235, "0.0%", "12.4%"),
        (1500, '"$"#,##0_);[Red]\\("$"#,##0\\)', "$1,500"),
        (-1500, '"$"#,##0_);[Red]\\("$"#,##0\\)', "($1,500)"),
        (-1500, "[$€-407]#,##0.00", "-€1,500.00"),
        (1500, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$1,500.00"),
        (7, "000", "007"),
        (7, '"A-"000', "A-007"),
        (1.5, "0.00", "1.50"),
        (0.1 + 0.2, "General", "0.3"),
        (4294967295, "General", "4294967295"),
        (70, "@", "70"),
        (True, "General", "TRUE"),
    ],
)
def test_cell_is_read_as_displayed(tmp_path, value, number_format, expected):
    assert get_values(read_file(tmp_path / "s.xlsx", build_workbook("text", value, number_format))) == [expected]


@pytest.mark.parametrize(
    ("value", "number_format", "cause"),
    [
        (date(2024, 3, 4), "mm-dd-yy", "date or number 2024-03-04"),
        (45355, 56, "Format the cell as Text"),  # The built-in m"月"d"日" of Japanese Excel.
        (0.5, "# ?/?", "date or number 0.5"),
        (1500, "0.00E+00", "date or number"),
        (1500, "#,##0,", "date or number"),
        (2**62, "General", "date or number"),
        ("#REF!", "General", "the error #REF!"),
        ('=B3&"!"', "General", "no saved result"),
    ],
)
def test_uncertain_cell_is_an_error_only_if_its_column_is_used(tmp_path, value, number_format, cause):
    with pytest.raises(TakeroomError, match=rf"^s\.xlsx, cell C3: .*{cause}"):
        read_file(tmp_path / "s.xlsx", build_workbook("text", value, number_format))
    result = read_file(tmp_path / "s.xlsx", build_workbook("due", value, number_format))
    assert (get_values(result), result.ignored_columns) == (["Hi."], ["due"])
