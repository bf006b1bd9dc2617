import json

import pytest

from curation.errors import TakeroomError
from curation.maintenance import backup, ledger_transfer, reclaim
from curation.project.decision_log import DecisionContext, OutdatedViewError
from curation.project.project import Project
from curation.report.corpus_report import build_report
from curation.review import bulk, decisions, line_view, similar_takes, spot_check
from curation.review.undo import undo_step
from db import spot_checks
from db.review_queue import QueueFilters
from tests.support.exports import export_corpus
from tests.support.fake_cli import CLEAN_FEATURES
from tests.support.project_builder import WHOLE_CLIP


def add_takes(builder, count, speaker="ann", **features):
    start = len(builder.models.clips)
    texts = [f"This is line {number}." for number in range(start, start + count)]
    builder.import_rows(
        *(
            {"text": text, "emotion": "neutral", "speaker": speaker, "audio": builder.write_clip(text, **features)}
            for text in texts
        )
    )
    builder.run_worker()


def start_check(builder, take_count=0, number=1, reviewer="tester"):
    """Return the check's take ids, in the order of the draws."""
    if take_count:
        add_takes(builder, take_count)
        assert bulk.approve_picks(builder.project, "approver").approved_count == take_count
    spot_check.start_check(builder.project, DecisionContext(reviewer), number)
    with builder.project.ledger.read() as session:
        return [take.id for take in spot_checks.list_check_takes(session, number)]


def keep_takes(builder, *take_ids, reviewer="tester"):
    for take_id in take_ids:
        spot_check.keep_take(builder.project, take_id, DecisionContext(reviewer), WHOLE_CLIP)


def get_values(builder, names, index=0):
    check = build_report(builder.project)["spot_check"]["checks"][index]
    return tuple(check[name] for name in names.split())


def list_open_draws(builder, percent=5):
    return [draw["take"] for draw in spot_check.build_view(builder.project, 1, percent)["open_draws"]]


def test_the_commands_and_the_data_card_state_the_bound(builder, takeroom, tmp_path):
    directory = builder.project.directory
    add_takes(builder, 24)
    assert "Spot check…" in takeroom("approve", directory, "--picks")[1]
    assert "no spot check covers: 24 of 24" in takeroom("report", directory)[1]
    order = start_check(builder)
    assert order != sorted(order)
    keep_takes(builder, *order[:12])
    # Without a fault in 12 draws, 4 faults have a probability of 0.047, and 3 of 0.109.
    statement = "12 heard, 0 rejected: under 12.6%."
    assert statement in (text := takeroom("report", directory)[1])
    assert "at most 3 of the 24" in text
    assert "7 for under 5%" in text
    summary = json.loads(takeroom("report", directory, "--json", "--fault-bound", "10")[1])["spot_check"]
    assert summary["checks"][0]["more_to_hear"] == [{"fault_rate_under": 0.1, "takes": 3}]
    assert "from 0.1 to 100" in takeroom("report", directory, "--fault-bound", "0")[2]
    export_corpus(builder.project, tmp_path / "out")
    assert statement in (tmp_path / "out" / "DATACARD.md").read_text("utf-8")
    assert list_open_draws(builder, 10) == order[12:15]
    keep_takes(builder, *order[12:15])
    assert list_open_draws(builder, 10) == []


def test_a_draw_counts_only_in_its_turn_and_when_heard(builder):
    order = start_check(builder, 8)
    with pytest.raises(TakeroomError, match="not played to its end"):
        spot_check.keep_take(builder.project, order[0], DecisionContext("tester"), [(0, 0.3)])
    builder.approve_takes(order[0])  # Heard while browsing.
    keep_takes(builder, order[1])
    builder.reject_takes(order[3])
    assert get_values(builder, "heard rejected covered fault_rate_under") == (0, 0, 6, None)
    assert list_open_draws(builder)[:3] == [order[0], order[2], order[4]]
    keep_takes(builder, order[0], order[2])
    assert get_values(builder, "drawn heard rejected") == (4, 4, 1)
    decisions.decide_takes(builder.project, [order[4]], "reject", DecisionContext("tester"))
    builder.reject_takes(order[1])
    assert get_values(builder, "drawn heard rejected") == (5, 4, 3)
    reclaim.reclaim_space(builder.project, dry_run=False)
    assert get_values(builder, "drawn heard rejected covered") == (5, 4, 3, 4)


def test_neither_undo_nor_a_restart_changes_the_order_or_forgets_a_rejection(builder):
    order = start_check(builder, 8, reviewer="starter")
    keep_takes(builder, order[0])
    assert "keeping take" in str(builder.undo_step().description)
    assert list_open_draws(builder) == order
    builder.reject_takes(order[0])
    undo_step(builder.project, DecisionContext("starter"))
    assert spot_check.build_view(builder.project, 1, 5) is None
    assert build_report(builder.project)["spot_check"]["not_covered"] == 7
    undo_step(builder.project, DecisionContext("approver"))
    bulk.approve_picks(builder.project, "approver")
    choices = spot_check.list_choices(builder.project)
    assert (choices["open_numbers"], choices["unchecked_count"]) == ([1], 0)
    with pytest.raises(OutdatedViewError):
        start_check(builder, number=2)
    assert start_check(builder) == order
    assert get_values(builder, "drawn rejected covered") == (1, 1, 7)


