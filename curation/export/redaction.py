"""Removes local paths, URLs and account names from an export's provenance, since exports are shared."""

import re
from collections.abc import Collection
from typing import TypeVar, cast

T = TypeVar("T")
_URL = re.compile(r"\b[a-z][a-z0-9+.-]+://[^\s\"']+", re.IGNORECASE)
# Matches from a path's root to its last separator. It is greedy, since directory names may contain spaces.
_DIRECTORY = re.compile(
    r"""(?: (?<![^\W_]) (?: [A-Za-z]: | ~\w* | \.\.? | %\w+% | \$\w+ | home | Users ) (?=[\\/])
          | (?<![^\W_]) (?=[\\/]\S) | (?<=[^\x00-\x7f]) (?=/[A-Za-z]+/|[A-Za-z]:\\) )
        (?: [^"\n]* [\\/] )""",
    re.VERBOSE,
)
_HOME_PARENT = re.compile(r"(?:^|[\\/])(?:home|Users)[\\/]+$", re.IGNORECASE)


def remove_directories(text: str) -> str:
    """Reduce each local path in `text` to its last component. A corpus path such as joy/001.wav is unchanged."""
    text = _URL.sub("[address]", text)
    for match in reversed([*_DIRECTORY.finditer(text)]):
        # The last component of a home directory is an account name of unknown length, so drop the rest of `text`.
        remainder = "[user]" if _HOME_PARENT.search(match[0]) else text[match.end() :]
        text = text[: match.start()] + remainder
    return text


def redact_value(value: T, account_names: Collection[str]) -> T:
    """Return a copy of the JSON `value` with every string redacted."""
    if isinstance(value, dict):
        return cast(T, {redact_value(key, ()): redact_value(item, account_names) for key, item in value.items()})
    if isinstance(value, list):
        return cast(T, [redact_value(item, account_names) for item in value])
    return cast(T, _redact_text(value, account_names)) if isinstance(value, str) else value


def _redact_text(text: str, account_names: Collection[str]) -> str:
    text = remove_directories(text)
    for name in account_names:
        text = re.sub(rf"(?<![^\W_]|\[){re.escape(name)}(?![^\W_])", "[user]", text, flags=re.IGNORECASE)
    return text
