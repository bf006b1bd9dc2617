"""The file name of an exported clip, without its suffix: the line id and a prefix of the take's file digest."""

import re
from typing import NamedTuple

DIGEST_PREFIX_LENGTH = 8
_CLIP_NAME = re.compile(rf"(\d{{6,9}})_([0-9a-f]{{{DIGEST_PREFIX_LENGTH}}})")


class ClipName(NamedTuple):
    line_id: int
    digest_prefix: str


def format_clip_name(line_id: int, digest: str) -> str:
    """The name includes `digest`, so that a trainer's cache never returns a replaced take for it."""
    return f"{line_id:06d}_{digest[:DIGEST_PREFIX_LENGTH]}"


def parse_clip_name(name: str) -> ClipName | None:
    """Return None if `name` is not a result of `format_clip_name`."""
    match = _CLIP_NAME.fullmatch(name)
    return ClipName(int(match[1]), match[2]) if match else None
