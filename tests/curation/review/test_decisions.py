import pytest
import sqlalchemy
from sqlalchemy.exc import IntegrityError

from curation.errors import TakeroomError
from curation.project.decision_log import DecisionContext, OutdatedViewError
from curation.review import bulk, decisions, line_view, review_queue, undo
from curation.worker import status
from db.enums import DecisionAction
from db.review_queue import QueueFilters


def test_approving_another_take_supersedes_an_approval_and_undo_restores_it(builder):
    builder.import_takes("Glad.", "joy", 0.1, 0.2)
    builder.approve_takes(1)
    builder.approve_takes(2)
    assert builder.list_field("decision") == [None, "approved"]
    builder.undo_step()
    assert builder.list_field("decision") == ["approved", None]
    builder.undo_step()
    assert builder.list_field("decision") == [None, None]
    with pytest.raises(TakeroomError, match="nothing to undo"):
        builder.undo_step()


def test_an_unknown_take_id_rejects_the_whole_step(builder):
    builder.import_takes("Glad.", "joy", 0.1)
    with pytest.raises(TakeroomError, match="no take 7"):
        builder.approve_takes(1, 7)
    assert builder.list_field("decision") == [None]


def test_bulk_approval_skips_decided_flagged_and_anchor_lines(builder):
    builder.import_takes("Plain.", "neutral", 0)
    builder.import_takes("Decided.", "joy", 0.1, 0.5)
    builder.import_takes("Anchor.", "joy", 0.5, role="anchor")
    builder.import_rows(
        {"text": "Please do not go", "audio": builder.write_clip("Please do not gooo")},
        {"text": "Failed.", "audio": builder.write_clip("Something else")},
    )
    builder.run_worker()
    builder.approve_takes(2)
    result = bulk.approve_picks(builder.project, "tester")
    assert builder.list_field("id", decision="approved") == [1, 2]
    assert [str(reason).split(": ")[1] for reason in result.skip_reasons] == [
        "its pick is flagged elongated.",
        "it has no pick.",
    ]
    builder.undo_step()
    assert builder.list_field("id", decision="approved") == [2]


def test_a_decision_on_an_outdated_view_is_refused(builder):
    builder.import_takes("Glad.", "joy", 0.1, 0.2)
    version = line_view.build_line_view(builder.project, 1)["version"]
    builder.approve_takes(1)
    with pytest.raises(OutdatedViewError):
        decisions.decide_takes(builder.project, [2], DecisionAction.APPROVE, DecisionContext("other", version))
    assert builder.list_field("decision") == ["approved", None]


@pytest.mark.parametrize("statement", ["DELETE FROM decisions", "UPDATE decisions SET action = 'reject'"])
def test_decisions_are_append_only(builder, statement):
    builder.import_takes("Glad.", "joy", 0.1)
    builder.approve_takes(1)
    with pytest.raises(IntegrityError, match="append-only"), builder.project.ledger.write() as session:
        session.execute(sqlalchemy.text(statement))


def test_a_step_that_is_sent_again_is_saved_once(builder):
    builder.import_takes("One.", "joy", 0, 0)
    for take_id, step_id in ((1, "tab-1"), (2, "tab-2"), (1, "tab-1")):
        decisions.decide_takes(
            builder.project, [take_id], DecisionAction.APPROVE, DecisionContext("tester", "0|One.", step_id)
        )
    assert builder.list_field("decision") == [None, "approved"]


def test_a_large_bulk_approval_is_undone_in_one_step_and_preserves_later_decisions(builder, monkeypatch):
    monkeypatch.setattr(undo, "_MAX_LINES_FOR_IMMEDIATE_UPDATE", 1)
    for text in ("One.", "Two.", "Three."):
        builder.import_takes(text, "neutral", 0, 0.1)
    builder.run_worker()
    assert bulk.approve_picks(builder.project, "other").approved_count == 3
    builder.approve_takes(selected_id := builder.list_field("id", line=3, rank=2)[0])
    undo.undo_step(builder.project, DecisionContext("other"))
    assert status.get_status(builder.project).line_counts == {
        "empty": 0,
        "open": 2,
        "approved": 1,
        "heard": 1,
        "agreed": 0,
    }
    assert builder.list_field("id", decision="approved") == [selected_id]


def test_flat_and_failed_lines_get_extra_seeds_in_bulk_only_once(builder_with_engine):
    builder_with_engine.import_rows({"text": "Plain."}, {"text": "We won.", "emotion": "joy"}, {"text": "Failing."})
    builder_with_engine.run_worker()
    builder_with_engine.reject_takes(*builder_with_engine.list_field("id", text="Failing."))
    assert [bulk.schedule_seeds_in_bulk(builder_with_engine.project, QueueFilters()) for _ in range(2)] == [
        (1, 3),
        (0, 0),
    ]


def test_the_queue_is_sorted_by_review_priority(builder):
    builder.import_takes("Plain.", "neutral", 0)
    builder.import_takes("Clear.", "joy", 0.4, 0.9)
    builder.import_takes("Close.", "joy", 0.7, 0.701)
    builder.import_takes("Flat.", "joy", 0)
    builder.import_rows({"text": "Rough.", "emotion": "joy", "audio": builder.write_clip("Rough.", 0.6, rough=9)})
    builder.import_rows(
        {"text": "Failed.", "emotion": "joy", "audio": builder.write_clip("Something else.")}, {"text": "Empty."}
    )
    builder.run_worker()
    builder.approve_takes(1)
    assert review_queue.get_review_queue(builder.project, QueueFilters())["lines"] == [6, 5, 4, 3, 2, 7, 1]


def test_review_commands_record_decisions(builder_with_engine, takeroom):
    builder_with_engine.import_rows({"text": "Plain."}, {"text": "We won.", "emotion": "joy"})
    builder_with_engine.run_worker()
    directory = builder_with_engine.project.directory
    for command, *arguments in map(
        str.split, ("reject 1 --reason dull", "undo", "neutral 2", "anchor default joy --take 2", "more 2")
    ):
        assert takeroom(command, directory, *arguments)[0] == 0
    builder_with_engine.drain_queue()
    assert (builder_with_engine.list_field("decision", line=1), len(builder_with_engine.list_takes(line=2))) == (
        [None, None],
        3,
    )
