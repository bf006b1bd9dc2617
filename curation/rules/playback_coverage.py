"""Whether a reviewer heard a take."""

from collections.abc import Iterable

from curation.rules.features import Span

_TOLERANCE_SECONDS = 0.1  # A media element reports its position a few frames late.


def is_fully_played(played_ranges: Iterable[Span], speech: Span) -> bool:
    """Return whether `played_ranges` cover all of `speech`, with no part skipped by seeking."""
    position, end = speech
    for start, stop in sorted(played_ranges):
        if start <= position + _TOLERANCE_SECONDS:
            position = max(position, stop)
    return position > speech[0] and position >= end - _TOLERANCE_SECONDS
