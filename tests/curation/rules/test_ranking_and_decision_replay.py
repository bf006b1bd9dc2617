from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.rules.decision_replay import replay_decisions
from curation.rules.flags.registry import Severity
from curation.rules.ranking import Candidate, rank_takes
from curation.rules.staleness import Recipe, get_stale_reason

CANDIDATE_LISTS = st.lists(
    st.builds(Candidate, st.integers(1, 99), st.sampled_from(Severity), st.floats(0, 2), st.floats(-1, 1)), min_size=1
)
ACTION_LISTS = st.lists(st.tuples(st.sampled_from(["approve", "reject"]), st.integers(1, 4)), min_size=1, max_size=12)


def build_history(steps):
    return [
        SimpleNamespace(id=decision_id, action=action, take_id=take_id, undone_decision_id=None)
        for decision_id, (action, take_id) in enumerate(steps, 1)
    ]


@given(CANDIDATE_LISTS, st.booleans())
def test_the_pick_is_the_best_of_the_least_severely_flagged(takes, is_neutral):
    least_severe_takes = [take for take in takes if take.severity == min(other.severity for other in takes)]
    pick = rank_takes(takes, is_neutral)[0]
    assert pick in least_severe_takes
    sort_key = "cosine" if is_neutral else "expression"
    assert getattr(pick, sort_key) == max(getattr(take, sort_key) for take in least_severe_takes)


def test_without_a_baseline_clean_comes_first_and_then_the_lowest_digest():
    takes = [Candidate(3, 0, None, None, "b"), Candidate(1, 3, None, None, "a"), Candidate(2, 0, None, None, "c")]
    assert [take.take_id for take in rank_takes(takes, False)] == [3, 2, 1]


@given(ACTION_LISTS)
def test_at_most_one_approval_is_in_force(steps):
    assert sum(entry.action == "approve" for entry in replay_decisions(build_history(steps)).values()) <= 1


@given(ACTION_LISTS)
def test_undo_restores_the_previous_decisions(steps):
    entries = build_history(steps)
    undo = SimpleNamespace(id=99, action="undo", take_id=entries[-1].take_id, undone_decision_id=entries[-1].id)
    assert replay_decisions([*entries, undo]) == replay_decisions(entries[:-1])


@pytest.mark.parametrize(
    ("current_recipe", "is_stale"),
    [
        (Recipe("a", 1, "v"), False),
        (Recipe("b", 1, "v"), True),
        (Recipe("a", 2, "v"), True),
        (Recipe("a", 1, "w"), True),
        (Recipe("a", 1, None), False),
    ],
)
def test_take_is_stale_when_its_recipe_changes(current_recipe, is_stale):
    assert bool(get_stale_reason(Recipe("a", 1, "v"), current_recipe)) is is_stale
