from types import SimpleNamespace

import pytest

from curation.ui import change_token
from curation.ui.change_token import MAX_TOKEN_AGE_SECONDS, compute_change_token


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(seconds=0)
    monkeypatch.setattr(change_token, "time", SimpleNamespace(monotonic=lambda: clock.seconds))
    return clock


def test_token_changes_with_each_import_measurement_decision_and_setting(builder, clock):
    tokens = [compute_change_token(builder.project)]
    for change_project in (
        lambda: builder.import_takes("We won.", "joy", 0.5),
        builder.run_worker,
        lambda: builder.reject_takes(1),
        lambda: builder.project.edit_settings({("gate", "tail"): 1}),
    ):
        change_project()
        tokens.append(compute_change_token(builder.project))
        assert compute_change_token(builder.project) == tokens[-1]
    assert len(set(tokens)) == len(tokens)


def test_token_expires(builder, clock):
    token = compute_change_token(builder.project)
    clock.seconds += MAX_TOKEN_AGE_SECONDS
    assert compute_change_token(builder.project) != token
