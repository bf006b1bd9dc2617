"""ZIP archives, including workbooks."""

import errno
import lzma
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from curation.errors import TakeroomError
from curation.formats.readers.options import ReadOptions
from curation.messages.message import Message

_CORRUPTION_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError, IndexError)
_UTF8_FLAG = 0x800
# Windows writes names in its OEM code page, and does not record which.
_OEM_ENCODINGS = {"ja": "cp932", "zh": "gbk", "ko": "cp949", "ru": "cp866", "uk": "cp866"}


@contextmanager
def open_zip(path: Path, damage_message: Message) -> Iterator[zipfile.ZipFile]:
    """Raise `damage_message` for any of the errors that zipfile raises for corrupt data, on opening or on reading."""
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (*_CORRUPTION_ERRORS, OSError) as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise  # An I/O error, not a corrupt archive.
        raise TakeroomError.from_message(damage_message) from error


def decode_member_names(members: Sequence[zipfile.ZipInfo], options: ReadOptions) -> list[str]:
    """macOS and Info-ZIP write UTF-8 without its flag, which zipfile then reads as cp437."""
    for encoding in filter(None, ("utf-8", options.encoding, _OEM_ENCODINGS.get(options.language))):
        with suppress(UnicodeError):
            return [
                member.filename if member.flag_bits & _UTF8_FLAG else _decode_name(member, encoding)
                for member in members
            ]
    return [member.filename for member in members]


def _decode_name(member: zipfile.ZipInfo, encoding: str) -> str:
    # On Windows, `filename` has "/" for each 0x5C byte, which is also the second byte of characters such as 表.
    return member.orig_filename.encode("cp437").decode(encoding)
