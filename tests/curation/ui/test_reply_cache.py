import pytest

from curation.ui.reply_cache import ReplyCache, StepInProgressError


def test_a_step_runs_once_and_a_duplicate_does_not_wait_for_it():
    log = ReplyCache()

    def run_step():
        with pytest.raises(StepInProgressError):
            log.run_once("step-1", dict)
        return {"take_count": 3}

    assert log.run_once("step-1", run_step) == {"take_count": 3}
    assert log.run_once("step-1", dict) == {"take_count": 3}
    assert log.run_once("step-2", dict) == {}


def test_a_step_that_failed_runs_again():
    log = ReplyCache()
    with pytest.raises(ZeroDivisionError):
        log.run_once("step-1", lambda: {"take_count": 1 // 0})
    assert log.run_once("step-1", lambda: {"take_count": 3}) == {"take_count": 3}
