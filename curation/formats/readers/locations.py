"""The position in an input file that a message refers to."""

from curation.errors import TakeroomError
from curation.messages.formatting import Translatable
from curation.messages.message import Message, to_message, wrap_text


def describe_location(source: str, row: int | None = None, sheet: str = "") -> Message:
    """`source` is the file's display name. `sheet` is empty unless the file is a workbook with several sheets."""
    if sheet:
        location = Message("reader.sheet_location", '{source}, sheet "{sheet}"', source=source, sheet=sheet)
        return location if row is None else _describe_row(location, row)
    return wrap_text(source) if row is None else _describe_row(source, row)


def prefix_location(location: Translatable, message: Translatable) -> Message:
    return Message("reader.message_at_location", "{location}: {message}", location=location, message=message)


def build_located_error(location: Translatable, error: TakeroomError) -> TakeroomError:
    return TakeroomError.from_message(prefix_location(location, to_message(error)))


def _describe_row(source: str | Message, row: int) -> Message:
    return Message("reader.row_location", "{source}, row {row}", source=source, row=row)
