"""When verdicts are recomputed, and what happens beside other writers."""

import pytest
from sqlalchemy import select, update

from curation.errors import TakeroomError
from curation.messages.formatting import format_message
from curation.review import line_view
from curation.scoring import pipeline, sampling, verdict_writer, verdicts
from curation.scoring.verdict_records import decode_flags, decode_gate_reasons
from db import lines, speakers
from db.tables import LedgerMetadata, Line, Verdict

TABLE_KEYS = [(Verdict, Verdict.take_id), (Line, Line.id)]


def read_verdict_rows(project):
    with project.ledger.read() as session:
        return [session.execute(select(table.__table__).order_by(key)).all() for table, key in TABLE_KEYS]


def invalidate_verdicts(project):
    with project.ledger.write() as session:
        speakers.invalidate_all_verdicts(session)


def call_after_first_computation(monkeypatch, action):
    compute_verdicts, pending_actions = pipeline.compute_verdicts, [action]

    def compute_and_call(*arguments):
        result = compute_verdicts(*arguments)
        if pending_actions:
            pending_actions.pop()()
        return result

    monkeypatch.setattr(pipeline, "compute_verdicts", compute_and_call)


def test_bulk_update_computes_outside_the_write_lock_and_retains_a_concurrent_decision(builder, monkeypatch):
    builder.import_takes("One.", "joy", 0.2, 0.6)
    builder.run_worker()
    invalidate_verdicts(builder.project)
    call_after_first_computation(monkeypatch, lambda: builder.reject_takes(1))
    verdicts.update_outdated_verdicts(builder.project)
    assert [(take["decision"], take["rank"]) for take in builder.list_takes()] == [("rejected", None), (None, 1)]


def test_bulk_update_does_not_sample_a_take_that_was_rejected_meanwhile(builder, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_BASELINE_TAKES", 1)
    for index, expression in enumerate((0, 0.2, 0.4)):
        builder.import_takes(f"Line {index}.", "neutral", expression)
    builder.run_worker()
    first, second, third = sorted(builder.list_takes(), key=lambda take: take["audio"])
    with builder.project.ledger.write() as session:
        session.get_one(Line, first["line"]).text = "Something else entirely."
        lines.mark_lines_outdated(session, [first["line"]])
    # `second` is outside the stored sample, so its rejection does not change the speaker's revision.
    call_after_first_computation(monkeypatch, lambda: builder.reject_takes(second["id"]))
    verdicts.update_outdated_verdicts(builder.project)
    assert builder.list_field("cosine", id=third["id"]) == [pytest.approx(1)]


def test_update_that_cannot_finish_is_reported(builder, monkeypatch, caplog):
    builder.import_takes("One.", "joy", 0.2)
    builder.run_worker()
    invalidate_verdicts(builder.project)
    monkeypatch.setattr(verdict_writer, "write_verdicts", lambda *arguments: set())
    verdicts.update_outdated_verdicts(builder.project)
    assert "The verdicts of 1 line are not up to date" in caplog.text
    with pytest.raises(TakeroomError, match="line 1 is still outdated"), builder.project.ledger.write() as session:
        verdicts.update_outdated_verdicts_in_session(session, builder.project.settings)


def test_gate_change_does_not_recompute_speaker_stats(builder, monkeypatch):
    builder.import_takes("Plain.", "neutral", 0, 0.1)
    builder.import_rows({"text": "The gate is open.", "audio": builder.write_clip("The gate is often.")})
    builder.run_worker()
    assert builder.list_field("gate") == ["pass"] * 3
    monkeypatch.delattr(sampling, "compute_stats")
    builder.edit_settings("ratio = 0.82\ntail = 2\nratio_without_tail = 0.70", "ratio = 1\nratio_without_tail = 1")
    assert builder.list_field("gate") == ["pass", "pass", "fail"]


def test_unscored_verdicts_of_an_import_equal_the_computed_ones(builder):
    builder.import_takes("One.", "joy", 0.2, 0.6)
    builder.import_rows({"audio": builder.write_clip("A draft.")})
    imported_rows = read_verdict_rows(builder.project)
    with builder.project.ledger.write() as session:
        verdicts.update_verdicts(session, builder.project.settings, lines.list_line_ids(session))
    assert read_verdict_rows(builder.project) == imported_rows
    assert len(imported_rows[0]) == 3


def test_flags_and_gate_reasons_are_stored_as_codes(builder):
    builder.import_rows({"text": "One.", "audio": builder.write_clip("One.", level=0)})
    builder.run_worker()
    with builder.project.ledger.read() as session:
        verdict = session.get_one(Verdict, 1)
    assert verdict.reasons == [{"code": "gate.silent", "parameters": {}}]
    assert [record["message"]["code"] for record in verdict.flags] == ["flag.silent"]
    assert [format_message(reason, "ja") for reason in decode_gate_reasons(verdict)] == ["無音のテイクです。"]
    assert str(decode_flags(verdict)[0].message).startswith("Nothing can be heard")


def test_stored_sentences_are_rebuilt_before_a_line_is_shown(builder):
    builder.import_rows({"text": "One.", "audio": builder.write_clip("One.", level=0)})
    builder.run_worker()
    expected_view = line_view.build_line_view(builder.project, 1)
    with builder.project.ledger.write() as session:
        flag = {"name": "silent", "sentence": "Nothing can be heard.", "value": -120, "span": None}
        session.execute(update(Verdict).values(reasons=["The take is silent."], flags=[flag]))
        inputs = session.get_one(LedgerMetadata, "judged_with")
        inputs.value = inputs.value.replace(str(pipeline.RULES_VERSION), "3", 1)
    assert line_view.build_line_view(builder.project, 1) == expected_view
