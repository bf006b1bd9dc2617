"""Tracks the active reviewers and their open lines, so that the page leads each to different lines."""

import time
from typing import NamedTuple, TypedDict

# A page reports every second, but not while it draws its first plot, reloads its queue or waits up to 10 s for a reply.
_TIMEOUT_SECONDS = 30.0


class PresenceState(TypedDict):
    """A reviewer's partition is the lines with `line_id % reviewer_count == reviewer_index`."""

    open_lines: list[tuple[int, str]]  # Line id and name, for the other reviewers.
    reviewer_index: int
    reviewer_count: int


class _Heartbeat(NamedTuple):
    time: float
    line_id: int | None


class Presence:
    def __init__(self) -> None:
        self._heartbeats: dict[str, _Heartbeat] = {}

    def report_open_line(self, reviewer: str, line_id: int | None) -> PresenceState:
        now = time.monotonic()
        self._heartbeats[reviewer] = _Heartbeat(now, line_id)
        active_lines = {
            name: heartbeat.line_id
            for name, heartbeat in self._heartbeats.copy().items()
            if now - heartbeat.time < _TIMEOUT_SECONDS
        }
        return {
            "open_lines": [(open_id, name) for name, open_id in active_lines.items() if open_id and name != reviewer],
            "reviewer_index": list(active_lines).index(reviewer),
            "reviewer_count": len(active_lines),
        }
