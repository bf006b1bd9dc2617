"""Converts speaker and emotion names to file names that are valid and distinct on every platform."""

import re
import unicodedata
from collections.abc import Iterable

_WINDOWS_RESERVED_NAME = re.compile(r"con|prn|aux|nul|(com|lpt)[\d¹²³]", re.IGNORECASE)
_MAX_NAME_LENGTH = 60


def make_safe_file_names(names: Iterable[str]) -> dict[str, str]:
    """Map each of `names` to its file name."""
    file_names: dict[str, str] = {}
    used_keys: set[str] = set()
    for name in sorted(set(names)):
        file_name = _replace_unsafe_characters(unicodedata.normalize("NFC", name))[:_MAX_NAME_LENGTH]
        while _fold_file_name(file_name) in used_keys or _WINDOWS_RESERVED_NAME.fullmatch(file_name):
            file_name += "_"
        file_names[name] = file_name
        used_keys.add(_fold_file_name(file_name))
    return file_names


def _replace_unsafe_characters(name: str) -> str:
    """A combining mark after a letter is retained, since it is the vowel in scripts such as Devanagari and Thai."""
    result = ""
    for character in name:
        is_attached_mark = unicodedata.category(character)[0] == "M" and result[-1:] not in ("", "_", "-")
        result += character if character.isalnum() or character == "-" or is_attached_mark else "_"
    return result


def _fold_file_name(name: str) -> str:
    """Return the comparison key of a file system that ignores case and Unicode normal form."""
    return unicodedata.normalize("NFD", name.upper().casefold())