def test_the_bound_covers_only_takes_that_were_sampled_and_are_unchanged(builder):
    add_takes(builder, 12)
    bulk.approve_picks(builder.project, "approver", QueueFilters(search="1"))
    bulk.approve_picks(builder.project, "approver")
    order = start_check(builder)
    texts = dict(zip(builder.list_field("id"), builder.list_field("text"), strict=True))
    decisions.set_line_text(builder.project, order[0], texts[order[0]].upper(), DecisionContext("tester"))
    decisions.set_line_text(builder.project, order[1], "Other words.", DecisionContext("tester"))
    builder.drain_queue()
    decisions.decide_takes(builder.project, [order[1]], "approve", DecisionContext("tester"), accept_mismatch=True)
    with pytest.raises(TakeroomError, match="current words"):
        keep_takes(builder, order[1])
    keep_takes(builder, order[0])
    assert get_values(builder, "drawn heard rejected faults covered") == (2, 1, 0, 1, 11)

    undo_step(builder.project, DecisionContext("approver"))
    assert get_values(builder, "population covered") == (12, len({2, 11, 12} - {order[1]}))
    assert list_open_draws(builder)[0] == order[2]  # Also if it is no longer approved.
    add_takes(builder, 2)
    bulk.approve_picks(builder.project, "approver")
    summary = build_report(builder.project)["spot_check"]
    assert (summary["approved_unheard"], summary["not_covered"]) == (14, 3)
    assert sorted(start_check(builder, number=2)) == [13, 14]
    assert get_values(builder, "heard covered fault_rate_under", 1) == (0, 2, None)


def test_the_export_of_one_speaker_counts_only_that_speakers_draws(builder, tmp_path):
    add_takes(builder, 6)
    add_takes(builder, 6, "bob")
    bulk.approve_picks(builder.project, "approver")
    drawn_ids = start_check(builder)[:5]
    keep_takes(builder, *drawn_ids)
    export_corpus(builder.project, tmp_path / "out", speaker="bob")
    (check,) = json.loads((tmp_path / "out" / "provenance.json").read_bytes())["spot_check"]["checks"]
    assert (check["population"], check["covered"], check["heard"]) == (6, 6, sum(id_ > 6 for id_ in drawn_ids))


def test_repeated_and_outdated_steps_of_two_reviewers(builder):
    add_takes(builder, 4)
    bulk.approve_picks(builder.project, "approver")
    with pytest.raises(OutdatedViewError, match="would have 4"):
        spot_check.start_check(builder.project, DecisionContext("first"), 1, expected_take_count=3)
    order = start_check(builder, reviewer="first")
    assert start_check(builder, reviewer="second") == order
    version = line_view.build_line_view(builder.project, order[0])["version"]
    for context in [DecisionContext("first", version)] * 2 + [DecisionContext("second", version)]:
        spot_check.keep_take(builder.project, order[0], context, WHOLE_CLIP)
    assert get_values(builder, "heard rejected") == (1, 0)
    decisions.decide_takes(builder.project, [order[0]], "reject", DecisionContext("second", version), WHOLE_CLIP)
    with pytest.raises(OutdatedViewError, match="by second"):
        spot_check.keep_take(builder.project, order[0], DecisionContext("first", version), WHOLE_CLIP)
    assert get_values(builder, "heard rejected") == (1, 1)
    assert [(decision.reviewer, decision.action) for decision in builder.list_decisions()[4:]] == [
        ("first", "spot_check"),
        ("first", "keep"),
        ("second", "keep"),
        ("second", "reject"),
    ]


def test_a_check_survives_a_backup_and_a_move_to_postgres(builder, postgres, tmp_path):
    add_takes(builder, 6)
    bulk.approve_picks(builder.project, "approver")
    backup.back_up_project(builder.project, tmp_path / "before")
    order = start_check(builder)
    keep_takes(builder, *order[:3])
    builder.reject_takes(order[3])
    expected = build_report(builder.project)["spot_check"], similar_takes.list_similar_takes(builder.project, order[3])
    backup.back_up_project(builder.project, tmp_path / "after")
    with Project(tmp_path / "after") as project:
        ledger_transfer.move_ledger(project, postgres.create_database())
    with Project(tmp_path / "after") as project:
        assert (build_report(project)["spot_check"], similar_takes.list_similar_takes(project, order[3])) == expected
    with Project(tmp_path / "before") as builder.project:
        assert start_check(builder) == order


def test_the_most_similar_takes_share_what_is_unusual_and_are_unheard(builder):
    add_takes(builder, 8)
    add_takes(builder, 5, sound=CLEAN_FEATURES["sound"] | {"click": (-40.0, 0.2, 0.3)})
    bulk.approve_picks(builder.project, "approver")
    start_check(builder)
    builder.reject_takes(9)
    builder.approve_takes(10)
    keep_takes(builder, 11)
    take_ids = [take["take"] for take in similar_takes.list_similar_takes(builder.project, 9)]
    assert set(take_ids[:2]) == {12, 13}
    assert not {9, 10, 11} & set(take_ids)
