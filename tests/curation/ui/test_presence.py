"""Which lines count as open."""

from types import SimpleNamespace

import pytest

from curation.ui import presence


@pytest.mark.parametrize(("silent_seconds", "expected_lines"), [(25, [(1, "first")]), (35, [])])
def test_a_line_stays_open_while_its_page_stalls_and_expires_later(monkeypatch, silent_seconds, expected_lines):
    monkeypatch.setattr(presence, "time", SimpleNamespace(monotonic=iter([0, silent_seconds]).__next__))
    tracker = presence.Presence()
    tracker.report_open_line("first", 1)
    state = tracker.report_open_line("second", None)
    assert (state["open_lines"], state["reviewer_count"]) == (expected_lines, len(expected_lines) + 1)
