"""User options for the properties of a file that the readers cannot infer."""

import codecs
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from curation.errors import TakeroomError
from curation.rules.sanitizing import escape_controls

COLUMN_FIELDS = ("text", "id", "speaker", "emotion", "reading", "role", "audio", "seed", "language")  # Of `Entry`.
IGNORED_FIELD = "-"


@dataclass(frozen=True)
class ReadOptions:
    language: str  # The project's language, which selects the candidate legacy encodings.
    encoding: str = ""  # A Python codec name; empty to detect it.
    columns: Mapping[str, str] = field(default_factory=dict)  # From a heading to one of COLUMN_FIELDS or IGNORED_FIELD.

    def __post_init__(self) -> None:
        if self.encoding:
            _check_encoding(self.encoding)
        for heading, field_name in self.columns.items():
            if field_name not in (*COLUMN_FIELDS, IGNORED_FIELD):
                raise TakeroomError(
                    "reader.unknown_field",
                    'The column "{heading}" cannot be read as "{field}". Use one of {fields}, or "-" to ignore it.',
                    heading=escape_controls(heading),
                    field=escape_controls(field_name),
                    fields=COLUMN_FIELDS,
                )


def parse_column_mapping(assignments: Iterable[str]) -> dict[str, str]:
    """Parse HEADING=PART pairs into `ReadOptions.columns`."""
    columns = {}
    for assignment in assignments:
        heading, _, field_name = map(str.strip, assignment.rpartition("="))
        if not (heading and field_name):
            raise TakeroomError(
                "reader.invalid_column_mapping",
                '"{assignment}" is not HEADING=PART, as in Actor=speaker.',
                assignment=escape_controls(assignment),
            )
        columns[heading] = field_name.lower()
    return columns


def _check_encoding(name: str) -> None:
    try:
        "a".encode(codecs.lookup(name).name)  # `encode` raises LookupError for a binary codec, such as base64.
    except (LookupError, ValueError) as error:
        raise TakeroomError(
            "reader.unknown_encoding",
            '"{encoding}" is not a known encoding. Examples: utf-8, cp1252, mac-roman, cp932, euc-jp.',
            encoding=escape_controls(name),
        ) from error
