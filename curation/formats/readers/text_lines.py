"""Validates and decodes a text file, and streams its lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from curation.errors import TakeroomError
from curation.formats.readers import unsupported_formats
from curation.formats.readers.encoding import Decoding, build_encoding_error, select_decoding
from curation.formats.readers.entry import MAX_ROWS, build_row_limit_error
from curation.formats.readers.options import ReadOptions
from curation.messages.message import Message
from curation.rules.sanitizing import escape_controls

MAX_BYTES = 100 * 10**6
_MAX_LINES = 2 * MAX_ROWS  # A spreadsheet may save all its 1,048,576 rows, though nearly all are empty.
_PREFIX_LENGTH = 4096
_CODE_FENCE = re.compile(r"```\w*\s*")  # Around a script that was copied from a chat.
_BINARY_CHARACTER = re.compile(r"[\0-\x08\x0e-\x1a]")


@dataclass(frozen=True)
class TextLines:
    """The lines of a file, each with its line break. Every iteration streams them from the disk."""

    path: Path
    decoding: Decoding
    _files: list[TextIO] = field(default_factory=list)

    def __iter__(self) -> Iterator[str]:
        with self.path.open(encoding=self.decoding.encoding) as file:
            self._files.append(file)
            for line in file:
                # Concatenated files have a byte order mark in the middle, and old editors end with Ctrl+Z.
                line = line.replace("\ufeff", "").rstrip("\x1a")
                yield "\n" if line.startswith("```") and _CODE_FENCE.fullmatch(line) else line

    def close(self) -> None:
        """Close the files of unfinished iterations. A traceback keeps them open, so Windows cannot delete them."""
        for file in self._files:
            file.close()

    def read_prefix(self) -> str:
        with self.path.open(encoding=self.decoding.encoding) as file:
            return file.read(_PREFIX_LENGTH).replace("\ufeff", "")

    def get_warnings(self, source: str) -> list[Message]:
        if not self.decoding.excerpt:
            return []
        warning = Message(
            "reader.uncertain_encoding",
            '{source} is not UTF-8 and was read as {encoding}: "{excerpt}". '
            "If that is wrong, specify its encoding (--encoding NAME).",
            source=source,
            encoding=self.decoding.encoding,
            excerpt=escape_controls(self.decoding.excerpt),
        )
        return [warning]


def check_size(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise TakeroomError(
            "reader.file_too_large",
            "{source} is larger than the limit of {limit} MB.",
            source=path.name,
            limit=MAX_BYTES // 10**6,
        )


def read_lines(path: Path, options: ReadOptions, source: str = "") -> TextLines:
    """Raise TakeroomError unless `path` is plain text. `source`, by default `path.name`, is its name in messages."""
    source = source or path.name
    check_size(path)
    data = path.read_bytes()
    unsupported_formats.check_binary_signature(data, source)
    if (line_count := max(data.count(b"\n"), data.count(b"\r"))) > _MAX_LINES:
        raise build_row_limit_error(source)
    lines = TextLines(path, select_decoding(data, source, options))
    prefix = lines.read_prefix()
    # A few control characters are reported later, with their row.
    if len(_BINARY_CHARACTER.findall(prefix)) > max(3, len(prefix) // 10):
        raise build_encoding_error(source)
    unsupported_formats.check_text_signature(prefix, source)
    if line_count > MAX_ROWS and sum(bool(line.strip(",;\t \n")) for line in lines) > MAX_ROWS + 1:
        raise build_row_limit_error(source)
    return lines
